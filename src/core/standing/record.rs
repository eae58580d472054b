//! `local/standing/<name>.json`, in the Python release's shape.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::config::{Config, Layout, StandingSession};
use crate::model::{Agent, Error, Result, Target};
use crate::store::file;

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Record {
    pub name: String,
    pub harness: String,
    pub harness_session_id: String,
    pub cwd: PathBuf,
    pub tmux_target: String,
    pub status: Intent,
    pub created_at: String,
    pub started_at: String,
    pub last_message_at: String,
    pub slack_channel: String,
    pub slack_thread: String,
    pub description: String,
    pub harness_args: Vec<String>,
    pub prompt: String,
    pub auto_start: bool,
    pub slack_enabled: bool,
    /// Made by `standing create`, and not left behind by an entry that the config has lost.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub created_by_hand: bool,
    #[serde(flatten)]
    unknown: serde_json::Map<String, serde_json::Value>,
}

/// What was last asked for. Only tmux knows whether the agent lives.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Intent {
    Running,
    #[default]
    #[serde(other)]
    Stopped,
}

impl Record {
    pub fn new(name: &str) -> Self {
        Self {
            name: name.to_owned(),
            tmux_target: format!("loop-standing-{name}"),
            ..Self::default()
        }
    }

    pub fn read(layout: &Layout, name: &str) -> Result<Option<Self>> {
        check_name(name)?;
        Ok(Self::named(name, file::read_json(&layout.standing_record(name))?))
    }

    /// For the holder of the session's lock: a damaged file is set aside.
    pub fn read_to_change(layout: &Layout, name: &str) -> Result<Option<Self>> {
        Ok(Self::named(name, file::read_json_or_set_aside(&layout.standing_record(name))?))
    }

    /// The file's name decides, so that a copied record doesn't act on the original's pane.
    fn named(name: &str, record: Option<Self>) -> Option<Self> {
        let Self { name, tmux_target, .. } = Self::new(name);
        record.map(|record| Self { name, tmux_target, ..record })
    }

    pub fn write(&self, layout: &Layout) -> Result<()> {
        file::write_json(&layout.standing_record(&self.name), self)
    }

    pub fn names(layout: &Layout) -> Result<Vec<String>> {
        let files = file::list(&layout.standing_dir())?;
        let names = files.iter().filter_map(|file| file.strip_suffix(".json"));
        let mut names: Vec<_> =
            names.filter(|name| check_name(name).is_ok()).map(str::to_owned).collect();
        names.sort();
        Ok(names)
    }

    /// Takes the settings of a config entry.
    pub fn follow(&mut self, config: &Config, entry: &StandingSession) {
        let harness = entry.harness.as_deref().and_then(|name| config.harness(name));
        let harness = harness.unwrap_or(config.default_harness());
        self.harness = harness.name.clone();
        self.harness_args = entry.harness_args.as_ref().unwrap_or(&harness.args).clone();
        self.cwd = entry.cwd.as_ref().unwrap_or(&config.routing.spawn_workdir).clone();
        self.description = entry.description.clone();
        self.prompt = entry.prompt.clone();
        self.auto_start = entry.auto_start;
        self.slack_enabled = entry.slack.enabled;
        if self.slack_thread.is_empty() {
            self.slack_channel = entry.slack.channel.clone();
        }
    }

    pub fn target(&self) -> Target {
        Target::Standing(self.name.clone())
    }

    pub fn agent(&self, config: &Config) -> Agent {
        let names_a_model = self.harness_args.iter().any(|arg| arg.starts_with("--model"));
        let harness = config.harness(&self.harness).filter(|_| !names_a_model);
        Agent {
            name: self.tmux_target.clone(),
            owner: self.target(),
            harness: self.harness.clone(),
            conversation: self.harness_session_id.clone(),
            cwd: self.cwd.clone(),
            args: self.harness_args.clone(),
            model: harness.and_then(|harness| harness.default_model.clone()),
            effort: None,
        }
    }
}

pub fn check_name(name: &str) -> Result<()> {
    let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-';
    if (1..=40).contains(&name.len()) && !name.starts_with('-') && name.chars().all(is_plain) {
        return Ok(());
    }
    Err(Error::invalid(format!(
        "{name:?} is not a standing session's name; use up to 40 lower-case letters, digits and hyphens"
    )))
}
