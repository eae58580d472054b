//! A copy of the config that says where alerts go, for when the real one no longer loads.

use std::path::Path;

use super::settings::are_on;
use crate::config::{Config, ConfigSource, Layout};
use crate::model::Result;
use crate::store::file;

pub fn remember_config(config: &Config) -> Result<()> {
    let copy = config.layout.last_good_config();
    let kept = file::read(&copy)?;
    let current = file::read(&config.path)?.filter(|_| are_on(config));
    match current {
        _ if current == kept || config.changed_on_disk() => Ok(()),
        Some(bytes) => file::write(&copy, &bytes),
        None => file::remove(&copy),
    }
}

/// The config as it last loaded, if it sent alerts anywhere.
pub fn last_good_config(source: &ConfigSource, state_root: &Path) -> Result<Option<Config>> {
    let kept = file::read(&Layout::new(state_root).last_good_config())?;
    let loaded = kept.map(|bytes| Config::from_bytes(source, Some(&bytes)));
    Ok(loaded.transpose()?)
}
