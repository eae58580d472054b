//! Starting and stopping the services: through systemd where units are installed, else directly.

mod aftermath;
mod direct;
mod managed;
pub mod programs;
mod remote;
mod report;
pub mod units;

use std::time::Duration;

pub use aftermath::{RunEnd, alert_if_lasting, failed_without_config, run_ended};
pub use remote::{ScheduledRestart, Verb, control, schedule_restart};
pub use report::{Outcome, Report, Row};

use crate::core::engine::Engine;
use crate::core::standing;
use crate::model::{Error, Result, Service, Time};
use crate::ops::health::holder::Holder;
use crate::ops::health::record;
use crate::store::lock::Lock;
use crate::sys::systemd::{self, Units};

const STOP_ORDER: [Service; 4] = [Service::Poller, Service::Webhook, Service::Slack, Service::Api];
/// Long enough for another `start`, `stop` or `restart` to finish.
const TURN_PATIENCE: Duration = Duration::from_secs(90);

/// Starts what the config enables, and returns once each part serves or has failed.
pub fn start(engine: &Engine) -> Result<Report> {
    let turn = Turn::to_start(engine)?;
    let was_up = standing_up(engine);
    let services = turn.start(&Service::ALL, &turn.before)?;
    Ok(turn.report(services, start_standing(engine, &was_up)))
}

/// Stops the services and the standing sessions. Work items' agents go on.
pub fn stop(engine: &Engine) -> Result<Report> {
    let turn = Turn::take(engine)?;
    if let Some(units) = &turn.units {
        managed::stop_target(units)?;
    }
    Ok(turn.report(turn.stop(&STOP_ORDER)?, standing::stop_all(engine)))
}

/// The reports of stopping and of starting. No agent ends, and under systemd no socket closes.
pub fn restart(engine: &Engine) -> Result<(Report, Report)> {
    let turn = Turn::to_start(engine)?;
    let was_up = standing_up(engine);
    let stopped = match &turn.units {
        Some(units) => managed::restart(engine, units, &turn.before)?,
        None => turn.stop(&STOP_ORDER)?,
    };
    let stuck: Vec<_> = stopped
        .iter()
        .filter(|row| row.outcome == Outcome::Failed)
        .map(|row| row.service)
        .collect();
    let started = turn.start(&Service::ALL, &turn.held(&stuck))?;
    Ok((
        turn.report(stopped, Ok([].into_iter().collect())),
        turn.report(started, start_standing(engine, &was_up)),
    ))
}

/// A service, and who held its lock before anything was done.
type Held = (Service, Holder);

/// One change at a time, so that a keepalive and an operator don't start the same daemon twice.
struct Turn<'a> {
    engine: &'a Engine,
    units: Option<Units>,
    began: Time,
    before: Vec<Held>,
    _lock: Option<Lock>,
}

impl<'a> Turn<'a> {
    fn take(engine: &'a Engine) -> Result<Self> {
        let units = Units::installed(&engine.config())?;
        if units.is_some() {
            systemd::reach_manager()?;
        }
        // A full or read-only disk must not keep anyone from stopping; a start then fails by itself.
        let has_root = engine.layout().root().exists();
        let lock =
            has_root.then(|| Lock::acquire(&engine.layout().lock("lifecycle"), TURN_PATIENCE));
        let lock = lock.and_then(|lock| lock.inspect_err(|error| tracing::warn!("{error}")).ok());
        Ok(Self {
            engine,
            units,
            began: Time::now(),
            before: holders(engine, &Service::ALL)?,
            _lock: lock,
        })
    }

    fn to_start(engine: &'a Engine) -> Result<Self> {
        programs::require_config(&engine.config())?;
        let turn = Self::take(engine)?;
        match turn.before.iter().find(|(_, holder)| holder.stranger().is_some()) {
            None => Ok(turn),
            Some((service, holder)) => Err(Error::refused(format!(
                "{holder} holds {}, and two of us must not share one state root; stop it first with `the-loop stop`",
                engine.layout().pidfile(*service).display()
            ))),
        }
    }

    fn held(&self, services: &[Service]) -> Vec<Held> {
        self.before.iter().filter(|(service, _)| services.contains(service)).cloned().collect()
    }

    fn start(&self, services: &[Service], running: &[Held]) -> Result<Vec<Row>> {
        let config = self.engine.config();
        let wanted: Vec<_> =
            services.iter().copied().filter(|service| config.runs_as_daemon(*service)).collect();
        let excuses = match &self.units {
            Some(units) => {
                managed::start(self.engine, units, &wanted).map(|()| report::Excuses::new())?
            }
            None => direct::start(self.engine, &wanted)?,
        };
        Ok(report::started(self.engine, services, running, &excuses, self.began))
    }

    fn stop(&self, services: &[Service]) -> Result<Vec<Row>> {
        if let Some(units) = &self.units {
            managed::stop(units, services)?;
        }
        // Under systemd too, for whatever was started before the units or by hand.
        let excuses = direct::stop(self.engine, &holders(self.engine, services)?);
        let rows = report::stopped(self.engine, services, &self.before, &excuses);
        let config = self.engine.config();
        for row in rows
            .iter()
            .filter(|row| row.outcome != Outcome::Failed && config.runs_as_daemon(row.service))
        {
            record::stopped(self.engine, row.service);
        }
        Ok(rows)
    }

    fn report(&self, services: Vec<Row>, standing: Result<standing::Report>) -> Report {
        let ok = standing.as_ref().is_ok_and(|standing| standing.ok)
            && services.iter().all(|row| !row.outcome.is_failure());
        Report { target: self.units.as_ref().map(|units| units.target()), services, standing, ok }
    }
}

/// The daemons that hold these services' locks. A run of cron's is no daemon, and ends by itself.
fn holders(engine: &Engine, services: &[Service]) -> Result<Vec<Held>> {
    let config = engine.config();
    let mut held = Vec::new();
    for &service in services {
        let holder = Holder::of(&engine.layout().pidfile(service))?;
        held.extend(
            holder
                .filter(|holder| !config.is_cron_job(service) || holder.stranger().is_some())
                .map(|holder| (service, holder)),
        );
    }
    Ok(held)
}

/// If they can't be listed, starting them says so, and the services start all the same.
fn standing_up(engine: &Engine) -> Vec<String> {
    standing::list(engine)
        .unwrap_or_default()
        .into_iter()
        .filter(|session| session.running)
        .map(|session| session.name)
        .collect()
}

/// The boot unit may have got there first, on this command's behalf.
fn start_standing(engine: &Engine, was_up: &[String]) -> Result<standing::Report> {
    let mut report = standing::start_auto(engine)?;
    for change in &mut report.sessions {
        if change.outcome == standing::Outcome::AlreadyRunning
            && !was_up.contains(&change.session.name)
        {
            change.outcome = standing::Outcome::Started;
        }
    }
    Ok(report)
}
