//! The `Driver` port, served by tmux.

use std::path::PathBuf;
use std::process::Command;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use super::agent::{Resting, TmuxAgent, ensure_guard, examine, panes_of, signs};
use super::client::Server;
use super::files::turn_ends;
use crate::config::Config;
use crate::model::permission::Answer;
use crate::model::{Agent, AgentStatus, Observation, Prompt, Result, Stop, locked};
use crate::ports::driver::{Driver, Reading, Sending, SessionEnvironment, Trace, Transcript};
use crate::store::Store;

/// Keeps nothing in memory that it can't read again, so a new one can be made for each config.
pub struct Tmux {
    config: Arc<Config>,
    store: Arc<Store>,
    other_server: Option<Server>,
    resting: Mutex<Resting>,
}

impl Tmux {
    /// `other_server` is the socket of a server on which to look for agents that we did not
    /// launch. None is ever started there.
    pub fn new(config: Arc<Config>, store: Arc<Store>, other_server: Option<PathBuf>) -> Self {
        Self {
            config,
            store,
            other_server: other_server.map(Server::at),
            resting: Mutex::default(),
        }
    }

    fn agent<'a>(&'a self, agent: &'a Agent) -> TmuxAgent<'a> {
        TmuxAgent::new(&self.config, self.other_server.as_ref(), agent)
    }

    fn agents<'a>(&'a self, agents: &'a [Agent]) -> Vec<TmuxAgent<'a>> {
        agents.iter().map(|agent| self.agent(agent)).collect()
    }
}

impl Driver for Tmux {
    fn launch(&self, agent: &Agent, prompt: Option<&Prompt>) -> Result<String> {
        self.agent(agent).launch(&self.store, prompt)
    }

    fn send(&self, agent: &Agent, prompt: &Prompt) -> Result<Sending> {
        self.agent(agent).send(prompt)
    }

    fn trace(&self, agent: &Agent, marker: &str) -> Result<Trace> {
        self.agent(agent).trace(marker)
    }

    fn await_confirmation(&self, agent: &Agent, marker: &str, deadline: Instant) -> Result<bool> {
        self.agent(agent).await_confirmation(marker, deadline)
    }

    fn statuses(&self, agents: &[Agent]) -> Result<Vec<AgentStatus>> {
        let agents = self.agents(agents);
        let panes = panes_of(&agents)?;
        agents.iter().zip(panes).map(|(agent, pane)| agent.status(pane.as_ref())).collect()
    }

    fn signs(&self, agents: &[Agent]) -> Result<Vec<u64>> {
        signs(&self.config, agents)
    }

    fn is_resting(&self, name: &str) -> Result<bool> {
        locked(&self.resting).includes(self.config.layout.agent_dir(name))
    }

    fn watch(&self, stop: &Stop, on_turn_end: &dyn Fn()) -> Result<()> {
        turn_ends::watch(&self.config.layout.agents_dir(), stop, on_turn_end)
    }

    fn answer_permission(&self, agent: &Agent, request: &str, answer: &Answer) -> Result<()> {
        self.agent(agent).answer_permission(request, answer)
    }

    fn end(&self, agent: &Agent, keep_screen: bool) -> Result<()> {
        self.agent(agent).end(keep_screen)
    }

    fn guard(&self) -> Result<()> {
        ensure_guard(&self.config)
    }

    fn forget(&self, agent: &Agent) -> Result<()> {
        self.agent(agent).forget()
    }

    fn has_conversation(&self, agent: &Agent) -> Result<bool> {
        self.agent(agent).has_conversation()
    }

    fn usage(&self, agent: &Agent, position: &str) -> Result<Reading> {
        self.agent(agent).usage(position)
    }

    fn interrupt(&self, agent: &Agent) -> Result<()> {
        self.agent(agent).interrupt()
    }

    fn transcript(&self, agent: &Agent, tail: usize) -> Result<Transcript> {
        self.agent(agent).transcript(tail)
    }

    fn attach_command(&self, agent: &Agent, read_only: bool) -> Result<Command> {
        self.agent(agent).attach_command(read_only)
    }

    fn confined_like(&self, agent: &Agent, command: &Command) -> Result<Option<Command>> {
        self.agent(agent).sandbox()?.map(|sandbox| sandbox.wrap(command)).transpose()
    }

    fn examine(&self, agents: &[Agent]) -> Result<(Vec<Observation>, SessionEnvironment)> {
        examine(&self.config, &self.agents(agents))
    }
}
