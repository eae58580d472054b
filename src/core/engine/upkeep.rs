//! Keeps the database and the JSON records in step when no activity does.

use std::time::Duration;

use super::handle::Engine;
use super::lane::OpenLane;
use crate::model::{Event, Result};
use crate::store::file;
use crate::store::lock::Lock;

const SPACE: &str = "items";
const TAKEN_IN: &str = "takenIn";
const PATIENCE: Duration = Duration::from_secs(120);

/// Takes in the records that someone else has written, and writes those that a dead process owed.
pub fn reconcile(engine: &Engine) -> Result<()> {
    let mut items = engine.items().survey()?.changed.clone();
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
    if engine.db().get::<bool>(SPACE, TAKEN_IN)?.is_some() {
        return Ok(());
    }
    engine.db().prepare()?;
    let _alone = Lock::acquire(&engine.layout().lock("take-in"), PATIENCE)?;
    if engine.db().get::<bool>(SPACE, TAKEN_IN)?.is_none() {
        reconcile(engine)?;
        engine.db().put(SPACE, TAKEN_IN, &true)?;
    }
    Ok(())
}

/// Once the config names no cluster, what is here is this machine's alone, and its guard exits.
pub fn leave_cluster_if_gone(engine: &Engine) -> Result<()> {
    if !engine.config().cluster.is_on() && engine.db().was_in_cluster()? {
        file::remove(&engine.layout().lease())?;
        engine.db().leave_cluster()?;
        engine.emit(Event::info("cluster.quit"));
    }
    Ok(())
}
