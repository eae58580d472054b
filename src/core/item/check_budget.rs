//! The budget that keeps an agent from trying to mend one check for ever.

use serde::{Deserialize, Serialize};

/// What one check of one pull request has cost since it last passed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct CheckBudget {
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

impl CheckBudget {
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

    /// Uses the commit's attempt for running this try of the check again, so that its next failure
    /// there is a new one. False if no attempt is left.
    pub fn spend_on_rerun(&mut self, commit: &str, of_try: &str, allowed: u32) -> bool {
        let rerun = format!("{commit} {of_try}");
        let known = self.failed.iter().position(|failed| failed == commit || *failed == rerun);
        let is_allowed = known.unwrap_or(self.failed.len()) < allowed as usize;
        match known {
            Some(index) if is_allowed => self.failed[index] = rerun,
            None if is_allowed => self.failed.push(rerun),
            _ => {}
        }
        is_allowed
    }
}

#[cfg(test)]
mod tests {
    use super::Spending::*;
    use super::*;

    #[test]
    fn each_commit_costs_one_attempt_and_there_is_one_escalation() {
        let mut budget = CheckBudget::default();
        let spent = ["a", "a", "b", "c", "c", "d"].map(|commit| budget.spend(commit, 2));
        assert_eq!(spent, [Attempt(1), Known, Attempt(2), Escalate, Known, Exhausted]);
    }

    #[test]
    fn a_rerun_is_an_attempt_whether_or_not_its_failure_was_heard() {
        let mut budget = CheckBudget::default();
        assert_eq!(budget.spend("a", 2), Attempt(1));
        assert!(budget.spend_on_rerun("a", "1", 2) && budget.spend_on_rerun("a", "1", 2));
        assert!(budget.spend_on_rerun("a", "2", 2) && !budget.spend_on_rerun("a", "3", 2));
        assert_eq!(budget.spend("a", 2), Escalate);
        assert!(!budget.spend_on_rerun("a", "3", 2));
    }
}
