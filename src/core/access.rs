//! What each caller may ask for.

use crate::config::Config;
use crate::model::{Caller, Error, Result};

/// A kind of operation, by how much trust it takes.
#[derive(Clone, Copy)]
pub enum Right<'a> {
    /// To read and write tickets or claim a phase. Each such verb holds a confined agent to its own.
    Verb,
    /// To talk to an agent, or pause or end work, which is not for a confined agent.
    Work,
    /// To approve text or give someone a voice, which is not for an item's agent. Holds the command.
    Approve(&'a str),
    /// To move a loop past its checks, which is not for any agent. Holds the command.
    Override(&'a str),
}

pub fn require(config: &Config, caller: &Caller, right: Right) -> Result<()> {
    let refusal = match (caller, right) {
        (Caller::Person(person), _) if !config.authorizes(person) => {
            format!("{} is not under routing.authorizedUsers", person.id)
        }
        (Caller::Confined(_), Right::Work | Right::Approve(_) | Right::Override(_)) => {
            "this is the operator's, and not a confined agent's; ask a person".to_owned()
        }
        (Caller::Agent(Some(_)), Right::Approve(command)) => {
            format!("only a person may run {command}; ask for it with `the-loop ask`")
        }
        (Caller::Agent(_), Right::Override(command)) => format!(
            "`{command}` is the operator's, and this is an agent's pane; ask with `the-loop ask`"
        ),
        _ => return Ok(()),
    };
    Err(Error::refused(refusal))
}
