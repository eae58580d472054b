//! Giving up an item's checkout.

use std::path::{Path, PathBuf};

use super::expected::Expected;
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
    give_up(config, store, item, cwd, false)
}

/// With `was_packed`, another machine has what a bundle can hold.
pub(super) fn give_up(
    config: &Config,
    store: &Store,
    item: &ItemRef,
    cwd: Option<&Path>,
    was_packed: bool,
) -> Result<Released> {
    let keep = |path: &Path, why: String| {
        store.emit(
            Event::warning("workspace.kept").item(item).with("path", path).with("reason", &why),
        );
        Ok(Released::Kept { path: path.to_owned(), why })
    };
    let expected = Place::candidates(config, item).next().map(|it| Expected::read(&it, item));
    if let Some(expected) = expected.transpose()?.flatten() {
        if was_packed {
            expected.remove()?;
        } else if let Some((_, bundle)) = expected.bundle() {
            return keep(&bundle, "it has unpushed work from another machine".into());
        }
    }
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
    let reason = match was_packed && place::is_sound(path) {
        true => remove::work_in_home(&git, &place).map(|it| it.map(|it| format!("it has {it}"))),
        false => remove::reason_to_keep(&git, &place),
    };
    if let Some(why) = reason.unwrap_or_else(doubt) {
        return keep(path, why);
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
