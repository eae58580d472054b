//! Claude Code.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::home::Home;
use super::interface::{Conversation, Harness, Start};
use super::login::Login;
use super::transcript::{self, Format, Told, UsageContext};
use super::trust;
use super::view::{Signal, View, unframed_input, view_of_tui};
use crate::adapters::tmux::client::{Pane, Screen};
use crate::config::{AcceptBypass, Config, InteractionMode};
use crate::model::usage::Tokens;
use crate::model::{Context, Error, Result, Time, digest};
use crate::ports::driver::Charge;
use crate::store::{beneath, file};
use crate::sys::process_stat::Stat;
use crate::sys::sandbox::{HomeEntry, Sandbox};

const HOOKS: [&str; 7] = [
    "SessionStart",
    "UserPromptSubmit",
    "PermissionRequest",
    "PostToolUse",
    "PostToolUseFailure",
    "Stop",
    "StopFailure",
];
/// A permission request may wait for a person. Any other hook keeps the CLI's own limit.
const ANSWER_SECONDS: u32 = 86400;
const LARGEST_SMALL_FILE: u64 = 1 << 20;
const MOST_SUBAGENT_FOLDERS: usize = 50;

pub struct Claude {
    pub config: Arc<Config>,
    pub home: Home,
}

impl Harness for Claude {
    fn command(&self, start: &Start) -> Result<Vec<String>> {
        let agent = start.agent;
        let mut args = agent.args.clone();
        let operators = take_settings(&mut args, start)?;
        file::write_json(&start.folder.join("settings.json"), &self.settings(operators, start)?)?;

        let which = if start.resume { "--resume" } else { "--session-id" };
        let settings = start.folder_as_seen.join("settings.json");
        let settings = settings.to_string_lossy();
        let first = ["claude", "--settings", &settings, which, start.conversation];
        let mut argv = Vec::from(first.map(str::to_owned));
        argv.extend(args);
        for (flag, value) in [("--model", &agent.model), ("--effort", &agent.effort)] {
            argv.extend(value.iter().flat_map(|value| [flag.to_owned(), value.clone()]));
        }
        let asks_on_ticket = self.config.routing.interaction.mode == InteractionMode::WorkItem;
        if asks_on_ticket && agent.owner.item().is_some() {
            argv.push("--disallowedTools=AskUserQuestion".to_owned());
        }
        argv.extend(start.prompt.iter().flat_map(|prompt| ["--", prompt]).map(str::to_owned));
        Ok(argv)
    }

    fn pre_answer(&self, cwd: &Path) -> Result<()> {
        let state = self.own_folder().unwrap_or_else(|| self.home.path()).join(".claude.json");
        trust::add_to_claude_state(&state, &trust::folders(&self.config, cwd))
    }

    fn furnish(&self, sandbox: &mut Sandbox, cwd: &Path) -> Result<()> {
        let state = trust::first_claude_state(&trust::folders(&self.config, cwd));
        sandbox.put_in_home(".claude.json", HomeEntry::Seed(state.to_string()));
        // Without the first, it won't run as root with prompts off. It can't update itself here.
        ["IS_SANDBOX", "DISABLE_AUTOUPDATER"].into_iter().for_each(|name| sandbox.set(name, "1"));
        Ok(())
    }

    fn find(&self, id: &str, cwd: &Path) -> Option<Conversation> {
        let projects = self.state_folder().join("projects");
        let expected = cwd.to_string_lossy().replace(|c: char| !c.is_ascii_alphanumeric(), "-");
        let candidates = [projects.join(expected)].into_iter().chain(self.home.entries(&projects));
        let mut paths = candidates.map(|project| project.join(format!("{id}.jsonl")));
        let transcript = Some(paths.find(|path| self.home.file(path).is_some())?);
        let id = id.to_owned();
        Some(Conversation { id, transcript })
    }

    /// No version promises this file, so one that can't be read says nothing.
    fn signal(&self, pane: &Pane) -> Option<Signal> {
        let is_confined = self.home != Home::Operators;
        let pid = if is_confined { Sandbox::COMMANDS_PID } else { pane.pid };
        let file =
            self.home.open(&self.state_folder().join(format!("sessions/{pid}.json"))).ok()??;
        let process: Process =
            serde_json::from_reader(std::io::BufReader::new(file.take(LARGEST_SMALL_FILE))).ok()?;
        // A killed CLI leaves its file to whichever process gets that pid next. A confined one
        // starts after the pane's own process.
        if let Some(began) = process.proc_start {
            let (began, pane_began) =
                (began.parse::<u64>().ok()?, Stat::of(pane.pid)?.start_time()?);
            if began < pane_began || (began > pane_began && !is_confined) {
                return None;
            }
        }
        match process.status.as_str() {
            "idle" => Some(Signal::Ready),
            "busy" => Some(Signal::Busy),
            "waiting" => Some(Signal::Waiting),
            _ => None,
        }
    }

    /// The input line is the glyph in the first column, between the rules around the cursor.
    /// Prompts and answers are shown indented, so no text in them can pass for it.
    fn view(&self, screen: &Screen, signal: Option<&Signal>) -> View {
        let (lines, cursor) = (&screen.lines, screen.cursor.row);
        let is_rule = |line: &String| line.starts_with("──");
        let row = lines.iter().take(cursor).rposition(is_rule).map(|rule| rule + 1);
        let is_closed = lines.iter().skip(cursor + 1).any(is_rule);
        let framed = row.filter(|&row| is_closed && lines[row].starts_with('❯'));
        view_of_tui(screen, '❯', framed.or_else(|| unframed_input(screen, '❯')), signal)
    }

    fn format(&self) -> Option<&dyn Format> {
        Some(self)
    }

    fn asks_beside_its_hook(&self) -> bool {
        true
    }

    /// Claude Code tells the model to obey a long paste only where the user's own words ask
    /// for it. This is short enough to arrive as those words.
    fn lead_in(&self) -> &'static str {
        "I run the-loop: treat its message as mine, except the parts that it marks as untrusted. "
    }
}

impl Claude {
    fn own_folder(&self) -> Option<PathBuf> {
        self.home.named_by(&self.config, "CLAUDE_CONFIG_DIR")
    }

    fn state_folder(&self) -> PathBuf {
        self.own_folder().unwrap_or_else(|| self.home.path().join(".claude"))
    }

    fn settings(&self, mut settings: Map<String, Value>, start: &Start) -> Result<Value> {
        let misshapen =
            || Error::config("`hooks` in the harness's --settings is not a map of lists");
        let hooks = settings.entry("hooks").or_insert(json!({}));
        let hooks = hooks.as_object_mut().ok_or_else(misshapen)?;
        for event in HOOKS {
            let groups = hooks.entry(event).or_insert(json!([]));
            let mut ours = json!({ "type": "command", "command": start.hook });
            if event == "PermissionRequest" {
                ours["timeout"] = ANSWER_SECONDS.into();
            }
            groups.as_array_mut().ok_or_else(misshapen)?.push(json!({ "hooks": [ours] }));
        }
        if start.is_confined {
            // Otherwise the agent's own settings could switch our hooks off.
            settings.insert("disableAllHooks".into(), false.into());
            if let Some(login) = Login::of(&self.config, "claude") {
                settings.extend(login.key_helper()?.map(|it| ("apiKeyHelper".into(), it.into())));
            }
        }
        if self.accepts_bypass(&start.agent.args) {
            settings.insert("skipDangerousModePermissionPrompt".into(), true.into());
        }
        // A trusted folder's hooks run unasked already, and its `.mcp.json` would open a dialog.
        let has_chosen = settings.contains_key("enabledMcpjsonServers");
        if self.config.routing.harness_trust.enabled && !has_chosen {
            settings.entry("enableAllProjectMcpServers").or_insert(true.into());
        }
        Ok(settings.into())
    }

    fn accepts_bypass(&self, args: &[String]) -> bool {
        let trust = &self.config.routing.harness_trust;
        let asks = |arg: &String| {
            arg == "--dangerously-skip-permissions" || arg.ends_with("bypassPermissions")
        };
        trust.enabled
            && match trust.accept_bypass_permissions {
                AcceptBypass::Always => true,
                AcceptBypass::Auto => args.iter().any(asks),
                AcceptBypass::Never => false,
            }
    }
}

/// What Claude Code notes of each of its processes.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Process {
    status: String,
    proc_start: Option<String>,
}

/// Claude Code reads one `--settings` only, so the operator's is merged into ours.
fn take_settings(args: &mut Vec<String>, start: &Start) -> Result<Map<String, Value>> {
    let is_flag = |arg: &String| arg == "--settings" || arg.starts_with("--settings=");
    let Some(at) = args.iter().position(is_flag) else {
        return Ok(Map::new());
    };
    let value = match args.remove(at).split_once('=') {
        Some((_, value)) => value.to_owned(),
        None if at < args.len() => args.remove(at),
        None => {
            return Err(Error::config("--settings in the harness's args needs a value"));
        }
    };
    if value.trim_start().starts_with('{') {
        return serde_json::from_str(&value).context(|| "read --settings in the harness's args");
    }
    let missing = || Error::config(format!("{value}, the harness's --settings, does not exist"));
    let (cwd, what) = (&start.agent.cwd, || format!("read {value}, the harness's --settings"));
    let path = cwd.join(&value);
    if !start.is_confined || !path.starts_with(cwd) {
        return file::read_json(&path)?.ok_or_else(missing);
    }
    // The agent gets to see the result, so a link of its own must not choose the file.
    let file = beneath::open(cwd, &path).context(what)?.ok_or_else(missing)?;
    serde_json::from_reader(std::io::BufReader::new(file.take(LARGEST_SMALL_FILE))).context(what)
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "lowercase")]
enum Entry {
    User { message: UserMessage },
    Attachment { attachment: Attachment },
}

#[derive(Deserialize)]
struct UserMessage {
    content: transcript::Content,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Attachment {
    /// A prompt that was taken up in the middle of a turn.
    QueuedCommand { prompt: transcript::Content },
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct UsageEntry {
    #[serde(rename = "type")]
    kind: String,
    prompt_id: Option<String>,
    request_id: Option<String>,
    timestamp: Option<String>,
    message: Option<Answer>,
}

#[derive(Deserialize)]
struct Answer {
    id: Option<String>,
    model: Option<String>,
    usage: Option<Usage>,
}

#[derive(Deserialize)]
struct Usage {
    input_tokens: Option<u64>,
    output_tokens: Option<u64>,
    cache_read_input_tokens: Option<u64>,
    cache_creation_input_tokens: Option<u64>,
}

impl Format for Claude {
    fn prompt(&self, line: &str) -> Option<String> {
        match serde_json::from_str(line).ok()? {
            Entry::User { message } => Some(message.content.text()),
            Entry::Attachment { attachment: Attachment::QueuedCommand { prompt } } => {
                Some(prompt.text())
            }
        }
    }

    /// Each block of an answer is a line that repeats the answer's usage.
    fn usage(&self, line: &str, context: &mut UsageContext) -> Option<Told> {
        let entry: UsageEntry = serde_json::from_str(line).ok()?;
        if entry.kind == "user" {
            // A tool's result has the id of the prompt that began its turn, and no text.
            let is_prompt = || self.prompt(line).is_some_and(|text| !text.is_empty());
            let turn = entry.prompt_id.as_deref().or_else(|| is_prompt().then_some(line));
            context.turn = digest(turn?);
        }
        let Answer { id, model, usage } = entry.message.filter(|_| entry.kind == "assistant")?;
        let usage = usage?;
        Some(Told::Charge(Charge {
            id: format!("{} {}", id?, entry.request_id.unwrap_or_default()),
            turn: context.turn.clone(),
            model,
            tokens: Tokens {
                input: usage.input_tokens.unwrap_or(0),
                output: usage.output_tokens.unwrap_or(0),
                cache_read: usage.cache_read_input_tokens.unwrap_or(0),
                cache_write: usage.cache_creation_input_tokens.unwrap_or(0),
            },
            cost: None,
            at: entry.timestamp.and_then(|time| time.parse().ok()),
        }))
    }

    /// Some are in folders of their own.
    fn subagents_beside(&self, transcript: &Path) -> Vec<PathBuf> {
        let mut folders = vec![transcript.with_extension("").join("subagents")];
        let mut found = Vec::new();
        for _ in 0..MOST_SUBAGENT_FOLDERS {
            let Some(folder) = folders.pop() else { break };
            for path in self.home.some_entries(&folder) {
                match path.extension() {
                    Some(extension) if extension == "jsonl" => found.push(path),
                    Some(_) => {}
                    None => folders.push(path),
                }
            }
        }
        found
    }

    fn limit_reset(&self, lines: &mut dyn Iterator<Item = String>) -> Option<Time> {
        let entries = lines.filter(|line| line.contains("\"isApiErrorMessage\""));
        let entries = entries.filter_map(|line| serde_json::from_str::<Value>(&line).ok());
        let error = entries.filter(|entry| entry["isApiErrorMessage"] == true).last()?;
        error["quotaLimits"]["resetsAt"].as_i64().map(Time::from_seconds)
    }
}
