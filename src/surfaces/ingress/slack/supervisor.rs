//! Keeps one socket open, overlapping two while Slack refreshes one. In a cluster it has none while
//! another member reads.

use std::collections::BTreeMap;
use std::time::Duration;

use tokio::sync::mpsc::{self, UnboundedSender};
use tokio::task::{JoinHandle, spawn_blocking};
use tokio::time::{Instant, sleep, sleep_until};

use super::adapter::why_standing_by;
use super::connection::{Connection, SocketEvent};
use super::worker::Worker;
use crate::adapters::slack::socket::Socket;
use crate::adapters::slack::{Client, Failure, link, split};
use crate::model::{Context, Error, ErrorKind, Event, Pulse, Result, Service, Stop};
use crate::surfaces::daemon::Host;

/// Slack allows about one new socket a minute, and short bursts.
const LONGEST_BACKOFF: Duration = Duration::from_secs(60);
/// How long start-up waits to learn whether Slack takes the token.
const FIRST_ANSWER: Duration = Duration::from_secs(3);
const TICK: Duration = Duration::from_secs(3);
/// Well within the third of a lease that lies between losing it and being replaced.
const TICK_IN_CLUSTER: Duration = Duration::from_millis(250);

pub struct Supervisor<'a> {
    host: &'a Host,
    handler: Worker,
    catch_up: Worker,
    /// The sockets that are open, by number, each with the signal that retires it.
    open: BTreeMap<u64, Stop>,
    /// The newest socket's number.
    newest: u64,
    /// When to open the next socket, if one is needed.
    due: Option<Instant>,
    dialling: Option<JoinHandle<Result<Socket, Failure>>>,
    /// Dials since a socket last stayed up.
    dials: u32,
    last_hello: Option<Instant>,
    /// Of the token and address that were last dialled.
    fingerprint: String,
    /// Why it has no socket and wants none.
    standing_by: Option<String>,
}

impl<'a> Supervisor<'a> {
    pub fn new(host: &'a Host, handler: Worker, catch_up: Worker) -> Self {
        Self {
            host,
            handler,
            catch_up,
            open: BTreeMap::new(),
            newest: 0,
            due: Some(Instant::now()),
            dialling: None,
            dials: 0,
            last_hello: None,
            fingerprint: String::new(),
            standing_by: None,
        }
    }

    /// Ends on a stop, or when Slack refuses the token, which no retry can mend.
    pub async fn run(mut self) -> Result<()> {
        let (host, pulse) = (self.host, self.host.pulse("slack-socket"));
        let (sender, mut events) = mpsc::unbounded_channel();
        let mut ready_by = Some(Instant::now() + FIRST_ANSWER);
        loop {
            pulse.expect(TICK);
            self.follow_role();
            if self.standing_by.is_some() && ready_by.take().is_some() {
                host.ready();
            }
            let tick = if host.engine.config().cluster.is_on() { TICK_IN_CLUSTER } else { TICK };
            tokio::select! {
                () = host.stop.requested() => return Ok(()),
                () = at(self.due) => self.dial(),
                dialled = answer(&mut self.dialling) => {
                    match dialled {
                        Ok(socket) => self.adopt(socket, &sender),
                        Err(failure) => self.dial_failed(failure)?,
                    }
                    if ready_by.take().is_some() {
                        host.ready();
                    }
                }
                Some((number, event)) = events.recv() => self.on_event(number, event),
                () = at(ready_by) => {
                    ready_by = None;
                    self.show_down(&Error::unavailable("slack has not answered yet").into());
                    host.ready();
                }
                () = sleep(tick) => self.follow_config(),
            }
        }
    }

    fn follow_role(&mut self) {
        let engine = &self.host.engine;
        let why = why_standing_by(engine).unwrap_or_else(|error| Some(error.message));
        if why == self.standing_by {
            return;
        }
        (self.due, self.dials) = (why.is_none().then(Instant::now), 0);
        if let Some(why) = &why {
            self.dialling.take().inspect(JoinHandle::abort);
            std::mem::take(&mut self.open).values().for_each(Stop::request);
            self.host.status(&format!("standing by: {why}"));
            self.record(link::stand_by(engine, why).and_then(|()| split::forget(engine.layout())));
        }
        self.standing_by = why;
    }

    /// Its pulse is nobody's: a dial has a deadline of its own and holds up nothing.
    fn client(&self) -> (Client, String) {
        let config = self.host.engine.config();
        let client = Client::new(config.clone(), &self.host.stop, &Pulse::default());
        let fingerprint = client.fingerprint(&config.channels.slack.app_token_env);
        (client, fingerprint)
    }

    fn dial(&mut self) {
        let client;
        (client, self.fingerprint) = self.client();
        let seconds = self.host.engine.config().channels.slack.read.ping_seconds;
        (self.due, self.dials) = (None, self.dials.saturating_add(1));
        self.dialling = Some(tokio::spawn(async move {
            let network = client.network();
            let address = spawn_blocking(move || client.socket_address()).await;
            let address = address.context(|| "ask Slack for a socket")??;
            Socket::open(address, &network, Duration::from_secs(seconds)).await
        }));
    }

    fn adopt(&mut self, socket: Socket, events: &UnboundedSender<(u64, SocketEvent)>) {
        let engine = &self.host.engine;
        let ours = self.open.len() as u32 + 1;
        self.record(link::connected(engine, socket.connections.saturating_sub(ours)));
        self.host.status("connected to Slack");
        self.open.values().for_each(Stop::request);
        self.newest += 1;
        self.last_hello = Some(Instant::now());
        let connection = Connection {
            number: self.newest,
            store: engine.store().clone(),
            handler: self.handler.clone(),
            events: events.clone(),
            replaced: Stop::default(),
        };
        self.open.insert(self.newest, connection.replaced.clone());
        tokio::spawn(connection.run(socket));
        self.catch_up.wake();
    }

    fn dial_failed(&mut self, failure: Failure) -> Result<()> {
        if failure.error.kind == ErrorKind::Config && !self.lacks_token() {
            let variable = &self.host.engine.config().channels.slack.app_token_env;
            return Err(Error::config(format!(
                "Slack refuses the app-level token ({}); set a valid one in {variable}",
                failure.code
            )));
        }
        self.show_down(&failure);
        self.need_socket(failure.retry_after.unwrap_or_default());
        // Without a socket, history is the only way to hear.
        self.catch_up.wake();
        Ok(())
    }

    fn on_event(&mut self, number: u64, event: SocketEvent) {
        // It was given up with the reader's role.
        if !self.open.contains_key(&number) {
            return;
        }
        if let SocketEvent::Ended(failure) = &event {
            self.open.remove(&number);
            self.show_down(failure);
        }
        if number == self.newest {
            self.need_socket(Duration::ZERO);
        }
    }

    /// A new token is tried at once, beside the socket that the old one opened.
    fn follow_config(&mut self) {
        let may_dial = self.standing_by.is_none() && self.dialling.is_none();
        if may_dial && !self.lacks_token() && self.client().1 != self.fingerprint {
            (self.due, self.dials) = (Some(Instant::now()), 0);
        }
    }

    /// As while the env file is being rewritten. `status` shows it as `config-fault`.
    fn lacks_token(&self) -> bool {
        self.host.engine.config().fault(Service::Slack).is_some()
    }

    fn need_socket(&mut self, at_least: Duration) {
        if self.due.is_some() || self.dialling.is_some() {
            return;
        }
        if self.last_hello.take().is_some_and(|at| at.elapsed() > LONGEST_BACKOFF) {
            self.dials = 0;
        }
        self.due = Some(Instant::now() + backoff(self.dials).max(at_least));
    }

    fn show_down(&self, failure: &Failure) {
        if self.open.is_empty() {
            self.host.status(&format!("not connected: {}", failure.error));
            self.record(link::disconnected(&self.host.engine, failure));
        }
    }

    fn record(&self, outcome: Result<()>) {
        let failed = || Event::error("channel.chore_failed").with("chore", "slack-socket");
        self.host.engine.report(outcome, failed);
    }
}

/// Nothing after one dial, then a second, doubling.
fn backoff(dials: u32) -> Duration {
    let doubled = |times: u32| Duration::from_secs(1 << times.min(6)).min(LONGEST_BACKOFF);
    dials.checked_sub(2).map_or(Duration::ZERO, doubled)
}

async fn at(time: Option<Instant>) {
    match time {
        Some(time) => sleep_until(time).await,
        None => std::future::pending().await,
    }
}

async fn answer(
    dialling: &mut Option<JoinHandle<Result<Socket, Failure>>>,
) -> Result<Socket, Failure> {
    let Some(dial) = dialling else {
        return std::future::pending().await;
    };
    let outcome = dial.await;
    *dialling = None;
    outcome.context(|| "open a socket to Slack")?
}
