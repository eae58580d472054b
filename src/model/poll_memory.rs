//! What an earlier poller had seen of one item, so that taking over from it replays nothing.

use std::collections::BTreeSet;

use super::check::{Check, CheckKind};
use super::time::Time;

#[derive(Debug, Default)]
pub struct PollMemory {
    /// The ids of the comments and reviews that it had seen. The oldest may be missing.
    pub seen: BTreeSet<String>,
    /// The ids of those that it had failed to deliver.
    pub owed: BTreeSet<String>,
    /// The last result of each check.
    pub checks: Vec<SeenCheck>,
    pub polled_at: Option<Time>,
}

#[derive(Debug)]
pub struct SeenCheck {
    pub kind: CheckKind,
    pub name: String,
    pub sha: String,
    pub conclusion: String,
}

impl PollMemory {
    pub fn saw_check(&self, check: &Check) -> bool {
        self.checks.iter().any(|SeenCheck { kind, name, sha, conclusion }| {
            (kind, name, sha, conclusion)
                == (&check.kind, &check.name, &check.sha, &check.conclusion)
        })
    }
}
