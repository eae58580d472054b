//! Agents in tmux panes: terminal programs, and others behind a host that is one.

pub mod acp;
mod agent;
mod client;
mod driver;
mod files;
mod harness;
pub mod hook;
#[cfg(test)]
mod tests;

pub use agent::Guard;
pub use client::{check_server, foreground_server};
pub use driver::Tmux;
pub use harness::{Attended, Login, Source as LoginSource};
