//! Gitea's hooks say too little to act on, and are not sent again. So each only has its repository
//! read, with the poller's code and cursor, which also makes up for any hook that was missed.

use std::collections::HashSet;
use std::sync::Mutex;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender};
use std::time::{Duration, Instant};

use crate::core::engine::Engine;
use crate::model::{Event, Pulse, Repo, Stop, System, locked};
use crate::store::heartbeat;
use crate::surfaces::ingress::cycle::Reader;

const AFTER_FAILURE: Duration = Duration::from_secs(10);
/// Gitea sends no hook for some things, such as a reply in a review's thread.
const UNPROMPTED: Duration = Duration::from_secs(60);

pub struct Fetching {
    due: Mutex<HashSet<Repo>>,
    wake: SyncSender<()>,
}

impl Fetching {
    pub fn new() -> (Self, Receiver<()>) {
        let (wake, woken) = mpsc::sync_channel(1);
        (Self { due: Mutex::default(), wake }, woken)
    }

    pub fn ask_for(&self, repo: Repo) {
        locked(&self.due).insert(repo);
        self.wake();
    }

    pub fn wake(&self) {
        // If the channel is full, it is being woken already.
        self.wake.try_send(()).ok();
    }

    /// Reads every repository at once, then as asked. After `stop`, wake it to end it.
    pub fn run(&self, engine: &Engine, woken: &Receiver<()>, stop: &Stop, pulse: &Pulse) {
        let mut reader = Reader::new(engine, System::Gitea, pulse);
        let (mut failed, mut last_whole) = (Vec::<heartbeat::RepoTrouble>::new(), None);
        while !stop.is_requested() {
            let due = std::mem::take(&mut *locked(&self.due));
            let is_whole = last_whole.is_none_or(|at: Instant| at.elapsed() >= UNPROMPTED);
            if is_whole {
                last_whole = Some(Instant::now());
            }
            let is_wanted = |repo: &Repo| {
                is_whole
                    || due.contains(repo)
                    || failed.iter().any(|it| it.scope == repo.to_string())
            };
            if engine.config().repositories_on(System::Gitea).any(is_wanted) {
                failed = reader.cycle(stop, is_wanted).scopes_failed;
                let kept = heartbeat::keep_receivers_troubles(engine, &failed);
                engine.report(kept, || Event::warning("poll.item_error"));
            } else {
                failed.clear();
            }
            let pause = if failed.is_empty() { UNPROMPTED } else { AFTER_FAILURE };
            pulse.expect(pause);
            if woken.recv_timeout(pause) == Err(RecvTimeoutError::Disconnected) {
                return;
            }
        }
    }
}
