//! The inbox: every accepted activity, and how far its delivery has come.

use rusqlite::{Connection, params};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    Db, Durability, Entry, Sql, all, entries, execute, json_column, prune, to_json, unreadable,
};
use crate::model::{Activity, Kind, Result, Target, Time, digest, locked};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum RowState {
    /// Stored, not yet decided.
    New,
    /// Meant for an agent, and waiting its turn.
    Queued,
    /// Waiting for a free place under `routing.maxSessions`.
    Waiting,
    /// Waiting for `resume`.
    Held,
    /// In a prompt that is being typed; tmux knows how far it came.
    Sending,
    Sent,
    /// The harness has taken the prompt; its transcript doesn't show it yet.
    Confirmed,
    /// Sent, but the harness never said so. Shown, never blindly repeated.
    Unconfirmed,
    /// Failed too often; waits for `inbox retry` or `inbox drop`.
    Parked,
    Done,
}

impl RowState {
    /// Whether no agent has been given it yet.
    pub fn is_undelivered(self) -> bool {
        !matches!(self, Self::Sent | Self::Confirmed | Self::Unconfirmed | Self::Done)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::New => "new",
            Self::Queued => "queued",
            Self::Waiting => "waiting",
            Self::Held => "held",
            Self::Sending => "sending",
            Self::Sent => "sent",
            Self::Confirmed => "confirmed",
            Self::Unconfirmed => "unconfirmed",
            Self::Parked => "parked",
            Self::Done => "done",
        }
    }
}

#[derive(Clone, Debug)]
pub struct Row {
    pub id: i64,
    pub lane: Target,
    pub activity: Activity,
    pub state: RowState,
    /// Whose agent gets it: the lane's own, or that of one of its pull requests.
    pub session: Option<Target>,
    /// The words for the agent.
    pub text: Option<String>,
    /// Shared by the rows that go out as one prompt.
    pub marker: Option<String>,
    pub attempts: u32,
    /// When to look at it next; `None` when only a command can move it.
    pub due_at: Option<Time>,
    /// What it waits for, why it failed, or how it ended.
    pub note: String,
    pub accepted_at: Time,
    /// When it entered its state.
    pub changed_at: Time,
}

/// The rows of one lane that are in one state.
#[derive(Clone, Debug)]
pub struct LaneSummary {
    pub lane: Target,
    pub state: RowState,
    pub count: u32,
    /// This and what follows are of the oldest of them.
    pub first_id: i64,
    pub note: String,
    pub due_at: Option<Time>,
    pub changed_at: Time,
    pub accepted_at: Time,
}

/// The space in which finished rows are counted by how they ended.
const OUTCOMES: &str = "outcomes";

const SELECT: &str =
    "SELECT id, lane, activity, state, session, text, marker, attempts, due_at, note,
                      accepted_at, changed_at FROM inbox";

impl Db {
    /// Stores the activities whose keys are new, and the entries, in one durable commit.
    /// Returns each activity's row id, or `None` for a repeat.
    pub fn accept(&self, activities: &[Activity], entries: &[Entry]) -> Result<Vec<Option<i64>>> {
        self.write_in(locked(&self.open), Durability::Disk, |transaction| {
            let horizon = prune::horizon(transaction)?;
            entries.iter().try_for_each(|entry| entry.store(transaction))?;
            let accept = |activity: &Activity| {
                let is_recent = activity.at > horizon || activity.is_standing_fact();
                let is_new = is_recent && see(transaction, &activity.key, activity.at)?;
                is_new.then(|| insert(transaction, &activity.target, activity)).transpose()
            };
            activities.iter().map(accept).collect()
        })
    }

    /// Copies an activity into each of `lanes` that has not had it yet.
    pub fn forward(&self, activity: &Activity, lanes: &[Target]) -> Result<()> {
        if lanes.is_empty() {
            return Ok(());
        }
        self.write(Durability::Process, |transaction| {
            for lane in lanes {
                if see(transaction, &format!("{} in {}", activity.key, lane.key()), activity.at)? {
                    insert(transaction, lane, activity)?;
                }
            }
            Ok(())
        })
    }

    /// Saves changed rows in one commit.
    pub fn save(&self, rows: &[Row]) -> Result<()> {
        if rows.is_empty() {
            return Ok(());
        }
        // Nothing is typed until the disk knows which rows the prompt holds.
        let typing = rows.iter().any(|row| row.state == RowState::Sending);
        let durability = if typing { Durability::Disk } else { Durability::Process };
        self.write(durability, |transaction| {
            rows.iter().try_for_each(|row| update(transaction, row))
        })
    }

    /// When this database was begun. It knows nothing of what was decided before then.
    pub fn created_at(&self) -> Result<Time> {
        Ok(Time::from_seconds(self.get("inbox", "createdAt")?.unwrap_or_default()))
    }

    /// Whether an activity with this key has been accepted.
    pub fn has_seen(&self, key: &str) -> Result<bool> {
        let sql = "SELECT 1 FROM seen WHERE key = ?";
        let found = self.read(|connection| all(connection, sql, [digest(key)], |_| Ok(())))?;
        Ok(!found.is_empty())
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

    /// A lane's decided and unfinished rows, in the order that they happened.
    pub fn decided(&self, lane: &Target) -> Result<Vec<Row>> {
        let sql = format!(
            "{SELECT} WHERE lane = ? AND state <> 'done' AND state <> 'new' ORDER BY second, rank, id"
        );
        self.read(|connection| all(connection, &sql, [lane.to_string()], read_row))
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

    /// The lanes that have a row due by then, and when; the earliest first.
    pub fn due_lanes(&self, by: Time) -> Result<Vec<(Target, Time)>> {
        let sql = "SELECT lane, min(due_at) FROM inbox INDEXED BY inbox_due WHERE due_at <= ?
                   GROUP BY lane ORDER BY min(due_at)";
        let each = |row: &rusqlite::Row| Ok((parsed(row, 0)?, Time::from_millis(row.get(1)?)));
        self.read(|connection| all(connection, sql, [by.millis()], each))
    }

    /// Everything unfinished, by lane and state, oldest first.
    pub fn summary(&self) -> Result<Vec<LaneSummary>> {
        // SQLite takes the bare columns from the row that gave `min`.
        let sql = "SELECT lane, state, count(*), min(id), note, due_at, changed_at, accepted_at FROM inbox
                   WHERE state <> 'done' GROUP BY lane, state ORDER BY min(id)";
        let each = |row: &rusqlite::Row| {
            Ok(LaneSummary {
                lane: parsed(row, 0)?,
                state: state_column(row, 1)?,
                count: row.get(2)?,
                first_id: row.get(3)?,
                note: row.get(4)?,
                due_at: row.get::<_, Option<i64>>(5)?.map(Time::from_millis),
                changed_at: Time::from_millis(row.get(6)?),
                accepted_at: Time::from_millis(row.get(7)?),
            })
        };
        self.read(|connection| all(connection, sql, [], each))
    }

    /// How many rows have ever finished, by the first word of how they ended.
    pub fn outcomes(&self) -> Result<Vec<(String, u64)>> {
        self.scan(OUTCOMES)
    }
}

/// Records a key, and says whether it is new.
pub(super) fn see(connection: &Connection, key: &str, at: Time) -> Sql<bool> {
    let sql = "INSERT OR IGNORE INTO seen (key, at) VALUES (?, ?)";
    Ok(execute(connection, sql, (digest(key), at.millis()))? == 1)
}

fn insert(connection: &Connection, lane: &Target, activity: &Activity) -> Sql<i64> {
    let sql =
        "INSERT INTO inbox (lane, second, rank, activity, state, due_at, accepted_at, changed_at)
               VALUES (?1, ?2, ?3, ?4, 'new', ?5, ?5, ?5)";
    let (second, now) = (activity.at.seconds(), Time::now().millis());
    execute(connection, sql, (lane.to_string(), second, rank(activity), to_json(activity)?, now))?;
    let id = connection.last_insert_rowid();
    prune::keep_pace(connection, id)?;
    Ok(id)
}

/// GitHub's times are whole seconds. Within one, comments keep the order of their ids, an item
/// opens before them, and everything else follows in the order accepted.
fn rank(activity: &Activity) -> i64 {
    match &activity.kind {
        Kind::Opened | Kind::Reopened | Kind::Labeled => 0,
        Kind::Comment(comment) => {
            comment.id.sequence().and_then(|id| id.try_into().ok()).unwrap_or(i64::MAX)
        }
        _ => i64::MAX,
    }
}

fn update(connection: &Connection, row: &Row) -> Sql<()> {
    let sql = "UPDATE inbox SET changed_at = iif(state = ?2, changed_at, ?9), state = ?2, session = ?3,
               text = ?4, marker = ?5, attempts = ?6, due_at = ?7, note = ?8, activity = ?10 WHERE id = ?1";
    let parameters = params![
        row.id,
        row.state.name(),
        row.session.as_ref().map(Target::to_string),
        row.text,
        row.marker,
        row.attempts,
        row.due_at.map(Time::millis),
        row.note,
        Time::now().millis(),
        to_json(&row.activity)?,
    ];
    execute(connection, sql, parameters)?;
    if row.state == RowState::Done {
        entries::count(connection, OUTCOMES, row.note.split([':', ' ']).next().unwrap_or(""), 1)?;
    }
    Ok(())
}

fn read_row(row: &rusqlite::Row) -> Sql<Row> {
    let session = row.get_ref(4)?.as_str_or_null()?.is_some();
    Ok(Row {
        id: row.get(0)?,
        lane: parsed(row, 1)?,
        activity: json_column(row, 2)?,
        state: state_column(row, 3)?,
        session: session.then(|| parsed(row, 4)).transpose()?,
        text: row.get(5)?,
        marker: row.get(6)?,
        attempts: row.get(7)?,
        due_at: row.get::<_, Option<i64>>(8)?.map(Time::from_millis),
        note: row.get(9)?,
        accepted_at: Time::from_millis(row.get(10)?),
        changed_at: Time::from_millis(row.get(11)?),
    })
}

fn parsed(row: &rusqlite::Row, column: usize) -> Sql<Target> {
    row.get_ref(column)?
        .as_str()?
        .parse()
        .map_err(|error: crate::model::Error| unreadable(column, error))
}

fn state_column(row: &rusqlite::Row, column: usize) -> Sql<RowState> {
    let name = serde::de::value::StrDeserializer::new(row.get_ref(column)?.as_str()?);
    RowState::deserialize(name).map_err(|error: serde::de::value::Error| unreadable(column, error))
}
