//! `flock` on a file that holds the owner's pid. The lock is the fact; the pid only names it.

use std::fs::{self, File, OpenOptions};
use std::io::{self, Read};
use std::os::unix::fs::{FileExt as _, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use fs2::FileExt;

use super::file::{absent_is_none, create_parent, io_error};
use crate::model::{Error, Result};

/// An exclusive lock, released and unlinked on drop, and released by the kernel on death.
#[derive(Debug)]
pub struct Lock {
    file: File,
    path: PathBuf,
}

impl Lock {
    /// Long enough to outlast any probe, so that `status` can't make a start fail.
    pub const OUTLAST_PROBES: Duration = Duration::from_millis(250);

    /// Takes the lock, trying for `patience`; `None` if someone else still holds it.
    pub fn try_acquire(path: &Path, patience: Duration) -> Result<Option<Self>> {
        create_parent(path)?;
        let file = keep_trying(path, patience, || attempt(path))?;
        Ok(file.map(|file| Self { file, path: path.to_owned() }))
    }

    /// Like [`Self::try_acquire`], for a lock that nobody should hold for long.
    pub fn acquire(path: &Path, patience: Duration) -> Result<Self> {
        Self::try_acquire(path, patience)?.ok_or_else(|| {
            Error::unavailable(format!(
                "{} is still locked by another process; try again",
                path.display()
            ))
        })
    }

    /// Writes this process's pid into the file, for [`Self::holder`] to report.
    pub fn sign(&self) -> Result<()> {
        let pid = format!("{}\n", std::process::id());
        let written = self
            .file
            .write_all_at(pid.as_bytes(), 0)
            .and_then(|()| self.file.set_len(pid.len() as u64));
        written.map_err(|error| io_error("write", &self.path, &error))
    }

    /// Who holds the lock: `None` if nobody, pid 0 if the file doesn't say. Changes nothing on disk.
    pub fn holder(path: &Path) -> Result<Option<u32>> {
        let probe = || -> io::Result<Option<u32>> {
            let Some(mut file) = absent_is_none(File::open(path))? else {
                return Ok(None);
            };
            if took(FileExt::try_lock_shared(&file))? {
                return FileExt::unlock(&file).map(|()| None);
            }
            let mut pid = Vec::new();
            file.read_to_end(&mut pid)?;
            Ok(Some(String::from_utf8_lossy(&pid).trim().parse().unwrap_or(0)))
        };
        probe().map_err(|error| io_error("probe", path, &error))
    }

    /// Whether the file was removed or replaced, after which nobody can see that it is held.
    pub fn is_lost(&self) -> bool {
        !is_at(&self.file, &self.path).unwrap_or(false)
    }
}

/// Locks a folder until the result is dropped. That takes no room, and no writable disk.
pub fn on_folder(dir: &Path, patience: Duration) -> Result<Option<File>> {
    keep_trying(dir, patience, || {
        let folder = File::open(dir)?;
        Ok(took(FileExt::try_lock_exclusive(&folder))?.then_some(folder))
    })
}

fn keep_trying(
    path: &Path,
    patience: Duration,
    attempt: impl Fn() -> io::Result<Option<File>>,
) -> Result<Option<File>> {
    let deadline = Instant::now() + patience;
    let mut pause = Duration::from_micros(200);
    loop {
        let file = attempt().map_err(|error| io_error("lock", path, &error))?;
        if file.is_some() || Instant::now() >= deadline {
            return Ok(file);
        }
        std::thread::sleep(pause);
        pause = (pause * 2).min(Duration::from_millis(10));
    }
}

fn attempt(path: &Path) -> io::Result<Option<File>> {
    let mut options = OpenOptions::new();
    options.write(true).create(true).truncate(false).mode(0o600);
    // Some locks lie in a checkout, where an agent can put a link or a pipe in their place.
    options.custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK);
    loop {
        let file = options.open(path)?;
        if !took(FileExt::try_lock_exclusive(&file))? {
            return Ok(None);
        }
        // The last holder may have unlinked it between our open and our lock.
        if is_at(&file, path)? {
            return Ok(Some(file));
        }
    }
}

fn took(attempt: io::Result<()>) -> io::Result<bool> {
    match attempt {
        Err(error) if error.kind() == io::ErrorKind::WouldBlock => Ok(false),
        other => other.map(|()| true),
    }
}

fn is_at(file: &File, path: &Path) -> io::Result<bool> {
    let held = file.metadata()?;
    let named = absent_is_none(fs::symlink_metadata(path))?;
    Ok(named.is_some_and(|named| (named.dev(), named.ino()) == (held.dev(), held.ino())))
}

impl Drop for Lock {
    fn drop(&mut self) {
        // Neither failure matters: a leftover file reads as free, and closing unlocks too.
        // Unlocking now keeps a child between fork and exec from holding the lock on.
        if !self.is_lost() {
            fs::remove_file(&self.path).ok();
        }
        FileExt::unlock(&self.file).ok();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn liveness_is_the_lock_and_not_the_file() {
        let dir = tempfile::tempdir().unwrap();
        let path = dir.path().join("poll.pid");
        assert_eq!(Lock::holder(&path).unwrap(), None);
        assert!(!path.exists(), "a probe creates nothing");

        fs::write(&path, "123456789\n").unwrap();
        assert_eq!(Lock::holder(&path).unwrap(), None);
        assert!(path.exists(), "a probe removes nothing");

        let lock = Lock::acquire(&path, Lock::OUTLAST_PROBES).unwrap();
        lock.sign().unwrap();
        assert_eq!(Lock::holder(&path).unwrap(), Some(std::process::id()));
        assert!(Lock::try_acquire(&path, Duration::ZERO).unwrap().is_none());
        drop(lock);
        assert!(!path.exists());
    }
}
