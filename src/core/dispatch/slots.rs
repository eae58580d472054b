//! `routing.maxSessions`: how many agents work at once, and who is next.

use std::time::Duration;

use crate::adapters::agents;
use crate::core::engine::Engine;
use crate::core::sessions;
use crate::model::{Result, Target};
use crate::store::db::{LaneSummary, Row, RowState};
use crate::store::lock::Lock;

pub enum Slot {
    /// Hold this until the prompt is sent, from when the agent counts as working.
    Free { _lock: Option<Lock> },
    /// `ahead` items come first.
    Taken { ahead: usize },
}

/// Whether `session` may be given the prompt that begins with `first`.
pub fn take(engine: &Engine, session: &Target, first: &Row) -> Result<Slot> {
    let (Some(cap), Target::Item(_)) = (engine.config().routing.max_sessions, session) else {
        return Ok(Slot::Free { _lock: None });
    };
    // An older row that is merely being handled keeps its place; one that is stuck doesn't.
    let comes_first = |other: &LaneSummary| {
        let is_on_its_way =
            matches!(other.state, RowState::New | RowState::Queued) && other.note.is_empty();
        other.lane != first.lane
            && other.lane.item().is_some()
            && other.first_id < first.id
            && (other.state == RowState::Waiting || is_on_its_way)
    };
    let ahead = || -> Result<usize> {
        let lanes: std::collections::HashSet<Target> = engine
            .db()
            .summary()?
            .into_iter()
            .filter(comes_first)
            .map(|other| other.lane)
            .collect();
        Ok(lanes.len())
    };
    let far_back = ahead()?;
    if first.state == RowState::Waiting && far_back >= cap {
        return Ok(Slot::Taken { ahead: far_back });
    }
    let lock = Lock::acquire(&engine.layout().lock("slots"), Duration::from_secs(60))?;
    let started = sessions::agents(engine)?;
    let statuses = agents::statuses(engine, &started)?;
    let busy: Vec<&Target> = started
        .iter()
        .zip(statuses)
        .filter(|(_, status)| status.in_turn)
        .map(|(agent, _)| &agent.owner)
        .collect();
    let ahead = ahead()?;
    Ok(match busy.contains(&session) || busy.len() + ahead < cap {
        true => Slot::Free { _lock: Some(lock) },
        false => Slot::Taken { ahead },
    })
}
