//! The command line, and which module runs each command.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

use super::{
    Cli, channels, cluster, config, diagnose, doctor, events, graph, hook, inbox, init, instances,
    lifecycle, login, logs, manuals, permissions, report, sandbox, sessions, standing, status,
    tickets, units, usage, why,
};
use crate::config::WORK_ITEM_VARIABLE;
use crate::model::{Error, Result};

/// Turns issues, pull requests and Slack messages into work by coding agents.
#[derive(Parser)]
#[command(name = "the-loop", version)]
pub struct Arguments {
    /// The config file [default: $THE_LOOP_CLI_CONFIG, ./.the-loop/cli-config.yaml, ~/.the-loop/cli-config.yaml]
    #[arg(short, long, global = true, value_name = "FILE")]
    pub config: Option<PathBuf>,

    #[command(subcommand)]
    pub command: Command,
}

impl Arguments {
    /// Reads a command line that was typed elsewhere, without the program's name.
    pub fn of(words: &[String]) -> Result<Self> {
        let line = ["the-loop"].into_iter().chain(words.iter().map(String::as_str));
        Self::try_parse_from(line).map_err(|error| Error::invalid(error.to_string()))
    }
}

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Set up a repository and start: config, token, label and units
    Init(init::Args),
    /// Give confined agents a login of their own for the model
    Login(login::Args),
    /// Start what the config enables, and wait until it is ready
    Start,
    /// Stop the services and the standing sessions; work items' agents go on
    Stop,
    /// Restart the services; no agent ends
    Restart(lifecycle::Restart),
    /// Report on every service; exit 0 only if all that are enabled run
    Status(status::Command),
    /// List what is ready for review, needs you, is working, is queued and was merged
    Report(report::Command),
    /// Show the tokens, working time and money that agents have used
    Usage(usage::Command),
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
    /// Share one queue among several machines
    #[command(subcommand)]
    Cluster(cluster::Command),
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
    Permission(permissions::Verb),
    #[command(flatten)]
    Agent(tickets::Verb),
    /// Check a work item's specs and gates; exit 1 if a node up to the current one is unmet
    Check(graph::Check),
    /// Read and move a work item's loop
    Graph(graph::Graph),
    /// Manage agents that belong to no work item
    #[command(subcommand)]
    Standing(standing::Standing),
    /// See what a confined agent sees
    #[command(subcommand)]
    Sandbox(sandbox::Command),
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
    pub fn run(self, cli: &Cli) -> Result<ExitCode> {
        match self {
            Self::Start => lifecycle::start(cli.engine()?, &cli.caller()?),
            Self::Stop => lifecycle::stop(cli.engine()?, &cli.caller()?),
            Self::Restart(command) => command.run(cli),
            Self::Status(command) => command.run(cli),
            Self::Report(command) => command.run(cli),
            Self::Usage(command) => command.run(cli),
            Self::Units(command) => command.run(cli),
            Self::Init(args) => args.run(cli),
            Self::Login(args) => args.run(cli),
            Self::Config(command) => command.run(cli),
            Self::Events(command) => command.run(cli),
            Self::Instances(command) => command.run(cli),
            Self::Cluster(command) => command.run(cli),
            Self::Sessions(command) => command.run(cli),
            Self::Inbox(command) => command.run(cli),
            Self::AddCollaborator(command) => command.run(cli, "add-collaborator"),
            Self::RemoveCollaborator(command) => command.run(cli, "remove-collaborator"),
            Self::Permission(verb) => verb.run(cli),
            Self::Agent(verb) => verb.run(cli),
            Self::Check(command) => command.run(cli),
            Self::Graph(command) => command.run(cli),
            Self::Standing(command) => command.run(cli),
            Self::Sandbox(command) => command.run(cli),
            Self::Channels(command) => command.run(cli),
            Self::Doctor(command) => command.run(cli),
            Self::Logs(command) => command.run(cli),
            Self::Why(command) => command.run(cli),
            Self::Diagnose(command) => command.run(cli),
            Self::Completions(command) => command.run(Arguments::command()),
            Self::Man(command) => command.run(Arguments::command()),
            Self::Hook(command) => command.run(cli),
        }
    }

    /// What a terminal is told while the command takes long.
    pub fn progress(&self) -> Option<&'static str> {
        Some(match self {
            Self::Init(_) => "setting up",
            Self::Start => "waiting for the services to be ready",
            Self::Stop => "waiting for the services to finish",
            Self::Restart(_) => "waiting for the services to restart",
            Self::Sessions(sessions::Command::Start(_)) => "preparing the checkout and the agent",
            Self::Cluster(cluster::Command::Join(_)) => "waiting for the NATS servers",
            Self::Doctor(_) => "checking",
            _ => return None,
        })
    }

    /// Whether it works on what already runs, and so goes on as the daemons do while the config
    /// does not load. Those that start, install or examine a config need the real one.
    pub fn takes_last_good_config(&self) -> bool {
        matches!(
            self,
            Self::Stop
                | Self::Status(_)
                | Self::Report(_)
                | Self::Usage(_)
                | Self::Events(_)
                | Self::Cluster(
                    cluster::Command::Status(_)
                        | cluster::Command::Drain(_)
                        | cluster::Command::Resume(_)
                )
                | Self::Sessions(_)
                | Self::Inbox(_)
                | Self::AddCollaborator(_)
                | Self::RemoveCollaborator(_)
                | Self::Permission(_)
                | Self::Agent(_)
                | Self::Check(_)
                | Self::Graph(_)
                | Self::Standing(_)
                | Self::Sandbox(_)
                | Self::Logs(_)
                | Self::Why(_)
                | Self::Diagnose(_)
        )
    }

    /// Some commands show its faults anyway, and an agent can do nothing about them.
    pub fn warns_of_config(&self) -> bool {
        let is_exempt =
            matches!(self, Self::Start | Self::Status(_) | Self::Agent(_) | Self::Hook(_));
        !is_exempt && std::env::var_os(WORK_ITEM_VARIABLE).is_none()
    }
}
