//! Who drains the lanes and the outbox: threads in a daemon, or a command before it exits.

use std::collections::{HashMap, HashSet, VecDeque};
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use super::{courier, lane};
use crate::core::engine::Engine;
use crate::core::graph;
use crate::model::{Event, Pulse, Result, Stop, Target, Time};
use crate::store::db::{Destination, RowState};

/// A lane that waits on a clone or on GitHub holds a thread, so there are many.
const MOST_THREADS: usize = 64;
const IDLE_SWEEP: Duration = Duration::from_secs(1);
const BUSY_SWEEP: Duration = Duration::from_millis(100);
/// Under a flood, this spares a thread and a lock for each row.
const LANE_PAUSE: Duration = Duration::from_millis(25);
const HOUSEKEEPING: Duration = Duration::from_secs(20);
/// A stop waits this long for steps in progress. Any that it cuts short are taken up again.
const STOP_GRACE: Duration = Duration::from_millis(300);
/// How long a command stays to send comments and reactions, so that cron runs don't pile up.
const FINISH_BUDGET: Duration = Duration::from_secs(30);

/// A daemon's dispatcher: drains the lanes that this process wakes, and sweeps up what is due.
pub fn work(engine: &Engine, stop: &Stop, pulse: &Pulse) -> Result<()> {
    for to in Destination::ALL {
        let (engine, stop) = (engine.clone(), stop.clone());
        thread::spawn(move || carry_until(&engine, to, &stop));
    }
    let (keeper, until) = (engine.clone(), stop.clone());
    thread::spawn(move || keep_house_until(&keeper, &until));
    let mut pool = Pool { pause: LANE_PAUSE, ..Pool::default() };
    let mut trouble = Trouble::default();
    let mut next_sweep = Instant::now();
    while !stop.is_requested() {
        pulse.expect(Duration::from_secs(15));
        pool.add(engine.woken_lanes(next_sweep.saturating_duration_since(Instant::now())));
        if Instant::now() >= next_sweep {
            let due = trouble
                .note(engine, engine.db().due_lanes(Time::now() + IDLE_SWEEP))
                .unwrap_or_default();
            let is_idle = due.is_empty() && pool.running.is_empty();
            next_sweep = Instant::now() + if is_idle { IDLE_SWEEP } else { BUSY_SWEEP };
            let now = Time::now();
            pool.add(due.into_iter().filter(|(_, due)| *due <= now).map(|(lane, _)| lane));
        }

        pool.run(engine);
    }
    let deadline = Instant::now() + STOP_GRACE;
    while pool.is_running() && Instant::now() < deadline {
        thread::sleep(Duration::from_millis(5));
    }
    Ok(())
}

fn carry_until(engine: &Engine, to: Destination, stop: &Stop) {
    let mut trouble = Trouble::default();
    while !stop.is_requested() {
        trouble.note(engine, courier::carry(engine, to, || !stop.is_requested()));
        engine.await_post(to, 2 * IDLE_SWEEP);
    }
}

/// On a thread of its own, because an interrupted graph step may run the operator's tests.
fn keep_house_until(engine: &Engine, stop: &Stop) {
    let mut trouble = Trouble::default();
    let mut rest = IDLE_SWEEP;
    while !stop.wait(rest) {
        trouble.note(engine, keep_house(engine));
        rest = HOUSEKEEPING;
    }
    engine.nudge();
}

/// Every chore is tried, whichever of them fails.
fn keep_house(engine: &Engine) -> Result<()> {
    let chores = [
        graph::resume(engine),
        engine.db().prune(Time::now()),
        engine.items().refresh_summary(),
        engine.sessions().refresh_summary(),
        engine.items().refresh_index(),
    ];
    chores.into_iter().collect()
}

/// Wakes every lane that is due, for [`finish`] to drain. `--once` does this.
pub fn sweep(engine: &Engine) -> Result<()> {
    engine.db().due_lanes(Time::now())?.iter().for_each(|(lane, _)| engine.wake(lane));
    Destination::ALL.into_iter().for_each(|to| engine.note_post(to));
    keep_house(engine)
}

/// Drains what this process has woken and sends what it has posted, for one that is about to exit.
pub fn finish(engine: &Engine) -> Result<()> {
    let mut pool = Pool::default();
    loop {
        // Asked first, so that a lane which the last thread woke is not missed.
        let patience = if pool.is_running() { IDLE_SWEEP } else { Duration::ZERO };
        pool.add(engine.woken_lanes(patience));
        if patience.is_zero() && pool.waiting.is_empty() {
            break;
        }
        pool.run(engine);
    }
    let deadline = Instant::now() + FINISH_BUDGET;
    let posted = Destination::ALL.into_iter().filter(|to| engine.await_post(*to, Duration::ZERO));
    Vec::from_iter(posted)
        .into_iter()
        .try_for_each(|to| courier::carry(engine, to, || Instant::now() < deadline))
}

/// Whether work is pending that will move by itself, so that an idle process should stay for it.
pub fn is_busy(engine: &Engine) -> Result<bool> {
    let moves = |state| !matches!(state, RowState::Held | RowState::Parked | RowState::Unconfirmed);
    Ok(engine.db().summary()?.iter().any(|lane| moves(lane.state))
        || engine.db().outbox_summary()?.pending > 0)
}

/// At most one thread a lane. A lane that is woken while it runs is drained again afterwards.
#[derive(Default)]
struct Pool {
    /// A thread holds the other reference until it ends, even by a panic.
    running: HashMap<Target, Arc<()>>,
    waiting: VecDeque<Target>,
    is_waiting: HashSet<Target>,
    /// How long a lane rests after it is drained.
    pause: Duration,
}

impl Pool {
    fn add(&mut self, lanes: impl IntoIterator<Item = Target>) {
        for lane in lanes {
            if self.is_waiting.insert(lane.clone()) {
                self.waiting.push_back(lane);
            }
        }
    }

    fn is_running(&mut self) -> bool {
        self.running.retain(|_, token| Arc::strong_count(token) > 1);
        !self.running.is_empty()
    }

    fn run(&mut self, engine: &Engine) {
        self.is_running();
        let mut next = 0;
        while self.running.len() < MOST_THREADS
            && let Some(lane) = self.waiting.get(next).cloned()
        {
            if self.running.contains_key(&lane) {
                next += 1;
                continue;
            }
            self.waiting.remove(next);
            self.is_waiting.remove(&lane);
            let (engine, token, pause) = (engine.clone(), Arc::new(()), self.pause);
            self.running.insert(lane.clone(), token.clone());
            thread::spawn(move || {
                drain_or_rest(&engine, &lane);
                thread::sleep(pause);
                drop(token);
                engine.nudge();
            });
        }
    }
}

fn drain_or_rest(engine: &Engine, lane: &Target) {
    let drained = lane::drain(engine, lane, Duration::ZERO);
    if engine.report(drained, || Event::error("dispatch.stalled").item(lane)).is_none() {
        // The rows could not even be postponed, so holding the thread is their backoff.
        thread::sleep(Duration::from_secs(2));
    }
}

/// Reports a fault once, not at every sweep.
#[derive(Default)]
struct Trouble(Option<String>);

impl Trouble {
    fn note<T>(&mut self, engine: &Engine, outcome: Result<T>) -> Option<T> {
        let known = std::mem::replace(
            &mut self.0,
            outcome.as_ref().err().map(|error| error.message.clone()),
        );
        if known == self.0 {
            return outcome.ok();
        }
        engine.report(outcome, || Event::error("dispatch.stalled"))
    }
}
