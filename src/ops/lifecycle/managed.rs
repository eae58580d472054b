//! With units: ask systemd, whose jobs end when a daemon has said READY or has failed.

use super::held::{Held, STOP_ORDER, holders};
use super::report::{self, Problems, Row};
use super::{direct, unit_files};
use crate::config::{Config, Layout};
use crate::model::{Error, ErrorKind, Result, Service};
use crate::ops::health::record::RunRecord;
use crate::store::Store;
use crate::sys::systemd::{self, Units, systemctl};

pub fn start(config: &Config, store: &Store, units: &Units, wanted: &[Service]) -> Result<()> {
    take_over(config, store.layout(), units)?;
    unit_files::refresh(config, units)?;
    let mut names: Vec<_> = wanted.iter().flat_map(|service| units.to_start(*service)).collect();
    if Service::ALL
        .iter()
        .all(|service| wanted.contains(service) || !config.runs_as_daemon(*service))
    {
        names.push(units.target());
    }
    // A misconfigured receiver stays active, so `start` alone would not wait for it to try again.
    let failure = RunRecord::read(store, Service::Webhook).failure;
    if wanted.contains(&Service::Webhook) && failure.is_some_and(|failure| failure.misconfigured) {
        run_jobs("try-restart", &[units.service(Service::Webhook)])?;
    }
    run_jobs("start", &names)
}

/// Restarts the services that run, and leaves their sockets open so that no client is refused.
pub fn restart(config: &Config, store: &Store, units: &Units, before: &[Held]) -> Result<Vec<Row>> {
    take_over(config, store.layout(), units)?;
    unit_files::refresh(config, units)?;
    let services = STOP_ORDER.into_iter().filter(|service| units.has(*service));
    run_jobs("try-restart", &Vec::from_iter(services.map(|service| units.service(service))))?;
    Ok(report::stopped(config, &STOP_ORDER, before, &Problems::new()))
}

pub fn stop_target(units: &Units) -> Result<()> {
    systemctl(&["stop"], &[units.target()])
}

pub fn stop(units: &Units, services: &[Service]) -> Result<()> {
    let services = services.iter().filter(|service| units.has(**service));
    let names = Vec::from_iter(services.flat_map(|service| units.all_of(*service)));
    if names.is_empty() { Ok(()) } else { systemctl(&["stop"], &names) }
}

/// Stops the daemons that run outside their units, whose locks and ports the units need.
fn take_over(config: &Config, layout: &Layout, units: &Units) -> Result<()> {
    let mut strays = holders(config, layout, &Service::ALL)?;
    strays.retain(|(service, holder)| !systemd::runs_in(holder.pid, &units.service(*service)));
    match direct::stop(layout, &strays).pop_first() {
        Some((service, problem)) => {
            Err(Error::failed(problem).during(format!("hand {service} over to systemd")))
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
