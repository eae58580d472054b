//! What is known of a checkout that was on another machine, noted until it has been made here.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::place::Place;
use crate::model::{ItemRef, Result};
use crate::store::file::{self, io_error};
use crate::sys::git::{Position, Work};

const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
pub struct Expected {
    version: u32,
    pub position: Position,
    pub work: Option<Work>,
    #[serde(skip)]
    path: PathBuf,
}

fn note(place: &Place, item: &ItemRef) -> PathBuf {
    place.root.join(".expected").join(format!("{}.json", item.unique_slug()))
}

impl Expected {
    pub fn new(place: &Place, item: &ItemRef, position: Position, work: Option<Work>) -> Self {
        Self { version: VERSION, position, work, path: note(place, item) }
    }

    pub fn read(place: &Place, item: &ItemRef) -> Result<Option<Self>> {
        let path = note(place, item);
        match file::read_json::<Self>(&path)? {
            Some(stored) if stored.version > VERSION => Err(file::from_newer_release(&path)),
            stored => Ok(stored.map(|stored| Self { path, ..stored })),
        }
    }

    /// `from` is the bundle of its work, which is gone afterwards, and so may be at a repeat.
    pub fn write(&self, from: Option<&Path>) -> Result<()> {
        if let Some((from, work)) = from.zip(self.work.as_ref()).filter(|_| self.bundle().is_none())
        {
            copy(from, &self.bundle_of(work))?;
        }
        file::write_json(&self.path, self)?;
        from.map_or(Ok(()), file::remove)
    }

    /// `None` too once the operator has moved it away.
    pub fn bundle(&self) -> Option<(&Work, PathBuf)> {
        let work = self.work.as_ref()?;
        Some((work, self.bundle_of(work))).filter(|(_, bundle)| bundle.exists())
    }

    /// Named after what it holds, so that a later one never replaces it.
    fn bundle_of(&self, work: &Work) -> PathBuf {
        self.path.with_extension(format!("{}.bundle", work.id()))
    }

    /// The note goes first, since without its bundle it would mean that there is no work.
    pub fn remove(self) -> Result<()> {
        file::remove(&self.path)?;
        self.bundle().map_or(Ok(()), |(_, bundle)| file::remove(&bundle))
    }
}

/// A kill leaves all of it at `to`, or nothing.
pub fn copy(from: &Path, to: &Path) -> Result<()> {
    file::create_parent(to)?;
    let part = file::with_suffix(to, "~part");
    let copied = fs::copy(from, &part).and_then(|_| File::open(&part)?.sync_all());
    copied.and_then(|()| fs::rename(&part, to)).map_err(|error| io_error("copy", from, &error))
}
