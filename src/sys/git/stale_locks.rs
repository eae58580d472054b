//! The lock files that a killed git leaves behind, each of which fails every later command.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::folders::{files_under, folders};
use super::repository::{Access, Git};
use crate::config::ConfinedFolders;
use crate::model::{Result, text};
use crate::store::{beneath, file};
use crate::sys::process_group;

const REMOVE_LOCKS: &str = r#"find .git -type f -name '*.lock' \
  \( ! -path '.git/*/*' -o -path '.git/refs/*' -o -path '.git/reftable/*' \) -print -exec rm -f {} + || true"#;
/// No ref's name has as many parts.
const DEEPEST: usize = 16;

impl Git<'_> {
    /// Removes the locks of a checkout and of its clone's refs, and returns them. git keeps no
    /// descriptor on a lock, so all count as held while any git works in the repository.
    pub fn remove_stale_locks(&self, dir: &Path) -> Result<Vec<PathBuf>> {
        if ConfinedFolders::is_agents(dir) {
            return self.remove_stale_locks_inside(dir);
        }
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

    /// Outside, a folder could turn into a link between the look and the removal.
    fn remove_stale_locks_inside(&self, dir: &Path) -> Result<Vec<PathBuf>> {
        let places = [(".git", 0), (".git/refs", DEEPEST), (".git/reftable", 0)];
        if !places.into_iter().any(|(name, depth)| has_lock(dir, &dir.join(name), depth))
            || process_group::works_in("git", &[dir.to_owned()])?
        {
            return Ok(Vec::new());
        }
        let removed = self.script(dir, REMOVE_LOCKS, &[], Access::Local)?;
        let removed = removed.success(&format!("removing git's locks in {}", dir.display()))?;
        Ok(removed.lines().take(20).map(|name| dir.join(text::one_line(name, 300))).collect())
    }
}

fn has_lock(top: &Path, folder: &Path, depth: usize) -> bool {
    let opened = beneath::open(top, folder).ok().flatten();
    let entries = opened.and_then(|folder| rustix::fs::Dir::new(folder).ok());
    entries.into_iter().flatten().map_while(Result::ok).any(|entry| {
        match &*entry.file_name().to_string_lossy() {
            "." | ".." => false,
            name if name.ends_with(".lock") => true,
            name => depth > 0 && has_lock(top, &folder.join(name), depth - 1),
        }
    })
}

fn identity(path: &Path) -> Option<(u64, i64, i64)> {
    let found = fs::symlink_metadata(path).ok()?;
    Some((found.ino(), found.ctime(), found.ctime_nsec()))
}
