//! The one thing that is read from a webhook: its repository.

use serde::Deserialize;

use super::wire::Named;
use crate::config::Config;
use crate::model::{Error, Repo, Result, System};

/// A hook has GitHub's headers too, but not its payloads.
pub const HOOK_HEADERS: [&str; 2] = ["x-gitea-event", "x-forgejo-event"];

/// `None` unless the config declares it.
pub fn hooked_repository(config: &Config, json: &[u8]) -> Result<Option<Repo>> {
    #[derive(Deserialize)]
    struct Payload {
        repository: Option<Named>,
    }
    let Payload { repository } = serde_json::from_slice(json)
        .map_err(|why| Error::invalid(format!("this is no hook of Gitea's: {why}")))?;
    let is_named = |repo: &&Repo| {
        repository.as_ref().is_some_and(|it| it.full_name.eq_ignore_ascii_case(&repo.full_name()))
    };
    Ok(config.repositories_on(System::Gitea).find(is_named).cloned())
}
