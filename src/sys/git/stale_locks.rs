//! The lock files that a killed git leaves behind, each of which fails every later command.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::folders::{files_under, folders};
use super::repository::Git;
use crate::model::Result;
use crate::store::file;
use crate::sys::process_group;

impl Git<'_> {
    /// Removes the locks of a checkout and of its clone's refs, and returns them. git keeps no
    /// descriptor on a lock, so all count as held while any git works in the repository.
    pub fn remove_stale_locks(&self, dir: &Path) -> Result<Vec<PathBuf>> {
        let (own, mut files) = (folders(dir), Vec::new());
        for folder in &own {
            files.extend(file::list(folder)?.into_iter().map(|name| folder.join(name)));
            for below in ["refs", "reftable"] {
                files.extend(files_under(&folder.join(below))?);
            }
        }
        files.retain(|path| path.extension().is_some_and(|it| it == "lock"));
        let locks: Vec<_> =
            files.into_iter().filter_map(|path| Some((identity(&path)?, path))).collect();
        if locks.is_empty() {
            return Ok(Vec::new());
        }
        let worktrees = self.worktrees(dir)?.into_iter().map(|worktree| worktree.path);
        if process_group::works_in("git", &Vec::from_iter(worktrees.chain(own)))? {
            return Ok(Vec::new());
        }
        // One that was made anew meanwhile belongs to a git that has only just begun.
        let stale = locks.into_iter().filter(|(seen, path)| identity(path) == Some(*seen));
        stale.map(|(_, path)| file::remove(&path).map(|()| path)).collect()
    }
}

fn identity(path: &Path) -> Option<(u64, i64, i64)> {
    let found = fs::symlink_metadata(path).ok()?;
    Some((found.ino(), found.ctime(), found.ctime_nsec()))
}
