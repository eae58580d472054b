//! A folder of records: where an item's file is, and which files have changed.

use std::collections::{BTreeSet, HashMap};
use std::fs::{self, Metadata};
use std::marker::PhantomData;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::model::{Error, ItemRef, Result, System, Time, digest, locked};
use crate::store::file::{self, Stored};
use crate::store::lock::Lock;

const WRITE_PATIENCE: Duration = Duration::from_secs(10);

pub trait Record: Clone + Serialize + DeserializeOwned {
    /// Tells this kind's stamps from another's.
    const KIND: &'static str;

    fn blank(item: &ItemRef) -> Self;
    fn item(&self) -> &ItemRef;
    /// An empty record has no file.
    fn is_empty(&self) -> bool;
    /// Whether a later release wrote it, in a format that this one must not rewrite.
    fn is_newer(&self) -> bool {
        false
    }
}

pub struct Records<R> {
    pub(super) dir: PathBuf,
    locks: PathBuf,
    /// How the folder's names spell their repositories, and the folder's stamp then.
    spellings: Mutex<(Option<String>, BTreeSet<String>)>,
    of: PhantomData<R>,
}

/// How the files compare with the stamps that they had when they were last written or read.
#[derive(Default)]
pub struct Survey {
    /// The items of which a file is new, changed or gone.
    pub changed: BTreeSet<ItemRef>,
    pub unreadable: Vec<(PathBuf, Error)>,
    /// The files that were set aside as damaged.
    pub set_aside: Vec<PathBuf>,
}

impl<R: Record> Records<R> {
    pub fn new(dir: PathBuf, locks: PathBuf) -> Self {
        Self { dir, locks, spellings: Mutex::default(), of: PhantomData }
    }

    pub fn read(&self, item: &ItemRef) -> Result<Stored<R>> {
        self.locate(item).map(|(_, stored)| stored)
    }

    /// Replaces the item's file. A damaged one is set aside first.
    pub fn write(&self, record: &R) -> Result<()> {
        let _writing = self.lock(record.item())?;
        let (path, stored) = self.locate(record.item())?;
        if let Stored::Damaged(_) = stored {
            file::set_aside(&path)?;
        }
        match record.is_empty() {
            true => file::remove(&path),
            false => file::write_json(&path, record),
        }
    }

    /// The name and stamp of the item's file, if it has one.
    pub fn stamp(&self, item: &ItemRef) -> Result<Option<(String, String)>> {
        let (path, _) = self.locate(item)?;
        let found = file::absent_is_none(path.metadata());
        let found = found.map_err(|error| file::io_error("read", &path, &error))?;
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        Ok(found.map(|found| (Self::stamp_name(&name), stamp(&found))))
    }

    /// Adds this folder to `survey`, and takes the files that it finds out of `stamps`.
    pub fn survey(
        &self,
        stamps: &mut HashMap<String, (String, String)>,
        survey: &mut Survey,
    ) -> Result<()> {
        let failed = |error| file::io_error("list", &self.dir, &error);
        let entries = file::absent_is_none(fs::read_dir(&self.dir)).map_err(failed)?;
        for entry in entries.into_iter().flatten() {
            let entry = entry.map_err(failed)?;
            let name = entry.file_name();
            let name = name.to_string_lossy();
            if !is_record_name(&name) {
                survey.set_aside.extend(file::is_set_aside(&name).then(|| entry.path()));
                continue;
            }
            let known = stamps.remove(&Self::stamp_name(&name)).map(|(_, stamp)| stamp);
            if known.is_some() && known == entry.metadata().ok().as_ref().map(stamp) {
                continue;
            }
            match self.read_file(&name) {
                Some(Ok(record)) => drop(survey.changed.insert(record.item().clone())),
                Some(Err(error)) => survey.unreadable.push((entry.path(), error)),
                None => {}
            }
        }
        Ok(())
    }

    fn stamp_name(name: &str) -> String {
        [R::KIND, name].join("/")
    }

    /// The readable records, each with its file's name.
    pub(super) fn files(&self) -> Result<impl Iterator<Item = (String, R)>> {
        let names = file::list(&self.dir)?.into_iter().filter(|name| is_record_name(name));
        Ok(names.filter_map(|name| Some((name.clone(), self.read_file(&name)?.ok()?))))
    }

    /// `None` if the file is gone.
    fn read_file(&self, name: &str) -> Option<Result<R>> {
        let path = self.dir.join(name);
        let read = file::read_json(&path).transpose()?;
        Some(read.and_then(|record| refuse_newer(&record, &path).map(|()| record)))
    }

    /// The item's file, or where a new one goes: under its plain slug, in any letter case,
    /// unless another item has that.
    fn locate(&self, item: &ItemRef) -> Result<(PathBuf, Stored<R>)> {
        let unique = self.dir.join(format!("{}.json", item.unique_slug()));
        let (path, stored) = match file::inspect_json(&unique)? {
            Stored::Absent => {
                let mut plain = self.dir.join(format!("{}.json", item.slug()));
                if !plain.exists() {
                    plain = self.respelled(item)?.unwrap_or(plain);
                }
                match file::inspect_json::<R>(&plain)? {
                    Stored::Sound(record) if record.item() != item => (unique, Stored::Absent),
                    stored => (plain, stored),
                }
            }
            stored => (unique, stored),
        };
        if let Stored::Sound(record) = &stored {
            refuse_newer(record, &path)?;
        }
        Ok((path, stored))
    }

    /// The file under the item's plain slug in another letter case. The folder is listed only
    /// when it has changed, since each activity of an item without a record asks this.
    fn respelled(&self, item: &ItemRef) -> Result<Option<PathBuf>> {
        let (listed, spellings) = &mut *locked(&self.spellings);
        let folder = self.dir.metadata().ok().filter(has_settled).as_ref().map(stamp);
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

/// Inode, size and change time, which no program can set back.
fn stamp(file: &Metadata) -> String {
    format!("{} {} {}.{}", file.ino(), file.len(), file.ctime(), file.ctime_nsec())
}

/// False while a second change could still get the same time from the file system's clock.
fn has_settled(file: &Metadata) -> bool {
    let nanos = file.ctime_nsec().unsigned_abs();
    let tick = Duration::from_millis(if nanos == 0 { 2000 } else { 50 });
    Time::now().since(Time::from_seconds(file.ctime()) + Duration::from_nanos(nanos)) > tick
}

/// A slug or a file's name, up to its number.
fn stem(name: &str) -> &str {
    name.rsplit_once('-').map_or("", |(stem, _)| stem)
}

fn refuse_newer<R: Record>(record: &R, path: &Path) -> Result<()> {
    match record.is_newer() {
        true => Err(file::from_newer_release(path)),
        false => Ok(()),
    }
}

/// `SYSTEM-…-<digits>.json`.
pub(super) fn is_record_name(name: &str) -> bool {
    let number = name.strip_suffix(".json").and_then(|slug| slug.rsplit('-').next());
    let system = name.split('-').next();
    System::TRACKERS.iter().any(|it| Some(it.name()) == system)
        && number.is_some_and(|number| number.parse::<u64>().is_ok())
}
