//! Where an item stood before this database knew it: after the Python release, a lost database
//! or a copied record.

use serde::{Deserialize, Serialize};

use crate::model::{Activity, Time};
use crate::store::records::{ItemRecord, SessionRecord};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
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
    /// `None` for an item that has had no command and has no live session.
    pub(super) fn of(record: &ItemRecord, sessions: &SessionRecord) -> Option<Self> {
        let control = record.control.as_ref();
        if control.is_none() && !sessions.is_live() {
            return None;
        }
        let all = || sessions.all.iter().map(|(_, session)| session);
        let latest = all().max_by_key(|session| session.last_event_at);
        let times = [
            control.map(|control| control.requested_at),
            sessions.own().map(|own| own.created_at),
            latest.and_then(|session| session.last_event_at),
        ];
        let last_delivery = latest.and_then(|session| session.recent_deliveries.last());
        Some(Self {
            at: times.into_iter().flatten().max()?,
            command: control.map(|control| control.note.clone()).unwrap_or_default(),
            deliveries: all().flat_map(|session| session.recent_deliveries.clone()).collect(),
            by_webhook: last_delivery.is_some_and(|id| !id.starts_with("poll-")),
        })
    }

    /// Whether a comment or review with these node ids had been obeyed or delivered.
    pub fn covers(&self, said: &Activity, node_ids: &[String]) -> bool {
        let was_polled = |id| self.deliveries.contains(&format!("poll-comment-{id}"));
        (self.by_webhook && said.at <= self.at)
            || said.url().is_some_and(|url| !url.is_empty() && url == self.command)
            || node_ids.iter().any(was_polled)
    }
}
