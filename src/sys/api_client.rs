//! Calls an instance's API: our own, for the agent's verbs and probes, or a fleet member's.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::path::PathBuf;
use std::time::Duration;

use reqwest::blocking::{Client, RequestBuilder, Response};
use reqwest::{Method, StatusCode, redirect};
use secrecy::{ExposeSecret, SecretString};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use url::Url;

use crate::config::{Config, Member, resolved};
use crate::model::{Context, Error, ErrorKind, Result, text};
use crate::sys::net::{self, Network};

pub const PREFIX: &str = "/api/v1";
/// How many rows a list has on all of its pages.
pub const TOTAL_HEADER: &str = "x-total-count";
/// `/health` without what takes time: observations and the fleet.
const QUICK_HEALTH: &str = "/health?observations=false";

/// The names of the kinds in an error's `kind` field.
pub const ERROR_KINDS: [(ErrorKind, &str); 6] = [
    (ErrorKind::Invalid, "invalid"),
    (ErrorKind::Config, "config"),
    (ErrorKind::NotFound, "not-found"),
    (ErrorKind::Refused, "refused"),
    (ErrorKind::Unavailable, "unavailable"),
    (ErrorKind::Failed, "failed"),
];

/// Where a program on this machine reaches this config's API, without a trailing slash.
pub fn own_url(config: &Config) -> String {
    let (host, port) = (&config.service.host, config.service.port);
    let address = match host.trim_matches(['[', ']']).parse() {
        Ok(IpAddr::V4(Ipv4Addr::UNSPECIFIED)) => Ipv4Addr::LOCALHOST.into(),
        Ok(IpAddr::V6(Ipv6Addr::UNSPECIFIED)) => Ipv6Addr::LOCALHOST.into(),
        Ok(address) => address,
        Err(_) => return format!("http://{host}:{port}"),
    };
    format!("http://{}", SocketAddr::new(address, port))
}

/// Paths are written without [`PREFIX`].
#[derive(Clone)]
pub struct ApiClient {
    base: String,
    /// Sent as `instance`, so that a call is answered there and nowhere else.
    instance: String,
    token: Option<SecretString>,
    http: Client,
}

/// An answer of any status.
pub struct Reply {
    pub status: StatusCode,
    pub total: Option<usize>,
    pub body: Value,
}

/// What a probe finds on the configured port.
pub enum Probe {
    /// Nothing listens.
    Absent,
    /// Something listens but gave no health report: why.
    Silent(String),
    /// An API with this other state root.
    Foreign(PathBuf),
    Ours,
}

impl ApiClient {
    /// This config's API, or `None` when nothing listens. Each call ends within `deadline`.
    pub fn connect(config: &Config, deadline: Duration) -> Result<Option<Self>> {
        Self::connect_within(config, deadline, deadline)
    }

    /// As [`Self::connect`], with `patience` for the API's first sign of life.
    pub fn connect_within(
        config: &Config,
        patience: Duration,
        deadline: Duration,
    ) -> Result<Option<Self>> {
        let client = Self::own(config, deadline)?;
        match client.identify(config, patience) {
            Probe::Absent => Ok(None),
            Probe::Ours => Ok(Some(client)),
            Probe::Silent(why) => Err(Error::unavailable(format!("{why}; see `the-loop status`"))),
            Probe::Foreign(root) => Err(Error::config(format!(
                "the API at {} serves the state in {}, not {}; give this config a service.port of its own",
                client.base,
                root.display(),
                config.layout.root().display(),
            ))),
        }
    }

    /// Asks whatever is on this config's port for its health. Under systemd this starts the API.
    pub fn probe(config: &Config, deadline: Duration) -> Probe {
        match Self::own(config, deadline) {
            Ok(client) => client.identify(config, deadline),
            Err(error) => Probe::Silent(error.message),
        }
    }

    /// It sends no token: the API knows its own user, and someone else may hold the port.
    fn own(config: &Config, deadline: Duration) -> Result<Self> {
        let base = own_url(config);
        let http = Network::default().client(&parse(&base)?, deadline)?.no_proxy();
        Self::new(base, config.instance.label(), None, http)
    }

    pub fn member(config: &Config, member: &Member, deadline: Duration) -> Result<Self> {
        let token = member.token_env.as_ref().map(|name| {
            let unset = || Error::config(format!("no token; set {name} in the env file"));
            config.secret(name).ok_or_else(unset)
        });
        let base = member.url.trim_end_matches('/').to_owned();
        let http = Network::of(config).client(&parse(&base)?, deadline)?;
        Self::new(base, &member.name, token.transpose()?, http)
    }

    fn new(
        base: String,
        instance: &str,
        token: Option<SecretString>,
        http: reqwest::blocking::ClientBuilder,
    ) -> Result<Self> {
        let http = http.redirect(redirect::Policy::none()).build();
        Ok(Self {
            base,
            instance: instance.to_owned(),
            token,
            http: http.context(|| "set up the API client")?,
        })
    }

    fn identify(&self, config: &Config, patience: Duration) -> Probe {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Identity {
            state_root: PathBuf,
        }
        let health = match self.request(Method::GET, QUICK_HEALTH).timeout(patience).send() {
            Err(error) if error.is_connect() && !error.is_timeout() => return Probe::Absent,
            sent => self.read(sent).and_then(Reply::into_result::<Value>),
        };
        let health = match health {
            Ok(health) => health,
            Err(error) => return Probe::Silent(error.message),
        };
        let ours = resolved(config.layout.root());
        match Identity::deserialize(&health) {
            Ok(Identity { state_root }) if resolved(&state_root) == ours => Probe::Ours,
            Ok(Identity { state_root }) => Probe::Foreign(state_root),
            Err(_) => Probe::Silent(format!("what answers at {} is not the-loop", self.base)),
        }
    }

    /// `input`'s fields become the query.
    pub fn get<T: DeserializeOwned>(&self, path: &str, input: &impl Serialize) -> Result<T> {
        self.call(Method::GET, path, fields(input)?)?.into_result()
    }

    /// An `Unavailable` error leaves it open whether the call took effect.
    pub fn post<T: DeserializeOwned>(&self, path: &str, input: &impl Serialize) -> Result<T> {
        self.call(Method::POST, path, fields(input)?)?.into_result()
    }

    pub fn call(&self, method: Method, path: &str, mut input: Map<String, Value>) -> Result<Reply> {
        input.insert("instance".into(), self.instance.clone().into());
        let request = match method {
            Method::GET => self.request(method, path).query(&query_pairs(&input)),
            _ => self.request(method, path).json(&input),
        };
        self.read(request.send())
    }

    /// Asks who is there, so it names no instance.
    pub fn describe(&self, deadline: Duration) -> Result<Value> {
        self.read(self.request(Method::GET, "/instance").timeout(deadline).send())?.into_result()
    }

    pub fn quick_health(&self, deadline: Duration) -> Result<Value> {
        self.read(self.request(Method::GET, QUICK_HEALTH).timeout(deadline).send())?.into_result()
    }

    /// Opens the event stream. The client's deadline then applies to each read.
    pub fn stream(&self, input: &Map<String, Value>, cursor: Option<u64>) -> Result<Response> {
        let mut request = self.request(Method::GET, "/stream").query(&query_pairs(input));
        if let Some(cursor) = cursor {
            request = request.header("last-event-id", cursor);
        }
        match request.send() {
            Ok(response) if response.status().is_success() => Ok(response),
            refused => Err(self.read(refused)?.into_error()),
        }
    }

    fn request(&self, method: Method, path: &str) -> RequestBuilder {
        let request = self.http.request(method, format!("{}{PREFIX}{path}", self.base));
        match &self.token {
            Some(token) => request.bearer_auth(token.expose_secret()),
            None => request,
        }
    }

    fn read(&self, sent: reqwest::Result<Response>) -> Result<Reply> {
        let unreachable = |error| net::unreachable(&format!("the API at {}", self.base), error);
        let response = sent.map_err(unreachable)?;
        let status = response.status();
        let total = response
            .headers()
            .get(TOTAL_HEADER)
            .and_then(|total| total.to_str().ok()?.parse().ok());
        let bytes = response.bytes().map_err(unreachable)?;
        let body = serde_json::from_slice(&bytes).map_err(|_| {
            Error::failed(format!("{} answered {status}, and not in JSON", self.base))
        })?;
        Ok(Reply { status, total, body })
    }
}

impl Reply {
    pub fn into_result<T: DeserializeOwned>(self) -> Result<T> {
        if !self.status.is_success() {
            return Err(self.into_error());
        }
        serde_json::from_value(self.body)
            .context(|| "read the API's answer; is it another version?")
    }

    /// The operation's own error, with its kind.
    pub fn into_error(self) -> Error {
        let named = ERROR_KINDS.iter().find(|(_, name)| self.body["kind"] == *name);
        let kind = match (named, self.status.as_u16()) {
            (Some((kind, _)), _) => *kind,
            (None, 400 | 413 | 422) => ErrorKind::Invalid,
            (None, 404) => ErrorKind::NotFound,
            (None, 401..=499) => ErrorKind::Refused,
            (None, 502..=504) => ErrorKind::Unavailable,
            (None, _) => ErrorKind::Failed,
        };
        let message = match &self.body["detail"] {
            Value::String(detail) => detail.clone(),
            _ => format!(
                "the API answered {}: {}",
                self.status,
                text::one_line(&self.body.to_string(), 400)
            ),
        };
        Error::new(kind, message)
    }
}

fn parse(base: &str) -> Result<Url> {
    Url::parse(base).map_err(|error| Error::config(format!("{base} is not a URL: {error}")))
}

fn fields(input: &impl Serialize) -> Result<Map<String, Value>> {
    match serde_json::to_value(input).context(|| "encode the request")? {
        Value::Object(fields) => Ok(fields),
        _ => Ok(Map::new()),
    }
}

/// A list repeats its name, and a null is left out.
fn query_pairs(input: &Map<String, Value>) -> Vec<(&str, String)> {
    let mut pairs = Vec::new();
    for (name, value) in input {
        let values = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
        for value in values.iter().filter(|value| !value.is_null()) {
            pairs.push((
                name.as_str(),
                value.as_str().map_or_else(|| value.to_string(), str::to_owned),
            ));
        }
    }
    pairs
}
