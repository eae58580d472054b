//! Standing sessions as people and programs read them.

use std::path::PathBuf;
use std::process::Command;

use schemars::JsonSchema;
use serde::Serialize;

use super::record::{self, Intent, Record, entry, unknown};
use crate::config::Config;
use crate::core::engine::Engine;
use crate::model::{Agent, AgentState, AgentStatus, ErrorKind, Observation, Result, Target};

#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Standing {
    pub name: String,
    pub declared: bool,
    pub description: String,
    pub auto_start: bool,
    pub harness: String,
    pub cwd: PathBuf,
    #[serde(rename = "tmuxTarget")]
    pub agent_name: String,
    #[serde(rename = "ref")]
    pub target: Target,
    pub status: Presence,
    pub running: bool,
    pub harness_session_id: String,
    #[serde(rename = "slackChannel")]
    pub channel: String,
    #[serde(rename = "slackThread")]
    pub thread: String,
    pub started_at: String,
    pub last_message_at: String,
    pub agent_state: AgentState,
    /// What blocks its agent, or how that died.
    #[serde(skip_serializing_if = "String::is_empty")]
    #[schemars(default)]
    pub agent_detail: String,
    /// Its agent has ended, and nobody stopped it. The next message resumes it.
    pub died: bool,
    /// Whether `start` starts it by the config's word, so that `status` fails without it.
    #[serde(skip)]
    pub required: bool,
    /// Where it comes from, as `status` puts it.
    #[serde(skip)]
    pub origin: &'static str,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Presence {
    Running,
    Stopped,
    /// Declared, and never started.
    Absent,
}

/// The declared sessions in the config's order, then the other recorded ones by name.
pub fn list(engine: &Engine) -> Result<Vec<Standing>> {
    rows(engine, &names(engine)?, true)
}

/// As [`list`], for a verdict on what runs: it fails while the driver does not answer.
pub fn list_for_certain(engine: &Engine) -> Result<Vec<Standing>> {
    rows(engine, &names(engine)?, false)
}

pub fn one(engine: &Engine, name: &str) -> Result<Standing> {
    record::check_name(name)?;
    rows(engine, &[name.to_owned()], true)?.pop().ok_or_else(|| unknown(name))
}

/// The agent of a session that was started and not stopped. If dead, a delivery resumes it.
pub fn agent(engine: &Engine, name: &str) -> Result<Option<Agent>> {
    let record =
        Record::read(engine.layout(), name)?.filter(|record| record.status == Intent::Running);
    Ok(record.map(|record| record.agent(&engine.config())))
}

/// The agents of all such sessions.
pub fn agents(engine: &Engine) -> Result<Vec<Agent>> {
    let names = Record::names(engine.layout())?;
    Ok(names.iter().filter_map(|name| agent(engine, name).ok().flatten()).collect())
}

pub fn observations(engine: &Engine) -> Result<Vec<Observation>> {
    let damage = |name: &String| {
        let error = Record::read(engine.layout(), name).err()?;
        let fix = "mend or remove the file; the session's next start sets it aside";
        Some(Observation::new(
            "record-unreadable",
            Target::Standing(name.clone()),
            error.message,
            fix,
        ))
    };
    Ok(Record::names(engine.layout())?.iter().filter_map(damage).collect())
}

/// The command that shows the session's pane in the caller's terminal.
pub fn attach_command(engine: &Engine, name: &str, read_only: bool) -> Result<Command> {
    let record = Record::read(engine.layout(), name)?.ok_or_else(|| unknown(name))?;
    engine.driver().attach_command(&record.agent(&engine.config()), read_only)
}

/// The words that open a new conversation of this session.
pub fn briefing(engine: &Engine, name: &str) -> Result<String> {
    let record = Record::read(engine.layout(), name)?.ok_or_else(|| unknown(name))?;
    Ok(record.briefing())
}

fn names(engine: &Engine) -> Result<Vec<String>> {
    let config = engine.config();
    let declared = config.standing_sessions.sessions.iter().map(|entry| entry.name.clone());
    let recorded = Record::names(engine.layout())?.into_iter();
    Ok(declared.chain(recorded.filter(|name| entry(&config, name).is_none())).collect())
}

fn rows(engine: &Engine, names: &[String], may_be_unknown: bool) -> Result<Vec<Standing>> {
    let config = engine.config();
    let described = |name: &String| {
        // One damaged record must not hide the others; `observations` names it.
        Record::read(engine.layout(), name).ok().flatten().or_else(|| {
            let mut record = Record::new(name);
            record.follow(&config, entry(&config, name)?);
            Some(record)
        })
    };
    let records: Vec<Record> = names.iter().filter_map(described).collect();
    let agents: Vec<Agent> = records.iter().map(|record| record.agent(&config)).collect();
    let unreachable = |record: &Record| match record.status {
        Intent::Running => AgentStatus::new(AgentState::Blocked),
        _ => AgentStatus::new(AgentState::Dead),
    };
    let states: Vec<AgentStatus> = match engine.driver().statuses(&agents) {
        Err(error) if may_be_unknown && error.kind == ErrorKind::Unavailable => {
            records.iter().map(unreachable).collect()
        }
        statuses => statuses?,
    };
    Ok(records.into_iter().zip(states).map(|(record, state)| row(&config, record, state)).collect())
}

fn row(config: &Config, record: Record, agent: AgentStatus) -> Standing {
    let entry = entry(config, &record.name);
    let required = config.standing_sessions.enabled && entry.is_some_and(|entry| entry.auto_start);
    let running = agent.state != AgentState::Dead;
    let died = !running && record.status == Intent::Running;
    Standing {
        declared: entry.is_some(),
        auto_start: entry
            .map_or(record.auto_start && record.created_by_hand, |entry| entry.auto_start),
        target: record.target(),
        status: match (running, record.created_at.is_empty()) {
            (true, _) => Presence::Running,
            (false, true) => Presence::Absent,
            (false, false) => Presence::Stopped,
        },
        origin: match entry {
            Some(_) if required => "declared",
            Some(_) => "declared, not auto-started",
            None if record.created_by_hand => "created by hand",
            None => "recorded, no longer declared",
        },
        name: record.name,
        description: entry.map_or(record.description, |entry| entry.description.clone()),
        harness: record.harness,
        cwd: record.cwd,
        agent_name: record.agent_name,
        harness_session_id: record.harness_session_id,
        channel: record.channel,
        thread: record.thread,
        started_at: record.started_at,
        last_message_at: record.last_message_at,
        running,
        agent_state: agent.state,
        agent_detail: if running || died { agent.detail } else { String::new() },
        died,
        required,
    }
}
