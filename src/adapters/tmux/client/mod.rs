//! tmux, driven through its client. Knows panes and keys, and nothing about agents or prompts.

mod commands;
mod marks;
mod pane;
mod screen;
mod server;
mod typing;

pub use commands::is_plain;
pub use pane::{Pane, Spawn};
#[cfg(test)]
pub use screen::Cursor;
pub use screen::Screen;
pub use server::{Server, check_server, foreground_server, start_detached_server};
