//! Running a command with the variables and credentials that a unit has, drop-ins included.

use std::process::Command;
use std::time::Duration;

use super::manager::{runtime_dir, tool};
use super::transient::literal;
use crate::model::{Result, nonce};
use crate::store::file;
use crate::sys::process::{self, Output};

const QUERY_DEADLINE: Duration = Duration::from_secs(10);
const SETTINGS: [&str; 9] = [
    "Environment",
    "EnvironmentFile",
    "PassEnvironment",
    "UnsetEnvironment",
    "LoadCredential",
    "LoadCredentialEncrypted",
    "SetCredential",
    "SetCredentialEncrypted",
    "ImportCredential",
];

/// The lines of a unit that make its environment. They may hold secrets.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct UnitEnvironment(String);

impl UnitEnvironment {
    pub fn of(unit: &str) -> Result<Self> {
        let shown = process::run(tool("systemctl").args(["cat", unit]), b"", QUERY_DEADLINE)?;
        Ok(Self::read(&shown.success("systemctl --user cat")?))
    }

    fn read(unit: &str) -> Self {
        let joined = unit.replace("\\\n", " ");
        let is_wanted = |line: &&str| {
            line.split_once('=').is_some_and(|(key, _)| SETTINGS.contains(&key.trim()))
        };
        let lines: Vec<_> = joined.lines().filter(is_wanted).collect();
        Self(format!("[Service]\n{}\n", lines.join("\n")))
    }

    /// Only the command's program and arguments count. The settings travel in a drop-in, where
    /// `%h` expands as it does in the unit and no secret reaches an argv.
    pub fn run(&self, command: &Command, deadline: Duration) -> Result<Output> {
        let unit = format!("the-loop-check-{}.service", nonce());
        let folder = runtime_dir().join(format!("systemd/user/{unit}.d"));
        file::write(&folder.join("environment.conf"), self.0.as_bytes())?;
        let mut wrapper = tool("systemd-run");
        wrapper.args(["--quiet", "--collect", "--wait", "--pipe", "--unit", &unit]);
        wrapper.arg(format!("--property=RuntimeMaxSec={}", deadline.as_secs()));
        wrapper.arg("--").arg(command.get_program());
        let output = process::run(wrapper.args(command.get_args().map(literal)), b"", deadline);
        std::fs::remove_dir_all(&folder)
            .map_err(|error| file::io_error("remove", &folder, &error))?;
        output
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_environment_is_copied() {
        let unit = "# Environment=NO=1\nExecStart=/bin/x\nEnvironment=A=1 \\\n B=2\n LoadCredential = T:%h/t\n";
        let copied = "[Service]\nEnvironment=A=1   B=2\n LoadCredential = T:%h/t\n";
        assert_eq!(UnitEnvironment::read(unit).0, copied);
    }
}
