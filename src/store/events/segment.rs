//! The log's files, and lines read from them in either direction.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::ops::ControlFlow;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};

use crate::model::Time;
use crate::store::file::{absent_is_none, with_suffix};

/// A position in the log, valid across rotation and restarts.
pub type Cursor = u64;

pub const ROTATE_AT_BYTES: u64 = 8 << 20;
const CHUNK_BYTES: u64 = 64 << 10;
/// Anything longer is damage, such as the zeros that a crash can leave, and is never held in memory.
const LONGEST_LINE: usize = 1 << 20;
/// Enough for any cursor, so that the names sort in order.
const DIGITS: usize = 20;
/// A change within one tick of the file system's clock would leave the same stamp.
const SETTLED_AFTER_SECONDS: u64 = 2;

/// A file's inode, size, and time of change in seconds and nanoseconds.
pub type Stamp = (u64, u64, i64, i64);

/// One file as it was when opened.
pub struct Segment {
    file: File,
    inode: u64,
    pub start: Cursor,
    len: u64,
    changed: (i64, i64),
    is_settled: bool,
    is_rotated: bool,
}

pub fn rotated_path(log: &Path, start: Cursor) -> PathBuf {
    with_suffix(log, &format!(".{start:0DIGITS$}"))
}

/// The rotated files, oldest first.
pub fn rotated(log: &Path) -> io::Result<Vec<Segment>> {
    let folder = log.parent().unwrap_or(Path::new("/"));
    let mut segments = Vec::new();
    for entry in absent_is_none(fs::read_dir(folder))?.into_iter().flatten() {
        let path = entry?.path();
        let start = path.extension().and_then(|digits| digits.to_str()?.parse().ok());
        if let Some(start) = start.filter(|start| rotated_path(log, *start) == path) {
            segments.extend(Segment::open(&path, start, true)?);
        }
    }
    segments.sort_by_key(|segment| segment.start);
    Ok(segments)
}

/// Every file, oldest first, each once even if the log rotates meanwhile.
pub fn all(log: &Path) -> io::Result<Vec<Segment>> {
    let current = Segment::open(log, 0, false)?;
    let mut segments = rotated(log)?;
    if let Some(mut current) = current
        && segments.iter().all(|segment| segment.inode != current.inode)
    {
        current.start = segments.last().map_or(0, Segment::end);
        segments.push(current);
    }
    Ok(segments)
}

/// Tells of an edit or of damage. It is taken of megabytes at each reading, for which SHA-256 is
/// too slow, and it is stored, for which the standard hasher is not stable.
pub fn checksum(seed: u64, bytes: &[u8]) -> u64 {
    const ODD: u128 = 0x9e37_79b9_7f4a_7c15_f39c_c060_5ced_c835;
    let (words, rest) = bytes.as_chunks();
    let mut last = [0; 16];
    last[..rest.len()].copy_from_slice(rest);
    let mut sum = u128::from(seed);
    for words in [words, &[last, (bytes.len() as u128).to_le_bytes()]] {
        for word in words {
            sum = (sum ^ u128::from_le_bytes(*word)).wrapping_mul(ODD).rotate_left(64);
        }
    }
    (sum ^ (sum >> 64)) as u64
}

impl Segment {
    fn open(path: &Path, start: Cursor, is_rotated: bool) -> io::Result<Option<Self>> {
        let Some(file) = absent_is_none(File::open(path))? else {
            return Ok(None);
        };
        let metadata = file.metadata()?;
        let (inode, len) = (metadata.ino(), metadata.len());
        let changed = (metadata.ctime(), metadata.ctime_nsec());
        let is_settled = Time::now().seconds().abs_diff(changed.0) >= SETTLED_AFTER_SECONDS;
        Ok(Some(Self { file, inode, start, len, changed, is_settled, is_rotated }))
    }

    pub fn len(&self) -> u64 {
        self.len
    }

    /// Without a last line that is still being written.
    pub fn finished_len(&self) -> io::Result<u64> {
        let mut len = 0;
        let _ = self.backwards(0, |_, after| {
            len = after - self.start;
            ControlFlow::Break(())
        })?;
        Ok(len)
    }

    /// Only a file that will get no more lines has one. Any later edit changes it.
    pub fn final_stamp(&self) -> Option<Stamp> {
        let is_final = self.is_settled && (self.is_rotated || self.len >= ROTATE_AT_BYTES);
        is_final.then_some((self.inode, self.len, self.changed.0, self.changed.1))
    }

    /// Of its first `len` bytes.
    pub fn checksum(&self, len: u64) -> io::Result<u64> {
        let (mut sum, mut buffer) = (0, vec![0; CHUNK_BYTES as usize]);
        for from in (0..len).step_by(buffer.len()) {
            let bytes = &mut buffer[..(len - from).min(CHUNK_BYTES) as usize];
            self.file.read_exact_at(bytes, from)?;
            sum = checksum(sum, bytes);
        }
        Ok(sum)
    }

    /// The `len` bytes that end at this offset.
    pub fn bytes_before(&self, end: u64, len: u32) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; len as usize];
        self.file.read_exact_at(&mut bytes, end - u64::from(len))?;
        Ok(bytes)
    }

    pub fn end(&self) -> Cursor {
        self.start.saturating_add(self.len)
    }

    /// Visits each finished line with the cursor after it, newest first, back to the one that
    /// begins at the offset `first`.
    pub fn backwards(
        &self,
        first: u64,
        mut visit: impl FnMut(&[u8], Cursor) -> ControlFlow<()>,
    ) -> io::Result<ControlFlow<()>> {
        let mut unread = self.len;
        // The end of a line that begins in a chunk not yet read.
        let mut rest = Vec::new();
        while unread > first {
            let mut bytes = vec![0; (unread - first).min(CHUNK_BYTES) as usize];
            unread -= bytes.len() as u64;
            self.file.read_exact_at(&mut bytes, unread)?;
            bytes.append(&mut rest);
            let mut end = bytes.len();
            for line in bytes.split_inclusive(|byte| *byte == b'\n').rev() {
                let may_begin_earlier = line.len() == end && unread > first;
                if may_begin_earlier {
                    if line.len() < LONGEST_LINE {
                        rest = line.to_vec();
                    }
                } else if line.ends_with(b"\n")
                    && visit(line, self.start + unread + end as u64).is_break()
                {
                    return Ok(ControlFlow::Break(()));
                }
                end -= line.len();
            }
        }
        Ok(ControlFlow::Continue(()))
    }

    /// Visits about a chunk's worth of finished lines after `cursor`, each with the cursor after it,
    /// and returns where it stopped: before a line that is still being written, at the latest.
    pub fn forwards(
        &self,
        mut cursor: Cursor,
        mut visit: impl FnMut(&[u8], Cursor),
    ) -> io::Result<Cursor> {
        (&self.file).seek(SeekFrom::Start(cursor - self.start))?;
        let mut reader = BufReader::new((&self.file).take(self.end() - cursor));
        let enough = cursor + CHUNK_BYTES;
        let mut line = Vec::new();
        while cursor < enough {
            line.clear();
            (&mut reader).take(LONGEST_LINE as u64).read_until(b'\n', &mut line)?;
            if !line.ends_with(b"\n") && line.len() < LONGEST_LINE {
                break;
            }
            cursor += line.len() as u64;
            visit(&line, cursor);
        }
        Ok(cursor)
    }
}
