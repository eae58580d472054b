//! The installed units, and which config they serve.

use std::path::PathBuf;

use super::manager::systemctl;
use super::names::{BOOT_SUFFIX, PLAIN_PREFIX, UnitNames};
use super::render::Setting;
use crate::config::{Config, home, resolved};
use crate::model::{Error, Result, Service};
use crate::store::file;

/// An installed set of units.
#[derive(Clone, Debug)]
pub struct Units {
    names: UnitNames,
    pub setting: Setting,
    has_cluster: bool,
}

impl std::ops::Deref for Units {
    type Target = UnitNames;

    fn deref(&self) -> &UnitNames {
        &self.names
    }
}

impl Units {
    /// The units that run this config, under whichever name they were installed.
    pub fn installed(config: &Config) -> Result<Option<Self>> {
        Ok(Self::all()?.into_iter().find(|units| units.serve(config)))
    }

    /// The units that have this instance's names but run another config.
    pub fn of_other_config(config: &Config) -> Result<Option<Self>> {
        let ours = UnitNames::of_instance(&config.instance.name);
        Ok(Self::all()?.into_iter().find(|units| units.names == ours && !units.serve(config)))
    }

    /// Where `units install` writes.
    pub fn folder() -> Result<PathBuf> {
        let first = user_folders().into_iter().next();
        first.ok_or_else(|| Error::failed("there is no home folder to keep the units in; set HOME"))
    }

    /// The cluster's unit is written only for a member of one.
    pub fn has(&self, service: Service) -> bool {
        service != Service::Cluster || self.has_cluster
    }

    pub fn start_tmux(&self) -> Result<()> {
        systemctl(&["start"], &[self.tmux()])
    }

    fn serve(&self, config: &Config) -> bool {
        let named = &self.setting.config;
        *named == config.path || resolved(named) == resolved(&config.path)
    }

    fn all() -> Result<Vec<Self>> {
        let mut folders = user_folders();
        // The package's units count once this user has enabled them.
        let enabled =
            |folder: &PathBuf| folder.join("default.target.wants/the-loop.target").read_link().ok();
        let packaged: Vec<_> = folders.iter().filter_map(enabled).collect();
        folders.extend(packaged.iter().filter_map(|target| Some(target.parent()?.to_owned())));
        let mut found: Vec<Self> = Vec::new();
        for folder in &folders {
            for name in file::list(folder)? {
                let prefix = name
                    .strip_suffix(BOOT_SUFFIX)
                    .filter(|prefix| prefix.starts_with(PLAIN_PREFIX));
                let Some(names) = prefix.map(|prefix| UnitNames(prefix.into())) else {
                    continue;
                };
                if found.iter().all(|earlier| earlier.names != names) {
                    let text = file::read(&folder.join(&name))?.unwrap_or_default();
                    let setting = Setting::read(&String::from_utf8_lossy(&text));
                    let cluster = names.service(Service::Cluster);
                    let has_cluster = folders.iter().any(|folder| folder.join(&cluster).exists());
                    found.extend(setting.map(|setting| Self { names, setting, has_cluster }));
                }
            }
        }
        Ok(found)
    }
}

fn user_folders() -> Vec<PathBuf> {
    let chosen =
        std::env::var_os("XDG_CONFIG_HOME").map(PathBuf::from).filter(|dir| dir.is_absolute());
    let bases = chosen.into_iter().chain(home().map(|home| home.join(".config")));
    bases.map(|base| base.join("systemd/user")).collect()
}
