//! When a daemon looks at the agents. One daemon looks for all, until it ends.

use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use super::trouble::Trouble;
use crate::core::engine::Engine;
use crate::core::item::Mark;
use crate::core::watcher::Watcher;
use crate::model::{ErrorKind, Result, Stop};
use crate::store::lock::Lock;

const BETWEEN_LOOKS: Duration = Duration::from_secs(3);
/// So that turns which end together share a look.
const SHORTEST_REST: Duration = Duration::from_millis(250);
const AFTER_FAULT: Duration = Duration::from_secs(20);

pub fn watch_until(engine: &Engine, stop: &Stop) {
    let (turn_ended, turn_ends) = mpsc::sync_channel(1);
    let mut turn_ended = Some(turn_ended);
    let (mut watcher, mut lock, mut trouble) = (Watcher::default(), None, Trouble::default());
    while !stop.is_requested() {
        match is_ours(engine, &mut lock) {
            Ok(true) => {
                if let Some(sender) = turn_ended.take() {
                    let (engine, stop) = (engine.clone(), stop.clone());
                    thread::spawn(move || hear_turns_until(&engine, &stop, &sender));
                }
                trouble.note(engine, look(engine, &mut watcher))
            }
            other => trouble.note(engine, other.map(drop)),
        };
        if !stop.wait(SHORTEST_REST) {
            turn_ends.recv_timeout(BETWEEN_LOOKS).unwrap_or_default();
        }
    }
}

/// While the driver doesn't answer nothing can be known, and health says so.
pub fn look(engine: &Engine, watcher: &mut Watcher) -> Result<()> {
    match watcher.look(engine) {
        Err(error) if error.kind == ErrorKind::Unavailable => Ok(()),
        outcome => outcome,
    }
}

fn is_ours(engine: &Engine, lock: &mut Option<Lock>) -> Result<bool> {
    if lock.as_ref().is_none_or(Lock::is_lost)
        && engine.db().has_marked(Mark::any(&[Mark::Agent]))?
    {
        *lock = Lock::try_acquire(&engine.layout().lock("watcher"), Duration::ZERO)?;
    }
    Ok(lock.is_some())
}

fn hear_turns_until(engine: &Engine, stop: &Stop, turn_ended: &mpsc::SyncSender<()>) {
    // A full channel means that a look is due already.
    let on_turn_end = || turn_ended.try_send(()).unwrap_or_default();
    let mut trouble = Trouble::default();
    loop {
        trouble.note(engine, engine.driver().watch(stop, &on_turn_end));
        if stop.wait(AFTER_FAULT) {
            return;
        }
    }
}
