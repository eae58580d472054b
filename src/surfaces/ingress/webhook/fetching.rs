//! Most systems' hooks say too little to act on, and may never come. So each only has its repository
//! read, with the poller's code and cursor, which also makes up for any hook that was missed.

use std::collections::HashSet;
use std::sync::{Condvar, Mutex, PoisonError};
use std::time::{Duration, Instant};

use crate::core::engine::Engine;
use crate::model::{Event, Pulse, Repo, Stop, System, locked};
use crate::ports::hooks::Topic;
use crate::store::heartbeat::{self, RepoTrouble};
use crate::surfaces::ingress::cycle::Reader;

const AFTER_FAILURE: Duration = Duration::from_secs(10);
/// Some things bring no hook, such as a reply in a review's thread on Gitea.
const UNPROMPTED: Duration = Duration::from_secs(60);

/// One for each system, so that one that is down delays no other.
pub struct Fetching {
    pub system: System,
    due: Mutex<HashSet<Topic>>,
    woken: Condvar,
}

impl Fetching {
    pub fn new(system: System) -> Self {
        Self { system, due: Mutex::default(), woken: Condvar::new() }
    }

    /// With no topics it only has the loop look at its `stop`.
    pub fn ask_for(&self, topics: Vec<Topic>) {
        locked(&self.due).extend(topics);
        self.woken.notify_one();
    }

    /// Reads every repository at once, then as asked.
    pub fn run(&self, engine: &Engine, stop: &Stop, pulse: &Pulse) {
        let mut reader = Reader::new(engine, self.system, pulse);
        let (mut failed, mut last_whole) = (Vec::<RepoTrouble>::new(), None);
        let mut topics = Vec::<Topic>::new();
        while !stop.is_requested() {
            let config = engine.config();
            let is_first = last_whole.is_none();
            let is_whole = last_whole.is_none_or(|at: Instant| at.elapsed() >= UNPROMPTED);
            if is_whole {
                last_whole = Some(Instant::now());
            }
            let has_failed = |failed: &[RepoTrouble], repo: &Repo| {
                failed.iter().any(|it| it.scope == repo.to_string())
            };
            let is_wanted = |repo: &Repo| {
                let is_polled = (config.polling.enabled && config.polling.covers(repo))
                    || engine.reader_of(&repo.key()).is_ok_and(|reader| reader.is_some());
                (is_whole && (is_first || !is_polled))
                    || topics.iter().any(|it| it.repo == *repo)
                    || has_failed(&failed, repo)
            };
            if config.repositories_on(self.system).any(is_wanted) {
                failed = reader.cycle(stop, &topics, is_wanted).scopes_failed;
                let kept = heartbeat::keep_receivers_troubles(engine, self.system, &failed);
                engine.report(kept, || Event::warning("poll.item_error"));
            } else {
                failed.clear();
            }
            let pause = if failed.is_empty() { UNPROMPTED } else { AFTER_FAILURE };
            pulse.expect(pause);
            let mut next = self.await_topics(stop, pause);
            next.extend(topics.into_iter().filter(|it| has_failed(&failed, &it.repo)));
            topics = Vec::from_iter(next);
        }
    }

    fn await_topics(&self, stop: &Stop, patience: Duration) -> HashSet<Topic> {
        let is_idle = |due: &mut HashSet<Topic>| due.is_empty() && !stop.is_requested();
        let waited = self.woken.wait_timeout_while(locked(&self.due), patience, is_idle);
        std::mem::take(&mut *waited.unwrap_or_else(PoisonError::into_inner).0)
    }
}
