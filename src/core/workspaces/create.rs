//! Makes a checkout, or makes it again.

use std::fs;
use std::path::{Path, PathBuf};

use super::locks::Locks;
use super::place::{self, Place};
use crate::config::Strategy;
use crate::model::{Error, ErrorKind, PullHead, Result, Time};
use crate::store::file::{self, io_error};
use crate::sys::git::{Git, Head};

const DEFAULT_BRANCH: &str = "refs/remotes/origin/HEAD";

/// Leaves a sound checkout or none. Returns where it moved files that git no longer knows.
pub fn clear_the_way(git: &Git, place: &Place, locks: &Locks) -> Result<Option<PathBuf>> {
    let checkout = &place.checkout;
    if !place::is_sound(checkout) && checkout.join(".git").is_file() && place.has_shared_clone() {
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
        return place::replace(dir, || Ok(())).map(|()| None);
    }
    let aside = file::with_suffix(dir, &format!("~kept-{}", Time::now().millis()));
    fs::rename(dir, &aside).map_err(|error| io_error("set aside", dir, &error))?;
    Ok(Some(aside))
}

/// Returns where it moved a shared clone that git no longer knows.
pub fn checkout(
    git: &Git,
    place: &Place,
    locks: &Locks,
    pull: Option<&PullHead>,
) -> Result<Option<PathBuf>> {
    let (checkout, clone) = (&place.checkout, &place.clone);
    if place.strategy == Strategy::Clone {
        let fill = || {
            clone_with_commits(git, clone)?;
            git.check_out(clone, &starting_point(git, clone, pull, false)?)
        };
        return place::replace(checkout, fill).map(|()| None);
    }
    let _clone = locks.shared_clone()?;
    let aside = clear_unless_sound(clone)?;
    let head = if !clone.exists() {
        place::replace(clone, || clone_with_commits(git, clone))?;
        starting_point(git, clone, pull, false)?
    } else if let Some(head) = where_it_stood(git, place)? {
        head
    } else {
        // Asked before the fetch: after a force-push, old commits would look like unpushed ones.
        let has_own_commits =
            pull.map_or(Ok(false), |pull| has_own_commits(git, clone, &pull.branch))?;
        git.fetch(clone)?;
        starting_point(git, clone, pull, has_own_commits)?
    };
    place::replace(checkout, || git.add_worktree(clone, checkout, &head))?;
    Ok(aside)
}

fn clone_with_commits(git: &Git, dir: &Path) -> Result<()> {
    let hint = "; check the repository's name, and that the token or SSH key may read it";
    git.clone_to(dir).map_err(|error| match error.kind {
        ErrorKind::Failed => Error::failed(error.message + hint),
        _ => error,
    })?;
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

fn has_own_commits(git: &Git, clone: &Path, branch: &str) -> Result<bool> {
    let local = format!("refs/heads/{branch}");
    Ok(git.resolves(clone, &local)? && git.unpushed(clone, &[&local])? > 0)
}

/// The default branch's tip, or the pull request's branch where that can be had.
fn starting_point(
    git: &Git,
    clone: &Path,
    pull: Option<&PullHead>,
    has_own_commits: bool,
) -> Result<Head> {
    let Some(pull) = pull else {
        return Ok(Head::Detached(DEFAULT_BRANCH.into()));
    };
    let branch = pull.branch.clone();
    let remote = format!("refs/remotes/origin/{branch}");
    // A fork's branch name is a stranger's text, and means nothing in this repository.
    let is_ours = pull.repo.as_ref() == Some(&pull.pull_request.repo) && !branch.starts_with('-');
    if !is_ours || !git.resolves(clone, &remote)? {
        return git.fetch_pull(clone, pull.pull_request.number).map(Head::Detached);
    }
    let in_use =
        git.worktrees(clone)?.iter().any(|worktree| worktree.branch.as_ref() == Some(&branch));
    Ok(match (in_use, has_own_commits) {
        (true, _) => Head::Detached(remote),
        (false, true) => Head::Branch(branch),
        (false, false) => Head::Tracking { branch, remote },
    })
}
