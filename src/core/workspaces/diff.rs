//! The work in an item's checkout, for a person to read.

use super::place::{self, Place};
use crate::config::Config;
use crate::model::{ItemRef, Result};
use crate::sys::git::{DEFAULT_BRANCH, Diff, Git, remote_ref};

/// Against the first of `branches` that the checkout knows, or else the default branch. `None`
/// while the item has no checkout of its own.
pub fn diff(config: &Config, item: &ItemRef, branches: &[&str]) -> Result<Option<Diff>> {
    let is_there = |place: &Place| place::is_sound(&place.checkout);
    let Some(place) = Place::candidates(config, item).find(is_there) else {
        return Ok(None);
    };
    let named = branches.iter().map(|branch| remote_ref(branch));
    let bases = Vec::from_iter(named.chain([DEFAULT_BRANCH.into()]));
    match Git::new(config, &item.repo).diff(&place.checkout, &bases) {
        // No lock is held, so an ending may have removed it meanwhile.
        Err(_) if !is_there(&place) => Ok(None),
        diff => diff.map(Some),
    }
}
