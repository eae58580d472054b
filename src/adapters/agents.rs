// FACADE

use std::path::PathBuf;
use std::process::Command;
use std::sync::Arc;
use std::time::Instant;

use crate::adapters::tmux::Tmux;
use crate::core::engine::Engine;
use crate::model::{Agent, AgentStatus, Observation, Prompt, Result, nonce};
use crate::ports::driver::{Driver, SessionEnvironment};
pub use crate::ports::driver::{Freshness, Sending, Trace, Transcript};

impl Engine {
    pub fn driver(&self) -> Arc<dyn Driver> {
        Arc::new(Tmux::new(self.config(), self.store().clone(), Some(default_tmux_socket())))
    }
}

/// The server that a bare `tmux` reaches, where the Python release ran its agents.
fn default_tmux_socket() -> PathBuf {
    let folder = std::env::var_os("TMUX_TMPDIR").filter(|folder| !folder.is_empty());
    let uid = rustix::process::getuid().as_raw();
    PathBuf::from(folder.unwrap_or_else(|| "/tmp".into())).join(format!("tmux-{uid}/default"))
}

pub fn placeholder_id() -> String {
    format!("{}{}", Agent::PLACEHOLDER, nonce())
}

pub fn note_question(_: &Engine, _: &Agent, _: &str) -> Result<()> {
    Ok(())
}

pub fn launch(engine: &Engine, agent: &Agent, prompt: &Prompt) -> Result<String> {
    engine.driver().launch(agent, Some(prompt))
}

pub fn relaunch(engine: &Engine, agent: &Agent) -> Result<String> {
    engine.driver().launch(agent, None)
}

pub fn send(engine: &Engine, agent: &Agent, prompt: &Prompt) -> Result<Sending> {
    engine.driver().send(agent, prompt)
}

pub fn trace(engine: &Engine, agent: &Agent, marker: &str) -> Result<Trace> {
    engine.driver().trace(agent, marker)
}

pub fn await_confirmation(
    engine: &Engine,
    agent: &Agent,
    marker: &str,
    deadline: Instant,
) -> Result<bool> {
    engine.driver().await_confirmation(agent, marker, deadline)
}

pub fn status(engine: &Engine, agent: &Agent) -> Result<AgentStatus> {
    engine.driver().status(agent)
}

pub fn statuses(engine: &Engine, agents: &[Agent]) -> Result<Vec<AgentStatus>> {
    engine.driver().statuses(agents)
}

pub fn end(engine: &Engine, agent: &Agent, keep_screen: bool) -> Result<()> {
    engine.driver().end(agent, keep_screen)
}

pub fn forget(engine: &Engine, agent: &Agent) -> Result<()> {
    engine.driver().forget(agent)
}

pub fn has_conversation(engine: &Engine, agent: &Agent) -> Result<bool> {
    engine.driver().has_conversation(agent)
}

pub fn tokens(engine: &Engine, agent: &Agent) -> Result<Option<u64>> {
    engine.driver().tokens(agent)
}

pub fn transcript(engine: &Engine, agent: &Agent, tail: usize) -> Result<Transcript> {
    engine.driver().transcript(agent, tail)
}

pub fn attach_command(engine: &Engine, agent: &Agent, read_only: bool) -> Result<Command> {
    engine.driver().attach_command(agent, read_only)
}

pub fn observations(engine: &Engine, agents: &[Agent]) -> Result<Vec<Observation>> {
    engine.driver().examine(agents).map(|found| found.0)
}

pub fn environment_report(engine: &Engine, agents: &[Agent]) -> Result<SessionEnvironment> {
    engine.driver().examine(agents).map(|found| found.1)
}
