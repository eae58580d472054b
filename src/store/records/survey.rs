//! A look at every record of a folder that reads only the changed ones.
//!
//! The daemons keep a summary: each file's item and marks, with the inode, size and change time
//! that it had. A survey compares those for every file, so a hand edit or damage is always seen,
//! and a summary that is missing, old or damaged costs only time.

use std::collections::{BTreeSet, HashMap};
use std::fs::{self, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Record, Records, in_order, is_record_name};
use crate::model::{Error, ItemRef, Repo, Result, Time, locked};
use crate::store::file;

/// Raise it when a mark's meaning, or what counts as a sound record, changes.
const VERSION: u32 = 1;

/// What can be asked of a record without reading it.
#[derive(Clone, Copy)]
pub enum Mark {
    /// A started item, or a session record with an endpoint that is not closed.
    Live = 1,
    Commanded = 2,
    /// Paused by the reply-loop breaker.
    Tripped = 4,
    /// Holds what the Python release's poller had seen.
    Inherited = 8,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Marks(u8);

impl Marks {
    pub fn of<const N: usize>(marks: [(Mark, bool); N]) -> Self {
        let held = marks.into_iter().filter(|(_, holds)| *holds);
        Self(held.fold(0, |bits, (mark, _)| bits | mark as u8))
    }

    fn has(self, mark: Mark) -> bool {
        self.0 & mark as u8 != 0
    }
}

/// Inode, size, and the change time in seconds and nanoseconds, which no program can set back.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) struct Stamp(u64, u64, i64, i64);

impl Stamp {
    /// `None` while a second change could still get the same time from the file system's clock.
    pub(super) fn settled(file: &Metadata, now: Time) -> Option<Self> {
        let (seconds, nanos) = (file.ctime(), file.ctime_nsec());
        let tick = Duration::from_millis(if nanos == 0 { 2000 } else { 50 });
        let changed = Time::from_seconds(seconds) + Duration::from_nanos(nanos.unsigned_abs());
        (now.since(changed) > tick).then_some(Self(file.ino(), file.len(), seconds, nanos))
    }
}

#[derive(Default, Serialize, Deserialize)]
struct Summary<'a> {
    version: u32,
    repositories: Vec<Repo>,
    #[serde(borrow)]
    files: Vec<SummaryRow<'a>>,
}

/// A file's name and stamp, its item as an index into `repositories` and a number, and its marks.
#[derive(Serialize, Deserialize)]
struct SummaryRow<'a>(&'a str, Stamp, usize, u64, Marks);

struct Sound {
    name: String,
    stamp: Option<Stamp>,
    item: ItemRef,
    marks: Marks,
}

#[derive(Default)]
pub struct Survey {
    sound: Vec<Sound>,
    pub unreadable: Vec<(PathBuf, Error)>,
    /// The names in the folder that are not records'.
    pub others: Vec<String>,
    /// Whether the summary holds all that it could, and nothing else.
    is_summarised: bool,
}

impl Survey {
    /// The items whose records have the mark, in no order.
    pub fn items(&self, mark: Mark) -> impl Iterator<Item = &ItemRef> {
        let marked = self.sound.iter().filter(move |file| file.marks.has(mark));
        marked.map(|file| &file.item)
    }

    fn summary(&self) -> Summary<'_> {
        let repositories = BTreeSet::from_iter(self.sound.iter().map(|file| &file.item.repo));
        let repositories = Vec::from_iter(repositories.into_iter().cloned());
        let rows = self.sound.iter().filter_map(|file| {
            let repo = repositories.binary_search(&file.item.repo).ok()?;
            let (stamp, number) = (file.stamp?, file.item.number);
            Some(SummaryRow(&file.name, stamp, repo, number, file.marks))
        });
        let files = rows.collect();
        Summary { version: VERSION, repositories, files }
    }
}

impl<R: Record> Records<R> {
    pub fn survey(&self) -> Result<Arc<Survey>> {
        let afresh = || self.survey_afresh().map(Arc::new);
        match &self.frozen {
            Some(first) => first.get_or_init(afresh).clone(),
            None => afresh(),
        }
    }

    /// The readable records that have any of these marks, in the order of their items.
    pub fn marked(&self, wanted: &[Mark]) -> Result<Vec<R>> {
        let survey = self.survey()?;
        let is_wanted = |marks: Marks| wanted.iter().any(|mark| marks.has(*mark));
        let files = survey.sound.iter().filter(|file| is_wanted(file.marks));
        // One that has just been damaged is in the next survey's `unreadable`.
        let records = files.filter_map(|file| self.read(&file.name)?.ok());
        Ok(in_order(records.filter(|record| is_wanted(record.marks())).collect()))
    }

    /// Brings the summary up to date. It costs one `stat` while the folder has not changed.
    pub fn refresh_summary(&self) -> Result<()> {
        let folder = self.folder_stamp();
        if folder.is_some() && folder == *locked(&self.summarised) {
            return Ok(());
        }
        let survey = self.survey_afresh()?;
        if !survey.is_summarised {
            let text = serde_json::to_vec(&survey.summary()).expect("it is text and numbers");
            file::write(&self.summary, &text)?;
        }
        let is_whole = survey.sound.iter().all(|file| file.stamp.is_some());
        *locked(&self.summarised) = folder.filter(|_| is_whole);
        Ok(())
    }

    /// Changes whenever a name in the folder does.
    pub(super) fn folder_stamp(&self) -> Option<Stamp> {
        let now = Time::now();
        Stamp::settled(&self.dir.metadata().ok()?, now)
    }

    fn survey_afresh(&self) -> Result<Survey> {
        let text = fs::read_to_string(&self.summary).unwrap_or_default();
        let mut known = summarised(&text);
        let failed = |error| file::io_error("list", &self.dir, &error);
        let entries = file::absent_is_none(fs::read_dir(&self.dir)).map_err(failed)?;
        let (mut survey, mut has_news, now) = (Survey::default(), false, Time::now());
        for entry in entries.into_iter().flatten() {
            let entry = entry.map_err(failed)?;
            let name = entry.file_name().into_string();
            let name = name.unwrap_or_else(|odd| odd.to_string_lossy().into_owned());
            if !is_record_name(&name) {
                survey.others.push(name);
                continue;
            }
            // Taken before the read, so that a change in between shows next time.
            let plain = entry.metadata().ok().filter(Metadata::is_file);
            let stamp = plain.and_then(|file| Stamp::settled(&file, now));
            let (item, marks) = match known.remove(name.as_str()) {
                Some((then, item, marks)) if Some(then) == stamp => (item, marks),
                _ => match self.read(&name) {
                    Some(Ok(record)) => {
                        has_news |= stamp.is_some();
                        (record.item().clone(), record.marks())
                    }
                    Some(Err(error)) => {
                        survey.unreadable.push((self.dir.join(name), error));
                        continue;
                    }
                    None => continue,
                },
            };
            survey.sound.push(Sound { name, stamp, item, marks });
        }
        survey.is_summarised = !has_news && known.is_empty();
        Ok(survey)
    }
}

fn summarised(text: &str) -> HashMap<&str, (Stamp, ItemRef, Marks)> {
    let summary = serde_json::from_str::<Summary>(text).ok();
    let summary = summary.filter(|summary| summary.version == VERSION).unwrap_or_default();
    let mut known = HashMap::with_capacity(summary.files.len());
    for SummaryRow(name, stamp, repo, number, marks) in summary.files {
        if let Some(repo) = summary.repositories.get(repo) {
            known.insert(name, (stamp, repo.item(number), marks));
        }
    }
    known
}
