//! Gives each tracker a thread of its own, so that one that is down delays no other.

use std::collections::BTreeSet;
use std::thread;
use std::time::Duration;

use crate::core::engine::Engine;
use crate::model::{Stop, System};

const CONFIG_CHECK: Duration = Duration::from_secs(1);

/// Starts `run` for each system once the config uses it, and returns after `stop`, when all have
/// ended. A system that leaves the config keeps its thread.
pub fn run_each(engine: &Engine, stop: &Stop, run: &(dyn Fn(System) + Sync)) {
    let mut started = BTreeSet::new();
    thread::scope(|threads| {
        loop {
            for system in engine.config().trackers().filter(|it| started.insert(*it)) {
                threads.spawn(move || run(system));
            }
            if stop.wait(CONFIG_CHECK) {
                return;
            }
        }
    });
}
