//! How an agent is started, spoken to and ended. What to say, and when, is for `core` to decide.

use std::path::PathBuf;
use std::process::Command;
use std::time::Instant;

use schemars::JsonSchema;
use serde::Serialize;

use crate::model::permission::Answer;
use crate::model::usage::Tokens;
use crate::model::{Agent, AgentStatus, Observation, Prompt, Result, Stop, Target, Time};

pub trait Driver: Send + Sync {
    /// Starts the agent, in its old conversation if it has one, and returns the id to keep for
    /// it. Without a prompt it is only resumed. A repeat with the same prompt does nothing.
    fn launch(&self, agent: &Agent, prompt: Option<&Prompt>) -> Result<String>;

    /// Called again with the same marker, it finishes what was cut short and repeats nothing.
    fn send(&self, agent: &Agent, prompt: &Prompt) -> Result<Sending>;

    /// How far the prompt with this marker has come.
    fn trace(&self, agent: &Agent, marker: &str) -> Result<Trace>;

    /// Waits until the agent has accepted the prompt; `false` at the deadline or when it dies.
    fn await_confirmation(&self, agent: &Agent, marker: &str, deadline: Instant) -> Result<bool>;

    /// The status of each agent, in order.
    fn statuses(&self, agents: &[Agent]) -> Result<Vec<AgentStatus>>;

    fn status(&self, agent: &Agent) -> Result<AgentStatus> {
        Ok(self.statuses(std::slice::from_ref(agent))?.remove(0))
    }

    /// For each agent, a number that changes when its status may have. It costs far less.
    fn signs(&self, agents: &[Agent]) -> Result<Vec<u64>>;

    /// Whether it is sure that the last turn of the agent with this name ended well, and that no
    /// other has begun. It costs less still.
    fn is_resting(&self, name: &str) -> Result<bool>;

    /// Until `stop`, calls `on_turn_end` as soon as any agent says that its turn is over. An
    /// agent that is killed says nothing.
    fn watch(&self, stop: &Stop, on_turn_end: &dyn Fn()) -> Result<()>;

    /// Gives the agent the answer to one of the permission requests in its status, for that one use
    /// of the tool. It does nothing if the agent no longer waits for it.
    fn answer_permission(&self, agent: &Agent, request: &str, answer: &Answer) -> Result<()>;

    /// Ends the agent and keeps its conversation. It writes nothing, and so works on a full disk.
    fn end(&self, agent: &Agent, keep_screen: bool) -> Result<()>;

    /// Sees to it that every agent but a standing session's dies when this machine's lease runs
    /// out, even with no daemon left. Once that is so, or without a lease, it costs next to nothing.
    fn guard(&self) -> Result<()>;

    /// Ends the agent and removes all that the driver has kept of it.
    fn forget(&self, agent: &Agent) -> Result<()>;

    /// Whether a launch would resume, and not start anew.
    fn has_conversation(&self, agent: &Agent) -> Result<bool>;

    /// What it has used since `position`, which is empty at first and afterwards what the last
    /// reading gave. The agent may be dead. A charge that comes again is counted once, so a driver
    /// that is in doubt reads again. With nothing new this is cheap, and the position the same.
    fn usage(&self, agent: &Agent, position: &str) -> Result<Reading>;

    /// Asks it to give up its turn, and does not wait for that. The agent and its conversation
    /// stay. It does nothing between turns.
    fn interrupt(&self, agent: &Agent) -> Result<()>;

    /// The last `tail` entries of its conversation, or all for 0.
    fn transcript(&self, agent: &Agent, tail: usize) -> Result<Transcript>;

    /// The command that shows the agent, dead or alive, in the caller's terminal.
    fn attach_command(&self, agent: &Agent, read_only: bool) -> Result<Command>;

    /// What runs `command` in a sandbox like the agent's. `None` while the sandbox is off.
    fn confined_like(&self, agent: &Agent, command: &Command) -> Result<Option<Command>>;

    /// What is wrong with these agents, and how their environments compare with the config.
    fn examine(&self, agents: &[Agent]) -> Result<(Vec<Observation>, SessionEnvironment)>;
}

#[derive(Debug, Default)]
pub struct Reading {
    pub charges: Vec<Charge>,
    /// Only the driver knows what it means.
    pub position: String,
    /// It stopped at its limit for one reading, and not at the end.
    pub has_more: bool,
}

/// One answer of the model, or one whole turn where the agent tells no more.
#[derive(Clone, Debug, PartialEq)]
pub struct Charge {
    /// The same whenever this is read, and no other charge's in any conversation of this agent.
    /// Of two with one id, the higher of each figure stands.
    pub id: String,
    /// The same for all charges of one turn.
    pub turn: String,
    pub model: Option<String>,
    pub tokens: Tokens,
    /// In US dollars, for this charge alone, if the agent itself says so.
    pub cost: Option<f64>,
    pub at: Option<Time>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Sending {
    Sent,
    /// Nothing is wrong with the prompt; try again later.
    NotReady(String),
    Dead,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Trace {
    /// Neither the running process nor the conversation has it.
    Absent,
    Pasted,
    Sent,
    /// The CLI has accepted it, but would lose it if killed.
    Confirmed,
    /// It is part of the conversation.
    Recorded,
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Transcript {
    pub work_item: Target,
    pub harness: String,
    pub harness_session_id: String,
    pub path: PathBuf,
    pub total_lines: usize,
    pub truncated: bool,
    /// The harness's own records, oldest first.
    pub entries: Vec<serde_json::Value>,
}

/// How the agents' environments compare with the config. It holds names, never values.
#[derive(Debug, Default, Serialize, JsonSchema)]
pub struct SessionEnvironment {
    /// Whether the config has an env file or passes anything through.
    pub configured: bool,
    pub running: usize,
    pub stale: usize,
    pub unverified: usize,
    pub sessions: Vec<EnvironmentRow>,
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct EnvironmentRow {
    #[serde(rename = "ref")]
    pub owner: Target,
    #[serde(rename = "tmuxTarget")]
    pub agent_name: String,
    pub verdict: Freshness,
    /// The variables that differ, or that it must not hold.
    pub stale: Vec<String>,
    pub pids: Vec<i32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[schemars(rename = "Verdict")]
pub enum Freshness {
    Fresh,
    Stale,
    /// The system won't show its environment.
    Unverified,
    NotRunning,
}
