//! `sessions restart`: the same conversation in a new process, with the environment as it is now.

use std::time::{Duration, Instant};

use schemars::JsonSchema;
use serde::Serialize;

use super::launch;
use crate::adapters::agents::{self, Freshness};
use crate::core::engine::Engine;
use crate::core::{sessions, standing};
use crate::model::{Activity, Agent, AgentState, Error, Event, Kind, Origin, Result, Target};

const START_PATIENCE: Duration = Duration::from_secs(15);

#[derive(Clone, Copy, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum RestartOutcome {
    Restarted,
    WouldRestart,
    /// It was not running, or has no conversation. Its next message starts it with the new values.
    Skipped,
    /// Restarted, on a host that doesn't show a process's environment.
    Unverified,
    /// Restarted, and still holding an old value.
    Stale,
    Failed,
}

impl RestartOutcome {
    pub fn name(self) -> &'static str {
        match self {
            Self::Restarted => "restarted",
            Self::WouldRestart => "would-restart",
            Self::Skipped => "skipped",
            Self::Unverified => "unverified",
            Self::Stale => "stale",
            Self::Failed => "failed",
        }
    }
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Restarted {
    #[serde(rename = "ref")]
    pub session: Target,
    pub tmux_target: String,
    pub outcome: RestartOutcome,
    pub detail: String,
}

/// Restarts the agents of these items, or with none named every agent, standing ones included.
pub fn restart(engine: &Engine, named: &[Target], dry_run: bool) -> Result<Vec<Restarted>> {
    let mut all: Vec<(Target, Agent)> =
        standing::agents(engine)?.into_iter().map(|agent| (agent.owner.clone(), agent)).collect();
    for record in engine.sessions().list()? {
        all.extend(record.agents().map(|agent| (Target::from(&record.item), agent)));
    }
    let means =
        |name: &Target, (lane, agent): &(Target, Agent)| name == lane || *name == agent.owner;
    if let Some(unknown) = named.iter().find(|name| !all.iter().any(|found| means(name, found))) {
        return Err(Error::not_found(format!(
            "{unknown} has no agent; see `the-loop sessions list`"
        )));
    }
    all.retain(|found| named.is_empty() || named.iter().any(|name| means(name, found)));
    let restart_one = |(lane, agent): (Target, Agent)| {
        let (outcome, detail) = replace(engine, &lane, agent.clone(), !named.is_empty(), dry_run)
            .unwrap_or_else(|error| (RestartOutcome::Failed, error.message));
        Restarted { session: agent.owner, tmux_target: agent.name, outcome, detail }
    };
    Ok(all.into_iter().map(restart_one).collect())
}

fn replace(
    engine: &Engine,
    lane: &Target,
    mut agent: Agent,
    is_named: bool,
    dry_run: bool,
) -> Result<(RestartOutcome, String)> {
    let _lane = sessions::lock(engine, lane)?;
    let before = agents::status(engine, &agent)?.state;
    match before {
        AgentState::Dead if !is_named => {
            return Ok((RestartOutcome::Skipped, "it is not running".to_owned()));
        }
        _ if !agents::has_conversation(engine, &agent)? => {
            return Ok((RestartOutcome::Skipped, "it has no conversation to resume".to_owned()));
        }
        _ if dry_run => {
            return Ok((RestartOutcome::WouldRestart, format!("it is {}", before.name())));
        }
        _ => agents::end(engine, &agent, true)?,
    }

    if matches!(before, AgentState::Working | AgentState::Blocked) {
        let text =
            "You were restarted in the middle of a turn. Check how far you had come, and go on."
                .to_owned();
        engine.accept(
            &[Activity::local(agent.owner.clone(), Origin::Internal, Kind::Instruction { text })],
            &[],
        )?;
    }
    engine.wake(lane);
    agent.conversation = agents::relaunch(engine, &agent)?;
    launch::remember(engine, lane, &agent)?;
    engine.emit(Event::info("session.restarted").item(lane).with("tmux_target", &agent.name));
    verify(engine, &agent)
}

fn verify(engine: &Engine, agent: &Agent) -> Result<(RestartOutcome, String)> {
    let deadline = Instant::now() + START_PATIENCE;
    let mut status = agents::status(engine, agent)?;
    while status.state == AgentState::Starting && Instant::now() < deadline {
        std::thread::sleep(Duration::from_millis(25));
        status = agents::status(engine, agent)?;
    }
    if status.state == AgentState::Dead {
        return Err(Error::failed(format!("it ended at once: {}", status.detail)));
    }
    let report = agents::environment_report(engine, std::slice::from_ref(agent))?;
    Ok(match report.sessions.first().map(|row| (row.verdict, row.stale.join(", "))) {
        Some((Freshness::Stale, names)) => {
            (RestartOutcome::Stale, format!("it still differs in {names}"))
        }
        Some((Freshness::Unverified, _)) => {
            (RestartOutcome::Unverified, "its environment can't be read".to_owned())
        }
        _ => (RestartOutcome::Restarted, String::new()),
    })
}
