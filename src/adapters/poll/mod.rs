//! One polling cycle: every declared repository's news, into the inbox.
//!
//! What was read and how far is stored in one commit, so a crash repeats a read and loses nothing.

mod cursor;
mod edits;
mod feed;
mod health;
mod heartbeat;
mod inherited;
mod interest;
mod progress;
mod pulls;
mod survey;
mod visit;
mod window;

use std::sync::Mutex;
use std::thread;

pub use cursor::former_name;
pub use health::observations;
pub use heartbeat::{Cycle, Heartbeat, ScopeTrouble, heartbeat};
pub use progress::Progress;

use crate::adapters::github::GitHub;
use crate::config::Config;
use crate::core::dispatch;
use crate::core::engine::Engine;
use crate::model::{
    Activity, Error, ErrorKind, Event, Kind, Pulse, Repo, Result, Stop, crash_point, locked, marker,
};
use cursor::Cursor;
use inherited::Inherited;
use interest::Interest;
use visit::Visit;

/// Enough to hide the round trips, and far from GitHub's limit on requests at once.
const REPOSITORIES_AT_ONCE: usize = 4;
const REPROBE_CYCLES: u64 = 60;

/// What every repository's visit in a cycle shares.
struct Scope<'a> {
    engine: &'a Engine,
    config: &'a Config,
    github: &'a GitHub,
    stop: &'a Stop,
    interest: &'a Interest<'a>,
    inherited: Inherited,
    keywords: Vec<(String, String)>,
}

/// Polls every repository once. One that fails stops no other, and is named in the result.
pub fn cycle(engine: &Engine, stop: &Stop, pulse: &Pulse) -> Result<Cycle> {
    let (config, github) = (engine.config(), engine.github().watched(pulse));
    let interest = Interest::read(engine, &config)?;
    let (inherited, unreadable) = Inherited::read(engine.layout(), &interest.records);
    for error in unreadable {
        engine.emit(Event::warning("poll.item_error").because(&error));
    }
    let keywords = dispatch::keywords(&config);
    let scope = Scope {
        engine,
        config: &config,
        github: &github,
        stop,
        interest: &interest,
        inherited,
        keywords,
    };

    let (waiting, cycle) = (Mutex::new(config.repositories.iter()), Mutex::new(Cycle::default()));
    let next = || locked(&waiting).next().filter(|_| !stop.is_requested());
    let work = || {
        while let Some(repo) = next() {
            if let Err(error) = scope.poll(repo, &cycle) {
                locked(&cycle).fail(repo, &[error]);
            }
        }
    };
    thread::scope(|threads| {
        for _ in 1..config.repositories.len().min(REPOSITORIES_AT_ONCE) {
            threads.spawn(work);
        }
        work();
    });
    engine.report(github.save_quotas(), || Event::warning("poll.item_error"));

    let mut cycle = std::mem::take(&mut *locked(&cycle));
    cycle.interrupted = stop.is_requested();
    cycle.scopes_failed.sort_by_key(|trouble| trouble.scope.clone());
    cycle.scopes_skipped.sort_by_key(|trouble| trouble.scope.clone());
    Ok(cycle)
}

impl Scope<'_> {
    fn poll(&self, repo: &Repo, cycle: &Mutex<Cycle>) -> Result<()> {
        let before = Cursor::load(self.engine, repo)?;
        let mut visit = Visit::begin(self, repo, before.clone())?;
        visit.run();
        let Visit { cursor, found, failures, answered, .. } = visit;

        let mut accepted = Vec::new();
        if !found.is_empty() {
            crash_point("received");
            let ids = self.engine.accept(&found, &[cursor.entry(repo)?])?;
            crash_point("committed");
            accepted
                .extend(found.iter().zip(ids).filter_map(|(activity, id)| id.map(|_| activity)));
        } else if before.as_ref() != Some(&cursor) {
            self.engine.accept(&[], &[cursor.entry(repo)?])?;
        }
        accepted.iter().for_each(|activity| self.announce(activity));

        let count = |wanted: fn(&Activity) -> bool| {
            accepted.iter().filter(|activity| wanted(activity)).count() as u64
        };
        let mut cycle = locked(cycle);
        cycle.scopes_polled += u64::from(answered);
        cycle.items_seen += if answered { cursor.labelled.len() as u64 } else { 0 };
        cycle.comments_forwarded += count(is_spoken);
        cycle.closures += count(|activity| matches!(activity.kind, Kind::Closed { .. }));
        cycle.fail(repo, &failures);
        if cursor.issues_disabled && self.interest.monitors_issues() {
            let error = format!(
                "issues are disabled on this repository; its issues are skipped and re-probed every {REPROBE_CYCLES} cycles, its pull requests are still polled"
            );
            cycle.scopes_skipped.push(ScopeTrouble {
                scope: repo.to_string(),
                error,
                permanent: true,
            });
        }
        Ok(())
    }

    fn announce(&self, activity: &Activity) {
        let event = match activity.kind {
            Kind::Closed { merged } => {
                let is_pull = activity.is_on_pull_request();
                Event::info("poll.closure_detected")
                    .with("state", if merged { "merged" } else { "closed" })
                    .with("kind", if is_pull { "pull-request" } else { "issue" })
            }
            _ if is_spoken(activity) => Event::info("poll.comment_forwarded")
                .with("comment_id", activity.delivery_id.strip_prefix("poll-comment-")),
            _ => return,
        };
        self.engine.emit(
            event
                .item(&activity.target)
                .with("actor", activity.actor_id())
                .with("delivery_id", &activity.delivery_id),
        );
    }
}

fn is_spoken(activity: &Activity) -> bool {
    activity.body().is_some_and(|body| !marker::is_own(body))
}

impl Cycle {
    /// One line for each repository: its first error is the cause, and the rest mostly echo it.
    fn fail(&mut self, repo: &Repo, errors: &[Error]) {
        let Some(error) = errors.first() else { return };
        let permanent =
            matches!(error.kind, ErrorKind::NotFound | ErrorKind::Refused | ErrorKind::Config);
        self.errors += 1;
        self.scopes_failed.push(ScopeTrouble {
            scope: repo.to_string(),
            error: error.message.clone(),
            permanent,
        });
    }
}
