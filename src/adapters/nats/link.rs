//! Keeps one live connection to some server, on a thread of its own.

use std::sync::Arc;
use std::time::Duration;

use async_nats::{Message, Subscriber};
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use tokio::runtime::{Builder, Handle};
use tokio::sync::{Notify, watch};
use tokio::time::sleep;

use super::dial::{Connection, dial};
use crate::config::Config;
use crate::model::{Context, Error, Result, Stop, digest};

/// The head start of each server over the next.
const STAGGER: Duration = Duration::from_millis(100);
const REDIAL: Duration = Duration::from_millis(400);
/// A connection gets this long to prove itself.
const TRIAL: Duration = Duration::from_millis(1500);

#[derive(Clone)]
enum State {
    Dialing,
    Up(Arc<Connection>),
    Down(Error),
}

pub struct Link {
    runtime: Handle,
    state: watch::Receiver<State>,
    doubted: Arc<Notify>,
    closed: Stop,
}

impl Link {
    pub fn open(config: &Config) -> Result<Self> {
        if !config.cluster.is_on() {
            return Err(Error::config("this is in no cluster; run `the-loop cluster join URL`"));
        }
        let failed = || "start the NATS client";
        let runtime = Builder::new_current_thread().enable_all().build().context(failed)?;
        let (sender, state) = watch::channel(State::Dialing);
        let (doubted, closed) = (Arc::new(Notify::new()), Stop::default());
        runtime.spawn(keep(config.clone(), sender, doubted.clone()));
        let link =
            Self { runtime: runtime.handle().clone(), state, doubted, closed: closed.clone() };
        let run = move || {
            runtime.block_on(closed.requested());
            runtime.shutdown_background();
        };
        std::thread::Builder::new().name("nats".into()).spawn(run).context(failed)?;
        Ok(link)
    }

    /// Runs on the caller's thread, while the link's own serves the sockets and timers.
    pub fn run<T>(&self, work: impl Future<Output = T>) -> T {
        self.runtime.block_on(work)
    }

    /// It waits only for the first attempt, and for the first after a loss.
    pub async fn connection(&self) -> Result<Arc<Connection>> {
        let mut state = self.state.clone();
        loop {
            match &*state.borrow_and_update() {
                State::Up(connection) if !connection.lost.is_requested() => {
                    return Ok(connection.clone());
                }
                State::Down(error) => return Err(error.clone()),
                _ => {}
            }
            state.changed().await.context(|| "the NATS client has ended")?;
        }
    }

    pub fn subscribe(&self, connection: &Arc<Connection>, subject: String) -> Result<Listener<'_>> {
        let subscriber = self.run(connection.client.subscribe(subject)).map_err(|error| {
            Error::unavailable(format!("cannot listen to {}: {error}", connection.address))
        })?;
        Ok(Listener { link: self, connection: connection.clone(), subscriber: Some(subscriber) })
    }

    /// Moves to another server, since this one may be cut off from its peers.
    pub fn doubt(&self, connection: &Arc<Connection>) {
        let is_current =
            matches!(&*self.state.borrow(), State::Up(now) if Arc::ptr_eq(now, connection));
        if is_current && connection.since.elapsed() > TRIAL {
            self.doubted.notify_waiters();
        }
    }
}

/// A subscription that ends when its connection is no longer the one in use.
pub struct Listener<'a> {
    link: &'a Link,
    connection: Arc<Connection>,
    subscriber: Option<Subscriber>,
}

impl Listener<'_> {
    pub async fn next(&mut self) -> Option<Message> {
        let (ours, mut state) = (&self.connection, self.link.state.clone());
        let is_other = |state: &State| !matches!(state, State::Up(now) if Arc::ptr_eq(now, ours));
        let subscriber = self.subscriber.as_mut()?;
        tokio::select! {
            biased;
            message = subscriber.next() => message,
            _ = state.wait_for(is_other) => None,
        }
    }
}

impl Drop for Listener<'_> {
    /// A subscriber unsubscribes in a task.
    fn drop(&mut self) {
        let _runtime = self.link.runtime.enter();
        self.subscriber = None;
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        self.closed.request();
    }
}

async fn keep(config: Config, state: watch::Sender<State>, doubted: Arc<Notify>) {
    let mut servers = config.cluster.servers.clone();
    // Members spread over the servers.
    servers.sort_by_key(|address| digest(&format!("{} {address}", config.instance.name)));
    loop {
        let mut connection = match first_to_answer(&config, &servers).await {
            Ok(connection) => connection,
            Err(error) => {
                state.send_replace(State::Down(error));
                sleep(REDIAL).await;
                continue;
            }
        };
        loop {
            // The one in use goes last, and the others take turns.
            let place = servers.iter().position(|address| *address == connection.address);
            servers.rotate_left(place.map_or(0, |place| place + 1));
            state.send_replace(State::Up(connection.clone()));
            let others = &servers[..servers.len() - 1];
            let better = async {
                loop {
                    doubted.notified().await;
                    if let Ok(other) = first_to_answer(&config, others).await {
                        return other;
                    }
                }
            };
            let next = tokio::select! {
                () = connection.lost.requested() => break,
                other = better => other,
            };
            connection = next;
        }
        state.send_replace(State::Dialing);
        // A server that drops each connection at once must not be dialled without a pause.
        sleep(STAGGER.saturating_sub(connection.since.elapsed())).await;
    }
}

async fn first_to_answer(config: &Config, servers: &[String]) -> Result<Arc<Connection>> {
    let mut attempts = FuturesUnordered::new();
    for (place, address) in (0..).zip(servers) {
        attempts.push(async move {
            sleep(STAGGER * place).await;
            dial(config, address).await
        });
    }
    let mut causes = Vec::new();
    while let Some(attempt) = attempts.next().await {
        match attempt {
            Ok(connection) => return Ok(Arc::new(connection)),
            Err(error) => causes.push(error.message),
        }
    }
    // In one order, so that the same outage always reads the same.
    causes.sort();
    causes.dedup();
    let mut fixes = Vec::new();
    for cause in causes.iter_mut().rev() {
        if let Some((what, fix)) = cause.clone().rsplit_once("; ") {
            match fixes.iter().any(|known| known == fix) {
                true => *cause = what.to_owned(),
                false => fixes.push(fix.to_owned()),
            }
        }
    }
    Err(Error::unavailable(causes.join(", ")))
}
