//! A plan as bubblewrap's command line.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Seek, Write};
use std::os::fd::{AsRawFd, OwnedFd};
use std::process::{Child, Command};

use rustix::fs::{MemfdFlags, memfd_create};
use rustix::io::{FdFlags, fcntl_setfd};

use super::filter;
use super::mounts::{Kind, Mount};
use super::plan::{self, ENTRY_FILE, Plan, THE_LOOP};
use crate::model::{Context, Result};

/// No `--new-session`: it would also stop resizing, Ctrl-C and `/dev/tty`. The filter does its job.
const ISOLATION: [&str; 13] = [
    "--unshare-all",
    "--unshare-user",
    "--die-with-parent",
    "--cap-drop",
    "ALL",
    "--proc",
    "/proc",
    "--dev",
    "/dev",
    "--tmpfs",
    "/tmp",
    "--tmpfs",
    "/var/tmp",
];
const FROM_THE_TERMINAL: [&str; 8] =
    ["TERM", "COLORTERM", "LANG", "LANGUAGE", "TZ", "USER", "LOGNAME", "SHELL"];

/// `channel` is for `the-loop sandbox enter` to hand its sockets out. No other thread may start a
/// process meanwhile, as it would inherit the descriptors.
pub fn spawn(plan: &Plan, channel: OwnedFd, command: &[OsString]) -> Result<Child> {
    let mut line = Line { command: Command::new(&plan.bubblewrap), passed: Vec::new() };
    let entry = plan::encode(&plan.entry)?;
    let start = || {
        // `--clearenv` would leave ours readable in `/proc/1/environ`.
        line.command.env_clear().envs(std::env::vars_os().filter(|(name, _)| is_handed_on(name)));
        line.command.envs(&plan.variables).args(ISOLATION);
        plan.mounts.iter().for_each(|mount| line.mount(mount));
        line.file(ENTRY_FILE, "0444", entry.as_bytes())?;
        plan.files.iter().try_for_each(|(at, text)| line.file(at, "0555", text.as_bytes()))?;
        let (filter, channel) = (line.data(&filter::program())?, line.pass(channel)?);
        line.command.args(["--seccomp", &filter, "--remount-ro", "/", "--chdir"]).arg(&plan.cwd);
        line.command.args(["--", THE_LOOP, "sandbox", "enter", &channel, "--"]).args(command);
        line.command.spawn()
    };
    start().context(|| format!("start {}", plan.bubblewrap.display()))
}

fn is_handed_on(name: &OsString) -> bool {
    name.to_str().is_some_and(|name| FROM_THE_TERMINAL.contains(&name) || name.starts_with("LC_"))
}

struct Line {
    command: Command,
    /// Open until the command has started.
    passed: Vec<OwnedFd>,
}

impl Line {
    fn mount(&mut self, Mount { at, kind }: &Mount) {
        match kind {
            Kind::Write => self.command.arg("--bind").arg(at),
            Kind::WriteFrom(from) => self.command.arg("--bind").arg(from),
            Kind::Read => self.command.arg("--ro-bind-try").arg(at),
            Kind::ReadFrom(from) => self.command.arg("--ro-bind").arg(from),
            Kind::Link(target) => self.command.arg("--symlink").arg(target),
            Kind::HiddenFolder => self.command.arg("--tmpfs"),
        }
        .arg(at);
    }

    /// A file that exists only inside. It becomes read-only with the root.
    fn file(&mut self, at: &str, mode: &str, contents: &[u8]) -> io::Result<()> {
        let data = self.data(contents)?;
        self.command.args(["--perms", mode, "--file", &data, at]);
        Ok(())
    }

    fn data(&mut self, contents: &[u8]) -> io::Result<String> {
        let mut file = File::from(memfd_create("the-loop", MemfdFlags::CLOEXEC)?);
        file.write_all(contents)?;
        file.rewind()?;
        self.pass(file.into())
    }

    /// Returns its number.
    fn pass(&mut self, descriptor: OwnedFd) -> io::Result<String> {
        fcntl_setfd(&descriptor, FdFlags::empty())?;
        let number = descriptor.as_raw_fd().to_string();
        self.passed.push(descriptor);
        Ok(number)
    }
}
