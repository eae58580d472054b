//! Giving up an item's checkout.

use std::path::{Path, PathBuf};

use super::locks::Locks;
use super::place::{self, Place};
use super::{confined, last_branch, remove};
use crate::config::{Config, resolved};
use crate::model::{Error, Event, ItemRef, Result};
use crate::store::Store;
use crate::sys::git::Git;
use crate::sys::sandbox;

/// What became of a checkout.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Released {
    Removed,
    /// The folder is not a checkout that was made for this item, so it was left alone.
    NotOurs,
    /// `why` completes "it was kept because …".
    Kept {
        path: PathBuf,
        why: String,
    },
}

/// Removes `cwd` if it is the item's checkout and all its work is committed and pushed. Without
/// `cwd` it looks for the checkout, and finding none is `NotOurs`.
pub fn release(
    config: &Config,
    store: &Store,
    item: &ItemRef,
    cwd: Option<&Path>,
) -> Result<Released> {
    let is_meant = |place: &Place| match cwd {
        Some(cwd) => place.checkout == resolved(cwd),
        None => place::is_occupied(&place.checkout) && !place.checkout.is_symlink(),
    };
    let Some(mut place) = Place::candidates(config, item).find(is_meant) else {
        return Ok(Released::NotOurs);
    };
    // Its work may have been carried across the sandbox, with no agent launched there since.
    if place.is_confined != config.routing.sandbox.enabled && !place::is_occupied(&place.checkout) {
        place = Place::for_item(config, item).filter(|it| it.checkout.exists()).unwrap_or(place);
    }
    let git = Git::new(config, &item.repo);
    let locks = Locks { config, item, place: &place, is_cancelled: &|| false };
    let _checkout = locks.checkout()?;
    confined::regain_access(&place)?;
    let path = &place.checkout;
    let doubt = |error: Error| Some(format!("it may hold work that is not pushed ({error})"));
    if let Some(why) = remove::reason_to_keep(&git, &place).unwrap_or_else(doubt) {
        store.emit(
            Event::warning("workspace.kept").item(item).with("path", path).with("reason", &why),
        );
        return Ok(Released::Kept { path: path.clone(), why });
    }
    locks.mend(&git, store)?;
    if place::is_sound(path) {
        last_branch::write(&place, item, git.pushed_branch(path)?.as_deref())?;
    }
    if remove::checkout(&git, &place, &locks)? {
        store.emit(Event::info("workspace.cleaned").item(item).with("path", path));
    }
    Ok(Released::Removed)
}

/// For an item with no conversation. Each sandbox makes the home, even that of a last `git status`.
pub fn remove_home(config: &Config, item: &ItemRef) -> Result<()> {
    let home = config.confined_folders().map(|folders| folders.home(&item.into()));
    home.map_or(Ok(()), |home| sandbox::remove_tree(&home))
}
