//! One agent's life in its pane: starting it, typing to it, knowing its state and ending it.
//! What to say, and when, is for the caller to decide.

mod conversation;
mod deliver;
mod end;
mod environment;
pub mod hook;
mod journal;
mod launch;
mod observe;
mod presence;
mod scope;
mod state;

use std::path::PathBuf;
use std::process::Command;
use std::sync::Arc;

pub use crate::ports::driver::{Freshness, Sending, SessionEnvironment, Trace, Transcript};
pub use conversation::{has_conversation, placeholder_id, tokens, transcript};
pub use deliver::{await_confirmation, send, trace};
pub use end::{end, forget};
pub use environment::environment_report;
pub use launch::{launch, relaunch};
pub use observe::{examine, observations};
pub use state::{note_question, status, statuses};

use crate::adapters::harness::{self, Harness};
use crate::adapters::tmux::{Pane, Screen, Server};
use crate::config::Config;
use crate::core::engine::Engine;
use crate::model::{Agent, Error, Result};

/// The command that shows the agent's pane, dead or alive, in the caller's terminal.
pub fn attach_command(engine: &Engine, agent: &Agent, read_only: bool) -> Result<Command> {
    match Seat::new(engine, agent).look()? {
        Some((pane, _)) => Ok(pane.server.attach(&pane.session, read_only)),
        None => Err(Error::not_found(format!(
            "{} has no pane; its agent comes back with the next message to it",
            agent.owner
        ))),
    }
}

/// An agent together with its harness and its folder under the state root.
struct Seat<'a> {
    config: Arc<Config>,
    agent: &'a Agent,
    harness: Box<dyn Harness>,
    folder: PathBuf,
}

impl<'a> Seat<'a> {
    fn new(engine: &Engine, agent: &'a Agent) -> Self {
        let config = engine.config();
        Self {
            agent,
            harness: harness::named(config.clone(), &agent.harness),
            folder: config.layout.agent_dir(&agent.name),
            config,
        }
    }

    /// The name becomes a folder and a tmux target, and comes from a file that people can edit.
    fn check_name(&self) -> Result<()> {
        let Agent { name, owner, .. } = self.agent;
        let is_plain = |c: char| c.is_ascii_alphanumeric() || c == '-' || c == '_';
        if name.is_empty() || !name.chars().all(is_plain) {
            return Err(Error::invalid(format!(
                "the tmux name of {owner} is {name:?}; it may hold only letters, digits, - and _"
            )));
        }
        Ok(())
    }

    /// Its pane, dead or alive, and what that shows.
    fn look(&self) -> Result<Option<(Pane, Screen)>> {
        let ours = Server::ours(&self.config).look(&self.agent.name)?;
        if ours.is_some() || !self.may_be_adopted() {
            return Ok(ours.filter(|(pane, _)| pane.marks.any()));
        }
        let theirs = Server::users().look(&self.agent.name)?;
        Ok(theirs.filter(|(pane, _)| self.adopts(pane)))
    }

    /// It has a record but we never started it, so the Python release may have.
    fn may_be_adopted(&self) -> bool {
        self.names_conversation() && !self.was_launched()
    }

    /// Another installation may use the same name, but not in the same folder.
    fn adopts(&self, pane: &Pane) -> bool {
        pane.folder == self.agent.cwd
    }

    fn was_launched(&self) -> bool {
        conversation::Record::path(&self.folder).exists()
    }

    /// Whether hooks report on it: it is ours, and its CLI has them.
    fn has_hooks(&self) -> bool {
        self.harness.format().is_some() && self.was_launched()
    }
}

/// Each agent with its pane, in one call to each tmux server that may hold any.
fn with_panes<'a>(engine: &Engine, agents: &'a [Agent]) -> Result<Vec<(Seat<'a>, Option<Pane>)>> {
    if agents.is_empty() {
        return Ok(Vec::new());
    }
    let ours = Server::ours(&engine.config()).panes()?;
    let mut theirs = None;
    let mut found = Vec::with_capacity(agents.len());
    for agent in agents {
        let seat = Seat::new(engine, agent);
        let mut pane = ours.get(&agent.name).filter(|pane| pane.marks.any());
        if pane.is_none() && seat.may_be_adopted() {
            let theirs = match &mut theirs {
                Some(listed) => listed,
                unlisted => unlisted.insert(Server::users().panes()?),
            };
            pane = theirs.get(&agent.name).filter(|pane| seat.adopts(pane));
        }
        let pane = pane.cloned();
        found.push((seat, pane));
    }
    Ok(found)
}
