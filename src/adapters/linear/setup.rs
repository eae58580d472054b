//! Linear for `init` and `doctor`.

use serde_json::json;

use super::client::Linear;
use crate::model::{Context, Repo, Result, Time};
use crate::ports::setup::{RepoState, Setup};

impl Setup for Linear {
    fn login(&self) -> Result<String> {
        Ok(self.us()?.id)
    }

    /// Linear does not say what a key may write.
    fn repo_state(&self, team: &Repo) -> Result<RepoState> {
        Ok(RepoState {
            full_name: team.full_name(),
            is_archived: self.team(team)?.retired_at.is_some(),
            is_read_only: false,
            has_issues: true,
        })
    }

    fn probe_reading(&self, team: &Repo, _: bool) -> Result<()> {
        let from_now_on = json!({ "updatedAt": { "gte": Time::now() } });
        self.tickets(team, vec![from_now_on]).map(drop).context(|| "reading its issues")
    }

    fn has_label(&self, team: &Repo, name: &str) -> Result<bool> {
        Ok(self.label_id(team, name)?.is_some())
    }

    fn ensure_label(&self, team: &Repo, name: &str) -> Result<bool> {
        match self.has_label(team, name)? {
            true => Ok(false),
            false => self.create_label(team, name).map(|_| true),
        }
    }
}
