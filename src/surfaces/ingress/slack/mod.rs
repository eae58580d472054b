//! What people say in Slack, as activities and operations: by socket in the listener, and on
//! timers in every daemon.

mod adapter;
mod chores;
mod connection;
mod inbound;
mod listener;
mod supervisor;
mod worker;

pub use adapter::adapter;
pub use chores::{chores, chores_once, poll_now};
pub use inbound::{Counts, show_receipts};
pub use listener::serve;
