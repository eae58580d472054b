//! The log's files, and lines read from them in either direction.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::ops::ControlFlow;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};

use crate::store::file::{absent_is_none, with_suffix};

/// A position in the log, valid across rotation and restarts.
pub type Cursor = u64;

const CHUNK_BYTES: u64 = 64 << 10;
/// Anything longer is damage, such as the zeros that a crash can leave, and is never held in memory.
const LONGEST_LINE: usize = 1 << 20;
/// Enough for any cursor, so that the names sort in order.
const DIGITS: usize = 20;

/// One file as it was when opened.
pub struct Segment {
    file: File,
    inode: u64,
    pub start: Cursor,
    len: u64,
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
            segments.extend(Segment::open(&path, start)?);
        }
    }
    segments.sort_by_key(|segment| segment.start);
    Ok(segments)
}

/// Every file, oldest first, each once even if the log rotates meanwhile.
pub fn all(log: &Path) -> io::Result<Vec<Segment>> {
    let current = Segment::open(log, 0)?;
    let mut segments = rotated(log)?;
    if let Some(mut current) = current
        && segments.iter().all(|segment| segment.inode != current.inode)
    {
        current.start = segments.last().map_or(0, Segment::end);
        segments.push(current);
    }
    Ok(segments)
}

impl Segment {
    fn open(path: &Path, start: Cursor) -> io::Result<Option<Self>> {
        let Some(file) = absent_is_none(File::open(path))? else {
            return Ok(None);
        };
        let metadata = file.metadata()?;
        Ok(Some(Self { file, inode: metadata.ino(), start, len: metadata.len() }))
    }

    pub fn end(&self) -> Cursor {
        self.start.saturating_add(self.len)
    }

    /// Visits each finished line with the cursor after it, newest first.
    pub fn backwards(
        &self,
        mut visit: impl FnMut(&[u8], Cursor) -> ControlFlow<()>,
    ) -> io::Result<ControlFlow<()>> {
        let mut unread = self.len;
        // The end of a line that begins in a chunk not yet read.
        let mut rest = Vec::new();
        while unread > 0 {
            let mut bytes = vec![0; unread.min(CHUNK_BYTES) as usize];
            unread -= bytes.len() as u64;
            self.file.read_exact_at(&mut bytes, unread)?;
            bytes.append(&mut rest);
            let mut end = bytes.len();
            for line in bytes.split_inclusive(|byte| *byte == b'\n').rev() {
                let may_begin_earlier = line.len() == end && unread > 0;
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
