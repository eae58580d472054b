//! `the-loop`: parses arguments, calls one operation and prints its answer.

mod channels;
mod config;
mod diagnose;
mod doctor;
mod events;
mod graph;
mod hook;
mod inbox;
mod init;
mod instances;
mod lifecycle;
mod logs;
mod manuals;
pub mod output;
mod pane;
mod progress;
mod sessions;
mod standing;
mod status;
mod suggestion;
mod tickets;
mod units;
mod why;

use std::cell::OnceCell;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::{Parser, Subcommand};
use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::prelude::*;

use crate::config::{Config, ConfigSource, Severity, WORK_ITEM_VARIABLE};
use crate::core::dispatch;
use crate::core::engine::Engine;
use crate::model::{Caller, Error, ErrorKind, Result};
use crate::store::EVENT_TARGET;
use crate::sys::process;

/// Turns GitHub issues, pull requests and Slack messages into work by coding agents.
#[derive(Parser)]
#[command(name = "the-loop", version)]
struct Arguments {
    /// The config file [default: $THE_LOOP_CLI_CONFIG, ./.the-loop/cli-config.yaml, ~/.the-loop/cli-config.yaml]
    #[arg(short, long, global = true, value_name = "FILE")]
    config: Option<PathBuf>,

    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
#[command(defer = true)]
enum Command {
    /// Set up a repository and start: config, token, label and units
    Init(init::Args),
    /// Start what the config enables, and wait until it is ready
    Start,
    /// Stop the services and the standing sessions; work items' agents go on
    Stop,
    /// Restart the services; no agent ends
    Restart(lifecycle::Restart),
    /// Report on every service; exit 0 only if all that are enabled run
    Status(status::Command),
    /// Install or remove the systemd user units
    #[command(subcommand)]
    Units(units::Command),
    /// Check or describe the config file
    #[command(subcommand)]
    Config(config::Command),
    /// Show what happened, from the event log
    Events(events::Command),
    /// List the fleet, or change a manager's members
    #[command(subcommand)]
    Instances(instances::Command),
    /// List and steer the agents of work items
    #[command(subcommand)]
    Sessions(sessions::Command),
    /// See what waits for an agent, and retry or drop what is stuck
    #[command(subcommand)]
    Inbox(inbox::Command),
    /// Let people talk to one item's agent, without commanding it
    AddCollaborator(sessions::Collaborators),
    /// Take that grant back
    RemoveCollaborator(sessions::Collaborators),
    #[command(flatten)]
    Agent(tickets::Verb),
    /// Check a work item's specs and gates; exit 1 if a node up to the current one is unmet
    Check(graph::Check),
    /// Read and move a work item's loop
    Graph(graph::Graph),
    /// Manage agents that belong to no work item
    #[command(subcommand)]
    Standing(standing::Standing),
    /// Set up and inspect Slack
    #[command(subcommand)]
    Channels(channels::Command),
    /// Check the installation, and say how to mend it
    Doctor(doctor::Command),
    /// Show what the services wrote, from the journal or their log files
    Logs(logs::Command),
    /// Say what last happened to a work item, and what it waits for
    Why(why::Command),
    /// Group the event log's failures into a redacted report
    Diagnose(diagnose::Command),
    /// Print a shell's completion script
    Completions(manuals::Completions),
    /// Write the man pages into a folder
    Man(manuals::Man),
    #[command(subcommand, hide = true)]
    Hook(hook::Hook),
}

impl Command {
    fn run(self, cli: &Cli) -> Result<ExitCode> {
        match self {
            Self::Start => lifecycle::start(cli.engine()?),
            Self::Stop => lifecycle::stop(cli.engine()?),
            Self::Restart(command) => command.run(cli),
            Self::Status(command) => command.run(cli),
            Self::Units(command) => command.run(cli),
            Self::Init(args) => args.run(cli),
            Self::Config(command) => command.run(cli),
            Self::Events(command) => command.run(cli),
            Self::Instances(command) => command.run(cli),
            Self::Sessions(command) => command.run(cli),
            Self::Inbox(command) => command.run(cli),
            Self::AddCollaborator(command) => command.run(cli, "add-collaborator"),
            Self::RemoveCollaborator(command) => command.run(cli, "remove-collaborator"),
            Self::Agent(verb) => verb.run(cli),
            Self::Check(command) => command.run(cli),
            Self::Graph(command) => command.run(cli),
            Self::Standing(command) => command.run(cli),
            Self::Channels(command) => command.run(cli),
            Self::Doctor(command) => command.run(cli),
            Self::Logs(command) => command.run(cli),
            Self::Why(command) => command.run(cli),
            Self::Diagnose(command) => command.run(cli),
            Self::Completions(command) => command.run(),
            Self::Man(command) => command.run(),
            Self::Hook(command) => command.run(),
        }
    }

    /// What a terminal is told while the command takes long.
    fn progress(&self) -> Option<&'static str> {
        Some(match self {
            Self::Init(_) => "setting up",
            Self::Start => "waiting for the services to be ready",
            Self::Stop => "waiting for the services to finish",
            Self::Restart(_) => "waiting for the services to restart",
            Self::Sessions(sessions::Command::Start(_)) => "preparing the checkout and the agent",
            Self::Doctor(_) => "checking",
            _ => return None,
        })
    }

    /// Some commands show them anyway, and an agent can do nothing about them.
    fn warns_of_unknown_keys(&self) -> bool {
        let is_exempt =
            matches!(self, Self::Start | Self::Status(_) | Self::Agent(_) | Self::Hook(_));
        !is_exempt && std::env::var_os(WORK_ITEM_VARIABLE).is_none()
    }
}

/// What a command is given. The config is loaded only if the command asks for it.
pub struct Cli {
    config_flag: Option<PathBuf>,
    warns_of_unknown_keys: bool,
    engine: OnceCell<Engine>,
}

impl Cli {
    pub fn config_source(&self) -> Result<ConfigSource> {
        ConfigSource::locate(self.config_flag.as_deref())
    }

    /// Makes the commands in a fix act on the config that this one was given.
    pub fn aim(&self, fix: &mut String) -> Result<()> {
        if self.config_flag.is_some() {
            *fix = suggestion::with_config(fix, &self.config_source()?.path);
        }
        Ok(())
    }

    /// Who runs this command.
    pub fn caller(&self) -> Result<Caller> {
        let engine = self.engine()?;
        Ok(match pane::work_item() {
            Some(item) => Caller::Agent(Some(engine.parse_item(&item)?)),
            None if pane::is_agents(&engine.config()) => Caller::Agent(None),
            None => Caller::Operator(operator()),
        })
    }

    pub fn engine(&self) -> Result<&Engine> {
        if let Some(engine) = self.engine.get() {
            return Ok(engine);
        }
        let config = Config::load(&self.config_source()?)?;
        for problem in &config.warnings {
            if self.warns_of_unknown_keys && problem.severity == Severity::Unknown {
                output::note(format!("warning: {problem}"));
            }
        }
        Ok(self.engine.get_or_init(|| Engine::open(config, "cli")))
    }
}

pub fn main() -> ExitCode {
    let arguments = Arguments::parse();
    show_warnings();
    let cli = Cli {
        config_flag: arguments.config,
        warns_of_unknown_keys: arguments.command.warns_of_unknown_keys(),
        engine: OnceCell::new(),
    };
    let outcome = progress::during(arguments.command.progress(), || {
        let outcome = arguments.command.run(&cli);
        // Whoever enqueues drains, even after a failure: there may be no daemon to do it.
        let drained = cli.engine.get().map_or(Ok(()), dispatch::finish);
        outcome.and_then(|code| drained.map(|()| code))
    });
    outcome.unwrap_or_else(|error| {
        output::note(format!("the-loop: {error}"));
        exit_code(&error)
    })
}

/// 2 for bad input or config, 1 for what was refused or failed.
fn exit_code(error: &Error) -> ExitCode {
    match error.kind {
        ErrorKind::Invalid | ErrorKind::Config => ExitCode::from(2),
        _ => ExitCode::FAILURE,
    }
}

pub fn exit_unless(ok: bool) -> ExitCode {
    if ok { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

/// Events have their log; other warnings have only this terminal.
fn show_warnings() {
    let shown =
        Targets::new().with_default(LevelFilter::WARN).with_target(EVENT_TARGET, LevelFilter::OFF);
    let stderr = tracing_subscriber::fmt::layer()
        .without_time()
        .with_target(false)
        .with_writer(std::io::stderr);
    tracing_subscriber::registry().with(shown).with(stderr).init();
}

/// Text given by a flag or by its `-file` twin, where `-` is standard input.
pub fn text_argument(text: Option<String>, file: Option<&Path>) -> Result<String> {
    let Some(path) = file else {
        return Ok(text.unwrap_or_default());
    };
    let mut text = String::new();
    let read = match path.to_str() {
        Some("-") => std::io::stdin().read_to_string(&mut text),
        _ => std::fs::File::open(path).and_then(|mut file| file.read_to_string(&mut text)),
    };
    read.map_err(|error| Error::invalid(format!("cannot read {}: {error}", path.display())))?;
    Ok(text)
}

/// Who is running this command, for the record.
pub fn operator() -> String {
    ["USER", "LOGNAME"]
        .into_iter()
        .find_map(|name| std::env::var(name).ok())
        .unwrap_or_else(|| "operator".to_owned())
}

/// The branch that is checked out in the working directory.
pub fn current_branch() -> Result<String> {
    let mut git = process::command("git");
    let shown = process::run(
        git.args(["branch", "--show-current"]),
        b"",
        std::time::Duration::from_secs(30),
    )?;
    let branch = shown.stdout.trim();
    if branch.is_empty() {
        return Err(Error::invalid("no branch is checked out here; name one"));
    }
    Ok(branch.to_owned())
}
