//! What runs inside a pane: the start of the CLI, and its hooks. Neither loads the config.

use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::Deserialize;

use super::files::journal::{Event, Journal};
use super::files::{LaunchCommand, Record, turn_ends, typing_lock};
use super::harness::Conversation;
use crate::model::{Context, Error, Result, text};
use crate::store::file;
use crate::store::lock::Lock;
use crate::sys::process;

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
    last_assistant_message: Option<String>,
}

/// Notes what a hook of Claude Code or Codex reports.
pub fn record(folder: &Path, payload: &[u8]) -> Result<()> {
    let payload: Payload = serde_json::from_slice(payload).context(|| "read the hook's input")?;
    // Without a folder the agent has been forgotten, and is about to end.
    let Some(event) = payload.event().filter(|_| folder.exists()) else {
        return Ok(());
    };
    if matches!(event, Event::Opened | Event::Submitted { .. })
        && let Some(id) = payload.session_id
    {
        Record::follow(folder, Conversation { id, transcript: payload.transcript_path })?;
    }
    let opens_dialog = matches!(event, Event::Permission { .. });
    let ends_turn = matches!(event, Event::TurnEnded | Event::Failed { .. });
    Journal::add(folder, event)?;
    if ends_turn {
        turn_ends::announce(folder)?;
    }
    if opens_dialog {
        // The dialog opens when this hook ends. A delivery that began before the entry above
        // gets to press its Enter first, and any later one sees the entry.
        Lock::try_acquire(&typing_lock(folder), Duration::from_secs(10))?;
    }
    Ok(())
}

impl Payload {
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
            "StopFailure" => Event::Failed { error: line(&self.last_assistant_message) },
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
