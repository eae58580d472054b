//! Who waits for which ticket.

use super::connection::Db;
use super::sql::{all, parsed_column};
use crate::model::{ItemRef, Result, Time};

impl Db {
    /// The items that want the news of this ticket.
    pub fn waiters(&self, ticket: &ItemRef) -> Result<Vec<ItemRef>> {
        let sql = "SELECT DISTINCT item FROM awaited_anywhere WHERE ticket = ?";
        let each = |row: &rusqlite::Row| parsed_column(row, 0);
        self.read(|connection| all(connection, sql, [ticket.to_string()], each))
    }

    /// Each item that `ticket` holds back, directly or through others, with its blocker on the way.
    pub fn held_back_by(&self, ticket: &ItemRef) -> Result<Vec<(ItemRef, ItemRef)>> {
        let sql = "WITH RECURSIVE behind (item, ticket) AS (
                       SELECT item, ticket FROM awaited_anywhere WHERE ticket = ? AND blocks
                       UNION SELECT awaited.item, awaited.ticket FROM behind
                       JOIN awaited_anywhere AS awaited ON awaited.ticket = behind.item WHERE blocks
                   ) SELECT item, ticket FROM behind";
        let each = |row: &rusqlite::Row| Ok((parsed_column(row, 0)?, parsed_column(row, 1)?));
        self.read(|connection| all(connection, sql, [ticket.to_string()], each))
    }

    /// Every ticket that holds an item of this machine back.
    pub fn blockers(&self) -> Result<Vec<ItemRef>> {
        let sql = "SELECT DISTINCT ticket FROM awaited WHERE blocks";
        self.read(|connection| all(connection, sql, [], |row| parsed_column(row, 0)))
    }

    /// The items whose second look at their blockers is due, and since when.
    pub fn second_looks(&self, by: Time) -> Result<Vec<(ItemRef, i64)>> {
        let sql = "SELECT item, second_look FROM items WHERE second_look <= ?";
        let each = |row: &rusqlite::Row| Ok((parsed_column(row, 0)?, row.get(1)?));
        self.read(|connection| all(connection, sql, [by.seconds()], each))
    }
}
