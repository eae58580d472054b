//! Makes a checkout, or makes it again.

use std::fs;
use std::path::{Path, PathBuf};

use super::locks::Locks;
use super::place::{self, Place};
use super::{last_branch, stacked};
use crate::config::Strategy;
use crate::model::{Error, PullHead, Result, Time};
use crate::store::file::{self, io_error};
use crate::sys::git::{DEFAULT_BRANCH, Git, Head, remote_ref};

const ASIDE: &str = "~kept-";

/// Leaves a sound checkout or none. Returns where it moved files that git no longer knows.
pub fn clear_the_way(git: &Git, place: &Place, locks: &Locks) -> Result<Option<PathBuf>> {
    let checkout = &place.checkout;
    if place.has_shared_clone() && !place::is_sound(checkout) && checkout.join(".git").is_file() {
        let _clone = locks.shared_clone()?;
        git.repair_worktree(&place.clone, checkout)?;
    }
    clear_unless_sound(checkout)
}

fn clear_unless_sound(dir: &Path) -> Result<Option<PathBuf>> {
    if place::is_sound(dir) || !dir.exists() {
        return Ok(None);
    }
    if place::is_scrap(dir) || file::list(dir)?.is_empty() {
        return place::empty(dir).map(|()| None);
    }
    set_aside(dir).map(Some)
}

pub fn set_aside(dir: &Path) -> Result<PathBuf> {
    let aside = aside(dir);
    move_to(dir, &aside).map(|()| aside)
}

/// A new name under which to keep `dir`.
pub fn aside(dir: &Path) -> PathBuf {
    file::with_suffix(dir, &format!("{ASIDE}{}", Time::now().millis()))
}

/// Whether `dir` is where a checkout from this place was set aside.
pub fn is_aside(dir: &Path, place: &Place) -> bool {
    let prefix = file::with_suffix(&place.checkout, ASIDE);
    dir.to_string_lossy().starts_with(&*prefix.to_string_lossy())
}

pub fn move_to(dir: &Path, aside: &Path) -> Result<()> {
    fs::rename(dir, aside).map_err(|error| io_error("set aside", dir, &error))
}

/// Returns where it moved a shared clone that git no longer knows.
pub fn checkout(
    git: &Git,
    place: &Place,
    locks: &Locks,
    pull: Option<&PullHead>,
) -> Result<Option<PathBuf>> {
    let (checkout, clone) = (&place.checkout, &place.clone);
    let start = || match pull {
        Some(base) if base.pull_request != *locks.item => stacked::head(git, clone, &base.branch),
        Some(pull) => on_pull_request(git, clone, pull),
        None => on_last_branch(git, place, last_branch::read(place, locks.item)?),
    };
    if place.strategy == Strategy::Clone {
        let fill = || {
            clone_with_commits(git, clone)?;
            git.check_out(clone, &start()?)
        };
        return place::replace(checkout, fill).map(|()| None);
    }
    let _clone = locks.shared_clone()?;
    let aside = clear_unless_sound(clone)?;
    let head = if !clone.exists() {
        place::replace(clone, || clone_with_commits(git, clone))?;
        start()?
    } else if let Some(head) = where_it_stood(git, place)? {
        head
    } else {
        git.fetch(clone)?;
        git.catch_up_branches(clone)?;
        start()?
    };
    place::replace(checkout, || git.add_worktree(clone, checkout, &head))?;
    Ok(aside)
}

fn clone_with_commits(git: &Git, dir: &Path) -> Result<()> {
    git.clone_to(dir)?;
    if !git.resolves(dir, DEFAULT_BRANCH)? {
        return Err(Error::failed(format!(
            "{} has no default branch; push a first commit",
            git.url()
        )));
    }
    git.detach(dir)
}

/// A deleted worktree comes back on its branch or commit, so that only its files are lost.
fn where_it_stood(git: &Git, place: &Place) -> Result<Option<Head>> {
    Ok(place.worktree(git)?.and_then(|worktree| {
        let commit = worktree.commit?;
        Some(worktree.branch.map_or(Head::Detached(commit), Head::Branch))
    }))
}

/// The pull request's branch where that can be had, or else its head.
fn on_pull_request(git: &Git, clone: &Path, pull: &PullHead) -> Result<Head> {
    // A fork's branch name is a stranger's text, and means nothing in this repository.
    let is_ours = pull.repo.as_ref() == Some(&pull.pull_request.repo);
    match is_ours && was_fetched(git, clone, &pull.branch)? {
        true => on_branch(git, clone, pull.branch.clone()),
        false => git.fetch_pull(clone, &pull.pull_request).map(Head::Detached),
    }
}

/// The branch that the item was last on, unless that is done with. Else the default branch's tip.
fn on_last_branch(git: &Git, place: &Place, branch: Option<String>) -> Result<Head> {
    match branch {
        Some(branch) if is_unmerged(git, place, &branch)? => on_branch(git, &place.clone, branch),
        _ => Ok(Head::Detached(DEFAULT_BRANCH.into())),
    }
}

/// Whether the remote has the branch, with commits that the default one lacks. The clone has just
/// fetched, or was just made from a mirror, which keeps no deleted branch.
pub fn is_unmerged(git: &Git, place: &Place, branch: &str) -> Result<bool> {
    let clone = &place.clone;
    Ok(was_fetched(git, clone, branch)?
        && !git.is_merged(clone, &remote_ref(branch))?
        && (place.is_confined || git.is_on_remote(clone, branch)?))
}

fn was_fetched(git: &Git, clone: &Path, branch: &str) -> Result<bool> {
    Ok(!branch.starts_with('-') && git.resolves(clone, &remote_ref(branch))?)
}

/// A branch is never taken from another checkout, or reset over commits of its own.
pub fn on_branch(git: &Git, clone: &Path, branch: String) -> Result<Head> {
    let (local, remote) = (format!("refs/heads/{branch}"), remote_ref(&branch));
    if git.worktrees(clone)?.iter().any(|worktree| worktree.branch.as_ref() == Some(&branch)) {
        return Ok(Head::Detached(remote));
    }
    let has_own_commits = git.resolves(clone, &local)? && git.unpushed(clone, &[&local])? > 0;
    Ok(if has_own_commits { Head::Branch(branch) } else { Head::Tracking { branch, remote } })
}
