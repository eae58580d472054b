//! `the-loop-poller --once`, for cron: one cycle under the daemon's lock.

use super::part;
use super::program::Cycle;
use crate::core::engine::Engine;
use crate::model::{Event, Result, Service};
use crate::ops::health::holder::Holder;
use crate::ops::health::record;
use crate::ops::lifecycle;

const POLLER: Service = Service::Poller;

pub fn run(engine: &Engine, cycle: Cycle) -> Result<()> {
    let lock = match Holder::of(&engine.layout().pidfile(POLLER))? {
        Some(holder) if holder.stranger().is_some() => {
            return Err(part::lock_is_taken(engine, POLLER));
        }
        Some(_) => None,
        None => part::take_lock(engine, POLLER).inspect_err(|error| {
            record::failed(engine, POLLER, error);
            lifecycle::alert_if_lasting(engine, POLLER);
        })?,
    };
    if lock.is_none() {
        // The other run is doing the job, so cron has nothing to mail.
        engine.emit(
            Event::warning("poller.blocked")
                .with("reason", part::lock_is_taken(engine, POLLER).message),
        );
        return Ok(());
    }
    record::serving(engine, POLLER);
    cycle(engine).inspect_err(|_| lifecycle::alert_if_lasting(engine, POLLER))
}
