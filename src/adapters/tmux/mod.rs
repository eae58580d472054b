//! Agents that are terminal programs, each in a tmux pane.

mod agent;
mod client;
mod driver;
mod files;
mod harness;
pub mod hook;
#[cfg(test)]
mod tests;

pub use client::{check_server, foreground_server};
pub use driver::Tmux;
pub use harness::{Attended, Login, Source as LoginSource};
