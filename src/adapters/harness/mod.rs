//! What differs between agent CLIs: command line, screen, hooks and transcript.
//! Nothing here starts a process or decides when to type.

mod claude;
mod codex;
mod declared;
pub mod transcript;
mod trust;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::adapters::tmux::Screen;
use crate::config::Config;
use crate::model::{Agent, Result, text};

pub trait Harness {
    /// The command line, program first. May write the files that it names into `start.folder`.
    fn command(&self, start: &Start) -> Result<Vec<String>>;

    /// Answers in advance those start-up dialogs that no flag can.
    fn pre_answer(&self, _cwd: &Path) -> Result<()> {
        Ok(())
    }

    /// A conversation that the CLI has saved, looked up without the help of hooks.
    fn find(&self, id: &str, cwd: &Path) -> Option<Conversation>;

    fn view(&self, screen: &Screen) -> View;

    /// `None` for a CLI that has neither hooks nor a transcript that we can read.
    fn format(&self) -> Option<&dyn transcript::Format>;

    /// Typed before each pasted prompt.
    fn lead_in(&self) -> &'static str {
        ""
    }

    fn pause_before_enter(&self) -> Duration {
        Duration::ZERO
    }
}

/// A name that the config no longer has gives a harness that can be watched but not started.
pub fn named(config: Arc<Config>, name: &str) -> Box<dyn Harness> {
    let entry = config.harness(name);
    match (name, entry.and_then(|entry| entry.start.as_ref())) {
        ("claude", None) => Box::new(claude::Claude { config }),
        ("codex", None) => Box::new(codex::Codex { config }),
        _ => Box::new(declared::Declared { entry: entry.cloned() }),
    }
}

pub struct Start<'a> {
    pub agent: &'a Agent,
    /// The conversation to resume, or the id that we propose for a new one.
    pub conversation: &'a str,
    pub resume: bool,
    /// `None` resumes without setting the agent to work.
    pub prompt: Option<&'a str>,
    /// The shell command for every hook.
    pub hook: &'a str,
    /// The agent's own folder under the state root.
    pub folder: &'a Path,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Conversation {
    pub id: String,
    pub transcript: Option<PathBuf>,
}

/// What a screen says about the CLI.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct View {
    pub input: Input,
    /// Whether it shows a turn in progress.
    pub busy: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Input {
    Empty,
    /// The input line holds text that hasn't been submitted.
    Draft,
    /// A question that Enter would answer.
    Dialog(String),
    /// No input line is drawn.
    Hidden,
}

/// Reads the screens of Claude Code and Codex, given the row of the input line if there is one.
fn view_of_tui(screen: &Screen, glyph: char, input_row: Option<usize>) -> View {
    let cursor = screen.cursor;
    let is_choice = |line: &str| line.starts_with(glyph);
    let input = match input_row {
        // A placeholder looks like a draft, but leaves the cursor right after the glyph.
        Some(row) if cursor.row == row && cursor.column <= 2 => Input::Empty,
        Some(_) => Input::Draft,
        None if screen.upwards().take(12).any(is_choice) => Input::Dialog(question(screen)),
        None => Input::Hidden,
    };
    let busy = screen.upwards().take(10).any(|line| line.contains("esc to interrupt"));
    View { input, busy }
}

fn question(screen: &Screen) -> String {
    let asked = screen.upwards().take(20).find(|line| line.contains('?'));
    text::one_line(asked.or(screen.upwards().next()).unwrap_or_default(), 160)
}

/// A folder that the agent's environment names by `variable`.
fn folder_from(config: &Config, variable: &str) -> Option<PathBuf> {
    let passed = config.session_passthrough().ok().and_then(|mut passed| passed.remove(variable));
    let value = passed.or_else(|| std::env::var(variable).ok());
    value.filter(|value| !value.is_empty()).map(PathBuf::from)
}

fn home() -> PathBuf {
    crate::config::home().unwrap_or_else(|| "/".into())
}

/// The entries of a folder that may not exist.
fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    entries.map(|entry| entry.path())
}
