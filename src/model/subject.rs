//! How a ticket or a pull request reads. It is stored as JSON: a new field needs a default.

use serde::{Deserialize, Serialize};

use super::{ItemRef, Person, Repo, digest};

/// An issue or pull request at one moment.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Subject {
    pub title: String,
    pub body: String,
    pub author: Option<Person>,
    pub labels: Vec<String>,
    pub url: String,
    pub closed: bool,
    pub is_pull_request: bool,
    /// Known only where GitHub described it as a pull request, not as an issue.
    pub head: Option<PullHead>,
    pub comment_count: Option<u64>,
    /// How many open blockers the tracker itself lists, if it says.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub open_blockers: Option<u64>,
    /// The tracker's own priority, if it has one: 0 is the most urgent, and none counts as 2.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub priority: Option<u8>,
}

impl Subject {
    /// Whether the title or the body is another.
    pub fn differs_from(&self, other: &Self) -> bool {
        (&self.title, &self.body) != (&other.title, &other.body)
    }

    /// Tells one edit from another in an activity's key.
    pub fn text_digest(&self) -> String {
        digest(&format!("{}\n{}", self.title, self.body))
    }
}

/// The branch that a pull request proposes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PullHead {
    pub pull_request: ItemRef,
    pub branch: String,
    pub sha: String,
    /// Where the branch lives; `None` when that fork is gone.
    pub repo: Option<Repo>,
}
