//! The submodules that confined agents may fetch with the operator's credentials: those that a
//! declared repository's default branch names, and theirs in turn.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::locks;
use crate::config::{Config, ConfinedFolders};
use crate::model::{Repo, Result};
use crate::store::file;
use crate::sys::git::Mirror;
use crate::sys::sandbox;

fn note(mirror: &Path) -> PathBuf {
    mirror.join("the-loop-submodules")
}

/// Notes those of a mirror that was just fetched, and tells the sandboxes that run.
pub(super) fn update(config: &Config, folders: &ConfinedFolders, mirror: &Mirror) -> Result<()> {
    let named: String = mirror.submodules()?.iter().map(|repo| repo.url() + "\n").collect();
    write_if_changed(&note(mirror.path()), &named)?;
    let path = folders.git_routes();
    let _alone = locks::wait_for(config, &path.to_string_lossy(), &|| false)?;
    write_if_changed(&path, &sandbox::git_routes(granted_submodules(config, folders)?.iter()))
}

/// None of them is declared itself.
pub fn granted_submodules(config: &Config, folders: &ConfinedFolders) -> Result<BTreeSet<Repo>> {
    let is_same_owner = |a: &Repo, b: &Repo| a.owner().eq_ignore_ascii_case(b.owner());
    let (mut granted, mut parents) = (BTreeSet::new(), config.repositories.to_vec());
    while let Some(parent) = parents.pop() {
        // A stranger's repository must not open up the operator's private ones.
        let is_ours = config.repositories.iter().any(|declared| is_same_owner(declared, &parent));
        let named = file::read(&note(&folders.mirror(&parent)))?.unwrap_or_default();
        for url in String::from_utf8_lossy(&named).lines() {
            let repo = Repo::parse(url, &parent)?;
            let is_allowed = is_ours || is_same_owner(&repo, &parent);
            if is_allowed && !config.declares(&repo) && granted.insert(repo.clone()) {
                parents.push(repo);
            }
        }
    }
    Ok(granted)
}

fn write_if_changed(path: &Path, text: &str) -> Result<()> {
    match file::read(path)?.unwrap_or_default() == text.as_bytes() {
        true => Ok(()),
        false => file::write(path, text.as_bytes()),
    }
}
