//! What the other modules report about themselves.

use std::thread::{Scope, ScopedJoinHandle};

use super::{storage, trackers};
use crate::adapters::slack;
use crate::config::{Config, Problem};
use crate::core::engine::Engine;
use crate::core::{loops, standing, views};
use crate::model::{Agent, Error, Observation, Result};
use crate::ops::alert_ledger;

type Source = fn(&Engine) -> Result<Vec<Observation>>;

const SOURCES: &[(&str, Source)] = &[
    ("config", |engine| Ok(unusable_paths(&engine.config()))),
    ("database", |engine| storage::lost_database(engine)),
    ("cluster", views::cluster::observations::all),
    ("poller", |engine| trackers::observations(&engine.config(), engine)),
    ("inbox", views::observations),
    ("standing sessions", standing::observations),
    ("alerts", |engine| alert_ledger::observations(&engine.config(), engine)),
    ("channels", |engine| slack::observations(&engine.config(), engine)),
    ("graph", loops::observations),
];

fn unusable_paths(config: &Config) -> Vec<Observation> {
    let observation =
        |path: Problem| Observation::new("path-unusable", path.key, path.message, path.fix);
    config.unusable_paths().into_iter().map(observation).collect()
}

/// The agents of work items, pull requests and standing sessions.
pub fn all_agents(engine: &Engine) -> Result<Vec<Agent>> {
    Ok([views::agents(&engine.items())?, standing::agents(engine)?].concat())
}

pub fn observations(engine: &Engine) -> Vec<Observation> {
    let engine = &engine.snapshot();
    std::thread::scope(|scope| {
        let agents = Reading::begin(scope, "agents", || {
            Ok(views::permissions::examine(engine, &all_agents(engine)?)?.0)
        });
        let mut found = besides_agents(engine);
        let reported = agents.take(&mut found);
        found.extend(reported.unwrap_or_default());
        found
    })
}

/// The observations that take only the disk to find.
pub fn besides_agents(engine: &Engine) -> Vec<Observation> {
    let mut found = Vec::new();
    for (name, source) in SOURCES {
        let reported = noting(name, source(engine), &mut found);
        found.extend(reported.unwrap_or_default());
    }
    found
}

/// A read on its own thread, since several wait for tmux or the network.
pub struct Reading<'scope, T> {
    subject: &'static str,
    thread: ScopedJoinHandle<'scope, Result<T>>,
}

impl<'scope, T: Send + 'scope> Reading<'scope, T> {
    pub fn begin(
        scope: &'scope Scope<'scope, '_>,
        subject: &'static str,
        read: impl FnOnce() -> Result<T> + Send + 'scope,
    ) -> Self {
        Self { subject, thread: scope.spawn(read) }
    }

    pub fn take(self, observations: &mut Vec<Observation>) -> Option<T> {
        let outcome =
            self.thread.join().unwrap_or_else(|_| Err(Error::failed("reading it crashed")));
        noting(self.subject, outcome, observations)
    }
}

/// A read that failed becomes an observation, so that it neither hides the rest nor reads as fine.
pub fn noting<T>(
    subject: &str,
    outcome: Result<T>,
    observations: &mut Vec<Observation>,
) -> Option<T> {
    if let Err(error) = &outcome
        && observations.iter().all(|known| known.detail != error.message)
    {
        observations.push(Observation::new(
            "unreadable",
            subject,
            &error.message,
            "the-loop doctor",
        ));
    }
    outcome.ok()
}
