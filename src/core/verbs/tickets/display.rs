//! The answers that print as their own JSON.

use super::checks::{PullChecks, PullStatus};
use super::issue::Ticket;
use super::pull::PullThreads;

macro_rules! display_as_json {
    ($($answer:ty),+) => {$(
        impl std::fmt::Display for $answer {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str(&serde_json::to_string_pretty(self).map_err(|_| std::fmt::Error)?)
            }
        }
    )+};
}
display_as_json!(Ticket, PullStatus, PullChecks, PullThreads);
