//! Calls to the user's manager, through `systemctl`, which needs no session bus.

use std::collections::BTreeMap;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Serialize;

use crate::model::{Error, Result};
use crate::sys::process;

/// Longer than any of our units may take to stop and start.
const JOB_DEADLINE: Duration = Duration::from_secs(150);
const QUERY_DEADLINE: Duration = Duration::from_secs(5);

#[derive(Clone, Debug, Default, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct UnitState {
    pub name: String,
    /// As `systemctl` says it: `active`, `activating`, `failed`, `inactive`.
    pub active_state: String,
    pub sub_state: String,
    /// `success`, or how its last run ended.
    pub result: String,
}

impl UnitState {
    pub fn running(name: String) -> Self {
        Self {
            name,
            active_state: "active".into(),
            sub_state: "running".into(),
            result: "success".into(),
        }
    }

    pub fn is_active(&self) -> bool {
        self.active_state == "active"
    }
}

/// Cron sets no `XDG_RUNTIME_DIR`.
pub fn runtime_dir() -> PathBuf {
    let set = std::env::var_os("XDG_RUNTIME_DIR").filter(|dir| !dir.is_empty());
    set.map_or_else(
        || format!("/run/user/{}", rustix::process::getuid().as_raw()).into(),
        PathBuf::from,
    )
}

/// One of systemd's tools, aimed at this user's manager.
pub(super) fn tool(program: &str) -> Command {
    let mut command = process::command(program);
    command.env("XDG_RUNTIME_DIR", runtime_dir()).arg("--user");
    command
}

/// Fails, with the fix, unless this user's manager is running.
pub fn reach_manager() -> Result<()> {
    let socket = runtime_dir().join("systemd/private");
    // The socket's file outlives the manager.
    let connected = UnixStream::connect(&socket);
    connected.map(drop).map_err(|error| unreachable(&format!("{}: {error}", socket.display())))
}

fn unreachable(why: &str) -> Error {
    Error::unavailable(format!(
        "the systemd user manager is not reachable ({why}); keep it running with `loginctl enable-linger`"
    ))
}

/// Runs `systemctl --user VERB… UNIT…` and waits for its jobs. A job that fails is `Failed`, and
/// a manager that can't be reached is `Unavailable`.
pub fn systemctl(verb: &[&str], units: &[String]) -> Result<()> {
    call(verb, units, JOB_DEADLINE).map(drop)
}

fn call(verb: &[&str], units: &[String], deadline: Duration) -> Result<String> {
    reach_manager()?;
    let output = process::run(tool("systemctl").args(verb).args(units), b"", deadline)?;
    output.success(&format!("systemctl --user {}", verb.join(" ")))
}

/// The state of each unit, by name.
pub fn show(units: &[String]) -> Result<BTreeMap<String, UnitState>> {
    let verb = ["show", "--property=Id,LoadState,ActiveState,SubState,Result"];
    Ok(parse(&call(&verb, units, QUERY_DEADLINE)?))
}

fn parse(shown: &str) -> BTreeMap<String, UnitState> {
    let state = |block: &str| {
        let fields: BTreeMap<_, _> =
            block.lines().filter_map(|line| line.split_once('=')).collect();
        let field = |name| fields.get(name).copied().unwrap_or_default().to_owned();
        // `show` describes a unit that it could not load as inactive and successful.
        let result =
            if field("LoadState") == "loaded" { field("Result") } else { field("LoadState") };
        let (active_state, sub_state) = (field("ActiveState"), field("SubState"));
        (field("Id"), UnitState { name: field("Id"), active_state, sub_state, result })
    };
    shown.split("\n\n").map(state).collect()
}

/// Whether the manager starts at boot and stays after the last logout.
pub fn lingers() -> bool {
    let user = process::run(process::command("id").arg("-un"), b"", QUERY_DEADLINE);
    let user = user.and_then(|output| output.success("id"));
    user.is_ok_and(|user| Path::new("/var/lib/systemd/linger").join(user.trim()).exists())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_unit_that_is_not_loaded_does_not_read_as_successful() {
        let states = parse(
            "Result=signal\nId=a.service\nLoadState=loaded\nActiveState=activating\nSubState=auto-restart\n\n\
             Result=success\nId=b.service\nLoadState=not-found\nActiveState=inactive\nSubState=dead\n",
        );
        assert_eq!(states["a.service"].sub_state, "auto-restart");
        assert_eq!(states["a.service"].result, "signal");
        assert_eq!(states["b.service"].result, "not-found");
    }
}
