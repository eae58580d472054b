//! The settings that a person may choose for an item.

use crate::config::SessionPerPr;

/// Only what the config still offers.
#[derive(Clone, Debug, Default)]
pub struct Choices {
    pub harness: Option<String>,
    pub model: Option<String>,
    pub effort: Option<String>,
    pub session_per_pr: Option<SessionPerPr>,
}
