//! The kinds of human gate, and the outcomes that leave them.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub const APPROVED: &str = "approved";
pub const APPROVED_WITH_COMMENTS: &str = "approved-with-comments";
pub const CHANGES_REQUESTED: &str = "changes-requested";
/// Changes after which even the nodes that run once are run again.
pub const REWORK: &str = "changes-requested-in-full";
pub const DONE: &str = "done";
pub const MORE_WORK: &str = "more-work";
pub const SELECTED: &str = "selected";
pub const DEFINED: &str = "defined";
pub const BRIEFED: &str = "briefed";

/// What a human gate waits for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum GateKind {
    Approval,
    /// `done`, or more work.
    Reply,
    Selection,
    Goal,
    Brief,
}

impl GateKind {
    /// The outcomes for which such a gate needs an edge.
    pub fn outcomes(self) -> &'static [&'static str] {
        match self {
            Self::Approval => &[APPROVED, CHANGES_REQUESTED],
            Self::Reply => &[DONE, MORE_WORK],
            Self::Selection => &[SELECTED],
            Self::Goal => &[DEFINED],
            Self::Brief => &[BRIEFED],
        }
    }

    /// Whether its answer judges work, and so can't have been given before the work was shown.
    pub fn judges_work(self) -> bool {
        matches!(self, Self::Approval | Self::Reply)
    }
}
