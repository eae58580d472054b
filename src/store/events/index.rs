//! Where each work item's lines are, so that reading them takes no longer as the log grows.
//!
//! Each file of the log has an index of its own, which readers make and extend when they need
//! it. Writers know nothing of it, and anyone may edit the log, so an index is believed only
//! while the bytes that it covers are the same. One that is not is made again.
//!
//! An index is a [`Header`] on one line, and then the entries of each bucket.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::ops::ControlFlow;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::Record;
use super::segment::{Segment, Stamp, checksum};
use crate::model::Result;
use crate::store::{file, leftovers};

const VERSION: u32 = 1;
const BUCKETS: usize = 64;
/// Fewer new bytes than this are read sooner than they are indexed.
const WORTH_INDEXING: u64 = 64 << 10;
const LONGEST_HEADER: u64 = 8 << 10;

#[derive(Serialize, Deserialize)]
struct Header {
    version: u32,
    /// How many of the file's first bytes are indexed, and their checksum.
    covered: u64,
    checksum: u64,
    /// A file that still has this stamp need not be read to be checked.
    stamp: Option<Stamp>,
    /// Each bucket's number of entries, and their checksum.
    buckets: Vec<(u32, u64)>,
}

/// A line that names an item with this key. Two items may share a key.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Entry {
    /// The line's end, counted from the start of its file.
    pub end: u64,
    pub len: u32,
    key: u32,
}

#[derive(Default)]
pub struct Found {
    /// The lines after this many bytes of the file are not indexed.
    pub covered: u64,
    /// Oldest first.
    pub lines: Vec<Entry>,
}

/// The lines of `segment`, which is one of `all`, that may name one of the items.
pub fn find(dir: &Path, all: &[Segment], segment: &Segment, items: &[String]) -> io::Result<Found> {
    let keys = Vec::from_iter(items.iter().map(|item| key(item)));
    let (path, mut found) = (path_of(dir, segment), None);
    let stored = Stored::open(&path);
    if let Some(stored) = &stored
        && stored.is_current(segment)?
    {
        found = stored
            .entries(keys.iter().map(|key| bucket(*key)))
            .map(|lines| Found { covered: stored.header.covered, lines });
    }
    let mut found = match found {
        Some(found) => found,
        None if segment.len() < WORTH_INDEXING => Found::default(),
        None => {
            let (header, lines) = build(segment, stored)?;
            let covered = header.covered;
            if let Err(error) = save(&path, header, &lines).and_then(|()| prune(dir, all)) {
                tracing::warn!("the event log is read without its index: {error}");
            }
            Found { covered, lines }
        }
    };
    found.lines.retain(|entry| keys.contains(&entry.key));
    found.lines.sort_unstable();
    found.lines.dedup_by_key(|entry| entry.end);
    Ok(found)
}

/// A file keeps its start when it is rotated, and so its index.
fn path_of(dir: &Path, segment: &Segment) -> PathBuf {
    dir.join(segment.start.to_string())
}

fn key(item: &str) -> u32 {
    checksum(0, item.to_ascii_lowercase().as_bytes()) as u32
}

fn bucket(key: u32) -> usize {
    key as usize % BUCKETS
}

/// Parses only the lines that a sound earlier index lacks.
fn build(segment: &Segment, earlier: Option<Stored>) -> io::Result<(Header, Vec<Entry>)> {
    let covered = segment.finished_len()?;
    // First, so that an edit during the rest shows the next time.
    let checksum = segment.checksum(covered)?;
    let (mut from, mut entries) = (0, Vec::new());
    if let Some(earlier) = earlier
        && earlier.header.covered <= covered
        && earlier.has_same_bytes(segment)?
        && let Some(known) = earlier.entries(0..BUCKETS)
    {
        (from, entries) = (earlier.header.covered, known);
    }
    let _ = segment.backwards(from, |line, after| {
        let (end, len) = (after - segment.start, line.len() as u32);
        if let Some(record) = Record::parse(line) {
            entries.extend(record.work_items().map(|item| Entry { end, len, key: key(item) }));
        }
        ControlFlow::Continue(())
    })?;
    let stamp = segment.final_stamp();
    Ok((Header { version: VERSION, covered, checksum, stamp, buckets: Vec::new() }, entries))
}

fn save(path: &Path, mut header: Header, entries: &[Entry]) -> Result<()> {
    let mut buckets = vec![Vec::new(); BUCKETS];
    entries.iter().for_each(|entry| buckets[bucket(entry.key)].extend(entry.bytes()));
    let describe = |bytes: &Vec<u8>| ((bytes.len() / Entry::SIZE) as u32, header.seal(bytes));
    header.buckets = buckets.iter().map(describe).collect();
    let line = serde_json::to_string(&header).expect("a header holds only numbers") + "\n";
    file::write(path, &[line.into_bytes(), buckets.concat()].concat())
}

/// Removes the indexes of files that are gone.
fn prune(dir: &Path, all: &[Segment]) -> Result<()> {
    let is_gone = |start: u64| all.iter().all(|segment| segment.start != start);
    let mut gone = file::list(dir)?.into_iter().filter(|name| name.parse().is_ok_and(is_gone));
    gone.try_for_each(|name| file::remove(&dir.join(name)))?;
    leftovers::remove_in(dir, &[file::TEMPORARY])
}

impl Header {
    fn seal(&self, bucket: &[u8]) -> u64 {
        checksum(self.covered, bucket)
    }
}

impl Entry {
    const SIZE: usize = 16;

    fn bytes(self) -> [u8; Self::SIZE] {
        (u128::from(self.end) << 64 | u128::from(self.len) << 32 | u128::from(self.key))
            .to_le_bytes()
    }

    fn read(bytes: &[u8; Self::SIZE]) -> Self {
        let word = u128::from_le_bytes(*bytes);
        Self { end: (word >> 64) as u64, len: (word >> 32) as u32, key: word as u32 }
    }
}

/// An index on disk. One that is unreadable, damaged or of another version is as good as none.
struct Stored {
    file: File,
    header: Header,
    header_len: u64,
}

impl Stored {
    fn open(path: &Path) -> Option<Self> {
        let (file, mut line) = (File::open(path).ok()?, String::new());
        BufReader::new((&file).take(LONGEST_HEADER)).read_line(&mut line).ok()?;
        let (header, header_len) = (serde_json::from_str::<Header>(&line).ok()?, line.len() as u64);
        let is_sound = header.version == VERSION
            && header.buckets.len() == BUCKETS
            && header_len + size(&header.buckets) == file.metadata().ok()?.len();
        is_sound.then_some(Self { file, header, header_len })
    }

    /// Whether it is right, and there is nothing to gain by writing it again.
    fn is_current(&self, segment: &Segment) -> io::Result<bool> {
        Ok(match segment.final_stamp() {
            Some(stamp) => self.header.stamp == Some(stamp),
            None => {
                segment.len().saturating_sub(self.header.covered) < WORTH_INDEXING
                    && self.has_same_bytes(segment)?
            }
        })
    }

    fn has_same_bytes(&self, segment: &Segment) -> io::Result<bool> {
        let Header { covered, checksum, .. } = self.header;
        Ok(covered <= segment.len() && segment.checksum(covered)? == checksum)
    }

    fn entries(&self, buckets: impl Iterator<Item = usize>) -> Option<Vec<Entry>> {
        let (all, mut entries) = (&self.header.buckets, Vec::new());
        for bucket in buckets {
            let mut bytes = vec![0; size(&all[bucket..=bucket]) as usize];
            self.file.read_exact_at(&mut bytes, self.header_len + size(&all[..bucket])).ok()?;
            if self.header.seal(&bytes) != all[bucket].1 {
                return None;
            }
            entries.extend(bytes.as_chunks().0.iter().map(Entry::read));
        }
        Some(entries)
    }
}

fn size(buckets: &[(u32, u64)]) -> u64 {
    buckets.iter().map(|(count, _)| u64::from(*count) * Entry::SIZE as u64).sum()
}
