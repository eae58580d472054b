//! `sessions restart`: the same conversation in a new process, with the config as it is now.

use std::time::{Duration, Instant};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::core::access::{self, Right};
use crate::core::decide::{Effect, Input, Report};
use crate::core::delivery::{Launch, Recipient};
use crate::core::engine::{Engine, OpenLane};
use crate::core::item::{Item, Mark};
use crate::core::{standing, views};
use crate::model::{
    Activity, Agent, AgentState, Caller, Error, Event, ItemRef, Kind, Origin, Result, Target,
};
use crate::ports::driver::{Driver, Freshness};
use crate::store::Job;
use crate::store::records::SessionStatus;

const START_PATIENCE: Duration = Duration::from_secs(15);

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum RestartOutcome {
    Restarted,
    WouldRestart,
    /// It was just stopped, is asleep, or has no conversation. Its next message starts it with the new
    /// values.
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

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Restarted {
    #[serde(rename = "ref")]
    pub session: Target,
    #[serde(rename = "tmuxTarget")]
    pub agent_name: String,
    pub outcome: RestartOutcome,
    pub detail: String,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Restarts {
    pub sessions: Vec<Restarted>,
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
    let mut asleep = Vec::new();
    for item in engine.items().marked(&[Mark::Agent])? {
        all.extend(item.sessions.agents().map(|agent| (Target::from(item.id()), agent)));
        let sleepers = item.supervision.into_iter().filter(|(_, watch)| watch.is_asleep);
        asleep.extend(sleepers.map(|(of, _)| Target::from(of)));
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
        let (outcome, detail) = match named.is_empty() && asleep.contains(&agent.owner) {
            true => (RestartOutcome::Skipped, "it is asleep".to_owned()),
            false => replace(engine, &lane, &agent.owner, dry_run)
                .unwrap_or_else(|error| (RestartOutcome::Failed, error.message)),
        };
        Restarted { session: agent.owner, agent_name: agent.name, outcome, detail }
    };
    Ok(all.into_iter().map(restart_one).collect())
}

/// Resumes the agent that hears `of` if it is asleep, so that a person can attach to it.
pub fn wake(engine: &Engine, caller: impl FnOnce() -> Result<Caller>, of: &ItemRef) -> Result<()> {
    let item = views::holder_of(&engine.items(), of)?;
    let session = item.listener(Some(of));
    if is_asleep(Some(&item), &(&session).into()) {
        access::require(&engine.config(), &caller()?, Right::Work)?;
        replace(engine, &item.id().into(), &session.into(), false)?;
    }
    Ok(())
}

fn is_asleep(item: Option<&Item>, session: &Target) -> bool {
    let watch = item.zip(session.item()).and_then(|(item, of)| item.supervision.get(of));
    watch.is_some_and(|watch| watch.is_asleep)
}

fn replace(
    engine: &Engine,
    lane: &Target,
    session: &Target,
    dry_run: bool,
) -> Result<(RestartOutcome, String)> {
    let driver = engine.driver();
    let live = |to: &Recipient| to.agent.clone().filter(|_| to.status != SessionStatus::Closed);
    let stopped = || Ok((RestartOutcome::Skipped, "it has just been stopped".to_owned()));
    let to = Recipient::of(engine, &OpenLane::open(engine, lane)?, lane, session)?;
    let Some(agent) = live(&to) else { return stopped() };
    if !driver.has_conversation(&agent)? {
        return Ok((RestartOutcome::Skipped, "it has no conversation to resume".to_owned()));
    }
    if dry_run {
        let state = driver.status(&agent)?.state;
        return Ok((RestartOutcome::WouldRestart, format!("it is {}", state.name())));
    }
    // Healing a checkout can take minutes, for which no command may have to wait.
    let launch = Launch::prepare(&to, &[])?;

    let mut open = OpenLane::open(engine, lane)?;
    let to = Recipient::of(engine, &open, lane, session)?;
    let Some(old) = live(&to) else { return stopped() };
    let before = driver.status(&old)?;
    driver.end(&old, true)?;
    let has_died = before.died_in_turn && !is_asleep(open.item(), session);
    let mut agent = launch.record(&to, &mut open)?;
    if has_died || matches!(before.state, AgentState::Working | AgentState::Blocked) {
        let text =
            "You were restarted in the middle of a turn. Check how far you had come, and go on."
                .to_owned();
        engine.take_in(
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
