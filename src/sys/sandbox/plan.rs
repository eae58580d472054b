//! What the processes of a sandbox tell each other.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::mounts::Mount;
use crate::model::{Context, Error, Result, Target};
use crate::sys::process;

/// The read-only folder, inside, that holds what the-loop provides.
pub const OWN_FILES: &str = "/run/the-loop";
/// The CLI, inside.
pub const THE_LOOP: &str = "/run/the-loop/bin/the-loop";
pub(super) const ENTRY_FILE: &str = "/run/the-loop/entry.json";

/// Whether this process runs in an agent's sandbox.
pub fn is_inside() -> bool {
    Path::new(ENTRY_FILE).exists()
}

/// All that the host needs. It holds secrets, so it travels in a variable and never in an argument.
#[derive(Serialize, Deserialize)]
pub struct Plan {
    pub(super) bubblewrap: PathBuf,
    pub(super) mounts: Vec<Mount>,
    /// Files that exist only inside, by path. They can be read and run.
    #[serde(default)]
    pub(super) files: BTreeMap<String, String>,
    pub(super) cwd: PathBuf,
    /// The whole environment inside, but for the terminal's and the locale's variables.
    pub variables: BTreeMap<String, String>,
    /// What those who serve the socket get, and the agent doesn't.
    pub(super) outer_variables: BTreeMap<String, String>,
    pub(super) peer: Peer,
    pub(super) entry: Entry,
}

/// Who is at the other end of a socket. A host outlives upgrades, so a new field needs a default.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Peer {
    pub owner: Target,
    /// Its checkout, or a standing session's folder.
    pub folder: PathBuf,
    /// Where its hooks are noted. Only an agent's own CLI has any.
    pub hook_folder: Option<PathBuf>,
}

/// What is done inside before the command starts.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Entry {
    pub home: Vec<(PathBuf, HomeEntry)>,
    /// Whether this is the agent's own start. Any other sandbox replaces nothing in the home, where
    /// the agent may be at work.
    pub is_launch: bool,
    /// The host's loopback ports that are to answer inside too.
    pub ports: Vec<u16>,
}

/// The agent can put links in its home, so only a process inside ever writes there.
#[derive(Serialize, Deserialize)]
pub enum HomeEntry {
    /// A file with this text, unless there is one.
    Seed(String),
    Link(PathBuf),
}

impl Plan {
    pub const VARIABLE: &str = "THE_LOOP_SANDBOX_PLAN";

    /// What runs the program of `command`, with its arguments, by this plan.
    pub(super) fn host_of(&self, command: &Command) -> Result<Command> {
        let mut host = process::command(process::the_loop()?);
        host.args(["sandbox", "host", "--"]).arg(command.get_program()).args(command.get_args());
        host.env(Self::VARIABLE, encode(self)?).current_dir("/");
        Ok(host)
    }
}

impl Peer {
    pub(super) const VARIABLE: &str = "THE_LOOP_SANDBOX_PEER";

    /// For a process that a host has started.
    pub fn of_this_process() -> Result<Self> {
        from_variable(Self::VARIABLE)
    }
}

pub(super) fn from_variable<T: DeserializeOwned>(name: &str) -> Result<T> {
    let text = std::env::var(name)
        .map_err(|_| Error::invalid("this is not for people; use `the-loop sandbox run`"))?;
    serde_json::from_str(&text).context(|| format!("read {name}"))
}

pub(super) fn encode(value: &impl Serialize) -> Result<String> {
    serde_json::to_string(value).context(|| "describe the sandbox")
}
