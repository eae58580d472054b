//! GitLab for `init` and `doctor`.

use reqwest::{Method, StatusCode};
use serde_json::Value;

use super::client::{GitLab, ItemKind};
use super::wire::{Project, User};
use crate::model::{Context, Error, Repo, Result};
use crate::ports::setup::{RepoState, Setup};
use crate::sys::net::Network;

/// The access level of the first role that may push.
const DEVELOPER: u8 = 30;

impl GitLab {
    /// Whether the server is one. It is sent no token, since it may be anything.
    pub fn is_at(host: &str) -> Result<bool> {
        let rest = Self::at(Some(host), Network::default()).rest;
        let url = rest.request(Method::GET, &["version"])?.url().clone();
        let answer = rest.anonymous(url, 1 << 20)?;
        let body: Value = serde_json::from_slice(&answer.body).unwrap_or_default();
        Ok(answer.status == StatusCode::UNAUTHORIZED && body["message"] == "401 Unauthorized")
    }

    pub(super) fn project(&self, repo: &Repo) -> Result<Project> {
        self.on_repo(Method::GET, repo, &[])?.optional()?.ok_or_else(|| {
            Error::not_found(format!(
                "GitLab 404: {repo} doesn't exist, or the token can't read it"
            ))
        })
    }
}

impl Project {
    pub(super) fn has(&self, kind: ItemKind) -> bool {
        Some(false)
            != match kind {
                ItemKind::Issue => self.issues_enabled,
                ItemKind::MergeRequest => self.merge_requests_enabled,
            }
    }
}

impl Setup for GitLab {
    fn login(&self) -> Result<String> {
        if let Some(login) = self.login.get() {
            return Ok(login.clone());
        }
        let user: User = self.rest.request(Method::GET, &["user"])?.json()?;
        Ok(self.login.get_or_init(|| user.username).clone())
    }

    fn repo_state(&self, repo: &Repo) -> Result<RepoState> {
        let project = self.project(repo)?;
        let roles = [&project.permissions.project_access, &project.permissions.group_access];
        // An administrator has none, nor may a member of a group that the project is shared with.
        let highest = roles.into_iter().flatten().map(|role| role.access_level).max();
        Ok(RepoState {
            is_archived: project.archived,
            is_read_only: highest.is_some_and(|level| level < DEVELOPER),
            has_issues: project.has(ItemKind::Issue),
            full_name: project.path_with_namespace,
        })
    }

    fn probe_reading(&self, repo: &Repo, issues_too: bool) -> Result<()> {
        let pulls =
            self.project(repo)?.has(ItemKind::MergeRequest).then_some(ItemKind::MergeRequest);
        for kind in pulls.into_iter().chain(issues_too.then_some(ItemKind::Issue)) {
            let request = self.on_repo(Method::GET, repo, &[kind.path()])?;
            let read = request.query(&[("per_page", "1")]).done();
            read.context(|| format!("reading its {}", kind.title()))?;
        }
        Ok(())
    }

    fn has_label(&self, repo: &Repo, name: &str) -> Result<bool> {
        Ok(!self.spellings(repo, name)?.is_empty())
    }

    fn ensure_label(&self, repo: &Repo, name: &str) -> Result<bool> {
        if self.has_label(repo, name)? {
            return Ok(false);
        }
        self.create_label(repo, name).map(|()| true)
    }
}
