//! The six programs, which are installed side by side.

use std::path::PathBuf;
use std::process::Command;

use crate::config::{CONFIG_VARIABLE, Config};
use crate::model::{Context, Error, Result};
use crate::sys::process;

pub fn folder() -> Result<PathBuf> {
    let own = std::env::current_exe().context(|| "find this program's folder")?;
    Ok(own.parent().unwrap_or(&own).to_owned())
}

/// One of them, bound to this config whatever folder it starts in.
pub fn command(name: &str, config: &Config) -> Result<Command> {
    let mut command = process::command(folder()?.join(name));
    command.env(CONFIG_VARIABLE, &config.path).current_dir("/");
    Ok(command)
}

/// A daemon is given its config by name, and a named config must exist.
pub fn require_config(config: &Config) -> Result<()> {
    if config.exists {
        return Ok(());
    }
    Err(Error::config(format!(
        "there is no config at {}; create it with `the-loop init OWNER/REPO`",
        config.path.display()
    )))
}
