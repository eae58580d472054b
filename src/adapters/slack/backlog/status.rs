//! What `status` says about the backlog.

use std::time::Duration;

use schemars::JsonSchema;
use serde::Serialize;

use super::drain::has_drainer;
use super::pending::{self, Pending};
use crate::adapters::slack::failure::remedy;
use crate::config::{Config, PollMode};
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
    #[serde(skip)]
    last_error_code: String,
}

/// A file that can't be read counts as empty here; [`observation`] names it.
pub fn status(config: &Config) -> Result<ChannelDelivery> {
    summarize(config, &pending::read(&config.layout).unwrap_or_default())
}

fn summarize(config: &Config, pending: &Pending) -> Result<ChannelDelivery> {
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
        last_error_code: latest.map(|entry| entry.last_error_code.clone()).unwrap_or_default(),
        channels,
        outlook: outlook(config)?,
    })
}

fn outlook(config: &Config) -> Result<String> {
    let slack = &config.channels.slack;
    Ok(if !slack.enabled {
        "nothing drains them: Slack is disabled".to_owned()
    } else if has_drainer(&config.layout)? {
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
}

pub fn observation(config: &Config) -> Result<Option<Observation>> {
    let pending = match pending::read(&config.layout) {
        Ok(pending) => pending,
        Err(error) => {
            let path = config.layout.undelivered();
            let fix = "repair the file, or delete it to abandon the backlog";
            let kind = "channel-backlog-unreadable";
            let unreadable = Observation::new(kind, path.display(), error.message, fix);
            return Ok(Some(unreadable));
        }
    };
    let summary = summarize(config, &pending)?;
    let fix = remedy(&summary.last_error_code);
    let line = summary.line();
    Ok(line.map(|line| Observation::new("channel-backlog", "slack", line, fix)))
}
