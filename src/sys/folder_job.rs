//! A long command that writes to one folder. It can be cancelled, and if whoever started it
//! dies, the next owner of the folder can find it and end it.
//!
//! Nothing is recorded. The job carries the folder's tag itself: in the command line of a shell
//! that lives exactly as long as it does, and under systemd in the name of its unit. So a reused
//! pid is never taken for it, nor is what a finished job left running.

use std::ffi::OsStr;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use super::process::{self, Output};
use super::process_group;
use super::systemd::{self, Units};
use crate::config::Config;
use crate::model::{Context, Result, digest, nonce};

/// Stays until the command has ended, SIGTERM or not.
const SHELL: &str = r#"trap : TERM; "$@"; exit"#;

fn tag(folder: &Path) -> String {
    format!("the-loop-job-{}", &digest(&folder.to_string_lossy())[..16])
}

/// Like [`systemd::unconfined`]. The caller holds the folder's lock.
pub fn run(
    folder: &Path,
    command: &Command,
    input: &[u8],
    deadline: Duration,
    is_cancelled: &dyn Fn() -> bool,
) -> Result<Output> {
    process::unless_cancelled(is_cancelled)?;
    let tag = tag(folder);
    let mut shell = in_shell(SHELL, tag.as_ref(), command);
    let unit = format!("{tag}-{}.service", nonce());
    let Some(mut wrapper) = systemd::unconfining(&shell, Some(&unit), deadline)? else {
        return process::run_cancellable(&mut shell, input, deadline, is_cancelled);
    };
    let outcome = process::run_cancellable(&mut wrapper.command, input, deadline, is_cancelled);
    if outcome.is_err() {
        stop_units(&tag)?;
    }
    outcome
}

/// Ends the folder's jobs and waits for them. The caller has just taken the folder's lock, so
/// any that still runs has lost its owner.
pub fn end_leftovers(config: &Config, folder: &Path) -> Result<()> {
    let tag = tag(folder);
    let end = || {
        let may_have_units = systemd::own_unit().is_some()
            || (Units::installed(config)?.is_some() && systemd::reach_manager().is_ok());
        if may_have_units {
            stop_units(&tag)?;
        }
        let groups = process_group::led_by(&["sh", "-c", SHELL, &tag])?;
        groups.into_iter().try_for_each(process_group::end)
    };
    end().context(|| format!("end what still runs in {}", folder.display()))
}

/// Whether any process works in the folder, a job or not.
pub fn is_in_use(folder: &Path) -> Result<bool> {
    process_group::works_in("", &[folder.to_owned()])
}

fn stop_units(tag: &str) -> Result<()> {
    systemd::systemctl(&["stop"], &[format!("{tag}-*.service")])
}

/// A script that has `name` as `$0`, the command as `$@`, and its folder and variables.
pub fn in_shell(script: &str, name: &OsStr, command: &Command) -> Command {
    let mut shell = Command::new("sh");
    shell.args(["-c", script]).arg(name).arg(command.get_program()).args(command.get_args());
    if let Some(dir) = command.get_current_dir() {
        shell.current_dir(dir);
    }
    for (name, value) in command.get_envs() {
        match value {
            Some(value) => shell.env(name, value),
            None => shell.env_remove(name),
        };
    }
    shell
}
