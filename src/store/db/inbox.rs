//! The inbox: every accepted activity, and how far its delivery has come.

use rusqlite::{Connection, params};
use serde::Deserialize;

use super::connection::{Db, Durability};
use super::entries::{self, Entry};
use super::prune;
use super::relay::{self, Relayed};
use super::sql::{
    Sql, all, execute, exists, json_column, optional_column, parsed_column, time_column, to_json,
    unreadable,
};
use crate::model::cluster::Addressed;
use crate::model::{
    Activity, Done, Kind, Outcome, Result, Row, RowState, Target, Time, Wait, digest,
};

/// The rows of one lane that are in one state.
#[derive(Clone, Debug)]
pub struct LaneSummary {
    pub lane: Target,
    pub state: RowState,
    pub count: u32,
    /// This and what follows are of the oldest of them.
    pub first_id: i64,
    pub outcome: Outcome,
    pub due_at: Option<Time>,
    pub changed_at: Time,
    pub accepted_at: Time,
}

pub struct DueLane {
    pub lane: Target,
    pub at: Time,
    /// When the first of its undecided rows is due.
    pub to_decide_at: Option<Time>,
}

/// The space in which finished rows are counted by how they ended.
const OUTCOMES: &str = "outcomes";

const NEW: Outcome = Outcome::Queued(Wait::Turn);
pub(super) const SELECT: &str =
    "SELECT id, lane, activity, state, session, text, marker, attempts, due_at, outcome,
                      accepted_at, changed_at FROM inbox";

impl Db {
    /// Stores the activities whose keys are new, and the entries, in one durable commit.
    /// Returns each activity's row id, or `None` for a repeat.
    pub fn accept(&self, activities: &[Activity], entries: &[Entry]) -> Result<Vec<Option<i64>>> {
        self.write_first(|transaction| {
            let horizon = prune::horizon(transaction)?;
            entries.iter().try_for_each(|entry| entry.store(transaction))?;
            let accept = |activity: &Activity| {
                let is_recent = activity.at > horizon || activity.is_standing_fact();
                let (lane, key) = (&activity.target, &activity.key);
                if is_recent { insert_once(transaction, lane, key, activity) } else { Ok(None) }
            };
            activities.iter().map(accept).collect()
        })
    }

    /// The same for a cluster: what is about a work item goes to the relay, and not into its lane.
    pub fn accept_for_cluster(
        &self,
        activities: &[Activity],
        entries: &[Entry],
    ) -> Result<Vec<bool>> {
        self.write_first(|transaction| {
            let horizon = prune::horizon(transaction)?;
            let accept = |activity: &Activity| {
                let key = activity.key.clone();
                if activity.at <= horizon && !activity.is_standing_fact() {
                    return Ok(false);
                }
                let Some(lane) = activity.target.item().cloned() else {
                    return Ok(
                        insert_once(transaction, &activity.target, &key, activity)?.is_some()
                    );
                };
                if is_seen(transaction, &key)? || !see(transaction, &as_relayed(&key), activity.at)?
                {
                    return Ok(false);
                }
                let addressed = Box::new(Addressed { lane, key, activity: activity.clone() });
                relay::insert(transaction, None, &Relayed::Activity(addressed)).map(|()| true)
            };
            let are_new = activities.iter().map(accept).collect::<Sql<_>>()?;
            entries.iter().try_for_each(|entry| entry.store(transaction)).map(|()| are_new)
        })
    }

    /// Saves changed rows in one commit. One that has been finished meanwhile stays so.
    pub fn save(&self, rows: &[Row]) -> Result<()> {
        if rows.is_empty() {
            return Ok(());
        }
        self.write(durability(rows), |transaction| {
            rows.iter().try_for_each(|row| update(transaction, row))
        })
    }

    /// When this database was begun. It knows nothing of what was decided before then.
    pub fn created_at(&self) -> Result<Time> {
        Ok(Time::from_seconds(self.get("inbox", "createdAt")?.unwrap_or_default()))
    }

    /// Whether an activity with this key has been accepted.
    pub fn has_seen(&self, key: &str) -> Result<bool> {
        self.read(|connection| {
            Ok(is_seen(connection, key)? || is_seen(connection, &as_relayed(key))?)
        })
    }

    pub fn row(&self, id: i64) -> Result<Option<Row>> {
        Ok(self
            .read(|connection| all(connection, &format!("{SELECT} WHERE id = ?"), [id], read_row))?
            .pop())
    }

    /// The first `limit` undecided rows of a lane, in the order that they happened.
    pub fn undecided(&self, lane: &Target, limit: u32) -> Result<Vec<Row>> {
        let sql = format!(
            "{SELECT} WHERE lane = ? AND state <> 'done' AND state = 'new' ORDER BY second, rank, id LIMIT ?"
        );
        self.read(|connection| all(connection, &sql, params![lane.to_string(), limit], read_row))
    }

    /// Those of them that are due, however many.
    pub fn undecided_and_due(&self, lane: &Target) -> Result<Vec<Row>> {
        let sql = format!(
            "{SELECT} WHERE lane = ? AND state <> 'done' AND state = 'new' AND due_at <= ? ORDER BY second, rank, id"
        );
        let parameters = (lane.to_string(), Time::now().millis());
        self.read(|connection| all(connection, &sql, parameters, read_row))
    }

    /// Makes the rows due that are held for this, which may be gone without a step of their item.
    pub fn look_again_at(&self, wait: Wait) -> Result<()> {
        let sql =
            "UPDATE inbox SET due_at = ? WHERE state <> 'done' AND state = 'held' AND outcome = ?";
        self.write(Durability::Process, |transaction| {
            let parameters = (Time::now().millis(), to_json(&Outcome::Queued(wait))?);
            execute(transaction, sql, parameters).map(drop)
        })
    }

    /// A lane's decided and unfinished rows, in the order that they happened.
    pub fn decided(&self, lane: &Target) -> Result<Vec<Row>> {
        let sql = format!(
            "{SELECT} WHERE lane = ? AND state <> 'done' AND state <> 'new' ORDER BY second, rank, id"
        );
        self.read(|connection| all(connection, &sql, [lane.to_string()], read_row))
    }

    /// The lane's finished rows that have reached an agent, oldest first.
    pub fn delivered(&self, lane: &Target) -> Result<Vec<Row>> {
        let sql = format!("{SELECT} WHERE lane = ? AND state = 'done' AND outcome = ? ORDER BY id");
        self.read(|connection| {
            let outcome = to_json(&Outcome::Done(Done::Delivered))?;
            all(connection, &sql, [lane.to_string(), outcome], read_row)
        })
    }

    /// The newest `limit` rows, oldest first; finished ones only if asked.
    pub fn rows(&self, lane: Option<&Target>, finished_too: bool, limit: u32) -> Result<Vec<Row>> {
        let open = if finished_too { "" } else { "AND state <> 'done'" };
        let sql =
            format!("{SELECT} WHERE (?1 IS NULL OR lane = ?1) {open} ORDER BY id DESC LIMIT ?2");
        let lane = lane.map(Target::to_string);
        let mut rows =
            self.read(|connection| all(connection, &sql, params![lane, limit], read_row))?;
        rows.reverse();
        Ok(rows)
    }

    /// The lanes that have a row or a task due by then, and when; the earliest first.
    pub fn due_lanes(&self, by: Time) -> Result<Vec<DueLane>> {
        let sql = "SELECT lane, min(due_at), min(iif(state = 'new', due_at, NULL)) FROM (
                       SELECT lane, due_at, state FROM inbox INDEXED BY inbox_due WHERE due_at <= ?1
                       UNION ALL SELECT item, due_at, NULL FROM tasks WHERE due_at <= ?1
                   ) GROUP BY lane ORDER BY min(due_at)";
        let each = |row: &rusqlite::Row| {
            Ok(DueLane {
                lane: parsed_column(row, 0)?,
                at: Time::from_millis(row.get(1)?),
                to_decide_at: time_column(row, 2)?,
            })
        };
        self.read(|connection| all(connection, sql, [by.millis()], each))
    }

    /// Whether the lane has a task, or a decided row that is not finished.
    pub fn has_work(&self, lane: &Target) -> Result<bool> {
        let sql = "SELECT 1 FROM inbox WHERE lane = ?1 AND state <> 'done' AND state <> 'new'
                   UNION ALL SELECT 1 FROM tasks WHERE item = ?1 LIMIT 1";
        self.read(|connection| exists(connection, sql, [lane.to_string()]))
    }

    /// Everything unfinished, by lane and state, oldest first.
    pub fn summary(&self) -> Result<Vec<LaneSummary>> {
        // SQLite takes the bare columns from the row that gave `min`.
        let sql = "SELECT lane, state, count(*), min(id), outcome, due_at, changed_at, accepted_at FROM inbox
                   WHERE state <> 'done' GROUP BY lane, state ORDER BY min(id)";
        let each = |row: &rusqlite::Row| {
            Ok(LaneSummary {
                lane: parsed_column(row, 0)?,
                state: state_column(row, 1)?,
                count: row.get(2)?,
                first_id: row.get(3)?,
                outcome: json_column(row, 4)?,
                due_at: time_column(row, 5)?,
                changed_at: Time::from_millis(row.get(6)?),
                accepted_at: Time::from_millis(row.get(7)?),
            })
        };
        self.read(|connection| all(connection, sql, [], each))
    }

    /// How many rows have ever finished, by their outcome's label.
    pub fn outcomes(&self) -> Result<Vec<(String, u64)>> {
        self.scan(OUTCOMES)
    }
}

/// The owner of a lane may be the member that relayed its activity, and takes that all the same.
fn as_relayed(key: &str) -> String {
    format!("relay:{key}")
}

fn is_seen(connection: &Connection, key: &str) -> Sql<bool> {
    exists(connection, "SELECT 1 FROM seen WHERE key = ?", [digest(key)])
}

/// Like [`see`], for a key that moves with its lane.
pub(super) fn see_in(connection: &Connection, lane: &str, key: &str, at: Time) -> Sql<bool> {
    let sql = "INSERT OR IGNORE INTO held_keys SELECT lane, ?, ? FROM held WHERE lane = ?";
    execute(connection, sql, (digest(key), Time::now().millis(), lane))?;
    see(connection, key, at)
}

/// Returns its row's id, unless the key has been seen.
pub(super) fn insert_once(
    connection: &Connection,
    lane: &Target,
    key: &str,
    activity: &Activity,
) -> Sql<Option<i64>> {
    let is_new = see_in(connection, &lane.to_string(), key, activity.at)?;
    is_new.then(|| insert(connection, lane, activity)).transpose()
}

/// Records a key, and says whether it is new.
fn see(connection: &Connection, key: &str, at: Time) -> Sql<bool> {
    let sql = "INSERT OR IGNORE INTO seen (key, at) VALUES (?, ?)";
    Ok(execute(connection, sql, (digest(key), at.millis()))? == 1)
}

pub(super) fn insert(connection: &Connection, lane: &Target, activity: &Activity) -> Sql<i64> {
    let sql =
        "INSERT INTO inbox (lane, second, rank, activity, state, outcome, due_at, accepted_at, changed_at)
               VALUES (?1, ?2, ?3, ?4, 'new', ?6, ?5, ?5, ?5)";
    let (second, now) = (activity.at.seconds(), Time::now().millis());
    let (stored, outcome) = (to_json(activity)?, to_json(&NEW)?);
    let (lane, mut rank) = (lane.to_string(), rank(activity));
    // A bot may undo a close at once, and then the close must not have the last word.
    if matches!(activity.kind, Kind::Reopened) {
        let last = "SELECT ifnull(max(rank), 0) FROM inbox WHERE lane = ? AND second = ?";
        rank = connection.query_row(last, (&lane, second), |row| row.get(0))?;
    }
    execute(connection, sql, (lane, second, rank, stored, now, outcome))?;
    let id = connection.last_insert_rowid();
    prune::keep_pace(connection, id)?;
    Ok(id)
}

/// GitHub's times are whole seconds. Within one, comments keep the order of their ids, an item
/// opens before them, and everything else follows in the order accepted.
fn rank(activity: &Activity) -> i64 {
    match &activity.kind {
        Kind::Opened | Kind::Reopened | Kind::Labeled(_) => 0,
        Kind::Comment(comment) => {
            comment.id.sequence().and_then(|id| id.try_into().ok()).unwrap_or(i64::MAX)
        }
        _ => i64::MAX,
    }
}

/// Nothing is typed until the disk knows which rows the prompt holds.
pub(super) fn durability(rows: &[Row]) -> Durability {
    match rows.iter().any(|row| row.state == RowState::Sending) {
        true => Durability::Disk,
        false => Durability::Process,
    }
}

pub(super) fn update(connection: &Connection, row: &Row) -> Sql<()> {
    let sql = "UPDATE inbox SET changed_at = iif(state = ?2, changed_at, ?9), state = ?2,
               session = ?3, text = ?4, marker = ?5, attempts = ?6, due_at = ?7, outcome = ?8
               WHERE id = ?1 AND state <> 'done'";
    let parameters = params![
        row.id,
        row.state.name(),
        row.session.as_ref().map(Target::to_string),
        row.text,
        row.marker,
        row.attempts,
        row.due_at.map(Time::millis),
        to_json(&row.outcome)?,
        Time::now().millis(),
    ];
    if execute(connection, sql, parameters)? == 1 && row.state == RowState::Done {
        entries::count(connection, OUTCOMES, row.outcome.label(), 1)?;
    }
    Ok(())
}

/// Makes a finished row undecided again.
pub(super) fn reopen(connection: &Connection, id: i64) -> Sql<()> {
    let sql = "UPDATE inbox SET state = 'new', outcome = ?2, attempts = 0, due_at = ?3,
               changed_at = ?3 WHERE id = ?1";
    execute(connection, sql, (id, to_json(&NEW)?, Time::now().millis())).map(drop)
}

pub(super) fn read_row(row: &rusqlite::Row) -> Sql<Row> {
    Ok(Row {
        id: row.get(0)?,
        lane: parsed_column(row, 1)?,
        activity: json_column(row, 2)?,
        state: state_column(row, 3)?,
        session: optional_column(row, 4)?,
        text: row.get(5)?,
        marker: row.get(6)?,
        attempts: row.get(7)?,
        due_at: time_column(row, 8)?,
        outcome: json_column(row, 9)?,
        accepted_at: Time::from_millis(row.get(10)?),
        changed_at: Time::from_millis(row.get(11)?),
    })
}

fn state_column(row: &rusqlite::Row, column: usize) -> Sql<RowState> {
    let name = serde::de::value::StrDeserializer::new(row.get_ref(column)?.as_str()?);
    RowState::deserialize(name).map_err(|error: serde::de::value::Error| unreadable(column, error))
}
