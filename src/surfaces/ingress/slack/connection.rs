//! The life of one socket: commit, acknowledge, and say when it needs a successor.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::mpsc::UnboundedSender;
use tokio::task::spawn_blocking;

use super::worker::Worker;
use crate::adapters::slack::socket::Socket;
use crate::adapters::slack::wire::Frame;
use crate::adapters::slack::{Failure, queue};
use crate::model::{Context, Event, Result, Stop, crash_point};
use crate::store::Store;

/// How long a socket that has a successor still takes what was already on its way.
const LINGER: Duration = Duration::from_secs(1);

/// What a socket tells the supervisor, with its number.
pub enum SocketEvent {
    /// Slack will close it soon.
    Expiring,
    Ended(Failure),
}

pub struct Connection {
    pub number: u64,
    pub store: Arc<Store>,
    pub handler: Worker,
    pub events: UnboundedSender<(u64, SocketEvent)>,
    /// Requested once its successor has said hello.
    pub replaced: Stop,
}

impl Connection {
    pub async fn run(self, mut socket: Socket) {
        let Err(failure) = self.listen(&mut socket).await;
        socket.close().await;
        self.tell(SocketEvent::Ended(failure));
    }

    async fn listen(&self, socket: &mut Socket) -> Result<std::convert::Infallible, Failure> {
        let mut retired = std::pin::pin!(async {
            self.replaced.requested().await;
            tokio::time::sleep(LINGER).await;
        });
        loop {
            let frame = tokio::select! {
                frame = socket.next() => frame?,
                () = &mut retired => return Err(Failure::coded("replaced")),
            };
            match (frame.kind.as_str(), frame.reason.as_str()) {
                ("disconnect", "warning" | "refresh_requested") => self.tell(SocketEvent::Expiring),
                ("disconnect", reason) => return Err(Failure::coded(reason)),
                _ if frame.envelope_id.is_empty() => {}
                _ => self.take(socket, frame).await?,
            }
        }
    }

    /// What can't be stored is not acknowledged, so Slack sends it again.
    async fn take(&self, socket: &mut Socket, frame: Frame) -> Result<()> {
        let (store, id) = (self.store.clone(), frame.envelope_id.clone());
        let committed = spawn_blocking(move || queue::receive(&store, &frame)).await;
        let committed = committed.context(|| "store a Slack message").flatten();
        let unstored = || Event::error("channel.not_stored").with("delivery_id", &id);
        let Some(is_new) = self.store.report(committed, unstored) else {
            return Ok(());
        };
        let acknowledged = socket.acknowledge(&id).await;
        if is_new {
            crash_point("slack-acknowledged");
            self.handler.wake();
        }
        acknowledged
    }

    fn tell(&self, event: SocketEvent) {
        // The supervisor is gone only when the listener is ending.
        self.events.send((self.number, event)).ok();
    }
}
