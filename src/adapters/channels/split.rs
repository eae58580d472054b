//! Finds a second Socket Mode consumer: heartbeats that the listener posts and never hears.

use std::time::{Duration, Instant};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::bridge::Bridge;
use super::link;
use crate::adapters::slack::Answer;
use crate::adapters::slack::blocks::Post;
use crate::core::engine::Engine;
use crate::model::{Event, Observation, Result, Time, nonce};
use crate::store::file::{self, Stored};

const HEARTBEAT: &str = "the-loop doctor heartbeat ";
/// The nonces that a check awaits, each with whether it has come back.
const BEATS: &str = "slack.beats";
/// At two beats a real split looks clean one time in four, so one clean check clears nothing.
const CHECKS_KEPT: usize = 8;
/// A lasting split is logged again after this many checks.
const REMINDER: u32 = 6;
const GLANCE: Duration = Duration::from_millis(20);
pub const REMEDY: &str = "Stop every other process connected with this app-level token, or revoke the token and give this instance a new one.";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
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
    pub verdict: Verdict,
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
    pub recent: Vec<Verdict>,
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
pub fn reading(engine: &Engine) -> Result<SlackSplit> {
    let tally = match file::inspect_json::<Tally>(&engine.layout().slack_split())? {
        Stored::Sound(tally) => Some(Tally { suspected: tally.recent_shortfalls() > 0, ..tally }),
        Stored::Absent | Stored::Damaged(_) => None,
    };
    Ok(SlackSplit { tally })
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

    pub(super) fn observation(&self) -> Option<Observation> {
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
        let is_short = |verdict: &&Verdict| **verdict == Verdict::SplitSuspected;
        self.recent.iter().filter(is_short).count()
    }

    /// Returns what is worth logging about this check.
    fn add(&mut self, check: Check) -> Option<Event> {
        self.last = check.clone();
        let event = match check.verdict {
            Verdict::Unverifiable => {
                let event = Event::warning("channel.split_unverifiable");
                return Some(event.with("reason", check.reason));
            }
            Verdict::Ok => {
                let was_short = std::mem::take(&mut self.consecutive_short) > 0;
                was_short.then(|| Event::info("channel.split_cleared"))
            }
            Verdict::SplitSuspected => {
                self.short += 1;
                self.consecutive_short += 1;
                self.last_short = Some(check.clone());
                (self.consecutive_short == 1 || self.consecutive_short.is_multiple_of(REMINDER))
                    .then(|| Event::warning("channel.split_suspected"))
            }
        };
        self.checks += 1;
        self.recent.push(check.verdict);
        self.recent.drain(..self.recent.len().saturating_sub(CHECKS_KEPT));
        self.suspected = self.recent_shortfalls() > 0;
        event.map(|event| {
            let event = event.with("beats", check.beats).with("echoed", check.echoed);
            event.with("other_connections", check.other_connections)
        })
    }
}

/// The listener's own check, added to the tally.
pub fn check(bridge: &Bridge) -> Result<()> {
    let (engine, read) = (bridge.engine, &bridge.settings().read);
    let path = engine.layout().slack_split();
    if read.split_check_beats == 0 {
        // Nothing would ever clear an old suspicion.
        return file::remove(&path);
    }
    let window = Duration::from_secs(read.split_window_seconds);
    let check = measure(bridge, read.split_check_beats, window)?;
    if bridge.stop.is_requested() {
        return Ok(());
    }
    let mut tally: Tally = file::read_json_or_set_aside(&path)?.unwrap_or_default();
    tally.interval_seconds = read.catch_up_seconds;
    let event = tally.add(check);
    file::write_json(&path, &tally)?;
    event.into_iter().for_each(|event| engine.emit(event));
    Ok(())
}

/// Posts heartbeats, counts those that this instance's listener hears, and deletes them.
pub fn measure(bridge: &Bridge, beats: u32, window: Duration) -> Result<Check> {
    let engine = bridge.engine;
    let link_before = link::read(engine)?;
    let nonces: Vec<String> = (0..beats).map(|_| nonce()).collect();
    let mut check = Check {
        beats,
        window_seconds: window.as_secs_f64(),
        other_connections: link_before.as_ref().map_or(0, |link| link.others),
        ..Check::default()
    };
    let mut posted = Vec::new();
    let outcome = send(bridge, &nonces, &mut check.channel, &mut posted)
        .and_then(|()| Ok(await_echoes(bridge, &nonces, window)?));
    for ts in posted {
        let deleted = bridge.slack.delete(&check.channel, &ts).map_err(Into::into);
        engine.report(deleted, || Event::warning("channel.heartbeat_left"));
    }
    for nonce in &nonces {
        engine.db().delete(BEATS, nonce)?;
    }
    check.checked_at = Time::now();
    match outcome {
        Err(failure) => check.reason = failure.error.message,
        Ok(echoed) if echoed == beats => (check.verdict, check.echoed) = (Verdict::Ok, echoed),
        Ok(_)
            if link_before.as_ref().is_some_and(|link| !link.connected)
                || link::read(engine)? != link_before =>
        {
            check.reason = "the listener was not connected throughout".to_owned();
        }
        Ok(echoed) => (check.verdict, check.echoed) = (Verdict::SplitSuspected, echoed),
    }
    Ok(check)
}

fn send(
    bridge: &Bridge,
    nonces: &[String],
    channel: &mut String,
    posted: &mut Vec<String>,
) -> Answer<()> {
    *channel = bridge.central_channel()?;
    for nonce in nonces {
        bridge.engine.db().put(BEATS, nonce, &false)?;
        let beat = Post::plain(&format!("{HEARTBEAT}{nonce}"));
        posted.push(bridge.post(channel, "", &beat)?.ts);
    }
    Ok(())
}

fn await_echoes(bridge: &Bridge, nonces: &[String], window: Duration) -> Result<u32> {
    let began = Instant::now();
    loop {
        let mut echoed = 0;
        for nonce in nonces {
            echoed += u32::from(bridge.engine.db().get(BEATS, nonce)? == Some(true));
        }
        let is_over = echoed as usize == nonces.len() || began.elapsed() >= window;
        if is_over || bridge.pulse.rest(&bridge.stop, GLANCE) {
            return Ok(echoed);
        }
    }
}

/// Notes a bot's message if it is a heartbeat that a check here awaits.
pub(super) fn hear(engine: &Engine, text: &str) -> Result<()> {
    if let Some(nonce) = text.strip_prefix(HEARTBEAT)
        && engine.db().get::<bool>(BEATS, nonce)?.is_some()
    {
        engine.db().put(BEATS, nonce, &true)?;
        engine.emit(Event::debug("channel.heartbeat").with("nonce", nonce));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn add(tally: &mut Tally, verdict: Verdict) -> Option<&'static str> {
        let check = Check { verdict, ..Check::default() };
        tally.add(check).map(|event| event.name)
    }

    #[test]
    fn only_eight_clean_checks_clear_a_shortfall() {
        let mut tally = Tally::default();
        let logged = [(); 7].map(|()| add(&mut tally, Verdict::SplitSuspected).is_some());
        assert_eq!(logged, [true, false, false, false, false, true, false]);
        assert_eq!(add(&mut tally, Verdict::Ok), Some("channel.split_cleared"));
        for _ in 0..6 {
            assert_eq!(add(&mut tally, Verdict::Ok), None);
            add(&mut tally, Verdict::Unverifiable);
        }
        assert!(tally.suspected);
        add(&mut tally, Verdict::Ok);
        assert_eq!((tally.suspected, tally.checks, tally.short), (false, 15, 7));
    }
}
