//! A checkout that builds on another item's branch. That branch is not this item's to commit on, so
//! the checkout is detached at its tip, or at the default branch's if it is gone.

use std::path::Path;

use super::mirrors::Mirrors;
use super::place::{self, Place};
use crate::model::{ItemRef, Result};
use crate::store::file;
use crate::sys::git::{DEFAULT_BRANCH, Git, Head, remote_ref};

/// In a clone that has just fetched.
pub fn head(git: &Git, clone: &Path, branch: &str) -> Result<Head> {
    let is_there = git.resolves(clone, &remote_ref(branch))? && git.is_on_remote(clone, branch)?;
    Ok(tip(branch, is_there))
}

/// Makes a confined one, and returns the short name of its commit.
pub fn confined(mirrors: &Mirrors, place: &Place, item: &ItemRef, branch: &str) -> Result<String> {
    let mirror = mirrors.refreshed(&item.repo, &[])?;
    let head = tip(branch, mirror.tip(&format!("refs/heads/{branch}"))?.is_some());
    let mut commit = String::new();
    place::replace(&place.checkout, || {
        file::create_dir(&place.checkout)?;
        mirror.clone_to(&place.checkout, &head, None).map(|at| commit = at)
    })?;
    Ok(commit)
}

fn tip(branch: &str, is_there: bool) -> Head {
    Head::Detached(if is_there { remote_ref(branch) } else { DEFAULT_BRANCH.into() })
}
