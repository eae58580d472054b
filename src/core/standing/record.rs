//! `local/standing/<name>.json`, in the Python release's shape.

use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::config::{Config, Layout, StandingSession};
use crate::model::{Agent, Error, Result, Target};
use crate::store::file;
use crate::store::lock::Lock;

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Record {
    pub name: String,
    pub harness: String,
    pub harness_session_id: String,
    pub cwd: PathBuf,
    #[serde(rename = "tmuxTarget")]
    pub agent_name: String,
    pub status: Intent,
    pub created_at: String,
    pub started_at: String,
    pub last_message_at: String,
    #[serde(rename = "slackChannel")]
    pub channel: String,
    #[serde(rename = "slackThread")]
    pub thread: String,
    pub description: String,
    pub harness_args: Vec<String>,
    pub prompt: String,
    pub auto_start: bool,
    #[serde(rename = "slackEnabled")]
    pub has_thread: bool,
    /// Made by `standing create`, and not left behind by an entry that the config has lost.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub created_by_hand: bool,
    /// Made by hand with no arguments of its own, so that it has whatever its harness has.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    shares_args: bool,
    #[serde(flatten)]
    unknown: serde_json::Map<String, serde_json::Value>,
}

/// What was last asked for. Only the driver knows whether the agent lives.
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
            agent_name: format!("{}{name}", Agent::STANDING),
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
        let Self { name, agent_name, .. } = Self::new(name);
        record.map(|record| Self { name, agent_name, ..record })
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
        self.shares_args =
            entry.harness_args.is_none() && self::entry(config, &self.name).is_none();
        let own = || config.confined().map(|folders| folders.work(&self.target()));
        self.cwd = entry.cwd.clone().or_else(own).unwrap_or(config.routing.spawn_workdir.clone());
        self.description = entry.description.clone();
        self.prompt = entry.prompt.clone();
        self.auto_start = entry.auto_start;
        self.has_thread = entry.chat.enabled;
        if self.thread.is_empty() {
            self.channel = entry.chat.channel.clone();
        }
    }

    /// The words that open a new conversation.
    pub fn briefing(&self) -> String {
        let Record { name, description, prompt, .. } = self;
        let role = format!(
            "You are the standing session \"{name}\". You belong to no issue or pull request and stay \
         up between tasks. The operator's messages arrive here; answer them in this terminal."
        );
        let task = if prompt.trim().is_empty() { "Wait for the first message." } else { prompt };
        let parts = [role.as_str(), description, task];
        Vec::from_iter(parts.into_iter().filter(|part| !part.is_empty())).join("\n\n")
    }

    pub fn target(&self) -> Target {
        Target::Standing(self.name.clone())
    }

    /// As the config has them now, unless they were given by hand or are for another harness.
    fn args(&self, config: &Config) -> Vec<String> {
        let mut current = self.clone();
        match (entry(config, &self.name), config.harness(&self.harness)) {
            (Some(entry), _) => current.follow(config, entry),
            (None, Some(harness)) if self.shares_args => return harness.args.clone(),
            (None, _) => {}
        }
        if current.harness == self.harness {
            current.harness_args
        } else {
            self.harness_args.clone()
        }
    }

    pub fn agent(&self, config: &Config) -> Agent {
        let args = self.args(config);
        let names_a_model = args.iter().any(|arg| arg.starts_with("--model"));
        let harness = config.harness(&self.harness).filter(|_| !names_a_model);
        Agent {
            name: self.agent_name.clone(),
            owner: self.target(),
            harness: self.harness.clone(),
            conversation: self.harness_session_id.clone(),
            cwd: self.cwd.clone(),
            args,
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

pub fn lock(layout: &Layout, name: &str) -> Result<Lock> {
    check_name(name)?;
    Lock::acquire(&layout.lock(&format!("standing-record-{name}")), Duration::from_secs(60))
}

pub fn entry<'c>(config: &'c Config, name: &str) -> Option<&'c StandingSession> {
    config.standing_sessions.sessions.iter().find(|entry| entry.name == name)
}

pub fn unknown(name: &str) -> Error {
    Error::not_found(format!(
        "there is no standing session {name}; `the-loop standing list` shows them"
    ))
}
