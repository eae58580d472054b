//! One call to the Web API: a deadline, `Retry-After`, and `ok:false` as a failure.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use reqwest::StatusCode;
use reqwest::blocking::{self, RequestBuilder, Response};
use secrecy::ExposeSecret;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use url::Url;

use super::failure::Failure;
use crate::config::Config;
use crate::model::{Context, Error, Pulse, Result, Stop, digest, locked};
use crate::sys::net::{self, Network};

const DEADLINE: Duration = Duration::from_secs(10);
/// For a 429 that names no wait.
const DEFAULT_RETRY_AFTER: Duration = Duration::from_secs(30);
const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(3600);

/// Cheap to make: all clients of a process share one connection pool.
#[derive(Clone)]
pub struct Client {
    pub(super) config: Arc<Config>,
    stop: Stop,
    pulse: Pulse,
    patience: Duration,
}

impl Client {
    pub fn new(config: Arc<Config>, stop: &Stop, pulse: &Pulse) -> Self {
        Self { config, stop: stop.clone(), pulse: pulse.clone(), patience: Duration::ZERO }
    }

    /// A client that waits out rate limits for up to `patience` a call.
    pub fn patient(&self, patience: Duration) -> Self {
        Self { patience, ..self.clone() }
    }

    /// Changes when the token in `variable` or the API's address does.
    pub fn fingerprint(&self, variable: &str) -> String {
        let token = self.config.secret(variable);
        let token = token.as_ref().map_or("", ExposeSecret::expose_secret);
        digest(&format!("{} {token}", self.config.channels.slack.api_url))
    }

    /// Calls `method` as the bot. Arguments with an empty value are left out.
    pub(super) fn call<T: DeserializeOwned>(
        &self,
        method: &str,
        arguments: &[(&str, &str)],
    ) -> Result<T, Failure> {
        self.call_as(&self.config.channels.slack.bot_token_env, method, arguments)
    }

    pub(super) fn call_as<T: DeserializeOwned>(
        &self,
        token_variable: &str,
        method: &str,
        arguments: &[(&str, &str)],
    ) -> Result<T, Failure> {
        let mut patience = self.patience;
        loop {
            match self.request(token_variable, method, arguments) {
                Err(Failure { retry_after: Some(wait), .. })
                    if wait <= patience && !self.pulse.rest(&self.stop, wait) =>
                {
                    patience -= wait
                }
                outcome => return decode(method, outcome?),
            }
        }
    }

    pub(super) fn request(
        &self,
        token_variable: &str,
        method: &str,
        arguments: &[(&str, &str)],
    ) -> Result<Response, Failure> {
        let token = self.config.secret(token_variable).ok_or_else(|| Failure {
            error: Error::config(format!("slack: {token_variable} is not set")),
            ..Failure::coded("not_authed")
        })?;
        let given: Vec<_> = arguments.iter().filter(|(_, value)| !value.is_empty()).collect();
        let address = format!("{}/{method}", self.config.channels.slack.api_url);
        let request = self.http()?.post(address);
        match self.send(request.bearer_auth(token.expose_secret()).form(&given))? {
            response if response.status().is_success() => Ok(response),
            response => Err(bad_status(response.status())),
        }
    }

    pub(super) fn send(&self, request: RequestBuilder) -> Result<Response, Failure> {
        self.pulse.expect(DEADLINE);
        let response = request.send().map_err(|error| net::unreachable("slack", error))?;
        match response.status() {
            StatusCode::TOO_MANY_REQUESTS => Err(Failure::rate_limited(retry_after(&response))),
            _ => Ok(response),
        }
    }

    pub fn network(&self) -> Network {
        Network::of(&self.config)
    }

    pub(super) fn base(&self) -> Result<Url> {
        Url::parse(&self.config.channels.slack.api_url).context(|| "channels.slack.apiUrl")
    }

    pub(super) fn http(&self) -> Result<blocking::Client> {
        static POOL: Mutex<Option<((Url, Network), blocking::Client)>> = Mutex::new(None);
        let (base, network) = (self.base()?, self.network());
        let mut pool = locked(&POOL);
        if let Some((_, http)) =
            pool.as_ref().filter(|(known, _)| known.0 == base && known.1 == network)
        {
            return Ok(http.clone());
        }
        let builder = network.client(&base, DEADLINE)?.redirect(reqwest::redirect::Policy::none());
        let http = builder.build().context(|| "set up the Slack client")?;
        *pool = Some(((base, network), http.clone()));
        Ok(http)
    }
}

pub(super) fn bad_status(status: StatusCode) -> Failure {
    Error::unavailable(format!("slack: HTTP {}", status.as_u16())).into()
}

fn retry_after(response: &Response) -> Duration {
    let header = response.headers().get("retry-after");
    let seconds = header.and_then(|value| value.to_str().ok()?.trim().parse::<u64>().ok());
    seconds.map_or(DEFAULT_RETRY_AFTER, |seconds| {
        Duration::from_secs(seconds.max(1)).min(LONGEST_RETRY_AFTER)
    })
}

pub(super) fn decode<T: DeserializeOwned>(method: &str, response: Response) -> Result<T, Failure> {
    #[derive(Deserialize)]
    struct Envelope {
        ok: bool,
        error: Option<String>,
    }
    let body = response.bytes().map_err(|error| net::unreachable("slack", error))?;
    let garbled = |error| Error::unavailable(format!("slack: unreadable {method} answer: {error}"));
    match serde_json::from_slice(&body).map_err(garbled)? {
        Envelope { ok: true, .. } => Ok(serde_json::from_slice(&body).map_err(garbled)?),
        Envelope { error, .. } => Err(Failure::coded(error.as_deref().unwrap_or("unknown_error"))),
    }
}
