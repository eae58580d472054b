//! The streams and subjects of one cluster.

use std::time::Duration;

use crate::model::{Error, Result};
use crate::ports::cluster::{Bucket, Log};

/// How long the stream keeps an activity, and knows its id.
pub const KEPT: Duration = Duration::from_secs(30 * 86_400);
pub const BUCKETS: [Bucket; 3] = [Bucket::Members, Bucket::Items, Bucket::Cursors];

/// Holds `cluster.name`.
pub struct Names(pub String);

impl Names {
    pub fn stream(&self, log: Log) -> String {
        match log {
            Log::Activities => self.0.clone(),
            Log::Bucket(_) => format!("KV_{}-{}", self.0, word(log)),
        }
    }

    /// `key` may be a wildcard.
    pub fn subject(&self, log: Log, key: &str) -> String {
        match log {
            Log::Activities => format!("{}.item.{key}", self.0),
            Log::Bucket(_) => format!("$KV.{}-{}.{key}", self.0, word(log)),
        }
    }

    /// Where the servers repeat each entry of a log once it is stored.
    pub fn news(&self, log: Log) -> String {
        format!("{}.new.{}.>", self.0, word(log))
    }

    pub fn questions(&self, member: &str) -> String {
        format!("{}.ask.{member}", self.0)
    }

    pub fn files(&self) -> String {
        format!("{}-files", self.0)
    }

    pub fn files_stream(&self) -> String {
        format!("OBJ_{}", self.files())
    }

    pub fn chunks(&self, object: &str) -> String {
        format!("$O.{}.C.{object}", self.files())
    }

    pub fn description(&self, encoded_name: &str) -> String {
        format!("$O.{}.M.{encoded_name}", self.files())
    }

    pub fn all_streams(&self) -> Vec<String> {
        logs().map(|log| self.stream(log)).chain([self.files_stream()]).collect()
    }
}

pub fn logs() -> impl Iterator<Item = Log> {
    [Log::Activities].into_iter().chain(BUCKETS.map(Log::Bucket))
}

pub fn word(log: Log) -> &'static str {
    match log {
        Log::Activities => "activities",
        Log::Bucket(Bucket::Members) => "members",
        Log::Bucket(Bucket::Items) => "items",
        Log::Bucket(Bucket::Cursors) => "cursors",
    }
}

/// Anything else could be a wildcard, or end a line of the protocol.
pub fn token(text: &str) -> Result<&str> {
    let is_plain = text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-');
    if is_plain && (1..=200).contains(&text.len()) {
        return Ok(text);
    }
    Err(Error::invalid(format!("{text:?} is no name; use up to 200 letters, digits and hyphens")))
}
