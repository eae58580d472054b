//! What the alerts keep between checks. It is apart from `alerts`, which reads `health`, so that
//! `health` can say when they do not get out.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Mutex;

use serde::{Deserialize, Serialize};

use crate::config::{Config, Layout, resolved};
use crate::model::{Observation, Result, Time, digest, locked};
use crate::store::Store;
use crate::store::file::{self, Stored};
use crate::sys::systemd;

const VERSION: u32 = 1;
const SPACE: &str = "alerts";
const PING_ERROR: &str = "heartbeat-error";

/// The ledger while no disk takes it.
static UNSAVED: Mutex<Option<Ledger>> = Mutex::new(None);

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    Firing,
    Resolved,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Alert {
    /// The same in an alert and in its recovery.
    pub id: String,
    pub state: State,
    #[serde(flatten)]
    pub what: Observation,
    /// When the trouble was first seen.
    pub since: Time,
    pub at: Time,
    /// It is over because the agent's session has ended, not because the agent got well.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub ended: bool,
}

/// A trouble, from when it was first seen until it has recovered.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Incident {
    pub alert: Alert,
    pub source: String,
    pub told: bool,
    pub gone_since: Option<Time>,
}

/// By kind and subject.
pub type Incidents = BTreeMap<String, Incident>;

/// `channels/alerts.json`: a file of its own, so that a broken inbox can be told about.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Ledger {
    version: u32,
    pub incidents: Incidents,
    /// Decided, and not yet taken by the channel or its backlog.
    #[serde(rename = "forSlack")]
    pub for_channel: Vec<Alert>,
    pub for_url: Vec<Alert>,
    /// Why `alerts.url` has not taken the first of those.
    pub url_error: String,
}

impl Ledger {
    /// Sets a damaged file aside.
    pub fn load(layout: &Layout) -> Result<Self> {
        if let Some(unsaved) = locked(&UNSAVED).clone() {
            return Ok(unsaved);
        }
        if let Some(Ok(Stored::Sound(spare))) = spare(layout).as_deref().map(file::inspect_json) {
            return Ok(spare);
        }
        Ok(file::read_json_or_set_aside(&layout.alerts())?.unwrap_or_default())
    }

    /// A full disk is one of the troubles, so the ledger is kept elsewhere until its file can be
    /// written again.
    pub fn save_if_changed(&self, layout: &Layout, before: &Self) -> Result<()> {
        let (spare, mut unsaved) = (spare(layout), locked(&UNSAVED));
        let used_spare = spare.as_deref().filter(|spare| spare.exists());
        if self == before && used_spare.is_none() && unsaved.is_none() {
            return Ok(());
        }
        let ledger = Self { version: VERSION, ..self.clone() };
        *unsaved = None;
        let Err(error) = file::write_json(&layout.alerts(), &ledger) else {
            return used_spare.map_or(Ok(()), file::remove);
        };
        if self != before {
            tracing::warn!("alerts are remembered outside the state root: {error}");
        }
        if spare.is_none_or(|spare| file::write_json(&spare, &ledger).is_err()) {
            *unsaved = Some(ledger);
        }
        Ok(())
    }
}

/// In the user's runtime folder, which is in memory and shared by the daemons and cron's runs.
fn spare(layout: &Layout) -> Option<PathBuf> {
    let root = digest(&resolved(layout.root()).to_string_lossy());
    let folder = Some(systemd::runtime_dir()).filter(|folder| folder.is_dir())?;
    Some(folder.join(format!("the-loop-alerts-{root}.json")))
}

/// Why the last ping of `alerts.heartbeatUrl` failed, if it did.
pub fn ping_error(store: &Store) -> Result<Option<String>> {
    store.db().get(SPACE, PING_ERROR)
}

pub fn set_ping_error(store: &Store, error: Option<&str>) -> Result<()> {
    match error {
        Some(error) => store.db().put(SPACE, PING_ERROR, &error),
        None => store.db().delete(SPACE, PING_ERROR),
    }
}

/// The pings and alerts that do not get out.
pub fn observations(config: &Config, store: &Store) -> Result<Vec<Observation>> {
    let mut found = Vec::new();
    if config.alerts.heartbeat_url.is_some()
        && let Some(error) = ping_error(store)?
    {
        let fix = "check the address and the monitor";
        found.push(Observation::new("heartbeat-undelivered", "alerts.heartbeatUrl", error, fix));
    }
    if config.alerts.url.is_some()
        && let Stored::Sound(ledger) = file::inspect_json::<Ledger>(&store.layout().alerts())?
        && !ledger.url_error.is_empty()
    {
        let detail = format!("{} alert(s) waiting ({})", ledger.for_url.len(), ledger.url_error);
        let fix = "check alerts.url; they are retried";
        found.push(Observation::new("alert-undelivered", "alerts.url", detail, fix));
    }
    Ok(found)
}
