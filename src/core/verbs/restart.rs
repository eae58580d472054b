//! `sessions restart`: the same conversation in a new process, with the environment as it is now.

use std::time::{Duration, Instant};

use schemars::JsonSchema;
use serde::Serialize;

use crate::core::access::{self, Right};
use crate::core::decide::{Effect, Input, Report};
use crate::core::engine::{Engine, OpenLane};
use crate::core::item::Mark;
use crate::core::standing;
use crate::model::{
    Activity, Agent, AgentState, Caller, Error, Event, Kind, Origin, Result, Target,
};
use crate::ports::driver::{Driver, Freshness};
use crate::store::Job;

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
    #[serde(rename = "tmuxTarget")]
    pub agent_name: String,
    pub outcome: RestartOutcome,
    pub detail: String,
}

/// Restarts the agents of these items, or with none named every agent, standing ones included.
pub fn restart(
    engine: &Engine,
    caller: &Caller,
    named: &[Target],
    dry_run: bool,
) -> Result<Vec<Restarted>> {
    access::require(&engine.config(), caller, Right::Work)?;
    let mut all: Vec<(Target, Agent)> =
        standing::agents(engine)?.into_iter().map(|agent| (agent.owner.clone(), agent)).collect();
    for item in engine.items().marked(&[Mark::Agent])? {
        all.extend(item.sessions.agents().map(|agent| (Target::from(item.id()), agent)));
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
        Restarted { session: agent.owner, agent_name: agent.name, outcome, detail }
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
    let (mut open, driver) = (OpenLane::open(engine, lane)?, engine.driver());
    if open.item().is_some_and(|item| item.sessions.agents().all(|live| live.name != agent.name)) {
        return Ok((RestartOutcome::Skipped, "it has just been stopped".to_owned()));
    }
    let before = driver.status(&agent)?.state;
    match before {
        AgentState::Dead if !is_named => {
            return Ok((RestartOutcome::Skipped, "it is not running".to_owned()));
        }
        _ if !driver.has_conversation(&agent)? => {
            return Ok((RestartOutcome::Skipped, "it has no conversation to resume".to_owned()));
        }
        _ if dry_run => {
            return Ok((RestartOutcome::WouldRestart, format!("it is {}", before.name())));
        }
        _ => driver.end(&agent, true)?,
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
    agent.conversation = driver.launch(&agent, None)?;
    if open.item().is_some() {
        open.apply(&Input::Report(Report::Launched(agent.clone())))?;
    }
    let restarted = Event::info("session.restarted").item(lane).with("tmux_target", &agent.name);
    open.stage([Effect::Log(restarted)])?;
    open.commit()?;
    drop(open);
    engine.wake(Job::Decide(lane.clone()));
    verify(&*driver, &agent)
}

fn verify(driver: &dyn Driver, agent: &Agent) -> Result<(RestartOutcome, String)> {
    let deadline = Instant::now() + START_PATIENCE;
    let mut status = driver.status(agent)?;
    while status.state == AgentState::Starting && Instant::now() < deadline {
        std::thread::sleep(Duration::from_millis(25));
        status = driver.status(agent)?;
    }
    if status.state == AgentState::Dead {
        return Err(Error::failed(format!("it ended at once: {}", status.detail)));
    }
    let (_, report) = driver.examine(std::slice::from_ref(agent))?;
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
