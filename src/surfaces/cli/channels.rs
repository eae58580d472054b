//! `the-loop channels`.

use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::{Args, Subcommand, ValueEnum};
use serde::Serialize;

use super::{Cli, doctor, output};
use crate::adapters::slack::doctor::credentials;
use crate::adapters::slack::{manifest, observations};
use crate::config::{Grant, ReadMode, SUBSCRIBABLE, yaml};
use crate::core::engine::Engine;
use crate::core::workers;
use crate::model::{Binding, Context, Error, Result, Service, System, Target, Thread};
use crate::ops::{alert_ledger, lifecycle};
use crate::ports::channel::Threads;
use crate::store::{file, lock::Lock};
use crate::surfaces::ingress::slack::{Counts, adapter, poll_now, show_receipts};

#[derive(Subcommand)]
pub enum Command {
    /// Show the Slack settings in effect, and what is wrong
    Status {
        /// Also ask Slack about the bot token and its scopes
        #[arg(long)]
        probe: bool,
    },
    /// List the thread of each work item and standing session
    Threads {
        /// Only this one; exit 1 if it has none
        #[arg(long, value_name = "REF")]
        work_item: Option<String>,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Read Slack once, and deliver what is new
    Poll,
    /// Run the Socket Mode listener in the foreground
    Listen,
    /// Print the manifest from which to create the Slack app
    Manifest(Manifest),
}

#[derive(Args)]
pub struct Manifest {
    /// The app's name, which is also its slash command
    #[arg(long, default_value = "the-loop")]
    name: String,
    /// Slack takes either
    #[arg(long, value_enum, default_value = "yaml")]
    format: Syntax,
    /// Print a link that opens Slack with the manifest filled in
    #[arg(long, conflicts_with = "write")]
    link: bool,
    /// Write it to a file [default: slack-app-manifest.yaml or .json]
    #[arg(long, value_name = "PATH")]
    write: Option<Option<PathBuf>>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Syntax {
    Yaml,
    Json,
}

impl Command {
    pub fn run(self, cli: &Cli) -> Result<ExitCode> {
        match self {
            Self::Status { probe } => status(cli.engine()?, probe),
            Self::Threads { work_item, json } => list(cli.engine()?, work_item.as_deref(), json),
            Self::Poll => poll(cli.engine()?),
            Self::Listen => listen(cli.engine()?),
            Self::Manifest(manifest) => manifest.run(),
        }
        .map(|()| ExitCode::SUCCESS)
    }
}

fn status(engine: &Engine, probe: bool) -> Result<()> {
    let config = engine.config();
    let slack = &config.channels.slack;
    let row = |label: &str, text: String| output::line(format!("{label:<11} {text}"));
    let token = |name: &str| match config.secret(name) {
        Some(_) => format!("{name} is set"),
        None => format!("{name} is not set"),
    };
    let read = match slack.read.mode {
        ReadMode::Poll => format!("poll, every {}s", slack.read.interval_seconds),
        mode => mode.to_string(),
    };
    let people = config.routing.authorized_users.iter();
    let members: Vec<&str> = people.filter_map(|p| p.slack.as_deref()).collect();
    row("slack", if slack.enabled { "enabled" } else { "disabled" }.into());
    row("channel", or_none(&slack.channel));
    row("bot token", token(&slack.bot_token_env));
    row("app token", token(&slack.app_token_env));
    row("read", read);
    row("members", or_none(&members.join(", ")));
    row("threads", engine.bindings(System::Slack)?.len().to_string());
    let own = slack.subscribe.iter().map(String::as_str);
    let own = own.filter(|name| !SUBSCRIBABLE.contains(name));
    let events = SUBSCRIBABLE.into_iter().chain(own);
    ticks("subscribe", events.map(|name| (name, slack.subscribes(name))));
    ticks("publish", Grant::ALL.map(|grant| (grant.name(), slack.grants(grant))));
    let of_alerts = alert_ledger::observations(&config, engine)?;
    for found in of_alerts.into_iter().chain(observations(&config, engine)?) {
        row("warning", format!("{} — {}", found.detail, found.fix));
    }
    if probe {
        doctor::print_section("app", &credentials(&adapter(engine)));
    }
    Ok(())
}

fn or_none(text: &str) -> String {
    if text.is_empty() { "(none)" } else { text }.to_owned()
}

fn ticks<'a>(heading: &str, names: impl IntoIterator<Item = (&'a str, bool)>) {
    output::line(format!("{heading}:"));
    for (name, is_on) in names {
        output::line(format!("  [{}] {name}", if is_on { 'x' } else { ' ' }));
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct ThreadRow<'a> {
    work_item: &'a Target,
    #[serde(flatten)]
    thread: &'a Thread,
    /// Always `all`: a reply needs no mention.
    listen: &'static str,
}

impl<'a> ThreadRow<'a> {
    fn of(binding: &'a Binding) -> Self {
        Self { work_item: &binding.target, thread: &binding.thread, listen: "all" }
    }
}

fn list(engine: &Engine, work_item: Option<&str>, json: bool) -> Result<()> {
    let mut bindings = engine.bindings(System::Slack)?;
    if let Some(wanted) = work_item.map(|name| engine.parse_target(name)).transpose()? {
        bindings.retain(|binding| binding.target == wanted);
        if bindings.is_empty() {
            return Err(Error::not_found(format!("{wanted} has no Slack thread")));
        }
    }
    if json {
        return output::json(&Vec::from_iter(bindings.iter().map(ThreadRow::of)));
    }
    let rows = bindings.into_iter().map(|binding| {
        let (name, t) = (binding.target.to_string(), binding.thread);
        [name, t.channel, t.root, t.opened, t.origin, t.permalink]
    });
    output::table(["WORK ITEM", "CHANNEL", "THREAD", "OPENED", "ORIGIN", "LINK"], rows);
    Ok(())
}

fn poll(engine: &Engine) -> Result<()> {
    let Counts { processed, delivered, created, dropped, waiting } = poll_now(engine)?;
    workers::finish(engine)?;
    show_receipts(engine, &adapter(engine))?;
    output::line(format!(
        "processed {processed}, delivered {delivered}, created {created}, dropped {dropped}, waiting {waiting}"
    ));
    Ok(())
}

/// Becomes the listener, after the checks whose failure would otherwise be a daemon's exit code.
fn listen(engine: &Engine) -> Result<()> {
    let config = engine.config();
    if !config.enabled(Service::Slack) {
        let why = "the listener needs channels.slack.enabled: true and read.mode: socket";
        return Err(Error::refused(why));
    }
    if let Some(fault) = config.fault(Service::Slack) {
        return Err(Error::refused(fault));
    }
    if let Some(pid) = Lock::holder(&engine.layout().pidfile(Service::Slack))? {
        return Err(Error::refused(format!(
            "a listener is already running (pid {pid}); a second would take half of its events"
        )));
    }
    let error = lifecycle::programs::command("the-loop-slack-listener", &config)?.exec();
    Err(error).context(|| "run the-loop-slack-listener")
}

impl Manifest {
    fn run(self) -> Result<()> {
        let document = manifest::manifest(&self.name)?;
        let (text, usual_name) = match self.format {
            _ if self.link => (manifest::creation_link(&document), ""),
            Syntax::Json => (format!("{document:#}"), "slack-app-manifest.json"),
            Syntax::Yaml => {
                let yaml = yaml::encode(&document)?;
                (yaml.trim_end().to_owned(), "slack-app-manifest.yaml")
            }
        };
        let Some(path) = self.write else {
            output::line(text);
            return Ok(());
        };
        let path = path.as_deref().unwrap_or(Path::new(usual_name));
        let written = std::fs::write(path, format!("{text}\n"));
        written.map_err(|error| file::io_error("write", path, &error))?;
        output::line(format!("wrote {}", path.display()));
        Ok(())
    }
}
