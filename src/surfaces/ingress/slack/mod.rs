//! What people say in Slack, as activities and operations: by socket in the listener, and on
//! timers in every daemon.

mod adapter;
mod connection;
mod inbound;
mod listener;
mod polling;
mod supervisor;
mod worker;

pub use adapter::adapter;
pub use inbound::{Counts, prune, show_receipts, sweep};
pub use listener::serve;
pub use polling::{poll, poll_now};
