//! What `init` and `doctor` ask of a forge or a tracker.

use crate::model::{Repo, Result};

/// Of the labels that the-loop creates.
pub const LABEL_COLOR: &str = "5319e7";

pub trait Setup: Send + Sync {
    /// Whom the token belongs to, as `routing.authorizedUsers` names people there.
    fn login(&self) -> Result<String>;

    /// Fails if the token can't read the repository.
    fn repo_state(&self, repo: &Repo) -> Result<RepoState>;

    /// Fails if the token can't read its pull requests, or its issues.
    fn probe_reading(&self, repo: &Repo, issues_too: bool) -> Result<()>;

    fn has_label(&self, repo: &Repo, name: &str) -> Result<bool>;

    /// Creates the label unless it exists, and says whether it did.
    fn ensure_label(&self, repo: &Repo, name: &str) -> Result<bool>;
}

pub struct RepoState {
    /// `owner/name`, as it is called now.
    pub full_name: String,
    pub is_archived: bool,
    pub is_read_only: bool,
    pub has_issues: bool,
}
