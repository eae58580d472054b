//! What steps have left to be done on this machine.

use rusqlite::Connection;
use serde::de::DeserializeOwned;

use super::connection::{Db, Durability};
use super::sql::{Sql, all, execute, json_column, parsed_column};
use crate::model::{ItemRef, Result, Time};

pub struct TaskRow<T> {
    pub id: i64,
    pub item: ItemRef,
    /// The same at every try.
    pub key: String,
    pub task: T,
    pub attempts: u32,
    pub due_at: Time,
    /// Why the last try failed.
    pub error: String,
}

impl<T> TaskRow<T> {
    /// One that has not been tried waits only for those before it.
    pub fn is_due(&self) -> bool {
        self.attempts == 0 || self.due_at <= Time::now()
    }
}

pub(super) fn insert(connection: &Connection, item: &ItemRef, key: &str, task: &str) -> Sql<()> {
    let sql = "INSERT INTO tasks (item, key, task, due_at) VALUES (?, ?, ?, ?)";
    execute(connection, sql, (item.to_string(), key, task, Time::now().millis())).map(drop)
}

pub(super) fn delete(connection: &Connection, id: i64) -> Sql<()> {
    execute(connection, "DELETE FROM tasks WHERE id = ?", [id]).map(drop)
}

impl Db {
    /// The tasks of one item, or of all, in order.
    pub fn tasks<T: DeserializeOwned>(&self, item: Option<&ItemRef>) -> Result<Vec<TaskRow<T>>> {
        let sql = "SELECT id, item, key, task, attempts, due_at, error FROM tasks
                   WHERE ?1 IS NULL OR item = ?1 ORDER BY id";
        let each = |row: &rusqlite::Row| {
            Ok(TaskRow {
                id: row.get(0)?,
                item: parsed_column(row, 1)?,
                key: row.get(2)?,
                task: json_column(row, 3)?,
                attempts: row.get(4)?,
                due_at: Time::from_millis(row.get(5)?),
                error: row.get(6)?,
            })
        };
        self.read(|connection| all(connection, sql, [item.map(ItemRef::to_string)], each))
    }

    pub fn finish_task(&self, id: i64) -> Result<()> {
        self.write(Durability::Process, |transaction| delete(transaction, id))
    }

    /// The item's later tasks wait for this one, and so fall due with it.
    pub fn hold_tasks_behind(&self, item: &ItemRef, id: i64) -> Result<()> {
        let sql = "UPDATE tasks SET due_at = max(due_at, coalesce((SELECT due_at FROM tasks WHERE id = ?2), 0))
                   WHERE item = ?1 AND id > ?2";
        self.change(sql, (item.to_string(), id)).map(drop)
    }

    pub fn save_task<T>(&self, row: &TaskRow<T>) -> Result<()> {
        let sql = "UPDATE tasks SET attempts = ?, due_at = ?, error = ? WHERE id = ?";
        let parameters = (row.attempts, row.due_at.millis(), &row.error, row.id);
        self.change(sql, parameters).map(drop)
    }
}
