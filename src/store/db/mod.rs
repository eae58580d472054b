//! `local/inbox.db`: the inbox, the outbox, dedupe keys and small entries such as cursors.

mod entries;
mod inbox;
mod outbox;
mod prune;

use std::fs::{self, OpenOptions};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard};
use std::time::Duration;

pub use entries::Entry;
pub use inbox::{LaneSummary, Row, RowState};
pub use outbox::{Destination, Parcel};
use rusqlite::config::DbConfig;
use rusqlite::{Connection, ErrorCode, OpenFlags, Transaction, TransactionBehavior};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::file;
use super::lock::Lock;
use crate::model::{Error, Result, Time, locked};

/// Each step takes the schema from its index to the next version. Released steps never change.
const MIGRATIONS: [&str; 1] = [include_str!("schema.sql")];

const BUSY_DEADLINE: Duration = Duration::from_secs(5);

type Sql<T> = rusqlite::Result<T>;

/// The database, opened on first use. Reading never creates it.
pub struct Db {
    path: PathBuf,
    open: Mutex<Option<Open>>,
    /// All but an ingress wait here first, so that an acknowledgement waits for one of them at most.
    queue: Mutex<()>,
    keys_pruned_at: Mutex<Time>,
}

struct Open {
    connection: Connection,
    /// Shows when another process has set the file aside.
    inode: u64,
    writes: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Durability {
    /// Survives the death of this process.
    Process,
    /// Survives a power cut too, along with everything committed before it.
    Disk,
}

impl Db {
    pub fn new(path: PathBuf) -> Self {
        Self {
            path,
            open: Mutex::new(None),
            queue: Mutex::default(),
            keys_pruned_at: Mutex::default(),
        }
    }

    fn await_turn(&self) -> MutexGuard<'_, Option<Open>> {
        let _next = locked(&self.queue);
        locked(&self.open)
    }

    /// Without a database yet, the answer is the default.
    fn read<T: Default>(&self, query: impl FnOnce(&Connection) -> Sql<T>) -> Result<T> {
        let mut open = self.await_turn();
        let inode = self.inode()?;
        open.take_if(|open| Some(open.inode) != inode);
        if let (None, Some(inode)) = (&*open, inode) {
            let connection = self.connect().map_err(|error| self.explain(&error))?;
            match self.version(&connection).map_err(|error| self.explain(&error))?? {
                0 => return Ok(T::default()),
                _ => *open = Some(Open { connection, inode, writes: false }),
            }
        }
        let Some(Open { connection, writes, .. }) = &*open else {
            return Ok(T::default());
        };
        let writes = *writes;
        query(connection).map_err(|error| self.fail(&mut open, &error, writes))
    }

    fn write<T>(
        &self,
        durability: Durability,
        change: impl FnOnce(&Transaction) -> Sql<T>,
    ) -> Result<T> {
        self.write_in(self.await_turn(), durability, change)
    }

    fn write_in<T>(
        &self,
        mut open: MutexGuard<Option<Open>>,
        durability: Durability,
        change: impl FnOnce(&Transaction) -> Sql<T>,
    ) -> Result<T> {
        let inode = self.inode()?;
        let mut writer = match open.take() {
            Some(open) if open.writes && Some(open.inode) == inode => open,
            _ => self.open_for_writing()?,
        };
        let outcome = transact(&mut writer.connection, durability, change);
        *open = Some(writer);
        outcome.map_err(|error| self.fail(&mut open, &error, true))
    }

    /// Opens the database for writing, so that a daemon learns at its start what would fail later.
    pub fn prepare(&self) -> Result<()> {
        self.write(Durability::Process, |_| Ok(()))
    }

    fn open_for_writing(&self) -> Result<Open> {
        let _creating = self.lock()?;
        let connection = match self.create()? {
            Err(error) if is_damage(&error) => {
                self.set_aside(&error)?;
                self.create()?
            }
            other => other,
        };
        let connection = connection.map_err(|error| self.explain(&error))?;
        Ok(Open { connection, inode: self.inode()?.unwrap_or(0), writes: true })
    }

    /// The inner result is SQLite's, so that the caller can tell damage from other faults.
    fn create(&self) -> Result<Sql<Connection>> {
        if self.inode()?.is_none() {
            // SQLite gives its side files the mode of this one. Closing a second descriptor
            // would drop SQLite's locks, so an existing file is never opened here.
            let created =
                OpenOptions::new().write(true).create_new(true).mode(0o600).open(&self.path);
            created.map_err(|error| file::io_error("create", &self.path, &error))?;
        }
        let found =
            self.connect().and_then(|connection| Ok((self.version(&connection)?, connection)));
        match found {
            Ok((version, connection)) => Ok(migrate(connection, version?)),
            Err(error) => Ok(Err(error)),
        }
    }

    fn connect(&self) -> Sql<Connection> {
        let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let connection = Connection::open_with_flags(&self.path, flags)?;
        // Closing must not write: the file may be damaged, and `status` only reads.
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
        connection.busy_timeout(BUSY_DEADLINE)?;
        connection.set_prepared_statement_cache_capacity(32);
        Ok(connection)
    }

    fn version(&self, connection: &Connection) -> Sql<Result<usize>> {
        let version: u32 = connection.pragma_query_value(None, "user_version", |row| row.get(0))?;
        Ok(match version as usize {
            known if known <= MIGRATIONS.len() => Ok(known),
            newer => Err(Error::failed(format!(
                "{} has format version {newer}, from a newer the-loop; upgrade this one",
                self.path.display()
            ))),
        })
    }

    /// A process that writes also sets a damaged database aside, so that the next call starts anew.
    fn fail(&self, open: &mut Option<Open>, error: &rusqlite::Error, writes: bool) -> Error {
        if !(writes && is_damage(error)) {
            return self.explain(error);
        }
        let damaged = open.take().map(|open| open.inode);
        let moved = self.lock().and_then(|_moving| match self.inode()? == damaged {
            true => self.set_aside(error),
            false => Ok(()),
        });
        moved.err().unwrap_or_else(|| self.explain(error))
    }

    fn set_aside(&self, damage: &rusqlite::Error) -> Result<()> {
        let kept = file::set_aside(&self.path)?;
        for suffix in ["-wal", "-shm"] {
            let side = file::with_suffix(&self.path, suffix);
            file::absent_is_none(fs::rename(&side, file::with_suffix(&kept, suffix)))
                .map_err(|error| file::io_error("set aside", &side, &error))?;
        }
        tracing::error!("{} is damaged: {damage}; kept as {}", self.path.display(), kept.display());
        Ok(())
    }

    fn lock(&self) -> Result<Lock> {
        Lock::acquire(&file::with_suffix(&self.path, ".lock"), BUSY_DEADLINE)
    }

    fn inode(&self) -> Result<Option<u64>> {
        let found = file::absent_is_none(fs::metadata(&self.path));
        Ok(found
            .map_err(|error| file::io_error("read", &self.path, &error))?
            .map(|found| found.ino()))
    }

    fn explain(&self, error: &rusqlite::Error) -> Error {
        let fix = match error.sqlite_error_code() {
            _ if is_damage(error) => {
                "; it is damaged, and the next write sets it aside and starts a new one"
            }
            Some(ErrorCode::DiskFull | ErrorCode::SystemIoFailure) => {
                "; check that its disk has free space"
            }
            Some(ErrorCode::ReadOnly | ErrorCode::CannotOpen) => {
                "; check that the state root is writable"
            }
            _ => "",
        };
        Error::failed(format!("cannot use {}: {error}{fix}", self.path.display()))
    }
}

fn is_damage(error: &rusqlite::Error) -> bool {
    matches!(error.sqlite_error_code(), Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase))
}

fn migrate(mut connection: Connection, version: usize) -> Sql<Connection> {
    connection.execute_batch(
        "PRAGMA journal_mode = WAL; PRAGMA journal_size_limit = 4194304; PRAGMA cache_size = -1024",
    )?;
    for (from, step) in MIGRATIONS.iter().enumerate().skip(version) {
        transact(&mut connection, Durability::Process, |transaction| {
            transaction.execute_batch(&format!("{step}; PRAGMA user_version = {}", from + 1))
        })?;
    }
    Ok(connection)
}

fn transact<T>(
    connection: &mut Connection,
    durability: Durability,
    change: impl FnOnce(&Transaction) -> Sql<T>,
) -> Sql<T> {
    connection.execute_batch(match durability {
        Durability::Process => "PRAGMA synchronous = NORMAL",
        Durability::Disk => "PRAGMA synchronous = FULL",
    })?;
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    let value = change(&transaction)?;
    transaction.commit()?;
    Ok(value)
}

fn to_json(value: &impl Serialize) -> Sql<String> {
    serde_json::to_string(value)
        .map_err(|error| rusqlite::Error::ToSqlConversionFailure(error.into()))
}

fn json_column<T: DeserializeOwned>(row: &rusqlite::Row, column: usize) -> Sql<T> {
    serde_json::from_str(row.get_ref(column)?.as_str()?).map_err(|error| unreadable(column, error))
}

fn unreadable(
    column: usize,
    error: impl Into<Box<dyn std::error::Error + Send + Sync>>,
) -> rusqlite::Error {
    rusqlite::Error::FromSqlConversionFailure(column, rusqlite::types::Type::Text, error.into())
}

fn all<T>(
    connection: &Connection,
    sql: &str,
    parameters: impl rusqlite::Params,
    each: impl FnMut(&rusqlite::Row) -> Sql<T>,
) -> Sql<Vec<T>> {
    connection.prepare_cached(sql)?.query_map(parameters, each)?.collect()
}

fn execute(connection: &Connection, sql: &str, parameters: impl rusqlite::Params) -> Sql<usize> {
    connection.prepare_cached(sql)?.execute(parameters)
}

#[cfg(test)]
mod tests;
