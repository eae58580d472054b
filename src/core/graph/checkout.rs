//! What is read from a checkout before a step, and written to it after one.

use std::path::{Path, PathBuf};

use super::definition::WORK_ITEM_LOOP;
use super::folder::{Checkout, Folder, Ignored, SpecId};
use super::inputs::{Disk, Inputs};
use super::loops::Loops;
use super::run::Run;
use super::state::State;
use crate::config::{Config, ConfinedFolders};
use crate::model::{Error, ItemRef, Result};
use crate::sys::git::Git;

/// The item's spec folder, or `None` if this is no checkout of its repository. Nothing that a
/// branch holds has a say.
pub fn place(config: &Config, item: &ItemRef, checkout: &Path) -> Result<Option<Folder>> {
    match Checkout::resolve(checkout)? {
        // A confined agent must not get rid of its gates by changing its `origin`.
        Some(checkout)
            if ConfinedFolders::is_agents(checkout.path())
                || Git::new(config, &item.repo).is_clone(checkout.path())? =>
        {
            folder_in(config, item, &checkout).map(Some)
        }
        _ => Ok(None),
    }
}

/// Takes over the loops that the state files of a live agent show, for an item that has none.
pub fn adopt(
    config: &Config,
    item: &ItemRef,
    cwd: &Path,
    pulls: &[(ItemRef, PathBuf)],
) -> Result<Option<Loops>> {
    let resolve = |path: &Path| if path.is_absolute() { Checkout::resolve(path) } else { Ok(None) };
    if !config.routing.graph.enabled {
        return Ok(None);
    }
    let Some(checkout) = resolve(cwd)? else {
        return Ok(None);
    };
    let folder = folder_in(config, item, &checkout)?;
    // A file that can't be used gives no loop, and without one nothing can be merged.
    let Ok(Some(state)) = Disk(config).state_file(&folder) else {
        return Ok(None);
    };
    if !Git::new(config, &item.repo).is_clone(checkout.path())? {
        return Ok(None);
    }
    let mut present = Vec::new();
    for (pull, cwd) in pulls {
        present.extend(resolve(cwd)?.map(|own| (pull.clone(), own.path().to_owned())));
    }
    Loops::of_state_files(&Disk(config), item, folder, state, &present).map(Some)
}

fn folder_in(config: &Config, item: &ItemRef, checkout: &Checkout) -> Result<Folder> {
    Ok(checkout.specs(&config.routing.graph.spec_dir)?.item(&SpecId::of(item)))
}

impl Loops {
    /// Writes the state files, and keeps them or a guest's whole folder out of commits. Returns what failed.
    pub fn write_copies(&self, config: &Config, item: &ItemRef) -> Vec<Error> {
        if !config.routing.graph.enabled {
            return Vec::new();
        }
        let copy = |folder: &Folder, state: &State| match folder.lock_state()? {
            Some(file) => file.write(state),
            None => Ok(()),
        };
        let mut written = vec![self.hide(config), copy(&self.folder, &self.state)];
        written
            .extend(self.pulls.iter().map(|it| copy(&self.pull_folder(item, &it.pull), &it.state)));
        written.into_iter().filter_map(Result::err).collect()
    }

    fn hide(&self, config: &Config) -> Result<()> {
        let disk = Disk(config);
        let run = Run::open(disk.env(), self.state.clone(), WORK_ITEM_LOOP, self.folder.clone())?;
        self.folder.keep_out_of_commits(match config.routing.graph.commit_state {
            _ if run.graph.guest => Ignored::All,
            true => Ignored::Lock,
            false => Ignored::State,
        })
    }
}
