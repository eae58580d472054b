//! What GitHub answered, and its errors in our terms.

use std::io::Read;

use reqwest::StatusCode;
use reqwest::blocking::Response;
use reqwest::header::HeaderMap;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::model::{Context, Error, Result, Time, text};
use crate::sys::net;

const LARGEST_ANSWER: u64 = 64 << 20;

pub(super) struct Answer {
    pub status: StatusCode,
    /// Whether a permanent redirect led here.
    pub moved: bool,
    pub headers: HeaderMap,
    body: Vec<u8>,
}

impl Answer {
    pub fn read(response: Response) -> Result<Self> {
        let (status, headers, mut body) =
            (response.status(), response.headers().clone(), Vec::new());
        match response.take(LARGEST_ANSWER).read_to_end(&mut body) {
            Ok(_) => Ok(Self { status, headers, body, moved: false }),
            Err(error) => Err(Error::unavailable(format!("GitHub's answer broke off: {error}"))),
        }
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    pub fn etag(&self) -> Option<String> {
        self.header("etag").map(str::to_owned)
    }

    pub fn server_time(&self) -> Time {
        net::server_time(&self.headers).unwrap_or_else(Time::now)
    }

    pub fn next_page(&self) -> Option<String> {
        next_link(self.header("link")?).map(str::to_owned)
    }

    pub fn is_rate_limited(&self) -> bool {
        match self.status {
            StatusCode::TOO_MANY_REQUESTS => true,
            StatusCode::FORBIDDEN => {
                self.header("retry-after").is_some()
                    || self.header("x-ratelimit-remaining") == Some("0")
                    || self.message().to_lowercase().contains("rate limit")
            }
            StatusCode::UNPROCESSABLE_ENTITY => self.message().contains("submitted too quickly"),
            _ => false,
        }
    }

    /// GraphQL says so inside a 200.
    pub fn is_graphql_rate_limited(&self) -> bool {
        let body: Value = serde_json::from_slice(&self.body).unwrap_or_default();
        body["errors"].as_array().into_iter().flatten().any(|error| {
            let said = format!("{} {}", error["type"], error["message"]).to_lowercase();
            said.contains("rate_limit") || said.contains("rate limit")
        })
    }

    /// Whether it refuses the request for the value of this field.
    pub fn calls_invalid(&self, field: &str) -> bool {
        let body: Value = serde_json::from_slice(&self.body).unwrap_or_default();
        let mut errors = body["errors"].as_array().into_iter().flatten();
        errors.any(|error| error["field"] == field && error["code"] == "invalid")
    }

    pub fn check(&self) -> Result<()> {
        if self.status.is_success() { Ok(()) } else { Err(self.error()) }
    }

    pub fn json<T: DeserializeOwned>(&self) -> Result<T> {
        self.check()?;
        serde_json::from_slice(&self.body).context(|| "reading GitHub's answer")
    }

    pub fn text(&self) -> Result<String> {
        self.check().map(|()| String::from_utf8_lossy(&self.body).into_owned())
    }

    /// GitHub's own words, with those of each validation error.
    pub fn message(&self) -> String {
        let body: Value = serde_json::from_slice(&self.body).unwrap_or_default();
        let details = body["errors"].as_array().into_iter().flatten().map(|error| {
            match (
                error.as_str().or(error["message"].as_str()),
                error["field"].as_str(),
                error["code"].as_str(),
            ) {
                (Some(message), ..) => message.to_owned(),
                (None, field, code) => {
                    format!("{} {}", field.unwrap_or_default(), code.unwrap_or_default())
                }
            }
        });
        let headline =
            body["message"].as_str().or(self.status.canonical_reason()).unwrap_or_default();
        let parts: Vec<String> = [headline.to_owned()].into_iter().chain(details).collect();
        text::one_line(&parts.join(": "), 300)
    }

    pub fn error(&self) -> Error {
        let message = format!("GitHub {}: {}", self.status.as_u16(), self.message());
        match self.status.as_u16() {
            401 => Error::config(format!(
                "{message}; the token is wrong or has expired, so replace it"
            )),
            403 => Error::refused(format!("{message}; check the token's rights")),
            404 | 410 => Error::not_found(message),
            408 | 500.. => Error::unavailable(message),
            400.. => Error::refused(message),
            _ => Error::failed(message),
        }
    }
}

fn next_link(header: &str) -> Option<&str> {
    let mut links = header.split('<').filter_map(|link| link.split_once('>'));
    links.find(|(_, about)| about.contains("rel=\"next\"")).map(|(address, _)| address)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn graphql_names_its_rate_limit_in_several_ways() {
        let is_limited = |body: &str| {
            let (status, headers) = (StatusCode::OK, HeaderMap::new());
            Answer { status, moved: false, headers, body: body.into() }.is_graphql_rate_limited()
        };
        assert!(is_limited(r#"{"errors": [{"type": "RATE_LIMITED", "message": ""}]}"#));
        assert!(is_limited(r#"{"errors": [{"type": "RATE_LIMIT", "message": ""}]}"#));
        assert!(is_limited(
            r#"{"errors": [{"message": "You have exceeded a secondary rate limit"}]}"#
        ));
        assert!(!is_limited(r#"{"data": {"body": "a comment about a rate limit"}}"#));
    }

    #[test]
    fn finds_the_next_link_among_others() {
        let header = r#"<https://h/a?labels=x,y&page=1>; rel="prev", <https://h/a?labels=x,y&page=3>; rel="next""#;
        assert_eq!(next_link(header), Some("https://h/a?labels=x,y&page=3"));
        assert_eq!(next_link(r#"<https://h/a?page=1>; rel="first""#), None);
    }
}
