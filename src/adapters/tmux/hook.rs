//! What runs inside a pane: the start of the CLI, and its hooks. Only a permission request
//! that waits for its answer needs the config.

use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::agent::TmuxAgent;
pub use super::agent::Wait;
use super::files::journal::{Event, Journal};
use super::files::{LaunchCommand, Record, WaitingHook, announce_dialog, turn_ends};
use super::harness::Conversation;
use crate::config::Config;
use crate::model::permission::{Answer, ToolCall};
use crate::model::{Agent, Context, Error, Result, digest, text};
use crate::store::file;
use crate::sys::process;

/// A tool's input that is larger could never be shown, and so is not parsed.
const LARGEST_INPUT: usize = 256 << 10;
/// Claude Code's questions pass for permission requests, but a yes or a no does not answer them.
const QUESTIONS: [&str; 2] = ["AskUserQuestion", "ExitPlanMode"];

/// Becomes the agent's CLI, and so returns only an error.
pub fn become_agent(folder: &Path) -> Result<()> {
    let path = LaunchCommand::path(folder);
    let launch: LaunchCommand = file::read_json(&path)?.ok_or_else(|| {
        Error::failed("this pane can't be restarted by hand; use `the-loop sessions restart`")
    })?;
    file::remove(&path)?;
    let mut command = process::command(&launch.program);
    for name in &launch.unset {
        command.env_remove(name);
    }
    command.args(&launch.args).envs(&launch.set).current_dir(&launch.cwd);
    Err(command.exec()).context(|| format!("start {}", launch.program.display()))
}

#[derive(Deserialize)]
struct Payload {
    hook_event_name: String,
    session_id: Option<String>,
    transcript_path: Option<PathBuf>,
    prompt: Option<String>,
    tool_name: Option<String>,
    tool_input: Option<Box<RawValue>>,
    cwd: Option<PathBuf>,
    /// Set for a subagent.
    agent_id: Option<String>,
    last_assistant_message: Option<String>,
    /// The kind of a turn's failure. A tool's may have any shape.
    error: Option<Box<RawValue>>,
}

/// Notes what a hook of Claude Code or Codex reports. It returns a permission request, whose dialog
/// opens if the hook ends now.
pub fn record(folder: &Path, payload: &[u8]) -> Result<Option<Request>> {
    let payload: Payload = serde_json::from_slice(payload).context(|| "read the hook's input")?;
    // Without a folder the agent has been forgotten, and is about to end.
    let Some(event) = payload.event().filter(|_| folder.exists()) else {
        return Ok(None);
    };
    match &event {
        Event::Permission { tool } => {
            announce_dialog(folder, tool.clone())?;
            let is_question = QUESTIONS.contains(&tool.as_str());
            return Ok((!is_question).then(|| Request { tool: tool.clone(), payload }));
        }
        Event::Opened | Event::Submitted { .. } => {
            if let Some(id) = payload.session_id {
                Record::follow(folder, Conversation { id, transcript: payload.transcript_path })?;
            }
        }
        // A yes in the terminal leaves the request's hook running.
        Event::ToolDone => WaitingHook::withdraw(folder, |hook| hook.call == payload.call())?,
        // A turn that only ends may leave a tool behind that still waits.
        _ if payload.hook_event_name == "Interrupt" => WaitingHook::withdraw(folder, |_| true)?,
        _ => {}
    }
    let ends_turn = matches!(event, Event::TurnEnded | Event::Failed { .. });
    Journal::add(folder, event)?;
    if ends_turn {
        turn_ends::announce(folder)?;
    }
    Ok(None)
}

/// A permission request, as a hook was told it.
pub struct Request {
    tool: String,
    payload: Payload,
}

impl Request {
    pub fn call(&self, agent: &Agent) -> ToolCall {
        let Payload { tool_name, tool_input, cwd, .. } = &self.payload;
        let input = tool_input.as_deref().map_or("null", RawValue::get);
        let input = Some(input).filter(|input| input.len() <= LARGEST_INPUT);
        let own = [agent.cwd.clone(), crate::config::resolved(&agent.cwd)];
        ToolCall {
            tool: text::shorten(tool_name.as_deref().unwrap_or_default(), LARGEST_INPUT),
            input: input.and_then(|input| serde_json::from_str(input).ok()),
            folder: cwd
                .as_ref()
                .filter(|cwd| !own.contains(cwd))
                .map(|cwd| text::shorten(&cwd.to_string_lossy(), LARGEST_INPUT).into()),
        }
    }

    /// `None` if it is for the terminal from the start.
    pub fn wait<'a>(&self, config: &'a Arc<Config>, agent: &'a Agent) -> Result<Option<Wait<'a>>> {
        // The dialog of a subagent in the background waits for the hook.
        let is_main = self.payload.agent_id.is_none();
        let agent = TmuxAgent::new(config, None, agent);
        agent.begin_wait(self.tool.clone(), self.payload.call(), is_main)
    }
}

/// What the hook prints. Both CLIs read the same.
pub fn decision(answer: &Answer) -> Value {
    let decision = match answer {
        Answer::Allow => json!({ "behavior": "allow" }),
        Answer::Deny(message) => json!({ "behavior": "deny", "message": message }),
    };
    json!({ "hookSpecificOutput": { "hookEventName": "PermissionRequest", "decision": decision } })
}

impl Payload {
    /// The same before a tool's use and after it.
    fn call(&self) -> String {
        let input = self.tool_input.as_deref().map_or("", RawValue::get);
        digest(&format!("{:?}{input}", self.tool_name))
    }

    fn event(&self) -> Option<Event> {
        let line = |text: &Option<String>| text::one_line(text.as_deref().unwrap_or_default(), 200);
        Some(match self.hook_event_name.as_str() {
            "SessionStart" => Event::Opened,
            "UserPromptSubmit" => {
                Event::Submitted { markers: markers_in(self.prompt.as_deref().unwrap_or_default()) }
            }
            "PostToolUse" | "PostToolUseFailure" => Event::ToolDone,
            "PermissionRequest" => Event::Permission { tool: line(&self.tool_name) },
            "Stop" | "Interrupt" => Event::TurnEnded,
            "StopFailure" => Event::Failed {
                error: line(&self.last_assistant_message),
                is_limit: self.error.as_ref().is_some_and(|kind| kind.get() == r#""rate_limit""#),
            },
            _ => return None,
        })
    }
}

/// The marker is in a prompt's first line, and a CLI may join a few prompts.
fn markers_in(prompt: &str) -> Vec<String> {
    let after_each = prompt.split("[delivery ").skip(1);
    let markers = after_each.filter_map(|rest| Some(rest.split_once(']')?.0));
    markers.filter(|marker| marker.len() <= 64).take(3).map(str::to_owned).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Prompt;

    #[test]
    fn the_marker_is_found_whatever_the_body_says() {
        let marker = Prompt::fresh_marker();
        let prompt = Prompt::new(&marker, &"[delivery x] ".repeat(9));
        assert_eq!(markers_in(&format!("<pasted_content>\n{}", prompt.text()))[0], marker);
    }
}
