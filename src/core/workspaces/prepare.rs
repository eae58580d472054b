//! Getting an item's folder ready for its agent.

use std::path::{Path, PathBuf};

use super::locks::Locks;
use super::mirrors::Mirrors;
use super::place::Place;
use super::{arrival, carry, confined, create, setup, untold};
use crate::config::Config;
use crate::model::{Error, Event, ItemRef, PullHead, Result};
use crate::store::Store;
use crate::sys::git::Git;

/// The folder for the item's agent, ready to work in. A checkout that exists is left as it is.
/// `pull` is the item's own head, or that of a pull request which it builds on.
/// Once cancelled it begins nothing, ends what is under way, and fails as `Refused`.
pub fn prepare(
    config: &Config,
    store: &Store,
    item: &ItemRef,
    pull: Option<&PullHead>,
    is_cancelled: &dyn Fn() -> bool,
) -> Result<PathBuf> {
    let Some(place) = Place::for_item(config, item) else {
        return shared_folder(&config.routing.spawn_workdir);
    };
    let git = Git::new(config, &item.repo).cancellable(is_cancelled);
    let locks = Locks { config, item, place: &place, is_cancelled };
    let _checkout = locks.checkout()?;
    let pull = pull.filter(|pull| pull.pull_request.repo == *config.code_of(&item.repo));
    let report = |set_aside: Option<PathBuf>| {
        if let Some(path) = set_aside {
            store.emit(Event::warning("workspace.set_aside").item(item).with("path", path));
        }
    };
    let mirrors = Mirrors { config, store, is_cancelled };
    confined::regain_access(&place)?;
    report(create::clear_the_way(&git, &place, &locks)?);
    report(confined::reconnect(&mirrors, &git, &place, item)?);
    locks.mend(&git, store)?;
    let make = || {
        let position = if place.is_confined {
            match pull.filter(|base| base.pull_request != *item) {
                Some(base) => (None, confined::on_top_of(&mirrors, &place, item, &base.branch)?),
                None => confined::checkout(&mirrors, &place, item, pull)?,
            }
        } else {
            report(create::checkout(&git, &place, &locks, pull)?);
            git.position(&place.checkout)?
        };
        untold::write(&place, item, position)?;
        store.emit(
            Event::info("workspace.prepared")
                .item(item)
                .with("path", &place.checkout)
                .with("strategy", place.strategy)
                .with("confined", place.is_confined),
        );
        Ok(())
    };
    arrival::around(&git, store, &locks, pull, || carry::into_new(&git, store, &locks, make))?;
    setup::run_once(config, item, &place, is_cancelled)?;
    Ok(place.checkout)
}

/// Where the item's agent works or would work. Nothing is made.
pub fn folder_of(config: &Config, item: &ItemRef) -> PathBuf {
    let own = Place::for_item(config, item).map(|place| place.checkout);
    own.unwrap_or_else(|| config.routing.spawn_workdir.clone())
}

fn shared_folder(dir: &Path) -> Result<PathBuf> {
    if !dir.is_dir() {
        return Err(Error::failed(format!(
            "routing.spawnWorkdir {} is not a folder; create it, or set routing.workspace.root",
            dir.display()
        )));
    }
    Ok(dir.to_path_buf())
}
