//! Each work item as one value, and the indexes that are derived from it.

use std::collections::HashMap;

use rusqlite::Connection;
use serde::de::DeserializeOwned;

use super::connection::{Db, Durability};
use super::sql::{Sql, all, execute, exists, json_column, parsed_column, to_json};
use crate::model::{ItemRef, Result, Time};

/// The items with any of the marks in the first parameter. It steps from each set of marks in use
/// to the next, so that finished items cost nothing.
macro_rules! marked {
    () => {
        "items INDEXED BY items_marks WHERE marks IN (
             WITH RECURSIVE sets (marks) AS (
                 SELECT 0 UNION ALL
                 SELECT (SELECT min(items.marks) FROM items WHERE items.marks > sets.marks)
                 FROM sets WHERE sets.marks IS NOT NULL
             ) SELECT marks FROM sets WHERE marks & ?1 <> 0
         )"
    };
}

/// An item, ready to be stored.
pub struct ItemRow {
    pub item: ItemRef,
    /// As JSON.
    pub value: String,
    pub marks: u32,
    pub sessions: Vec<SessionLink>,
    pub queue: QueueRow,
    /// Digests of what its records hold, if that is not this value.
    pub unwritten: Option<Vec<String>>,
}

pub struct SessionLink {
    /// The item itself, or one of its pull requests.
    pub session: ItemRef,
    pub agent_name: String,
    /// Whether the item's own session is live.
    pub live: bool,
}

/// What the queue asks of an item.
pub struct QueueRow {
    pub labels: Vec<String>,
    pub bumped_at: Option<i64>,
    pub second_look: Option<Time>,
    pub blockers: Vec<ItemRef>,
    pub watched: Vec<ItemRef>,
}

pub struct StoredItem<T> {
    pub value: T,
    pub unwritten: Option<Vec<String>>,
}

pub(super) fn store(connection: &Connection, row: &ItemRow) -> Sql<()> {
    let item = row.item.to_string();
    let sql = "INSERT OR REPLACE INTO items (item, marks, unwritten, value, bumped_at, second_look)
               VALUES (?, ?, ?, ?, ?, ?)";
    let unwritten = row.unwritten.as_ref().map(to_json).transpose()?;
    let QueueRow { labels, bumped_at, second_look, blockers, watched } = &row.queue;
    let second_look = second_look.map(Time::seconds);
    execute(connection, sql, (&item, row.marks, unwritten, &row.value, bumped_at, second_look))?;
    execute(connection, "DELETE FROM labels WHERE item = ?", [&item])?;
    for label in labels {
        execute(connection, "INSERT OR IGNORE INTO labels VALUES (?, ?)", (&item, label))?;
    }
    execute(connection, "DELETE FROM awaited WHERE item = ?", [&item])?;
    for ticket in blockers.iter().chain(watched) {
        let awaited = (&item, ticket.to_string(), blockers.contains(ticket));
        execute(connection, "INSERT OR IGNORE INTO awaited VALUES (?, ?, ?)", awaited)?;
    }
    execute(connection, "DELETE FROM sessions WHERE item = ?", [&item])?;
    for SessionLink { session, agent_name, live } in &row.sessions {
        let sql = "INSERT INTO sessions (item, session, name, live) VALUES (?, ?, ?, ?)";
        execute(connection, sql, (&item, session.to_string(), agent_name, live))?;
    }
    Ok(())
}

impl Db {
    pub fn item<T: DeserializeOwned>(&self, item: &ItemRef) -> Result<Option<StoredItem<T>>> {
        let sql = "SELECT value, coalesce(unwritten, 'null') FROM items WHERE item = ?";
        let each = |row: &rusqlite::Row| {
            Ok(StoredItem { value: json_column(row, 0)?, unwritten: json_column(row, 1)? })
        };
        Ok(self.read(|connection| all(connection, sql, [item.to_string()], each))?.pop())
    }

    /// The items that have any of these marks.
    pub fn marked_items<T: DeserializeOwned>(&self, marks: u32) -> Result<Vec<T>> {
        let sql = concat!("SELECT value FROM ", marked!());
        self.read(|connection| all(connection, sql, [marks], |row| json_column(row, 0)))
    }

    /// The same without their values, each with all of its marks.
    pub fn marked_refs(&self, marks: u32) -> Result<Vec<(ItemRef, u32)>> {
        let sql = concat!("SELECT item, marks FROM ", marked!());
        let each = |row: &rusqlite::Row| Ok((parsed_column(row, 0)?, row.get(1)?));
        self.read(|connection| all(connection, sql, [marks], each))
    }

    /// The same, each with a number that changes whenever it is stored.
    pub fn revisions(&self, marks: u32) -> Result<Vec<(ItemRef, i64)>> {
        // Storing an item replaces its row.
        let sql = concat!("SELECT item, rowid FROM ", marked!());
        let each = |row: &rusqlite::Row| Ok((parsed_column(row, 0)?, row.get(1)?));
        self.read(|connection| all(connection, sql, [marks], each))
    }

    /// The same, once with each of its sessions' agent names.
    pub fn agent_names(&self, marks: u32) -> Result<Vec<(ItemRef, String)>> {
        let sql = concat!(
            "SELECT item, name FROM (SELECT item FROM ",
            marked!(),
            ") CROSS JOIN sessions USING (item) WHERE name <> ''"
        );
        let each = |row: &rusqlite::Row| Ok((parsed_column(row, 0)?, row.get(1)?));
        self.read(|connection| all(connection, sql, [marks], each))
    }

    pub fn has_marked(&self, marks: u32) -> Result<bool> {
        let sql = concat!("SELECT 1 FROM ", marked!(), " LIMIT 1");
        self.read(|connection| exists(connection, sql, [marks]))
    }

    /// The items whose records are behind their last commit.
    pub fn unwritten_items(&self) -> Result<Vec<ItemRef>> {
        let sql = "SELECT item FROM items WHERE unwritten IS NOT NULL";
        self.read(|connection| all(connection, sql, [], |row| parsed_column(row, 0)))
    }

    /// The live work items of this machine that a pull request is linked to.
    pub fn owners(&self, pull: &ItemRef) -> Result<Vec<ItemRef>> {
        let sql = "SELECT item FROM sessions WHERE session = ?1 AND item <> ?1 AND live";
        let each = |row: &rusqlite::Row| parsed_column(row, 0);
        self.read(|connection| all(connection, sql, [pull.to_string()], each))
    }

    /// The work items on any member that it is linked to: the live ones, or all.
    pub fn linked_to(&self, pull: &ItemRef, only_live: bool) -> Result<Vec<ItemRef>> {
        let sql = "SELECT DISTINCT item FROM sessions_anywhere
                   WHERE session = ?1 AND item <> ?1 AND live >= ?2";
        let each = |row: &rusqlite::Row| parsed_column(row, 0);
        self.read(|connection| all(connection, sql, (pull.to_string(), only_live), each))
    }

    /// The work items that have yet to decide on an activity of this pull request.
    pub fn owners_to_be(&self, pull: &ItemRef) -> Result<Vec<ItemRef>> {
        let sql = "SELECT DISTINCT lane FROM inbox WHERE state <> 'done' AND state = 'new'
                   AND lane <> ?1 AND activity ->> 'target' = ?1 COLLATE NOCASE";
        let each = |row: &rusqlite::Row| parsed_column(row, 0);
        self.read(|connection| all(connection, sql, [pull.to_string()], each))
    }

    pub fn is_agent_name_taken(&self, name: &str) -> Result<bool> {
        let sql = "SELECT 1 FROM sessions WHERE name = ?";
        self.read(|connection| exists(connection, sql, [name]))
    }

    /// Notes that the item's records hold its value, and are these files with these stamps.
    /// An item of which nothing is left goes altogether.
    pub fn records_written(
        &self,
        item: &ItemRef,
        stamps: &[(String, String)],
        is_blank: bool,
    ) -> Result<()> {
        let item = item.to_string();
        self.write(Durability::Process, |transaction| {
            let sql = match is_blank {
                true => "DELETE FROM items WHERE item = ?",
                false => "UPDATE items SET unwritten = NULL WHERE item = ?",
            };
            execute(transaction, sql, [&item])?;
            execute(transaction, "DELETE FROM stamps WHERE item = ?", [&item])?;
            for (file, stamp) in stamps {
                let sql = "INSERT OR REPLACE INTO stamps (file, item, stamp) VALUES (?, ?, ?)";
                execute(transaction, sql, (file, &item, stamp))?;
            }
            Ok(())
        })
    }

    /// By file: its item, unparsed, and its stamp.
    pub fn stamps(&self) -> Result<HashMap<String, (String, String)>> {
        let each = |row: &rusqlite::Row| Ok((row.get(0)?, (row.get(1)?, row.get(2)?)));
        let sql = "SELECT file, item, stamp FROM stamps";
        // From a list, the map is made at its full size.
        self.read(|connection| all(connection, sql, [], each)).map(HashMap::from_iter)
    }
}
