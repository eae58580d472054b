//! What has been accepted here, and waits to be published to the cluster.

use rusqlite::Connection;
use serde::{Deserialize, Serialize};

use super::connection::{Db, Durability};
use super::sql::{Sql, all, execute, json_column, time_column, to_json};
use crate::model::cluster::Addressed;
use crate::model::{ItemRef, Origin, Result, Row, Time};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Relayed {
    Activity(Box<Addressed>),
    /// An entry that every member is to have. It follows the activities that it has moved past.
    Cursor {
        space: String,
        key: String,
        value: String,
    },
}

impl Relayed {
    /// What stands for a row that has reached no agent, unless the-loop itself made that.
    pub(super) fn instead_of(lane: &ItemRef, row: Row) -> Option<Self> {
        let Row { activity, state, .. } = row;
        let is_owed = state.is_undelivered() && activity.origin != Origin::Internal;
        let addressed = Addressed { lane: lane.clone(), key: activity.key.clone(), activity };
        is_owed.then(|| Self::Activity(Box::new(addressed)))
    }
}

pub(super) fn insert(
    connection: &Connection,
    source: Option<&ItemRef>,
    relayed: &Relayed,
) -> Sql<()> {
    let name = match relayed {
        Relayed::Activity(_) => None,
        Relayed::Cursor { space, key, .. } => Some(format!("{space} {key}")),
    };
    let sql = "INSERT OR REPLACE INTO relay (source, name, body, accepted_at, follows)
               VALUES (?1, ?2, ?3, ?4, (SELECT changes FROM held WHERE lane = ?1))";
    let source = source.map(ItemRef::to_string);
    execute(connection, sql, (source, name, to_json(relayed)?, Time::now().millis())).map(drop)
}

pub(super) fn from_lane(connection: &Connection, source: &str) -> Sql<Vec<Relayed>> {
    let sql = "SELECT body FROM relay WHERE source = ? ORDER BY id";
    all(connection, sql, [source], |row| json_column(row, 0))
}

impl Db {
    /// The oldest `limit` that may go, each with its id.
    pub fn to_relay(&self, limit: u32) -> Result<Vec<(i64, Relayed)>> {
        let sql = "SELECT id, body FROM relay
                   WHERE NOT EXISTS (SELECT 1 FROM held WHERE lane = source AND saved < follows)
                   ORDER BY id LIMIT ?";
        let each = |row: &rusqlite::Row| Ok((row.get(0)?, json_column(row, 1)?));
        self.read(|connection| all(connection, sql, [limit], each))
    }

    pub fn relayed(&self, id: i64) -> Result<()> {
        self.write(Durability::Process, |transaction| {
            let sql = "UPDATE held SET changes = changes + 1
                       WHERE lane = (SELECT source FROM relay WHERE id = ?)";
            execute(transaction, sql, [id])?;
            execute(transaction, "DELETE FROM relay WHERE id = ?", [id]).map(drop)
        })
    }

    /// How many activities wait, and since when.
    pub fn relay_backlog(&self) -> Result<(u32, Option<Time>)> {
        let sql = "SELECT count(*), min(accepted_at) FROM relay WHERE name IS NULL";
        let each = |row: &rusqlite::Row| Ok((row.get(0)?, time_column(row, 1)?));
        self.read(|connection| connection.query_row(sql, [], each))
    }
}
