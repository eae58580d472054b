//! What each kind of job does.

use std::time::Duration;

use crate::core::engine::{Engine, inbox, tasks};
use crate::core::{delivery, loops, pulls, queue, second_opinion};
use crate::model::{Result, Target};
use crate::store::Job;
use crate::store::lock::Lock;

/// Long enough to outlast another process's look at the lane, and no clone.
const PATIENCE: Duration = Duration::from_millis(250);

pub fn run(engine: &Engine, job: &Job) -> Result<()> {
    // What is left stays due, for when it is this member's again.
    let is_ours = match job {
        Job::Decide(lane) | Job::Work(lane) => engine.is_ours(lane)?,
        Job::Drive(item) => engine.is_ours(&item.into())?,
        _ => engine.has_lease()?,
    };
    match job {
        _ if !is_ours => Ok(()),
        Job::Decide(lane) => {
            engine.refresh();
            if inbox::decide_quickly(engine, lane)? || engine.db().has_work(lane)? {
                engine.wake(Job::Work(lane.clone()));
            } else {
                offer_places(engine);
            }
            Ok(())
        }
        Job::Work(lane) => work_on(engine, lane, PATIENCE),
        Job::Drive(item) => loops::drive(engine, item),
        Job::Admit => queue::admit(engine),
        Job::FollowPulls(forge) => pulls::follow(engine, *forge),
        Job::Compare(repo) => pulls::compare(engine, repo),
        Job::Review(forge) => second_opinion::follow(engine, *forge),
    }
}

/// Does all that may take long on a lane, unless someone else still is after `patience`. What
/// that leaves stays due, for the sweep.
pub fn work_on(engine: &Engine, lane: &Target, patience: Duration) -> Result<()> {
    let Some(_alone) = Lock::try_acquire(&engine.layout().lane_lock("work", lane), patience)?
    else {
        return Ok(());
    };
    inbox::decide_all(engine, lane)?;
    if let Some(item) = lane.item() {
        tasks::run(engine, item)?;
        // What has waited for an item to arrive goes out with what it has brought.
        if engine.config().cluster.is_on() {
            inbox::decide_all(engine, lane)?;
        }
    }
    delivery::deliver(engine, lane)?;
    offer_places(engine);
    Ok(())
}

/// The lane may have held a place, or a spot in the line, that it no longer needs.
fn offer_places(engine: &Engine) {
    if engine.config().has_caps() {
        engine.wake(Job::Admit);
    }
}
