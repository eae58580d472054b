//! What orders an item in the queue, and what it waits for before its agent starts.

use serde::{Deserialize, Serialize};

use crate::model::{ItemRef, PullHead, Repo, Time};
use crate::store::db::QueueRow;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Queueing {
    /// The ticket's labels, as last heard.
    pub labels: Vec<String>,
    /// The tracker's own, as last heard.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub priority: Option<u8>,
    /// When the operator put it first, in milliseconds.
    pub bumped_at: Option<i64>,
    /// The key of the start that no agent has been launched for yet.
    pub pending: Option<String>,
    /// The start whose loop begins once nothing blocks it.
    pub put_off: Option<PutOffStart>,
    /// The open blockers that hold it back.
    pub blockers: Vec<ItemRef>,
    /// The items that wait for each other, from this one on, if it is one of them.
    pub cycle: Vec<ItemRef>,
    /// Every blocker that it has waited for.
    pub announced: Vec<ItemRef>,
    /// The green pull requests that have its blockers' work. It starts from the first that is in
    /// its own repository.
    pub bases: Vec<PullHead>,
    /// The other open tickets whose news may change all this.
    pub watched: Vec<ItemRef>,
    /// Its graph has changed its checkout, so no other worker may take it for its first launch.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub has_changed_checkout: bool,
    /// When to look once more after the last news, which the tracker's API may have lagged behind.
    pub second_look: Option<Time>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PutOffStart {
    pub word: String,
    /// The key of the activity that gave it.
    pub key: String,
}

impl Queueing {
    pub fn is_blocked(&self) -> bool {
        !self.blockers.is_empty()
    }

    /// The pull request whose branch an item with its code in `repo` builds on.
    pub fn base(&self, repo: &Repo) -> Option<&PullHead> {
        self.bases.iter().find(|head| head.pull_request.repo == *repo)
    }

    /// The same while its first checkout is still to be made. A later one is where the agent was.
    pub fn first_checkout(&self, repo: &Repo) -> Option<PullHead> {
        self.base(repo).filter(|_| self.pending.is_some()).cloned()
    }

    /// An agent that has begun is never held back or withdrawn.
    pub fn leave(&mut self) {
        (self.pending, self.put_off, self.second_look) = (None, None, None);
        self.blockers.clear();
        self.cycle.clear();
        self.watched.clear();
    }

    /// An item that goes on with a turn comes after the operator's bumps, and before all others.
    pub(super) fn to_row(&self, is_cut_short: bool) -> QueueRow {
        QueueRow {
            labels: self.labels.clone(),
            bumped_at: self.bumped_at.or(is_cut_short.then_some(0)),
            second_look: self.second_look,
            blockers: self.blockers.clone(),
            watched: self.watched.clone(),
        }
    }
}
