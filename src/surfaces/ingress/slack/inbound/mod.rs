//! Turns what people say in Slack into activities and operations, for those who may.
//!
//! Every effect is keyed by the message, so handling one again after a crash repeats nothing.

mod command;
mod handler;
mod help;
mod kickoff;
mod lookups;
mod permission;
mod progress;
mod receipts;
mod route;
mod sender;
mod sweep;
mod talk;
mod words;

pub use receipts::show_receipts;
pub use sweep::{Counts, handle, prune, sweep};
