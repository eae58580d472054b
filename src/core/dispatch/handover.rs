//! Where an item stood before this inbox knew it: after the Python release, or a lost database.
//!
//! Only the item's records say what its agent had been given, and our first delivery changes
//! them. So that is kept here first.

use serde::{Deserialize, Serialize};

use super::gaps;
use crate::core::engine::Engine;
use crate::model::{Activity, ItemRef, Result, Time};
use crate::store::records::{ItemRecord, Record, SessionRecord};

const SPACE: &str = "handovers";

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Handover {
    /// Its last command or delivery.
    pub at: Time,
    /// The URL of the comment that held that command.
    command: String,
    /// The ids of its last deliveries.
    deliveries: Vec<String>,
    /// Whether the last came by webhook, whose id does not say what it carried.
    by_webhook: bool,
}

impl Handover {
    /// `None` for an item that has had no command and no session, or was started from this inbox.
    pub fn find(engine: &Engine, item: &ItemRef) -> Result<Option<Self>> {
        // Read first: whoever changes them has stored the handover by then. One that can't be
        // read is an observation of its own.
        let record = engine.items().get(item).unwrap_or_else(|_| Record::blank(item));
        let session = engine.sessions().get(item).unwrap_or_else(|_| Record::blank(item));
        let pending = Self::pending(engine, &record, &session)?;
        Ok(engine.db().get(SPACE, &item.key())?.or(pending))
    }

    /// What the records say of an item that has a past, and is new to this inbox.
    fn pending(
        engine: &Engine,
        record: &ItemRecord,
        session: &SessionRecord,
    ) -> Result<Option<Self>> {
        let control = record.control.as_ref();
        let has_past = control.is_some() || session.is_live();
        if !has_past || gaps::is_counted(engine, &record.item)? {
            return Ok(None);
        }
        let endpoints = || session.endpoints.iter().map(|(_, endpoint)| endpoint);
        let latest = endpoints().max_by_key(|endpoint| endpoint.last_event_at);
        let times = [
            control.map(|control| control.requested_at),
            session.own().map(|own| own.created_at),
            latest.and_then(|endpoint| endpoint.last_event_at),
        ];
        let last_delivery = latest.and_then(|endpoint| endpoint.recent_deliveries.last());
        Ok(times.into_iter().flatten().max().map(|at| Self {
            at,
            command: control.map(|control| control.note.clone()).unwrap_or_default(),
            deliveries: endpoints().flat_map(|it| it.recent_deliveries.clone()).collect(),
            by_webhook: last_delivery.is_some_and(|id| !id.starts_with("poll-")),
        }))
    }

    /// Whether a comment or review with these node ids had been obeyed or delivered.
    pub fn covers(&self, said: &Activity, node_ids: &[String]) -> bool {
        let was_polled = |id| self.deliveries.contains(&format!("poll-comment-{id}"));
        (self.by_webhook && said.at <= self.at)
            || said.url().is_some_and(|url| !url.is_empty() && url == self.command)
            || node_ids.iter().any(was_polled)
    }
}

/// Keeps the handover of an item that is new to this inbox, and says whether it was.
pub fn keep(engine: &Engine, record: &ItemRecord, session: &SessionRecord) -> Result<bool> {
    let item = &record.item;
    let Some(handover) = Handover::pending(engine, record, session)? else {
        return Ok(false);
    };
    engine.db().put(SPACE, &item.key(), &handover)?;
    gaps::begin_after(engine, item, handover.at)?;
    Ok(true)
}

/// Whether the activity is from before the takeover, and so may have been acted on and undone.
pub fn precedes(engine: &Engine, item: &ItemRef, activity: &Activity) -> Result<bool> {
    let is_taken_over = engine.db().get::<Handover>(SPACE, &item.key())?.is_some();
    Ok(is_taken_over && activity.at < engine.db().created_at()?)
}

pub fn forget(engine: &Engine, item: &ItemRef) -> Result<()> {
    engine.db().delete(SPACE, &item.key())
}
