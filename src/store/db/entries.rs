//! Small JSON values under a space and a key. Each module uses spaces of its own.

use rusqlite::Connection;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::connection::{Db, Durability};
use super::relay::{self, Relayed};
use super::sql::{Sql, all, execute, json_column};
use crate::model::{Context, Result};

/// A value to store in the same commit as some activities, such as the cursor that follows them.
#[derive(Clone, Debug)]
pub struct Entry {
    space: String,
    key: String,
    value: String,
    is_shared: bool,
}

impl Entry {
    pub fn new(space: &str, key: impl Into<String>, value: &impl Serialize) -> Result<Self> {
        let value =
            serde_json::to_string(value).context(|| format!("encode an entry of {space}"))?;
        Ok(Self { space: space.to_owned(), key: key.into(), value, is_shared: false })
    }

    /// In a cluster, every member is to have it.
    pub fn shared(self) -> Self {
        Self { is_shared: true, ..self }
    }

    pub(super) fn store(&self, connection: &Connection) -> Sql<()> {
        if self.is_shared {
            let Self { space, key, value, .. } = self.clone();
            relay::insert(connection, None, &Relayed::Cursor { space, key, value })?;
        }
        put(connection, &self.space, &self.key, &self.value)
    }
}

/// `value` is JSON.
pub(super) fn put(connection: &Connection, space: &str, key: &str, value: &str) -> Sql<()> {
    let sql = "INSERT OR REPLACE INTO entries (space, key, value) VALUES (?, ?, ?)";
    execute(connection, sql, (space, key, value)).map(drop)
}

pub(super) fn get<T: DeserializeOwned>(
    connection: &Connection,
    space: &str,
    key: &str,
) -> Sql<Option<T>> {
    let sql = "SELECT value FROM entries WHERE space = ? AND key = ?";
    Ok(all(connection, sql, (space, key), |row| json_column(row, 0))?.pop())
}

pub(super) fn delete(connection: &Connection, space: &str, key: &str) -> Sql<()> {
    execute(connection, "DELETE FROM entries WHERE space = ? AND key = ?", (space, key)).map(drop)
}

/// Adds to a counter, which starts at zero.
pub(super) fn count(connection: &Connection, space: &str, key: &str, by: i64) -> Sql<()> {
    let sql = "INSERT INTO entries (space, key, value) VALUES (?1, ?2, ?3)
               ON CONFLICT DO UPDATE SET value = value + ?3";
    execute(connection, sql, (space, key, by)).map(drop)
}

impl Db {
    pub fn get<T: DeserializeOwned>(&self, space: &str, key: &str) -> Result<Option<T>> {
        self.read(|connection| get(connection, space, key))
    }

    /// Every key and value of a space, in key order.
    pub fn scan<T: DeserializeOwned>(&self, space: &str) -> Result<Vec<(String, T)>> {
        let sql = "SELECT key, value FROM entries WHERE space = ? ORDER BY key";
        self.read(|connection| {
            all(connection, sql, [space], |row| Ok((row.get(0)?, json_column(row, 1)?)))
        })
    }

    pub fn put(&self, space: &str, key: &str, value: &impl Serialize) -> Result<()> {
        self.put_entry(&Entry::new(space, key, value)?)
    }

    pub fn put_entry(&self, entry: &Entry) -> Result<()> {
        self.write(Durability::Process, |transaction| entry.store(transaction))
    }

    pub fn delete(&self, space: &str, key: &str) -> Result<()> {
        self.write(Durability::Process, |transaction| delete(transaction, space, key))
    }
}
