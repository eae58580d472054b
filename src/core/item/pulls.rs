//! What is known of an item's pull requests, as of the last look at each.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::second_opinion::SecondOpinion;
use crate::config::Config;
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
    pub last_receipt: Option<Receipt>,
    pub following: Following,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum PullStage {
    #[default]
    Open,
    Merged,
    /// Without a merge.
    Closed,
}

/// The checks of the head commit, by name.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
#[schemars(rename = "PullRequestChecks")]
pub struct Checks {
    pub state: ChecksState,
    pub passed: Vec<String>,
    /// Neutral ones too. They stand in nothing's way.
    pub skipped: Vec<String>,
    /// Cancelled ones too.
    pub failed: Vec<String>,
    pub running: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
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

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum ReviewStanding {
    #[default]
    Awaited,
    /// An authorized person has approved this head, and no request for changes stands.
    Approved,
    ChangesRequested,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Clash {
    pub pull: ItemRef,
    /// That pull request's work item.
    pub item: ItemRef,
    /// The first few that conflict.
    pub files: Vec<String>,
}

/// How a head commit that was ready came about.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Receipt {
    pub pull_request: ItemRef,
    pub head: String,
    pub started_by: Option<String>,
    pub harness: String,
    /// Null for the harness's own default.
    pub model: Option<String>,
    /// Null if the agent could not be looked at.
    pub confined: Option<bool>,
    /// Those that passed.
    pub checks: Vec<String>,
    /// What the agent's conversation had used by then.
    pub tokens: Option<u64>,
    /// What the reviewer found in this head. Null without `routing.review.harness`.
    #[serde(default)]
    pub second_opinion: Option<SecondOpinion>,
}

/// What has been said about a pull request, and what is still to be done for it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Following {
    /// When there was last news, or a look found something new.
    pub changed_at: Time,
    pub look: Option<Look>,
    /// Counts the news, so that a look which began before the last of it does not pay for it.
    pub news: u32,
    /// Its agent has ended a turn since the last look, and may have pushed.
    pub is_outdated: bool,
    /// When its head last left draft, which may set more checks going.
    pub undrafted_at: Option<Time>,
    /// Why the last look failed.
    pub error: Option<String>,
    /// The checks that finished on the head before this one.
    pub expected: Vec<String>,
    /// Whether the channels have yet to hear that it was opened.
    pub is_new: bool,
    /// The last commit of the base that the agent was told it conflicts with.
    pub conflict_told: Option<String>,
    /// The last head about whose checks a person was asked.
    pub failure_raised: Option<String>,
    /// The head and base for which its clashes were worked out.
    pub compared: Option<(String, String)>,
    /// The reviews that a note has said are not passed on, by their authors.
    pub unheard: Vec<String>,
    /// The reviews by `routing.reviewers` since an authorized person last wrote.
    pub reviews_heard: u32,
}

/// A look that is to come.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Look {
    pub at: Time,
    /// With the checks and the reviews, which cost four requests more.
    pub is_whole: bool,
    /// Whether news has caused it, which the forge's API may lag behind.
    pub is_for_news: bool,
}

impl Pull {
    pub fn is_open(&self) -> bool {
        self.stage == PullStage::Open
    }

    pub fn has_conflict(&self) -> bool {
        self.is_open() && self.mergeable == Some(false)
    }

    pub fn awaits_checks(&self) -> bool {
        self.is_open()
            && (self.checks.state == ChecksState::Pending || !self.checks.running.is_empty())
    }

    /// Open, no draft, mergeable, and green on its present head.
    pub fn is_ready(&self) -> bool {
        self.is_open()
            && !self.following.is_outdated
            && !self.draft
            && self.mergeable == Some(true)
            && matches!(self.checks.state, ChecksState::Passed | ChecksState::Absent)
    }

    /// Whether a person has been asked about the checks of its present head.
    pub fn is_failure_raised(&self) -> bool {
        self.following.failure_raised.as_ref() == Some(&self.head)
    }

    /// That of its present head.
    pub fn receipt(&self) -> Option<&Receipt> {
        self.last_receipt.as_ref().filter(|receipt| receipt.head == self.head)
    }

    /// A branch that conflicts with the base also does with any that has the base in it.
    pub fn is_comparable(&self) -> bool {
        self.is_open() && !self.is_from_fork && self.mergeable == Some(true)
    }

    /// Trial merges need a mirror, which lives under the workspace root.
    pub fn awaits_comparing(&self, config: &Config) -> bool {
        let is_done = |(head, base): &(String, String)| *head == self.head && *base == self.base;
        config.routing.workspace.root.is_some()
            && self.is_comparable()
            && !self.following.compared.as_ref().is_some_and(is_done)
    }
}
