//! `alerts.url` and `alerts.heartbeatUrl`. Either may hold a secret, so neither is ever shown.

use std::time::Duration;

use reqwest::blocking::{Client, RequestBuilder};
use serde::Serialize;
use url::Url;

use super::ledger::Alert;
use super::troubles;
use crate::app::App;
use crate::channels::bridge::Bridge;
use crate::model::{Context, Error, Event, Observation, Pulse, Result};
use crate::net;
use crate::slack::format::escape;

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
pub fn heartbeat(app: &App, pulse: &Pulse) {
    let pinged = ping(app, pulse);
    app.report(pinged, || Event::warning("alert.heartbeat_failed"));
}

/// A failure that repeats is returned once.
fn ping(app: &App, pulse: &Pulse) -> Result<()> {
    let config = app.config();
    let Some(url) = &config.alerts.heartbeat_url else {
        return Ok(());
    };
    let after = Duration::from_secs(config.alerts.after_seconds);
    if !troubles::ingresses(app, after)?.is_empty() || !troubles::deafness(app)?.is_empty() {
        return Ok(());
    }
    pulse.expect(DEADLINE);
    let known: Option<String> = app.db().get(SPACE, PING_ERROR)?;
    match call("alerts.heartbeatUrl", url, |http, url| http.get(url)) {
        Ok(()) if known.is_some() => app.db().delete(SPACE, PING_ERROR),
        Err(error) if known.as_ref() != Some(&error.message) => {
            app.db().put(SPACE, PING_ERROR, &error.message)?;
            Err(error)
        }
        _ => Ok(()),
    }
}

pub fn observation(app: &App) -> Result<Option<Observation>> {
    if app.config().alerts.heartbeat_url.is_none() {
        return Ok(None);
    }
    let (kind, key) = ("heartbeat-undelivered", "alerts.heartbeatUrl");
    let error: Option<String> = app.db().get(SPACE, PING_ERROR)?;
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
