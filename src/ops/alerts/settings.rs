//! What the config says of alerts.

use std::time::Duration;

use crate::config::Config;

pub fn go_to_channel(config: &Config) -> bool {
    config.alerts.slack && config.channels.slack.enabled
}

/// Whether an alert has anywhere to go.
pub fn are_on(config: &Config) -> bool {
    go_to_channel(config) || config.alerts.url.is_some()
}

/// The time between a daemon's checks.
pub fn interval(config: &Config) -> Duration {
    Duration::from_secs((config.alerts.after_seconds / 3).clamp(1, 60))
}
