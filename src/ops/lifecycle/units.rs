//! Installing the units and removing them, and what two of them run.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::Command;

pub use super::unit_files::outdated;
use super::unit_files::{refresh, write};
use super::{managed, programs};
use crate::adapters::tmux;
use crate::config::Config;
use crate::config::edit::HIDDEN;
use crate::core::access::{self, Right};
use crate::core::engine::Engine;
use crate::core::standing;
use crate::model::{Caller, Error, Result, Service};
use crate::ops::last_good;
use crate::store::file;
use crate::sys::systemd::{self, Setting, UnitFile, UnitNames, Units, systemctl};

const SYSTEM_PATH: [&str; 3] = ["/usr/local/bin", "/usr/bin", "/bin"];

pub struct Installed {
    pub folder: PathBuf,
    pub target: String,
    /// The units that were new or different.
    pub written: Vec<String>,
    pub lingering: bool,
    /// Secrets that this shell has and the units won't.
    pub unseen_secrets: Vec<String>,
}

/// The units as `install` would write them, but for a proxy's user and password.
pub fn print(config: &Config) -> Result<Vec<UnitFile>> {
    let mut network = config.inherited_network_variables();
    for (name, value) in &mut network {
        if let Some((login, host)) = value.rsplit_once('@')
            && name.to_ascii_uppercase().ends_with("_PROXY")
        {
            let scheme = login.find("://").map_or("", |at| &login[..at + 3]);
            *value = format!("{scheme}{HIDDEN}@{host}");
        }
    }
    render(config, network)
}

/// Nothing of the env file goes into a unit, where it would outlive its line.
fn render(config: &Config, network: BTreeMap<String, String>) -> Result<Vec<UnitFile>> {
    let programs = programs::folder()?;
    let path = search_path(&programs);
    let setting = Setting { config: config.path.clone(), programs, path, network };
    systemd::render(config, &UnitNames::of_instance(&config.instance.name), &setting)
}

/// A unit's own PATH lacks `~/.local/bin` and the like, so the units get this shell's.
fn search_path(programs: &std::path::Path) -> String {
    let (inherited, programs) =
        (std::env::var("PATH").unwrap_or_default(), programs.to_string_lossy());
    let mut folders = Vec::new();
    for folder in inherited.split(':').chain([&*programs]).chain(SYSTEM_PATH) {
        if folder.starts_with('/') && !folders.contains(&folder) {
            folders.push(folder);
        }
    }
    folders.join(":")
}

/// Writes and enables the units. It starts nothing, and a second run changes nothing.
pub fn install(engine: &Engine, caller: &Caller) -> Result<Installed> {
    access::require(&engine.config(), caller, Right::Work)?;
    let config = engine.config();
    programs::require_config(&config)?;
    systemd::reach_manager()?;
    let names = UnitNames::of_instance(&config.instance.name);
    // Units whose config is gone can never run again, so they may be replaced.
    if let Some(other) =
        Units::of_other_config(&config)?.filter(|other| other.setting.config.exists())
    {
        return Err(Error::refused(format!(
            "{} already runs {}; give this config an instance.name of its own, or uninstall those units first",
            names.target(),
            other.setting.config.display()
        )));
    }
    if Units::installed(&config)?.is_some_and(|renamed| *renamed != names) {
        uninstall(engine, caller)?;
    }
    let written = write(&config, &names, &render(&config, config.inherited_network_variables())?)?;
    systemctl(&["enable"], &[names.target()])?;
    last_good::remember_config(&engine.config())?;
    Ok(Installed {
        folder: Units::folder()?,
        target: names.target(),
        written,
        lingering: systemd::lingers(),
        unseen_secrets: unseen_secrets(&config),
    })
}

fn unseen_secrets(config: &Config) -> Vec<String> {
    let in_file = config.env_file_names();
    let only_here = |name: &&String| {
        std::env::var_os(name).is_some_and(|value| !value.is_empty()) && !in_file.contains(*name)
    };
    config.credential_names().iter().filter(only_here).cloned().collect()
}

/// Stops and removes this config's units, and returns their names. The agents' tmux goes on.
pub fn uninstall(engine: &Engine, caller: &Caller) -> Result<Vec<String>> {
    access::require(&engine.config(), caller, Right::Work)?;
    let config = engine.config();
    let Some(units) = Units::installed(&config)? else {
        return Ok(Vec::new());
    };
    // Without a manager nothing runs, and removing the files is all there is to do.
    let has_manager = systemd::reach_manager().is_ok();
    if has_manager {
        managed::stop_target(&units)?;
        managed::stop(&units, &Service::ALL)?;
    }
    let folder = Units::folder()?;
    file::remove(&folder.join("default.target.wants").join(units.target()))?;
    let mut names: Vec<_> = systemd::render(&config, &units, &units.setting)?
        .into_iter()
        .map(|unit| unit.name)
        .collect();
    // It stays behind when a member leaves its cluster.
    let cluster = units.service(Service::Cluster);
    if !names.contains(&cluster) && folder.join(&cluster).exists() {
        names.push(cluster);
    }
    names.iter().try_for_each(|name| file::remove(&folder.join(name)))?;
    if has_manager {
        systemctl(&["daemon-reload"], &[])?;
    }
    Ok(names)
}

/// What the tmux unit runs.
pub fn tmux_server(engine: &Engine) -> Result<Command> {
    tmux::foreground_server(&engine.config())
}

/// What the boot unit does each time the target starts.
pub fn boot(engine: &Engine) -> Result<standing::Report> {
    let config = engine.config();
    if let Some(units) = Units::installed(&config)?
        && refresh(&config, &units)?
    {
        let wanted = Service::ALL.into_iter().filter(|service| config.runs_as_daemon(*service));
        let wanted: Vec<_> = wanted.flat_map(|service| units.to_start(service)).collect();
        if !wanted.is_empty() {
            systemctl(&["start", "--no-block"], &wanted)?;
        }
    }
    standing::start_auto(engine)
}
