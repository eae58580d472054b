//! The timers that every daemon runs beside its own work.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::ingress::slack::{adapter, poll, prune, sweep};
use crate::adapters::slack::{Slack, backlog, cursors};
use crate::config::{Config, Layout, ReadMode};
use crate::core::engine::Engine;
use crate::model::{Event, Pulse, Result, Stop};
use crate::ops::{alerts, last_good};
use crate::store::Store;
use crate::store::lock::Lock;

/// How soon a change of config is noticed.
const LONGEST_REST: Duration = Duration::from_secs(5);
/// A long backlog is drained in slices, so that the other chores keep their times.
const DRAIN_SLICE: Duration = Duration::from_secs(5);
/// After this, `--once` leaves the rest of the backlog to its next run.
const DRAIN_ONCE: Duration = Duration::from_secs(30);
const MINUTE: Duration = Duration::from_secs(60);

struct Chore {
    name: &'static str,
    /// `None` while the config has no use for it.
    interval: fn(&Config) -> Option<Duration>,
    /// Says whether it has more to do at once.
    run: fn(&Engine, &Slack) -> Result<bool>,
    /// Whether it may run at start-up, while the other daemons are still coming up.
    is_eager: bool,
}

const CHORES: [Chore; 7] = [
    Chore {
        name: "backlog",
        interval: |config| with_slack(config, config.channels.slack.retry_seconds),
        run: |engine, slack| {
            Ok(is_drainer(engine.layout())? && backlog::drain(slack, engine, DRAIN_SLICE)?)
        },
        is_eager: true,
    },
    Chore {
        name: "cursors",
        interval: |config| with_slack(config, 60).filter(|_| config.cluster.is_on()),
        run: |_, slack| cursors::share_earlier(slack).map(|()| false),
        is_eager: true,
    },
    Chore {
        name: "poll",
        interval: |config| {
            let read = &config.channels.slack.read;
            with_slack(config, read.interval_seconds).filter(|_| read.mode == ReadMode::Poll)
        },
        run: |engine, slack| match is_drainer(engine.layout())? {
            true => poll(engine, slack).map(|()| false),
            false => Ok(false),
        },
        is_eager: true,
    },
    Chore {
        name: "inbound",
        interval: |config| with_slack(config, config.channels.slack.read.interval_seconds.min(5)),
        run: |engine, slack| sweep(engine, slack).map(|_| false),
        is_eager: true,
    },
    Chore {
        name: "prune",
        interval: |config| with_slack(config, 3600),
        run: |engine, _| prune(engine).map(|()| false),
        is_eager: false,
    },
    Chore {
        name: "alerts",
        interval: |config| alerts::are_on(config).then(|| alerts::interval(config)),
        run: |engine, slack| alerts::check(engine, slack, &slack.pulse).map(|()| false),
        is_eager: false,
    },
    // A poller pings after each cycle. Without one, a minute with every ingress up is a cycle.
    Chore {
        name: "heartbeat",
        interval: |config| {
            let is_ours = config.alerts.heartbeat_url.is_some() && !config.polling.enabled;
            is_ours.then(|| MINUTE.min(Duration::from_secs(config.alerts.after_seconds * 2)))
        },
        run: |engine, slack| {
            alerts::heartbeat(engine, &slack.pulse);
            Ok(false)
        },
        is_eager: false,
    },
];

/// Runs until `stop`.
pub fn serve(engine: &Engine, stop: &Stop, pulse: &Pulse) -> Result<()> {
    let mut last_runs = CHORES.map(|chore| (!chore.is_eager).then(Instant::now));
    let mut remembered: Option<Arc<Config>> = None;
    loop {
        let slack = adapter(engine).watched(stop, pulse);
        let previous = remembered.replace(slack.config.clone());
        if previous.is_none_or(|previous| !Arc::ptr_eq(&previous, &slack.config)) {
            report(engine, "config", last_good::remember_config(&slack.config));
        }
        let mut rest = LONGEST_REST;
        for (chore, last_run) in CHORES.iter().zip(&mut last_runs) {
            let Some(interval) = (chore.interval)(&slack.config) else {
                continue;
            };
            let wait = |last: Option<Instant>| {
                last.map_or(Duration::ZERO, |at| interval.saturating_sub(at.elapsed()))
            };
            if wait(*last_run).is_zero() && !stop.is_requested() {
                let has_more =
                    report(engine, chore.name, (chore.run)(engine, &slack)) == Some(true);
                *last_run = (!has_more).then(Instant::now);
            }
            rest = rest.min(wait(*last_run));
        }
        if pulse.rest(stop, rest) {
            return Ok(());
        }
    }
}

/// One round for `--once`. Each step runs even if another fails.
pub fn once(engine: &Engine) -> Result<()> {
    let slack = adapter(engine);
    let settings = slack.settings();
    let mut steps = vec![last_good::remember_config(&slack.config)];
    if settings.enabled {
        if settings.read.mode == ReadMode::Poll {
            steps.push(poll(engine, &slack));
        }
        steps.push(sweep(engine, &slack).map(drop));
        steps.push(prune(engine));
        steps.push(backlog::drain(&slack, engine, DRAIN_ONCE).map(drop));
    }
    steps.push(alerts::check(engine, &slack, &slack.pulse));
    steps.into_iter().collect()
}

fn with_slack(config: &Config, seconds: u64) -> Option<Duration> {
    let enabled = config.channels.slack.enabled;
    enabled.then(|| Duration::from_secs(seconds))
}

/// Whether this process is one of the daemons that drain the backlog, which also poll Slack.
fn is_drainer(layout: &Layout) -> Result<bool> {
    for service in backlog::DRAINERS {
        if Lock::holder(&layout.pidfile(service))? == Some(std::process::id()) {
            return Ok(true);
        }
    }
    Ok(false)
}

fn report<T>(store: &Store, chore: &str, outcome: Result<T>) -> Option<T> {
    store.report(outcome, || Event::error("channel.chore_failed").with("chore", chore))
}
