//! Where a new checkout stands, noted until its agent has been told. A conversation that outlived
//! the old checkout would otherwise go on as if nothing had moved.

use std::path::{Path, PathBuf};

use super::place::Place;
use crate::config::Config;
use crate::model::text::code_span;
use crate::model::{ItemRef, Result};
use crate::store::file;

fn note(place: &Place, item: &ItemRef) -> PathBuf {
    place.root.join(".untold").join(item.unique_slug())
}

pub(super) fn write(
    place: &Place,
    item: &ItemRef,
    position: (Option<String>, String),
) -> Result<()> {
    let (branch, commit) = position;
    let stands = match branch {
        Some(branch) => format!(
            "on the branch {}, at commit {commit}. If that branch's pull request is merged, put \
             further work on a new branch from `origin/HEAD`",
            code_span(&branch, 200)
        ),
        None => format!("on no branch, at commit {commit}. Switch to one before you commit"),
    };
    let line = format!("Your checkout was made again, with committed files only. It is {stands}.");
    file::write(&note(place, item), line.as_bytes())
}

pub(super) fn write_carried(place: &Place, item: &ItemRef) -> Result<()> {
    let line = format!(
        "Your checkout has moved to {}, with your commits and changed files but no ignored ones.",
        place.checkout.display()
    );
    file::write(&note(place, item), line.as_bytes())
}

/// The line for the next prompt of a conversation that goes on in `cwd`, if it is due one.
pub fn untold(config: &Config, item: &ItemRef, cwd: &Path) -> Result<Option<String>> {
    let Some(place) = Place::for_item(config, item).filter(|place| place.checkout == cwd) else {
        return Ok(None);
    };
    Ok(file::read(&note(&place, item))?.map(|line| String::from_utf8_lossy(&line).into_owned()))
}

pub fn forget_untold(config: &Config, item: &ItemRef) -> Result<()> {
    let note = Place::candidates(config, item).next().map(|place| note(&place, item));
    note.filter(|note| note.exists()).map_or(Ok(()), |note| file::remove(&note))
}
