//! `the-loop standing`.

use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use clap::{Args, Subcommand};
use serde_json::json;

use super::output::{self, Format, Tone};
use super::side::Side;
use super::{Cli, exit_unless, text_argument};
use crate::core::engine::Engine;
use crate::core::standing::{self, NewSession, Outcome, Replied, Report, Verb};
use crate::core::verbs::messages::{self, Message};
use crate::model::{Caller, Context, Result};
use crate::sys::api_client::ApiClient;

const API_DEADLINE: Duration = Duration::from_secs(30);

#[derive(Subcommand)]
pub enum Standing {
    /// List the declared and the recorded sessions
    List {
        #[arg(long, value_enum, default_value_t)]
        format: Format,
    },
    /// Start or resume a session; without a name, all that start by themselves
    Start { name: Option<String> },
    /// Stop a session and keep its conversation; without a name, all
    Stop { name: Option<String> },
    /// Resume a session in a new process, on the current config and environment
    Restart { name: String },
    /// Give a session a message
    Say {
        name: String,
        /// The message
        #[arg(long, allow_hyphen_values = true)]
        text: String,
        /// Who says it [default: your user name]
        #[arg(long)]
        actor: Option<String>,
    },
    /// Post a session's answer in its Slack thread; its agent runs this
    Reply {
        name: String,
        /// The answer, in Markdown
        #[arg(long, allow_hyphen_values = true, required_unless_present = "text_file")]
        text: Option<String>,
        /// A file that holds the answer; - is standard input
        #[arg(long, value_name = "FILE", conflicts_with = "text")]
        text_file: Option<PathBuf>,
    },
    /// Show a session's pane in this terminal
    Attach {
        name: String,
        /// Watch without typing
        #[arg(long)]
        read_only: bool,
    },
    /// Add a session that the config doesn't declare
    Create(Create),
    /// End a created session and forget it
    Delete { name: String },
}

#[derive(Args)]
pub struct Create {
    name: String,
    /// Its harness [default: the config's]
    #[arg(long)]
    harness: Option<String>,
    /// Its folder [default: routing.spawnWorkdir or, in the sandbox, one of its own]
    #[arg(long, value_name = "DIR")]
    cwd: Option<PathBuf>,
    /// Its first prompt
    #[arg(long, allow_hyphen_values = true)]
    prompt: Option<String>,
    /// A file that holds its first prompt; - is standard input
    #[arg(long, value_name = "FILE", conflicts_with = "prompt")]
    prompt_file: Option<PathBuf>,
    /// What it is for
    #[arg(long)]
    description: Option<String>,
    /// An argument for the harness, instead of the config's; repeat for more
    #[arg(long = "harness-arg", value_name = "ARG", allow_hyphen_values = true)]
    harness_args: Vec<String>,
    /// Don't start it with `the-loop start` or at boot
    #[arg(long)]
    no_auto_start: bool,
    /// Don't start it now
    #[arg(long)]
    no_start: bool,
}

impl Standing {
    /// False if a confined agent does not have this command.
    pub fn fill_in(&mut self, side: &mut Side) -> Result<bool> {
        match self {
            Self::Reply { text, text_file, name: _ } => side.text(text, text_file).map(|()| true),
            _ => Ok(false),
        }
    }

    pub fn run(self, cli: &Cli) -> Result<ExitCode> {
        let engine = cli.engine()?;
        let report = match self {
            Self::List { format } => return list(engine, format),
            Self::Say { name, text, actor } => return say(cli, &name, &text, actor),
            Self::Reply { name, text, text_file } => {
                return reply(cli, &name, &text_argument(text, text_file.as_deref())?);
            }
            Self::Attach { name, read_only } => {
                let failure = standing::attach_command(engine, &name, read_only)?.exec();
                return Err(failure).context(|| "run tmux");
            }
            Self::Start { name } => {
                standing::control(engine, &cli.caller()?, Verb::Start, name.as_deref())?
            }
            Self::Stop { name } => {
                standing::control(engine, &cli.caller()?, Verb::Stop, name.as_deref())?
            }
            Self::Restart { name } => {
                standing::control(engine, &cli.caller()?, Verb::Restart, Some(&name))?
            }
            Self::Create(create) => standing::create(engine, &cli.caller()?, create.request()?)?,
            Self::Delete { name } => standing::delete(engine, &cli.caller()?, &name)?,
        };
        if report.sessions.is_empty() {
            output::line("nothing to do; `the-loop standing list` shows the sessions");
        }
        print_rows(&report);
        Ok(exit_unless(report.ok))
    }
}

impl Create {
    fn request(self) -> Result<NewSession> {
        let cwd = self.cwd.map(std::path::absolute).transpose();
        Ok(NewSession {
            name: self.name,
            harness: self.harness,
            cwd: cwd.context(|| "find the folder given as --cwd")?,
            prompt: text_argument(self.prompt, self.prompt_file.as_deref())?,
            description: self.description.unwrap_or_default(),
            harness_args: Some(self.harness_args).filter(|args| !args.is_empty()),
            has_thread: false,
            channel: String::new(),
            auto_start: Some(!self.no_auto_start),
            start: Some(!self.no_start),
        })
    }
}

/// A line for each session, as `start` and `stop` print them too.
pub fn print_rows(report: &Report) {
    let width = report.sessions.iter().map(|change| change.session.name.len()).max().unwrap_or(0);
    for change in &report.sessions {
        let tone = if change.outcome == Outcome::Failed { Tone::Bad } else { Tone::Good };
        let outcome = output::paint(tone, format!("{:15}", change.outcome.name()));
        output::line(
            format!("{:width$}  {outcome} {}", change.session.name, change.detail).trim_end(),
        );
        if change.dropped > 0 {
            output::line(format!(
                "{:width$}  dropped {} undelivered message(s)",
                "", change.dropped
            ));
        }
    }
}

fn list(engine: &Engine, format: Format) -> Result<ExitCode> {
    let sessions = standing::list(engine)?;
    if format == Format::Json {
        output::json(&sessions)?;
    } else if sessions.is_empty() {
        output::line("no standing sessions; add one with `the-loop standing create NAME`");
    } else {
        let rows = sessions.into_iter().map(|session| {
            let state = if session.running { session.agent_state.name() } else { "not running" };
            let folder = session.cwd.display().to_string();
            [
                session.name,
                state.into(),
                session.origin.into(),
                session.harness,
                folder,
                session.description,
            ]
        });
        output::table(["name", "state", "origin", "harness", "folder", "description"], rows);
    }
    Ok(ExitCode::SUCCESS)
}

/// A session's pane may hold no token, so the API posts its answer if one runs.
fn reply(cli: &Cli, name: &str, text: &str) -> Result<ExitCode> {
    let (engine, caller) = (cli.engine()?, cli.caller()?);
    let api = match caller {
        Caller::Agent(None) => ApiClient::connect(&engine.config(), API_DEADLINE)?,
        _ => None,
    };
    let replied: Replied = match api {
        Some(api) => {
            api.post("/standing-sessions/reply", &json!({ "name": name, "text": text }))?
        }
        None => standing::reply(engine, &caller, name, text)?,
    };
    output::line(format!("queued for the thread of {}", replied.name));
    Ok(ExitCode::SUCCESS)
}

fn say(cli: &Cli, name: &str, text: &str, actor: Option<String>) -> Result<ExitCode> {
    let caller = match (cli.caller()?, actor) {
        (Caller::Operator(_), Some(named)) => Caller::Operator(named),
        (caller, _) => caller,
    };
    output::line(messages::say(cli.engine()?, &caller, name, &Message { text, key: None })?);
    Ok(ExitCode::SUCCESS)
}
