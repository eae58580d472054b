//! `alerts.url` and `alerts.heartbeatUrl`. Either may hold a secret, so neither is ever shown.

use std::time::Duration;

use reqwest::blocking::{Client, RequestBuilder};
use serde::Serialize;
use url::Url;

use super::wording::{host_name, sentence};
use crate::adapters::slack::format::escape;
use crate::config::Config;
use crate::model::{Context, Error, Pulse, Result};
use crate::ops::alert_ledger::Alert;
use crate::sys::net::{self, Network};

const DEADLINE: Duration = Duration::from_secs(5);

#[derive(Serialize)]
struct Payload<'a> {
    /// What a Slack or Mattermost incoming webhook shows.
    text: String,
    #[serde(flatten)]
    alert: &'a Alert,
    instance: &'a str,
    host: String,
}

pub fn post(config: &Config, pulse: &Pulse, url: &str, alert: &Alert) -> Result<()> {
    let payload = Payload {
        text: escape(&sentence(config, alert)),
        alert,
        instance: &config.instance.name,
        host: host_name(),
    };
    pulse.expect(DEADLINE);
    call(config, "alerts.url", url, |http, url| http.post(url).json(&payload))
}

pub fn ping(config: &Config, pulse: &Pulse, url: &str) -> Result<()> {
    pulse.expect(DEADLINE);
    call(config, "alerts.heartbeatUrl", url, |http, url| http.get(url))
}

fn call(
    config: &Config,
    key: &str,
    url: &str,
    request: impl FnOnce(Client, Url) -> RequestBuilder,
) -> Result<()> {
    let url = Url::parse(url).context(|| key)?;
    let http = Network::of(config).client(&url, DEADLINE)?.build().context(|| key)?;
    let response = request(http, url).send();
    match response.map_err(|e| net::unreachable(key, e))?.status() {
        status if status.is_success() => Ok(()),
        status => Err(Error::unavailable(format!("{key} answered HTTP {status}"))),
    }
}
