//! Where a checkout keeps its history, found without running git. In a confined one that is `.git`
//! or nowhere: no link or pointer there is followed.

use std::fs;
use std::path::{Path, PathBuf};

use crate::config::ConfinedFolders;
use crate::model::Result;
use crate::store::{beneath, file};

/// The folders that a commit in `cwd` writes: its git folder and, for a worktree, its clone's.
/// There are none outside a repository.
pub fn folders(cwd: &Path) -> Vec<PathBuf> {
    if ConfinedFolders::is_agents(cwd) {
        return Vec::from_iter(state_dir(cwd));
    }
    let own = cwd.ancestors().find_map(|top| {
        let entry = top.join(".git");
        if entry.is_dir() { Some(entry) } else { named_in(&entry, "gitdir: ") }
    });
    let shared = own.as_ref().and_then(|own| named_in(&own.join("commondir"), ""));
    own.into_iter().chain(shared).collect()
}

/// The folder that a one-line file points to, from where that file is.
fn named_in(file: &Path, prefix: &str) -> Option<PathBuf> {
    let line = fs::read_to_string(file).ok()?;
    file.parent()?.join(line.strip_prefix(prefix)?.trim_end_matches('\n')).canonicalize().ok()
}

/// Where git keeps a checkout's own state; `None` if `dir` is not a working checkout.
pub fn state_dir(dir: &Path) -> Option<PathBuf> {
    let dot_git = dir.join(".git");
    if ConfinedFolders::is_agents(dir) {
        let kind = |name| beneath::open(dir, &dot_git.join(name)).ok()??.metadata().ok();
        return (kind("HEAD")?.is_file() && kind("objects")?.is_dir()).then_some(dot_git);
    }
    let (state, needed) = match fs::read_to_string(&dot_git) {
        Ok(link) => (dir.join(link.strip_prefix("gitdir:")?.trim()), "commondir"),
        Err(_) => (dot_git, "objects"),
    };
    (state.join("HEAD").is_file() && state.join(needed).exists()).then_some(state)
}

/// The files in a folder and below it. Links are not followed.
pub(super) fn files_under(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for path in file::list(folder)?.into_iter().map(|name| folder.join(name)) {
        match path.is_dir() && !path.is_symlink() {
            true => files.extend(files_under(&path)?),
            false => files.push(path),
        }
    }
    Ok(files)
}
