//! What is wrong with Slack, for `status` and the alerts.

use super::{backlog, history, link, queue, split};
use crate::config::{Config, ReadMode};
use crate::model::{Observation, Result};
use crate::store::Store;

pub fn observations(config: &Config, store: &Store) -> Result<Vec<Observation>> {
    let mut found = Vec::from_iter(backlog::observation(config)?);
    if is_read(config) {
        found.extend(no_reader(config));
        found.extend(link::observation(store)?);
        found.extend(reading_faults(config, store)?);
        found.extend(split::status(store.layout())?.observation());
    }
    Ok(found)
}

/// History that can't be read, and messages that wait too long.
pub fn reading_faults(config: &Config, store: &Store) -> Result<Vec<Observation>> {
    if !is_read(config) {
        return Ok(Vec::new());
    }
    Ok(history::observation(store)?.into_iter().chain(queue::observation(store)?).collect())
}

fn is_read(config: &Config) -> bool {
    let slack = &config.channels.slack;
    slack.enabled && matches!(slack.read.mode, ReadMode::Poll | ReadMode::Socket)
}

fn no_reader(config: &Config) -> Option<Observation> {
    let has_reader = backlog::DRAINERS.iter().any(|service| config.enabled(*service));
    (config.channels.slack.read.mode == ReadMode::Poll && !has_reader).then(|| {
        let detail =
            "read.mode is poll, but neither the poller nor the webhook receiver is enabled";
        let fix = "enable one of them, or set channels.slack.read.mode to socket";
        Observation::new("slack-unread", "slack", detail, fix)
    })
}
