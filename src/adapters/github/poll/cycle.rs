//! Polls each repository, and stores what it finds.

use std::sync::Mutex;
use std::thread;

use super::cursor::{Cursor, REPROBE_CYCLES};
use super::heartbeat::{Cycle, RepoTrouble};
use super::poller::Poller;
use super::repository::RepoPoll;
use crate::model::{Activity, Event, Kind, Repo, Result, crash_point, locked, marker};

/// Enough to hide the round trips, and far from GitHub's limit on requests at once.
const REPOSITORIES_AT_ONCE: usize = 4;

impl Poller<'_> {
    /// Polls every repository once. One that fails stops no other, and is named in the result.
    pub fn cycle(&self) -> Cycle {
        let Self { config, store, github, stop, .. } = self;
        let (waiting, cycle) =
            (Mutex::new(config.repositories.iter()), Mutex::new(Cycle::default()));
        let next = || locked(&waiting).next().filter(|_| !stop.is_requested());
        let work = || {
            while let Some(repo) = next() {
                if let Err(error) = self.poll(repo, &cycle) {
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
        store.report(github.save_quotas(), || Event::warning("poll.item_error"));

        let mut cycle = std::mem::take(&mut *locked(&cycle));
        cycle.interrupted = stop.is_requested();
        cycle.scopes_failed.sort_by_key(|trouble| trouble.scope.clone());
        cycle.scopes_skipped.sort_by_key(|trouble| trouble.scope.clone());
        cycle
    }

    fn poll(&self, repo: &Repo, cycle: &Mutex<Cycle>) -> Result<()> {
        let before = Cursor::load(self.store, repo)?;
        let mut poll = RepoPoll::begin(self, repo, before.clone())?;
        poll.run();
        let RepoPoll { cursor, found, failures, answered, .. } = poll;

        let mut accepted = Vec::new();
        if !found.is_empty() {
            crash_point("received");
            let is_new = self.items.accept(&found, &[cursor.entry(repo)?])?;
            crash_point("committed");
            accepted.extend(
                found.iter().zip(is_new).filter_map(|(activity, new)| new.then_some(activity)),
            );
        } else if before.as_ref() != Some(&cursor) {
            self.items.accept(&[], &[cursor.entry(repo)?])?;
        }
        accepted.iter().for_each(|activity| self.announce(activity));

        let count = |wanted: fn(&Activity) -> bool| {
            accepted.iter().filter(|activity| wanted(activity)).count() as u64
        };
        let mut cycle = locked(cycle);
        cycle.scopes_polled += u64::from(answered);
        cycle.items_seen += if answered { cursor.labelled.len() as u64 } else { 0 };
        cycle.comments_forwarded += count(is_persons_comment);
        cycle.closures +=
            count(|activity| matches!(activity.kind, Kind::Closed { .. } | Kind::Departed(_)));
        cycle.fail(repo, &failures);
        if cursor.issues_disabled && self.interest().monitors_issues() {
            let error = format!(
                "issues are disabled on this repository; its issues are skipped and re-probed every {REPROBE_CYCLES} cycles, its pull requests are still polled"
            );
            cycle.scopes_skipped.push(RepoTrouble {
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
            Kind::Departed(ref how) => {
                Event::info("poll.closure_detected").with("state", how.name()).with("kind", "issue")
            }
            _ if is_persons_comment(activity) => Event::info("poll.comment_forwarded")
                .with("comment_id", activity.delivery_id.strip_prefix("poll-comment-")),
            _ => return,
        };
        self.store.emit(
            event
                .item(&activity.target)
                .with("actor", activity.actor_id())
                .with("delivery_id", &activity.delivery_id),
        );
    }
}

fn is_persons_comment(activity: &Activity) -> bool {
    activity.body().is_some_and(|body| !marker::is_own(body))
}
