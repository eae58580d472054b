//! What the checks have found so far.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::config::Layout;
use crate::model::{Event, Observation, Result, Time};
use crate::store::file::{self, Stored};

/// At two beats a real split looks clean one time in four, so one clean check clears nothing.
const CHECKS_KEPT: usize = 8;
/// A lasting split is logged again after this many checks.
const REMINDER: u32 = 6;
pub const REMEDY: &str = "Stop every other process connected with this app-level token, or revoke the token and give this instance a new one.";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[schemars(rename = "Verdict2")]
pub enum SplitResult {
    Ok,
    SplitSuspected,
    /// The heartbeats could not be posted, or the socket changed under them.
    #[default]
    Unverifiable,
}

/// One round of heartbeats.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Check {
    #[serde(rename = "verdict")]
    pub result: SplitResult,
    pub checked_at: Time,
    pub beats: u32,
    pub echoed: u32,
    pub window_seconds: f64,
    pub channel: String,
    pub reason: String,
    /// Connections other than the listener's that Slack counted when it connected.
    pub other_connections: u32,
}

/// `local/slack-split.json`: the last check, and the tally of those that reached a verdict.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Tally {
    #[serde(flatten)]
    pub last: Check,
    pub checks: u32,
    pub short: u32,
    pub consecutive_short: u32,
    pub recent: Vec<SplitResult>,
    pub interval_seconds: u64,
    /// Whether any check in `recent` fell short.
    pub suspected: bool,
    /// The latest check that fell short.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_short: Option<Check>,
}

/// Empty until the first check.
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
pub struct SlackSplit {
    #[serde(flatten)]
    pub tally: Option<Tally>,
}

/// A damaged file reads as no check yet; the next check sets it aside.
pub fn status(layout: &Layout) -> Result<SlackSplit> {
    let tally = match file::inspect_json::<Tally>(&layout.slack_split())? {
        Stored::Sound(tally) => Some(Tally { suspected: tally.recent_shortfalls() > 0, ..tally }),
        Stored::Absent | Stored::Damaged(_) => None,
    };
    Ok(SlackSplit { tally })
}

/// For a listener that makes no checks, since nothing would ever clear an old suspicion.
pub fn forget(layout: &Layout) -> Result<()> {
    file::remove(&layout.slack_split())
}

impl SlackSplit {
    /// What goes under `slack-listener` in `status`.
    pub fn lines(&self) -> Vec<String> {
        let Some(tally) = self.tally.as_ref().filter(|tally| tally.suspected) else {
            return Vec::new();
        };
        let short = tally.last_short.as_ref().unwrap_or(&tally.last);
        let counted = match short.other_connections {
            0 => String::new(),
            others => format!(" It counted {others} other(s) when the listener connected."),
        };
        vec![
            format!(
                "inbound may be split across two Socket Mode consumers — {} ({} of the last {} checks short, last at {})",
                short.summary(),
                tally.recent_shortfalls(),
                tally.recent.len(),
                short.checked_at,
            ),
            format!(
                "Evidence, not proof: Slack exposes no API that lists an app's connections.{counted}"
            ),
            REMEDY.to_owned(),
        ]
    }

    pub fn observation(&self) -> Option<Observation> {
        let detail = self.lines().into_iter().next()?;
        Some(Observation::new("slack-split", "slack-listener", detail, REMEDY))
    }
}

impl Check {
    pub fn summary(&self) -> String {
        let (echoed, beats, window) = (self.echoed, self.beats, self.window_seconds);
        format!("{echoed}/{beats} heartbeats reached the listener within {window}s")
    }
}

impl Tally {
    fn recent_shortfalls(&self) -> usize {
        let is_short = |result: &&SplitResult| **result == SplitResult::SplitSuspected;
        self.recent.iter().filter(is_short).count()
    }

    /// Returns what is worth logging about this check.
    pub(super) fn add(&mut self, check: Check) -> Option<Event> {
        self.last = check.clone();
        let event = match check.result {
            SplitResult::Unverifiable => {
                let event = Event::warning("channel.split_unverifiable");
                return Some(event.with("reason", check.reason));
            }
            SplitResult::Ok => {
                let was_short = std::mem::take(&mut self.consecutive_short) > 0;
                was_short.then(|| Event::info("channel.split_cleared"))
            }
            SplitResult::SplitSuspected => {
                self.short += 1;
                self.consecutive_short += 1;
                self.last_short = Some(check.clone());
                (self.consecutive_short == 1 || self.consecutive_short.is_multiple_of(REMINDER))
                    .then(|| Event::warning("channel.split_suspected"))
            }
        };
        self.checks += 1;
        self.recent.push(check.result);
        self.recent.drain(..self.recent.len().saturating_sub(CHECKS_KEPT));
        self.suspected = self.recent_shortfalls() > 0;
        event.map(|event| {
            let event = event.with("beats", check.beats).with("echoed", check.echoed);
            event.with("other_connections", check.other_connections)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn add(tally: &mut Tally, result: SplitResult) -> Option<String> {
        let check = Check { result, ..Check::default() };
        tally.add(check).map(|event| event.name.into())
    }

    #[test]
    fn only_eight_clean_checks_clear_a_shortfall() {
        let mut tally = Tally::default();
        let logged = [(); 7].map(|()| add(&mut tally, SplitResult::SplitSuspected).is_some());
        assert_eq!(logged, [true, false, false, false, false, true, false]);
        assert_eq!(add(&mut tally, SplitResult::Ok).as_deref(), Some("channel.split_cleared"));
        for _ in 0..6 {
            assert_eq!(add(&mut tally, SplitResult::Ok), None);
            add(&mut tally, SplitResult::Unverifiable);
        }
        assert!(tally.suspected);
        add(&mut tally, SplitResult::Ok);
        assert_eq!((tally.suspected, tally.checks, tally.short), (false, 15, 7));
    }
}
