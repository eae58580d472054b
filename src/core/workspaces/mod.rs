//! A checkout for each work item: made when needed, healed when damaged, and removed only when
//! nothing in it would be lost. The folders themselves are the state; there is no record.

mod create;
mod place;
mod remove;
mod setup;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};

use place::Place;

use crate::config::resolved;
use crate::core::engine::Engine;
use crate::model::{Error, Event, ItemRef, PullHead, Result};
use crate::sys::git::Git;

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

/// The folder for the item's agent, ready to work in. A checkout that exists is left as it is.
pub fn prepare(engine: &Engine, item: &ItemRef, pull: Option<&PullHead>) -> Result<PathBuf> {
    let config = engine.config();
    let Some(place) = Place::for_item(&config, item) else {
        return shared_folder(&config.routing.spawn_workdir);
    };
    let git = Git::new(&config, &item.repo);
    let _checkout = place.lock_checkout()?;
    let pull = pull.filter(|pull| pull.pull_request.repo == item.repo);
    let report = |set_aside: Option<PathBuf>| {
        if let Some(path) = set_aside {
            engine.emit(Event::warning("workspace.set_aside").item(item).with("path", path));
        }
    };
    report(create::clear_the_way(&git, &place)?);
    if !place.checkout.exists() {
        report(create::checkout(&git, &place, pull)?);
        engine.emit(
            Event::info("workspace.prepared")
                .item(item)
                .with("path", &place.checkout)
                .with("strategy", place.strategy),
        );
    }
    setup::run_once(&config, item, &place.checkout)?;
    Ok(place.checkout)
}

/// Removes `cwd` if it is the item's checkout and all its work is committed and pushed.
pub fn release(engine: &Engine, item: &ItemRef, cwd: &Path) -> Result<Released> {
    let config = engine.config();
    let cwd = resolved(cwd);
    let Some(place) = Place::candidates(&config, item).find(|place| place.checkout == cwd) else {
        return Ok(Released::NotOurs);
    };
    let git = Git::new(&config, &item.repo);
    let _checkout = place.lock_checkout()?;
    let doubt = |error: Error| Some(format!("it may hold work that is not pushed ({error})"));
    if let Some(why) = remove::reason_to_keep(&git, &place).unwrap_or_else(doubt) {
        engine.emit(
            Event::warning("workspace.kept").item(item).with("path", &cwd).with("reason", &why),
        );
        return Ok(Released::Kept { path: cwd, why });
    }
    remove::checkout(&git, &place)?;
    engine.emit(Event::info("workspace.cleaned").item(item).with("path", &cwd));
    Ok(Released::Removed)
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
