//! Who is told when something breaks.

use super::declare::section;
use crate::config::checker::Checker;

section! {
    pub struct Alerts {
        /// Gets a JSON POST when something breaks, and when it recovers.
        pub url: Option<String>,
        /// Is pinged after each good cycle, for an outside monitor.
        pub heartbeat_url: Option<String>,
        /// Post alerts in the central channel, when Slack is enabled.
        pub slack: bool = true,
        /// How long an ingress may be down, or an agent blocked, before you are told.
        #[schemars(range(min = 1, max = 86400))]
        pub after_seconds: u64 = 30,
    }
}

impl Alerts {
    pub(super) fn resolve(&mut self, checker: &mut Checker) {
        for (key, url) in [("alerts.url", &self.url), ("alerts.heartbeatUrl", &self.heartbeat_url)]
        {
            if let Some(url) = url {
                checker.url(key, url);
            }
        }
    }
}
