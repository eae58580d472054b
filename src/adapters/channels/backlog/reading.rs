//! What `status` says about the backlog.

use std::time::Duration;

use schemars::JsonSchema;
use serde::Serialize;

use super::{drainer, queue};
use crate::adapters::slack::remedy;
use crate::config::PollMode;
use crate::core::engine::Engine;
use crate::model::{Observation, Result, Time, short_age, text};

#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ChannelDelivery {
    pub pending: usize,
    /// When the oldest event happened; empty if none waits.
    pub oldest: String,
    pub waited_seconds: u64,
    pub last_error: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub channels: Vec<String>,
    /// Who will retry, or that nobody will.
    #[serde(skip)]
    outlook: String,
}

/// A file that can't be read counts as empty here; `channels::observations` names it.
pub fn reading(engine: &Engine) -> Result<ChannelDelivery> {
    summarize(engine, &queue::read(engine).unwrap_or_default())
}

fn summarize(engine: &Engine, pending: &queue::Pending) -> Result<ChannelDelivery> {
    let Some(oldest) = pending.values().map(|entry| entry.at).min() else {
        return Ok(ChannelDelivery::default());
    };
    // Only the head of the queue is retried, so the latest try has the latest error.
    let latest = pending.values().max_by_key(|entry| &entry.last_attempt_at);
    let mut channels: Vec<String> = pending.values().flat_map(|e| e.channels.clone()).collect();
    channels.sort();
    channels.dedup();
    Ok(ChannelDelivery {
        pending: pending.len(),
        oldest: oldest.to_string(),
        waited_seconds: Time::now().since(oldest).as_secs(),
        last_error: text::one_line(latest.map_or("", |entry| &entry.last_error), 200),
        channels,
        outlook: outlook(engine)?,
    })
}

fn outlook(engine: &Engine) -> Result<String> {
    let config = engine.config();
    let slack = &config.channels.slack;
    Ok(if !slack.enabled {
        "nothing drains them: Slack is disabled".to_owned()
    } else if drainer(engine)?.is_some() {
        format!("retried every {}s", slack.retry_seconds)
    } else if config.polling.enabled && config.polling.mode == PollMode::Once {
        "retried by each `the-loop-poller --once`".to_owned()
    } else {
        "nothing drains them: neither the poller nor the webhook receiver is running".to_owned()
    })
}

impl ChannelDelivery {
    /// The text of the `channels` line, if anything waits.
    pub fn line(&self) -> Option<String> {
        let (pending, error, outlook) = (self.pending, &self.last_error, &self.outlook);
        let age = short_age(Duration::from_secs(self.waited_seconds));
        (pending > 0).then(|| {
            format!("{pending} event(s) undelivered, oldest {age} ago ({error}) — {outlook}")
        })
    }

    pub(in crate::adapters::channels) fn observe(engine: &Engine) -> Result<Option<Observation>> {
        let pending = match queue::read(engine) {
            Ok(pending) => pending,
            Err(error) => {
                let path = engine.layout().undelivered();
                let fix = "repair the file, or delete it to abandon the backlog";
                let kind = "channel-backlog-unreadable";
                let unreadable = Observation::new(kind, path.display(), error.message, fix);
                return Ok(Some(unreadable));
            }
        };
        let reading = summarize(engine, &pending)?;
        let fix = remedy(&reading.last_error);
        let line = reading.line();
        Ok(line.map(|line| Observation::new("channel-backlog", "slack", line, fix)))
    }
}
