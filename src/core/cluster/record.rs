//! What NATS holds of one lane: its owner, and all that a successor needs.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::config::Layout;
use crate::core::decide::{MoveCause, Unpushed};
use crate::core::graph::CheckoutEffect;
use crate::core::item::Item;
use crate::core::status_comment;
use crate::core::workspaces::{Packed, Whereabouts};
use crate::model::cluster::{Claim, FORMAT};
use crate::model::{Context, Error, ItemRef, Result, digest};
use crate::store::db::{Carried, Held, UsedByMember};

/// The spaces in which the entry under an item's key moves with it.
pub const ITEMS_ENTRIES: &[&str] = &[status_comment::SPACE];

/// It is stored as JSON: a new field needs a default.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Record {
    pub version: u32,
    pub lane: ItemRef,
    pub claim: Claim,
    /// Until its new owner has saved it.
    pub origin: Option<Origin>,
    pub item: Option<Item>,
    pub carried: Carried,
    pub checkouts: Checkouts,
    pub used: UsedByMember,
}

/// Where a lane comes from, and why.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Origin {
    pub from: String,
    pub cause: MoveCause,
}

/// By session.
pub type Checkouts = BTreeMap<ItemRef, Checkout>;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Checkout {
    pub whereabouts: Whereabouts,
    pub unpushed: Unpushed,
    /// It stays in NATS until an agent has begun to work on it.
    pub bundle: Option<Bundle>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Bundle {
    pub file: String,
    pub packed: Packed,
}

/// What the holder of a lane keeps beside it.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Notes {
    /// As they came, or as they were packed.
    pub checkouts: Checkouts,
    /// The files in NATS that are to be removed once its record no longer names them.
    pub files: Vec<String>,
    /// While it is arriving.
    pub arrival: Option<(Origin, Item)>,
    /// What its graph had yet to do in a checkout of the last machine.
    pub undone: Vec<CheckoutEffect>,
    /// It was here before the cluster, in which another member has it.
    pub is_unknown_to_owner: bool,
}

impl Record {
    pub fn blank(lane: &ItemRef) -> Self {
        let (claim, carried, checkouts, used) = Default::default();
        let (version, lane) = (FORMAT, lane.clone());
        Self { version, lane, claim, origin: None, item: None, carried, checkouts, used }
    }

    pub fn files(&self) -> Vec<String> {
        let bundles = self.checkouts.values().filter_map(|checkout| checkout.bundle.as_ref());
        bundles.map(|bundle| bundle.file.clone()).collect()
    }
}

impl Bundle {
    /// Where a session's bundle lies on its way to or from NATS.
    pub fn path(layout: &Layout, of: &ItemRef) -> PathBuf {
        layout.moving_dir().join(format!("{}.bundle", of.unique_slug()))
    }
}

impl Notes {
    pub fn of(held: &Held) -> Result<Self> {
        serde_json::from_str(&held.notes).context(|| format!("read the notes on {}", held.lane))
    }
}

/// A lane's key in the bucket, and its topic in the stream.
pub fn key_of(lane: &ItemRef) -> String {
    digest(&lane.key())
}

pub fn encode(value: &impl Serialize) -> Result<String> {
    serde_json::to_string(value).context(|| "encode a value for the cluster")
}

/// `value` has a `version`, like all that is stored in NATS.
pub fn decode<T: DeserializeOwned>(what: &str, value: &[u8]) -> Result<T> {
    #[derive(Deserialize)]
    struct Versioned {
        version: u32,
    }
    let unreadable = || format!("read {what} from NATS");
    match serde_json::from_slice(value).context(unreadable)? {
        Versioned { version: ..=FORMAT } => serde_json::from_slice(value).context(unreadable),
        _ => Err(Error::failed(format!("{what} is from a newer the-loop; upgrade this member"))),
    }
}
