//! Keeping the unit files in step with the config.

use crate::config::Config;
use crate::model::{Result, Service};
use crate::store::file;
use crate::sys::systemd::{self, UnitFile, UnitNames, Units, systemctl};

/// The installed units that differ from what this release would write for the config as it is now.
pub fn outdated(config: &Config, units: &Units) -> Result<Vec<UnitFile>> {
    differing(&systemd::render(config, units, &units.setting)?)
}

fn differing(wanted: &[UnitFile]) -> Result<Vec<UnitFile>> {
    let folder = Units::folder()?;
    let mut differing = Vec::new();
    for unit in wanted {
        if file::read(&folder.join(&unit.name))?.as_deref() != Some(unit.text.as_bytes()) {
            differing.push(unit.clone());
        }
    }
    Ok(differing)
}

/// Rewrites what is out of date, and says whether anything was.
pub fn refresh(config: &Config, units: &Units) -> Result<bool> {
    Ok(!write(config, units, &outdated(config, units)?)?.is_empty())
}

pub fn write(config: &Config, names: &UnitNames, wanted: &[UnitFile]) -> Result<Vec<String>> {
    let folder = Units::folder()?;
    let changed = differing(wanted)?;
    if changed.is_empty() {
        return Ok(Vec::new());
    }
    // The package's units are in another folder, and may be running already.
    let is_update = folder.join(names.target()).exists() || Units::installed(config)?.is_some();
    changed
        .iter()
        .try_for_each(|unit| file::write(&folder.join(&unit.name), unit.text.as_bytes()))?;
    systemctl(&["daemon-reload"], &[])?;
    let written: Vec<_> = changed.into_iter().map(|unit| unit.name).collect();
    if is_update {
        // A socket keeps its old address until it is started anew.
        let (kept, dropped): (Vec<_>, Vec<_>) =
            Service::ALL.into_iter().partition(|service| config.runs_as_daemon(*service));
        let moved: Vec<_> = kept
            .into_iter()
            .filter_map(|service| names.socket(service))
            .filter(|socket| written.contains(socket))
            .collect();
        let exists =
            |it: &Service| it.is_always_listed() || folder.join(names.service(*it)).exists();
        let dropped: Vec<_> =
            dropped.into_iter().filter(exists).flat_map(|service| names.all_of(service)).collect();
        for (verb, units) in [("stop", dropped), ("try-restart", moved)] {
            if !units.is_empty() {
                systemctl(&[verb], &units)?;
            }
        }
    }
    Ok(written)
}
