//! The hooks that a node may name, with their parameters.

use std::collections::BTreeMap;

use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Value, json};

use super::gate::GateKind;

#[derive(Clone, Debug, Deserialize)]
#[serde(tag = "hook", content = "with", deny_unknown_fields)]
#[serde(rename_all = "kebab-case", rename_all_fields = "camelCase")]
pub enum Hook {
    SetPhaseLabel {},
    DeliverAssignment {},
    /// Each gate's own way to ask is chosen by its answer hook, so these are one.
    #[serde(alias = "post-phase-selection", alias = "post-goal-request")]
    #[serde(alias = "post-review-brief")]
    RequestReview {},
    PublishArtifact {
        artifacts: Vec<String>,
    },
    Notify {
        event: String,
    },

    ValidateArtifacts(Artifacts),
    LintArtifacts {
        max_line_length: Option<usize>,
    },
    EnforcesBoundariesFrom {
        upstream: String,
        markers: Vec<String>,
    },
    VerifyTests {
        command: Option<String>,
        timeout_seconds: Option<u64>,
    },
    AwaitInnerLoops {},
    ClassifyFeedback {},
    ClassifyAdhocReply {},
    ClassifyPhaseSelection {},
    ClassifyGoal {},
    ClassifyReviewBrief {},
    RecordFeedback {
        into: String,
    },
    LockArtifacts {
        artifacts: Vec<String>,
    },

    Command(Command),
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase", default, deny_unknown_fields)]
pub struct Artifacts {
    /// Files to check besides those that the node produces.
    pub validates: Vec<String>,
    pub sections: Vec<String>,
    pub checkmarks: Option<Checkmarks>,
    pub locked: Option<bool>,
    pub front_matter: BTreeMap<String, String>,
    /// Check only when this node was skipped.
    pub only_when_skipped: Option<String>,
    /// The outcome when an optional node's file is absent.
    pub absent_outcome: Option<String>,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Checkmarks {
    Complete,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Command {
    /// A line for `sh -c`.
    pub run: String,
    #[serde(default = "a_minute")]
    pub timeout_seconds: u64,
}

fn a_minute() -> u64 {
    60
}

impl Hook {
    pub fn gate(&self) -> Option<GateKind> {
        match self {
            Self::ClassifyFeedback {} => Some(GateKind::Approval),
            Self::ClassifyAdhocReply {} => Some(GateKind::Reply),
            Self::ClassifyPhaseSelection {} => Some(GateKind::Selection),
            Self::ClassifyGoal {} => Some(GateKind::Goal),
            Self::ClassifyReviewBrief {} => Some(GateKind::Brief),
            _ => None,
        }
    }

    pub fn is_entry_only(&self) -> bool {
        matches!(
            self,
            Self::SetPhaseLabel {}
                | Self::DeliverAssignment {}
                | Self::RequestReview {}
                | Self::PublishArtifact { .. }
                | Self::Notify { .. }
        )
    }

    /// The files that its parameters name.
    pub fn files(&self) -> &[String] {
        match self {
            Self::PublishArtifact { artifacts } | Self::LockArtifacts { artifacts } => artifacts,
            Self::ValidateArtifacts(rules) => &rules.validates,
            Self::EnforcesBoundariesFrom { upstream: file, .. }
            | Self::RecordFeedback { into: file } => std::slice::from_ref(file),
            _ => &[],
        }
    }

    pub fn timeout_seconds(&self) -> Option<u64> {
        match self {
            Self::Command(command) => Some(command.timeout_seconds),
            Self::VerifyTests { timeout_seconds, .. } => *timeout_seconds,
            _ => None,
        }
    }
}

/// A list in which each hook is a bare name or `{hook, with}`.
pub fn chain<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<Hook>, D::Error> {
    let read = |written: Value| {
        let mut written = match written {
            Value::Object(fields) => fields,
            name => [("hook".to_owned(), name)].into_iter().collect(),
        };
        written.entry("with").or_insert(json!({}));
        let name = written.get("hook").cloned().unwrap_or_default();
        Hook::deserialize(Value::Object(written))
            .map_err(|error| D::Error::custom(format!("hook {name}: {error}")))
    };
    Vec::deserialize(from)?.into_iter().map(read).collect()
}
