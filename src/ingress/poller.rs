//! `the-loop-poller`: polling cycles on a timer, or one for cron.

use std::time::Duration;

use crate::app::App;
use crate::channels::alerts;
use crate::daemon::Host;
use crate::model::{Error, Event, Pulse, Result, Stop};
use crate::poll::{self, Cycle, Progress};

pub fn serve(host: &Host) -> Result<()> {
    let (app, pulse) = (&host.app, host.pulse("poll"));
    let mut progress = Progress::start(app, false)?;
    host.ready();
    loop {
        let recorded = progress.record(poll::cycle(app, &host.stop, &pulse));
        if let Some(cycle) = app.report(recorded, || Event::error("poll.heartbeat_failed")) {
            host.status(&status_line(cycle));
            if !cycle.is_blind() {
                alerts::heartbeat(app, &pulse);
            }
        }
        if rest(app, &host.stop, &pulse) {
            return Ok(());
        }
    }
}

/// One cycle, then `deliver`. It fails if no repository answered.
pub fn once(app: &App, deliver: impl FnOnce() -> Result<()>) -> Result<()> {
    let mut progress = Progress::start(app, true)?;
    let outcome = poll::cycle(app, &Stop::default(), &Pulse::default());
    // Before the heartbeat, which counts the sessions that this starts.
    let delivered = deliver();
    let cycle = progress.record(outcome)?;
    if cycle.is_blind() {
        let causes: Vec<&str> =
            cycle.scopes_failed.iter().map(|trouble| trouble.error.as_str()).collect();
        return Err(Error::unavailable(format!("no repository answered: {}", causes.join("; "))));
    }
    delivered.inspect(|()| alerts::heartbeat(app, &Pulse::default()))
}

/// Waits out the interval, or less if the config changes meanwhile. True if asked to stop.
fn rest(app: &App, stop: &Stop, pulse: &Pulse) -> bool {
    const STEP: Duration = Duration::from_secs(5);
    let config = app.config();
    let mut left = Duration::from_secs(config.polling.interval_seconds);
    while !left.is_zero() && std::sync::Arc::ptr_eq(&config, &app.config()) {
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
