//! One writer at a time in a checkout, and in a shared clone.

use std::path::Path;
use std::time::{Duration, Instant};

use super::place::{self, Place};
use crate::config::Config;
use crate::model::{Event, ItemRef, Result, digest};
use crate::store::Store;
use crate::store::lock::Lock;
use crate::sys::folder_job;
use crate::sys::git::Git;
use crate::sys::process::{CANCEL_CHECK, unless_cancelled};

pub struct Locks<'a> {
    pub config: &'a Config,
    pub item: &'a ItemRef,
    pub place: &'a Place,
    pub is_cancelled: &'a dyn Fn() -> bool,
}

impl Locks<'_> {
    pub fn checkout(&self) -> Result<Lock> {
        self.take(&self.item.key(), &self.place.checkout)
    }

    /// Taken after the checkout's lock, around anything that changes the shared clone.
    pub fn shared_clone(&self) -> Result<Lock> {
        self.take(&self.item.repo.key(), &self.place.clone)
    }

    /// Removes git's own lock files, where the git that made them has died.
    pub fn mend(&self, git: &Git, store: &Store) -> Result<()> {
        let Place { checkout, clone, .. } = self.place;
        let Some(dir) = [checkout, clone].into_iter().find(|dir| place::is_sound(dir)) else {
            return Ok(());
        };
        for path in git.remove_stale_locks(dir)? {
            store.emit(Event::warning("workspace.unlocked").item(self.item).with("path", path));
        }
        Ok(())
    }

    /// A holder that dies frees the lock, but the clone or setup that it began runs on.
    fn take(&self, key: &str, folder: &Path) -> Result<Lock> {
        // Under the workspace root, because several instances may share one.
        let lock = self.wait_for(&self.place.root.join(format!(".locks/{}.lock", digest(key))))?;
        folder_job::end_leftovers(self.config, folder)?;
        unless_cancelled(self.is_cancelled)?;
        Ok(lock)
    }

    fn wait_for(&self, path: &Path) -> Result<Lock> {
        let patience = Duration::from_secs(self.config.routing.workspace.timeout_seconds);
        let began = Instant::now();
        while began.elapsed() < patience {
            if let Some(lock) = Lock::try_acquire(path, CANCEL_CHECK)? {
                return Ok(lock);
            }
            unless_cancelled(self.is_cancelled)?;
        }
        Lock::acquire(path, Duration::ZERO)
    }
}
