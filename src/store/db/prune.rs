//! Keeps the database bounded without letting an old activity in a second time.

use std::time::Duration;

use rusqlite::Connection;

use super::{Db, Durability, Sql, all, entries, execute};
use crate::model::{Result, Time};

/// Finished rows are history for `inbox list --all` and `why`; their keys do the deduping.
const FINISHED_ROWS_KEPT: u32 = 2000;
/// Well past the week in which GitHub can redeliver.
const KEYS_KEPT: Duration = Duration::from_secs(30 * 86_400);

const SPACE: &str = "inbox";
const HORIZON: &str = "horizon";

/// The time of the newest key that was forgotten. Nothing that old is accepted.
pub(super) fn horizon(connection: &Connection) -> Sql<Time> {
    Ok(Time::from_millis(
        entries::get(connection, SPACE, HORIZON)?.unwrap_or(i64::MIN),
    ))
}

impl Db {
    pub fn prune(&self, now: Time) -> Result<()> {
        let cutoff = (now - KEYS_KEPT).millis();
        self.write(Durability::Process, |transaction| {
            let sql = "DELETE FROM inbox WHERE state = 'done' AND id <=
                       (SELECT id FROM inbox WHERE state = 'done' ORDER BY id DESC LIMIT 1 OFFSET ?)";
            execute(transaction, sql, [FINISHED_ROWS_KEPT])?;

            let sql = "DELETE FROM seen WHERE at < ? RETURNING at";
            let forgotten: Vec<i64> = all(transaction, sql, [cutoff], |row| row.get(0))?;
            if let Some(&newest) = forgotten.iter().max() {
                let sql = "INSERT INTO entries (space, key, value) VALUES (?1, ?2, ?3)
                           ON CONFLICT DO UPDATE SET value = max(CAST(value AS INTEGER), ?3)";
                execute(transaction, sql, (SPACE, HORIZON, newest))?;
            }
            Ok(())
        })
    }
}
