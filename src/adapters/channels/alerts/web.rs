//! `alerts.url` and `alerts.heartbeatUrl`. Either may hold a secret, so neither is ever shown.

use std::time::Duration;

use reqwest::blocking::{Client, RequestBuilder};
use serde::Serialize;
use url::Url;

use super::ledger::Alert;
use super::troubles;
use crate::adapters::channels::bridge::Bridge;
use crate::adapters::slack::format::escape;
use crate::core::engine::Engine;
use crate::model::{Context, Error, Event, Observation, Pulse, Result};
use crate::sys::net;

const DEADLINE: Duration = Duration::from_secs(5);
const SPACE: &str = "alerts";
/// Why the last ping failed.
const PING_ERROR: &str = "heartbeat-error";

#[derive(Serialize)]
struct Payload<'a> {
    /// What a Slack or Mattermost incoming webhook shows.
    text: String,
    #[serde(flatten)]
    alert: &'a Alert,
    instance: &'a str,
    host: String,
}

pub fn host_name() -> String {
    let name = std::fs::read_to_string("/proc/sys/kernel/hostname");
    name.map_or("this machine".to_owned(), |name| name.trim().to_owned())
}

pub fn post(bridge: &Bridge, url: &str, alert: &Alert) -> Result<()> {
    let payload = Payload {
        text: escape(&alert.sentence(&bridge.config)),
        alert,
        instance: &bridge.config.instance.name,
        host: host_name(),
    };
    bridge.pulse.expect(DEADLINE);
    call("alerts.url", url, |http, url| http.post(url).json(&payload))
}

/// Tells an outside monitor that a cycle went well. It stays silent while any ingress is down
/// or deaf.
pub fn heartbeat(engine: &Engine, pulse: &Pulse) {
    let pinged = ping(engine, pulse);
    engine.report(pinged, || Event::warning("alert.heartbeat_failed"));
}

/// A failure that repeats is returned once.
fn ping(engine: &Engine, pulse: &Pulse) -> Result<()> {
    let config = engine.config();
    let Some(url) = &config.alerts.heartbeat_url else {
        return Ok(());
    };
    let after = Duration::from_secs(config.alerts.after_seconds);
    if !troubles::ingresses(engine, after)?.is_empty() || !troubles::deafness(engine)?.is_empty() {
        return Ok(());
    }
    pulse.expect(DEADLINE);
    let known: Option<String> = engine.db().get(SPACE, PING_ERROR)?;
    match call("alerts.heartbeatUrl", url, |http, url| http.get(url)) {
        Ok(()) if known.is_some() => engine.db().delete(SPACE, PING_ERROR),
        Err(error) if known.as_ref() != Some(&error.message) => {
            engine.db().put(SPACE, PING_ERROR, &error.message)?;
            Err(error)
        }
        _ => Ok(()),
    }
}

pub fn observation(engine: &Engine) -> Result<Option<Observation>> {
    if engine.config().alerts.heartbeat_url.is_none() {
        return Ok(None);
    }
    let (kind, key) = ("heartbeat-undelivered", "alerts.heartbeatUrl");
    let error: Option<String> = engine.db().get(SPACE, PING_ERROR)?;
    Ok(error.map(|error| Observation::new(kind, key, error, "check the address and the monitor")))
}

fn call(key: &str, url: &str, request: impl FnOnce(Client, Url) -> RequestBuilder) -> Result<()> {
    let url = Url::parse(url).context(|| key)?;
    let http = net::client(&url, DEADLINE).build().context(|| key)?;
    let response = request(http, url).send();
    match response.map_err(|e| net::unreachable(key, e))?.status() {
        status if status.is_success() => Ok(()),
        status => Err(Error::unavailable(format!("{key} answered HTTP {status}"))),
    }
}
