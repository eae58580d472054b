//! The units, their manager and lingering.

use super::finding::{Check, Finding};
use crate::config::{Config, PollMode};
use crate::model::Result;
use crate::ops::lifecycle::{programs, units};
use crate::sys::systemd::{self, Units};

pub(super) const UNITS: Check = Check("units");
const LINGERING: Check = Check("lingering");
pub(super) const INSTALL: &str = "the-loop units install && the-loop restart";
const LINGER: &str = "loginctl enable-linger";

/// Also returns the units, if they are installed and their manager answers.
pub(super) fn check(config: &Config) -> (Option<Units>, Vec<Finding>) {
    let units = match Units::installed(config) {
        Ok(Some(units)) => units,
        Ok(None) => return (None, vec![absent(config)]),
        Err(error) => return (None, vec![UNITS.problem(error, INSTALL)]),
    };
    if let Err(error) = systemd::reach_manager() {
        return (None, vec![UNITS.problem(error, LINGER)]);
    }
    let state = currency(config, &units).unwrap_or_else(|error| UNITS.problem(error, INSTALL));
    let lingering = if systemd::lingers() {
        LINGERING.ok("on: the units start at boot")
    } else {
        LINGERING.warning("off: the units and the agents end when you log out", LINGER)
    };
    (Some(units), vec![state, lingering])
}

fn absent(config: &Config) -> Finding {
    if config.polling.enabled && config.polling.mode == PollMode::Once {
        return UNITS.ok("none, as cron runs the poller; checking in this shell's environment");
    }
    UNITS.warning(
        "none, so nothing restarts a service that dies; checking in this shell's environment",
        "the-loop units install && the-loop start",
    )
}

fn currency(config: &Config, units: &Units) -> Result<Finding> {
    let (theirs, ours) = (&units.setting.programs, programs::folder()?);
    if !theirs.join("the-loop").exists() {
        let detail = format!("they run programs in {}, which are gone", theirs.display());
        return Ok(UNITS.problem(detail, INSTALL));
    }
    if theirs.canonicalize().ok() != ours.canonicalize().ok() {
        let (theirs, ours) = (theirs.display(), ours.display());
        let detail = format!("they run the programs in {theirs}, and this one is in {ours}");
        return Ok(UNITS.warning(detail, INSTALL));
    }
    let outdated = units::outdated(config, units)?;
    if !outdated.is_empty() {
        let names: Vec<_> = outdated.into_iter().map(|unit| unit.name).collect();
        return Ok(UNITS.warning(format!("out of date: {}", names.join(", ")), INSTALL));
    }
    let target = units.target();
    let link = Units::folder()?.join("default.target.wants").join(&target);
    if link.symlink_metadata().is_err() {
        let detail = format!("{target} is disabled, so nothing starts at boot");
        return Ok(UNITS.warning(detail, format!("systemctl --user enable {target}")));
    }
    Ok(UNITS.ok(format!("{target} is up to date; checking in its environment")))
}
