//! What is kept about a team. It is stored in the commit that stores what was read.
//!
//! If the poller and the receiver both write it, the older only causes a second reading.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::model::Time;

pub const SPACE: &str = "linear-cursors-1";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Cursor {
    /// All that is older has been read, by Linear's clock.
    pub floor: Time,
    /// By number, a digest of how each newer or tracked issue was listed when it was last read.
    pub read: BTreeMap<u64, String>,
    /// The label sets for which the team was last listed, and the open issues that have one.
    pub listed_for: Option<Vec<Vec<String>>>,
    pub labelled: BTreeSet<u64>,
    pub tracked: BTreeMap<u64, Snapshot>,
}

/// What the history may not tell of a tracked issue.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Snapshot {
    /// Its UUID, by which it is found once it has left the team.
    pub id: String,
    /// A digest of its labels and its priority.
    pub rank: String,
    pub relations: Vec<String>,
}
