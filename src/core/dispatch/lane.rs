//! Draining one lane: decide its new rows in order, then deliver what is queued.

use std::time::Duration;

use super::{act, decide, deliver, step};
use crate::core::engine::Engine;
use crate::core::sessions;
use crate::model::keyword::Reading;
use crate::model::{Event, Kind, Origin, Result, Target, Time};
use crate::store::db::{Row, RowState};

/// How many rows are decided before what they queued is sent.
const ROWS_PER_PASS: u32 = 200;
/// How long a flooded lane lets rows gather, so that they are decided in few passes.
const GATHER: Duration = Duration::from_millis(100);

/// Drains the lane unless someone else is doing so, who will then see our rows too.
pub fn drain(engine: &Engine, lane: &Target, patience: Duration) -> Result<()> {
    // Looking again after the unlock catches a row whose sender found the lane locked.
    let mut first = true;
    while std::mem::take(&mut first) || next_due(&engine.db().undecided(lane, 1)?).is_some() {
        let Some(lock) = sessions::try_lock(engine, lane, patience)? else {
            return Ok(());
        };
        engine.refresh();
        let dropped = decide_new(engine, lane)?;
        deliver::deliver(engine, lane)?;
        drop(lock);
        // A pass that was nearly full has more waiting already.
        if (2..ROWS_PER_PASS as usize / 2).contains(&dropped) {
            std::thread::sleep(GATHER);
        }
    }
    Ok(())
}

fn is_due(row: &Row) -> bool {
    row.due_at.is_some_and(|due| due <= Time::now())
}

/// A row that is backing off holds up those behind it, except the operator's own commands.
fn next_due(rows: &[Row]) -> Option<usize> {
    let is_operators = |row: &Row| {
        row.activity.origin == Origin::Operator && matches!(row.activity.kind, Kind::Command(_))
    };
    rows.iter()
        .enumerate()
        .position(|(index, row)| is_due(row) && (index == 0 || is_operators(row)))
}

fn is_dropped(row: &Row) -> bool {
    row.state == RowState::Done && row.note.starts_with("dropped:")
}

/// Whether the row can start nothing and grant nothing. If it could, the rows before it might be
/// decided otherwise after a crash.
fn is_only_talk(engine: &Engine, row: &Row) -> bool {
    let config = engine.config();
    config.routing.control.needs_start()
        && matches!(row.activity.kind, Kind::Comment(_))
        && matches!(decide::reading(&config, &row.activity), Reading::Conversation)
}

/// Returns the length of the run of dropped rows that it ended with.
fn decide_new(engine: &Engine, lane: &Target) -> Result<usize> {
    let mut rows = engine.db().undecided(lane, ROWS_PER_PASS)?;
    if let (false, Some(item)) = (rows.is_empty(), lane.item()) {
        let damage = [
            engine.items().set_aside_if_damaged(item)?,
            engine.sessions().set_aside_if_damaged(item)?,
        ];
        for error in damage.into_iter().flatten() {
            engine.emit(Event::error("state.set_aside").item(item).because(&error));
        }
    }
    // Dropping a row does nothing but log, so a run of dropped rows shares one commit.
    let mut unsaved = Vec::new();
    while let Some(index) = next_due(&rows) {
        let mut row = rows.remove(index);
        if !is_only_talk(engine, &row) {
            engine.db().save(&std::mem::take(&mut unsaved))?;
        }
        if let Err(error) = act::handle(engine, &mut row) {
            step::fail(engine, std::slice::from_mut(&mut row), &error)?;
        }
        let (state, is_dropped) = (row.state, is_dropped(&row));
        unsaved.push(row);
        if !is_dropped {
            engine.db().save(&std::mem::take(&mut unsaved))?;
        }
        // It is backing off, or has found that others belong before it.
        if state == RowState::New {
            rows = engine.db().undecided(lane, ROWS_PER_PASS)?;
        }
    }
    engine.db().save(&unsaved)?;
    // What waits behind a row that is backing off falls due with it, not at every sweep.
    if let Some(due) = rows.first().and_then(|first| first.due_at) {
        rows.retain(is_due);
        rows.iter_mut().for_each(|row| row.due_at = Some(due));
        engine.db().save(&rows)?;
    }
    Ok(unsaved.len())
}
