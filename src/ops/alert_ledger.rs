//! What the alerts keep between checks. It is apart from `alerts`, which reads `health`, so that
//! `health` can say when they do not get out.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::config::{Config, Layout};
use crate::model::{Observation, Result, Time};
use crate::store::Store;
use crate::store::file::{self, Stored};

const VERSION: u32 = 1;
const SPACE: &str = "alerts";
const PING_ERROR: &str = "heartbeat-error";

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
        Ok(file::read_json_or_set_aside(&layout.alerts())?.unwrap_or_default())
    }

    pub fn save_if_changed(&self, layout: &Layout, before: &Self) -> Result<()> {
        if self == before {
            return Ok(());
        }
        file::write_json(&layout.alerts(), &Self { version: VERSION, ..self.clone() })
    }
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
