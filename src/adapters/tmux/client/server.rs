//! Reaching a tmux server, and starting ours.

use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use rustix::net::{self, AddressFamily, SocketAddrUnix, SocketFlags, SocketType};

use super::commands::{Commands, exactly, unexpanded};
use crate::config::Config;
use crate::model::{Error, Result};
use crate::store::file;
use crate::sys::process::{self, Output};

const DEADLINE: Duration = Duration::from_secs(15);
/// For a question that someone is waiting on, and that does no harm when given up.
const BRIEF_DEADLINE: Duration = Duration::from_secs(3);

/// How tmux says that a server, or something in it, doesn't exist. Any other failure proves
/// nothing about a pane, and taking it for a death would start a second agent.
const ABSENCE: [&str; 4] =
    ["no server running", "(No such file or directory)", "can't find", "no current target"];

#[derive(Clone, Debug)]
pub struct Server {
    socket: PathBuf,
}

impl Server {
    /// The private server of this state root.
    pub fn ours(config: &Config) -> Self {
        Self::at(config.layout.tmux_socket())
    }

    pub fn at(socket: PathBuf) -> Self {
        Self { socket }
    }

    pub fn answers(&self) -> bool {
        UnixStream::connect(&self.socket).is_ok()
    }

    /// The command that shows a session in the caller's terminal.
    pub fn attach(&self, session: &str, read_only: bool) -> Command {
        let mut command = client(&self.socket);
        command.args(["-N", "attach-session", "-t", &exactly(session)]);
        command.args(read_only.then_some("-r"));
        command
    }

    /// Starts a shell command that has no pane, and does not wait for it. It must print nothing: its
    /// standard output only serves to tell it, by hanging up, that the server has ended.
    pub fn run_beside(&self, command: &str) -> Result<()> {
        // The shell ends at once and well, since tmux would report a failure in an agent's pane.
        let script = unexpanded(format!("{command} 2> /dev/null &").as_ref());
        let run = Commands::of(["run-shell", "-b"]).with([script]);
        self.run(&run)?.success("tmux").map(drop)
    }

    /// Runs the commands as one list, which no other client's commands interleave with.
    pub(super) fn run(&self, commands: &Commands) -> Result<Output> {
        self.run_within(commands, DEADLINE)
    }

    fn run_within(&self, commands: &Commands, deadline: Duration) -> Result<Output> {
        check_owner(&self.socket)?;
        let (mut command, began) = (client(&self.socket), Instant::now());
        process::run(command.arg("-N").args(&commands.0), b"", deadline).map_err(|error| {
            if began.elapsed() < deadline {
                return error;
            }
            Error::unavailable(format!(
                "the tmux server did not answer within {} s; `the-loop doctor` says how to revive it",
                deadline.as_secs()
            ))
        })
    }

    /// The process that listens on the socket. It need not answer.
    fn pid(&self) -> Option<i32> {
        let flags = SocketFlags::NONBLOCK | SocketFlags::CLOEXEC;
        let socket = net::socket_with(AddressFamily::UNIX, SocketType::STREAM, flags, None).ok()?;
        net::connect(&socket, &SocketAddrUnix::new(self.socket.as_path()).ok()?).ok()?;
        Some(net::sockopt::socket_peercred(&socket).ok()?.pid.as_raw_nonzero().get())
    }

    /// What the commands print, or `None` if the server or their target doesn't exist.
    pub(super) fn ask(&self, commands: &Commands) -> Result<Option<String>> {
        self.ask_within(commands, DEADLINE)
    }

    pub(super) fn ask_briefly(&self, commands: &Commands) -> Result<Option<String>> {
        self.ask_within(commands, BRIEF_DEADLINE)
    }

    fn ask_within(&self, commands: &Commands, deadline: Duration) -> Result<Option<String>> {
        if !self.socket.exists() {
            return Ok(None);
        }
        let output = self.run_within(commands, deadline)?;
        if !output.status.success() && ABSENCE.iter().any(|words| output.stderr.contains(words)) {
            return Ok(None);
        }
        output.success("tmux").map(Some)
    }
}

/// What is wrong with our server, if it runs, and its pid if that can be told.
pub fn check_server(config: &Config) -> Option<(Error, Option<i32>)> {
    let server = Server::ours(config);
    server.panes().err().map(|error| (error, server.pid()))
}

/// Our server as a foreground process, for its unit.
pub fn foreground_server(config: &Config) -> Result<Command> {
    let mut command = new_server(config)?;
    command.arg("-D");
    Ok(command)
}

/// Starts our server where no unit does. tmux detaches it from our session and stdio.
pub fn start_detached_server(config: &Config) -> Result<()> {
    let mut command = new_server(config)?;
    command.args(["start-server", ";", "set-option", "-s", "exit-empty", "off"]);
    let started = process::run(&mut command, b"", DEADLINE)?;
    started.success("starting tmux").map(drop)
}

/// Every pane inherits the server's environment, so it gets no secret and nothing of our own.
fn new_server(config: &Config) -> Result<Command> {
    let socket = config.layout.tmux_socket();
    file::create_parent(&socket)?;
    check_owner(&socket)?;
    let mut command = client(&socket);
    command.args(["-f", "/dev/null"]).current_dir("/");
    for name in config.withheld_names() {
        command.env_remove(name);
    }
    for (name, _) in std::env::vars_os() {
        if name.as_bytes().starts_with(b"THE_LOOP_") {
            command.env_remove(name);
        }
    }
    Ok(command)
}

/// Anyone can make a folder in `/tmp`, and a server there would be given our prompts.
fn check_owner(socket: &Path) -> Result<()> {
    let folder = socket.parent().unwrap_or(socket);
    let found =
        folder.symlink_metadata().map_err(|error| file::io_error("read", folder, &error))?;
    if folder.parent() == Some(Path::new("/tmp"))
        && found.uid() != rustix::process::getuid().as_raw()
    {
        return Err(Error::refused(format!(
            "{}, the folder of the tmux socket, belongs to another user; have it removed",
            folder.display()
        )));
    }
    Ok(())
}

fn client(socket: &Path) -> Command {
    let mut command = process::command("tmux");
    // Without -u, a client with cron's locale prints `_` for every non-ASCII character.
    command.arg("-u").arg("-S").arg(socket).env_remove("TMUX");
    command
}
