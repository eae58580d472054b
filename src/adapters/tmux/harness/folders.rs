//! Finding the folders in which a CLI keeps its own state.

use std::path::{Path, PathBuf};

use crate::config::Config;

/// A folder that the agent's environment names by `variable`.
pub fn folder_from(config: &Config, variable: &str) -> Option<PathBuf> {
    let passed = config.session_passthrough().ok().and_then(|mut passed| passed.remove(variable));
    let value = passed.or_else(|| std::env::var(variable).ok());
    value.filter(|value| !value.is_empty()).map(PathBuf::from)
}

pub fn home() -> PathBuf {
    crate::config::home().unwrap_or_else(|| "/".into())
}

/// The entries of a folder that may not exist.
pub fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    entries.map(|entry| entry.path())
}
