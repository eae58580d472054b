//! In a cluster, a command about an item runs at the item's owner. Its line goes there, and what
//! it printed comes back.

use std::path::Path;
use std::process::ExitCode;

use serde_json::json;

use super::commands::{Arguments, Command};
use super::input::own_arguments;
use super::owner::{Way, elsewhere, here};
use super::{Cli, sessions, text_argument};
use crate::model::{Caller, Context, Error, Result, text};
use crate::surfaces::api::asking::{self, CommandLine, RUN_COMMAND};
use crate::sys::sandbox::socket::Answer;

pub fn run(command: Command, cli: &Cli) -> Result<ExitCode> {
    if matches!(command, Command::Sessions(sessions::Command::Asked)) {
        return run_asked(cli);
    }
    let (subject, what) = match way_of(&command, cli)? {
        Way::Here => return command.run(cli),
        Way::ToOwner(subject) => (subject, None),
        Way::AtOwner(subject, what) => (subject, Some(what)),
    };
    let Some(member) = elsewhere(cli, &subject, what)? else {
        return here(cli, &subject, || command.run(cli));
    };
    let mut arguments = own_arguments();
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

/// At the owner: runs the line on standard input, if it is one that [`run`] would have sent.
fn run_asked(cli: &Cli) -> Result<ExitCode> {
    let line = text_argument(None, Some(Path::new("-")))?;
    let CommandLine { arguments, lane, operator } =
        serde_json::from_str(&line).context(|| "read another member's command")?;
    // Its `--config` is a file of the other machine.
    let Arguments { command, config: _ } = Arguments::of(&arguments)?;
    let subject = match way_of(&command, cli)? {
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

fn way_of(command: &Command, cli: &Cli) -> Result<Way> {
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
        _ => Ok(Way::Here),
    }
}
