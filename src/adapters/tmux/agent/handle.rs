//! An agent with all that belongs to it, and finding its pane.

use std::path::PathBuf;
use std::process::Command;
use std::sync::Arc;

use crate::adapters::tmux::client::{Pane, Screen, Server, is_plain};
use crate::adapters::tmux::files::{Record, home_link};
use crate::adapters::tmux::harness::{self, Harness, Home};
use crate::config::Config;
use crate::model::{Agent, Error, Prompt, Result};

/// An agent together with its harness and its folder under the state root.
pub struct TmuxAgent<'a> {
    pub(super) config: &'a Arc<Config>,
    pub(super) agent: &'a Agent,
    pub(super) harness: Box<dyn Harness>,
    pub(super) folder: PathBuf,
    /// Of the process that runs, or ran last.
    pub(super) home: Home,
    other_server: Option<&'a Server>,
}

impl<'a> TmuxAgent<'a> {
    pub fn new(
        config: &'a Arc<Config>,
        other_server: Option<&'a Server>,
        agent: &'a Agent,
    ) -> Self {
        let folder = config.layout.agent_dir(&agent.name);
        let home = home_link::read(&folder);
        let harness = harness::named(config.clone(), &agent.harness, home.clone());
        Self { config, agent, harness, folder, home, other_server }
    }

    /// The home that a launch would give it now.
    pub(super) fn next_home(&self) -> Home {
        let own = self.config.confined().map(|folders| folders.home(&self.agent.owner));
        own.map_or(Home::Operators, Home::Agents)
    }

    /// Its last process may have had a home of its own, in which nothing outside may write.
    pub(super) fn pre_answer(&self) -> Result<()> {
        let harness = harness::named(self.config.clone(), &self.agent.harness, Home::Operators);
        harness.pre_answer(&self.agent.cwd)
    }

    pub(super) fn is_confined(&self) -> bool {
        self.home != Home::Operators
    }

    pub fn attach_command(&self, read_only: bool) -> Result<Command> {
        match self.look()? {
            Some((pane, _)) => Ok(pane.server.attach(&pane.session, read_only)),
            None => Err(Error::not_found(format!(
                "{} has no pane; its agent comes back with the next message to it",
                self.agent.owner
            ))),
        }
    }

    /// The text that gives its CLI this prompt.
    pub(super) fn text_of(&self, prompt: &Prompt, home: &Home) -> String {
        self.harness.defused(prompt.text(), &self.agent.cwd, &home.path())
    }

    /// Whether its session record has the id of a conversation, and not just a placeholder.
    pub(super) fn names_conversation(&self) -> bool {
        let id = &self.agent.conversation;
        !id.is_empty() && !id.starts_with(Agent::PLACEHOLDER)
    }

    /// The name becomes a folder and a tmux target, and comes from a file that people can edit.
    pub(super) fn check_name(&self) -> Result<()> {
        let Agent { name, owner, .. } = self.agent;
        if !is_plain(name) {
            return Err(Error::invalid(format!(
                "the tmux name of {owner} is {name:?}; it may hold only letters, digits, - and _"
            )));
        }
        Ok(())
    }

    /// Its pane, dead or alive, and what that shows.
    pub(super) fn look(&self) -> Result<Option<(Pane, Screen)>> {
        let ours = Server::ours(self.config).look(&self.agent.name)?;
        Ok(match (ours, self.server_to_adopt_from()) {
            (None, Some(other)) => {
                other.look(&self.agent.name)?.filter(|(pane, _)| self.adopts(pane))
            }
            (ours, _) => ours.filter(|(pane, _)| pane.marks.any()),
        })
    }

    /// It has a record but we never started it, so it may run on the other server.
    fn server_to_adopt_from(&self) -> Option<&Server> {
        self.other_server.filter(|_| self.names_conversation() && !self.was_launched())
    }

    /// Another installation may use the same name, but not in the same folder.
    fn adopts(&self, pane: &Pane) -> bool {
        pane.folder == self.agent.cwd
    }

    fn was_launched(&self) -> bool {
        Record::path(&self.folder).exists()
    }

    /// Whether hooks report on it: it is ours, and its CLI has them.
    pub(super) fn has_hooks(&self) -> bool {
        self.harness.format().is_some() && self.was_launched()
    }
}

/// The pane of each agent, in one call to each server that may hold any.
pub fn panes_of(agents: &[TmuxAgent]) -> Result<Vec<Option<Pane>>> {
    let Some(first) = agents.first() else {
        return Ok(Vec::new());
    };
    let names = Vec::from_iter(agents.iter().map(|it| it.agent.name.as_str()));
    let ours = Server::ours(first.config).panes_in(&names)?;
    let mut theirs = None;
    let mut found = Vec::with_capacity(agents.len());
    for agent in agents {
        let name = &agent.agent.name;
        let mut pane = ours.get(name).filter(|pane| pane.marks.any());
        if pane.is_none()
            && let Some(other) = agent.server_to_adopt_from()
        {
            let theirs = match &mut theirs {
                Some(listed) => listed,
                unlisted => unlisted.insert(other.panes()?),
            };
            pane = theirs.get(name).filter(|pane| agent.adopts(pane));
        }
        found.push(pane.cloned());
    }
    Ok(found)
}
