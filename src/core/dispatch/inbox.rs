//! `the-loop inbox`: what was accepted, and the operator's say over what is stuck.

use schemars::JsonSchema;
use serde::Serialize;

use super::step;
use crate::core::engine::Engine;
use crate::core::sessions;
use crate::model::{Error, Event, Result, Target, Time, text};
use crate::store::db::{Row, RowState};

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
}

impl From<&Row> for InboxRow {
    fn from(row: &Row) -> Self {
        Self {
            id: row.id,
            work_item: row.lane.clone(),
            state: row.state,
            kind: row.activity.event_name().0,
            actor: row.activity.actor_id().map(str::to_owned),
            excerpt: text::one_line(row.activity.body().unwrap_or_default(), 80),
            attempts: row.attempts,
            note: row.note.clone(),
            accepted_at: row.accepted_at,
            changed_at: row.changed_at,
        }
    }
}

/// The newest `limit` rows, oldest first; finished ones only if asked.
pub fn list(
    engine: &Engine,
    lane: Option<&Target>,
    finished_too: bool,
    limit: u32,
) -> Result<Vec<InboxRow>> {
    Ok(engine.db().rows(lane, finished_too, limit)?.iter().map(InboxRow::from).collect())
}

/// Which rows a command means.
pub enum Chosen {
    Row(i64),
    /// The parked rows of one work item or standing session.
    Lane(Target),
    /// Every parked row.
    All,
}

/// Tries rows again now. An unconfirmed row is typed again, so it is retried only by its id.
pub fn retry(engine: &Engine, chosen: &Chosen) -> Result<Vec<InboxRow>> {
    change(engine, chosen, |row| {
        match row.state {
            RowState::Unconfirmed => row.marker = None,
            RowState::Parked | RowState::New | RowState::Queued => {}
            other => {
                return Err(Error::refused(format!(
                    "row {} is {}, and needs no retry",
                    row.id,
                    other.name()
                )));
            }
        }
        step::requeue(row);
        engine.emit(step::about(Event::info("inbox.retried"), row));
        Ok(())
    })
}

/// Gives rows up for good.
pub fn discard(engine: &Engine, chosen: &Chosen) -> Result<Vec<InboxRow>> {
    change(engine, chosen, |row| {
        if row.state == RowState::Done {
            return Err(Error::refused(format!("row {} is finished already", row.id)));
        }
        step::finish(row, "dropped: by the operator");
        engine.emit(step::about(Event::info("inbox.dropped"), row));
        Ok(())
    })
}

fn change(
    engine: &Engine,
    chosen: &Chosen,
    mut each: impl FnMut(&mut Row) -> Result<()>,
) -> Result<Vec<InboxRow>> {
    let missing =
        |id| Error::not_found(format!("the inbox has no row {id}; see `the-loop inbox list`"));
    let lanes = match chosen {
        Chosen::Row(id) => vec![engine.db().row(*id)?.ok_or_else(|| missing(id))?.lane],
        Chosen::Lane(lane) => vec![lane.clone()],
        Chosen::All => engine
            .db()
            .summary()?
            .into_iter()
            .filter(|rows| rows.state == RowState::Parked)
            .map(|rows| rows.lane)
            .collect(),
    };
    let mut changed = Vec::new();
    for lane in lanes {
        let _lane = sessions::lock(engine, &lane)?;
        let mut rows = match chosen {
            Chosen::Row(id) => engine.db().row(*id)?.into_iter().collect(),
            _ => parked(engine, &lane)?,
        };
        rows.iter_mut().try_for_each(&mut each)?;
        engine.db().save(&rows)?;
        engine.wake(&lane);
        changed.extend(rows.iter().map(InboxRow::from));
    }
    Ok(changed)
}

fn parked(engine: &Engine, lane: &Target) -> Result<Vec<Row>> {
    Ok(engine.db().decided(lane)?.into_iter().filter(|row| row.state == RowState::Parked).collect())
}

/// Gives a lane's parked rows a fresh budget, and says how many there were. The caller holds its lock.
pub(super) fn revive(
    engine: &Engine,
    lane: &Target,
    chosen: impl Fn(&Row) -> bool,
) -> Result<usize> {
    let mut rows = parked(engine, lane)?;
    rows.retain(chosen);
    rows.iter_mut().for_each(step::requeue);
    engine.db().save(&rows)?;
    Ok(rows.len())
}
