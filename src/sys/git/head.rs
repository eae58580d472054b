//! What a new checkout is put on.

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
