//! One coding agent in one pane, and what is typed to it.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Target, Time, text};

/// All that is needed to start, find or resume an agent.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Agent {
    /// The tmux session's name.
    pub name: String,
    /// The work item, pull request or standing session that it works for.
    pub owner: Target,
    pub harness: String,
    /// The harness's id for the conversation.
    pub conversation: String,
    pub cwd: PathBuf,
    pub args: Vec<String>,
    pub model: Option<String>,
    pub effort: Option<String>,
}

impl Agent {
    /// Begins what stands for `conversation` until the first launch has returned an id.
    pub const PLACEHOLDER: &str = "new-";
    /// Begins the name of every standing session's agent, and of no other.
    pub const STANDING: &str = "loop-standing-";
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum AgentState {
    Starting,
    Working,
    Idle,
    /// Idle after asking a question.
    Waiting,
    /// At a dialog, a permission prompt or an API error.
    Blocked,
    /// At a usage limit, after which it goes on by itself.
    Limited,
    /// Ended to free its memory. A message or an attach resumes it.
    Asleep,
    Dead,
}

impl AgentState {
    pub fn name(self) -> &'static str {
        match self {
            Self::Starting => "starting",
            Self::Working => "working",
            Self::Idle => "idle",
            Self::Waiting => "waiting",
            Self::Blocked => "blocked",
            Self::Limited => "limited",
            Self::Asleep => "asleep",
            Self::Dead => "dead",
        }
    }
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct AgentStatus {
    pub state: AgentState,
    pub since: Option<Time>,
    /// What blocks it or how it ended; empty otherwise.
    pub detail: String,
    /// Whether it runs, or last ran, in a sandbox.
    pub confined: bool,
    /// Whether a turn is under way. One at a dialog is; one that has failed is over.
    #[serde(skip)]
    pub in_turn: bool,
    /// Of a dead agent: whether it left a turn unfinished.
    #[serde(skip)]
    pub died_in_turn: bool,
    /// Of a dead agent: whether it exited as it does when a person tells it to.
    #[serde(skip)]
    pub has_left: bool,
    /// What ended its last turn, if that failed.
    #[serde(skip)]
    pub failure: Option<Failure>,
    #[serde(skip)]
    pub is_at_dialog: bool,
    /// Whether its turn has shown no progress for `routing.limits.silenceSeconds`.
    #[serde(skip)]
    pub is_silent: bool,
    /// Whether a person has it on their terminal.
    #[serde(skip)]
    pub is_attached: bool,
    /// When a person last gave it a prompt in its own terminal.
    #[serde(skip)]
    pub typed_at: Option<Time>,
    /// The ids of the permission requests whose answers it waits for.
    #[serde(skip)]
    pub asks: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct Failure {
    pub kind: FailureKind,
    pub error: String,
    pub at: Time,
}

#[derive(Clone, Debug, PartialEq)]
pub enum FailureKind {
    Error,
    Limit { resets_at: Option<Time> },
}

impl AgentStatus {
    pub fn new(state: AgentState) -> Self {
        Self {
            state,
            since: None,
            detail: String::new(),
            confined: false,
            in_turn: matches!(state, AgentState::Starting | AgentState::Working),
            died_in_turn: false,
            has_left: false,
            failure: None,
            is_at_dialog: false,
            is_silent: false,
            is_attached: false,
            typed_at: None,
            asks: Vec::new(),
        }
    }
}

/// Text for an agent. The only way to make one cleans and frames it. What one CLI alone would
/// expand is for its driver to guard.
#[derive(Clone, Debug)]
pub struct Prompt {
    marker: String,
    text: String,
}

impl Prompt {
    /// The fixed first line keeps a leading `!` or `/` from being a command; the fixed last
    /// line keeps a trailing `\` or `@word` from swallowing the Enter.
    pub fn new(marker: &str, body: &str) -> Self {
        let body = text::clean(body);
        Self {
            marker: marker.to_owned(),
            text: format!(
                "Message from the-loop [delivery {marker}]\n\n{}\n\nEnd of message from the-loop.",
                body.trim()
            ),
        }
    }

    /// A marker for a new prompt: random, and safe in a file name and a tmux option.
    pub fn fresh_marker() -> String {
        format!("loop-{}", super::nonce())
    }

    /// Occurs in the text; finding it in a hook or a transcript proves that this prompt arrived.
    pub fn marker(&self) -> &str {
        &self.marker
    }

    pub fn text(&self) -> &str {
        &self.text
    }
}
