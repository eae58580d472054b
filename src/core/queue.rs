//! `routing.maxSessions`: one queue for the places of agents at work.
//!
//! A row that waits has no due time, so waiting costs nothing. Places are handed out when a turn
//! ends or a delivery does, and now and then for an agent that died without a word.

use std::collections::HashSet;
use std::time::Duration;

use super::decide;
use super::engine::Engine;
use super::item::{Item, Mark};
use crate::model::{Agent, Event, Outgoing, Result, Row, Target, Wait};
use crate::store::Job;
use crate::store::db::InLine;
use crate::store::lock::Lock;

const PATIENCE: Duration = Duration::from_secs(60);

/// Whether the prompt that begins with `first` may go out. An agent in a turn has its place.
pub fn has_place(engine: &Engine, agent: Option<&Agent>, first: &Row) -> Result<bool> {
    let is_capped = engine.config().routing.max_sessions.is_some() && first.lane.item().is_some();
    if !is_capped || first.waits_for(&Wait::Launch) {
        return Ok(true);
    }
    agent.map_or(Ok(false), |agent| Ok(engine.driver().status(agent)?.in_turn))
}

/// Gives the free places to those who are first in line, and tells the others that they wait.
pub fn admit(engine: &Engine) -> Result<()> {
    let db = engine.db();
    if !db.is_anyone_waiting()? {
        return Ok(());
    }
    let _alone = Lock::acquire(&engine.layout().lock("queue"), PATIENCE)?;
    let cap = engine.config().routing.max_sessions.unwrap_or(usize::MAX);
    // The rows first: one lets go of its place only once its agent is in a turn.
    let mut busy = HashSet::<Target>::from_iter(db.place_holders()?);
    let items: Vec<Item> = db.marked_items(Mark::any(&[Mark::Agent]))?;
    let agents = Vec::from_iter(items.iter().flat_map(|item| item.sessions.agents()));
    let statuses = engine.driver().statuses(&agents)?;
    let in_turn = agents.into_iter().zip(statuses).filter(|(_, status)| status.in_turn);
    busy.extend(in_turn.map(|(agent, _)| agent.owner));

    let (mut on_their_way, mut left) = (0, Vec::new());
    for entry in db.line(&engine.config().routing.queue.priority_labels)? {
        let is_busy = busy.contains(&entry.session);
        let has_room = is_busy || busy.len() + on_their_way < cap;
        match (entry.is_waiting, has_room) {
            (true, true) => {
                db.give_place(&entry)?;
                engine.wake(Job::Work(entry.lane));
                busy.insert(entry.session);
            }
            (true, false) => left.push(entry),
            (false, _) => on_their_way += usize::from(has_room && !is_busy),
        }
    }
    // While a place is only kept for someone, the wait may be over in a moment.
    let untold = left.iter().enumerate().filter(|(_, entry)| !entry.was_told && busy.len() >= cap);
    untold.into_iter().try_for_each(|(ahead, entry)| tell(engine, entry, ahead, cap))
}

fn tell(engine: &Engine, entry: &InLine, ahead: usize, cap: usize) -> Result<()> {
    let (Some(row), Some(item)) = (engine.db().row(entry.first_id)?, entry.session.item()) else {
        return Ok(());
    };
    let body = format!(
        "This is queued: {cap} agent(s) may work at once, and {ahead} item(s) come first. It goes \
         on by itself."
    );
    let comment = Outgoing::Comment { item: item.clone(), body };
    engine.post_once(&format!("queued:{}", row.activity.key), comment)?;
    let queued = Event::info("session.queued").with("ahead", ahead);
    engine.emit(decide::about(queued, &row.lane, &row.activity));
    engine.db().note_told(entry)
}
