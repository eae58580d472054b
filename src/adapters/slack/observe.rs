//! What is wrong with Slack, for `status` and the alerts.

use super::{backlog, history, link, queue, split};
use crate::config::{Config, ReadMode};
use crate::core::engine::{ChatReader, Engine};
use crate::model::{Observation, Result, System};

pub fn observations(config: &Config, engine: &Engine) -> Result<Vec<Observation>> {
    let mut found = Vec::from_iter(backlog::observation(config)?);
    if is_read(config) {
        found.extend(no_reader(config));
        found.extend(link::observation(engine)?);
        found.extend(reading_faults(config, engine)?);
        found.extend(split::status(engine.layout())?.observation());
    }
    if config.channels.slack.enabled {
        found.extend(unheard_standing(engine)?);
    }
    Ok(found)
}

/// History that can't be read, and messages that wait too long.
pub fn reading_faults(config: &Config, engine: &Engine) -> Result<Vec<Observation>> {
    if !is_read(config) {
        return Ok(Vec::new());
    }
    let reads = engine.chat_reader(System::Slack)? == ChatReader::Here;
    let unread = history::observation(engine)?.filter(|_| reads);
    Ok(unread.into_iter().chain(queue::observation(engine)?).collect())
}

/// The member that reads Slack can't reach the standing sessions of another.
pub(super) fn unheard_standing(engine: &Engine) -> Result<Option<Observation>> {
    let ChatReader::Member(reader) = engine.chat_reader(System::Slack)? else { return Ok(None) };
    let names = engine.standing_with_threads(System::Slack)?.join(", ");
    Ok((!names.is_empty()).then(|| {
        let detail = format!(
            "replies in Slack don't reach the standing session(s) {names}: they run here, and \
             the member {reader} reads Slack"
        );
        let fix = "set channels.slack.read.mode to off on the other members, or run the sessions \
                   on the one that reads";
        Observation::new("slack-standing-unheard", "slack", detail, fix)
    }))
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
