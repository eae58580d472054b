//! Where an item's checkout goes, and the mark on one that is half made.
//!
//! Both layouts spell out owner and repository, so items whose slugs collide stay apart.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use crate::config::{Config, Strategy, resolved};
use crate::model::{ItemRef, Result};
use crate::store::file::{self, absent_is_none, io_error};
use crate::sys::git::{self, Git, Worktree};

pub struct Place {
    pub strategy: Strategy,
    pub root: PathBuf,
    pub checkout: PathBuf,
    /// The clone that holds the commits: the shared one, or the checkout itself.
    pub clone: PathBuf,
}

impl Place {
    /// The place under each strategy, the configured one first. None without a workspace root.
    pub fn candidates(config: &Config, item: &ItemRef) -> impl Iterator<Item = Self> {
        let strategies = match config.routing.workspace.strategy {
            Strategy::Worktree => [Strategy::Worktree, Strategy::Clone],
            Strategy::Clone => [Strategy::Clone, Strategy::Worktree],
        };
        strategies.into_iter().filter_map(|strategy| Self::new(config, item, strategy))
    }

    /// A checkout that exists wins, so changing the strategy strands no work.
    pub fn for_item(config: &Config, item: &ItemRef) -> Option<Self> {
        let existing = Self::candidates(config, item).find(|place| place.checkout.exists());
        existing.or_else(|| Self::candidates(config, item).next())
    }

    fn new(config: &Config, item: &ItemRef, strategy: Strategy) -> Option<Self> {
        let workspace = &config.routing.workspace;
        let root = resolved(workspace.root.as_ref()?);
        let (host, owner, name, slug) =
            (item.repo.host(), item.repo.owner(), item.repo.name(), item.slug());
        let (checkout, clone) = match strategy {
            Strategy::Worktree => (
                in_any_case(&root, &[".worktrees", host, owner, name, &slug]),
                in_any_case(&root, &[host, owner, name]),
            ),
            Strategy::Clone => {
                let checkout = in_any_case(&root, &[".work-items", &slug, host, owner, name]);
                (checkout.clone(), checkout)
            }
        };
        Some(Self { strategy, root, checkout, clone })
    }

    pub fn has_shared_clone(&self) -> bool {
        self.strategy == Strategy::Worktree && is_sound(&self.clone)
    }

    /// What the shared clone remembers of this checkout.
    pub fn worktree(&self, git: &Git) -> Result<Option<Worktree>> {
        if !self.has_shared_clone() {
            return Ok(None);
        }
        Ok(git.worktrees(&self.clone)?.into_iter().find(|worktree| worktree.path == self.checkout))
    }
}

/// Follows `parts` through folders that exist in any letter case; new ones are lower case.
fn in_any_case(root: &Path, parts: &[&str]) -> PathBuf {
    let step = |dir: PathBuf, part: &&str| {
        let mut spellings =
            [part.to_string(), part.to_ascii_lowercase()].map(|name| dir.join(name));
        if let Some(found) = spellings.iter_mut().find(|path| path.exists()) {
            return std::mem::take(found);
        }
        let mut entries = fs::read_dir(&dir).into_iter().flatten().flatten();
        let found = entries.find(|entry| entry.file_name().eq_ignore_ascii_case(part));
        found.map_or_else(|| dir.join(part.to_ascii_lowercase()), |entry| entry.path())
    };
    let path = parts.iter().fold(root.to_path_buf(), step);
    // git records real paths. A link in the last place leads to a folder that we did not make.
    resolved(path.parent().unwrap_or(root)).join(path.file_name().unwrap_or_default())
}

/// Whether `dir` is a checkout that git can use, and not one left half made or half removed.
pub fn is_sound(dir: &Path) -> bool {
    !is_scrap(dir) && git::state_dir(dir).is_some()
}

/// `~` is in no repository's name, so the mark cannot be mistaken for a clone.
fn scrap_mark(dir: &Path) -> PathBuf {
    file::with_suffix(dir, "~scrap")
}

pub fn is_scrap(dir: &Path) -> bool {
    scrap_mark(dir).exists()
}

/// Whether there is anything to remove.
pub fn is_occupied(dir: &Path) -> bool {
    dir.exists() || is_scrap(dir)
}

/// Empties the place of `dir` and runs `fill`. Until that succeeds, `dir` is marked as scrap,
/// so whatever a failure or a kill leaves there is thrown away next time.
pub fn replace(dir: &Path, fill: impl FnOnce() -> Result<()>) -> Result<()> {
    let mark = scrap_mark(dir);
    file::write(&mark, b"")?;
    absent_is_none(fs::remove_dir_all(dir)).map_err(|error| io_error("remove", dir, &error))?;
    let filled = fill();
    if filled.is_ok() || !dir.exists() {
        file::remove(&mark)?;
        // A mark that came back after a power cut would condemn an agent's work.
        let parent = file::create_parent(dir)?;
        File::open(parent)
            .and_then(|dir| dir.sync_all())
            .map_err(|error| io_error("sync", parent, &error))?;
    }
    filled
}
