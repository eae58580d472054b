//! With units: ask systemd, whose jobs end when a daemon has said READY or has failed.

use super::report::{self, Excuses, Row};
use super::{Held, STOP_ORDER, direct, holders, units};
use crate::app::App;
use crate::health::record::RunRecord;
use crate::model::{Error, ErrorKind, Result, Service};
use crate::systemd::{self, Units, systemctl};

pub fn start(app: &App, units: &Units, wanted: &[Service]) -> Result<()> {
    take_over(app, units)?;
    units::refresh(app, units)?;
    let mut names: Vec<_> = wanted.iter().flat_map(|service| units.to_start(*service)).collect();
    let config = app.config();
    if Service::ALL
        .iter()
        .all(|service| wanted.contains(service) || !config.runs_as_daemon(*service))
    {
        names.push(units.target());
    }
    // A misconfigured receiver stays active, so `start` alone would not wait for it to try again.
    let failure = RunRecord::read(app, Service::Webhook).failure;
    if wanted.contains(&Service::Webhook) && failure.is_some_and(|failure| failure.misconfigured) {
        run_jobs("try-restart", &[units.service(Service::Webhook)])?;
    }
    run_jobs("start", &names)
}

/// Restarts the services that run, and leaves their sockets open so that no client is refused.
pub fn restart(app: &App, units: &Units, before: &[Held]) -> Result<Vec<Row>> {
    take_over(app, units)?;
    units::refresh(app, units)?;
    run_jobs("try-restart", &STOP_ORDER.map(|service| units.service(service)))?;
    Ok(report::stopped(app, &STOP_ORDER, before, &Excuses::new()))
}

pub fn stop_target(units: &Units) -> Result<()> {
    systemctl(&["stop"], &[units.target()])
}

pub fn stop(units: &Units, services: &[Service]) -> Result<()> {
    systemctl(
        &["stop"],
        &services.iter().flat_map(|service| units.all_of(*service)).collect::<Vec<_>>(),
    )
}

/// Stops the daemons that run outside their units, whose locks and ports the units need.
fn take_over(app: &App, units: &Units) -> Result<()> {
    let mut strays = holders(app, &Service::ALL)?;
    strays.retain(|(service, holder)| !systemd::runs_in(holder.pid, &units.service(*service)));
    match direct::stop(app, &strays).pop_first() {
        Some((service, excuse)) => {
            Err(Error::failed(excuse).during(format!("hand {service} over to systemd")))
        }
        None => Ok(()),
    }
}

/// A job that fails is no error here: the rows say which one did, and why.
fn run_jobs(verb: &str, units: &[String]) -> Result<()> {
    match systemctl(&[verb], units) {
        Err(error) if error.kind != ErrorKind::Failed => Err(error),
        _ => Ok(()),
    }
}
