//! The event log: one JSON object a line, appended by every process and rotated by size.
//!
//! A [`Cursor`] counts the bytes ever logged. A rotated file is named after the cursor of its
//! first byte, so one rename rotates the log and every cursor stays valid.

mod index;
mod read;
mod record;
mod segment;
#[cfg(test)]
mod tests;

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::{FileExt as _, MetadataExt, OpenOptionsExt};
use std::path::PathBuf;

use fs2::FileExt;

pub use read::Gap;
pub use record::{Filter, Record};
pub use segment::Cursor;

use super::file::{self, absent_is_none, io_error};
use crate::model::{Event, Result};

const ROTATED_FILES_KEPT: usize = 4;

/// Every type of event with what it means, in order of name.
pub fn types() -> impl Iterator<Item = (&'static str, &'static str)> {
    include_str!("types.txt").lines().filter_map(|line| line.split_once("  "))
}

#[derive(Clone, Debug)]
pub struct EventLog {
    path: PathBuf,
    enabled: bool,
    rotate_at: u64,
    /// The folder of its index, if it may have one.
    index: Option<PathBuf>,
}

impl EventLog {
    /// Touches no file. A log that isn't enabled can still be read.
    pub fn new(path: PathBuf, enabled: bool) -> Self {
        Self { path, enabled, rotate_at: segment::ROTATE_AT_BYTES, index: None }
    }

    /// Lets those who read a work item's events keep an index in this folder.
    pub fn indexed_in(self, dir: PathBuf) -> Self {
        Self { index: Some(dir), ..self }
    }

    pub fn append(&self, source: &str, events: &[Event]) -> Result<()> {
        if !self.enabled || events.is_empty() {
            return Ok(());
        }
        let lines =
            String::from_iter(events.iter().map(|it| Record::stamp(source, it).line() + "\n"));
        let written = match self.write(&lines) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                file::create_parent(&self.path)?;
                self.write(&lines)
            }
            written => written,
        };
        let size = written.map_err(|error| io_error("append to", &self.path, &error))?;
        if size >= self.rotate_at {
            self.rotate()?;
        }
        Ok(())
    }

    /// Appends in one write and returns the file's size. Writers share the lock, so one that is
    /// stopped holds up nothing but rotation.
    fn write(&self, lines: &str) -> io::Result<u64> {
        loop {
            let mut options = File::options();
            let mut file =
                options.read(true).append(true).create(true).mode(0o600).open(&self.path)?;
            FileExt::lock_shared(&file)?;
            let Some(size) = self.size_if_current(&file)? else {
                continue;
            };
            if ends_mid_line(&file, size)? {
                file.write_all(format!("\n{lines}").as_bytes())?;
            } else {
                file.write_all(lines.as_bytes())?;
            }
            return Ok(size + lines.len() as u64);
        }
    }

    /// `None` if the file was rotated after it was opened.
    fn size_if_current(&self, file: &File) -> io::Result<Option<u64>> {
        let opened = file.metadata()?;
        let named = absent_is_none(fs::metadata(&self.path))?;
        Ok(named.filter(|named| named.ino() == opened.ino()).map(|named| named.len()))
    }

    /// Leaves the job to the next append if anyone else is writing.
    fn rotate(&self) -> Result<()> {
        let failed = |error| io_error("rotate", &self.path, &error);
        let Some(current) = absent_is_none(File::open(&self.path)).map_err(failed)? else {
            return Ok(());
        };
        match FileExt::try_lock_exclusive(&current) {
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => return Ok(()),
            locked => locked.map_err(failed)?,
        }
        if self.size_if_current(&current).map_err(failed)?.is_none_or(|size| size < self.rotate_at)
        {
            return Ok(());
        }
        let rotated = segment::rotated(&self.path).map_err(failed)?;
        let start = rotated.last().map_or(0, segment::Segment::end);
        fs::rename(&self.path, segment::rotated_path(&self.path, start)).map_err(failed)?;
        for old in rotated.iter().rev().skip(ROTATED_FILES_KEPT - 1) {
            file::remove(&segment::rotated_path(&self.path, old.start))?;
        }
        Ok(())
    }
}

/// True after a crash or a full disk tore the last line.
fn ends_mid_line(file: &File, size: u64) -> io::Result<bool> {
    let mut last = [b'\n'];
    if size > 0 {
        file.read_at(&mut last, size - 1)?;
    }
    Ok(last != [b'\n'])
}
