//! Where an item's checkout goes, and the mark on one that is half made.
//!
//! All layouts spell out owner and repository, so items whose slugs collide stay apart.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use crate::config::{Config, Strategy, resolved};
use crate::model::{ItemRef, Result};
use crate::store::file::{self, io_error};
use crate::sys::git::{self, Git, Worktree};
use crate::sys::sandbox;

pub struct Place {
    /// A confined checkout is a clone, though one that borrows its objects.
    pub strategy: Strategy,
    pub is_confined: bool,
    pub root: PathBuf,
    pub checkout: PathBuf,
    /// The clone that holds the commits: the shared one, or the checkout itself.
    pub clone: PathBuf,
}

impl Place {
    /// Every place that its checkout may be in, the configured one first. None without a root.
    pub fn candidates(config: &Config, item: &ItemRef) -> impl Iterator<Item = Self> {
        let is_on = config.routing.sandbox.enabled;
        Self::on_side(config, item, is_on).chain(Self::on_side(config, item, !is_on))
    }

    fn on_side(config: &Config, item: &ItemRef, confined: bool) -> impl Iterator<Item = Self> {
        let strategies = match config.routing.workspace.strategy {
            Strategy::Worktree => [Strategy::Worktree, Strategy::Clone],
            Strategy::Clone => [Strategy::Clone, Strategy::Worktree],
        };
        let strategies = strategies.into_iter().filter(move |_| !confined);
        let unconfined = strategies.filter_map(|strategy| Self::new(config, item, strategy));
        confined.then(|| Self::confined(config, item)).flatten().into_iter().chain(unconfined)
    }

    /// A checkout that exists wins, so changing the strategy strands no work.
    pub fn for_item(config: &Config, item: &ItemRef) -> Option<Self> {
        let places = || Self::on_side(config, item, config.routing.sandbox.enabled);
        places().find(|place| place.checkout.exists()).or_else(|| places().next())
    }

    /// The checkout that it had before the sandbox was turned on, or off.
    pub fn across(config: &Config, item: &ItemRef) -> Option<Self> {
        let mut places = Self::on_side(config, item, !config.routing.sandbox.enabled);
        places.find(|place| place.checkout.exists() && !place.checkout.is_symlink())
    }

    fn confined(config: &Config, item: &ItemRef) -> Option<Self> {
        let root = resolved(config.routing.workspace.root.as_ref()?);
        let checkout = config.confined_folders()?.work(&item.into());
        let clone = checkout.clone();
        Some(Self { strategy: Strategy::Clone, is_confined: true, root, checkout, clone })
    }

    /// It goes when the checkout does, is never committed, and is out of a confined agent's reach.
    pub fn setup_mark(&self) -> Option<PathBuf> {
        let in_state = git::state_dir(&self.checkout)?.join("the-loop-setup-done");
        Some(if self.is_confined { setup_mark_beside(&self.checkout) } else { in_state })
    }

    fn new(config: &Config, item: &ItemRef, strategy: Strategy) -> Option<Self> {
        let workspace = &config.routing.workspace;
        let root = resolved(workspace.root.as_ref()?);
        let repo = config.code_of(&item.repo);
        let (host, owner, name, slug) =
            (&*repo.host_folder(), &*repo.owner_folder(), repo.name(), item.slug());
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
        Some(Self { strategy, is_confined: false, root, checkout, clone })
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

fn setup_mark_beside(dir: &Path) -> PathBuf {
    file::with_suffix(dir, "~setup-done")
}

/// On a confined checkout whose mirror was lost.
pub fn orphan_mark(dir: &Path) -> PathBuf {
    file::with_suffix(dir, "~orphan")
}

pub fn is_scrap(dir: &Path) -> bool {
    scrap_mark(dir).exists()
}

/// Whether there is anything to remove.
pub fn is_occupied(dir: &Path) -> bool {
    dir.exists() || is_scrap(dir)
}

/// Removes `dir`, of which a kill leaves only scrap.
pub fn empty(dir: &Path) -> Result<()> {
    replace(dir, || Ok(()))
}

/// Empties the place of `dir` and runs `fill`. Until that succeeds, `dir` is marked as scrap,
/// so whatever a failure or a kill leaves there is thrown away next time.
pub fn replace(dir: &Path, fill: impl FnOnce() -> Result<()>) -> Result<()> {
    let mark = scrap_mark(dir);
    file::write(&mark, b"")?;
    sandbox::remove_tree(dir)?;
    [setup_mark_beside(dir), orphan_mark(dir)].iter().try_for_each(|mark| file::remove(mark))?;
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
