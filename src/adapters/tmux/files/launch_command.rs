//! `launch.json`: what a launch hands to the pane.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

/// How to start the CLI. It travels in a file because tmux limits a command's length, and shows
/// the variables that it is given to anyone who asks.
#[derive(Serialize, Deserialize)]
pub struct LaunchCommand {
    pub program: PathBuf,
    pub args: Vec<String>,
    pub cwd: PathBuf,
    pub unset: BTreeSet<String>,
    pub set: BTreeMap<String, String>,
}

impl LaunchCommand {
    pub fn path(folder: &Path) -> PathBuf {
        folder.join("launch.json")
    }
}
