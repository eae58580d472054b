//! The one place where an item changes: values in, the next item and its effects out. No I/O.

mod activity;
mod arming;
mod blocker_lines;
mod blockers;
mod breaker;
mod budgets;
mod checks;
mod clashes;
mod commands;
mod edits;
mod effect;
mod ending;
mod entry;
mod facts;
mod gaps;
mod guards;
mod holding;
mod input;
mod instructions;
mod labels;
mod merge_queue;
mod merging;
mod moves;
mod permissions;
mod priority;
mod pull_looks;
mod pulls;
mod recap;
mod receipts;
mod reports;
mod requests;
mod reviews;
mod route;
mod second_opinions;
mod sessions;
mod stages;
mod start;
mod step;
mod supervision;
mod switching;
mod taken;
mod talk;
#[cfg(test)]
mod tests;
mod usage_limits;
mod watching;

pub use breaker::looks_like_a_reply_loop;
pub use effect::{Effect, Task};
pub use entry::{Decision, decide, decide_standing};
pub use facts::{Fact, Facts, Need};
pub use guards::{Role, asks_to_start, reading, role, starts};
pub use holding::hold;
pub use input::{
    Comparison, Input, Metered, Move, MoveCause, PermissionChange, PullReading, PullSeen,
    Registration, Remains, Reply, Report, Request, Rerun, Unpushed, Written,
};
pub use labels::harness_named;
pub use permissions::PermissionStep;
pub use priority::{Priority, priority};
pub use reviews::is_reviewers;
pub use sessions::gets_own_agent;
pub use step::{about, dropped, reaction};
pub use switching::harness_of;
pub use taken::acknowledge;
pub use usage_limits::Hold;
pub use watching::{Act, AgentReading, keeps_place, next};
