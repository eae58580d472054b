//! All of a lane, besides its item, that goes with it to another member of a cluster.

use std::collections::BTreeMap;

use rusqlite::{Connection, params};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::connection::{Db, Durability};
use super::held::{self, Held};
use super::relay::{self, Relayed};
use super::sql::{Sql, all, execute, exists, json_column, to_json};
use super::{entries, inbox, outbox, tasks};
use crate::model::{
    Activity, Done, DropReason, ItemRef, Outcome, Outgoing, Result, Row, RowState, Target, Time,
};

/// The stream drops a repeat too, so these are for the little that never passes through it.
const KEYS_CARRIED: u32 = 100;
/// A start looks among the last few for what overtook it.
const FINISHED_ROWS_CARRIED: u32 = 8;
/// Words from a chat or the operator are on no ticket, and a new agent is told of them.
const MESSAGES_CARRIED: u32 = 30;

/// It is stored in NATS as JSON: a new field needs a default.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Carried {
    /// The unfinished ones and some of the last, in the order that they came.
    pub rows: Vec<CarriedRow>,
    pub posts: Vec<CarriedPost>,
    /// Each with its key, as JSON.
    pub tasks: Vec<(String, String)>,
    pub relayed: Vec<Relayed>,
    /// Digests, as in `seen`.
    keys: Vec<String>,
    /// By space: the JSON under the item's key.
    entries: BTreeMap<String, String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct CarriedRow {
    pub activity: Activity,
    pub state: RowState,
    pub outcome: Outcome,
    session: Option<Target>,
    text: Option<String>,
    pub marker: Option<String>,
    /// In milliseconds.
    pub accepted_at: i64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct CarriedPost {
    key: String,
    pub outgoing: Outgoing,
    attempts: u32,
    accepted_at: Time,
}

/// A lane as it was at one moment.
pub struct Snapshot<T> {
    pub held: Held,
    pub item: Option<T>,
    pub marks: u32,
    pub carried: Carried,
    /// Whether a request for one of its posts may be under way.
    pub is_posting: bool,
}

impl Db {
    /// `None` if it is not held. `spaces` are those in which an entry under its key is the item's.
    pub fn snapshot<T: DeserializeOwned>(
        &self,
        id: &ItemRef,
        spaces: &[&str],
    ) -> Result<Option<Snapshot<T>>> {
        self.read(|connection| {
            let (connection, lane) = (&connection.unchecked_transaction()?, &id.to_string());
            let Some(held) = held::get(connection, id)? else { return Ok(None) };
            let sql = "SELECT value, marks FROM items WHERE item = ?";
            let each = |row: &rusqlite::Row| Ok((json_column(row, 0)?, row.get(1)?));
            let (item, marks) = all(connection, sql, [lane], each)?.pop().unzip();
            let sql = "SELECT 1 FROM outbox WHERE owner = ? AND lane <> key AND attempts > 0
                       AND due_at <= ?";
            let is_posting = exists(connection, sql, (lane, Time::now().millis()))?;
            let carried = Carried::read(connection, id, spaces)?;
            Ok(Some(Snapshot { held, item, marks: marks.unwrap_or(0), carried, is_posting }))
        })
    }

    /// Forgets a lane that has gone to another member, but for its item. With `passes_on`, what
    /// came from outside and has reached no agent is relayed to its new owner.
    pub fn clear_lane(&self, id: &ItemRef, spaces: &[&str], passes_on: bool) -> Result<()> {
        self.write(Durability::Disk, |transaction| {
            let lane = id.to_string();
            let sql =
                format!("{} WHERE lane = ? AND state <> 'done' AND ? ORDER BY id", inbox::SELECT);
            for row in all(transaction, &sql, (&lane, passes_on), inbox::read_row)? {
                if let Some(relayed) = Relayed::instead_of(id, row) {
                    relay::insert(transaction, None, &relayed)?;
                }
            }
            for sql in [
                // If it ever comes back, its record says which of these it has really taken.
                "DELETE FROM seen WHERE key IN (SELECT key FROM held_keys WHERE lane = ?)",
                "DELETE FROM held_keys WHERE lane = ?",
                "DELETE FROM inbox WHERE lane = ?",
                "DELETE FROM outbox WHERE owner = ?",
                "DELETE FROM tasks WHERE item = ?",
                "DELETE FROM relay WHERE source = ?",
            ] {
                execute(transaction, sql, [&lane])?;
            }
            spaces.iter().try_for_each(|space| entries::delete(transaction, space, &id.key()))
        })
    }

    pub fn forget_held(&self, lane: &ItemRef) -> Result<()> {
        self.change("DELETE FROM held WHERE lane = ?", [lane.to_string()]).map(drop)
    }
}

impl Carried {
    fn read(connection: &Connection, id: &ItemRef, spaces: &[&str]) -> Sql<Self> {
        let (lane, mut entries) = (&id.to_string(), BTreeMap::new());
        for space in spaces {
            let value = entries::get::<serde_json::Value>(connection, space, &id.key())?;
            entries.extend(value.map(|value| (space.to_string(), value.to_string())));
        }
        // A status comment is brought up to date after every move.
        let posts = "SELECT key, outgoing, attempts, accepted_at FROM outbox
                     WHERE owner = ? AND lane NOT LIKE 'status:%' ORDER BY id";
        let post = |row: &rusqlite::Row| {
            Ok(CarriedPost {
                key: row.get(0)?,
                outgoing: json_column(row, 1)?,
                attempts: row.get(2)?,
                accepted_at: Time::from_millis(row.get(3)?),
            })
        };
        let tasks = "SELECT key, task FROM tasks WHERE item = ? ORDER BY id";
        let keys = "SELECT key FROM held_keys WHERE lane = ? ORDER BY at DESC, key LIMIT ?";
        Ok(Self {
            rows: rows(connection, lane)?.into_iter().map(CarriedRow::from).collect(),
            posts: all(connection, posts, [lane], post)?,
            tasks: all(connection, tasks, [lane], |row| Ok((row.get(0)?, row.get(1)?)))?,
            relayed: relay::from_lane(connection, lane)?,
            keys: all(connection, keys, (lane, KEYS_CARRIED), |row| row.get(0))?,
            entries,
        })
    }

    /// Puts it all into a lane that is held, and empty.
    pub(super) fn store(&self, connection: &Connection, id: &ItemRef) -> Sql<()> {
        let (lane, now) = (&id.to_string(), Time::now().millis());
        for key in &self.keys {
            execute(connection, "INSERT OR IGNORE INTO seen VALUES (?, ?)", (key, now))?;
            execute(
                connection,
                "INSERT OR IGNORE INTO held_keys VALUES (?, ?, ?)",
                (lane, key, now),
            )?;
        }
        self.rows.iter().try_for_each(|row| row.store(connection, id))?;
        for CarriedPost { key, outgoing, attempts, accepted_at } in &self.posts {
            let sql =
                "INSERT INTO outbox (key, lane, outgoing, attempts, due_at, accepted_at, owner)
                       VALUES (?, ?, ?, ?, ?, ?, ?)";
            let (order, outgoing) = (outbox::lane(key, outgoing), to_json(outgoing)?);
            execute(
                connection,
                sql,
                (key, order, outgoing, attempts, now, accepted_at.millis(), lane),
            )?;
        }
        self.tasks.iter().try_for_each(|(key, task)| tasks::insert(connection, id, key, task))?;
        self.relayed.iter().try_for_each(|it| relay::insert(connection, Some(id), it))?;
        let mut entries = self.entries.iter();
        entries.try_for_each(|(space, value)| entries::put(connection, space, &id.key(), value))
    }
}

fn rows(connection: &Connection, lane: &str) -> Sql<Vec<Row>> {
    let sql = format!(
        "WITH finished AS MATERIALIZED (SELECT id FROM inbox WHERE lane = ?1 AND state = 'done' AND outcome <> ?2)
         {} WHERE id IN (
             SELECT id FROM inbox WHERE lane = ?1 AND state <> 'done'
             UNION SELECT * FROM (SELECT id FROM finished ORDER BY id DESC LIMIT ?3)
             UNION SELECT * FROM (SELECT id FROM finished JOIN inbox USING (id)
                 WHERE outcome = ?4 AND activity ->> 'origin' IN ('chat', 'operator')
                 ORDER BY id DESC LIMIT ?5)
         ) ORDER BY id",
        inbox::SELECT
    );
    let own_words = to_json(&Outcome::Dropped(DropReason::SelfAuthored))?;
    let delivered = to_json(&Outcome::Done(Done::Delivered))?;
    let parameters = (lane, own_words, FINISHED_ROWS_CARRIED, delivered, MESSAGES_CARRIED);
    all(connection, &sql, parameters, inbox::read_row)
}

impl From<Row> for CarriedRow {
    fn from(row: Row) -> Self {
        let Row { mut activity, state, outcome, session, text, marker, accepted_at, .. } = row;
        // It is most of a row's size, and only a row that may be decided again needs it.
        if let (Outcome::Done(_) | Outcome::Kept(..), Some(subject)) =
            (&outcome, &mut activity.subject)
        {
            subject.body.clear();
        }
        activity.copy.take_if(|_| state == RowState::Done);
        Self { activity, state, outcome, session, text, marker, accepted_at: accepted_at.millis() }
    }
}

impl CarriedRow {
    fn store(&self, connection: &Connection, lane: &ItemRef) -> Sql<()> {
        let id = inbox::insert(connection, &lane.into(), &self.activity)?;
        let rests = matches!(self.state, RowState::Done | RowState::Parked | RowState::Waiting);
        let sql = "UPDATE inbox SET state = ?, outcome = ?, session = ?, text = ?, marker = ?,
                   accepted_at = ?, due_at = iif(?, NULL, due_at) WHERE id = ?";
        let (outcome, session) =
            (to_json(&self.outcome)?, self.session.as_ref().map(Target::to_string));
        let (state, text, marker) = (self.state.name(), &self.text, &self.marker);
        execute(
            connection,
            sql,
            params![state, outcome, session, text, marker, self.accepted_at, rests, id],
        )
        .map(drop)
    }
}
