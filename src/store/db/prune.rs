//! Keeps the database bounded without letting an old activity in a second time.

use std::time::Duration;

use rusqlite::Connection;

use super::connection::{Db, Durability};
use super::entries;
use super::sql::{Sql, all, execute};
use crate::model::{Result, Time, locked};

/// Finished rows are history for `inbox list --all` and `why`; their keys do the deduping.
const FINISHED_ROWS_KEPT: u32 = 2000;
/// Well past the week in which GitHub can redeliver.
const KEYS_KEPT: Duration = Duration::from_secs(30 * 86_400);
/// Finding the old keys reads them all.
const KEYS_PRUNED_EVERY: Duration = Duration::from_secs(3600);
const ROWS_PRUNED_EVERY: i64 = 1000;

const SPACE: &str = "inbox";
const HORIZON: &str = "horizon";

/// The time of the newest key that was forgotten. Nothing that old is accepted.
pub(super) fn horizon(connection: &Connection) -> Sql<Time> {
    Ok(Time::from_millis(entries::get(connection, SPACE, HORIZON)?.unwrap_or(i64::MIN)))
}

/// Prunes as rows come in, since a flood would outrun any timer and the file never shrinks.
pub(super) fn keep_pace(connection: &Connection, newest_id: i64) -> Sql<()> {
    match newest_id % ROWS_PRUNED_EVERY {
        0 => finished_rows(connection),
        _ => Ok(()),
    }
}

fn finished_rows(connection: &Connection) -> Sql<()> {
    let sql = "DELETE FROM inbox WHERE state = 'done' AND id <=
               (SELECT id FROM inbox WHERE state = 'done' ORDER BY id DESC LIMIT 1 OFFSET ?)";
    execute(connection, sql, [FINISHED_ROWS_KEPT]).map(drop)
}

impl Db {
    pub fn prune(&self, now: Time) -> Result<()> {
        let cutoff = (now - KEYS_KEPT).millis();
        self.write(Durability::Process, |transaction| {
            finished_rows(transaction)?;
            let mut pruned_at = locked(&self.keys_pruned_at);
            if (*pruned_at..*pruned_at + KEYS_PRUNED_EVERY).contains(&now) {
                return Ok(());
            }
            *pruned_at = now;
            execute(transaction, "DELETE FROM held_keys WHERE at < ?", [cutoff])?;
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
