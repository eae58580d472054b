//! Slack as a view of the tickets and a way to answer them, and alerts.

pub mod alerts;
pub mod backlog;
mod bridge;
mod chores;
pub mod doctor;
pub mod history;
pub mod inbound;
pub mod link;
mod outbound;
mod render;
pub mod split;
pub mod threads;

pub use bridge::Bridge;
pub use chores::{chores, chores_once, poll_now};
pub use outbound::{announce, deliver};

use crate::config::{Config, ReadMode};
use crate::core::engine::Engine;
use crate::model::{Observation, Result};

pub fn observations(engine: &Engine) -> Result<Vec<Observation>> {
    let config = engine.config();
    let slack = &config.channels.slack;
    let mut found = alerts::observations(engine)?;
    found.extend(backlog::ChannelDelivery::observe(engine)?);
    if slack.enabled && matches!(slack.read.mode, ReadMode::Poll | ReadMode::Socket) {
        found.extend(no_reader(&config));
        found.extend(link::observation(engine)?);
        found.extend(history::observation(engine)?);
        found.extend(inbound::queue::observation(engine)?);
        found.extend(split::reading(engine)?.observation());
    }
    Ok(found)
}

fn no_reader(config: &Config) -> Option<Observation> {
    let has_reader = backlog::DRAINERS.iter().any(|s| config.enabled(*s));
    (config.channels.slack.read.mode == ReadMode::Poll && !has_reader).then(|| {
        let detail =
            "read.mode is poll, but neither the poller nor the webhook receiver is enabled";
        let fix = "enable one of them, or set channels.slack.read.mode to socket";
        Observation::new("slack-unread", "slack", detail, fix)
    })
}
