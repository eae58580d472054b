//! What is kept about a project. It is stored in the commit that stores what was read.
//!
//! The poller and the receiver may both write it. The older one only causes a second reading.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::model::Time;

pub const SPACE: &str = "jira-cursors-1";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Cursor {
    /// When polling began. Of what is older, only a start and what follows it are news.
    pub began: Time,
    /// The search has shown all that is older, by Jira's clock.
    pub floor: Time,
    /// The `updated`, in milliseconds, at which each newer issue was read to its end.
    pub read: BTreeMap<u64, i64>,
    /// The label sets for which the project was last searched, and the open issues that have one.
    pub listed_for: Option<Vec<Vec<String>>>,
    pub labelled: BTreeSet<u64>,
    /// The last direct look at each tracked issue.
    pub looks: BTreeMap<u64, Look>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Look {
    /// All that is older has been read.
    pub at: Time,
    /// Its `updated` then, unless that was too fresh to rely on.
    pub updated: Option<i64>,
    /// A later look did not find it.
    pub is_missing: bool,
}
