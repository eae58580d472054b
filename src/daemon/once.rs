//! `the-loop-poller --once`, for cron: one cycle under the daemon's lock.

use super::{part, work};
use crate::app::App;
use crate::health::holder::Holder;
use crate::health::record;
use crate::lifecycle;
use crate::model::{Event, Result, Service};

const POLLER: Service = Service::Poller;

pub fn run(app: &App) -> Result<()> {
    let lock = match Holder::of(&app.layout().pidfile(POLLER))? {
        Some(holder) if holder.stranger().is_some() => {
            return Err(part::lock_is_taken(app, POLLER));
        }
        Some(_) => None,
        None => part::take_lock(app, POLLER).inspect_err(|error| {
            record::failed(app, POLLER, error);
            lifecycle::alert_if_lasting(app, POLLER);
        })?,
    };
    if lock.is_none() {
        // The other run is doing the job, so cron has nothing to mail.
        app.emit(
            Event::warning("poller.blocked")
                .with("reason", part::lock_is_taken(app, POLLER).message),
        );
        return Ok(());
    }
    record::serving(app, POLLER);
    work::cycle(app)
}
