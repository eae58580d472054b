//! A checkout that builds on another item's branch. That branch is not this item's to commit on, so
//! the checkout is detached at its tip, or at the default branch's if it is gone.

use std::path::Path;

use crate::model::Result;
use crate::sys::git::{DEFAULT_BRANCH, Git, Head, remote_ref};

/// In a clone that has just fetched.
pub fn head(git: &Git, clone: &Path, branch: &str) -> Result<Head> {
    let is_there = git.resolves(clone, &remote_ref(branch))? && git.is_on_remote(clone, branch)?;
    Ok(tip(branch, is_there))
}

pub fn tip(branch: &str, is_there: bool) -> Head {
    Head::Detached(if is_there { remote_ref(branch) } else { DEFAULT_BRANCH.into() })
}
