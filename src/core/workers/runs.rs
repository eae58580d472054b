//! A daemon's workers, and the same work done once by a process that is about to exit.

use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use super::pool::Pool;
use super::trouble::Trouble;
use super::watching;
use crate::core::engine::{Engine, upkeep};
use crate::core::item::Mark;
use crate::core::watcher::Watcher;
use crate::core::{blockers, budgets, outbox, report, second_opinion};
use crate::model::{Event, Pulse, Result, RowState, Stop, System, Target, Time, Wait};
use crate::store::db::{Destination, DueLane};
use crate::store::records::Changes;
use crate::store::{Job, Store, leftovers, reserve};
use crate::sys::systemd;

const IDLE_SWEEP: Duration = Duration::from_secs(1);
const BUSY_SWEEP: Duration = Duration::from_millis(100);
const HOUSEKEEPING: Duration = Duration::from_secs(20);
const TIDYING: Duration = Duration::from_secs(3600);
/// A usage limit ends without a word, and a command leaves the queue and the looks at pull
/// requests to a daemon.
const QUEUE_CHECK: Duration = Duration::from_secs(1);
/// How often places are handed out although nothing seems to have changed.
const QUEUE_REVIEW: Duration = Duration::from_secs(60);
/// A stop waits this long for jobs under way. Any that it cuts short are taken up again.
const STOP_GRACE: Duration = Duration::from_millis(300);
/// How long a command stays to send comments and reactions, so that cron runs don't pile up.
const FINISH_BUDGET: Duration = Duration::from_secs(30);

/// Runs the jobs that this process wakes, and sweeps up what is due, until `stop`.
pub fn serve(engine: &Engine, stop: &Stop, pulse: &Pulse) -> Result<()> {
    for to in Destination::all() {
        beside(engine, stop, move |engine, stop| send_until(engine, to, stop));
    }
    beside(engine, stop, keep_house_until);
    beside(engine, stop, watching::watch_until);
    let (mut pool, mut trouble) = (Pool::pausing(), Trouble::default());
    let (mut next_sweep, mut next_queue_check) = (Instant::now(), Instant::now());
    let (mut known_queue, mut next_review, mut known_config) = (None, Instant::now(), None);
    let mut next_round = next_sweep;
    while !stop.is_requested() {
        pulse.expect(Duration::from_secs(15));
        pool.add(engine.woken(next_round.saturating_duration_since(Instant::now())));
        if Instant::now() >= next_sweep {
            let due = trouble.note(engine, engine.db().due_lanes(Time::now() + IDLE_SWEEP));
            let (mut due, now) = (due.unwrap_or_default(), Time::now());
            due.retain(|due| engine.is_ours(&due.lane).unwrap_or(true));
            if engine.db().take_loss() {
                engine.emit(Event::error("state.database_lost"));
            }
            let is_idle = due.is_empty() && !pool.is_running();
            next_sweep = Instant::now() + if is_idle { IDLE_SWEEP } else { BUSY_SWEEP };
            for DueLane { lane, to_decide_at, .. } in due.into_iter().filter(|due| due.at <= now) {
                // A stop that a dead process accepted must not wait for the work that it ends.
                if to_decide_at.is_some_and(|at| at <= now) || !pool.has(&Job::Work(lane.clone())) {
                    pool.add([Job::Decide(lane)]);
                }
            }
        }
        if Instant::now() >= next_queue_check {
            next_queue_check = Instant::now() + QUEUE_CHECK;
            let pulls = engine.db().has_marked(Mark::any(&[Mark::OpenPull, Mark::PullDue]));
            if trouble.note(engine, pulls) == Some(true) {
                pool.add(engine.config().forges().map(Job::FollowPulls));
            }
            let reviews = trouble.note(engine, second_opinion::is_any(engine));
            pool.add(System::FORGES.map(Job::Review).into_iter().filter(|_| reviews == Some(true)));
            let queue = trouble.note(engine, state_of_queue(engine)).flatten();
            if queue.is_some() && (queue != known_queue || Instant::now() >= next_review) {
                (known_queue, next_review) = (queue, Instant::now() + QUEUE_REVIEW);
                pool.add([Job::Admit]);
            }
        }
        let config = engine.config();
        // Another config may have no such gate, or no graph.
        if known_config.replace(config.clone()).is_none_or(|known| !Arc::ptr_eq(&known, &config)) {
            trouble.note(engine, engine.db().look_again_at(Wait::FirstGate));
            trouble.note(engine, upkeep::leave_cluster_if_gone(engine));
            known_queue = None;
        }
        next_round = pool.run(engine).map_or(next_sweep, |end| end.min(next_sweep));
    }
    let deadline = Instant::now() + STOP_GRACE;
    while pool.is_running() && Instant::now() < deadline {
        thread::sleep(Duration::from_millis(5));
    }
    Ok(())
}

/// All that can let someone in, besides the agents, whom the watcher sees. `None` if nobody waits.
fn state_of_queue(engine: &Engine) -> Result<Option<impl PartialEq + use<>>> {
    let Some(rows) = engine.db().line_revision()? else { return Ok(None) };
    let limits = (engine.usage_limits(false)?, engine.usage_limits(true)?);
    Ok(Some((rows, limits, engine.is_day_spent()?)))
}

fn beside(engine: &Engine, stop: &Stop, run: impl FnOnce(&Engine, &Stop) + Send + 'static) {
    let (engine, stop) = (engine.clone(), stop.clone());
    thread::spawn(move || run(&engine, &stop));
}

fn send_until(engine: &Engine, to: Destination, stop: &Stop) {
    let mut trouble = Trouble::default();
    while !stop.is_requested() {
        trouble.note(engine, outbox::send_due(engine, to, || !stop.is_requested()));
        let is_unused = matches!(to, Destination::Tracker(system)
            if !engine.config().trackers().any(|it| it == system));
        engine.await_post(to, if is_unused { HOUSEKEEPING } else { 2 * IDLE_SWEEP });
    }
}

fn keep_house_until(engine: &Engine, stop: &Stop) {
    let (mut trouble, mut rest) = (Trouble::default(), IDLE_SWEEP);
    trouble.note(engine, reserve::keep(engine.layout()));
    let (mut next_tidying, mut changes) = (Instant::now(), Changes::default());
    while !stop.wait(rest) {
        let is_tidying_due = Instant::now() >= next_tidying;
        if is_tidying_due {
            // Nothing tells of what another machine writes to a shared folder.
            changes = Changes::default();
        }
        let reconciled = upkeep::reconcile_changes(engine, &mut changes);
        trouble.note(engine, reconciled.and(keep_house(engine)));
        if is_tidying_due {
            next_tidying = Instant::now() + TIDYING;
            tidy(engine);
        }
        rest = HOUSEKEEPING;
    }
    engine.nudge();
}

fn tidy(engine: &Engine) {
    for removed in [leftovers::remove(engine.layout()), systemd::remove_old_environment_files()] {
        engine.report(removed, || Event::warning("state.untidy"));
    }
}

/// Every chore is tried, whichever of them fails.
fn keep_house(engine: &Engine) -> Result<()> {
    let drive_due = || {
        let due = engine.db().marked_refs(Mark::any(&[Mark::Due]))?;
        due.into_iter().for_each(|(item, _)| engine.wake(Job::Drive(item)));
        Ok(())
    };
    let chores = [
        engine.db().prune(Time::now()),
        drive_due(),
        engine.portable().refresh_index(),
        reserve::keep(engine.layout()),
        blockers::follow(engine),
        budgets::meter_standing(engine),
        report::post_if_due(engine),
    ];
    chores.into_iter().collect()
}

/// Does all that is due, as `--once` does.
pub fn sweep(engine: &Engine) -> Result<()> {
    let swept = wake_due(engine).and_then(|()| finish(engine));
    // After the cycle's news has been decided, which is what makes a look due.
    engine.config().forges().for_each(|forge| engine.wake(Job::FollowPulls(forge)));
    let swept = swept.and(finish(engine));
    // And a look is what asks for a second opinion.
    System::FORGES.into_iter().for_each(|forge| engine.wake(Job::Review(forge)));
    swept.and(finish(engine))
}

fn wake_due(engine: &Engine) -> Result<()> {
    upkeep::leave_cluster_if_gone(engine)?;
    let looked = watching::look(engine, &mut Watcher::default());
    engine.report(looked, || Event::error("dispatch.stalled"));
    engine.db().look_again_at(Wait::FirstGate)?;
    let due = engine.db().due_lanes(Time::now())?;
    due.into_iter().for_each(|due| engine.wake(Job::Decide(due.lane)));
    engine.wake(Job::Admit);
    Destination::all().for_each(|to| engine.note_post(to));
    tidy(engine);
    upkeep::reconcile(engine).and(keep_house(engine))
}

/// Does what this process has woken and sends what it has posted, for one that is about to exit.
pub fn finish(engine: &Engine) -> Result<()> {
    finish_those(engine, |_| true)
}

/// Like [`finish`], in a process that serves one confined agent. It has that agent's environment
/// and ends with it, so other items, and the queue that would launch them, are left to a sweep.
pub fn finish_for(engine: &Engine, agent: &Target) -> Result<()> {
    let item = agent.item().map(|agent| engine.items().work_item_of(agent)).transpose()?;
    finish_those(engine, |job| match job {
        Job::Decide(lane) | Job::Work(lane) => {
            lane == agent || (item.is_some() && lane.item() == item.as_ref())
        }
        Job::Drive(driven) => item.as_ref() == Some(driven),
        Job::Admit | Job::FollowPulls(_) | Job::Compare(_) | Job::Review(_) => false,
    })
}

fn finish_those(engine: &Engine, is_ours: impl Fn(&Job) -> bool) -> Result<()> {
    let mut pool = Pool::default();
    loop {
        // Asked first, so that a job which the last thread woke is not missed.
        let patience = if pool.is_running() { IDLE_SWEEP } else { Duration::ZERO };
        pool.add(engine.woken(patience).filter(&is_ours));
        if patience.is_zero() && !pool.is_anything_waiting() {
            break;
        }
        pool.run(engine);
    }
    let deadline = Instant::now() + FINISH_BUDGET;
    let posted = Destination::all().filter(|to| engine.await_post(*to, Duration::ZERO));
    let send = |to| outbox::send_due(engine, to, || Instant::now() < deadline);
    thread::scope(|threads| {
        let senders = Vec::from_iter(posted.map(|to| threads.spawn(move || send(to))));
        senders.into_iter().try_for_each(|it| it.join().expect("a sender does not panic"))
    })
}

/// Whether work is pending that will move by itself, so that an idle process should stay for it.
pub fn is_busy(store: &Store) -> Result<bool> {
    let db = store.db();
    let moves = |state| !matches!(state, RowState::Held | RowState::Parked | RowState::Unconfirmed);
    Ok(db.summary()?.iter().any(|lane| moves(lane.state))
        || !db.tasks::<serde::de::IgnoredAny>(None)?.is_empty()
        || second_opinion::is_any(store)?
        || db.outbox_summary()?.pending > 0)
}
