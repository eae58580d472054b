//! When a cycle runs, and what it is given.

use std::sync::Arc;
use std::time::Duration;

use super::items;
use super::progress::Progress;
use crate::adapters::github::GitHub;
use crate::adapters::github::poll::{Cycle, Poller};
use crate::config::Config;
use crate::core::engine::Engine;
use crate::model::{Error, Event, Pulse, Result, Stop};
use crate::ops::alerts;
use crate::surfaces::daemon::Host;

/// One client serves for as long as its config does, and so keeps its connections and quotas.
struct Client {
    config: Arc<Config>,
    github: GitHub,
}

impl Client {
    fn new(config: Arc<Config>) -> Self {
        Self { github: GitHub::new(&config), config }
    }

    fn cycle(&mut self, engine: &Engine, stop: &Stop, pulse: &Pulse) -> Result<Cycle> {
        let config = engine.config();
        if !Arc::ptr_eq(&self.config, &config) {
            *self = Self::new(config);
        }
        let poller = Poller {
            config: &self.config,
            store: engine,
            github: &self.github.watched(pulse),
            items: engine,
            watched: &items::watched(engine)?,
            stop,
        };
        Ok(poller.cycle())
    }
}

pub fn serve(host: &Host) -> Result<()> {
    let (engine, pulse) = (&host.engine, host.pulse("poll"));
    let mut progress = Progress::start(engine, false)?;
    let mut client = Client::new(engine.config());
    host.ready();
    loop {
        let recorded = progress.record(client.cycle(engine, &host.stop, &pulse));
        if let Some(cycle) = engine.report(recorded, || Event::error("poll.heartbeat_failed")) {
            host.status(&status_line(cycle));
            if !cycle.is_blind() {
                alerts::heartbeat(engine, &pulse);
            }
        }
        if rest(engine, &host.stop, &pulse) {
            return Ok(());
        }
    }
}

/// One cycle, then `deliver`. It fails if no repository answered.
pub fn once(engine: &Engine, deliver: impl FnOnce() -> Result<()>) -> Result<()> {
    let mut progress = Progress::start(engine, true)?;
    let outcome = Client::new(engine.config()).cycle(engine, &Stop::default(), &Pulse::default());
    // Before the heartbeat, which counts the sessions that this starts.
    let delivered = deliver();
    let cycle = progress.record(outcome)?;
    if cycle.is_blind() {
        let causes: Vec<&str> =
            cycle.scopes_failed.iter().map(|trouble| trouble.error.as_str()).collect();
        return Err(Error::unavailable(format!("no repository answered: {}", causes.join("; "))));
    }
    delivered.inspect(|()| alerts::heartbeat(engine, &Pulse::default()))
}

/// Waits out the interval, or less if the config changes meanwhile. True if asked to stop.
fn rest(engine: &Engine, stop: &Stop, pulse: &Pulse) -> bool {
    const STEP: Duration = Duration::from_secs(5);
    let config = engine.config();
    let mut left = Duration::from_secs(config.polling.interval_seconds);
    while !left.is_zero() && Arc::ptr_eq(&config, &engine.config()) {
        if pulse.rest(stop, left.min(STEP)) {
            return true;
        }
        left = left.saturating_sub(STEP);
    }
    stop.is_requested()
}

fn status_line(cycle: &Cycle) -> String {
    let Cycle { scopes_polled, items_seen, comments_forwarded, .. } = cycle;
    let polled = format!(
        "polled {scopes_polled} repositories: {items_seen} item(s), {comments_forwarded} new comment(s)"
    );
    match &cycle.scopes_failed[..] {
        [] => polled,
        [first, ..] => format!("{polled}; {} failing: {}", cycle.scopes_failed.len(), first.error),
    }
}
