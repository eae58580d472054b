//! Reads what a conversation and its subagents have used, from where the last reading ended.
//!
//! A confined agent can write these files, so each reading is bounded. Where one has been
//! rewritten it is read from its start: a charge that comes again is counted once.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::home::Home;
use super::transcript::{Format, Told, UsageContext};
use crate::model::{Context, Result, digest};
use crate::ports::driver::{Charge, Reading};
use crate::store::file::io_error;

/// For one reading, of all files together. A line that is longer than a piece is skipped.
const MOST_BYTES: u64 = 8 << 20;
const PIECE: u64 = 4 << 20;
const MOST_SUBAGENTS: usize = 1000;
/// A subagent that is named has a UUID, with which its file's name ends.
const ID_LENGTH: usize = 36;
/// How much of what has been read shows that it is still there.
const SEAM: u64 = 1024;

/// One that can't be read, such as a later release's, is as good as none.
#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Position {
    files: BTreeMap<PathBuf, Cursor>,
    /// The subagents that a transcript has named, each with its own once that is found.
    named: BTreeMap<String, Option<PathBuf>>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Cursor {
    offset: u64,
    /// A digest of the bytes before the offset.
    seam: String,
    context: UsageContext,
}

impl Home {
    /// The first entries of a folder, in which an agent may have made any number.
    pub(super) fn some_entries(&self, folder: &Path) -> Vec<PathBuf> {
        self.first_entries(folder, 2 * MOST_SUBAGENTS)
    }

    pub fn usage(&self, format: &dyn Format, own: &[PathBuf], position: &str) -> Result<Reading> {
        let mut position: Position = serde_json::from_str(position).unwrap_or_default();
        if position.named.values().any(Option::is_none) {
            let by_id = |path: PathBuf| {
                let name = path.file_stem()?.to_str()?;
                Some((name.get(name.len().checked_sub(ID_LENGTH)?..)?.to_owned(), path))
            };
            let mut saved =
                BTreeMap::from_iter(format.recent_transcripts().into_iter().filter_map(by_id));
            for (id, path) in position.named.iter_mut().filter(|(_, path)| path.is_none()) {
                *path = saved.remove(id);
            }
        }
        let beside = own.iter().flat_map(|path| format.subagents_beside(path));
        let subagents = beside.chain(position.named.values().flatten().cloned());
        let paths = own.iter().cloned().chain(subagents.take(MOST_SUBAGENTS));
        let paths = BTreeSet::from_iter(paths.filter(|path| path.to_str().is_some()));
        position.files.retain(|path, _| paths.contains(path));

        let (mut reading, mut left) = (Reading::default(), MOST_BYTES);
        for path in paths {
            let fault = |error| io_error("read", &path, &error);
            let Some(file) = self.open(&path).map_err(fault)? else { continue };
            let found = file.metadata().map_err(fault)?;
            let cursor = position.files.entry(path.clone()).or_default();
            if !found.is_file() || found.len() == cursor.offset {
                continue;
            }
            if left < PIECE {
                reading.has_more = true;
                continue;
            }
            let (piece, size) = cursor.advance(&file, found.len()).map_err(fault)?;
            left -= size;
            reading.has_more |= size == PIECE;
            for line in String::from_utf8_lossy(&piece).lines() {
                match format.usage(line, &mut cursor.context) {
                    Some(Told::Charge(charge)) => reading.charges.push(charge),
                    Some(Told::Total(charge)) => reading.charges.push(within(&path, charge)),
                    Some(Told::Subagent(id)) => reading.has_more |= name(&mut position.named, id),
                    None => {}
                }
            }
        }
        let position = serde_json::to_string(&position).context(|| "note how far usage is read")?;
        Ok(Reading { position, ..reading })
    }
}

fn within(path: &Path, charge: Charge) -> Charge {
    Charge { id: format!("{} {}", path.display(), charge.id), ..charge }
}

/// Says whether the subagent is new.
fn name(named: &mut BTreeMap<String, Option<PathBuf>>, id: String) -> bool {
    let has_room = named.len() < MOST_SUBAGENTS && id.len() == ID_LENGTH;
    has_room && !named.contains_key(&id) && named.insert(id, None).is_none()
}

impl Cursor {
    /// The next whole lines, and how many bytes were read to get them.
    fn advance(&mut self, file: &File, size: u64) -> io::Result<(Vec<u8>, u64)> {
        if self.offset > size || seam(file, self.offset)? != self.seam {
            *self = Self::default();
        }
        let mut piece = bytes(file, self.offset, PIECE.min(size - self.offset))?;
        let read = piece.len() as u64;
        match piece.iter().rposition(|byte| *byte == b'\n') {
            Some(end) => piece.truncate(end + 1),
            // The CLI is in the middle of it.
            None if read < PIECE => piece.clear(),
            None => {}
        }
        self.offset += piece.len() as u64;
        self.seam = seam(file, self.offset)?;
        Ok((piece, read))
    }
}

fn seam(file: &File, offset: u64) -> io::Result<String> {
    let from = offset.saturating_sub(SEAM);
    Ok(digest(&String::from_utf8_lossy(&bytes(file, from, offset - from)?)))
}

/// Fewer, if the file has just been cut.
fn bytes(file: &File, from: u64, count: u64) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; count as usize];
    let read = file.read_at(&mut bytes, from)?;
    bytes.truncate(read);
    Ok(bytes)
}
