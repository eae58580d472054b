//! Running a command in a unit of its own, free of the limits on a daemon's unit.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::process::Command;
use std::time::Duration;

use super::current::{UNIT_VARIABLE, own_unit};
use super::manager::tool;
use crate::config::CONFIG_VARIABLE;
use crate::model::Result;
use crate::sys::process::{self, Output};

const START_DEADLINE: Duration = Duration::from_secs(10);

/// Like [`process::run`], for git, setup commands and hooks, which a daemon's limits would break.
/// Its arguments, directory and `env`/`env_remove` calls carry over; `env_clear` does not.
pub fn unconfined(command: &mut Command, input: &[u8], deadline: Duration) -> Result<Output> {
    let mut wrapper = unconfining(command, None, deadline);
    process::run(wrapper.as_mut().unwrap_or(command), input, deadline)
}

/// What runs the command in a unit of its own and waits for it; `None` outside a daemon's unit.
pub fn unconfining(command: &Command, unit: Option<&str>, deadline: Duration) -> Option<Command> {
    let daemon = own_unit()?;
    Some(in_own_unit(command, |wrapper| {
        wrapper.args(unit.map(|unit| format!("--unit={unit}")));
        // Killing `systemd-run` leaves its unit running, so the unit has its own ends.
        wrapper.args(["--wait", "--pipe", "--property=TimeoutStopSec=2"]);
        wrapper.arg(format!("--property=RuntimeMaxSec={}", deadline.as_secs() + 1));
        wrapper.arg(format!("--property=BindsTo={daemon}"));
    }))
}

/// Starts a command that outlives the caller's unit. Its output goes to the journal.
pub fn detach(command: &Command) -> Result<()> {
    let output = process::run(&mut in_own_unit(command, |_| {}), b"", START_DEADLINE)?;
    output.success("systemd-run").map(drop)
}

fn in_own_unit(command: &Command, options: impl FnOnce(&mut Command)) -> Command {
    let mut wrapper = tool("systemd-run");
    wrapper.args(["--quiet", "--collect", "--service-type=exec"]);
    // Unless told otherwise, the journal describes the unit by its whole command line.
    wrapper.arg(joined("--description=the-loop: ", command.get_program()));
    options(&mut wrapper);
    if let Some(dir) = command.get_current_dir() {
        wrapper.arg(joined("--working-directory=", dir.as_os_str()));
    }
    let set_by_caller = |name: &str| command.get_envs().any(|(set, _)| set == name);
    for name in ["PATH", CONFIG_VARIABLE] {
        if std::env::var_os(name).is_some() && !set_by_caller(name) {
            wrapper.arg(format!("--setenv={name}"));
        }
    }
    for (name, value) in command.get_envs().filter(|(name, _)| *name != UNIT_VARIABLE) {
        // A bare name takes its value from the wrapper's environment, which keeps it out of argv.
        match value {
            Some(value) => wrapper.env(name, value).arg(joined("--setenv=", name)),
            None => wrapper.arg(joined("--property=UnsetEnvironment=", name)),
        };
    }
    wrapper.arg("--").arg(command.get_program()).args(command.get_args().map(literal));
    wrapper
}

fn joined(option: &str, value: &OsStr) -> OsString {
    [OsStr::new(option), value].into_iter().collect()
}

/// The manager expands `$NAME` in arguments, and reads `$$` as a dollar sign.
pub(super) fn literal(argument: &OsStr) -> OsString {
    let pieces: Vec<&[u8]> = argument.as_bytes().split(|byte| *byte == b'$').collect();
    OsString::from_vec(pieces.join(&b"$$"[..]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_stay_out_of_argv_and_arguments_stay_literal() {
        let mut git = Command::new("git");
        git.args(["commit", "-m", "costs ${PRICE}"])
            .env("SECRET", "hunter2")
            .env_remove("GH_TOKEN");
        let wrapper = in_own_unit(&git, |_| {});
        let argv: Vec<_> = wrapper.get_args().map(|argument| argument.to_str().unwrap()).collect();
        assert!(argv.ends_with(&["--", "git", "commit", "-m", "costs $${PRICE}"]), "{argv:?}");
        assert!(argv.contains(&"--setenv=SECRET"));
        assert!(argv.contains(&"--property=UnsetEnvironment=GH_TOKEN"));
        assert!(!argv.concat().contains("hunter2"));
    }
}
