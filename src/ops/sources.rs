//! What is wrong between this instance and its forges, from what is on disk.

use crate::adapters::github;
use crate::config::Config;
use crate::model::{Observation, Result};
use crate::store::Store;
use crate::store::heartbeat::{self, RepoTrouble};

pub fn observations(config: &Config, store: &Store) -> Result<Vec<Observation>> {
    let mut found = github::poll::observations(config, store)?;
    let mut failed = Vec::new();
    if config.polling.enabled {
        failed = heartbeat::read(store.layout()).unwrap_or_default().last_cycle.scopes_failed;
    } else if config.webhooks.gh_webhook.enabled {
        failed = heartbeat::receivers_troubles(store)?;
    }
    for repo in &config.repositories {
        let is_its = |trouble: &&RepoTrouble| trouble.scope.eq_ignore_ascii_case(&repo.to_string());
        let Some(trouble) = failed.iter().find(is_its) else { continue };
        let fix = match trouble.permanent {
            true => "check the name in `repositories` and the token's rights".to_owned(),
            false => format!(
                "it is retried every cycle; if it lasts, check the network and {}'s status",
                repo.system().title()
            ),
        };
        found.push(Observation::new("repository-failing", repo, &trouble.error, fix));
    }
    Ok(found)
}
