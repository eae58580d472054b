//! What is kept about a repository. It is stored in the commit that stores what was read.
//!
//! The poller and the receiver may both write it. Either's is true, and the older only causes a
//! second reading, whose activities the inbox knows by their keys.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::model::Time;

pub const SPACE: &str = "gitea-cursors-1";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Cursor {
    /// All that is older has been read, by Gitea's clock.
    pub floor: Time,
    /// The `updated_at` at which each newer item was read to its end.
    pub read: BTreeMap<u64, Time>,
    /// The label sets for which the repository was last listed, and the open items that have one.
    pub listed_for: Option<Vec<Vec<String>>>,
    pub labelled: BTreeSet<u64>,
    /// The tracked pull requests.
    pub pulls: BTreeMap<u64, PullCursor>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct PullCursor {
    /// A digest of how it stood.
    pub state: String,
    pub sha: String,
    /// The ids of that commit's statuses that were passed on.
    pub statuses: BTreeSet<u64>,
}
