//! The branch that an item's checkout was on when it was removed. The agent's conversation
//! outlives the checkout, and expects to find itself there.

use std::path::PathBuf;

use super::expected::Expected;
use super::place::Place;
use crate::config::Config;
use crate::model::{ItemRef, Result};
use crate::store::file;

fn note(place: &Place, item: &ItemRef) -> PathBuf {
    place.root.join(".branches").join(item.unique_slug())
}

pub(super) fn read(place: &Place, item: &ItemRef) -> Result<Option<String>> {
    Ok(file::read(&note(place, item))?.map(|name| String::from_utf8_lossy(&name).trim().to_owned()))
}

pub(super) fn write(place: &Place, item: &ItemRef, branch: Option<&str>) -> Result<()> {
    match branch {
        Some(branch) => file::write(&note(place, item), branch.as_bytes()),
        None => file::remove(&note(place, item)),
    }
}

/// Has the item's next checkout start afresh, on the default branch.
pub fn forget_branch(config: &Config, item: &ItemRef) -> Result<()> {
    let Some(place) = Place::candidates(config, item).next() else { return Ok(()) };
    // Unpushed work stays for the next checkout, as it does in one that is kept.
    let expected = Expected::read(&place, item)?.filter(|expected| expected.bundle().is_none());
    expected.map_or(Ok(()), Expected::remove)?;
    write(&place, item, None)
}
