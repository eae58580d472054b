//! All that the poller asks of items, sessions and the inbox.

use std::collections::{BTreeMap, BTreeSet};

use crate::adapters::python;
use crate::core::decide::{self, Role};
use crate::core::engine::Engine;
use crate::core::item::{Item, Mark, Pull};
use crate::model::keyword::Reading;
use crate::model::{Activity, Event, ItemRef, Result, RowState, Subject, Time};
use crate::ports::polling::{Handover, Items, Tracked, Watched};
use crate::store::db::Entry;

/// A record that can't be read is an observation of its own, and stops no polling.
pub fn watched(engine: &Engine) -> Result<Watched> {
    let items =
        engine.items().marked_anywhere(&[Mark::Started, Mark::LiveSession, Mark::Inherited])?;
    let sections = items.iter().map(|item| (item.id(), &item.record.sections));
    let (inherited, unreadable) = python::poll_memories(engine.layout(), sections);
    for error in unreadable {
        engine.emit(Event::warning("poll.item_error").because(&error));
    }
    Ok(Watched { tracked: tracked(&items), inherited })
}

fn tracked(items: &[Item]) -> BTreeMap<ItemRef, Tracked> {
    let mut tracked = BTreeMap::new();
    for record in items.iter().map(|item| &item.record).filter(|record| record.is_started()) {
        let started_at =
            record.control.as_ref().map(|control| control.requested_at).unwrap_or_default();
        tracked.insert(
            record.item.clone(),
            Tracked { started_at, linked_to: None, is_pull: false, awaits_checks: false },
        );
    }
    for Item { sessions, pulls, .. } in items.iter().filter(|it| it.sessions.is_live()) {
        for (item, session) in sessions.all.iter().filter(|(_, session)| session.is_live()) {
            let asked_at = tracked.get(item).map_or(session.created_at, |known| known.started_at);
            let live = Tracked {
                linked_to: Some(sessions.item.clone()).filter(|owner| owner != item),
                started_at: asked_at.min(session.created_at),
                is_pull: *item != sessions.item || pulls.contains_key(item),
                awaits_checks: pulls.get(item).is_some_and(Pull::awaits_checks),
            };
            tracked.insert(item.clone(), live);
        }
    }
    tracked
}

/// Each live session that has an agent, told from an earlier one of the same item by its age.
pub fn agents(engine: &Engine) -> Result<BTreeSet<(String, Time)>> {
    let sessions =
        engine.items().marked(&[Mark::Agent])?.into_iter().flat_map(|item| item.sessions.all);
    let started = sessions.filter(|(of, session)| session.agent(of).is_some());
    Ok(started.map(|(of, session)| (of.key(), session.created_at)).collect())
}

pub fn parked_deliveries(engine: &Engine) -> Result<u64> {
    let parked = engine.db().summary()?.into_iter().filter(|lane| lane.state == RowState::Parked);
    Ok(parked.map(|lane| u64::from(lane.count)).sum())
}

impl Items for Engine {
    fn approved_text(&self, item: &ItemRef) -> Result<Option<(Subject, Time)>> {
        Ok(self.items().anywhere(item)?.approval.map(|approval| (approval.subject, approval.at)))
    }

    fn last_decided(&self, item: &ItemRef) -> Option<Time> {
        // One that can't be read is an observation of its own.
        self.items().anywhere(item).ok()?.record.decided_at()
    }

    fn handover(&self, item: &ItemRef) -> Result<Option<Handover>> {
        Ok(self.items().anywhere(item)?.handover.map(|found| Handover {
            at: found.at,
            covers: Box::new(move |activity, node_ids| found.covers(activity, node_ids)),
        }))
    }

    fn is_awaited(&self, ticket: &ItemRef) -> Result<bool> {
        Ok(!self.db().waiters(ticket)?.is_empty())
    }

    fn is_authorized_command(&self, activity: &Activity) -> bool {
        let config = self.config();
        decide::role(&config, None, activity) == Role::Authorized
            && matches!(decide::reading(&config, activity), Reading::Command(_))
    }

    fn accept(&self, activities: &[Activity], entries: &[Entry]) -> Result<Vec<bool>> {
        // Whoever reads the repository next goes on from here.
        let is_shared = self.config().cluster.is_on();
        let cursors = entries.iter().cloned().map(|it| if is_shared { it.shared() } else { it });
        self.take_in(activities, &Vec::from_iter(cursors))
    }
}
