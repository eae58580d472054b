//! What is wrong between this instance and GitHub, from what is on disk.

use super::cursor::Cursor;
use crate::adapters::github::limits::{Quota, quotas};
use crate::adapters::github::names;
use crate::config::Config;
use crate::model::{Observation, Result, System, Time};
use crate::store::Store;

pub fn observations(config: &Config, store: &Store) -> Result<Vec<Observation>> {
    let mut found: Vec<Observation> = quotas(config)?.iter().filter_map(throttling).collect();
    let is_polling = config.polling.enabled;
    for repo in config.repositories_on(System::GitHub) {
        let renamed = match is_polling {
            true => Cursor::moved_to(store, repo)?.map(|moved| moved.name),
            false => names::renamed_to(store, repo)?,
        };
        if let Some(name) = renamed {
            let detail =
                format!("is now {name}; its items keep their refs under the declared name");
            let fix = format!("once its sessions have finished, write {name} in `repositories`");
            found.push(Observation::new("repository-renamed", repo, detail, fix));
        }
    }
    Ok(found)
}

fn throttling(quota: &Quota) -> Option<Observation> {
    let fix = "nothing is lost meanwhile; if it recurs, raise polling.intervalSeconds or give the-loop an account of its own";
    let now = Time::now();
    if quota.paused_until > now {
        return Some(Observation::new("github-throttled", &quota.host, quota.pause_reason(), fix));
    }
    let detail = || {
        format!(
            "{} of {} {} requests are left until {}",
            quota.remaining, quota.limit, quota.resource, quota.reset_at
        )
    };
    let is_low = quota.reset_at > now && quota.remaining < quota.limit / 20;
    is_low.then(|| Observation::new("github-quota-low", &quota.host, detail(), fix))
}
