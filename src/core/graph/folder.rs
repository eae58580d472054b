//! A work item's folder in a checkout. Every path that the graph touches there comes from here.

use std::fs;
use std::path::{Component, Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::definition::is_plain_name;
use super::state::{State, VERSION};
use crate::config::text;
use crate::model::{Error, ItemRef, Repo, Result};
use crate::store::file::{self, Stored, absent_is_none, io_error};
use crate::store::lock::Lock;

const STATE_FILE: &str = "work-item-state.json";
const LEGACY_STATE_FILE: &str = "graph-state.json";
const LOCK_FILE: &str = "work-item-state.lock";
const LOCK_PATIENCE: Duration = Duration::from_secs(2);
pub const PULL_LOOPS: &str = "pr-loops";

/// A directory that was seen to exist. A [`Folder`] can only be had from one, so a path that
/// doesn't resolve reaches no graph code.
#[derive(Clone, Debug)]
pub struct Checkout(PathBuf);

impl Checkout {
    /// `None` if there is no directory there.
    pub fn resolve(path: &Path) -> Result<Option<Self>> {
        if !path.is_absolute() {
            return Err(Error::invalid("repo must be the absolute path of a checkout"));
        }
        Ok(path.canonicalize().ok().filter(|path| path.is_dir()).map(Self))
    }

    pub fn require(path: &Path) -> Result<Self> {
        let gone = || Error::invalid(format!("repo path is not a directory: {}", path.display()));
        Self::resolve(path)?.ok_or_else(gone)
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    /// The folder that holds each item's own.
    pub fn specs(&self, spec_dir: &str) -> Result<Folder> {
        let stays = |part| matches!(part, Component::Normal(_) | Component::CurDir);
        if !Path::new(spec_dir).components().all(stays) || spec_dir.contains('\0') {
            return Err(Error::invalid(format!(
                "the spec directory {spec_dir:?} leads out of the checkout; use a relative path without `..`"
            )));
        }
        let names = Path::new(spec_dir).components().filter(|part| *part != Component::CurDir);
        Ok(Folder { checkout: self.0.clone(), relative: names.collect() })
    }
}

/// The name of a work item's folder, such as `issue-7`.
#[derive(Clone, Debug, PartialEq)]
pub struct SpecId(String);

impl SpecId {
    pub fn parse(text: &str) -> Option<Self> {
        is_plain_name(text).then(|| Self(text.to_owned()))
    }

    pub fn of(item: &ItemRef) -> Self {
        Self(format!("issue-{}", item.number))
    }

    pub fn number(&self) -> Option<u64> {
        self.0.strip_prefix("issue-")?.parse().ok()
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

/// The checkout may be removed at any time: reads then find nothing, and writes do nothing.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Folder {
    checkout: PathBuf,
    relative: PathBuf,
}

impl Folder {
    pub fn item(&self, id: &SpecId) -> Self {
        self.below(&id.0)
    }

    /// A pull request's folder below its item's. `foreign` is its repository, if that is another.
    pub fn pull(&self, number: u64, foreign: Option<&Repo>) -> Self {
        self.below(&pull_path(number, foreign))
    }

    /// `path` must be names that a listing of this folder gave.
    pub fn below(&self, path: &str) -> Self {
        Self { checkout: self.checkout.clone(), relative: self.relative.join(path) }
    }

    /// The same place in another checkout, whose path must be canonical.
    pub fn within(&self, checkout: &Path) -> Self {
        Self { checkout: checkout.to_owned(), relative: self.relative.clone() }
    }

    pub fn checkout(&self) -> &Path {
        &self.checkout
    }

    pub fn relative(&self) -> &Path {
        &self.relative
    }

    /// A file's path from the top of the checkout, for a message.
    pub fn shown(&self, name: &str) -> String {
        self.relative.join(name).display().to_string()
    }

    pub fn state_path(&self) -> PathBuf {
        self.checkout.join(&self.relative).join(STATE_FILE)
    }

    /// A repository can hold links, and one of them must not take a read or a write elsewhere.
    pub fn contained(&self, name: &str) -> Result<PathBuf> {
        let path = self.checkout.join(&self.relative).join(name);
        let mut inside = path.ancestors().take_while(|part| *part != self.checkout);
        let escapes = |part: &Path| {
            part.is_symlink()
                && !part.canonicalize().is_ok_and(|real| real.starts_with(&self.checkout))
        };
        match inside.find(|part| escapes(part)) {
            Some(link) => Err(Error::refused(format!(
                "{} is a link that leads out of the checkout; remove it",
                link.display()
            ))),
            None => Ok(path),
        }
    }

    pub fn names(&self) -> Result<Vec<String>> {
        let dir = self.contained("")?;
        let mut names = if dir.is_dir() { file::list(&dir)? } else { Vec::new() };
        names.retain(|name| dir.join(name).is_dir());
        names.sort_by_key(|name| (name.len(), name.clone()));
        Ok(names)
    }

    pub fn read(&self, name: &str) -> Result<Option<String>> {
        let path = self.contained(name)?;
        let fault = |why: String| Error::refused(format!("{}: {why}", self.shown(name)));
        let bytes = text::read(&path).map_err(|error| fault(error.to_string()))?;
        let decoded = bytes.map(|bytes| text::decode(&bytes)).transpose();
        decoded.map_err(|why| fault(format!("{}; {}", why.message, why.fix)))
    }

    /// Replaces a file and keeps its mode.
    pub fn write(&self, name: &str, text: &str) -> Result<()> {
        let path = self.contained(name)?;
        if !self.checkout.is_dir() {
            return Ok(());
        }
        let before =
            absent_is_none(path.metadata()).map_err(|error| io_error("read", &path, &error))?;
        file::write(&path, text.as_bytes())?;
        let restored =
            before.map_or(Ok(()), |before| fs::set_permissions(&path, before.permissions()));
        restored.map_err(|error| io_error("write", &path, &error))
    }

    /// Makes git ignore this folder, the file that says so included.
    pub fn keep_out_of_commits(&self) -> Result<()> {
        match self.read(".gitignore")? {
            Some(_) => Ok(()),
            None => self.write(".gitignore", "*\n"),
        }
    }

    pub fn inspect_state(&self) -> Result<Stored<State>> {
        for name in [STATE_FILE, LEGACY_STATE_FILE] {
            let path = self.contained(name)?;
            // Not opened unless it is a plain file: a pipe would never answer.
            if !path.is_file() {
                continue;
            }
            return match file::inspect_json::<State>(&path)? {
                Stored::Sound(state) if state.version > VERSION => Err(Error::refused(format!(
                    "{} is from a newer the-loop; upgrade this one",
                    path.display()
                ))),
                stored => Ok(stored),
            };
        }
        Ok(Stored::Absent)
    }

    /// A damaged file reads as absent; the next write sets it aside.
    pub fn read_state(&self) -> Result<Option<State>> {
        Ok(match self.inspect_state()? {
            Stored::Sound(state) => Some(state).filter(State::has_begun),
            _ => None,
        })
    }

    /// `None` if the checkout is gone.
    pub fn lock_state(&self) -> Result<Option<StateFile<'_>>> {
        if !self.checkout.is_dir() {
            return Ok(None);
        }
        let lock = Lock::acquire(&self.contained(LOCK_FILE)?, LOCK_PATIENCE)?;
        Ok(Some(StateFile { folder: self, _lock: lock }))
    }
}

/// The state file, locked. There is no other way to write it.
pub struct StateFile<'a> {
    folder: &'a Folder,
    _lock: Lock,
}

impl StateFile<'_> {
    pub fn write(&self, state: &State) -> Result<()> {
        // This refuses a file from a newer release.
        self.folder.inspect_state()?;
        let path = self.folder.contained(STATE_FILE)?;
        let old = match path.is_file() {
            true => file::read_json_or_set_aside::<State>(&path)?,
            false => None,
        };
        match old.as_ref() == Some(state) {
            true => Ok(()),
            false => file::write_json(&path, state),
        }
    }
}

fn pull_path(number: u64, foreign: Option<&Repo>) -> String {
    let repo = foreign.map(|repo| format!("{}__{}/", repo.owner(), repo.name()));
    format!("{PULL_LOOPS}/{}pr-{number}", repo.unwrap_or_default())
}
