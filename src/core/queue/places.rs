//! Hands out the places.
//!
//! A row that waits has no due time, so waiting costs nothing. Places are handed out when a turn
//! ends or a delivery does, and when a limit is over.

use std::collections::HashSet;
use std::time::Duration;

use super::caps::{self, Cap};
use super::elsewhere::Elsewhere;
use super::taken::Taken;
use crate::core::decide;
use crate::core::engine::Engine;
use crate::core::graph::Disk;
use crate::core::item::{Item, Mark};
use crate::model::{Agent, Event, Outgoing, Result, Row, Target, UsageLimit, Wait};
use crate::store::Job;
use crate::store::db::{Db, Destination, Full, InLine};
use crate::store::lock::Lock;

const PATIENCE: Duration = Duration::from_secs(60);

/// Whether the prompt that begins with `first` may go out. An agent in a turn has its place.
pub fn has_place(engine: &Engine, agent: Option<&Agent>, first: &Row) -> Result<bool> {
    let (config, session) = (engine.config(), first.session.as_ref().unwrap_or(&first.lane));
    let is_capped = Cap::of(&config, session).is_some()
        || (config.routing.max_sessions.is_some() && first.lane.item().is_some());
    if !is_capped || first.waits_for(&Wait::Launch) {
        return Ok(true);
    }
    let driver = engine.driver();
    agent.map_or(Ok(false), |it| Ok(!driver.is_resting(&it.name)? && driver.status(it)?.in_turn))
}

/// Gives the free places to those who are first in line, and tells the others that they wait.
pub fn admit(engine: &Engine) -> Result<()> {
    let db = engine.db();
    let config = engine.config();
    if !db.is_anyone_waiting()? && !Elsewhere::is_anyone(db, &config)? {
        return Ok(());
    }
    let _alone = Lock::acquire(&engine.layout().lock("queue"), PATIENCE)?;
    if engine.is_day_spent()? {
        return db.hold_line_for_the_day().and_then(|()| Elsewhere::default().claim(db));
    }
    let cap = config.routing.max_sessions.unwrap_or(usize::MAX);
    let Taken { mut busy, mut kept } = Taken::read(engine, Engine::statuses_noting_limits)?;
    let limits = [engine.usage_limits(false)?, engine.usage_limits(true)?];
    let launched = if limits[0] == limits[1] { HashSet::new() } else { launched(db)? };

    let (mut on_their_way, mut left) = (Vec::new(), Vec::new());
    let mut elsewhere = Elsewhere::read(engine, &config, &limits[0])?;
    let fits = |session: &Target, taken: Vec<&Target>| {
        taken.len() < cap && !Cap::of(&config, session).is_some_and(|own| own.is_reached(taken))
    };
    let (labels, repos) = (&config.routing.queue.priority_labels, caps::filled_by(&config, &busy));
    let except = busy.iter().chain(&kept).collect();
    let line = db.line(labels, &Full { is_everywhere: busy.len() >= cap, repos, except })?;
    for entry in line.into_iter().map(Some).chain([None]) {
        // Other members' items that go before it have their places kept, until they are here.
        while busy.len() + on_their_way.len() + kept.len() < cap
            && let Some(lane) = elsewhere.next_before(engine, entry.as_ref())?
        {
            let taken = busy.iter().chain(&on_their_way).chain(&kept);
            if fits(&(&lane).into(), taken.collect()) {
                on_their_way.push((&lane).into());
                elsewhere.want(lane);
            }
        }
        let Some(entry) = entry.filter(|entry| !elsewhere.has(&entry.lane)) else { continue };
        let is_busy = busy.contains(&entry.session);
        let is_ahead = kept.remove(&entry.session);
        let reserved = kept.iter().filter(|_| !is_ahead);
        let has_room = is_busy
            || fits(&entry.session, busy.iter().chain(&on_their_way).chain(reserved).collect());
        let limits = &limits[usize::from(launched.contains(&entry.session))];
        if entry.is_waiting
            && (has_room || entry.limit.is_some())
            && is_held(engine, &entry, limits, is_busy)?
        {
            continue;
        }
        match (entry.is_waiting, has_room) {
            (true, true) => {
                db.give_place(&entry)?;
                engine.wake(Job::Work(entry.lane));
                busy.insert(entry.session);
            }
            (true, false) => left.push(entry),
            (false, _) => on_their_way.extend((has_room && !is_busy).then_some(entry.session)),
        }
    }
    elsewhere.claim(db)?;
    // While a place is only kept for someone, the wait may be over in a moment.
    let must_wait = |entry: &InLine| {
        busy.len() >= cap || Cap::of(&config, &entry.session).is_some_and(|it| it.is_reached(&busy))
    };
    left.retain(|entry| !entry.was_told && must_wait(entry));
    if left.is_empty() {
        return Ok(());
    }
    let positions = db.queue_positions(labels)?;
    let ahead = |entry: &InLine| positions.get(&entry.lane).map_or(0, |position| position - 1);
    left.iter().try_for_each(|entry| tell(engine, entry, ahead(entry)))
}

/// The sessions that have had an agent.
fn launched(db: &Db) -> Result<HashSet<Target>> {
    let items: Vec<Item> = db.marked_items(Mark::any(&[Mark::Agent]))?;
    Ok(items.iter().flat_map(|item| item.sessions.agents()).map(|agent| agent.owner).collect())
}

/// Whether one of these limits holds it. Its item is read only until its rows name the harness.
fn is_held(engine: &Engine, entry: &InLine, limits: &[UsageLimit], is_busy: bool) -> Result<bool> {
    let harness = match (&entry.limit, entry.lane.item().zip(entry.session.item())) {
        (Some(known), _) => known.harness.clone(),
        (None, Some((item, of))) if !limits.is_empty() => {
            let config = engine.config();
            decide::harness_of(&engine.items().get(item)?, of, &config, &Disk(&config))
        }
        _ => return Ok(false),
    };
    let Some(limit) = limits.iter().find(|limit| limit.harness == harness) else {
        return Ok(false);
    };
    // Its delivery hands it to a fallback, whose own limit may have just ended.
    if entry.limit.as_ref() != Some(limit)
        || (!is_busy && engine.free_fallback(&harness)?.is_some())
    {
        engine.db().note_limit(entry, limit.clone())?;
        engine.wake(Job::Work(entry.lane.clone()));
    }
    Ok(true)
}

fn tell(engine: &Engine, entry: &InLine, ahead: usize) -> Result<()> {
    let (Some(row), Some(item)) = (engine.db().row(entry.first_id)?, entry.lane.item()) else {
        return Ok(());
    };
    let queued = Event::info("session.queued").with("ahead", ahead);
    engine.emit(decide::about(queued, &row.lane, &row.activity));
    let status = Outgoing::Status { item: item.clone() };
    engine.db().note_told(entry, engine.config().routing.announce.enabled.then_some(&status))?;
    engine.note_post(Destination::Tracker(item.system()));
    Ok(())
}
