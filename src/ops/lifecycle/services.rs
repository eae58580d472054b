//! Starting, stopping and restarting all the services, and the standing sessions with them.

use super::change::Change;
use super::held::STOP_ORDER;
use super::managed;
use super::report::{Outcome, Report};
use crate::core::engine::Engine;
use crate::core::standing;
use crate::model::{Caller, Result, Service};

/// Starts what the config enables, and returns once each part serves or has failed.
pub fn start(engine: &Engine, caller: &Caller) -> Result<Report> {
    let change = Change::to_start(engine, caller)?;
    let was_up = standing_up(engine);
    let services = change.start(&Service::ALL, &change.before)?;
    Ok(change.report(services, start_standing(engine, &was_up)))
}

/// Stops the services and the standing sessions. Work items' agents go on.
pub fn stop(engine: &Engine, caller: &Caller) -> Result<Report> {
    let change = Change::begin(engine, caller)?;
    if let Some(units) = &change.units {
        managed::stop_target(units)?;
    }
    Ok(change.report(change.stop(&STOP_ORDER)?, standing::stop_all(engine)))
}

/// The reports of stopping and of starting. No agent ends, and under systemd no socket closes.
pub fn restart(engine: &Engine, caller: &Caller) -> Result<(Report, Report)> {
    let change = Change::to_start(engine, caller)?;
    let was_up = standing_up(engine);
    let stopped = match &change.units {
        Some(units) => managed::restart(&engine.config(), engine, units, &change.before)?,
        None => change.stop(&STOP_ORDER)?,
    };
    let stuck: Vec<_> = stopped
        .iter()
        .filter(|row| row.outcome == Outcome::Failed)
        .map(|row| row.service)
        .collect();
    let started = change.start(&Service::ALL, &change.held(&stuck))?;
    Ok((
        change.report(stopped, Ok([].into_iter().collect())),
        change.report(started, start_standing(engine, &was_up)),
    ))
}

/// If they can't be listed, starting them says so, and the services start all the same.
fn standing_up(engine: &Engine) -> Vec<String> {
    standing::list_for_certain(engine)
        .unwrap_or_default()
        .into_iter()
        .filter(|session| session.running)
        .map(|session| session.name)
        .collect()
}

/// The boot unit may have got there first, on this command's behalf.
fn start_standing(engine: &Engine, was_up: &[String]) -> Result<standing::Report> {
    let mut report = standing::start_auto(engine)?;
    for row in &mut report.sessions {
        if row.outcome == standing::Outcome::AlreadyRunning && !was_up.contains(&row.session.name) {
            row.outcome = standing::Outcome::Started;
        }
    }
    Ok(report)
}
