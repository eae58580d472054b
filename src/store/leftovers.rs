//! Removes the temporary files of processes that were killed while they wrote.

use std::path::{Path, PathBuf};
use std::time::Duration;

use super::file;
use crate::config::Layout;
use crate::model::Result;

/// A write's, and that of a prompt on its way to an agent.
const PREFIXES: [&str; 2] = [file::TEMPORARY, "paste-"];
/// No write that is still going on is this old.
const ABANDONED_AFTER: Duration = Duration::from_secs(600);

/// Looks only in our own folders: the root may hold checkouts too.
pub fn remove(layout: &Layout) -> Result<()> {
    let mut folders = vec![
        layout.root().to_owned(),
        layout.local_dir(),
        layout.sessions_dir(),
        layout.portable_dir(),
        layout.standing_dir(),
        layout.channels_dir(),
        layout.run_dir(),
        layout.graph_dir(),
    ];
    folders.dedup();
    for parent in [layout.agents_dir(), layout.graph_dir()] {
        folders.extend(subfolders(&parent)?);
    }
    folders.iter().try_for_each(|folder| remove_in(folder, &PREFIXES))
}

pub fn remove_in(folder: &Path, prefixes: &[&str]) -> Result<()> {
    let temporary = file::list(folder)?.into_iter().filter(|name| is_temporary(name, prefixes));
    let mut abandoned = temporary.map(|name| folder.join(name)).filter(|it| is_abandoned(it));
    abandoned.try_for_each(|path| file::remove(&path))
}

fn subfolders(parent: &Path) -> Result<Vec<PathBuf>> {
    let paths = file::list(parent)?.into_iter().map(|name| parent.join(name));
    Ok(paths.filter(|path| path.is_dir()).collect())
}

/// A prefix and six random characters.
fn is_temporary(name: &str, prefixes: &[&str]) -> bool {
    let is_random = |rest: &str| rest.len() == 6 && rest.chars().all(|c| c.is_ascii_alphanumeric());
    prefixes.iter().filter_map(|prefix| name.strip_prefix(prefix)).any(is_random)
}

fn is_abandoned(path: &Path) -> bool {
    let found = path.symlink_metadata().ok().filter(|found| found.is_file());
    let age = found.and_then(|found| found.modified().ok()?.elapsed().ok());
    age.is_some_and(|age| age > ABANDONED_AFTER)
}
