//! The one place where an item changes: values in, the next item and its effects out. No I/O.

mod activity;
mod arming;
mod blocker_lines;
mod blockers;
mod checks;
mod commands;
mod edits;
mod effect;
mod ending;
mod entry;
mod facts;
mod gaps;
mod guards;
mod input;
mod labels;
mod merge_queue;
mod merging;
mod permissions;
mod priority;
mod recap;
mod reports;
mod requests;
mod route;
mod sessions;
mod start;
mod step;
mod talk;
#[cfg(test)]
mod tests;

pub use effect::{Effect, Task};
pub use entry::{Decision, decide, decide_standing};
pub use facts::{Fact, Facts, Need};
pub use guards::{Role, reading, role, starts};
pub use input::{Input, PermissionChange, Registration, Reply, Report, Request, Written};
pub use permissions::PermissionStep;
pub use priority::{Priority, priority};
pub use reports::{hold, looks_like_a_reply_loop};
pub use step::{about, dropped, reaction};
