//! Gitea for `init` and `doctor`.

use reqwest::{Method, StatusCode};
use serde_json::Value;

use super::client::Gitea;
use super::wire::{Repository, User};
use crate::model::{Context, Error, Repo, Result};
use crate::ports::setup::{RepoState, Setup};
use crate::sys::net::Network;

impl Gitea {
    /// Whether the server is one. It is sent no token, since it may be anything.
    pub fn is_at(host: &str) -> Result<bool> {
        let rest = Self::at(Some(host), Network::default()).rest;
        let url = rest.request(Method::GET, &["version"])?.url().clone();
        let answer = rest.anonymous(url, 1 << 20)?;
        let wants_login =
            answer.status == StatusCode::FORBIDDEN && answer.message().contains("signed in user");
        Ok(wants_login || answer.json().is_ok_and(|it: Value| it["version"].is_string()))
    }

    pub(super) fn repository(&self, repo: &Repo) -> Result<Repository> {
        self.on_repo(Method::GET, repo, &[])?.optional()?.ok_or_else(|| {
            Error::not_found(format!("Gitea 404: {repo} doesn't exist, or the token can't read it"))
        })
    }
}

impl Setup for Gitea {
    fn login(&self) -> Result<String> {
        if let Some(login) = self.login.get() {
            return Ok(login.clone());
        }
        let user: User = self.rest.request(Method::GET, &["user"])?.json()?;
        Ok(self.login.get_or_init(|| user.login).clone())
    }

    fn repo_state(&self, repo: &Repo) -> Result<RepoState> {
        let Repository { full_name, archived, has_issues, permissions, .. } =
            self.repository(repo)?;
        Ok(RepoState {
            full_name,
            is_archived: archived,
            is_read_only: !permissions.push,
            has_issues,
        })
    }

    fn probe_reading(&self, repo: &Repo, issues_too: bool) -> Result<()> {
        let pulls = self.repository(repo)?.has_pull_requests.then_some("pulls");
        for kind in pulls.into_iter().chain(issues_too.then_some("issues")) {
            let read = self.on_repo(Method::GET, repo, &[kind])?.query(&[("limit", "1")]).done();
            read.context(|| format!("reading its {kind}"))?;
        }
        Ok(())
    }

    fn has_label(&self, repo: &Repo, name: &str) -> Result<bool> {
        Ok(self.label(repo, name)?.is_some())
    }

    fn ensure_label(&self, repo: &Repo, name: &str) -> Result<bool> {
        match self.has_label(repo, name)? {
            true => Ok(false),
            false => self.create_label(repo, name).map(|_| true),
        }
    }
}
