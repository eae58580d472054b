//! Which commands a confined agent has. It has no config and no state, so they run outside.

use std::process::ExitCode;

use super::commands::{Arguments, Command};
use super::input::own_arguments;
use super::side::{LONGEST_CALL, Side, too_long};
use super::{Cli, hook, sandbox};
use crate::model::{Error, Result, Target};
use crate::sys::sandbox::Peer;
use crate::sys::sandbox::socket::{self, Call, Request};

const MOST_ARGUMENTS: usize = 200;

/// Whether it needs nothing from outside, as the programs that make up the sandbox don't.
pub fn stays_inside(command: &Command) -> bool {
    match command {
        Command::Sandbox(command) => !matches!(command, sandbox::Command::Run { .. }),
        Command::Hook(command) => matches!(command, hook::Hook::Acp { .. }),
        other => matches!(other, Command::Completions(_) | Command::Man(_)),
    }
}

/// Inside: has this process's command line run outside, and ends as that did.
pub fn send(arguments: Arguments) -> Result<ExitCode> {
    let mut call = Call { arguments: own_arguments(), ..Call::default() };
    offered(arguments, &mut Side::Inside(&mut call))?;
    socket::ask(&Request::Verb(call))?.repeat()
}

/// Outside: runs what came over the socket. It need not have come from [`send`].
pub fn run(cli: &Cli, peer: &Peer, call: &Call) -> Result<ExitCode> {
    if let Target::Reviewer(_) = peer.owner {
        return Err(peer.owner.only_reviews());
    }
    let words = call.arguments.iter().chain(&call.text).chain(&call.branch);
    if call.arguments.len() > MOST_ARGUMENTS || words.map(String::len).sum::<usize>() > LONGEST_CALL
    {
        return Err(too_long());
    }
    offered(Arguments::of(&call.arguments)?, &mut Side::Outside(call, peer))?.run(cli)
}

/// The command, if an agent has it, with what it names on the agent's side filled in.
fn offered(Arguments { config, mut command }: Arguments, side: &mut Side) -> Result<Command> {
    if config.is_some() {
        return Err(operators("--config"));
    }
    let is_offered = match &mut command {
        Command::Agent(verb) => verb.fill_in(side).map(|()| true)?,
        Command::Check(check) => check.fill_in(side).map(|()| true)?,
        Command::Graph(graph) => graph.fill_in(side)?,
        Command::Standing(standing) => standing.fill_in(side)?,
        Command::Init(_)
        | Command::Start
        | Command::Stop
        | Command::Restart(_)
        | Command::Status(_)
        | Command::Report(_)
        | Command::Usage(_)
        | Command::Units(_)
        | Command::Config(_)
        | Command::Events(_)
        | Command::Instances(_)
        | Command::Cluster(_)
        | Command::Sessions(_)
        | Command::Inbox(_)
        | Command::AddCollaborator(_)
        | Command::RemoveCollaborator(_)
        | Command::Permission(_)
        | Command::Sandbox(_)
        | Command::Channels(_)
        | Command::Doctor(_)
        | Command::Login(_)
        | Command::Logs(_)
        | Command::Why(_)
        | Command::Diagnose(_)
        | Command::Completions(_)
        | Command::Man(_)
        | Command::Hook(_) => false,
    };
    if is_offered { Ok(command) } else { Err(operators("this command")) }
}

fn operators(what: &str) -> Error {
    Error::refused(format!(
        "{what} is the operator's, and this is a confined agent's sandbox; if you need it, ask a person"
    ))
}
