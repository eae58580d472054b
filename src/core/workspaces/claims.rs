//! All of one agent's claims to branches, for the machine that takes its item over.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::authorship::Authorship;
use crate::config::{Config, ConfinedFolders};
use crate::model::{ItemRef, Repo, Result};
use crate::store::file;
use crate::store::lock::Lock;
use crate::sys::git::is_object_name;

const VERSION: u32 = 1;
/// Only the latest travel, since each is a file to read at every look.
const MOST: usize = 32;
const PATIENCE: Duration = Duration::from_secs(10);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Claim {
    pub repo: Repo,
    pub branch: String,
    commits: Vec<String>,
}

/// Says where to look. Only a branch's [`Authorship`] grants anything.
#[derive(Default, Serialize, Deserialize)]
struct Pushed {
    version: u32,
    branches: Vec<(Repo, String)>,
}

fn listed(folders: &ConfinedFolders, agent: &str) -> Result<Vec<(Repo, String)>> {
    let path = folders.pushed_by(agent);
    let pushed: Pushed = file::read_json_or_set_aside(&path)?.unwrap_or_default();
    if pushed.version > VERSION {
        return Err(file::from_newer_release(&path));
    }
    Ok(pushed.branches)
}

/// Comes before the agent's claim to the branch is noted.
pub fn list(folders: &ConfinedFolders, agent: &str, repo: &Repo, branch: &str) -> Result<()> {
    let (path, entry) = (folders.pushed_by(agent), (repo.clone(), branch.to_owned()));
    let _alone = Lock::acquire(&file::with_suffix(&path, ".lock"), PATIENCE)?;
    let mut branches = listed(folders, agent)?;
    if branches.last() == Some(&entry) {
        return Ok(());
    }
    branches.retain(|other| *other != entry);
    branches.push(entry);
    branches.drain(..branches.len().saturating_sub(MOST));
    file::write_json(&path, &Pushed { version: VERSION, branches })
}

/// `current` is looked up too, since an earlier release listed nothing.
pub(super) fn of(config: &Config, item: &ItemRef, current: Option<&str>) -> Result<Vec<Claim>> {
    let Some(folders) = config.confined_folders() else { return Ok(Vec::new()) };
    let agent = folders.name(&item.into());
    let mut branches = listed(&folders, &agent)?;
    let current = current.map(|branch| (config.code_of(&item.repo).clone(), branch.to_owned()));
    branches.extend(current.filter(|current| !branches.contains(current)));
    let mut claims = Vec::new();
    for (repo, branch) in branches {
        let authorship = Authorship::read(&folders, &repo, &branch)?;
        let commits = Vec::from_iter(authorship.commits_of(&agent).cloned());
        if !commits.is_empty() {
            claims.push(Claim { repo, branch, commits });
        }
    }
    Ok(claims)
}

/// A claim that names anything but commits is none.
pub(super) fn adopt(
    config: &Config,
    item: &ItemRef,
    claims: &[Claim],
    is_cancelled: &dyn Fn() -> bool,
) -> Result<()> {
    let Some(folders) = config.confined_folders() else { return Ok(()) };
    let agent = folders.name(&item.into());
    let latest = claims.iter().skip(claims.len().saturating_sub(MOST));
    let is_sound = |claim: &&Claim| claim.commits.iter().all(|commit| is_object_name(commit));
    for Claim { repo, branch, commits } in latest.filter(is_sound) {
        let _branch = Authorship::lock(config, repo, branch, is_cancelled)?;
        list(&folders, &agent, repo, branch)?;
        Authorship::read(&folders, repo, branch)?.adopt(&agent, commits)?;
    }
    Ok(())
}

pub(super) fn forget(config: &Config, item: &ItemRef) -> Result<()> {
    let folders = config.confined_folders();
    folders.map_or(Ok(()), |it| file::remove(&it.pushed_by(&it.name(&item.into()))))
}
