//! The parts of GitHub's JSON that we read. REST answers and webhooks share these shapes.

use serde::{Deserialize, Deserializer};

use crate::model::{Time, null_as_default};

/// An account as its login. A deleted one is null. GraphQL leaves `[bot]` off an app's, which
/// could then pass for the person of that name, so a query must ask for `__typename` too.
pub(super) fn login<'de, D: Deserializer<'de>>(from: D) -> Result<Option<String>, D::Error> {
    #[derive(Deserialize)]
    struct User {
        login: Option<String>,
        #[serde(rename = "__typename")]
        kind: Option<String>,
    }
    let Some(User { login: Some(login), kind }) = Option::deserialize(from)? else {
        return Ok(None);
    };
    let lacks_suffix = kind.as_deref() == Some("Bot") && !login.ends_with("[bot]");
    Ok(Some(if lacks_suffix { login + "[bot]" } else { login }))
}

#[derive(Clone, Debug, Deserialize)]
pub struct Label {
    pub name: String,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Repository {
    pub id: u64,
    pub full_name: String,
    pub default_branch: String,
    pub has_issues: bool,
    /// Absent where they can't be switched off.
    has_pull_requests: Option<bool>,
    #[serde(default)]
    pub archived: bool,
    permissions: Option<Permissions>,
    /// GitHub's clock when it answered.
    #[serde(skip)]
    pub read_at: Time,
}

#[derive(Clone, Debug, Deserialize)]
struct Permissions {
    push: bool,
}

impl Repository {
    pub fn has_pulls(&self) -> bool {
        self.has_pull_requests != Some(false)
    }

    /// Whether the token's owner may push. True where GitHub doesn't say.
    pub fn can_push(&self) -> bool {
        self.permissions.as_ref().is_none_or(|rights| rights.push)
    }
}

/// An issue, or a pull request in either of the two shapes that GitHub gives one.
#[derive(Clone, Debug, Deserialize)]
pub struct Issue {
    pub number: u64,
    pub node_id: String,
    pub title: String,
    #[serde(default, deserialize_with = "null_as_default")]
    pub body: String,
    #[serde(default)]
    pub state: String,
    #[serde(default, rename = "user", deserialize_with = "login")]
    pub author: Option<String>,
    #[serde(default, deserialize_with = "null_as_default")]
    pub labels: Vec<Label>,
    pub html_url: String,
    pub comments: Option<u64>,
    pub created_at: Time,
    pub updated_at: Time,
    pub closed_at: Option<Time>,
    #[serde(default, deserialize_with = "login")]
    pub closed_by: Option<String>,
    #[serde(default, deserialize_with = "null_as_default")]
    pub draft: bool,
    pub issue_dependencies_summary: Option<DependencyCounts>,
    /// Only in the issue shape of a pull request.
    pull_request: Option<PullLink>,
    /// This and the fields below are only in the pull request shape.
    pub head: Option<Branch>,
    pub base: Option<Branch>,
    merged_at: Option<Time>,
    pub merge_commit_sha: Option<String>,
    pub mergeable: Option<bool>,
    pub mergeable_state: Option<String>,
}

#[derive(Clone, Debug, Deserialize)]
pub struct DependencyCounts {
    /// Only the open ones.
    pub blocked_by: Option<u64>,
}

#[derive(Clone, Debug, Deserialize)]
struct PullLink {
    merged_at: Option<Time>,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Branch {
    #[serde(rename = "ref")]
    pub name: String,
    pub sha: String,
    pub repo: Option<BranchRepo>,
}

#[derive(Clone, Debug, Deserialize)]
pub struct BranchRepo {
    pub id: Option<u64>,
    pub full_name: Option<String>,
}

impl Issue {
    pub fn is_pull_request(&self) -> bool {
        self.pull_request.is_some() || self.head.is_some()
    }

    pub fn is_closed(&self) -> bool {
        self.state == "closed"
    }

    pub fn is_merged(&self) -> bool {
        self.merged_at().is_some()
    }

    pub fn merged_at(&self) -> Option<Time> {
        self.merged_at.or(self.pull_request.as_ref().and_then(|link| link.merged_at))
    }

    pub fn label_names(&self) -> Vec<String> {
        self.labels.iter().map(|label| label.name.clone()).collect()
    }

    /// GitHub compares label names without letter case.
    pub fn has_labels(&self, names: &[String]) -> bool {
        names
            .iter()
            .all(|name| self.labels.iter().any(|label| label.name.eq_ignore_ascii_case(name)))
    }

    pub fn head_sha(&self) -> &str {
        self.head.as_ref().map_or("", |head| &head.sha)
    }
}

/// An [`Issue`] read as a pull request, so that it has its branches.
pub type PullRequest = Issue;

#[derive(Clone, Debug, Deserialize)]
pub struct IssueComment {
    pub id: u64,
    pub node_id: String,
    #[serde(default, deserialize_with = "null_as_default")]
    pub body: String,
    #[serde(default, rename = "user", deserialize_with = "login")]
    pub author: Option<String>,
    pub html_url: String,
    pub created_at: Time,
    pub updated_at: Time,
    issue_url: String,
}

#[derive(Clone, Debug, Deserialize)]
pub struct PullReview {
    pub id: u64,
    pub node_id: String,
    #[serde(default, deserialize_with = "null_as_default")]
    pub body: String,
    #[serde(default, rename = "user", deserialize_with = "login")]
    pub author: Option<String>,
    /// Upper case from REST, lower case in a webhook.
    pub state: String,
    pub html_url: String,
    pub commit_id: Option<String>,
    /// Absent while the review is a draft.
    pub submitted_at: Option<Time>,
}

#[derive(Clone, Debug, Deserialize)]
pub struct ReviewComment {
    pub id: u64,
    pub node_id: String,
    pub pull_request_review_id: Option<u64>,
    #[serde(default, deserialize_with = "null_as_default")]
    pub body: String,
    #[serde(default, rename = "user", deserialize_with = "login")]
    pub author: Option<String>,
    pub path: String,
    /// Counted in `commit_id`. It is null once a push has changed those lines.
    pub line: Option<u64>,
    pub start_line: Option<u64>,
    pub commit_id: Option<String>,
    pub original_line: Option<u64>,
    pub original_start_line: Option<u64>,
    pub original_commit_id: Option<String>,
    /// `LEFT` or `RIGHT`.
    pub side: Option<String>,
    pub start_side: Option<String>,
    /// `line` or `file`.
    pub subject_type: Option<String>,
    pub html_url: String,
    pub created_at: Time,
    pub updated_at: Time,
    pull_request_url: String,
}

fn last_number(url: &str) -> Option<u64> {
    url.rsplit('/').next()?.parse().ok()
}

impl IssueComment {
    pub fn item_number(&self) -> Option<u64> {
        last_number(&self.issue_url)
    }
}

impl PullReview {
    /// Its share of a pull request's inline comments.
    pub fn own_comments(&self, inline: &[ReviewComment]) -> Vec<ReviewComment> {
        let is_own = |comment: &&ReviewComment| comment.pull_request_review_id == Some(self.id);
        inline.iter().filter(is_own).cloned().collect()
    }
}

impl ReviewComment {
    pub fn pull_number(&self) -> Option<u64> {
        last_number(&self.pull_request_url)
    }
}

#[derive(Clone, Debug, Deserialize)]
pub struct IssueEvent {
    pub id: u64,
    pub event: String,
    #[serde(default, deserialize_with = "login")]
    pub actor: Option<String>,
    pub created_at: Time,
    /// As it is now, not as it was then.
    pub issue: Option<Issue>,
    pub label: Option<Label>,
}

#[derive(Clone, Debug, Deserialize)]
pub struct CheckRun {
    pub id: u64,
    pub name: String,
    pub head_sha: String,
    pub status: String,
    pub conclusion: Option<String>,
    pub completed_at: Option<Time>,
    #[serde(default, deserialize_with = "null_as_default")]
    pub html_url: String,
    #[serde(default, deserialize_with = "null_as_default")]
    pub(super) output: CheckOutput,
    pub(super) app: Option<CheckApp>,
    pub(super) check_suite: Option<CheckSuite>,
    #[serde(default, deserialize_with = "null_as_default")]
    pub(super) pull_requests: Vec<CheckedPull>,
    /// The workflow run that it is a job of, once that has been looked up.
    #[serde(skip)]
    pub(super) workflow_run: Option<u64>,
}

impl CheckRun {
    /// Only of these does GitHub keep a log.
    pub fn is_actions_job(&self) -> bool {
        self.app.as_ref().and_then(|app| app.slug.as_deref()) == Some(CheckApp::ACTIONS)
    }
}

#[derive(Clone, Debug, Default, Deserialize)]
pub(super) struct CheckOutput {
    pub title: Option<String>,
    pub summary: Option<String>,
}

#[derive(Clone, Debug, Deserialize)]
pub(super) struct CheckApp {
    pub slug: Option<String>,
}

impl CheckApp {
    pub const ACTIONS: &str = "github-actions";
}

#[derive(Clone, Debug, Deserialize)]
pub(super) struct CheckSuite {
    pub id: Option<u64>,
    pub head_branch: Option<String>,
}

#[derive(Clone, Debug, Deserialize)]
pub(super) struct CheckedPull {
    pub number: u64,
    pub base: Option<Branch>,
}

#[derive(Clone, Debug, Deserialize)]
pub struct CommitStatus {
    pub id: u64,
    pub context: String,
    pub state: String,
    #[serde(default, deserialize_with = "null_as_default")]
    pub description: String,
    #[serde(default, deserialize_with = "null_as_default")]
    pub target_url: String,
    pub updated_at: Time,
}
