//! Where an agent's images are kept: in the folder that it works in, which it may read in a
//! sandbox and without asking. It can write there too, so no link is followed.

use std::io::Read;
use std::path::{Path, PathBuf};

use crate::model::{Error, ItemRef, Result, Time, digest};
use crate::store::beneath::{self, Dir};
use crate::store::file::{absent_is_none, io_error};

/// What models can look at, each with the bytes that it has at an offset.
const KINDS: [(&str, usize, &[u8]); 4] = [
    ("png", 0, b"\x89PNG\r\n\x1a\n"),
    ("jpg", 0, b"\xff\xd8\xff"),
    ("gif", 0, b"GIF8"),
    ("webp", 8, b"WEBP"),
];
const FAILURE: &str = "failed";

pub struct ImageFolder {
    cwd: PathBuf,
    path: PathBuf,
}

impl ImageFolder {
    /// Several items may share `cwd`.
    pub fn of(item: &ItemRef, cwd: &Path) -> Self {
        let name = format!(".the-loop-images-{}", &digest(&item.key())[..8]);
        Self { cwd: cwd.to_owned(), path: cwd.join(name) }
    }

    pub fn remove(&self) -> Result<()> {
        let removed = absent_is_none(std::fs::remove_dir_all(&self.path));
        removed.map(drop).map_err(|error| io_error("remove", &self.path, &error))
    }

    /// What can't be read counts as absent, and is downloaded again.
    pub(super) fn saved(&self, url: &str) -> Option<PathBuf> {
        let mut paths = KINDS.iter().map(|(ending, ..)| self.path.join(name(url, ending)));
        paths.find(|path| matches!(beneath::open(&self.cwd, path), Ok(Some(_))))
    }

    pub(super) fn save(&self, url: &str, bytes: &[u8]) -> Result<PathBuf> {
        let fits = |at: usize, sign| bytes.get(at..).is_some_and(|rest| rest.starts_with(sign));
        let (ending, ..) = (KINDS.iter().find(|(_, at, sign)| fits(*at, sign)))
            .ok_or_else(|| Error::refused("it is no PNG, JPEG, GIF or WebP image"))?;
        self.write(&name(url, ending), bytes)
    }

    /// Why it could not be had, if that was tried at or after `since`.
    pub(super) fn failure(&self, url: &str, since: Time) -> Option<String> {
        let file = beneath::open(&self.cwd, &self.path.join(name(url, FAILURE))).ok()??;
        let note = std::io::read_to_string(file.take(4096)).ok()?;
        let (at, why) = note.split_once(' ')?;
        (at.parse::<i64>().ok()? >= since.millis()).then(|| why.to_owned())
    }

    pub(super) fn note_failure(&self, url: &str, why: &str) -> Result<()> {
        let note = format!("{} {why}", Time::now().millis());
        self.write(&name(url, FAILURE), note.as_bytes()).map(drop)
    }

    /// Makes the folder, with the file that keeps it out of commits.
    pub(super) fn make(&self) -> Result<()> {
        self.write(".gitignore", b"*\n").map(drop)
    }

    fn write(&self, name: &str, bytes: &[u8]) -> Result<PathBuf> {
        let dir = Dir::create(&self.cwd, &self.path);
        dir.map_err(|error| io_error("create", &self.path, &error))?.write(name, bytes, None)?;
        Ok(self.path.join(name))
    }
}

fn name(url: &str, ending: &str) -> String {
    format!("{}.{ending}", &digest(url)[..12])
}
