//! The JSON records of work items, one file each, in the Python release's names and shapes.

mod index;
mod item;
mod session;

use std::marker::PhantomData;
use std::path::{Path, PathBuf};
use std::time::Duration;

pub use item::{Collaborator, Control, Ended, ItemRecord};
use serde::Serialize;
use serde::de::DeserializeOwned;
pub use session::{Endpoint, SessionRecord, SessionStatus};

use super::file::{self, Stored};
use super::lock::Lock;
use crate::model::{Error, ItemRef, Result, digest};

const WRITE_PATIENCE: Duration = Duration::from_secs(10);

pub trait Record: Clone + PartialEq + Serialize + DeserializeOwned {
    fn blank(item: &ItemRef) -> Self;
    fn item(&self) -> &ItemRef;
    /// An empty record has no file.
    fn is_empty(&self) -> bool;
    /// Whether a later release wrote it, in a format that this one must not rewrite.
    fn is_newer(&self) -> bool {
        false
    }
}

/// A folder of records of one type.
pub struct Records<R> {
    dir: PathBuf,
    locks: PathBuf,
    of: PhantomData<R>,
}

/// Every record that could be read, and why the others couldn't.
pub struct Listing<R> {
    pub records: Vec<R>,
    pub unreadable: Vec<(PathBuf, Error)>,
}

impl<R: Record> Records<R> {
    pub fn new(dir: PathBuf, locks: PathBuf) -> Self {
        Self {
            dir,
            locks,
            of: PhantomData,
        }
    }

    /// The item's record; a blank one if it has none.
    pub fn get(&self, item: &ItemRef) -> Result<R> {
        match self.locate(item)? {
            (_, Stored::Absent) => Ok(R::blank(item)),
            (path, Stored::Sound(record)) => known_format(record, &path),
            (_, Stored::Damaged(error)) => Err(error),
        }
    }

    /// Changes the record under its lock. Nothing is written if `change` fails or changes nothing.
    pub fn update<T>(&self, item: &ItemRef, change: impl FnOnce(&mut R) -> Result<T>) -> Result<T> {
        let _writing = self.lock(item)?;
        let (path, stored) = self.locate(item)?;
        let before = match stored {
            Stored::Sound(record) => known_format(record, &path)?,
            Stored::Absent | Stored::Damaged(_) => {
                file::read_json_or_set_aside(&path)?.unwrap_or_else(|| R::blank(item))
            }
        };
        let mut after = before.clone();
        let value = change(&mut after)?;
        if after.is_empty() {
            file::remove(&path)?;
        } else if after != before {
            file::write_json(&path, &after)?;
        }
        Ok(value)
    }

    pub fn remove(&self, item: &ItemRef) -> Result<()> {
        self.update(item, |record| {
            *record = R::blank(item);
            Ok(())
        })
    }

    /// Sets the item's record aside if it is damaged, and returns what was wrong with it.
    pub fn set_aside_if_damaged(&self, item: &ItemRef) -> Result<Option<Error>> {
        let (_, Stored::Damaged(damage)) = self.locate(item)? else {
            return Ok(None);
        };
        self.update(item, |_| Ok(Some(damage)))
    }

    /// All records, in the order of their items.
    pub fn list(&self) -> Result<Listing<R>> {
        let mut listing = Listing {
            records: Vec::new(),
            unreadable: Vec::new(),
        };
        for (path, read) in self.files()? {
            match read {
                Ok(record) => listing.records.push(record),
                Err(error) => listing.unreadable.push((path, error)),
            }
        }
        listing
            .records
            .sort_by_cached_key(|record: &R| (record.item().repo.key(), record.item().number));
        Ok(listing)
    }

    fn files(&self) -> Result<impl Iterator<Item = (PathBuf, Result<R>)>> {
        let names = file::list(&self.dir)?
            .into_iter()
            .filter(|name| is_record_name(name));
        Ok(names.filter_map(|name| {
            let path = self.dir.join(name);
            let read = file::read_json(&path)
                .transpose()?
                .and_then(|record| known_format(record, &path));
            Some((path, read))
        }))
    }

    /// The item's file, or where a new one goes: under its plain slug, in any letter case,
    /// unless another item has that.
    fn locate(&self, item: &ItemRef) -> Result<(PathBuf, Stored<R>)> {
        let unique = self.dir.join(format!("{}.json", item.unique_slug()));
        let stored = file::inspect_json(&unique)?;
        if !matches!(stored, Stored::Absent) {
            return Ok((unique, stored));
        }
        let mut name = format!("{}.json", item.slug());
        if !self.dir.join(&name).exists() {
            let respelled = file::list(&self.dir)?
                .into_iter()
                .find(|other| other.eq_ignore_ascii_case(&name));
            name = respelled.unwrap_or(name);
        }
        let plain = self.dir.join(name);
        Ok(match file::inspect_json::<R>(&plain)? {
            Stored::Sound(record) if record.item() != item => (unique, Stored::Absent),
            stored => (plain, stored),
        })
    }

    /// Items whose slugs collide share a lock, so they can't both claim the plain name.
    fn lock(&self, item: &ItemRef) -> Result<Lock> {
        let name = digest(&format!(
            "{}/{}",
            self.dir.display(),
            item.slug().to_ascii_lowercase()
        ));
        Lock::acquire(
            &self.locks.join(format!("record-{name}.lock")),
            WRITE_PATIENCE,
        )
    }
}

fn known_format<R: Record>(record: R, path: &Path) -> Result<R> {
    if record.is_newer() {
        return Err(Error::failed(format!(
            "{} is from a newer the-loop; upgrade this one",
            path.display()
        )));
    }
    Ok(record)
}

/// `github-…-<digits>.json`. Records of other trackers are left alone.
fn is_record_name(name: &str) -> bool {
    let number = name
        .strip_suffix(".json")
        .and_then(|slug| slug.rsplit('-').next());
    name.starts_with("github-") && number.is_some_and(|number| number.parse::<u64>().is_ok())
}

#[cfg(test)]
mod tests;
