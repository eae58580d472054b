//! A named pipe by which any process wakes one that waits for it.

use std::fs::{File, OpenOptions};
use std::io::{self, Read, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::{CWD, Mode, mkfifoat};
use rustix::io::Errno;

use super::file::{self, io_error};
use crate::model::{Context, Result};

/// Never blocks. With no pipe nobody waits, and a full one will wake its reader anyway.
pub fn wake(path: &Path) {
    open(path).and_then(|mut pipe| pipe.write(b".")).unwrap_or_default();
}

/// Opened for both, so that neither end misses the other.
fn open(path: &Path) -> io::Result<File> {
    OpenOptions::new().read(true).write(true).custom_flags(libc::O_NONBLOCK).open(path)
}

pub struct Pipe(File);

impl Pipe {
    pub fn create(path: &Path) -> Result<Self> {
        file::create_parent(path)?;
        file::remove(path)?;
        let made = mkfifoat(CWD, path, Mode::RUSR | Mode::WUSR).map_err(io::Error::from);
        made.and_then(|()| open(path)).map(Self).map_err(|error| io_error("create", path, &error))
    }

    /// Waits up to `patience`, unless it has been woken since the last call.
    pub fn wait(&self, patience: Duration) -> Result<()> {
        let patience = Timespec::try_from(patience).context(|| "wait for a wake-up")?;
        match poll(&mut [PollFd::new(&self.0, PollFlags::IN)], Some(&patience)) {
            Ok(0) | Err(Errno::INTR) => Ok(()),
            Ok(_) => (&self.0).read(&mut [0; 4096]).map(drop).context(|| "read a wake-up"),
            Err(error) => Err(error).context(|| "wait for a wake-up"),
        }
    }
}
