//! A node's result.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::definition::PASS;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(rename = "NodeStatus")]
pub enum Status {
    Pass,
    Skip,
    Wait,
    Block,
    Escalated,
    /// Of a claim: there was nothing to do.
    Noop,
    Refused,
    Busy,
}

impl Status {
    pub fn name(self) -> &'static str {
        match self {
            Self::Pass => "pass",
            Self::Skip => "skip",
            Self::Wait => "wait",
            Self::Block => "block",
            Self::Escalated => "escalated",
            Self::Noop => "noop",
            Self::Refused => "refused",
            Self::Busy => "busy",
        }
    }

    pub fn is_met(self) -> bool {
        matches!(self, Self::Pass | Self::Skip)
    }
}

/// What a hook, or a whole exit chain, found.
#[derive(Clone, Debug, PartialEq)]
pub struct Verdict {
    pub status: Status,
    /// The edge to take instead of `pass`.
    pub outcome: Option<String>,
    pub messages: Vec<String>,
}

impl Verdict {
    pub fn pass() -> Self {
        Self { status: Status::Pass, outcome: None, messages: Vec::new() }
    }

    pub fn outcome(outcome: &str) -> Self {
        Self { outcome: Some(outcome.to_owned()), ..Self::pass() }
    }

    pub fn saying(status: Status, message: impl Into<String>) -> Self {
        Self::unless(status, vec![message.into()])
    }

    /// A pass if nothing was found, else `status`.
    pub fn unless(status: Status, messages: Vec<String>) -> Self {
        Self {
            status: if messages.is_empty() { Status::Pass } else { status },
            outcome: None,
            messages,
        }
    }

    /// Each message's first line. A command's output is for whoever asked, and is never stored.
    pub fn reason(&self) -> String {
        let firsts = self.messages.iter().filter_map(|message| message.lines().next());
        firsts.collect::<Vec<_>>().join("; ")
    }

    /// The edge that it takes, or why it takes none.
    pub fn label(&self) -> &str {
        match self.status.is_met() {
            true => self.outcome.as_deref().unwrap_or(PASS),
            false => self.status.name(),
        }
    }
}
