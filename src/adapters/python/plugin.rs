//! Its Claude Code plugin, which stays enabled in every session when the package is removed.

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::config::home;
use crate::model::Result;
use crate::store::file;

pub const PLUGIN: &str = "the-loop@the-loop";

/// Where it enables the plugin for the user.
pub fn claude_settings() -> Option<PathBuf> {
    let chosen = std::env::var_os("CLAUDE_CONFIG_DIR").filter(|folder| !folder.is_empty());
    let folder = chosen.map(PathBuf::from).or_else(|| Some(home()?.join(".claude")))?;
    Some(folder.join("settings.json"))
}

pub fn enables_plugin(settings: &Path) -> Result<bool> {
    Ok(file::read_json::<Value>(settings)?.is_some_and(|it| it["enabledPlugins"][PLUGIN] == true))
}
