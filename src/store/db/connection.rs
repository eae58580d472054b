//! Opening the database, and starting anew when it is damaged or gone.

use std::fs::{self, OpenOptions};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard};
use std::time::{Duration, Instant};

use rusqlite::backup::Backup;
use rusqlite::config::DbConfig;
use rusqlite::{Connection, ErrorCode, OpenFlags, Params, Transaction, TransactionBehavior};

use super::migrate::{self, VERSION};
use super::sql::{Sql, execute};
use crate::model::{Error, Result, Time, crash_point, locked};
use crate::store::lock::Lock;
use crate::store::{file, pipe};

const BUSY_DEADLINE: Duration = Duration::from_secs(5);
/// Long enough for the many queries of one listing to share a copy.
const COPY_LIFE: Duration = Duration::from_secs(1);
const SIDE_FILES: [&str; 2] = ["-wal", "-shm"];
const WRITE_SETTINGS: &str =
    "PRAGMA journal_mode = WAL; PRAGMA journal_size_limit = 4194304; PRAGMA cache_size = -1024";

/// The database, opened on first use. Reading never creates it.
pub struct Db {
    pub(super) path: PathBuf,
    /// Hears of every write, as it may be one that a cluster must have.
    pipe: Option<PathBuf>,
    open: Mutex<Option<Open>>,
    /// All but an ingress wait here first, so that an acknowledgement waits for one of them at most.
    queue: Mutex<()>,
    pub(super) keys_pruned_at: Mutex<Time>,
    /// Of a database that has not been migrated yet, and when it was made.
    copy: Mutex<Option<(Connection, Instant)>>,
    /// This process was writing to a file that is no longer the database.
    is_lost: AtomicBool,
}

struct Open {
    connection: Connection,
    /// Shows when another process has set the file aside.
    inode: u64,
    writes: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Durability {
    /// Survives the death of this process.
    Process,
    /// Survives a power cut too, along with everything committed before it.
    Disk,
}

impl Db {
    pub fn new(path: PathBuf) -> Self {
        Self {
            path,
            pipe: None,
            open: Mutex::new(None),
            queue: Mutex::default(),
            keys_pruned_at: Mutex::default(),
            copy: Mutex::default(),
            is_lost: AtomicBool::default(),
        }
    }

    pub fn telling(self, pipe: PathBuf) -> Self {
        Self { pipe: Some(pipe), ..self }
    }

    fn await_turn(&self) -> MutexGuard<'_, Option<Open>> {
        let _next = locked(&self.queue);
        locked(&self.open)
    }

    /// Returns the inode of the file that is the database now.
    fn close_if_gone(&self, open: &mut Option<Open>) -> Result<Option<u64>> {
        let inode = self.inode()?;
        if open.take_if(|open| Some(open.inode) != inode).is_some_and(|gone| gone.writes) {
            self.note_loss();
        }
        Ok(inode)
    }

    fn note_loss(&self) {
        self.is_lost.store(true, Ordering::Relaxed);
        if let Err(error) = file::write_json(&self.loss_note(), &Time::now()) {
            tracing::error!("the loss of {} was not recorded: {error}", self.path.display());
        }
    }

    fn loss_note(&self) -> PathBuf {
        self.path.with_file_name("database-lost")
    }

    /// Whether this process has lost its database since the last call.
    pub fn take_loss(&self) -> bool {
        self.is_lost.swap(false, Ordering::Relaxed)
    }

    /// The file that says a database was lost while in use, and when that was.
    pub fn last_loss(&self) -> Result<Option<(PathBuf, Time)>> {
        Ok(file::read_json(&self.loss_note())?.map(|at| (self.loss_note(), at)))
    }

    /// Without a database yet, the answer is the default.
    pub(super) fn read<T: Default>(&self, query: impl FnOnce(&Connection) -> Sql<T>) -> Result<T> {
        let mut open = self.await_turn();
        let inode = self.close_if_gone(&mut open)?;
        if let (None, Some(inode)) = (&*open, inode) {
            let connection = self.connect().map_err(|error| self.explain(&error))?;
            match self.version(&connection).map_err(|error| self.explain(&error))?? {
                0 => return Ok(T::default()),
                VERSION => *open = Some(Open { connection, inode, writes: false }),
                // Not kept, since whoever migrates the file needs it to itself.
                _ => {
                    return self
                        .read_migrated(&connection, query)
                        .map_err(|error| self.explain(&error));
                }
            }
        }
        let Some(Open { connection, writes, .. }) = &*open else {
            return Ok(T::default());
        };
        let writes = *writes;
        query(connection).map_err(|error| self.fail(&mut open, &error, writes))
    }

    fn read_migrated<T>(
        &self,
        stored: &Connection,
        query: impl FnOnce(&Connection) -> Sql<T>,
    ) -> Sql<T> {
        let mut kept = locked(&self.copy);
        let copy = match kept.take().filter(|(_, made)| made.elapsed() < COPY_LIFE) {
            Some(fresh) => fresh,
            None => (migrated_copy(stored)?, Instant::now()),
        };
        query(&kept.insert(copy).0)
    }

    pub(super) fn write<T>(
        &self,
        durability: Durability,
        change: impl FnOnce(&Transaction) -> Sql<T>,
    ) -> Result<T> {
        self.write_in(self.await_turn(), durability, change)
    }

    /// One statement that a power cut may undo. Returns how many rows it has changed.
    pub(super) fn change(&self, sql: &str, parameters: impl Params) -> Result<usize> {
        self.write(Durability::Process, |transaction| execute(transaction, sql, parameters))
    }

    /// For an ingress, which does not wait behind the others.
    pub(super) fn write_first<T>(&self, change: impl FnOnce(&Transaction) -> Sql<T>) -> Result<T> {
        self.write_in(locked(&self.open), Durability::Disk, change)
    }

    fn write_in<T>(
        &self,
        mut open: MutexGuard<Option<Open>>,
        durability: Durability,
        change: impl FnOnce(&Transaction) -> Sql<T>,
    ) -> Result<T> {
        self.close_if_gone(&mut open)?;
        let mut writer = match open.take() {
            Some(open) if open.writes => open,
            _ => self.open_for_writing()?,
        };
        let outcome = transact(&mut writer.connection, durability, change);
        *open = Some(writer);
        self.pipe.iter().for_each(|path| pipe::wake(path));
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
            // Other processes may still have those of a deleted database open.
            for suffix in SIDE_FILES {
                file::remove(&file::with_suffix(&self.path, suffix))?;
            }
            // SQLite gives its side files the mode of this one. Closing a second descriptor
            // would drop SQLite's locks, so an existing file is never opened here.
            let created =
                OpenOptions::new().write(true).create_new(true).mode(0o600).open(&self.path);
            created.map_err(|error| file::io_error("create", &self.path, &error))?;
        }
        let found =
            self.connect().and_then(|connection| Ok((self.version(&connection)?, connection)));
        match found {
            Ok((version, mut connection)) => {
                let version = version?;
                match make_current(&mut connection, version) {
                    Err(error) if version < VERSION && is_busy(&error) => {
                        Err(Error::unavailable(format!(
                            "an earlier release is still using {}; run `the-loop restart`",
                            self.path.display()
                        )))
                    }
                    made => Ok(made.map(|()| connection)),
                }
            }
            Err(error) => Ok(Err(error)),
        }
    }

    fn connect(&self) -> Sql<Connection> {
        let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let connection = Connection::open_with_flags(&self.path, flags)?;
        // Closing must not write: the file may be damaged, and `status` only reads.
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
        // Otherwise a statement with `LIMIT ?` is compiled again at each use.
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
        connection.busy_timeout(BUSY_DEADLINE)?;
        connection.set_prepared_statement_cache_capacity(64);
        Ok(connection)
    }

    fn version(&self, connection: &Connection) -> Sql<Result<u32>> {
        Ok(match migrate::version(connection)? {
            known @ ..=VERSION => Ok(known),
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
        self.note_loss();
        let moved = self.lock().and_then(|_moving| match self.inode()? == damaged {
            true => self.set_aside(error),
            false => Ok(()),
        });
        moved.err().unwrap_or_else(|| self.explain(error))
    }

    fn set_aside(&self, damage: &rusqlite::Error) -> Result<()> {
        let kept = file::set_aside(&self.path)?;
        for suffix in SIDE_FILES {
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

fn is_busy(error: &rusqlite::Error) -> bool {
    error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy)
}

fn is_damage(error: &rusqlite::Error) -> bool {
    matches!(error.sqlite_error_code(), Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase))
}

/// Leaves the connection ready to write in this release's format.
fn make_current(connection: &mut Connection, version: u32) -> Sql<()> {
    if version == VERSION {
        return connection.execute_batch(WRITE_SETTINGS);
    }
    if version == 0 {
        connection.execute_batch(WRITE_SETTINGS)?;
        return transact(connection, Durability::Process, migrate::migrate);
    }
    // An earlier release that has the file open would go on writing its own format.
    connection.execute_batch("PRAGMA locking_mode = EXCLUSIVE")?;
    transact(connection, Durability::Disk, migrate::migrate)?;
    crash_point("migrated");
    connection.execute_batch("PRAGMA locking_mode = NORMAL")?;
    // The exclusive lock goes with the next transaction.
    migrate::version(connection)?;
    connection.execute_batch(WRITE_SETTINGS)
}

/// An earlier release's database as it will be once migrated, leaving the file as it is.
fn migrated_copy(stored: &Connection) -> Sql<Connection> {
    let mut copy = Connection::open_in_memory()?;
    Backup::new(stored, &mut copy)?.run_to_completion(i32::MAX, Duration::from_millis(5), None)?;
    transact(&mut copy, Durability::Process, migrate::migrate)?;
    Ok(copy)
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
