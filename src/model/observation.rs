//! Something that is wrong although every enabled service may be running.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Observation {
    /// A stable kebab-case name that scripts can match, such as `delivery-parked`.
    pub kind: String,
    /// What it is about: a work item, a repository, a unit, a file.
    pub subject: String,
    pub detail: String,
    /// What to do, as a command where there is one.
    pub fix: String,
}

impl Observation {
    pub fn new(
        kind: &str,
        subject: impl ToString,
        detail: impl Into<String>,
        fix: impl Into<String>,
    ) -> Self {
        Self {
            kind: kind.to_owned(),
            subject: subject.to_string(),
            detail: detail.into(),
            fix: fix.into(),
        }
    }
}
