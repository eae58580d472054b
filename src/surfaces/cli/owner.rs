//! In a cluster, a command about an item runs at the item's owner. Its line goes there, and what
//! it printed comes back.

use std::path::Path;
use std::process::ExitCode;

use clap::Parser;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::commands::{Arguments, Command};
use super::{Cli, output, text_argument};
use crate::core::engine::Engine;
use crate::core::verbs::owner::Subject;
use crate::model::{Caller, Context, Error, Result, text};
use crate::surfaces::api::asking::{self, CAUTION, CommandLine, RUN_COMMAND};
use crate::sys::sandbox::socket::Answer;

/// How a command gets to its item.
pub enum Way {
    /// It is about no item, or there is no cluster.
    Here,
    ToOwner(Subject),
    /// It needs the owner's machine. Holds what it is called.
    AtOwner(Subject, &'static str),
}

impl Way {
    pub fn to(subject: Option<Subject>) -> Self {
        subject.map_or(Self::Here, Self::ToOwner)
    }

    pub fn at(subject: Option<Subject>, what: &'static str) -> Self {
        subject.map_or(Self::Here, |subject| Self::AtOwner(subject, what))
    }

    fn of(command: &Command, cli: &Cli) -> Result<Self> {
        match command {
            Command::Sessions(command) => command.way(cli.engine()?),
            Command::AddCollaborator(it) | Command::RemoveCollaborator(it) => it.way(cli.engine()?),
            Command::Inbox(command) => command.way(cli.engine()?),
            Command::Permission(verb) => verb.way(cli.engine()?),
            Command::Why(command) => command.way(cli.engine()?),
            Command::Check(command) => command.way(cli.engine()?),
            Command::Graph(command) => command.way(cli.engine()?),
            Command::Events(command) => command.way(cli),
            Command::Sandbox(command) => command.way(cli),
            _ => Ok(Self::Here),
        }
    }
}

pub fn run(command: Command, cli: &Cli) -> Result<ExitCode> {
    let (subject, what) = match Way::of(&command, cli)? {
        Way::Here => return command.run(cli),
        Way::ToOwner(subject) => (subject, None),
        Way::AtOwner(subject, what) => (subject, Some(what)),
    };
    let Some(member) = elsewhere(cli, &subject, what)? else {
        return here(cli, &subject, || command.run(cli));
    };
    let words = std::env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned());
    let mut arguments = Vec::from_iter(words);
    if let Command::Sessions(command) = &command {
        arguments.extend(command.implied_argument()?);
    }
    let operator = match cli.caller()? {
        Caller::Operator(name) => Some(name),
        _ => None,
    };
    let line = json!(CommandLine { arguments, lane: subject.lane.clone(), operator });
    asking::call::<Answer>(cli.engine()?, &member, &subject, (RUN_COMMAND, line))?.repeat()
}

/// For a command that names several items: does `work` for one, or has its owner do `operation`.
pub fn for_one<T: DeserializeOwned>(
    cli: &Cli,
    subject: Option<Subject>,
    operation: (&str, Value),
    work: impl FnOnce() -> Result<T>,
) -> Result<T> {
    let Some(subject) = subject else { return work() };
    let Some(member) = elsewhere(cli, &subject, None)? else { return here(cli, &subject, work) };
    let answer: Value = asking::call(cli.engine()?, &member, &subject, operation)?;
    answer[CAUTION].as_str().into_iter().for_each(caution);
    serde_json::from_value(answer).context(|| format!("read the answer of {member}"))
}

/// The rows of every other member's list, by member. One that does not answer is named in a note.
pub fn rows_elsewhere<T: DeserializeOwned>(
    engine: &Engine,
    operation: &'static str,
    input: Value,
) -> Result<Vec<(String, Vec<T>)>> {
    let mut parts = Vec::new();
    for (member, reply) in asking::ask_all(engine, operation, input)? {
        match reply.and_then(|reply| reply.into_result()) {
            Ok(rows) => parts.push((member, rows)),
            Err(error) => output::note(format!("warning: {member} is left out: {error}")),
        }
    }
    Ok(parts)
}

pub fn note_that_all_is_ours(engine: &Engine) {
    let config = engine.config();
    if config.cluster.is_on() {
        let own = &config.instance.name;
        output::note(format!("--all covers the items of this member, {own}, and no other's"));
    }
}

/// At the owner: runs the line on standard input, if it is one that [`run`] would have sent.
pub fn run_asked(cli: &Cli) -> Result<ExitCode> {
    let line = text_argument(None, Some(Path::new("-")))?;
    let CommandLine { arguments, lane, operator } =
        serde_json::from_str(&line).context(|| "read another member's command")?;
    let words = ["the-loop".to_owned()].into_iter().chain(arguments);
    // Its `--config` is a file of the other machine.
    let Arguments { command, config: _ } =
        Arguments::try_parse_from(words).map_err(|error| Error::invalid(error.to_string()))?;
    let subject = match Way::of(&command, cli)? {
        Way::ToOwner(subject) if subject.lane == lane => subject,
        _ => {
            return Err(Error::refused(format!(
                "on {} that is no command about {}; name the item by its URL, and try again",
                cli.engine()?.config().instance.name,
                lane.short()
            )));
        }
    };
    // An agent that runs this itself stays an agent.
    if matches!(cli.caller()?, Caller::Operator(_)) {
        let named = |name: String| Caller::Operator(text::one_line(&name, 100));
        cli.asker.get_or_init(|| operator.map_or(Caller::Agent(None), named));
    }
    here(cli, &subject, || command.run(cli))
}

/// The member to send it to. With `what`, it can't be sent.
fn elsewhere(cli: &Cli, subject: &Subject, what: Option<&str>) -> Result<Option<String>> {
    match (cli.caller()?, what) {
        (Caller::Agent(Some(_)), _) => Ok(None),
        (_, Some(what)) => subject.require_here(cli.engine()?, what).map(|()| None),
        (_, None) => subject.elsewhere(cli.engine()?),
    }
}

fn here<T>(cli: &Cli, subject: &Subject, work: impl FnOnce() -> Result<T>) -> Result<T> {
    if matches!(cli.caller()?, Caller::Agent(Some(_))) {
        subject.admit_agent(cli.engine()?)?;
    }
    // Nothing is said to be done before the cluster has it.
    let engine = cli.engine()?;
    let (done, unsaved) = match subject.changes {
        true => output::if_it_succeeds(|| subject.here(engine, work))?,
        false => subject.here(engine, work)?,
    };
    unsaved.as_deref().into_iter().for_each(caution);
    Ok(done)
}

fn caution(text: &str) {
    output::note(format!("warning: {text}"));
}
