//! The long-running parts of the suite.

use std::fmt;
use std::str::FromStr;

use super::{Error, as_text};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Service {
    Api,
    Webhook,
    Poller,
    Slack,
    Cluster,
}

impl Service {
    /// In the order that `start` and `status` list them.
    pub const ALL: [Self; 5] = [Self::Api, Self::Webhook, Self::Poller, Self::Slack, Self::Cluster];
    /// Those that the API may host, in the order that `/health` lists them.
    pub const HOSTED: [Self; 4] = [Self::Poller, Self::Webhook, Self::Slack, Self::Cluster];
    pub const INGRESSES: [Self; 3] = [Self::Poller, Self::Webhook, Self::Slack];

    /// Its name in `status`, events and the API.
    pub fn name(self) -> &'static str {
        match self {
            Self::Api => "service",
            Self::Webhook => "gh-webhook",
            Self::Poller => "poller",
            Self::Slack => "slack-listener",
            Self::Cluster => "cluster",
        }
    }

    /// Whether reports list it while it is off. One machine alone never hears of the cluster.
    pub fn is_always_listed(self) -> bool {
        self != Self::Cluster
    }

    /// What follows `the-loop-` in the names of its binary and its units.
    pub fn stem(self) -> &'static str {
        match self {
            Self::Api => "api",
            other => other.name(),
        }
    }
}

impl fmt::Display for Service {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Service {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let named = |service: &Self| service.name() == text || service.stem() == text;
        Self::ALL.into_iter().find(named).ok_or_else(|| {
            let known = Self::ALL.map(Self::name).join(", ");
            Error::invalid(format!("{text:?} is not a service; use one of {known}"))
        })
    }
}

as_text!(Service);
