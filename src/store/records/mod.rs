//! The JSON records of work items, one file each, in the Python release's names and shapes.

mod index;
mod item;
mod session;
mod survey;

use std::collections::BTreeSet;
use std::marker::PhantomData;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

pub use item::{Collaborator, Control, Ended, ItemRecord};
use serde::Serialize;
use serde::de::DeserializeOwned;
pub use session::{Endpoint, SessionRecord, SessionStatus};
pub use survey::Mark;
use survey::{Marks, Stamp, Survey};

use super::file::{self, Stored};
use super::lock::Lock;
use crate::model::{Error, ItemRef, Result, digest, locked};

const WRITE_PATIENCE: Duration = Duration::from_secs(10);

pub trait Record: Clone + PartialEq + Serialize + DeserializeOwned {
    fn blank(item: &ItemRef) -> Self;
    fn item(&self) -> &ItemRef;
    fn marks(&self) -> Marks;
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
    summary: PathBuf,
    /// The folder as it was when this process last brought the summary up to date.
    summarised: Mutex<Option<Stamp>>,
    /// How the folder's names spell their repositories, and the folder as it was then.
    spellings: Mutex<(Option<Stamp>, BTreeSet<String>)>,
    frozen: Option<OnceLock<Result<Arc<Survey>>>>,
    of: PhantomData<R>,
}

impl<R: Record> Records<R> {
    pub fn new(dir: PathBuf, locks: PathBuf, summary: PathBuf) -> Self {
        Self {
            dir,
            locks,
            summary,
            summarised: Mutex::default(),
            spellings: Mutex::default(),
            frozen: None,
            of: PhantomData,
        }
    }

    /// The same folder, surveyed only once.
    pub fn frozen(&self) -> Self {
        Self {
            frozen: Some(OnceLock::new()),
            ..Self::new(self.dir.clone(), self.locks.clone(), self.summary.clone())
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

    /// The readable records, in the order of their items. A survey says why the others aren't.
    pub fn list(&self) -> Result<Vec<R>> {
        let readable = self.files()?.filter_map(|(_, read)| read.ok());
        Ok(in_order(readable.collect()))
    }

    fn files(&self) -> Result<impl Iterator<Item = (PathBuf, Result<R>)>> {
        let names = file::list(&self.dir)?.into_iter().filter(|name| is_record_name(name));
        Ok(names.filter_map(|name| Some((self.dir.join(&name), self.read(&name)?))))
    }

    /// `None` if the file is gone.
    fn read(&self, name: &str) -> Option<Result<R>> {
        let path = self.dir.join(name);
        let read = file::read_json(&path).transpose()?;
        Some(read.and_then(|record| known_format(record, &path)))
    }

    /// The item's file, or where a new one goes: under its plain slug, in any letter case,
    /// unless another item has that.
    fn locate(&self, item: &ItemRef) -> Result<(PathBuf, Stored<R>)> {
        let unique = self.dir.join(format!("{}.json", item.unique_slug()));
        let stored = file::inspect_json(&unique)?;
        if !matches!(stored, Stored::Absent) {
            return Ok((unique, stored));
        }
        let mut plain = self.dir.join(format!("{}.json", item.slug()));
        if !plain.exists() {
            plain = self.respelled(item)?.unwrap_or(plain);
        }
        Ok(match file::inspect_json::<R>(&plain)? {
            Stored::Sound(record) if record.item() != item => (unique, Stored::Absent),
            stored => (plain, stored),
        })
    }

    /// The file under the item's plain slug in another letter case. The folder is listed only
    /// when it has changed, since each activity of an item without a record asks this.
    fn respelled(&self, item: &ItemRef) -> Result<Option<PathBuf>> {
        let (listed, spellings) = &mut *locked(&self.spellings);
        let folder = self.folder_stamp();
        if folder.is_none() || folder != *listed {
            let names = file::list(&self.dir)?;
            *spellings = names.iter().map(|name| stem(name).to_owned()).collect();
            *listed = folder;
        }
        let slug = item.slug();
        Ok(spellings
            .iter()
            .filter(|spelling| spelling.eq_ignore_ascii_case(stem(&slug)))
            .map(|spelling| self.dir.join(format!("{spelling}-{}.json", item.number)))
            .find(|path| path.exists()))
    }

    /// Items whose slugs collide share a lock, so they can't both claim the plain name.
    fn lock(&self, item: &ItemRef) -> Result<Lock> {
        let name = digest(&format!("{}/{}", self.dir.display(), item.slug().to_ascii_lowercase()));
        Lock::acquire(&self.locks.join(format!("record-{name}.lock")), WRITE_PATIENCE)
    }
}

fn in_order<R: Record>(mut records: Vec<R>) -> Vec<R> {
    records.sort_by_cached_key(|record| (record.item().repo.key(), record.item().number));
    records
}

/// A slug or a file's name, up to its number.
fn stem(name: &str) -> &str {
    name.rsplit_once('-').map_or("", |(stem, _)| stem)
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
    let number = name.strip_suffix(".json").and_then(|slug| slug.rsplit('-').next());
    name.starts_with("github-") && number.is_some_and(|number| number.parse::<u64>().is_ok())
}

#[cfg(test)]
mod tests;
