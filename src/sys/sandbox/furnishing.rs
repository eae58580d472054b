//! Puts the first files and the links into an agent's home, from inside its sandbox.

use std::fs;
use std::io::{self, Write};
use std::path::Path;

use super::plan::{Entry, HomeEntry};
use crate::config::resolved;
use crate::store::file::{absent_is_none, io_error};

/// Lists the links that we made.
const LINKS: &str = ".the-loop-links";

/// The agent may have put anything there. That must not keep git or a restart from running.
pub fn furnish(home: &Path, entry: &Entry) {
    let report = |path: &Path, outcome: io::Result<()>| {
        if let Err(error) = outcome {
            tracing::warn!("{}", io_error("write", path, &error));
        }
    };
    if entry.is_launch {
        report(&home.join(LINKS), remove_dead_links(home));
    }
    for (name, wanted) in &entry.home {
        report(&home.join(name), put(home, name, wanted, entry.is_launch));
    }
}

/// Those to what the config no longer names.
fn remove_dead_links(home: &Path) -> io::Result<()> {
    let Some(list) = Some(home.join(LINKS)).filter(|list| list.is_file()) else { return Ok(()) };
    let names = fs::read_to_string(list)?;
    let links = names.lines().map(|name| home.join(name));
    links.filter(|link| link.is_symlink() && !link.exists()).try_for_each(fs::remove_file)
}

fn put(home: &Path, name: &Path, wanted: &HomeEntry, may_replace: bool) -> io::Result<()> {
    let path = home.join(name);
    let is_taken = path.symlink_metadata().is_ok();
    let make_room = || path.parent().map_or(Ok(()), fs::create_dir_all);
    match wanted {
        HomeEntry::Seed(_) if is_taken => Ok(()),
        HomeEntry::Seed(text) => make_room().and_then(|()| fs::write(&path, text)),
        HomeEntry::Link(target) if is_taken && (!may_replace || leads_to(&path, target)) => Ok(()),
        HomeEntry::Link(target) => {
            make_room()?;
            match path.is_dir() && !path.is_symlink() {
                true => fs::remove_dir_all(&path)?,
                false => drop(absent_is_none(fs::remove_file(&path))?),
            }
            std::os::unix::fs::symlink(target, &path)?;
            let mut list = fs::File::options().append(true).create(true).open(home.join(LINKS))?;
            writeln!(list, "{}", name.display())
        }
    }
}

/// Also true below a folder that is linked as a whole.
fn leads_to(path: &Path, target: &Path) -> bool {
    path.read_link().is_ok_and(|to| to == target) || resolved(path) == resolved(target)
}
