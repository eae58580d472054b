//! The one pull request that an item in memory can have.

use crate::model::{Check, ItemRef};
use crate::ports::forge::{CheckState, PullState};

#[derive(Default)]
pub struct Forge {
    pub head: u32,
    pub base: u32,
    pub has_conflict: bool,
    pub is_draft: bool,
    pub is_closed: bool,
    pub is_merged: bool,
    /// Of the head's one check: empty while it runs, and `None` if there is no such check.
    pub conclusion: Option<&'static str>,
}

pub fn pull() -> ItemRef {
    "octo/app#2".parse().unwrap()
}

impl Forge {
    pub fn sha(&self) -> String {
        format!("commit-{}", self.head)
    }

    pub fn state(&self) -> PullState {
        PullState {
            pull_request: pull(),
            url: pull().url(),
            title: String::new(),
            is_from_fork: false,
            base: "main".into(),
            head_sha: self.sha(),
            draft: self.is_draft,
            closed: self.is_closed,
            merged_as: self.is_merged.then(String::new),
            merged_at: self.is_merged.then(Default::default),
            mergeable: Some(!self.has_conflict),
            mergeable_state: String::new(),
        }
    }

    pub fn checks(&self) -> Vec<CheckState> {
        Vec::from_iter(self.conclusion.map(|conclusion| CheckState {
            check: Check {
                name: "test".into(),
                sha: self.sha(),
                conclusion: conclusion.into(),
                ..Check::default()
            },
            unfinished: conclusion.is_empty().then(|| "queued".into()),
            log: None,
            run: None,
        }))
    }
}
