//! `the-loop sandbox`: a look into an agent's sandbox, and the programs that make one.

use std::ffi::OsString;
use std::net::TcpStream;
use std::os::fd::{AsFd, RawFd};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::ExitCode;

use clap::Subcommand;

use super::owner::Way;
use super::{Cli, text_argument};
use crate::config::Config;
use crate::core::verbs;
use crate::core::verbs::owner::{Intent, Subject};
use crate::model::{Context, Error, Result};
use crate::surfaces::agent_socket;
use crate::sys::sandbox::socket::{self, Request};
use crate::sys::sandbox::{self, Peer};
use crate::sys::systemd::Units;

#[derive(Subcommand)]
pub enum Command {
    /// Run a command with the files, variables and network that an agent has
    Run {
        /// A ref, owner/repo#N, a URL, or standing:NAME
        item: String,
        /// The command and its arguments [default: a shell]
        #[arg(last = true)]
        command: Vec<OsString>,
    },
    /// Print the AppArmor profile that lets this program make sandboxes on Ubuntu
    Apparmor {
        /// Where the program is installed [default: where this one is]
        program: Option<std::path::PathBuf>,
    },
    #[command(hide = true)]
    Host {
        #[arg(last = true, required = true)]
        command: Vec<OsString>,
    },
    #[command(hide = true)]
    Enter {
        channel: RawFd,
        #[arg(last = true, required = true)]
        command: Vec<OsString>,
    },
    #[command(hide = true)]
    Serve {
        /// The port of this machine that the connection on standard input is for
        #[arg(long)]
        port: Option<u16>,
    },
    #[command(hide = true)]
    Hook,
    #[command(hide = true)]
    GitRemote { remote: String, url: String },
    #[command(hide = true)]
    GitLfs,
}

impl Command {
    pub fn way(&self, cli: &Cli) -> Result<Way> {
        let Self::Run { item, .. } = self else { return Ok(Way::Here) };
        Ok(Way::at(Subject::known(cli.engine()?, item, Intent::Read)?, "`sandbox run`"))
    }

    pub fn run(self, cli: &Cli) -> Result<ExitCode> {
        match self {
            Self::Run { item, command } => run(cli, &item, &command),
            Self::Apparmor { program } => apparmor(program),
            Self::Host { command } => return sandbox::host(&command),
            Self::Enter { channel, command } => sandbox::enter(channel, &command),
            Self::Serve { port: Some(port) } => forward(port),
            Self::Serve { port: None } => serve(cli),
            Self::GitRemote { remote, url } => agent_socket::git::remote_helper(&remote, &url),
            Self::GitLfs => agent_socket::git::lfs_agent(),
            // Some kinds exit with 2, which tells the agent's CLI to block the prompt or the tool.
            Self::Hook => return hook().map_err(|error| Error::failed(error.message)),
        }
        .map(|()| ExitCode::SUCCESS)
    }
}

fn run(cli: &Cli, item: &str, words: &[OsString]) -> Result<()> {
    let engine = cli.engine()?;
    let mut command = std::process::Command::new(words.first().map_or("sh".into(), Clone::clone));
    command.args(words.iter().skip(1));
    command.envs(path_of_units(&engine.config())?.map(|path| ("PATH", path)));
    let owner = engine.parse_target(item)?;
    let mut confined = verbs::sandbox::beside_agent(engine, &cli.caller()?, &owner, &command)?;
    Err(confined.exec()).context(|| "start the sandbox")
}

/// The PATH that agents get from the services, unless the env file gives them another.
fn path_of_units(config: &Config) -> Result<Option<String>> {
    let is_passed = config.env.session_passthrough.iter().any(|name| name == "PATH");
    if is_passed && config.saved_secret("PATH").is_some() {
        return Ok(None);
    }
    Ok(Units::installed(config)?.map(|units| units.setting.path))
}

fn apparmor(program: Option<std::path::PathBuf>) -> Result<()> {
    let program = program.map_or_else(crate::sys::process::the_loop, Ok)?;
    let unfit = || {
        let path = program.display();
        Error::invalid(format!(
            "a profile needs a full path without \"\\*?[]{{}}^, and {path} is none"
        ))
    };
    sandbox::apparmor_profile(&program).map(super::output::line).ok_or_else(unfit)
}

fn serve(cli: &Cli) -> Result<()> {
    let connection = take_connection()?;
    let peer = Peer::of_this_process()?;
    agent_socket::serve(
        connection,
        &peer,
        &|peer, call| (cli.run_verb)(cli.open, peer, call),
        || cli.engine(),
    )
}

fn forward(port: u16) -> Result<()> {
    agent_socket::proxy::forward(&take_connection()?, &Peer::of_this_process()?.owner, port)
}

fn take_connection() -> Result<TcpStream> {
    sandbox::obey_signals();
    let connection = std::io::stdin().as_fd().try_clone_to_owned();
    Ok(connection.context(|| "take the connection")?.into())
}

fn hook() -> Result<ExitCode> {
    let payload = text_argument(None, Some(Path::new("-")))?;
    socket::ask(&Request::Hook { payload })?.repeat()
}
