//! Reads and saves the config file on behalf of the API and the CLI.

use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use crate::config::{ConfigSource, edit, resolved, text};
use crate::core::access::{self, Right};
use crate::core::engine::Engine;
use crate::model::{Caller, Event, Result};
use crate::store::file::{self, absent_is_none, io_error};
use crate::store::lock::Lock;

/// Keys that a process reads once, when it starts.
const READ_AT_START: [&str; 14] = [
    "eventLog",
    "instance.name",
    "polling.mode",
    "routing.registryDir",
    "service.enabled",
    "service.exposed",
    "service.host",
    "service.hostIngresses",
    "service.mcp",
    "service.port",
    "state.root",
    "webhooks.ghWebhook.host",
    "webhooks.ghWebhook.pidfile",
    "webhooks.ghWebhook.port",
];

#[derive(Debug, Serialize, JsonSchema)]
pub struct ConfigFile {
    pub path: PathBuf,
    pub exists: bool,
    /// The file's `version`, or empty.
    pub version: String,
    /// The file as written, without defaults. Values that may hold a secret read `(hidden)`.
    pub config: Value,
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Saved {
    pub path: PathBuf,
    pub exists: bool,
    /// The dotted keys whose values differ now.
    pub changed: Vec<String>,
    /// Those of them that take effect at the next restart.
    pub restart_required: Vec<String>,
    pub written: bool,
    pub config: Value,
}

pub fn read(engine: &Engine) -> Result<ConfigFile> {
    let source = engine.config().source().clone();
    let bytes = contents(&source)?;
    let mut config = edit::document(&source, bytes.as_deref().unwrap_or_default())?;
    edit::hide_secrets(&mut config);
    let version = config["version"].as_str().unwrap_or_default().to_string();
    Ok(ConfigFile { path: source.path, exists: bytes.is_some(), version, config })
}

/// Merges a sparse patch into the file, keeping its comments. An invalid one changes nothing.
pub fn save(engine: &Engine, caller: &Caller, patch: &Value) -> Result<Saved> {
    update(engine, caller, |_| Ok(patch.clone()))
}

/// As [`save`], for a patch that depends on the file: no other save can come in between.
pub fn update(
    engine: &Engine,
    caller: &Caller,
    patch_for: impl FnOnce(&Value) -> Result<Value>,
) -> Result<Saved> {
    access::require(&engine.config(), caller, Right::Work)?;
    let source = engine.config().source().clone();
    let _saving = Lock::acquire(&engine.layout().lock("config"), Duration::from_secs(10))?;
    let old = contents(&source)?;
    let bytes = old.as_deref().unwrap_or_default();
    let mut patched = edit::apply(&source, bytes, &patch_for(&edit::document(&source, bytes)?)?)?;
    let written = !patched.changed.is_empty();
    if written {
        replace(&source, &patched.text)?;
        engine.emit(Event::info("config.updated").with("changed", &patched.changed));
        engine.reload();
    }
    edit::hide_secrets(&mut patched.document);
    Ok(Saved {
        path: source.path,
        exists: written || old.is_some(),
        restart_required: patched
            .changed
            .iter()
            .filter(|key| is_read_at_start(key))
            .cloned()
            .collect(),
        changed: patched.changed,
        written,
        config: patched.document,
    })
}

fn contents(source: &ConfigSource) -> Result<Option<Vec<u8>>> {
    text::read(&source.path).map_err(|error| io_error("read", &source.path, &error))
}

/// Writes through a link, as into a dotfiles repository, and keeps the file's mode.
fn replace(source: &ConfigSource, text: &str) -> Result<()> {
    let path = resolved(&source.path);
    let old =
        absent_is_none(fs::metadata(&path)).map_err(|error| io_error("read", &path, &error))?;
    file::write(&path, text.as_bytes())?;
    let restored = old.map_or(Ok(()), |old| fs::set_permissions(&path, old.permissions()));
    restored.map_err(|error| io_error("set the mode of", &path, &error))
}

fn is_read_at_start(key: &str) -> bool {
    let holds = |outer: &str, inner: &str| format!("{inner}.").starts_with(&format!("{outer}."));
    READ_AT_START.iter().any(|known| holds(known, key) || holds(key, known))
}
