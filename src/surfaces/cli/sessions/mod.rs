//! `the-loop sessions`, and the collaborator commands.

mod list;
mod several;

use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use clap::{Args, Subcommand};
use serde_json::json;

use self::several::Items;
use super::Cli;
use super::output::{self, Format};
use super::owner::Way;
use crate::core::decide::Registration;
use crate::core::engine::Engine;
use crate::core::verbs::control::{self, Controlled};
use crate::core::verbs::owner::{Intent, Subject};
use crate::core::verbs::{restart, sessions};
use crate::core::views;
use crate::model::{Context, ItemRef, Result, keyword};
use crate::sys::api_client::ApiClient;

const LINK_DEADLINE: Duration = Duration::from_secs(60);

#[derive(Subcommand)]
pub enum Command {
    /// Show each session, what its agent is doing and what it waits for
    List {
        #[arg(long, value_parser = ["active", "paused", "closed"])]
        status: Option<String>,
        #[arg(long, value_enum, default_value_t)]
        format: Format,
    },
    /// Start work on an item; it needs no label
    Start(Start),
    /// Hold what arrives until `resume`
    Pause(Control),
    /// Deliver what was held, and retry what was parked
    Resume(Control),
    /// Go on with another harness, in the same checkout
    Switch {
        #[command(flatten)]
        control: Control,
        /// claude, codex, or a harness in the config
        #[arg(long, value_name = "HARNESS")]
        to: String,
    },
    /// End the agent and remove its checkout, unless that holds unpushed work
    Stop(Control),
    /// Stop, and remove the pane and the local record too
    Cleanup(Control),
    /// Record a conversation that you started yourself
    Register(Register),
    /// Send a pull request's comments, reviews and checks to an item's session
    LinkPr(LinkPr),
    /// Show the agent's pane in this terminal
    Attach {
        #[command(flatten)]
        item: Item,
        /// Watch without being able to type
        #[arg(long)]
        read_only: bool,
    },
    /// Close the session and keep its checkout
    Close {
        #[command(flatten)]
        item: Item,
        /// Keep the pane, so that it can be read
        #[arg(long, conflicts_with = "kill_tmux")]
        keep_tmux: bool,
        /// Remove the pane
        #[arg(long)]
        kill_tmux: bool,
    },
    /// Forget items, so that their next start is a first one
    Reset(Items),
    /// Resume each conversation in a new process, with the environment as it is now
    Restart {
        #[command(flatten)]
        items: Items,
        #[arg(long, value_enum, default_value_t)]
        format: Format,
    },
    #[command(hide = true)]
    Asked,
}

#[derive(Args)]
#[group(required = true, multiple = false)]
pub struct Item {
    /// The work item: owner/repo#N, its ref, its URL, or its number in the only repository
    #[arg(value_name = "ITEM")]
    item: Option<String>,
    /// The same, as a flag
    #[arg(long, value_name = "ITEM")]
    work_item: Option<String>,
}

impl Item {
    fn parse(&self, engine: &Engine) -> Result<ItemRef> {
        engine.parse_item(self.item.as_ref().or(self.work_item.as_ref()).map_or("", String::as_str))
    }
}

#[derive(Args)]
pub struct Record {
    /// Leave no record on the ticket
    #[arg(long, overrides_with = "comment")]
    no_comment: bool,
    #[arg(long, hide = true)]
    comment: bool,
}

#[derive(Args)]
pub struct Control {
    #[command(flatten)]
    item: Item,
    #[command(flatten)]
    record: Record,
}

#[derive(Args)]
pub struct Start {
    #[command(flatten)]
    control: Control,
    /// Put it first in the queue; it still waits for its blockers
    #[arg(long)]
    next: bool,
}

#[derive(Args)]
pub struct Collaborators {
    /// Logins on the item's tracker, with or without the @
    #[arg(value_name = "LOGIN", required = true)]
    logins: Vec<String>,
    /// The work item: owner/repo#N, its ref or its URL
    #[arg(long, value_name = "ITEM")]
    work_item: String,
    #[command(flatten)]
    record: Record,
}

#[derive(Args)]
pub struct Register {
    #[command(flatten)]
    item: Item,
    /// claude, codex, or a harness declared in the config
    #[arg(long)]
    harness: String,
    /// The harness's id for the conversation
    #[arg(long, value_name = "ID")]
    harness_session_id: String,
    /// The folder that the conversation ran in
    #[arg(long, default_value = ".")]
    cwd: PathBuf,
    /// Replace a live session, ending its agent
    #[arg(long)]
    force: bool,
}

#[derive(Args)]
pub struct LinkPr {
    #[command(flatten)]
    item: Item,
    /// The pull request: a number, owner/repo#N or its URL
    #[arg(
        long,
        value_name = "PR",
        required_unless_present = "discover",
        conflicts_with = "discover"
    )]
    pull_request: Option<String>,
    /// Find the open pull request from a branch
    #[arg(long)]
    discover: bool,
    /// That branch [default: the one checked out here]
    #[arg(long, requires = "discover")]
    branch: Option<String>,
    /// Whose fork has the branch [default: the repository's owner]
    #[arg(long, requires = "discover", value_name = "LOGIN")]
    head_owner: Option<String>,
    /// Where the pull request is [default: the work item's repository]
    #[arg(long, value_name = "OWNER/REPO")]
    repository: Option<String>,
}

impl Command {
    pub fn way(&self, engine: &Engine) -> Result<Way> {
        let of = |item: &Item, intent| Subject::of(engine, &item.parse(engine)?, intent);
        Ok(match self {
            Self::Start(Start { control, .. })
            | Self::Pause(control)
            | Self::Resume(control)
            | Self::Switch { control, .. }
            | Self::Stop(control)
            | Self::Cleanup(control) => Way::to(of(&control.item, Intent::Change)?),
            Self::LinkPr(link) => Way::to(of(&link.item, Intent::ChangeItself)?),
            Self::Close { item, .. } => Way::to(of(item, Intent::ChangeItself)?),
            Self::Register(Register { item, .. }) => {
                Way::at(of(item, Intent::ChangeItself)?, "`sessions register`")
            }
            Self::Attach { item, .. } => {
                let item = item.parse(engine)?.to_string();
                Way::at(Subject::known(engine, &item, Intent::Read)?, "`sessions attach`")
            }
            // The first two find the owner of each item that they name.
            Self::Reset(_) | Self::Restart { .. } | Self::List { .. } | Self::Asked => Way::Here,
        })
    }

    /// What it takes from the folder in which it was typed, for a run on another machine.
    pub fn implied_argument(&self) -> Result<Option<String>> {
        match self {
            Self::LinkPr(LinkPr { discover: true, branch: None, .. }) => {
                Ok(Some(format!("--branch={}", super::current_branch()?)))
            }
            _ => Ok(None),
        }
    }

    pub fn run(self, cli: &Cli) -> Result<ExitCode> {
        let engine = cli.engine()?;
        match self {
            Self::List { status, format } => list::print(engine, status.as_deref(), format)?,
            Self::Start(Start { control: Control { item, record }, next }) => {
                let start = keyword::Command { next, ..keyword::Command::new("start") };
                command(cli, &item.parse(engine)?, start, &record)?;
            }
            Self::Pause(control) => control.run(cli, "pause")?,
            Self::Resume(control) => control.run(cli, "resume")?,
            Self::Switch { control: Control { item, record }, to } => {
                let switch = keyword::Command { rest: to, ..keyword::Command::new("switch") };
                command(cli, &item.parse(engine)?, switch, &record)?;
            }
            Self::Stop(control) => control.run(cli, "stop")?,
            Self::Cleanup(control) => control.run(cli, "cleanup")?,
            Self::Register(register) => register.run(cli)?,
            Self::LinkPr(link) => link.run(cli)?,
            Self::Attach { item, read_only } => {
                let item = item.parse(engine)?;
                restart::wake(engine, || cli.caller(), &item)?;
                let agent = views::agent_of(&engine.items(), &item)?;
                let mut command = engine.driver().attach_command(&agent, read_only)?;
                return Err(command.exec())
                    .context(|| format!("run {}", command.get_program().display()));
            }
            Self::Close { item, keep_tmux, kill_tmux } => {
                output::line(sessions::close(
                    engine,
                    &cli.caller()?,
                    &item.parse(engine)?,
                    (keep_tmux || kill_tmux).then_some(keep_tmux),
                )?);
            }
            Self::Reset(items) => several::reset(cli, &items)?,
            Self::Restart { items, format } => return several::restart(cli, &items, format),
            Self::Asked => unreachable!("it is run as the command that it carries"),
        }
        Ok(ExitCode::SUCCESS)
    }
}

impl Control {
    fn run(self, cli: &Cli, word: &str) -> Result<()> {
        command(cli, &self.item.parse(cli.engine()?)?, keyword::Command::new(word), &self.record)
    }
}

impl Collaborators {
    pub fn way(&self, engine: &Engine) -> Result<Way> {
        Subject::named(engine, &self.work_item, Intent::Change).map(Way::to)
    }

    pub fn run(self, cli: &Cli, word: &str) -> Result<ExitCode> {
        let engine = cli.engine()?;
        let mentions: Vec<String> =
            self.logins.iter().map(|login| format!("@{}", login.trim_start_matches('@'))).collect();
        let said = keyword::Command { rest: mentions.join(" "), ..keyword::Command::new(word) };
        command(cli, &engine.parse_item(&self.work_item)?, said, &self.record)
            .map(|()| ExitCode::SUCCESS)
    }
}

fn command(cli: &Cli, item: &ItemRef, command: keyword::Command, record: &Record) -> Result<()> {
    let word = command.word.clone();
    let outcome =
        control::control(cli.engine()?, &cli.caller()?, item, command, !record.no_comment)?;
    Controlled::new(&word, item, outcome).map(output::line)
}

impl Register {
    fn run(self, cli: &Cli) -> Result<()> {
        let engine = cli.engine()?;
        let Self { item, harness, harness_session_id, cwd, force } = self;
        let cwd = std::path::absolute(&cwd).context(|| format!("find {}", cwd.display()))?;
        sessions::register(
            engine,
            &cli.caller()?,
            &item.parse(engine)?,
            Registration { harness, conversation: harness_session_id, cwd, force },
        )
        .map(output::line)
    }
}

impl LinkPr {
    fn run(self, cli: &Cli) -> Result<()> {
        let engine = cli.engine()?;
        let item = self.item.parse(engine)?;
        let repo =
            self.repository.map_or(Ok(engine.config().code_of(&item.repo).clone()), |repo| {
                engine.parse_repo_near(&item.repo, &repo)
            })?;
        let pull = self.pull_request.map(|pull| engine.parse_pull_in(&repo, &pull)).transpose()?;
        let branch = || self.branch.clone().map_or_else(super::current_branch, Ok);
        // It takes the token to find a pull request or tell it from an issue. A pane may have none.
        let config = engine.config();
        if config.token(repo.system()).is_none()
            && let Some(api) = ApiClient::connect(&config, LINK_DEADLINE)?
        {
            let link = json!({
                "ref": item,
                "pullRequest": pull,
                "branch": pull.is_none().then(branch).transpose()?,
                "repository": repo.url(),
                "headOwner": self.head_owner,
            });
            return api.post::<sessions::Linked>("/sessions/link-pr", &link).map(output::line);
        }
        let pull = match pull {
            Some(pull) => pull,
            None => sessions::discover_pr(engine, &repo, self.head_owner.as_deref(), &branch()?)?,
        };
        sessions::link_pr(engine, &cli.caller()?, &item, &pull).map(output::line)
    }
}
