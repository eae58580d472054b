//! When a cycle runs.

use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use super::progress::Progress;
use crate::core::engine::Engine;
use crate::model::{Error, Event, Pulse, Result, Stop, System, locked};
use crate::ops::alerts;
use crate::store::heartbeat::Cycle;
use crate::surfaces::daemon::Host;
use crate::surfaces::ingress::cycle::{self, Reader};
use crate::surfaces::ingress::systems;

pub fn serve(host: &Host) -> Result<()> {
    let progress = &Mutex::new(Progress::start(&host.engine, false)?);
    host.ready();
    systems::run_each(&host.engine, &host.stop, &|system| keep_polling(host, system, progress));
    Ok(())
}

fn keep_polling(host: &Host, system: System, progress: &Mutex<Progress>) {
    let engine = &host.engine;
    let pulse = &match system {
        System::GitHub => host.pulse("poll"),
        _ => host.pulse(&format!("poll-{}", system.name())),
    };
    let mut reader = Reader::new(engine, system, pulse);
    loop {
        let polled = cycle::to_poll(engine, system);
        if engine.config().trackers().any(|it| it == system) {
            let cycle = reader.poll(&host.stop);
            let recorded = locked(progress).record(system, cycle);
            if let Some(cycle) = engine.report(recorded, || Event::error("poll.heartbeat_failed")) {
                host.status(&status_line(&cycle));
                if !cycle.is_blind() {
                    alerts::heartbeat(engine, pulse);
                }
            }
        }
        if rest(engine, &host.stop, pulse, || cycle::to_poll(engine, system) != polled) {
            return;
        }
    }
}

/// One cycle, then `deliver`. It fails if no repository answered.
pub fn once(engine: &Engine, deliver: impl FnOnce() -> Result<()>) -> Result<()> {
    let (mut progress, config) = (Progress::start(engine, true)?, engine.config());
    let read =
        |system| (system, Reader::new(engine, system, &Pulse::default()).poll(&Stop::default()));
    let cycles = thread::scope(|threads| {
        let reads = Vec::from_iter(config.trackers().map(|it| threads.spawn(move || read(it))));
        Vec::from_iter(reads.into_iter().map(|it| it.join().expect("a cycle does not panic")))
    });
    // Before the heartbeat, which counts the sessions that this starts.
    let delivered = deliver();
    let mut cycle = Cycle::default();
    for (system, own) in cycles {
        cycle = progress.record(system, own)?;
    }
    if cycle.is_blind() {
        let causes: Vec<&str> =
            cycle.scopes_failed.iter().map(|trouble| trouble.error.as_str()).collect();
        return Err(Error::unavailable(format!("no repository answered: {}", causes.join("; "))));
    }
    delivered.inspect(|()| alerts::heartbeat(engine, &Pulse::default()))
}

/// Waits out the interval, or less if the config changes meanwhile or what is ours to poll does.
/// True if asked to stop.
fn rest(engine: &Engine, stop: &Stop, pulse: &Pulse, has_changed: impl Fn() -> bool) -> bool {
    const STEP: Duration = Duration::from_secs(5);
    let config = engine.config();
    let mut left = Duration::from_secs(config.polling.interval_seconds);
    while !left.is_zero() && Arc::ptr_eq(&config, &engine.config()) && !has_changed() {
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
