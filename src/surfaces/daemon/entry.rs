//! From a daemon's command line to its exit code.

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser};

use super::logging::{self, Mode};
use super::program::Program;
use super::runner::{Ending, Runner};
use super::wakeups::Wakeups;
use super::{memory, misconfigured, once};
use crate::config::{Config, ConfigSource};
use crate::model::{Error, ErrorKind, Result, Service};
use crate::sys::systemd::notify;

/// The units restart a daemon after any exit but these two.
const EXIT_DISABLED: u8 = 6;
const EXIT_MISCONFIGURED: u8 = 78;

#[derive(Parser)]
#[command(version)]
struct Arguments {
    /// The config file [default: $THE_LOOP_CLI_CONFIG, ./.the-loop/cli-config.yaml, ~/.the-loop/cli-config.yaml]
    #[arg(short, long, value_name = "FILE")]
    config: Option<PathBuf>,

    /// Run one poll cycle, deliver what it found and exit
    #[arg(long)]
    once: bool,

    /// For `the-loop start`: leave the terminal, and print one line once serving
    #[arg(long, hide = true)]
    detached: bool,
}

/// The command line of a service's program.
pub fn command(service: Service) -> clap::Command {
    let (name, about) = match service {
        Service::Api => ("the-loop-api", "Serves the-loop's API, MCP endpoint and dashboard"),
        Service::Webhook => ("the-loop-gh-webhook", "Receives the trackers' webhooks for the-loop"),
        Service::Poller => ("the-loop-poller", "Polls the trackers for the-loop"),
        Service::Cluster => ("the-loop-cluster", "Shares the-loop's work with other machines"),
        Service::Slack => {
            ("the-loop-slack-listener", "Listens to Slack for the-loop, over Socket Mode")
        }
    };
    let command = Arguments::command().name(name).about(about);
    command.mut_arg("once", |once| once.hide(service != Service::Poller))
}

pub fn main(program: Program) -> ExitCode {
    memory::share_heaps();
    let mut command = command(program.service);
    let arguments = Arguments::from_arg_matches(&command.get_matches_mut())
        .unwrap_or_else(|error| error.exit());
    if arguments.once && program.once.is_none() {
        command
            .error(clap::error::ErrorKind::UnknownArgument, "only the-loop-poller takes --once")
            .exit();
    }
    logging::start(if arguments.once || arguments.detached {
        Mode::Unattended
    } else {
        Mode::Foreground
    });
    match run(program, &arguments) {
        Ok(Ending::Stopped) => ExitCode::SUCCESS,
        Ok(Ending::Disabled) => EXIT_DISABLED.into(),
        Err(error) => {
            notify::status(&error.message);
            writeln!(std::io::stderr(), "{}: {error}", command.get_name()).ok();
            if error.kind == ErrorKind::Config {
                EXIT_MISCONFIGURED.into()
            } else {
                ExitCode::FAILURE
            }
        }
    }
}

fn run(program: Program, arguments: &Arguments) -> Result<Ending> {
    let source = ConfigSource::locate(arguments.config.as_deref())?;
    if let Some(cycle) = program.once.filter(|_| arguments.once) {
        return once::run(&program.engine(Config::load(&source)?), cycle).map(|()| Ending::Stopped);
    }
    if arguments.detached
        && let Err(error) = rustix::process::setsid()
    {
        tracing::warn!("cannot leave the terminal's session: {error}");
    }
    let mut wakeups = Wakeups::new()?;
    let socket = notify::inherited_listener(program.service)?;
    let engine = match &socket {
        Some(socket) => misconfigured::await_usable(&source, program, socket, &mut wakeups)?,
        None => Some(program.engine(Config::load(&source)?)),
    };
    let Some(engine) = engine else {
        return Ok(Ending::Stopped);
    };
    let has_socket = socket.is_some();
    match Runner::new(engine, program, wakeups, arguments.detached).run(socket) {
        // Its next run is the one that says what is wrong with the config.
        Ok(Ending::Disabled) if has_socket => Ok(Ending::Stopped),
        Err(error) if has_socket => Err(Error::failed(error.message)),
        ending => ending,
    }
}
