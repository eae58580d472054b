//! What is known of an item's pull requests, as of the last look at each.

use serde::{Deserialize, Serialize};

use crate::model::{ItemRef, Time};

/// It exists from the link on. Until the first look, `head` is empty and only `url` is known.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Pull {
    /// Outside text, as are the names of branches, checks and files.
    pub title: String,
    pub url: String,
    pub stage: PullStage,
    pub merged_at: Option<Time>,
    pub draft: bool,
    /// Its head commit, and when that was first seen.
    pub head: String,
    pub head_seen_at: Time,
    /// Whether its branch is in another repository.
    pub is_from_fork: bool,
    /// The branch that it would be merged into, and that branch's commit.
    pub base: String,
    pub base_commit: String,
    /// False for a conflict with the base; `None` while the forge is working it out.
    pub mergeable: Option<bool>,
    pub checks: Checks,
    pub review: ReviewStanding,
    /// Our other open pull requests that it will conflict with, once one of the two is merged.
    pub clashes: Vec<Clash>,
    pub following: Following,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum PullStage {
    #[default]
    Open,
    Merged,
    /// Without a merge.
    Closed,
}

/// The checks of the head commit, by name.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Checks {
    pub state: ChecksState,
    pub passed: Vec<String>,
    /// Cancelled ones too.
    pub failed: Vec<String>,
    pub running: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ChecksState {
    /// Some are running, or may yet appear.
    #[default]
    Pending,
    Failed,
    Passed,
    /// None has appeared, and the wait for one is over.
    Absent,
    /// The token may not read them.
    Unreadable,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ReviewStanding {
    #[default]
    Awaited,
    /// An authorized person has approved this head, and no request for changes stands.
    Approved,
    ChangesRequested,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Clash {
    pub pull: ItemRef,
    /// That pull request's work item.
    pub item: ItemRef,
    /// The first few that conflict.
    pub files: Vec<String>,
}

/// What has been said about a pull request, and what is still to be done for it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Following {
    /// When a look last found something new.
    pub changed_at: Time,
    /// When to look again although there is no news.
    pub look_at: Option<Time>,
    /// The checks that finished on the head before this one.
    pub expected: Vec<String>,
    /// Whether the channels have yet to hear that it was opened.
    pub is_new: bool,
    /// The last head that was announced as ready.
    pub ready_head: String,
    /// The last commit of the base that the agent was told it conflicts with.
    pub conflict_told: Option<String>,
    /// The head and base for which its clashes were worked out.
    pub compared: Option<(String, String)>,
    /// The pull requests that a note has named as clashing with it.
    pub clashes_told: Vec<ItemRef>,
    /// Whose reviews a note has said are not passed on.
    pub unheard: Vec<String>,
    /// The reviews by `routing.reviewers` since an authorized person last wrote.
    pub reviews_heard: u32,
}

impl Pull {
    pub fn is_open(&self) -> bool {
        self.stage == PullStage::Open
    }

    pub fn has_conflict(&self) -> bool {
        self.is_open() && self.mergeable == Some(false)
    }

    /// Open, no draft, mergeable, and green on its present head.
    pub fn is_ready(&self) -> bool {
        self.is_open()
            && !self.draft
            && self.mergeable == Some(true)
            && matches!(self.checks.state, ChecksState::Passed | ChecksState::Absent)
    }
}
