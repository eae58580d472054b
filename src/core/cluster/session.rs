//! The threads of one connection to a cluster.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};
use std::thread::{self, Thread};
use std::time::Duration;

use super::keeper::Keeper;
use super::lease::{self, Lease, Renewal, Source};
use super::troubles::Troubles;
use super::{following, relaying};
use crate::core::engine::Engine;
use crate::model::{Context, Pulse, Result, Stop};
use crate::ports::cluster::{Answer, Bucket, Cluster, Log, Stored};
use crate::store::pipe::{self, Pipe};

const RETRY: Duration = Duration::from_millis(500);
const LEASE_TICK: Duration = Duration::from_millis(500);
const GUARD_TICK: Duration = Duration::from_secs(1);
/// The most that one step of a loop under the watchdog may take: many calls, each with a deadline.
const STEP: Duration = Duration::from_secs(60);
/// How far a follower may be ahead of the keeper.
const BACKLOG: usize = 256;

/// What a member does besides keeping its items.
pub struct Duties<'a> {
    pub sources: &'a (dyn Fn() -> Result<Vec<Source>> + Sync),
    pub answer: &'a Answer<'a>,
    /// For the loop that keeps the records, and the one that keeps the lease.
    pub pulses: [Pulse; 2],
}

impl Duties<'_> {
    /// While those loops have not begun.
    pub fn expect_step(&self) {
        self.pulses.iter().for_each(|pulse| pulse.expect(STEP));
    }
}

struct Session<'a> {
    engine: &'a Engine,
    cluster: &'a Arc<dyn Cluster>,
    troubles: &'a Arc<Troubles>,
    duties: &'a Duties<'a>,
    stop: &'a Stop,
    /// Whether each bucket has been read to its end, and whether the agents' guard runs.
    knows_items: AtomicBool,
    knows_members: AtomicBool,
    knows_cursors: AtomicBool,
    is_guarded: AtomicBool,
}

/// Until `stop`, which it requests itself if NATS turns out to hold another cluster.
pub fn take_part(
    engine: &Engine,
    cluster: &Arc<dyn Cluster>,
    troubles: &Arc<Troubles>,
    duties: &Duties,
    stop: &Stop,
) -> Result<()> {
    let [pulse, lease_pulse] = &duties.pulses;
    duties.expect_step();
    while troubles.note("reaching NATS", lease::enter(engine, &**cluster)).is_none() {
        duties.expect_step();
        if stop.wait(RETRY) {
            return Ok(());
        }
    }
    following::rewind_if_any_was_unreadable(engine)?;
    let pipe = Pipe::create(&engine.layout().cluster_pipe())?;
    let mut keeper = Keeper::new(engine, cluster, troubles)?;
    let [knows_items, knows_members, knows_cursors, is_guarded] = Default::default();
    let session = &Session {
        engine,
        cluster,
        troubles,
        duties,
        stop,
        knows_items,
        knows_members,
        knows_cursors,
        is_guarded,
    };
    thread::scope(|threads| {
        let (to_keeper, heard) = mpsc::sync_channel(BACKLOG);
        let relay = threads.spawn(|| session.ending_all(|| session.relay()));
        let to_keeper_too = to_keeper.clone();
        let others: [Box<dyn FnOnce() + Send>; 7] = [
            Box::new(|| session.keep_lease(lease_pulse)),
            Box::new(|| session.guard()),
            Box::new(|| session.answer()),
            Box::new(|| session.follow_members()),
            Box::new(|| session.follow_cursors()),
            Box::new(move || session.follow_for_keeper(Log::Bucket(Bucket::Items), &to_keeper)),
            Box::new(move || session.follow_for_keeper(Log::Activities, &to_keeper_too)),
        ];
        for run in others {
            threads.spawn(|| session.ending_all(run));
        }
        session.ending_all(|| session.keep(&mut keeper, heard, &pipe, relay.thread(), pulse))
    })
}

type Heard = (Log, Option<Stored>);

impl Session<'_> {
    /// No thread goes on without the others, even after a panic.
    fn ending_all<T>(&self, run: impl FnOnce() -> T) -> T {
        struct Ends<'a>(&'a Stop);
        impl Drop for Ends<'_> {
            fn drop(&mut self) {
                self.0.request();
            }
        }
        let _ends = Ends(self.stop);
        run()
    }

    fn keep(
        &self,
        keeper: &mut Keeper,
        heard: mpsc::Receiver<Heard>,
        pipe: &Pipe,
        relay: &Thread,
        pulse: &Pulse,
    ) -> Result<()> {
        let mut unheard = None;
        while !self.stop.is_requested() {
            pulse.expect(STEP);
            relay.unpark();
            let mut news = unheard.take().into_iter().chain(heard.try_iter().take(BACKLOG));
            unheard = news.find(|(log, stored)| match stored {
                Some(stored) => {
                    self.troubles.note("storing records", keeper.hear(*log, stored)).is_none()
                }
                None => {
                    self.knows_items.fetch_or(*log != Log::Activities, Ordering::Relaxed);
                    false
                }
            });
            let is_ready = [&self.knows_items, &self.knows_members, &self.is_guarded].map(is_set);
            let rest = keeper.round(is_ready == [true; 3] && unheard.is_none());
            // A write that fails wakes the pipe too.
            if unheard.is_some() {
                self.stop.wait(RETRY);
            }
            pipe.wait(rest)?;
        }
        Ok(())
    }

    fn relay(&self) {
        while !self.stop.is_requested() {
            let relayed = relaying::relay(self.engine, &**self.cluster, self.stop);
            match self.troubles.note("publishing activities", relayed) {
                Some(()) => thread::park_timeout(RETRY),
                None => drop(self.stop.wait(RETRY)),
            }
        }
    }

    fn keep_lease(&self, pulse: &Pulse) {
        let mut lease = Lease::new(self.engine, &**self.cluster);
        loop {
            pulse.expect(STEP);
            let may_offer = is_set(&self.knows_items) && is_set(&self.knows_cursors);
            let renewal =
                (self.duties.sources)().and_then(|sources| lease.renew(sources, may_offer));
            if let Some(Renewal::AnotherCluster) = self.troubles.note("renewing the lease", renewal)
            {
                return;
            }
            self.troubles.note("watching the other members", lease.revoke_overdue());
            if self.stop.wait(LEASE_TICK) {
                return;
            }
        }
    }

    /// A guard exits while there is no lease to watch.
    fn guard(&self) {
        let mut rest = Duration::ZERO;
        while !self.stop.wait(rest) {
            let guarded = self.engine.has_lease().and_then(|has_lease| {
                match self.engine.config().routing.enabled {
                    true if has_lease => self.engine.driver().guard().map(|()| true),
                    is_worker => Ok(!is_worker),
                }
            });
            let guarded = self.troubles.note("guarding the agents", guarded);
            rest = if guarded == Some(false) { GUARD_TICK / 20 } else { GUARD_TICK };
            if self.is_guarded.swap(guarded == Some(true), Ordering::Relaxed)
                != (guarded == Some(true))
            {
                pipe::wake(&self.engine.layout().cluster_pipe());
            }
        }
    }

    fn answer(&self) {
        let name = self.engine.config().instance.name.clone();
        while !self.stop.is_requested() {
            // It says nothing when it succeeds, and other parts tell of an outage.
            if let Err(error) = self.cluster.answer(&name, self.stop, self.duties.answer) {
                tracing::warn!("commands from other members are not heard: {error}");
                self.stop.wait(4 * RETRY);
            }
        }
    }

    fn follow_members(&self) {
        self.follow(Log::Bucket(Bucket::Members), "reading the members", &mut |stored| {
            self.knows_members.fetch_or(stored.is_none(), Ordering::Relaxed);
            stored.map_or(Ok(()), |stored| following::note_member(self.engine, &stored))
        });
    }

    fn follow_cursors(&self) {
        self.follow(Log::Bucket(Bucket::Cursors), "reading the cursors", &mut |stored| {
            self.knows_cursors.fetch_or(stored.is_none(), Ordering::Relaxed);
            stored.map_or(Ok(()), |stored| following::note_cursor(self.engine, &stored))
        });
    }

    fn follow_for_keeper(&self, log: Log, keeper: &mpsc::SyncSender<Heard>) {
        // The records say which activities are through, so that those take no memory.
        let is_wanted = || is_set(&self.knows_items) && self.engine.config().routing.enabled;
        while log == Log::Activities && !is_wanted() {
            if self.stop.wait(RETRY / 10) {
                return;
            }
        }
        let part =
            if log == Log::Activities { "reading the activities" } else { "reading the records" };
        self.follow(log, part, &mut |stored| {
            keeper.send((log, stored)).context(|| "pass on what NATS has said")?;
            pipe::wake(&self.engine.layout().cluster_pipe());
            Ok(())
        });
    }

    fn follow(&self, log: Log, part: &str, take: &mut dyn FnMut(Option<Stored>) -> Result<()>) {
        let mut after = None;
        while !self.stop.is_requested() {
            let from = after.map_or_else(|| following::cursor(self.engine, log), Ok);
            let followed = from.and_then(|from| {
                self.cluster.follow(log, from, self.stop, &mut |stored| {
                    let revision = stored.as_ref().map(|stored| stored.revision);
                    take(stored)?;
                    after = revision.or(after);
                    self.troubles.note(part, Ok(()));
                    Ok(())
                })
            });
            if !self.stop.is_requested() {
                self.troubles.note(part, followed);
            }
            self.stop.wait(RETRY);
        }
    }
}

fn is_set(flag: &AtomicBool) -> bool {
    flag.load(Ordering::Relaxed)
}
