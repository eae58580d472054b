//! Finds a second Socket Mode consumer: heartbeats that the listener posts and never receives.

mod check;
mod tally;

pub use check::check;
pub(super) use check::{measure, note_echo};
pub(super) use tally::{Check, REMEDY, SplitResult};
pub use tally::{SlackSplit, forget, status};
