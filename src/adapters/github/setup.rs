//! What the token is and may do, and the labels that `init` makes with it.

use reqwest::{Method, StatusCode};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;

use super::client::GitHub;
use super::transport::Sender;
use crate::model::{Context, Repo, Result, Time};
use crate::ports::setup::{LABEL_COLOR, RepoState, Setup};

pub struct TokenFacts {
    pub login: String,
    /// Only a classic token has any.
    pub scopes: Option<Vec<String>>,
    pub expires_at: Option<Time>,
}

impl GitHub {
    /// `None` for an app's token, which may not ask whose it is.
    pub fn token_facts(&self) -> Result<Option<TokenFacts>> {
        #[derive(Deserialize)]
        struct User {
            login: String,
        }
        if self.shared.app.is_some() {
            return Ok(None);
        }
        let answer = self.request_as(Sender::Token, Method::GET, &["user"])?.send()?;
        if answer.message().contains("not accessible by integration") {
            return Ok(None);
        }
        let listed = |scopes: &str| scopes.split(',').map(|it| it.trim().to_owned()).collect();
        let expiry = answer.header("github-authentication-token-expiration");
        Ok(Some(TokenFacts {
            login: answer.json::<User>()?.login,
            scopes: answer.header("x-oauth-scopes").filter(|it| !it.is_empty()).map(listed),
            // For some tokens the header has been seen to hold the time of the request.
            expires_at: expiry
                .and_then(expiry_time)
                .filter(|at| at.since(answer.server_time()).as_secs() > 60),
        }))
    }
}

impl Setup for GitHub {
    fn login(&self) -> Result<String> {
        self.viewer()
    }

    fn repo_state(&self, repo: &Repo) -> Result<RepoState> {
        let found = self.repository(repo)?;
        Ok(RepoState {
            // GitHub says of every app's token that it may not push.
            is_read_only: !found.archived && !found.can_push() && self.token_facts()?.is_some(),
            is_archived: found.archived,
            has_issues: found.has_issues,
            full_name: found.full_name,
        })
    }

    /// A fine-grained token lists no rights, so this reads one row of each kind.
    fn probe_reading(&self, repo: &Repo, issues_too: bool) -> Result<()> {
        for kind in ["pulls"].into_iter().chain(issues_too.then_some("issues")) {
            let request = self.on_repo(Method::GET, repo, &[kind])?;
            let read = request.query(&[("per_page", "1")]).done();
            if read.is_err() && kind == "pulls" && !self.repository(repo)?.has_pulls() {
                continue;
            }
            read.context(|| format!("reading its {kind}"))?;
        }
        Ok(())
    }

    fn ensure_label(&self, repo: &Repo, name: &str) -> Result<bool> {
        let existing = self.on_repo(Method::GET, repo, &["labels", name])?.send()?;
        if existing.status != StatusCode::NOT_FOUND {
            return existing.check().map(|()| false);
        }
        let request = self.on_repo(Method::POST, repo, &["labels"])?;
        request
            .body(json!({ "name": name, "color": LABEL_COLOR }))
            .done()
            .context(|| format!("creating the label {name:?}"))?;
        Ok(true)
    }

    fn has_label(&self, repo: &Repo, name: &str) -> Result<bool> {
        let request = self.on_repo(Method::GET, repo, &["labels", name])?;
        Ok(request.optional::<IgnoredAny>()?.is_some())
    }
}

fn expiry_time(header: &str) -> Option<Time> {
    let (local, zone) = header.rsplit_once(' ')?;
    format!("{local}{}", zone.replace("UTC", "Z")).parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_expiry_has_a_named_or_a_numeric_zone() {
        for header in ["2027-01-31 09:00:00 UTC", "2027-01-31 10:00:00 +0100"] {
            assert_eq!(expiry_time(header).unwrap().to_string(), "2027-01-31T09:00:00Z");
        }
    }
}
