//! Takes an item's work along when the sandbox is turned on or off. Only commits and files cross:
//! neither checkout gets the other's git config or hooks.

use std::path::{Path, PathBuf};

use super::locks::Locks;
use super::place::{self, Place};
use super::{confined, last_branch, remove, untold};
use crate::config::Strategy;
use crate::model::{Error, Event, Result};
use crate::store::{Store, file};
use crate::sys::folder_job;
use crate::sys::git::Git;

/// While this exists, the new checkout may be only half filled.
fn bundle(new: &Place) -> PathBuf {
    file::with_suffix(&new.checkout, "~carried")
}

/// Runs `make`, which makes the checkout that `locks` is for, unless that exists. One from the
/// other side of the sandbox goes once the new one has its work.
pub fn into_new(
    git: &Git,
    store: &Store,
    locks: &Locks,
    make: impl FnOnce() -> Result<()>,
) -> Result<()> {
    let (new, item) = (locks.place, locks.item);
    let (old, bundle) = (Place::across(locks.config, item), bundle(new));
    if bundle.exists() {
        if old.as_ref().is_some_and(|old| place::is_sound(&old.checkout)) {
            place::empty(&new.checkout)?;
        }
        file::remove(&bundle)?;
    }
    if new.checkout.exists() {
        return Ok(());
    }
    let Some(old) = old else { return make() };
    let old_locks = Locks { place: &old, ..*locks };
    let refusal = |error: Error| refusal(&old.checkout, new.is_confined, &error);
    old_locks.end_leftovers()?;
    confined::regain_access(&old)?;
    if folder_job::is_in_use(&old.checkout)? {
        return Err(refusal(Error::failed("a program still runs in it")));
    }
    old_locks.mend(git, store)?;
    let has_work = remove::reason_to_keep(git, &old).map_err(refusal)?.is_some();
    if place::is_sound(&old.checkout) {
        last_branch::write(&old, item, git.pushed_branch(&old.checkout)?.as_deref())?;
    }
    if !has_work {
        remove::checkout(git, &old, &old_locks)?;
        return make();
    }
    if !place::is_sound(&old.checkout) {
        return Err(refusal(Error::failed("git no longer knows it")));
    }
    file::write(&bundle, b"")?;
    let is_clone = old.strategy == Strategy::Clone;
    let copied =
        git.pack_work(&old.checkout, is_clone, &bundle).map_err(refusal).and_then(|work| {
            make()?;
            git.unpack_work(&new.checkout, &work, &bundle).map_err(refusal)
        });
    if copied.is_err() {
        place::empty(&new.checkout)?;
        return file::remove(&bundle).and(copied);
    }
    untold::write_carried(new, item)?;
    remove::checkout(git, &old, &old_locks)?;
    let carried = Event::info("workspace.carried").item(item).with("from", &old.checkout);
    store.emit(carried.with("path", &new.checkout));
    file::remove(&bundle)
}

fn refusal(old: &Path, is_confined: bool, error: &Error) -> Error {
    let (now, back) = if is_confined { ("on", false) } else { ("off", true) };
    Error::failed(format!(
        "the sandbox is {now} now, and the work in {} can't be moved to a new checkout: {error}; \
         mend that or move the folder away, or finish the item with routing.sandbox.enabled: {back}",
        old.display()
    ))
}
