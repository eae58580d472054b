//! The parts of Gitea's answers that are read.

use serde::Deserialize;

use crate::model::{Person, System, Time, null_as_default};
use crate::ports::polling::Listed;

/// The title prefixes that make a draft, unless the server has its own.
const DRAFT_PREFIXES: [&str; 2] = ["WIP:", "[WIP]"];

/// Whoever did something. `None` for a deleted account, a machine, and text that was imported,
/// which bears the name of the one who imported it.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct By {
    user: Option<User>,
    original_author: String,
}

#[derive(Clone, Debug, Deserialize)]
pub struct User {
    pub id: i64,
    pub login: String,
}

impl By {
    pub fn person(&self) -> Option<Person> {
        let user = self.user.as_ref().filter(|it| it.id > 0 && self.original_author.is_empty())?;
        Some(System::Gitea.person(&user.login))
    }
}

#[derive(Clone, Debug, Deserialize)]
pub struct Label {
    pub id: u64,
    pub name: String,
}

#[derive(Deserialize)]
pub struct Repository {
    pub full_name: String,
    pub default_branch: String,
    pub archived: bool,
    pub has_issues: bool,
    pub has_pull_requests: bool,
    pub permissions: Permissions,
    #[serde(default)]
    pub default_merge_style: String,
}

#[derive(Deserialize)]
pub struct Permissions {
    pub push: bool,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Named {
    pub full_name: String,
}

/// An issue, or a pull request. Only the routes for those give the fields from `head` on.
#[derive(Clone, Debug, Deserialize)]
pub struct Issue {
    pub number: u64,
    pub title: String,
    #[serde(default, deserialize_with = "null_as_default")]
    pub body: String,
    #[serde(flatten)]
    pub by: By,
    #[serde(default, deserialize_with = "null_as_default")]
    pub labels: Vec<Label>,
    pub state: String,
    pub html_url: String,
    pub comments: u64,
    pub created_at: Time,
    pub updated_at: Time,
    pub repository: Option<Named>,
    pull_request: Option<serde::de::IgnoredAny>,
    pub head: Option<Branch>,
    pub base: Option<Branch>,
    #[serde(default)]
    pub draft: bool,
    /// False for a conflict, but also for a draft and while Gitea is checking.
    #[serde(default)]
    pub mergeable: bool,
    #[serde(default)]
    pub merged: bool,
    pub merged_at: Option<Time>,
    pub merge_commit_sha: Option<String>,
    #[serde(default)]
    pub merge_base: String,
}

#[derive(Clone, Debug, Default, Deserialize)]
pub struct Branch {
    /// Its name. `ref` becomes another once the branch is deleted.
    pub label: String,
    pub sha: String,
    pub repo_id: i64,
    pub repo: Option<Named>,
}

impl Issue {
    /// Without the prefix that makes it a draft.
    pub fn plain_title(&self) -> &str {
        let rest = DRAFT_PREFIXES.iter().filter(|_| self.is_pull_request()).find_map(|prefix| {
            let (start, rest) = self.title.split_at_checked(prefix.len())?;
            start.eq_ignore_ascii_case(prefix).then_some(rest)
        });
        rest.map_or(&self.title, str::trim_start)
    }

    pub fn draft_title(title: &str) -> String {
        format!("{} {title}", DRAFT_PREFIXES[0])
    }
}

impl Listed for Issue {
    fn number(&self) -> u64 {
        self.number
    }

    fn is_closed(&self) -> bool {
        self.state == "closed"
    }

    fn is_pull_request(&self) -> bool {
        self.pull_request.is_some() || self.head.is_some()
    }

    fn has_labels(&self, names: &[String]) -> bool {
        names.iter().all(|name| self.labels.iter().any(|it| it.name.eq_ignore_ascii_case(name)))
    }
}

/// A comment, a review's inline comment, or an entry of a timeline. They share their ids.
#[derive(Clone, Debug, Deserialize)]
pub struct Entry {
    pub id: u64,
    /// Only in a timeline.
    #[serde(default, rename = "type")]
    pub kind: String,
    #[serde(flatten)]
    pub by: By,
    pub body: String,
    pub html_url: String,
    pub created_at: Time,
    pub updated_at: Time,
    pub label: Option<Label>,
    #[serde(default)]
    pub review_id: u64,
    #[serde(flatten)]
    pub place: Place,
    pub resolver: Option<User>,
}

/// Where in a diff an inline comment is. One of the two lines is zero.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Place {
    pub path: String,
    pub position: u64,
    pub original_position: u64,
}

/// The body of a timeline's `pull_push`.
#[derive(Deserialize)]
pub struct Push {
    pub is_force_push: bool,
    #[serde(default, deserialize_with = "null_as_default")]
    pub commit_ids: Vec<String>,
}

#[derive(Debug, Deserialize)]
pub struct PullReview {
    pub id: u64,
    #[serde(flatten)]
    pub by: By,
    pub state: String,
    pub body: String,
    pub commit_id: String,
    pub dismissed: bool,
    pub comments_count: u64,
    /// When it was begun, which for one that was pending is before it was submitted.
    pub submitted_at: Time,
    pub html_url: String,
}

#[derive(Deserialize)]
pub struct Status {
    pub id: u64,
    pub status: String,
    pub context: String,
    pub description: String,
    pub target_url: String,
    pub updated_at: Time,
}
