//! What supervision adds to an agent's status, and takes out of what is wrong with it.

use std::time::Duration;

use crate::core::engine::Engine;
use crate::core::item::{Doing, Item, Mark, Watch};
use crate::model::{AgentState, AgentStatus, Observation, Result, Time};

const UNREAD_PATIENCE: Duration = Duration::from_secs(300);

/// An agent that is asleep is not dead, and one at a usage limit needs nobody.
pub fn status(status: AgentStatus, watch: Option<&Watch>) -> AgentStatus {
    let Some(watch) = watch else { return status };
    let (state, detail) = match (&watch.doing, status.state) {
        (Doing::Limited(limit), AgentState::Blocked | AgentState::Dead) => {
            (AgentState::Limited, format!("it waits for {limit}"))
        }
        (_, AgentState::Dead) if watch.is_asleep => (AgentState::Asleep, String::new()),
        _ => return status,
    };
    AgentStatus { state, detail, ..status }
}

/// Takes out what is being dealt with, and adds the agents that have halted and the usage limits.
pub fn revise(engine: &Engine, found: &mut Vec<Observation>) -> Result<()> {
    let (items, has_lease) = (engine.items().marked(&[Mark::Agent])?, engine.has_lease()?);
    for (of, watch) in items.iter().flat_map(|item| &item.supervision) {
        let is_limited = matches!(watch.doing, Doing::Limited(_));
        found.retain(|it| match it.kind.as_str() {
            "agent-dead" if watch.is_asleep || is_limited || !has_lease => {
                it.subject != of.to_string()
            }
            "agent-blocked" if is_limited => it.subject != of.to_string(),
            _ => true,
        });
        let detail = match &watch.doing {
            Doing::GaveUp { error } => format!("its turns keep failing: {error}"),
            Doing::Stalled => "it has stopped with work left".to_owned(),
            _ => continue,
        };
        let fix = format!("comment on it, or: the-loop sessions resume {}", of.short());
        found.push(Observation::new("agent-stalled", of, detail, fix));
    }
    for (id, pull) in items.iter().flat_map(Item::followed_pulls) {
        let is_old = Time::now().since(pull.following.changed_at) > UNREAD_PATIENCE;
        if let Some(error) = pull.following.error.as_ref().filter(|_| is_old) {
            let (detail, fix) = (format!("it can't be read: {error}"), "the-loop doctor");
            found.push(Observation::new("pull-request-unread", id, detail, fix));
        }
    }
    for limit in engine.usage_limits(true)? {
        let detail = format!("its starts and messages wait for {limit}");
        let fix = "wait, or if the limit has been raised, `the-loop sessions resume` a held item";
        found.push(Observation::new("usage-limit", &limit.harness, detail, fix));
    }
    Ok(())
}
