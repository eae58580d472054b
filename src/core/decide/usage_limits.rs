//! How long a harness is held after one of its agents has met the account's usage limit.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::config::Config;
use crate::model::{Failure, FailureKind, Time, UsageLimit};

/// The longest that a vendor's limit lasts is a week, and an agent can forge the time.
const LONGEST_HOLD: Duration = Duration::from_secs(8 * 86_400);
const LONGEST_GUESS: Duration = Duration::from_secs(3600);

/// The last limit of one harness. It is stored as JSON.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Hold {
    pub limit: UsageLimit,
    /// The turns that failed until then are accounted for. In milliseconds.
    seen_at: i64,
    /// How many guesses in a row were too early.
    misses: u32,
}

impl Hold {
    pub fn lifted(harness: &str, at: i64) -> Self {
        let (harness, until) = (harness.to_owned(), Time::from_millis(at));
        Self { limit: UsageLimit { harness, until, is_guess: false }, seen_at: at, misses: 0 }
    }

    /// The hold after this failure, unless that changes nothing.
    pub fn after(
        known: Option<&Self>,
        harness: &str,
        failure: &Failure,
        config: &Config,
    ) -> Option<Self> {
        let (FailureKind::Limit { resets_at }, at) = (&failure.kind, failure.at) else {
            return None;
        };
        let reset = resets_at.filter(|reset| *reset > at).map(|it| it.min(at + LONGEST_HOLD));
        // A CLI may write the time down a moment after it has reported the failure.
        let tells_more = |known: &Self| known.limit.is_guess && reset > Some(known.seen());
        if known.is_some_and(|known| at <= known.seen() && !tells_more(known)) {
            return None;
        }
        let seen_at = known.map_or(at, |known| known.seen().max(at)).millis();
        let holding = known.filter(|known| known.limit.until > at);
        let (until, misses) = match (reset, holding) {
            (Some(reset), Some(known)) if !known.limit.is_guess => {
                (reset.max(known.limit.until), 0)
            }
            (Some(reset), _) => (reset, 0),
            (None, Some(known)) => return Some(Self { seen_at, ..known.clone() }),
            (None, None) => {
                let is_recent = |known: &&Self| at.since(known.limit.until) < LONGEST_GUESS;
                let missed = known.filter(|known| known.limit.is_guess).filter(is_recent);
                let misses = missed.map_or(0, |known| known.misses + 1);
                let pause = retry_after(config).saturating_mul(10 << misses.min(12));
                (at + pause.min(LONGEST_GUESS), misses)
            }
        };
        let limit = UsageLimit { harness: harness.to_owned(), until, is_guess: reset.is_none() };
        Some(Self { limit, seen_at, misses })
    }

    /// After a guess, new starts wait to see how the agents that were cut short get on.
    pub fn holds(&self, is_launched: bool, config: &Config, now: Time) -> bool {
        let is_behind = self.limit.is_guess && !is_launched;
        now < self.limit.until + retry_after(config).saturating_mul(2 * u32::from(is_behind))
    }

    fn seen(&self) -> Time {
        Time::from_millis(self.seen_at)
    }
}

fn retry_after(config: &Config) -> Duration {
    Duration::from_secs(config.routing.limits.retry_after_seconds)
}
