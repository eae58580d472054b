//! A copy of the config that the daemons last took up, for when the real one no longer loads.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use crate::config::{self, Config, ConfigSource, Layout, resolved};
use crate::model::{Error, Result, digest};
use crate::store::file;
use crate::sys::systemd;

pub fn remember_config(config: &Config) -> Result<()> {
    let (copy, root) = (config.layout.last_good_config(), config.layout.root());
    let current = file::read(&config.path)?;
    if config.changed_on_disk() {
        return Ok(());
    }
    let Some(current) = current else {
        return file::remove(&copy);
    };
    keep(&copy, &current)?;
    if let Some(note) = root_note(config.source())
        && (usual_root(config.source()) != Some(root) || note.exists())
        && let Err(error) = keep(&note, root.as_os_str().as_bytes())
    {
        // A home that can't be written is no reason to fail a cycle or an install.
        tracing::warn!("no command will find the last good config: {error}");
    }
    Ok(())
}

fn keep(path: &Path, contents: &[u8]) -> Result<()> {
    match file::read(path)? {
        Some(kept) if kept == contents => Ok(()),
        _ => file::write(path, contents),
    }
}

/// The config as it last loaded, if anything has run on it.
pub fn load(source: &ConfigSource) -> Result<Option<Config>> {
    let Some(root) = last_root(source)? else {
        return Ok(None);
    };
    let kept = file::read(&Layout::new(&root).last_good_config())?;
    let config = kept.map(|bytes| Config::from_bytes(source, Some(&bytes))).transpose()?;
    Ok(config.filter(|config| resolved(config.layout.root()) == resolved(&root)))
}

/// The config, or else the last good one and why that had to do.
pub fn current_or_last(source: &ConfigSource) -> Result<(Config, Option<Error>)> {
    match Config::load(source) {
        Ok(config) => Ok((config, None)),
        // If the copy can't be used either, the real file's fault is the one to mend.
        Err(fault) => match load(source) {
            Ok(Some(config)) => Ok((config, Some(fault))),
            Ok(None) | Err(_) => Err(fault),
        },
    }
}

/// The copy is under the state root, which a broken config no longer names.
fn last_root(source: &ConfigSource) -> Result<Option<PathBuf>> {
    let noted = root_note(source).map_or(Ok(None), |note| file::read(&note))?;
    let noted = noted.map(|root| OsStr::from_bytes(&root).into());
    Ok(noted.or_else(systemd::last_root).or_else(|| usual_root(source).map(Path::to_owned)))
}

/// The root that needs no note: the folder of a config in its usual place.
fn usual_root(source: &ConfigSource) -> Option<&Path> {
    source.path.ends_with(".the-loop/cli-config.yaml").then(|| source.dir())
}

/// By the home folder alone, since units, cron, panes and shells share no other variable.
fn root_note(source: &ConfigSource) -> Option<PathBuf> {
    let name = digest(&resolved(source.dir()).join(source.path.file_name()?).to_string_lossy());
    Some(config::home()?.join(".local/state/the-loop/roots").join(name))
}
