//! The worktrees of a clone.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use super::folders::state_dir;
use super::head::Head;
use super::repository::{Access, Git};
use crate::config::ConfinedFolders;
use crate::model::Result;
use crate::store::file;

/// git's record of a worktree, whose folder may be gone.
#[derive(Clone, Debug)]
pub struct Worktree {
    pub path: PathBuf,
    /// `None` before its first commit, and when its branch was deleted.
    pub commit: Option<String>,
    pub branch: Option<String>,
}

/// Tells a worktree's clone where it is about to be, so that a kill after the move can't part them.
/// It does nothing for any other folder.
pub fn announce_move(dir: &Path, to: &Path) -> Result<()> {
    let is_worktree =
        !ConfinedFolders::is_agents(dir) && !dir.is_symlink() && dir.join(".git").is_file();
    let Some(state) = state_dir(dir).filter(|_| is_worktree) else { return Ok(()) };
    file::write(&state.join("gitdir"), &[to.as_os_str().as_encoded_bytes(), b"/.git\n"].concat())
}

impl Git<'_> {
    /// The clone's own checkout comes first.
    pub fn worktrees(&self, dir: &Path) -> Result<Vec<Worktree>> {
        let listing = self.local(dir, &["worktree", "list", "--porcelain"])?;
        let read = |entry: &str| {
            let field =
                |name| entry.lines().find_map(|line| line.strip_prefix(name)).map(String::from);
            Some(Worktree {
                path: field("worktree ")?.into(),
                commit: field("HEAD ").filter(|commit| commit.bytes().any(|digit| digit != b'0')),
                branch: field("branch refs/heads/"),
            })
        };
        Ok(listing.split("\n\n").filter_map(read).collect())
    }

    /// Replaces a stale record of the same path, locked or not. Other records are never pruned:
    /// one may be all that holds a deleted checkout's commits.
    pub fn add_worktree(&self, clone: &Path, path: &Path, head: &Head) -> Result<()> {
        let mut args =
            ["worktree", "add", "--quiet", "--force", "--force"].map(OsStr::new).to_vec();
        args.push(path.as_os_str());
        args.extend(head.arguments().into_iter().map(OsStr::new));
        self.run(clone, &args, Access::Fill(path)).map(drop)
    }

    /// Drops the record of a worktree whose folder is gone.
    pub fn forget_worktree(&self, clone: &Path, path: &Path) -> Result<()> {
        let args = ["worktree", "remove", "--force", "--force"].map(OsStr::new);
        self.local(clone, &[&args[..], &[path.as_os_str()]].concat()).map(drop)
    }

    /// Reconnects a worktree and its clone after both were moved. The caller checks the outcome.
    pub fn repair_worktree(&self, clone: &Path, path: &Path) -> Result<()> {
        self.attempt(
            clone,
            &[OsStr::new("worktree"), OsStr::new("repair"), path.as_os_str()],
            Access::Local,
        )
        .map(drop)
    }
}
