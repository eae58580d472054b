//! The budget that keeps an agent from trying to mend one check for ever.

use serde::{Deserialize, Serialize};

/// What one check of one pull request has cost since it last passed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Budget {
    /// The commits on which it has failed.
    pub(super) failed: Vec<String>,
    /// A commit on which it has passed since. Another check of its name may yet fail there.
    #[serde(default)]
    pub passed_on: Option<String>,
}

#[derive(Debug, PartialEq)]
pub enum Spending {
    Attempt(u32),
    /// One failure more than is allowed, so a person is asked.
    Escalate,
    /// It has failed on this commit before.
    Known,
    Exhausted,
}

impl Budget {
    pub fn spend(&mut self, commit: &str, allowed: u32) -> Spending {
        let spent = self.failed.len() as u32;
        if self.failed.iter().any(|failed| failed == commit) {
            return Spending::Known;
        }
        if spent > allowed {
            return Spending::Exhausted;
        }
        self.failed.push(commit.to_owned());
        if spent == allowed { Spending::Escalate } else { Spending::Attempt(spent + 1) }
    }
}

#[cfg(test)]
mod tests {
    use super::Spending::*;
    use super::*;

    #[test]
    fn each_commit_costs_one_attempt_and_there_is_one_escalation() {
        let mut budget = Budget::default();
        let spent = ["a", "a", "b", "c", "c", "d"].map(|commit| budget.spend(commit, 2));
        assert_eq!(spent, [Attempt(1), Known, Attempt(2), Escalate, Known, Exhausted]);
    }
}
