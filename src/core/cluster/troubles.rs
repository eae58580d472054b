//! What the cluster's daemon can't do just now, kept where `status` reads it.

use std::collections::BTreeMap;
use std::sync::Mutex;

use serde::{Deserialize, Serialize};

use crate::core::engine::Engine;
use crate::model::{Event, Result, Time, locked};
use crate::store::db::CLUSTER;

const KEY: &str = "troubles";
/// One that lasts until the daemon is started again.
pub(super) const UNREADABLE: &str = "unreadable";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Trouble {
    /// What it was doing, such as "renewing the lease".
    pub part: String,
    pub error: String,
    pub since: Time,
}

/// The oldest first.
pub fn troubles(engine: &Engine) -> Result<Vec<Trouble>> {
    let mut all: Vec<Trouble> = engine.db().get(CLUSTER, KEY)?.unwrap_or_default();
    all.extend(engine.db().get::<Trouble>(CLUSTER, UNREADABLE)?);
    all.sort_by_key(|trouble| trouble.since);
    Ok(all)
}

pub struct Troubles {
    engine: Engine,
    by_part: Mutex<BTreeMap<String, Trouble>>,
}

impl Troubles {
    /// Those of an earlier run are forgotten.
    pub fn new(engine: &Engine) -> Result<Self> {
        engine.db().delete(CLUSTER, KEY)?;
        Ok(Self { engine: engine.clone(), by_part: Mutex::default() })
    }

    /// An outage fails every part, and is logged once.
    pub fn note<T>(&self, part: &str, outcome: Result<T>) -> Option<T> {
        let mut all = locked(&self.by_part);
        let before = all.remove(part);
        let now = outcome.as_ref().err().map(|error| Trouble {
            part: part.to_owned(),
            error: error.message.clone(),
            since: before.as_ref().map_or_else(Time::now, |known| known.since),
        });
        match (&before, &now) {
            (None, Some(new)) if all.values().all(|other| other.error != new.error) => {
                let failed = Event::warning("cluster.failed").with("part", part);
                self.engine.emit(failed.with("error", &new.error));
            }
            (Some(_), None) if all.is_empty() => self.engine.emit(Event::info("cluster.recovered")),
            _ => {}
        }
        all.extend(now.clone().map(|now| (part.to_owned(), now)));
        if before != now
            && let Err(error) = self.engine.db().put(CLUSTER, KEY, &Vec::from_iter(all.values()))
        {
            tracing::error!("a trouble with the cluster was not recorded: {error}");
        }
        outcome.ok()
    }
}
