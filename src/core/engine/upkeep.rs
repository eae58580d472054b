//! Keeps the database and the JSON records in step when no activity does.

use std::collections::BTreeSet;
use std::time::Duration;

use super::handle::Engine;
use super::lane::OpenLane;
use crate::core::item::{Item, Mark};
use crate::model::keyword::Command;
use crate::model::{Activity, Event, ItemRef, Kind, Origin, Result, System};
use crate::store::file;
use crate::store::lock::Lock;
use crate::store::records::Changes;

const SPACE: &str = "items";
const TAKEN_IN: &str = "takenIn";
const PATIENCE: Duration = Duration::from_secs(120);

/// Takes in the records that someone else has written, and writes those that a dead process owed.
pub fn reconcile(engine: &Engine) -> Result<()> {
    restamp(engine, engine.items().survey()?.changed.clone())
}

/// The same for a process that stays, which looks at the files only when one may have changed.
pub fn reconcile_changes(engine: &Engine, changes: &mut Changes) -> Result<()> {
    let folders = [engine.layout().portable_dir(), engine.layout().sessions_dir()];
    // A database that has been lost knows none of them.
    if is_taken_in(engine)? && !changes.take(&folders) {
        return restamp(engine, BTreeSet::new());
    }
    // Only a look that finds nothing may be the last.
    let watched = std::mem::take(changes);
    let survey = engine.items().survey()?;
    if survey.changed.is_empty() && survey.unreadable.is_empty() {
        *changes = watched;
    }
    restamp(engine, survey.changed.clone())
}

fn restamp(engine: &Engine, mut items: BTreeSet<ItemRef>) -> Result<()> {
    items.extend(engine.db().unwritten_items()?);
    for item in items {
        // Whoever holds its lock is doing the same. A cluster can claim only what has been taken in.
        let opened = OpenLane::try_open_if(engine, &(&item).into(), Duration::ZERO, || Ok(()));
        let done = opened.and_then(|lane| lane.map_or(Ok(()), |mut lane| lane.restamp()));
        engine.report(done, || Event::error("state.unwritten").item(&item));
    }
    Ok(())
}

/// A decision asks the database alone about other items, so a new one must first have them all.
pub fn take_in_once(engine: &Engine) -> Result<()> {
    if is_taken_in(engine)? {
        return Ok(());
    }
    engine.db().prepare()?;
    let _alone = Lock::acquire(&engine.layout().lock("take-in"), PATIENCE)?;
    if !is_taken_in(engine)? {
        reconcile(engine)?;
        engine.db().put(SPACE, TAKEN_IN, &true)?;
    }
    Ok(())
}

fn is_taken_in(engine: &Engine) -> Result<bool> {
    Ok(engine.db().get::<bool>(SPACE, TAKEN_IN)?.is_some())
}

/// Once the config names no cluster, what is here is this machine's alone, and its guard exits.
pub fn leave_cluster_if_gone(engine: &Engine) -> Result<()> {
    if !engine.config().cluster.is_on() && engine.db().was_in_cluster()? {
        let (db, name) = (engine.db(), &engine.config().instance.name);
        let mut others = db.members()?.into_iter().map(|known| known.member);
        let has_heirs = others.any(|it| it.name != *name && it.worker.is_some() && !it.is_revoked);
        // The others are about to take these over.
        let mut at_stake = engine.items().marked(&[Mark::LiveSession])?;
        at_stake.retain(|item| has_heirs && item.is_active());
        let pause = |item: &Item| {
            let pause =
                Activity::local(item.id(), Origin::Operator, Kind::Command(Command::new("pause")));
            pause.by(System::Local.person("the-loop"))
        };
        engine.accept(&Vec::from_iter(at_stake.iter().map(pause)), &[])?;
        file::remove(&engine.layout().lease())?;
        db.leave_cluster()?;
        let paused = Vec::from_iter(at_stake.iter().map(|item| item.id()));
        engine.emit(Event::warning("cluster.quit").with("paused", paused));
    }
    Ok(())
}
