//! `the-loop`: parses arguments, calls one operation and prints its answer.

mod channels;
mod commands;
mod config;
mod confined;
mod context;
mod diagnose;
mod doctor;
mod events;
mod exit;
mod graph;
mod hook;
mod inbox;
mod init;
mod input;
mod instances;
mod lifecycle;
mod login;
mod logs;
mod manuals;
pub mod output;
mod permissions;
mod progress;
mod sandbox;
mod sessions;
mod side;
mod standing;
mod start;
mod status;
mod suggestion;
mod tickets;
mod units;
mod why;

pub use context::Cli;
pub use exit::exit_unless;
pub use input::{current_branch, operator, text_argument};
pub use start::main;
