//! What was accepted, and what has become of it.

use schemars::JsonSchema;
use serde::Serialize;

use crate::core::engine::{Engine, tasks};
use crate::model::{Done, Outcome, Result, Row, RowState, Target, Time, Wait, text};
use crate::store::db::Db;

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct InboxRow {
    pub id: i64,
    pub work_item: Target,
    pub state: RowState,
    pub kind: &'static str,
    pub actor: Option<String>,
    /// The first words of what was written.
    pub excerpt: String,
    pub attempts: u32,
    /// What it waits for, why it failed, or how it ended.
    pub note: String,
    pub accepted_at: Time,
    pub changed_at: Time,
    #[serde(skip)]
    pub outcome: Outcome,
}

impl From<&Row> for InboxRow {
    fn from(row: &Row) -> Self {
        let is_plain = row.waits_for(&Wait::Turn) && row.state != RowState::Waiting;
        Self {
            id: row.id,
            work_item: row.lane.clone(),
            state: row.state,
            kind: row.activity.event_name().0,
            actor: row.activity.actor_id().map(str::to_owned),
            excerpt: text::one_line(row.activity.body().unwrap_or_default(), 80),
            attempts: row.attempts,
            note: if is_plain { String::new() } else { row.outcome.to_string() },
            accepted_at: row.accepted_at,
            changed_at: row.changed_at,
            outcome: row.outcome.clone(),
        }
    }
}

/// The newest `limit` rows, oldest first; finished ones only if asked.
pub fn list(
    db: &Db,
    lane: Option<&Target>,
    finished_too: bool,
    limit: u32,
) -> Result<Vec<InboxRow>> {
    Ok(db.rows(lane, finished_too, limit)?.iter().map(InboxRow::from).collect())
}

/// The row that stands for this one now: itself, or its copy in its work item's lane.
pub fn follow(db: &Db, row: Row) -> Result<Row> {
    let Outcome::Done(Done::Routed(owners)) = &row.outcome else {
        return Ok(row);
    };
    let there = owners.first().map(|owner| db.rows(Some(&owner.into()), true, 200)).transpose()?;
    let copy = there.into_iter().flatten().find(|copy| copy.activity.key == row.activity.key);
    Ok(copy.unwrap_or(row))
}

/// What has become of a row, the tasks that it caused included.
pub fn outcome(engine: &Engine, row: &Row) -> Result<Outcome> {
    after_tasks(engine, &row.lane, as_it_stands(row.state, &row.outcome))
}

/// In some states, a row's stored outcome is behind.
pub fn as_it_stands(state: RowState, outcome: &Outcome) -> Outcome {
    match state {
        RowState::Confirmed => Outcome::Done(Done::Delivered),
        _ if waits_for_place(state, outcome) => Outcome::Queued(Wait::Place),
        _ => outcome.clone(),
    }
}

/// A usage limit and the day's budget keep their rows in the same line, though a place may be free.
pub(super) fn waits_for_place(state: RowState, outcome: &Outcome) -> bool {
    state == RowState::Waiting
        && !matches!(outcome, Outcome::Queued(Wait::Limit(_) | Wait::NextDay))
}

/// An ending is through only when its tasks are, and they may have kept a checkout.
pub fn after_tasks(engine: &Engine, lane: &Target, outcome: Outcome) -> Result<Outcome> {
    let (Outcome::Done(done), Some(item)) = (&outcome, lane.item()) else {
        return Ok(outcome);
    };
    if !done.is_ending() {
        return Ok(outcome);
    }
    if tasks::are_pending(engine, item)? {
        return Ok(Outcome::Queued(Wait::Ending));
    }
    let kept = Vec::from_iter(engine.items().get(item)?.kept.into_values());
    Ok(if kept.is_empty() { outcome } else { Outcome::Kept(done.clone(), kept) })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_row_in_line_waits_for_a_place_unless_the_days_budget_holds_it() {
        for (stored, shown) in [(Wait::Turn, Wait::Place), (Wait::NextDay, Wait::NextDay)] {
            let stored = Outcome::Queued(stored);
            assert_eq!(as_it_stands(RowState::Waiting, &stored), Outcome::Queued(shown));
        }
    }
}
