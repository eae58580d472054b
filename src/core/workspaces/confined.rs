//! Makes a confined checkout. Where it starts is decided on the mirror, since each git command in
//! the checkout costs a sandbox.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use super::mirrors::Mirrors;
use super::place::{self, Place};
use super::{create, last_branch, stacked};
use crate::model::{Error, ItemRef, PullHead, Result};
use crate::store::file::{self, io_error};
use crate::sys::git::{DEFAULT_BRANCH, Git, Head, Mirror, remote_ref};

/// Returns the branch that it is on, if any, and the short name of its commit.
pub fn checkout(
    mirrors: &Mirrors,
    place: &Place,
    item: &ItemRef,
    pull: Option<&PullHead>,
) -> Result<(Option<String>, String)> {
    let pull_head = |pull: &PullHead| pull.pull_request.head_ref();
    let repo = mirrors.config.code_of(&item.repo);
    let mirror = mirrors.refreshed(repo, &Vec::from_iter(pull.map(pull_head)))?;
    let branch = match pull {
        // A fork's branch name is a stranger's text, and means nothing in this repository.
        Some(pull) if pull.repo.as_ref() != Some(repo) => None,
        Some(pull) => tip(&mirror, &pull.branch)?.map(|_| pull.branch.clone()),
        None => unmerged(&mirror, last_branch::read(place, item)?)?,
    };
    let mut extra = None;
    let head = match (branch.clone(), pull) {
        (Some(branch), _) => Head::Tracking { remote: remote_ref(&branch), branch },
        (None, Some(pull)) => {
            let gone = || Error::failed(format!("{repo} has no {}", pull_head(pull)));
            let commit = mirror.tip(&pull_head(pull))?.ok_or_else(gone)?;
            let local = format!("refs/remotes/pull/{}", pull.pull_request.number);
            extra = Some((local.clone(), commit));
            Head::Detached(local)
        }
        (None, None) => Head::Detached(DEFAULT_BRANCH.into()),
    };
    let extra = extra.as_ref().map(|(name, commit)| (name.as_str(), commit.as_str()));
    Ok((branch, clone_from(&mirror, place, &head, extra)?))
}

/// Makes one that builds on another item's branch, and returns the short name of its commit.
pub fn on_top_of(mirrors: &Mirrors, place: &Place, item: &ItemRef, branch: &str) -> Result<String> {
    let mirror = mirrors.refreshed(&item.repo, &[])?;
    let is_there = mirror.tip(&format!("refs/heads/{branch}"))?.is_some();
    clone_from(&mirror, place, &stacked::tip(branch, is_there), None)
}

/// Returns the short name of the commit. `extra` is one more ref, with its commit.
fn clone_from(
    mirror: &Mirror,
    place: &Place,
    head: &Head,
    extra: Option<(&str, &str)>,
) -> Result<String> {
    let mut commit = String::new();
    place::replace(&place.checkout, || {
        file::create_dir(&place.checkout)?;
        mirror.clone_to(&place.checkout, head, extra).map(|at| commit = at)
    })?;
    Ok(commit)
}

fn tip(mirror: &Mirror, branch: &str) -> Result<Option<String>> {
    if branch.starts_with('-') || branch.contains('\0') {
        return Ok(None);
    }
    mirror.tip(&format!("refs/heads/{branch}"))
}

fn unmerged(mirror: &Mirror, branch: Option<String>) -> Result<Option<String>> {
    let Some(commit) = branch.as_deref().map_or(Ok(None), |branch| tip(mirror, branch))? else {
        return Ok(None);
    };
    let is_merged = mirror.is_ancestor(&commit, "HEAD")?;
    Ok(branch.filter(|_| !is_merged))
}

/// Makes a lost mirror again. Returns where it moved a checkout that lacks objects even then.
pub fn reconnect(
    mirrors: &Mirrors,
    git: &Git,
    place: &Place,
    item: &ItemRef,
) -> Result<Option<PathBuf>> {
    let checkout = &place.checkout;
    if !place.is_confined || !place::is_sound(checkout) {
        return Ok(None);
    }
    let mark = place::orphan_mark(checkout);
    if mirrors.existing(&item.repo)?.is_some() && !mark.exists() {
        return Ok(None);
    }
    mirrors.refreshed(&item.repo, &[])?;
    let is_whole = git.has_all_objects(checkout)?;
    let aside = if is_whole { None } else { Some(create::set_aside(checkout)?) };
    file::remove(&mark).map(|()| aside)
}

/// An agent can take our rights to its folder away, though it can't swap the folder.
pub fn regain_access(place: &Place) -> Result<()> {
    let found = place.checkout.symlink_metadata().ok().filter(|it| it.is_dir());
    match found.map(|found| found.permissions().mode()) {
        Some(mode) if place.is_confined && mode & 0o700 != 0o700 => {
            fs::set_permissions(&place.checkout, fs::Permissions::from_mode(mode | 0o700))
                .map_err(|error| io_error("open up", &place.checkout, &error))
        }
        _ => Ok(()),
    }
}
