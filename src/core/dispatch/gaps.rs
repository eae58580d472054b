//! Keeps an item's comments in order when a webhook goes missing or overtakes another.
//!
//! A webhook says how many comments the item has. If that skips a number, the missing ones are
//! fetched before this one is decided. With no gap, GitHub is never asked.

use serde::{Deserialize, Serialize};

use super::step;
use crate::core::engine::Engine;
use crate::model::{Event, ItemRef, Kind, Origin, Result, Subject, Time};
use crate::store::db::{Row, RowState};

const SPACE: &str = "threads";

/// How far an item's comments have been decided.
#[derive(Serialize, Deserialize)]
struct Thread {
    count: Option<u64>,
    last_id: u64,
    last_at: Time,
}

/// Begins counting at a start. Nothing from before it is ever fetched.
pub fn begin(engine: &Engine, row: &Row, item: &ItemRef, subject: &Subject) -> Result<()> {
    let (count, last_id) = match &row.activity.kind {
        Kind::Comment(comment) if row.activity.target.item() == Some(item) => {
            (comment.ordinal, comment.id.sequence().unwrap_or(0))
        }
        _ => (subject.comment_count, 0),
    };
    engine.db().put(SPACE, &item.key(), &Thread { count, last_id, last_at: row.activity.at })
}

/// Begins counting for an item that was started elsewhere, so its next webhook reveals a gap.
pub fn begin_after(engine: &Engine, item: &ItemRef, handled: Time) -> Result<()> {
    let last_at = Time::from_seconds(handled.seconds() + 1);
    engine.db().put(SPACE, &item.key(), &Thread { count: None, last_id: 0, last_at })
}

pub fn is_counted(engine: &Engine, item: &ItemRef) -> Result<bool> {
    Ok(engine.db().get::<Thread>(SPACE, &item.key())?.is_some())
}

/// Puts back what happened after a start but arrived before it, and so found no session.
/// Says whether there was any.
pub fn recall_overtakers(engine: &Engine, start: &Row) -> Result<bool> {
    let order = |row: &Row| {
        let id = match &row.activity.kind {
            Kind::Comment(comment) => comment.id.sequence().unwrap_or(0),
            _ => u64::MAX,
        };
        (row.activity.at.seconds(), id)
    };
    let found_no_session = |row: &Row| {
        ["dropped: awaiting-start", "dropped: collaborator-no-spawn", "refused: "]
            .iter()
            .any(|outcome| row.note.starts_with(outcome))
    };
    let mut rows = engine.db().rows(Some(&start.lane), true, 200)?;
    rows.retain(|row| {
        row.state == RowState::Done
            && row.activity.origin != Origin::Operator
            && row.activity.body().is_some()
            && row.id < start.id
            && order(row) > order(start)
            && found_no_session(row)
    });
    rows.iter_mut().for_each(step::requeue);
    engine.db().save(&rows)?;
    Ok(!rows.is_empty())
}

pub fn forget(engine: &Engine, item: &ItemRef) -> Result<()> {
    engine.db().delete(SPACE, &item.key())
}

/// Counts the row's comment, and says whether earlier ones were found that must go first.
pub fn fill(engine: &Engine, row: &Row) -> Result<bool> {
    let (Kind::Comment(comment), Some(item)) = (&row.activity.kind, row.lane.item()) else {
        return Ok(false);
    };
    let thread = engine.db().get::<Thread>(SPACE, &item.key())?;
    let Some(thread) = thread.filter(|thread| {
        row.activity.target == row.lane && comment.id.sequence().unwrap_or(0) > thread.last_id
    }) else {
        return Ok(false);
    };
    let expected = thread.count.map(|count| count + 1);
    let mut found = false;
    if comment.ordinal > expected {
        // Late is better than stuck: if GitHub can't say, the poller brings them afterwards.
        let fetched = engine.github().comments_since(item, thread.last_at);
        let mut missed = engine
            .report(fetched, || Event::warning("dispatch.gap_unfilled").item(item))
            .unwrap_or_default();
        // GitHub also lists older comments that were edited since.
        missed.retain(|other| other.at.seconds() >= thread.last_at.seconds());
        let between = thread.last_id + 1..comment.id.sequence().unwrap_or(0);
        missed.retain(|other| matches!(&other.kind, Kind::Comment(it) if between.contains(&it.id.sequence().unwrap_or(0))));
        missed.iter_mut().for_each(|other| other.origin = Origin::Poll);
        engine.accept(&missed, &[])?;
        // Another ingress may have stored them meanwhile, so the lane is read again either way.
        found = !missed.is_empty();
    }
    let thread = Thread {
        count: comment.ordinal.or(expected),
        last_id: comment.id.sequence().unwrap_or(0),
        last_at: row.activity.at,
    };
    engine.db().put(SPACE, &item.key(), &thread)?;
    Ok(found)
}
