//! Jira for `init` and `doctor`.

use serde_json::Value;

use super::client::{Jira, SignedIn};
use super::wire::{User, person};
use crate::model::{Context, Error, Repo, Result};
use crate::ports::setup::{RepoState, Setup};

const RIGHTS: [&str; 4] = ["ADD_COMMENTS", "EDIT_ISSUES", "TRANSITION_ISSUES", "LINK_ISSUES"];

impl Setup for Jira {
    fn login(&self) -> Result<String> {
        if let Some(id) = self.account.get() {
            return Ok(id.clone());
        }
        let user: User = self.get(&["myself"])?.read()?;
        let own = person(Some(&user))
            .ok_or_else(|| Error::failed("Jira names no account for the token"))?;
        Ok(self.account.get_or_init(|| own.id).clone())
    }

    fn repo_state(&self, repo: &Repo) -> Result<RepoState> {
        let (project, _) = self.project(repo)?;
        let query = [("projectKey", &*project.key), ("permissions", &RIGHTS.join(","))];
        let own: Value = self.get(&["mypermissions"])?.query(&query).read()?;
        Ok(RepoState {
            full_name: project.key,
            is_archived: project.archived,
            is_read_only: RIGHTS.iter().any(|it| own["permissions"][it]["havePermission"] != true),
            has_issues: true,
        })
    }

    fn probe_reading(&self, repo: &Repo, _: bool) -> Result<()> {
        self.last_number(repo).map(drop).context(|| "searching its issues")
    }

    /// A label exists as soon as somebody types it.
    fn has_label(&self, _: &Repo, _: &str) -> Result<bool> {
        Ok(true)
    }

    fn ensure_label(&self, _: &Repo, _: &str) -> Result<bool> {
        Ok(false)
    }
}
