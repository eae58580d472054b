//! All that the poller asks of items, sessions and the inbox.

use std::collections::{BTreeMap, BTreeSet};

use crate::adapters::github::poll::{Handover, Items, Tracked, Watched};
use crate::adapters::python;
use crate::core::dispatch;
use crate::core::engine::Engine;
use crate::core::sessions::Approval;
use crate::model::keyword::{self, Reading};
use crate::model::{Activity, Event, ItemRef, Result, Subject, Time};
use crate::store::Store;
use crate::store::db::{Entry, RowState};
use crate::store::records::{ItemRecord, Mark};

/// A record that can't be read is an observation of its own, and stops no polling.
pub fn watched(engine: &Engine) -> Result<Watched> {
    let records = engine.items().marked(&[Mark::Live, Mark::Inherited])?;
    let sections = records.iter().map(|record| (&record.item, &record.sections));
    let (inherited, unreadable) = python::poll_memories(engine.layout(), sections);
    for error in unreadable {
        engine.emit(Event::warning("poll.item_error").because(&error));
    }
    Ok(Watched { tracked: tracked(engine, &records)?, inherited })
}

fn tracked(engine: &Engine, records: &[ItemRecord]) -> Result<BTreeMap<ItemRef, Tracked>> {
    let mut tracked = BTreeMap::new();
    for record in records.iter().filter(|record| record.is_started()) {
        let started_at =
            record.control.as_ref().map(|control| control.requested_at).unwrap_or_default();
        tracked.insert(record.item.clone(), Tracked { started_at, linked_to: None });
    }
    for session in engine.sessions().marked(&[Mark::Live])? {
        for (item, endpoint) in session.endpoints.iter().filter(|(_, endpoint)| endpoint.is_live())
        {
            let asked_at = tracked.get(item).map_or(endpoint.created_at, |known| known.started_at);
            let live = Tracked {
                linked_to: Some(session.item.clone()).filter(|owner| owner != item),
                started_at: asked_at.min(endpoint.created_at),
            };
            tracked.insert(item.clone(), live);
        }
    }
    Ok(tracked)
}

/// Each live session that has an agent, told from an earlier one of the same item by its age.
pub fn agents(engine: &Engine) -> Result<BTreeSet<(String, Time)>> {
    let endpoints =
        engine.sessions().marked(&[Mark::Live])?.into_iter().flat_map(|record| record.endpoints);
    let started = endpoints.filter(|(item, endpoint)| endpoint.agent(item).is_some());
    Ok(started.map(|(item, endpoint)| (item.key(), endpoint.created_at)).collect())
}

pub fn parked_deliveries(engine: &Engine) -> Result<u64> {
    let parked = engine.db().summary()?.into_iter().filter(|lane| lane.state == RowState::Parked);
    Ok(parked.map(|lane| u64::from(lane.count)).sum())
}

impl Items for Engine {
    fn approved_text(&self, item: &ItemRef) -> Result<Option<(Subject, Time)>> {
        Ok(Approval::load(self, item)?.map(|approval| (approval.subject, approval.at)))
    }

    fn last_decided(&self, item: &ItemRef) -> Option<Time> {
        // One that can't be read is an observation of its own.
        self.items().get(item).ok()?.decided_at()
    }

    fn handover(&self, item: &ItemRef) -> Result<Option<Handover>> {
        Ok(dispatch::Handover::find(self, item)?.map(|found| Handover {
            at: found.at,
            covers: Box::new(move |activity, node_ids| found.covers(activity, node_ids)),
        }))
    }

    fn is_authorized_command(&self, activity: &Activity) -> bool {
        let config = self.config();
        let is_command =
            |body| matches!(keyword::read(body, &dispatch::keywords(&config)), Reading::Command(_));
        activity.actor.as_ref().is_some_and(|actor| config.authorizes(actor))
            && activity.body().is_some_and(is_command)
    }

    fn accept(&self, activities: &[Activity], entries: &[Entry]) -> Result<Vec<bool>> {
        Ok(Store::accept(self, activities, entries)?.iter().map(Option::is_some).collect())
    }
}
