//! What a server answered, and its refusals in our terms.

use std::io::Read;
use std::time::Duration;

use reqwest::StatusCode;
use reqwest::blocking::RequestBuilder;
use reqwest::header::HeaderMap;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::model::{Context, Error, Result, System, Time, text};
use crate::sys::net;

const USUAL_PAUSE: Duration = Duration::from_secs(60);

/// Where one system's API differs from the others'.
#[derive(Clone, Copy)]
pub struct Dialect {
    pub system: System,
    /// The config key that names the server.
    pub address_key: &'static str,
    /// The server's own words in the body of a refusal.
    pub message: fn(&Value) -> Option<String>,
    /// For how long an answer, a good one too, asks for no more requests.
    pub pause: fn(&Answer) -> Option<Duration>,
}

pub struct Answer {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
    dialect: Dialect,
}

impl Answer {
    pub(super) fn to(request: RequestBuilder, dialect: Dialect, limit: u64) -> Result<Self> {
        let title = dialect.system.title();
        let response = request.send().map_err(|error| net::unreachable(title, error))?;
        let (status, headers, mut body) = (response.status(), response.headers().clone(), vec![]);
        match response.take(limit + 1).read_to_end(&mut body) {
            Ok(size) if size as u64 > limit => {
                Err(Error::refused(format!("{title}'s answer has more than {limit} bytes")))
            }
            Ok(_) => Ok(Self { status, headers, body, dialect }),
            Err(error) => Err(Error::unavailable(format!("{title}'s answer broke off: {error}"))),
        }
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    /// The pause that a 429 asks for.
    pub fn retry_after(&self) -> Option<Duration> {
        let asked = self.header("retry-after").and_then(|it| it.parse().ok());
        (self.status == StatusCode::TOO_MANY_REQUESTS)
            .then(|| asked.map_or(USUAL_PAUSE, Duration::from_secs))
    }

    pub fn server_time(&self) -> Time {
        net::server_time(&self.headers).unwrap_or_else(Time::now)
    }

    pub fn json<T: DeserializeOwned>(&self) -> Result<T> {
        self.check()?;
        serde_json::from_slice(&self.body)
            .context(|| format!("reading {}'s answer", self.dialect.system.title()))
    }

    pub fn bytes(self) -> Result<Vec<u8>> {
        self.check().map(|()| self.body)
    }

    pub fn message(&self) -> String {
        let body: Value = serde_json::from_slice(&self.body).unwrap_or_default();
        let own = (self.dialect.message)(&body).filter(|it| !it.is_empty());
        text::one_line(own.as_deref().or(self.status.canonical_reason()).unwrap_or_default(), 300)
    }

    pub fn check(&self) -> Result<()> {
        if self.status.is_success() {
            return Ok(());
        }
        let (title, code) = (self.dialect.system.title(), self.status.as_u16());
        let message = format!("{title} {code}: {}", self.message());
        Err(match code {
            401 => Error::config(format!("{message}; the token is wrong, so replace it")),
            403 => Error::refused(format!("{message}; check the token's rights")),
            404 | 410 => Error::not_found(message),
            408 | 429 | 500.. => Error::unavailable(message),
            400.. => Error::refused(message),
            _ => Error::failed(message),
        })
    }
}
