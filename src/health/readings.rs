//! What the other modules report about themselves.

use std::thread::{Scope, ScopedJoinHandle};

use crate::app::App;
use crate::model::{Agent, Error, Observation, Result};
use crate::{agents, poll, standing};

type Source = fn(&App) -> Result<Vec<Observation>>;

const SOURCES: &[(&str, Source)] = &[
    ("poller", poll::observations),
    ("agents", |app| agents::observations(app, &all_agents(app)?)),
];

pub fn all_agents(app: &App) -> Result<Vec<Agent>> {
    standing::agents(app)
}

pub fn observations(app: &App) -> Vec<Observation> {
    let mut found = Vec::new();
    std::thread::scope(|scope| {
        let begun: Vec<_> = SOURCES
            .iter()
            .map(|(name, source)| Reading::begin(scope, name, || source(app)))
            .collect();
        for reading in begun {
            let reported = reading.take(&mut found);
            found.extend(reported.unwrap_or_default());
        }
    });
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
        Self {
            subject,
            thread: scope.spawn(read),
        }
    }

    /// One that failed becomes an observation, so that it neither hides the rest nor reads as fine.
    pub fn take(self, observations: &mut Vec<Observation>) -> Option<T> {
        let outcome = self
            .thread
            .join()
            .unwrap_or_else(|_| Err(Error::failed("reading it crashed")));
        let error = match outcome {
            Ok(value) => return Some(value),
            Err(error) => error,
        };
        if observations
            .iter()
            .all(|known| known.detail != error.message)
        {
            observations.push(Observation::new(
                "unreadable",
                self.subject,
                error.message,
                "the-loop doctor",
            ));
        }
        None
    }
}
