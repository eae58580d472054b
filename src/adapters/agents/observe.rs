//! What is wrong with the agents, for `status` and `/health`.

use std::time::Duration;

use super::journal::{Journal, Phase};
use super::{Seat, SessionEnvironment, environment, presence, scope, with_panes};
use crate::adapters::tmux::{Pane, Server};
use crate::core::engine::Engine;
use crate::model::{Agent, AgentState, AgentStatus, Observation, Result, Target, Time, short_age};

/// Agents that are blocked, dead, silent or on a stale environment, and limits that don't hold.
pub fn observations(engine: &Engine, agents: &[Agent]) -> Result<Vec<Observation>> {
    Ok(survey(engine, agents, false)?.0)
}

/// The observations and the environment report. tmux takes longer than all the rest of `status`,
/// so while its socket answers, it is asked only about the agents that are not at rest.
pub fn examine(
    engine: &Engine,
    agents: &[Agent],
) -> Result<(Vec<Observation>, SessionEnvironment)> {
    survey(engine, agents, !agents.is_empty() && Server::ours(&engine.config()).answers())
}

fn survey(
    engine: &Engine,
    agents: &[Agent],
    skip_resting: bool,
) -> Result<(Vec<Observation>, SessionEnvironment)> {
    let mut found = scope::observations(&engine.config())?;
    let mut pids = Vec::new();
    for agent in agents {
        pids.push((
            agent,
            if skip_resting { Seat::new(engine, agent).pid_at_rest()? } else { None },
        ));
    }
    let others = pids.iter().filter(|(_, pid)| pid.is_none());
    let others: Vec<Agent> = others.map(|(agent, _)| (*agent).clone()).collect();
    let unknown = pids.iter_mut().filter(|(_, pid)| pid.is_none());
    for ((seat, pane), (_, pid)) in with_panes(engine, &others)?.iter().zip(unknown) {
        found.extend(seat.observation(seat.status(pane.as_ref())?)?);
        *pid = pane.as_ref().and_then(Pane::live_pid);
    }
    let environment = environment::compare(&engine.config(), &pids)?;
    for row in &environment.sessions {
        if !row.stale.is_empty() {
            let detail =
                format!("its agent runs with a stale environment: {}", row.stale.join(", "));
            found.push(Observation::new(
                "stale-environment",
                &row.owner,
                detail,
                verb(&row.owner, "restart"),
            ));
        }
    }
    Ok((found, environment))
}

impl Seat<'_> {
    /// Its pid, if its hooks say that it is idle and its process lives. Nothing is wrong with it then.
    fn pid_at_rest(&self) -> Result<Option<i32>> {
        let Some(pid) = presence::pid(&self.folder).filter(|_| self.has_hooks()) else {
            return Ok(None);
        };
        let turn = Journal::read(&self.folder)?.turn();
        Ok((turn.phase == Phase::Idle && !turn.obstructed).then_some(pid))
    }

    fn observation(&self, status: AgentStatus) -> Result<Option<Observation>> {
        let owner = &self.agent.owner;
        let (kind, detail, fix) = match status.state {
            AgentState::Blocked => ("agent-blocked", status.detail, verb(owner, "attach")),
            AgentState::Dead => {
                let fix = format!(
                    "it resumes with the next message, or now with: {}",
                    verb(owner, "restart")
                );
                ("agent-dead", status.detail, fix)
            }
            AgentState::Working => match self.overlong_silence()? {
                Some(silence) => {
                    let detail = format!("it has shown no progress for {}", short_age(silence));
                    ("agent-silent", detail, verb(owner, "attach"))
                }
                None => return Ok(None),
            },
            _ => return Ok(None),
        };
        Ok(Some(Observation::new(kind, owner, detail, fix)))
    }

    /// Progress is a hook or a write to the transcript. A spinner is none.
    fn overlong_silence(&self) -> Result<Option<Duration>> {
        let Some(transcript) = self.transcript_path()? else {
            return Ok(None);
        };
        let written = transcript.metadata().and_then(|file| file.modified());
        let unwritten = written.ok().and_then(|at| at.elapsed().ok()).unwrap_or_default();
        let unheard = Time::now().since(Journal::read(&self.folder)?.turn().heard_at);
        let limit = Duration::from_secs(self.config.routing.limits.silence_seconds);
        Ok(Some(unwritten.min(unheard)).filter(|silence| *silence > limit))
    }
}

fn verb(owner: &Target, verb: &str) -> String {
    match owner {
        Target::Item(item) => format!("the-loop sessions {verb} --work-item {item}"),
        Target::Standing(name) => format!("the-loop standing {verb} {name}"),
    }
}
