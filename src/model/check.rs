//! What CI says of a commit. It is stored in the inbox as JSON: a new field needs a default.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Check {
    pub kind: CheckKind,
    pub name: String,
    pub sha: String,
    /// GitHub's word: a check run's conclusion or a status's state.
    pub conclusion: String,
    pub url: String,
    pub summary: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum CheckKind {
    #[default]
    CheckRun,
    Status,
}

impl Check {
    pub const LONGEST_SUMMARY: usize = 2000;

    pub fn failed(&self) -> bool {
        let failing = ["failure", "error", "timed_out", "action_required", "startup_failure"];
        failing.contains(&self.conclusion.as_str())
    }

    pub fn passed(&self) -> bool {
        self.conclusion == "success"
    }

    /// Whether it has finished and stands in nothing's way. A cancelled one proves nothing.
    pub fn is_green(&self) -> bool {
        ["success", "neutral", "skipped"].contains(&self.conclusion.as_str())
    }

    /// Whether it never ran, and no change of code by the agent would make it.
    pub fn needs_a_person(&self) -> bool {
        ["action_required", "startup_failure"].contains(&self.conclusion.as_str())
    }
}
