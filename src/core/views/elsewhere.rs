//! Another member's item, from its record alone: its agents and its files are not on this machine.

use crate::core::engine::Engine;
use crate::core::item::{Doing, Item, Watch};
use crate::model::{Agent, AgentState, AgentStatus, Result, Time};

/// As its owner last saw it. `stranded` says why that has no agent running any more.
pub fn status(item: &Item, agent: &Agent, stranded: Option<&String>) -> AgentStatus {
    let unseen = Watch::default();
    let watch = agent.owner.item().and_then(|of| item.supervision.get(of)).unwrap_or(&unseen);
    let (state, detail) = match (stranded, &watch.doing) {
        (Some(why), _) => (AgentState::Dead, why.clone()),
        (_, Doing::Limited(limit)) => (AgentState::Limited, format!("it waits for {limit}")),
        _ if watch.is_asleep => (AgentState::Asleep, String::new()),
        (_, Doing::Unseen | Doing::Resuming) => (AgentState::Starting, String::new()),
        (_, Doing::Working) => (AgentState::Working, String::new()),
        (_, Doing::Idle | Doing::Stalled) => (AgentState::Idle, String::new()),
        (_, Doing::Dead { how }) => (AgentState::Dead, how.clone()),
        (_, Doing::AtDialog { what, .. }) => (AgentState::Blocked, what.clone()),
        (_, Doing::Retrying { error, .. } | Doing::GaveUp { error }) => {
            (AgentState::Blocked, error.clone())
        }
    };
    let is_asking = stranded.is_none() && matches!(watch.doing, Doing::AtDialog { .. });
    let request = item.permissions.requests.iter().rfind(|it| it.agent.owner == agent.owner);
    AgentStatus {
        detail,
        since: watch.since.filter(|_| stranded.is_none()),
        typed_at: watch.typed_at.map(Time::from_millis),
        asks: Vec::from_iter(request.filter(|_| is_asking).map(|it| it.id.clone())),
        ..AgentStatus::new(state)
    }
}

/// What has been recorded of this agent, on any member.
pub fn tokens(engine: &Engine, item: &Item, agent: &Agent) -> Result<Option<u64>> {
    let turns = engine.db().turns_of(&item.id().into())?;
    let own = turns.iter().filter(|turn| turn.session == agent.owner);
    Ok(Some(own.map(|turn| turn.tokens.counted()).sum()).filter(|tokens| *tokens > 0))
}
