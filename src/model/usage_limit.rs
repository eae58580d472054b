//! A harness's account that is used up for now.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::Time;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct UsageLimit {
    pub harness: String,
    pub until: Time,
    /// The CLI named no reset, so `until` is only the next try.
    pub is_guess: bool,
}

/// What something waits for.
impl fmt::Display for UsageLimit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let when = if self.is_guess { "; the next try is at" } else { ", at" };
        write!(f, "the reset of {}'s usage limit{when} {}", self.harness, self.until)
    }
}
