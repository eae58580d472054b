//! Calls to JetStream: each has a deadline, and is sent again until a leader answers it.

use std::sync::Arc;
use std::time::Duration;

use async_nats::{HeaderMap, Request, RequestErrorKind};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep_until, timeout};

use super::dial::Connection;
use super::link::Link;
use super::names::Names;
use crate::config::Config;
use crate::model::{Context, Error, Result, locked};

pub const DEADLINE: Duration = Duration::from_secs(2);
/// What is sent to a leader that has just died gets no answer.
const RESEND: Duration = Duration::from_millis(600);
pub const RETRY: Duration = Duration::from_millis(100);

/// Of JetStream's error codes.
pub mod code {
    pub const NO_PEERS: u32 = 10005;
    pub const NO_LEADER: u32 = 10008;
    pub const NO_RESOURCES: u32 = 10023;
    pub const NO_MESSAGE: u32 = 10037;
    pub const OFF_FOR_ACCOUNT: u32 = 10039;
    pub const NAME_IN_USE: u32 = 10058;
    pub const NO_STREAM: u32 = 10059;
    pub const WRONG_REVISION: u32 = 10071;
    pub const OFF: u32 = 10076;
    pub const STREAM_OFFLINE: u32 = 10118;
    pub const SAME_ID_IN_FLIGHT: u32 = 10158;
    pub const SAME_KEY_IN_FLIGHT: u32 = 10164;
}

pub struct Api {
    pub link: Link,
    pub names: Names,
}

/// A call must be harmless when it is repeated.
pub struct Call<'a> {
    /// The stream that it is about.
    pub stream: &'a str,
    pub subject: String,
    pub headers: &'a [(&'static str, &'a str)],
    pub body: &'a [u8],
}

#[derive(Debug, Deserialize)]
pub struct Refusal {
    #[serde(default, rename = "err_code")]
    pub code: u32,
    #[serde(default)]
    description: String,
}

pub type Reply = Result<Value, Refusal>;

pub enum Attempt {
    Answered(Reply),
    NobodyListens,
    ConnectionLost,
}

/// A stored message.
pub struct Entry {
    pub subject: String,
    pub sequence: u64,
    pub time: String,
    pub body: Vec<u8>,
    headers: String,
}

impl Entry {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers
            .lines()
            .find_map(|line| Some(line.strip_prefix(name)?.strip_prefix(':')?.trim()))
    }

    fn of(message: &Value) -> Result<Self> {
        let text = |name: &str| message[name].as_str().unwrap_or_default();
        let bytes = |name| BASE64_STANDARD.decode(text(name)).context(|| "read NATS's answer");
        let sequence = message["seq"].as_u64();
        Ok(Self {
            subject: text("subject").into(),
            sequence: sequence.ok_or_else(|| Error::failed("NATS's answer holds no message"))?,
            time: text("time").into(),
            body: bytes("data")?,
            headers: String::from_utf8_lossy(&bytes("hdrs")?).into_owned(),
        })
    }
}

impl Refusal {
    pub fn is_passing(&self) -> bool {
        use code::*;
        matches!(self.code, NO_LEADER | STREAM_OFFLINE | SAME_ID_IN_FLIGHT | SAME_KEY_IN_FLIGHT)
    }

    pub fn error(&self, stream: &str) -> Error {
        Error::unavailable(match self.code {
            code::NO_STREAM => {
                format!("NATS has no stream {stream}; create it with `the-loop cluster join URL`")
            }
            code::OFF | code::OFF_FOR_ACCOUNT => JETSTREAM_OFF.into(),
            _ if self.is_passing() => no_quorum(stream),
            code => format!(
                "NATS refused a call to {stream}: {} ({code}); see the servers' logs and limits",
                self.description
            ),
        })
    }
}

pub const JETSTREAM_OFF: &str = "JetStream is off on the NATS server, or for this account; add \
    `jetstream { store_dir: DIR }` to the server's config";

pub fn no_quorum(stream: &str) -> String {
    format!(
        "NATS has no quorum for {stream}, so nothing can be stored; unless an election ends within \
         seconds, start or reconnect more than half of the servers"
    )
}

impl Api {
    pub fn open(config: &Config) -> Result<Self> {
        Ok(Self { link: Link::open(config)?, names: Names(config.cluster.name.clone()) })
    }

    pub async fn connection(&self) -> Result<Arc<Connection>> {
        timeout(DEADLINE, self.link.connection()).await.unwrap_or_else(|_| {
            Err(Error::unavailable(
                "no NATS server answers; check that they run, and the network to them",
            ))
        })
    }

    pub async fn call(&self, call: &Call<'_>) -> Result<Reply> {
        let deadline = Instant::now() + DEADLINE;
        let mut connection = self.connection().await?;
        let first = connection.clone();
        // An earlier attempt may only be slow, so its answer still counts.
        let mut attempts = FuturesUnordered::new();
        let (mut resend, mut has_asked_why) = (Instant::now() + RESEND, false);
        let mut is_held_back = false;
        attempts.push(attempt(connection.clone(), call));
        loop {
            tokio::select! {
                biased;
                Some(outcome) = attempts.next() => {
                    match outcome? {
                        Attempt::Answered(Err(refusal)) if refusal.is_passing() => {}
                        // Without a quorum, some versions call a retry a duplicate and then lose it.
                        Attempt::Answered(Ok(ack)) if ack["seq"] == 0 => is_held_back = true,
                        Attempt::Answered(reply) => return Ok(reply),
                        Attempt::NobodyListens if !has_asked_why => {
                            has_asked_why = true;
                            require_stream(&connection, call.stream).await?;
                        }
                        Attempt::NobodyListens | Attempt::ConnectionLost => {}
                    }
                    resend = resend.min(Instant::now() + RETRY);
                }
                () = sleep_until(deadline) => break,
                next = async { sleep_until(resend).await; self.link.connection().await } => {
                    connection = next?;
                    attempts.push(attempt(connection.clone(), call));
                    resend = Instant::now() + RESEND;
                }
            }
        }
        self.link.doubt(&first);
        if is_held_back {
            return Ok(Err(Refusal { code: code::SAME_ID_IN_FLIGHT, description: String::new() }));
        }
        Err(unanswered(&connection, call.stream))
    }

    /// Calls `$JS.API.STREAM.VERB.STREAM`.
    pub async fn manage(&self, verb: &str, stream: &str, request: Value) -> Result<Reply> {
        let (subject, body) = (api_subject(verb, stream), request.to_string());
        self.call(&Call { stream, subject, headers: &[], body: body.as_bytes() }).await
    }

    /// Stores a message, and returns its sequence.
    pub async fn store(&self, call: &Call<'_>) -> Result<Result<u64, Refusal>> {
        match self.call(call).await? {
            Ok(ack) => ack["seq"].as_u64().map(Ok).ok_or_else(|| {
                Error::failed(format!("something other than a stream answers {}", call.subject))
            }),
            Err(refusal) => Ok(Err(refusal)),
        }
    }

    pub async fn append(&self, call: &Call<'_>) -> Result<u64> {
        self.store(call).await?.map_err(|refusal| refusal.error(call.stream))
    }

    pub async fn last(&self, stream: &str, subject: &str) -> Result<Option<Entry>> {
        self.get(stream, json!({"last_by_subj": subject})).await
    }

    /// The first message after a sequence, among the subjects that match.
    pub async fn next(&self, stream: &str, subjects: &str, after: u64) -> Result<Option<Entry>> {
        self.get(stream, json!({"seq": after + 1, "next_by_subj": subjects})).await
    }

    /// Only a stream's leader answers this.
    async fn get(&self, stream: &str, request: Value) -> Result<Option<Entry>> {
        match self.manage("MSG.GET", stream, request).await? {
            Ok(answer) => Entry::of(&answer["message"]).map(Some),
            Err(refusal) if refusal.code == code::NO_MESSAGE => Ok(None),
            Err(refusal) => Err(refusal.error(stream)),
        }
    }
}

pub fn api_subject(verb: &str, stream: &str) -> String {
    format!("$JS.API.STREAM.{verb}.{stream}")
}

pub fn header_map(headers: &[(&'static str, &str)]) -> HeaderMap {
    let mut map = HeaderMap::new();
    headers.iter().for_each(|&(name, value)| map.insert(name, value));
    map
}

/// Sends it once, and waits without a deadline.
pub async fn attempt(connection: Arc<Connection>, call: &Call<'_>) -> Result<Attempt> {
    let mut request = Request::new().payload(call.body.to_vec().into());
    if !call.headers.is_empty() {
        request = request.headers(header_map(call.headers));
    }
    let answer = tokio::select! {
        biased;
        () = connection.lost.requested() => return Ok(Attempt::ConnectionLost),
        answer = connection.client.send_request(call.subject.clone(), request) => answer,
    };
    let message = match answer {
        Ok(message) => message,
        Err(error) if error.kind() == RequestErrorKind::NoResponders => {
            return Ok(Attempt::NobodyListens);
        }
        Err(error) if error.kind() == RequestErrorKind::Other => {
            return Ok(Attempt::ConnectionLost);
        }
        Err(error) => return Err(error).context(|| format!("send to {}", call.subject)),
    };
    let unreadable = || format!("read the answer to {}", call.subject);
    let answer: Value = serde_json::from_slice(&message.payload).context(unreadable)?;
    Ok(Attempt::Answered(match answer.get("error") {
        Some(refusal) => Err(Refusal::deserialize(refusal).context(unreadable)?),
        None => Ok(answer),
    }))
}

/// Nobody listens during an election either, which is no error yet.
async fn require_stream(connection: &Arc<Connection>, stream: &str) -> Result<()> {
    let call = Call { stream, subject: api_subject("INFO", stream), headers: &[], body: &[] };
    match timeout(2 * RETRY, attempt(connection.clone(), &call)).await {
        Ok(Ok(Attempt::Answered(Err(refusal)))) if !refusal.is_passing() => {
            Err(refusal.error(stream))
        }
        Ok(Ok(Attempt::NobodyListens)) if !connection.client.server_info().jetstream => {
            Err(Error::unavailable(JETSTREAM_OFF))
        }
        _ => Ok(()),
    }
}

pub fn unanswered(connection: &Connection, stream: &str) -> Error {
    let address = &connection.address;
    Error::unavailable(match locked(&connection.complaint).as_ref() {
        Some(said) => format!("{address} says: {said}; check this NATS user's permissions"),
        None if connection.lost.is_requested() => {
            format!("{address} has stopped answering; check that it runs, and the network to it")
        }
        None if !connection.client.server_info().jetstream => JETSTREAM_OFF.into(),
        None => no_quorum(stream),
    })
}
