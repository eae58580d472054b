//! The worktrees of a clone.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use super::Git;
use crate::model::Result;

/// What a new checkout is put on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Head {
    Detached(String),
    /// A local branch, as it stands.
    Branch(String),
    /// A local branch, created or reset from the remote branch that it then tracks.
    Tracking {
        branch: String,
        remote: String,
    },
}

impl Head {
    /// The same for `git checkout` and `git worktree add`.
    pub(super) fn arguments(&self) -> Vec<&str> {
        match self {
            Self::Detached(commit) => vec!["--detach", commit],
            Self::Branch(branch) => vec![branch],
            Self::Tracking { branch, remote } => vec!["--track", "-B", branch, remote],
        }
    }
}

/// git's record of a worktree, whose folder may be gone.
#[derive(Clone, Debug)]
pub struct Worktree {
    pub path: PathBuf,
    /// `None` before its first commit, and when its branch was deleted.
    pub commit: Option<String>,
    pub branch: Option<String>,
}

impl Git<'_> {
    /// The clone's own checkout comes first.
    pub fn worktrees(&self, dir: &Path) -> Result<Vec<Worktree>> {
        let listing = self.offline(dir, &["worktree", "list", "--porcelain"])?;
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
        self.online(clone, &args).map(drop)
    }

    /// Drops the record of a worktree whose folder is gone.
    pub fn forget_worktree(&self, clone: &Path, path: &Path) -> Result<()> {
        let args = ["worktree", "remove", "--force", "--force"].map(OsStr::new);
        self.offline(clone, &[&args[..], &[path.as_os_str()]].concat()).map(drop)
    }

    /// Reconnects a worktree and its clone after both were moved. The caller checks the outcome.
    pub fn repair_worktree(&self, clone: &Path, path: &Path) -> Result<()> {
        self.attempt(
            clone,
            &[OsStr::new("worktree"), OsStr::new("repair"), path.as_os_str()],
            false,
        )
        .map(drop)
    }
}
