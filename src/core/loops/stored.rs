//! All that these operations know of the stored items.

use std::path::PathBuf;

use crate::core::decide::Request;
use crate::core::engine::{Engine, tasks};
use crate::core::graph::{Change, Changed, Loops};
use crate::core::item::{Item, Mark};
use crate::model::{Agent, AgentState, Error, ItemRef, Result, Target, Time};
use crate::store::records::Ended;

pub struct IdleAgent {
    pub item: ItemRef,
    /// The item, or one of its pull requests.
    pub works_for: ItemRef,
    pub since: Time,
}

/// The item's loops or, failing those, what its live agent's state files say. Writes nothing.
pub fn loops(engine: &Engine, item: &ItemRef) -> Result<Option<Loops>> {
    Ok(engine.items().get(item)?.loops)
}

/// Commits a change to the item's own loop or, with `pull`, to that pull request's.
pub fn change(
    engine: &Engine,
    item: &ItemRef,
    pull: Option<&ItemRef>,
    change: Change,
) -> Result<Changed> {
    let absent = || Error::not_found(format!("{item} has no loop of its own"));
    let (_, changed) = engine.request(item, Request::Graph { pull: pull.cloned(), change })?;
    tasks::run(engine, item)?;
    changed.ok_or_else(absent)
}

/// The items with this number, in any repository, that have loops or an agent.
pub fn numbered(engine: &Engine, number: u64) -> Result<Vec<ItemRef>> {
    let known = engine.items().marked_refs(&[Mark::Session, Mark::Looped])?.into_iter();
    Ok(known.map(|(item, _)| item).filter(|item| item.number == number).collect())
}

/// The started items that have a loop which needs a person.
pub fn escalated(engine: &Engine) -> Result<Vec<(ItemRef, Loops)>> {
    let started =
        engine.items().marked(&[Mark::Escalated])?.into_iter().filter(|it| it.record.is_started());
    Ok(started.filter_map(|item| Some((item.record.item, item.loops?))).collect())
}

/// The agents of active items that have ended their turn, with no message on its way to them.
pub fn idle_agents(engine: &Engine) -> Result<Vec<IdleAgent>> {
    if !engine.layout().graph_dir().exists() {
        return Ok(Vec::new());
    }
    let mut looped = engine.items().marked(&[Mark::Agent])?;
    looped.retain(|item| item.loops.is_some() && !item.is_paused());
    let of_item = |item: &Item| {
        let all = item.agents_with_questions();
        Vec::from_iter(all.map(|(agent, asked)| (agent, (item.id().clone(), asked.cloned()))))
    };
    let (agents, about): (Vec<Agent>, Vec<_>) = looped.iter().flat_map(of_item).unzip();
    let (inbox, statuses) = (engine.db().summary()?, engine.driver().statuses(&agents)?);
    let idle =
        agents.iter().zip(about).zip(statuses).filter_map(|((agent, (item, asked)), status)| {
            let since = status.since.filter(|_| status.state == AgentState::Idle)?;
            let lane = Target::from(&item);
            let waits = asked.is_some_and(|question| question.is_open(&status))
                || inbox.iter().any(|rows| rows.lane == lane && rows.state.is_undelivered());
            let works_for = agent.owner.item().filter(|_| !waits)?.clone();
            Some(IdleAgent { item, works_for, since })
        });
    Ok(idle.collect())
}

/// The folder of the item's own agent, if that is live or the folder is still there.
pub fn cwd_of(engine: &Engine, item: &ItemRef) -> Result<Option<PathBuf>> {
    let session = engine.items().get(item)?.sessions;
    let own = session.own().filter(|own| own.is_live() || own.cwd.is_dir());
    Ok(own.map(|own| own.cwd.clone()).filter(|cwd| cwd.is_absolute()))
}

pub fn ended(engine: &Engine, item: &ItemRef) -> Result<Option<Ended>> {
    Ok(engine.items().get(item)?.record.ended)
}
