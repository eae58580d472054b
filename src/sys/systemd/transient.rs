//! Running a command in a unit of its own, free of the limits on a daemon's unit.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::io::{self, Write};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use tempfile::NamedTempFile;

use super::current::{UNIT_VARIABLE, own_unit};
use super::manager::{runtime_dir, tool};
use crate::config::{CONFIG_VARIABLE, NETWORK_VARIABLES};
use crate::model::{Context, Result};
use crate::store::leftovers;
use crate::sys::process::{self, Output};

const START_DEADLINE: Duration = Duration::from_secs(10);
const ENVIRONMENT_FILE: &str = "the-loop-env-";

/// Like [`process::run`], for git, setup commands and hooks, which a daemon's limits would break.
/// Its arguments, directory and `env`/`env_remove` calls carry over; `env_clear` does not.
pub fn unconfined(command: &mut Command, input: &[u8], deadline: Duration) -> Result<Output> {
    match unconfining(command, None, deadline)? {
        Some(mut wrapper) => process::run(&mut wrapper.command, input, deadline),
        None => process::run(command, input, deadline),
    }
}

/// The same from any process, for a command that must meet what a daemon's would.
pub fn apart(command: &mut Command, input: &[u8], deadline: Duration) -> Result<Output> {
    let options = |wrapper: &mut Command| {
        wrapper.args(["--wait", "--pipe"]);
        wrapper.arg(format!("--property=RuntimeMaxSec={}", deadline.as_secs() + 1));
    };
    process::run(&mut in_own_unit(command, &runtime_dir(), options)?.command, input, deadline)
}

/// A call of `systemd-run`. It must be kept until its unit has started.
pub struct Wrapper {
    pub command: Command,
    _variables: NamedTempFile,
}

/// What runs the command in a unit of its own and waits for it; `None` outside a daemon's unit.
pub fn unconfining(
    command: &Command,
    unit: Option<&str>,
    deadline: Duration,
) -> Result<Option<Wrapper>> {
    let Some(daemon) = own_unit() else {
        return Ok(None);
    };
    let options = |wrapper: &mut Command| {
        wrapper.args(unit.map(|unit| format!("--unit={unit}")));
        // Killing `systemd-run` leaves its unit running, so the unit has its own ends.
        wrapper.args(["--wait", "--pipe", "--property=TimeoutStopSec=2"]);
        wrapper.arg(format!("--property=RuntimeMaxSec={}", deadline.as_secs() + 1));
        wrapper.arg(format!("--property=BindsTo={daemon}"));
    };
    in_own_unit(command, &runtime_dir(), options).map(Some)
}

/// Starts a command that outlives the caller's unit. Its output goes to the journal.
pub fn detach(command: &Command) -> Result<()> {
    let mut wrapper = in_own_unit(command, &runtime_dir(), |_| {})?;
    process::run(&mut wrapper.command, b"", START_DEADLINE)?.success("systemd-run").map(drop)
}

fn in_own_unit(
    command: &Command,
    scratch: &Path,
    options: impl FnOnce(&mut Command),
) -> Result<Wrapper> {
    let mut wrapper = tool("systemd-run");
    wrapper.args(["--quiet", "--collect", "--service-type=exec"]);
    // Unless told otherwise, the journal describes the unit by its whole command line.
    wrapper.arg(joined("--description=the-loop: ", command.get_program()));
    options(&mut wrapper);
    if let Some(dir) = command.get_current_dir() {
        wrapper.arg(joined("--working-directory=", dir.as_os_str()));
    }
    let mut variables: BTreeMap<_, _> =
        std::env::vars_os().filter(|(name, _)| is_handed_on(name)).collect();
    for (name, value) in command.get_envs().filter(|(name, _)| *name != UNIT_VARIABLE) {
        if let Some(value) = value {
            variables.insert(name.into(), value.into());
        } else {
            variables.remove(name);
            wrapper.arg(joined("--property=UnsetEnvironment=", name));
        }
    }
    // `systemd-run` looks the program up itself.
    wrapper.envs(variables.get_key_value(OsStr::new("PATH")));
    let file = environment_file(&variables, scratch)
        .context(|| format!("write a command's variables in {}", scratch.display()))?;
    wrapper.arg(joined("--property=EnvironmentFile=", file.path().as_os_str()));
    wrapper.arg("--").arg(command.get_program()).args(command.get_args().map(literal));
    Ok(Wrapper { command: wrapper, _variables: file })
}

/// A new unit starts from the manager's environment, which lacks what ours was given.
fn is_handed_on(name: &OsStr) -> bool {
    let name = name.to_str().unwrap_or_default();
    ["PATH", CONFIG_VARIABLE, "SSH_AUTH_SOCK"].contains(&name)
        || NETWORK_VARIABLES.contains(&name)
        || name.starts_with("GIT_")
}

/// Values may be secret, so they stay out of argv. `--setenv=NAME` would do that too, but only
/// from systemd 250 on.
fn environment_file(
    variables: &BTreeMap<OsString, OsString>,
    folder: &Path,
) -> io::Result<NamedTempFile> {
    let mut text = Vec::new();
    for (name, value) in variables {
        text.extend([name.as_bytes(), b"=\""].concat());
        for &byte in value.as_bytes() {
            text.extend(b"\"\\`$".contains(&byte).then_some(b'\\'));
            text.push(byte);
        }
        text.extend(b"\"\n");
    }
    let mut file = NamedTempFile::with_prefix_in(ENVIRONMENT_FILE, folder)?;
    file.write_all(&text).map(|()| file)
}

/// Removes those that a kill left. A unit reads its file as it starts, so an old one is of no use.
pub fn remove_old_environment_files() -> Result<()> {
    let folder = runtime_dir();
    // After `su`, the variable may name the folder of another user.
    let is_ours = folder.metadata().is_ok_and(|it| it.uid() == rustix::process::geteuid().as_raw());
    if is_ours { leftovers::remove_in(&folder, &[ENVIRONMENT_FILE]) } else { Ok(()) }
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
        let scratch = tempfile::tempdir().unwrap();
        let wrapper = in_own_unit(&git, scratch.path(), |_| {}).unwrap();
        let argv: Vec<_> =
            wrapper.command.get_args().map(|argument| argument.to_str().unwrap()).collect();
        assert!(argv.ends_with(&["--", "git", "commit", "-m", "costs $${PRICE}"]), "{argv:?}");
        assert!(!argv.concat().contains("--setenv"), "systemd 249 takes no bare name");
        let file = argv.iter().find_map(|it| it.strip_prefix("--property=EnvironmentFile="));
        assert!(std::fs::read_to_string(file.unwrap()).unwrap().contains("SECRET=\"hunter2\"\n"));
        assert!(argv.contains(&"--property=UnsetEnvironment=GH_TOKEN"));
        assert!(!argv.concat().contains("hunter2"));
    }
}
