//! One Socket Mode connection. Reconnecting is the caller's job.

use std::time::Duration;

use futures_util::{SinkExt, StreamExt};
use reqwest::{StatusCode, Upgraded, header};
use serde_json::json;
use tokio::time::{Instant, sleep_until, timeout};
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::handshake::{client::generate_key, derive_accept_key};
use tokio_tungstenite::tungstenite::protocol::{Role, WebSocketConfig};
use tokio_tungstenite::tungstenite::{Bytes, Message};
use url::Url;

use super::failure::Failure;
use super::wire::Frame;
use crate::model::{Context, Error, Result};
use crate::sys::net::{self, Network};

const OPEN_DEADLINE: Duration = Duration::from_secs(15);
const SEND_DEADLINE: Duration = Duration::from_secs(5);
const LARGEST_MESSAGE: usize = 4 << 20;

pub struct Socket {
    stream: WebSocketStream<Upgraded>,
    ping_interval: Duration,
    next_ping: Instant,
    /// Set while a ping is unanswered.
    pong_due: Option<Instant>,
    /// How many connections the app had at `hello`, this one included.
    pub connections: u32,
}

impl Socket {
    /// Returns once Slack has said `hello`.
    pub async fn open(
        address: Url,
        network: &Network,
        ping_interval: Duration,
    ) -> Result<Self, Failure> {
        let greeted = async {
            let mut socket = Self {
                stream: upgrade(address, network).await?,
                ping_interval,
                next_ping: Instant::now() + ping_interval,
                pong_due: None,
                connections: 0,
            };
            loop {
                let frame = socket.next().await?;
                match frame.kind.as_str() {
                    "hello" => socket.connections = frame.num_connections,
                    "disconnect" => return Err(Failure::coded(&frame.reason)),
                    _ => continue,
                }
                return Ok(socket);
            }
        };
        let late = |_| Error::unavailable("slack: the socket said no hello");
        timeout(OPEN_DEADLINE, greeted).await.map_err(late)?
    }

    /// The next frame. Only a missing pong ends the wait: a quiet socket is a healthy one, and
    /// one that still receives may be unable to send.
    pub async fn next(&mut self) -> Result<Frame> {
        loop {
            let message = tokio::select! {
                biased;
                message = self.stream.next() => message,
                () = sleep_until(self.pong_due.unwrap_or(self.next_ping)) => {
                    self.ping().await?;
                    continue;
                }
            };
            match message.transpose().map_err(broken)? {
                Some(Message::Text(text)) => match serde_json::from_str(&text) {
                    Ok(frame) => return Ok(frame),
                    Err(error) => tracing::warn!("Slack sent an unreadable frame: {error}"),
                },
                Some(Message::Pong(_)) => self.pong_due = None,
                Some(Message::Close(_)) | None => {
                    return Err(Error::unavailable("slack: the socket was closed"));
                }
                Some(_) => {}
            }
        }
    }

    pub async fn acknowledge(&mut self, envelope_id: &str) -> Result<()> {
        let ack = json!({ "envelope_id": envelope_id });
        self.send(Message::text(ack.to_string())).await
    }

    /// Tells Slack to send nothing more here. A dead socket has nobody to tell.
    pub async fn close(mut self) {
        self.send(Message::Close(None)).await.ok();
    }

    async fn ping(&mut self) -> Result<()> {
        if self.pong_due.is_some() {
            return Err(Error::unavailable("slack: the socket answers no ping"));
        }
        self.next_ping = Instant::now() + self.ping_interval;
        self.pong_due = Some(self.next_ping + self.ping_interval);
        self.send(Message::Ping(Bytes::new())).await
    }

    async fn send(&mut self, message: Message) -> Result<()> {
        let sent = timeout(SEND_DEADLINE, self.stream.send(message)).await;
        sent.map_err(broken)?.map_err(broken)
    }
}

fn broken(cause: impl std::fmt::Display) -> Error {
    Error::unavailable(format!("slack: the socket broke: {cause}"))
}

/// reqwest makes the request, which gives the socket the same proxy and certificates as the API.
async fn upgrade(mut address: Url, network: &Network) -> Result<WebSocketStream<Upgraded>> {
    let scheme = if address.scheme() == "ws" { "http" } else { "https" };
    address.set_scheme(scheme).map_err(|()| broken("its address is not a WebSocket's"))?;
    let builder = network.async_client(&address)?.http1_only();
    let http = builder.build().context(|| "set up the Slack socket")?;
    let key = generate_key();
    let request = http
        .get(address)
        .header(header::CONNECTION, "Upgrade")
        .header(header::UPGRADE, "websocket")
        .header(header::SEC_WEBSOCKET_VERSION, "13")
        .header(header::SEC_WEBSOCKET_KEY, &key);
    let unreachable = |error| net::unreachable("slack", error);
    let response = request.send().await.map_err(unreachable)?;
    let accept = response.headers().get(header::SEC_WEBSOCKET_ACCEPT);
    let is_accepted = accept.is_some_and(|accept| *accept == derive_accept_key(key.as_bytes()));
    if response.status() != StatusCode::SWITCHING_PROTOCOLS || !is_accepted {
        let status = response.status();
        return Err(broken(format!("its handshake failed with HTTP {status}")));
    }
    let limits = WebSocketConfig::default()
        .read_buffer_size(8 << 10)
        .max_message_size(Some(LARGEST_MESSAGE));
    let stream = response.upgrade().await.map_err(unreachable)?;
    Ok(WebSocketStream::from_raw_socket(stream, Role::Client, Some(limits)).await)
}
