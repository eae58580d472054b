//! What is wrong between this instance and its trackers, from what is on disk.

use crate::adapters::github;
use crate::config::Config;
use crate::model::{Observation, Result};
use crate::store::Store;
use crate::store::heartbeat::{self, RepoTrouble};

pub fn observations(config: &Config, store: &Store) -> Result<Vec<Observation>> {
    let mut found = github::poll::observations(config, store)?;
    let polled = heartbeat::read(store.layout()).unwrap_or_default().last_cycle.scopes_failed;
    let is_received = config.webhooks.gh_webhook.enabled;
    let received = if is_received { heartbeat::receivers_troubles(store)? } else { Vec::new() };
    for repo in config.repositories_and_projects() {
        let is_polled = config.polling.enabled && config.polling.covers(repo);
        let failed = if is_polled { &polled } else { &received };
        let is_its = |trouble: &&RepoTrouble| trouble.scope.eq_ignore_ascii_case(&repo.to_string());
        let Some(trouble) = failed.iter().find(is_its) else { continue };
        let fix = match trouble.permanent {
            true => "check its name in the config, and the token's rights".to_owned(),
            false => format!(
                "it is retried every cycle; if it lasts, check the network and {}'s status",
                repo.system().title()
            ),
        };
        found.push(Observation::new("repository-failing", repo, &trouble.error, fix));
    }
    Ok(found)
}
