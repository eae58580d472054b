//! Where code is kept: pull requests, their reviews and their checks. Each call has a deadline and
//! is made once. A pull request's comments and labels are the [`super::tracker::Tracker`]'s.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::tracker::Remark;
use crate::model::{Check, CommentId, ItemRef, Person, Repo, Result, Review, Subject, Time};

pub trait Forge: Send + Sync {
    /// How many characters fit in a pull request's description.
    fn longest_description(&self) -> usize;

    fn default_branch(&self, repo: &Repo) -> Result<String>;

    /// `None`, at no cost in quota, while the branch is still at this version.
    fn tip(&self, repo: &Repo, branch: &str, version: Option<&str>) -> Result<Option<Tip>>;

    /// What it says and proposes, with its head.
    fn pull_request(&self, pull: &ItemRef) -> Result<Subject>;

    /// How far it is from being merged.
    fn pull_state(&self, pull: &ItemRef) -> Result<PullState>;

    /// The open pull requests into `repo` from a branch of `head_owner`'s copy.
    fn pulls_for_branch(&self, repo: &Repo, head_owner: &str, branch: &str)
    -> Result<Vec<ItemRef>>;

    /// The tickets that merging would close, those linked by hand included.
    fn closing_references(&self, pull: &ItemRef) -> Result<Vec<ItemRef>>;

    /// Fails if the branch already has an open pull request into that base.
    fn create_pull(&self, repo: &Repo, pull: &NewPull) -> Result<PullState>;

    fn set_base(&self, pull: &ItemRef, branch: &str) -> Result<()>;

    /// Takes it out of draft, and says whether it was one.
    fn mark_ready(&self, pull: &ItemRef) -> Result<bool>;

    /// Merges only if the head is still `sha`, and without a `method` by one that is allowed.
    fn merge(&self, pull: &ItemRef, method: Option<MergeMethod>, sha: &str) -> Result<Merge>;

    /// When its branch was last force-pushed.
    fn rewritten_at(&self, pull: &ItemRef) -> Result<Option<Time>>;

    /// When that commit became its head, by the forge's own clock. `None` if the forge can't say.
    fn pushed_at(&self, pull: &ItemRef, sha: &str) -> Result<Option<Time>>;

    /// Its last removal from the merge queue, unless that was its merge or it is queued again.
    fn dequeued(&self, pull: &ItemRef) -> Result<Option<Dequeued>>;

    /// Each reviewer's last approval or request for changes, unless that was dismissed.
    fn opinions(&self, pull: &ItemRef) -> Result<Vec<Opinion>>;

    /// One review with all of its inline comments.
    fn review(&self, pull: &ItemRef, review: &CommentId) -> Result<Review>;

    /// The words of every submitted review, and every inline comment.
    fn review_remarks(&self, pull: &ItemRef) -> Result<Vec<Remark>>;

    fn threads(&self, pull: &ItemRef) -> Result<Vec<Thread>>;

    /// `thread` is the id of one of [`Self::threads`]; the forge may not check whose it is.
    fn resolve_thread(&self, pull: &ItemRef, thread: &str) -> Result<()>;

    /// Returns the reply's address. It may exist even after `ErrorKind::Unavailable`.
    fn reply(&self, pull: &ItemRef, thread: &Thread, body: &str) -> Result<String>;

    /// Runs the failed jobs of the run that a [`CheckState`] names again.
    fn rerun_failed(&self, repo: &Repo, run: &str) -> Result<()>;

    /// The latest try of each check on the commit.
    fn checks(&self, repo: &Repo, sha: &str) -> Result<Vec<CheckState>>;

    /// The last lines of the log that a [`CheckState`] names, cleaned.
    fn log_tail(&self, repo: &Repo, log: &str, lines: usize) -> Result<String>;
}

pub struct Tip {
    pub commit: String,
    pub version: Option<String>,
}

impl Tip {
    /// For a forge with no versions of its own, where the commit serves as one.
    pub fn if_changed(commit: String, version: Option<&str>) -> Option<Self> {
        (version != Some(&commit)).then(|| Self { version: Some(commit.clone()), commit })
    }
}

pub struct NewPull<'a> {
    pub title: &'a str,
    pub body: &'a str,
    /// A branch, or `owner:branch` for one in a fork.
    pub head: &'a str,
    pub base: &'a str,
    pub draft: bool,
}

#[derive(Debug)]
pub struct PullState {
    pub pull_request: ItemRef,
    pub url: String,
    pub title: String,
    pub is_from_fork: bool,
    /// The branch that it would be merged into.
    pub base: String,
    pub head_sha: String,
    pub draft: bool,
    /// True of a merged one too.
    pub closed: bool,
    /// The merge commit, once it is merged. Empty if the forge names none.
    pub merged_as: Option<String>,
    pub merged_at: Option<Time>,
    /// `None` while the forge is still working it out.
    pub mergeable: Option<bool>,
    /// The forge's own word for why, which is only shown.
    pub mergeable_state: String,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum MergeMethod {
    Merge,
    Squash,
    Rebase,
}

pub enum Merge {
    /// With the merge commit.
    Done(String),
    /// The forge merges it later, if its own checks pass.
    Queued,
}

pub struct Dequeued {
    pub at: Time,
    /// The forge's own word for why, which is only shown.
    pub reason: String,
}

/// What a person has said about merging a pull request.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Opinion {
    pub by: Person,
    /// False for a request for changes.
    pub approves: bool,
    pub commit: String,
    pub at: Time,
    /// A review names its commit. Other words were given the head as it was when they were heard.
    #[serde(default)]
    pub is_review: bool,
}

/// A conversation on one place in a diff.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Thread {
    pub id: String,
    pub is_resolved: bool,
    pub is_outdated: bool,
    pub path: String,
    /// The first line, if it is about several; `line` is then the last.
    pub start_line: Option<u64>,
    pub line: Option<u64>,
    pub comments: Vec<ThreadComment>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ThreadComment {
    pub id: String,
    pub author: Option<String>,
    pub body: String,
    pub created_at: Time,
    pub url: String,
}

/// A check that may still be running.
#[derive(Debug)]
pub struct CheckState {
    pub check: Check,
    /// Until it has finished, the forge's own word for where it stands, such as `queued`.
    pub unfinished: Option<String>,
    /// Names its log, if the forge keeps one.
    pub log: Option<String>,
    /// Names the run that it is a job of, if the forge can repeat that.
    pub run: Option<String>,
}

impl CheckState {
    /// Whether it has finished in any way but well.
    pub fn has_failed(&self) -> bool {
        self.unfinished.is_none() && !self.check.is_green()
    }
}
