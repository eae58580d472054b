//! What this member tells the others about itself.

use std::collections::BTreeMap;

use super::record::encode;
use crate::config::Config;
use crate::core::engine::Engine;
use crate::core::graph::Disk;
use crate::core::usage::{self, Used};
use crate::model::cluster::{FORMAT, Member, Worker};
use crate::model::usage::Amounts;
use crate::model::{Result, Time, VERSION, digest};

/// All but its term, its stamp, what it reads and what it has used.
pub fn describe(engine: &Engine) -> Result<Member> {
    let config = engine.config();
    Ok(Member {
        version: FORMAT,
        name: config.instance.name.clone(),
        release: VERSION.to_owned(),
        lease_seconds: config.cluster.lease_seconds,
        worker: config.routing.enabled.then(|| worker(engine, &config)).transpose()?,
        settings: if config.routing.enabled { settings(&config)? } else { BTreeMap::new() },
        ..Member::default()
    })
}

/// Today's date, and what this member's agents have used since it began.
pub fn used_today(engine: &Engine) -> Result<(String, Amounts)> {
    Ok((Time::now().day(), Used::of(&usage::today(engine.db())?, &engine.config()).amounts()))
}

fn worker(engine: &Engine, config: &Config) -> Result<Worker> {
    let lacking = Disk(config).harnesses_lacking()?;
    let harnesses = config.harnesses.iter().map(|harness| harness.name.clone());
    Ok(Worker {
        repositories: config.repositories_and_projects().map(|repo| repo.key()).collect(),
        takes_any_repository: config.repositories.is_empty(),
        harnesses: harnesses.filter(|name| !lacking.contains(name)).collect(),
        cap: config.routing.max_sessions,
        is_draining: engine.drain()?.is_some(),
    })
}

/// Any worker may be the one that decides on an item, and does so by its own config.
fn settings(config: &Config) -> Result<BTreeMap<String, String>> {
    let routing = &config.routing;
    let all = [
        ("routing.authorizedUsers", encode(&routing.authorized_users)?),
        ("routing.autoExecuteLabels", encode(&routing.auto_execute_labels)?),
        ("routing.spawnOnUnmatched", encode(&routing.spawn_on_unmatched)?),
        ("routing.control", encode(&routing.control)?),
        ("routing.queue", encode(&routing.queue)?),
        ("routing.budget", encode(&routing.budget)?),
        ("routing.graph.enabled", encode(&routing.graph.enabled)?),
        ("instance.scope", encode(&config.instance.scope)?),
    ];
    Ok(all
        .into_iter()
        .map(|(key, value)| (key.to_owned(), digest(&value)[..8].to_owned()))
        .collect())
}
