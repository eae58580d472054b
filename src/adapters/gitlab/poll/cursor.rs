//! What is kept about a project. It is stored in the commit that stores what was read.
//!
//! The poller and the receiver may both write it. Either's is true, and the older only causes a
//! second reading, whose activities the inbox knows by their keys.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::arming::ArmingLabels;
use super::arrivals::Arrivals;
use crate::model::Time;

pub const SPACE: &str = "gitlab-cursors-1";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Cursor {
    pub issues: ListCursor,
    pub merge_requests: ListCursor,
    /// The tracked merge requests.
    pub pulls: BTreeMap<u64, PullCursor>,
    pub arming: ArmingLabels,
    pub arrivals: Arrivals,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct ListCursor {
    /// All that is older has been read, by GitLab's clock.
    pub floor: Time,
    /// The items that are still listed as changed.
    pub read: BTreeMap<u64, Read>,
    /// The label sets for which the project was last listed, and the open items that have one.
    pub listed_for: Option<Vec<Vec<String>>>,
    pub labelled: BTreeSet<u64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Read {
    /// A digest of its row in the list.
    pub row: String,
    /// Whether it was read so late that any further change moves its `updated_at`.
    pub is_settled: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct PullCursor {
    /// Digests of how it stood, and of how its pipelines did.
    pub state: String,
    pub pipelines: String,
    /// The results of its head's checks that were passed on.
    pub results: BTreeSet<String>,
}
