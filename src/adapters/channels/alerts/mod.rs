//! Tells the operator when something stays broken, and again when it has recovered.

mod ledger;
mod troubles;
mod web;

use std::path::Path;
use std::time::Duration;

use ledger::{Alert, Incidents, State};
use serde::{Deserialize, Serialize};
pub use web::heartbeat;

use super::bridge::{Attempt, Bridge};
use super::outbound;
use crate::config::{Config, ConfigSource, Layout};
use crate::core::engine::Engine;
use crate::model::{Event, Notice, Observation, Result, Time};
use crate::store::file::{self, Stored};
use crate::store::lock::Lock;

const VERSION: u32 = 1;
/// The last check before a machine goes quiet must not lose to one that is just ending.
const LOCK_PATIENCE: Duration = Duration::from_secs(3);

/// `channels/alerts.json`: a file of its own, so that a broken inbox can be told about.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Ledger {
    version: u32,
    incidents: Incidents,
    /// Decided, and not yet taken by Slack or its backlog.
    for_slack: Vec<Alert>,
    for_url: Vec<Alert>,
    /// Why `alerts.url` has not taken the first of those.
    url_error: String,
}

fn to_slack(config: &Config) -> bool {
    config.alerts.slack && config.channels.slack.enabled
}

/// Whether an alert has anywhere to go.
pub(super) fn are_on(config: &Config) -> bool {
    to_slack(config) || config.alerts.url.is_some()
}

/// The time between a daemon's checks.
pub(super) fn interval(config: &Config) -> Duration {
    Duration::from_secs((config.alerts.after_seconds / 3).clamp(1, 60))
}

/// Looks for troubles and says what has changed. Any process may call it at any time, a dead
/// daemon's `ExecStopPost=` included.
pub fn check(engine: &Engine) -> Result<()> {
    check_with(&Bridge::unwatched(engine))
}

pub(super) fn check_with(bridge: &Bridge) -> Result<()> {
    let (engine, config) = (bridge.engine, &bridge.config);
    if !are_on(config) {
        return Ok(());
    }
    bridge.pulse.expect(Duration::from_secs(30));
    let Some(_checking) = Lock::try_acquire(&engine.layout().lock("alerts"), LOCK_PATIENCE)? else {
        return Ok(());
    };
    let path = engine.layout().alerts();
    let before: Ledger = file::read_json_or_set_aside(&path)?.unwrap_or_default();
    let mut ledger = before.clone();
    let found = troubles::find(engine);
    for alert in ledger::review(&mut ledger.incidents, &found, interval(config), Time::now()) {
        ledger.address(engine, alert);
    }
    // Saved first: a process that dies while sending must not raise the alert anew.
    let decided = ledger.clone();
    decided.save_if_changed(&path, &before)?;
    let sent = ledger.send(bridge);
    ledger.save_if_changed(&path, &decided)?;
    sent
}

impl Ledger {
    fn address(&mut self, engine: &Engine, alert: Alert) {
        let (config, what) = (engine.config(), &alert.what);
        let event = match alert.state {
            State::Firing => Event::warning("alert.raised"),
            State::Resolved => Event::info("alert.cleared"),
        };
        let event = event.with("kind", &what.kind).with("subject", &what.subject);
        engine.emit(event.with("detail", &what.detail));
        if to_slack(&config) && what.kind != troubles::BACKLOG {
            self.for_slack.push(alert.clone());
        }
        self.for_url.push(alert);
    }

    fn send(&mut self, bridge: &Bridge) -> Result<()> {
        self.send_to_url(bridge);
        if !to_slack(&bridge.config) {
            self.for_slack.clear();
        }
        while let Some(alert) = self.for_slack.first() {
            let attempt = Attempt {
                key: &format!("alert:{}:{:?}", alert.id, alert.state),
                unsure_since: Some(alert.at),
            };
            outbound::post_or_hold(bridge, &alert.notice(&bridge.config), attempt, alert.at)?;
            self.for_slack.remove(0);
        }
        Ok(())
    }

    fn send_to_url(&mut self, bridge: &Bridge) {
        let url = bridge.config.alerts.url.as_deref();
        while let (Some(url), Some(alert)) = (url, self.for_url.first()) {
            if let Err(error) = web::post(bridge, url, alert) {
                if self.url_error != error.message {
                    bridge.engine.emit(Event::error("alert.undelivered").because(&error));
                }
                return self.url_error = error.message;
            }
            self.for_url.remove(0);
        }
        (self.for_url, self.url_error) = Default::default();
    }

    fn save_if_changed(&self, path: &Path, before: &Self) -> Result<()> {
        if self == before {
            return Ok(());
        }
        let version = VERSION;
        file::write_json(path, &Self { version, ..self.clone() })
    }
}

impl Alert {
    fn sentence(&self, config: &Config) -> String {
        let Observation { kind, subject, detail, fix } = &self.what;
        let host = web::host_name();
        let instance = format!("the-loop {}", config.instance.name);
        let who = format!("{} on {host}", instance.trim_end());
        match self.state {
            State::Firing => format!("{who}: {subject}: {detail}\nFix: {fix}"),
            State::Resolved => {
                let lasted = crate::model::short_age(self.at.since(self.since));
                format!("{who}: {subject} has recovered from {kind} after {lasted}")
            }
        }
    }

    fn notice(&self, config: &Config) -> Notice {
        let event_type = match self.state {
            State::Firing => "alert.raised",
            State::Resolved => "alert.cleared",
        };
        Notice {
            event_type: event_type.to_owned(),
            text: self.sentence(config),
            source: "the-loop".to_owned(),
            ..Notice::default()
        }
    }
}

/// Keeps a copy of a config that loads. One that no longer does can't say where alerts go.
pub fn remember_config(engine: &Engine) -> Result<()> {
    let (config, copy) = (engine.config(), engine.layout().last_good_config());
    let kept = file::read(&copy)?;
    let current = file::read(&config.path)?.filter(|_| are_on(&config));
    match current {
        _ if current == kept || config.changed_on_disk() => Ok(()),
        Some(bytes) => file::write(&copy, &bytes),
        None => file::remove(&copy),
    }
}

/// The config as it last loaded, if it sent alerts anywhere.
pub fn last_good_config(source: &ConfigSource, state_root: &Path) -> Result<Option<Config>> {
    let kept = file::read(&Layout::new(state_root).last_good_config())?;
    let loaded = kept.map(|bytes| Config::from_bytes(source, Some(&bytes)));
    Ok(loaded.transpose()?)
}

pub(super) fn observations(engine: &Engine) -> Result<Vec<Observation>> {
    let mut found = Vec::from_iter(web::observation(engine)?);
    if engine.config().alerts.url.is_some()
        && let Stored::Sound(ledger) = file::inspect_json::<Ledger>(&engine.layout().alerts())?
        && !ledger.url_error.is_empty()
    {
        let detail = format!("{} alert(s) waiting ({})", ledger.for_url.len(), ledger.url_error);
        let fix = "check alerts.url; they are retried";
        found.push(Observation::new("alert-undelivered", "alerts.url", detail, fix));
    }
    Ok(found)
}
