//! The handle of `tests/tools/scripted-agent`, which stands on `PATH` as `claude`.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::wait::PATIENCE;

const PROGRAM: &str = include_str!("../../tools/scripted-agent");

/// Reads and steers every scripted agent that runs under one home folder.
pub struct ScriptedAgent {
    files: PathBuf,
}

/// One run of the CLI. `item` is empty in a standing session. Times are Unix seconds.
#[derive(Debug, Clone, Deserialize)]
pub struct Start {
    pub item: String,
    pub conversation: String,
    pub resumed: bool,
    /// The flags, without the first prompt.
    pub argv: Vec<String>,
    pub cwd: PathBuf,
    pub pid: i32,
    pub env_names: Vec<String>,
    pub at: f64,
    /// Unlike the pid, no other run has it.
    pub run: String,
}

/// A prompt that entered the conversation. One that was only queued is not among them.
#[derive(Debug, Clone, Deserialize)]
pub struct TakenPrompt {
    pub item: String,
    pub conversation: String,
    pub text: String,
    pub cwd: PathBuf,
    pub pid: i32,
    pub at: f64,
    pub run: String,
}

#[derive(Debug, Clone, Deserialize)]
pub struct Turn {
    pub item: String,
    #[serde(rename = "at")]
    pub ended_at: f64,
}

/// A finished `[agent:run …]`, or the script for every prompt (`command` is `every-prompt`).
#[derive(Debug, Clone, Deserialize)]
pub struct Run {
    pub command: String,
    /// Standard output and standard error together.
    pub output: String,
    pub code: i32,
}

impl ScriptedAgent {
    /// Writes the program to `bin/claude` and `bin/codex`. Agents must run with `home` as `HOME`.
    pub fn install(home: &Path, bin: &Path) -> Self {
        let files = home.join(".scripted-agent");
        fs::create_dir_all(files.join("released")).unwrap();
        fs::create_dir_all(bin).unwrap();
        let program = bin.join("claude");
        fs::write(&program, PROGRAM).unwrap();
        fs::set_permissions(&program, fs::Permissions::from_mode(0o755)).unwrap();
        std::os::unix::fs::symlink("claude", bin.join("codex")).unwrap();
        Self { files }
    }

    /// Runs this shell script in every turn, in the agent's folder, with the prompt on stdin.
    pub fn on_every_prompt(&self, script: &str) {
        fs::write(self.files.join("every-prompt"), script).unwrap();
    }

    /// Has each agent that starts from now on write down the time, ten times a second.
    pub fn keep_heartbeats(&self) {
        fs::create_dir_all(self.files.join("heartbeats")).unwrap();
    }

    /// The times at which that run was alive, from its start on.
    pub fn heartbeats(&self, start: &Start) -> Vec<f64> {
        let file = self.files.join("heartbeats").join(&start.run);
        let beats = fs::read_to_string(file).unwrap_or_default();
        let whole = beats.split_inclusive('\n').filter_map(|line| line.strip_suffix('\n'));
        [start.at].into_iter().chain(whole.map(|beat| beat.parse().unwrap())).collect()
    }

    /// Ends the turns that wait, or will wait, in `[agent:hold NAME]`.
    pub fn release(&self, name: &str) {
        fs::write(self.files.join("released").join(name), "").unwrap();
    }

    pub fn starts(&self) -> Vec<Start> {
        self.logged("start")
    }

    /// The runs of one work item's agent, named by its full ref.
    pub fn starts_for(&self, item: &str) -> Vec<Start> {
        let mut starts = self.starts();
        starts.retain(|start| start.item == item);
        starts
    }

    /// Whether any run of that item's agent still lives.
    pub fn lives(&self, item: &str) -> bool {
        self.starts_for(item).iter().any(|start| {
            let status = fs::read_to_string(format!("/proc/{}/status", start.pid));
            status.is_ok_and(|status| !status.contains("State:\tZ"))
        })
    }

    pub fn prompts(&self) -> Vec<TakenPrompt> {
        self.logged("prompt")
    }

    /// The prompts of one work item, named by its full ref.
    pub fn prompts_for(&self, item: &str) -> Vec<TakenPrompt> {
        let mut prompts = self.prompts();
        prompts.retain(|prompt| prompt.item == item);
        prompts
    }

    /// How often `needle` occurs in all the prompts taken.
    pub fn count(&self, needle: &str) -> usize {
        let prompts = self.prompts();
        prompts.iter().map(|prompt| prompt.text.matches(needle).count()).sum()
    }

    /// Whether a busy agent has put a prompt holding `needle` in its queue.
    pub fn has_queued(&self, needle: &str) -> bool {
        #[derive(Deserialize)]
        struct Queued {
            text: String,
        }
        let queued = self.logged::<Queued>("queued");
        queued.iter().any(|prompt| prompt.text.contains(needle))
    }

    /// Each answer that a dialog got: `true` for Enter, `false` for Escape.
    pub fn dialog_answers(&self) -> Vec<bool> {
        #[derive(Deserialize)]
        struct Answer {
            approved: bool,
        }
        let answers = self.logged::<Answer>("answer");
        answers.iter().map(|answer| answer.approved).collect()
    }

    /// What the model was told each time that a hook denied a permission request.
    pub fn denials(&self) -> Vec<String> {
        #[derive(Deserialize)]
        struct Denied {
            message: String,
        }
        self.logged::<Denied>("denied").into_iter().map(|denied| denied.message).collect()
    }

    pub fn turns(&self) -> Vec<Turn> {
        self.logged("turn")
    }

    #[track_caller]
    pub fn wait_for_prompt(&self, needle: &str) -> TakenPrompt {
        self.wait("prompt", needle, |prompt: &TakenPrompt| &prompt.text)
    }

    /// Waits for a command holding `needle` to finish.
    #[track_caller]
    pub fn wait_for_run(&self, needle: &str) -> Run {
        self.wait("run", needle, |run: &Run| &run.command)
    }

    #[track_caller]
    fn wait<T: DeserializeOwned>(&self, event: &str, needle: &str, text: fn(&T) -> &String) -> T {
        let deadline = Instant::now() + PATIENCE;
        loop {
            let mut logged = self.logged(event).into_iter();
            if let Some(found) = logged.find(|entry| text(entry).contains(needle)) {
                return found;
            }
            let late = Instant::now() > deadline;
            assert!(!late, "no agent logged a {event} holding {needle:?}:\n{}", self.log());
            std::thread::sleep(Duration::from_millis(25));
        }
    }

    fn log(&self) -> String {
        fs::read_to_string(self.files.join("log.jsonl")).unwrap_or_default()
    }

    fn logged<T: DeserializeOwned>(&self, event: &str) -> Vec<T> {
        let prefix = format!(r#"{{"event":"{event}""#);
        self.log()
            .split_inclusive('\n')
            .filter(|line| line.starts_with(&prefix) && line.ends_with('\n'))
            .map(|line| serde_json::from_str(line).unwrap())
            .collect()
    }
}
