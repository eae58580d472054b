//! A copy of the config that the daemons last took up, for when the real one no longer loads, or
//! no longer names their state root.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use crate::config::{self, Config, ConfigSource, Layout, resolved};
use crate::model::{Error, Result, Service, digest};
use crate::store::file;
use crate::store::lock::Lock;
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
    // The copy is under the state root, which a broken config no longer names.
    let root = noted_root(source)?.or_else(systemd::last_root);
    root.as_deref().or(usual_root(source)).map_or(Ok(None), |root| copy_under(root, source))
}

/// The fault may be in the env file, of which no copy is kept.
fn copy_under(root: &Path, source: &ConfigSource) -> Result<Option<Config>> {
    let kept = file::read(&Layout::new(root).last_good_config())?;
    let config = kept.map(|bytes| Config::salvaged(source, &bytes)).transpose()?;
    Ok(config.filter(|config| resolved(config.layout.root()) == resolved(root)))
}

/// The config of daemons that still run under another root than `current` names.
fn left_behind(current: &Config) -> Result<Option<Config>> {
    let (source, noted) = (current.source(), noted_root(current.source())?);
    let has_moved = |root: &&Path| resolved(root) != resolved(current.layout.root());
    let Some(root) = noted.as_deref().or(usual_root(source)).filter(has_moved) else {
        return Ok(None);
    };
    let runs = |config: &Config| {
        let is_held =
            |service| matches!(Lock::holder(&config.layout.pidfile(service)), Ok(Some(_)));
        Service::ALL.into_iter().any(is_held)
    };
    Ok(copy_under(root, source)?.filter(runs))
}

fn moved(last: &Config, current: &Config) -> Error {
    Error::config(format!(
        "{}: state.root is now {}, but the daemons run on {}; change it back, or run \
         `the-loop stop` and `the-loop start`",
        current.path.display(),
        current.layout.root().display(),
        last.layout.root().display(),
    ))
}

/// The config, or else the last good one and why that had to do.
pub fn current_or_last(source: &ConfigSource) -> Result<(Config, Option<Error>)> {
    match Config::load(source) {
        Ok(config) => Ok(match left_behind(&config) {
            Ok(Some(last)) => {
                let fault = moved(&last, &config);
                (last, Some(fault))
            }
            // A copy that can't be used is no fault of a config that loads.
            Ok(None) | Err(_) => (config, None),
        }),
        // If the copy can't be used either, the real file's fault is the one to mend.
        Err(fault) => match load(source) {
            Ok(Some(config)) => Ok((config, Some(fault))),
            Ok(None) | Err(_) => Err(fault),
        },
    }
}

fn noted_root(source: &ConfigSource) -> Result<Option<PathBuf>> {
    let noted = root_note(source).map_or(Ok(None), |note| file::read(&note))?;
    Ok(noted.map(|root| OsStr::from_bytes(&root).into()))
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
