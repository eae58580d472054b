//! All that these operations know of the stored items.

use std::path::PathBuf;

use crate::adapters::agents;
use crate::core::engine::Engine;
use crate::core::graph::{Change, Changed, Disk, Loops, facade};
use crate::model::{Agent, AgentState, Error, ItemRef, Result, Target, Time};
use crate::store::records::{Ended, Mark, SessionStatus};

pub struct IdleAgent {
    pub item: ItemRef,
    /// The item, or one of its pull requests.
    pub works_for: ItemRef,
    pub since: Time,
}

/// The item's loops or, failing those, what its live agent's state files say. Writes nothing.
pub fn loops(engine: &Engine, item: &ItemRef) -> Result<Option<Loops>> {
    facade::read(engine, item)
}

/// Commits a change to the item's own loop or, with `pull`, to that pull request's.
pub fn change(
    engine: &Engine,
    item: &ItemRef,
    pull: Option<&ItemRef>,
    change: Change,
) -> Result<Changed> {
    let absent = || Error::not_found(format!("{item} has no loop of its own"));
    facade::step(engine, item, |step, loops| {
        step.change(loops.as_mut().ok_or_else(absent)?, pull, &change)
    })
}

/// The items with this number, in any repository, that have loops or an agent.
pub fn numbered(engine: &Engine, number: u64) -> Result<Vec<ItemRef>> {
    let with_loops = facade::all(engine)?.into_iter().map(|(item, _)| item);
    let with_agent = engine.sessions().list()?.into_iter().map(|session| session.item);
    Ok(with_loops.chain(with_agent).filter(|item| item.number == number).collect())
}

/// The started items that have a loop which needs a person.
pub fn escalated(engine: &Engine) -> Result<Vec<(ItemRef, Loops)>> {
    let config = engine.config();
    let mut found = Vec::new();
    for (item, loops) in facade::all(engine)? {
        if loops.read(&config, &Disk(&config), &item).is_escalated()
            && engine.items().get(&item)?.is_started()
        {
            found.push((item, loops));
        }
    }
    Ok(found)
}

/// The agents of active items that have ended their turn, with no message on its way to them.
pub fn idle_agents(engine: &Engine) -> Result<Vec<IdleAgent>> {
    if !engine.layout().graph_dir().exists() {
        return Ok(Vec::new());
    }
    let sessions = engine.sessions().marked(&[Mark::Live])?;
    let active = sessions
        .iter()
        .filter(|it| it.own().is_some_and(|own| own.status == SessionStatus::Active));
    let (items, started): (Vec<&ItemRef>, Vec<Agent>) =
        active.flat_map(|it| it.agents().map(|agent| (&it.item, agent))).unzip();
    let inbox = engine.db().summary()?;
    let statuses = agents::statuses(engine, &started)?;
    let idle =
        items.into_iter().zip(&started).zip(statuses).filter_map(|((item, agent), status)| {
            let since = status.since.filter(|_| status.state == AgentState::Idle)?;
            let lane = Target::from(item);
            let is_awaited =
                inbox.iter().any(|rows| rows.lane == lane && rows.state.is_undelivered());
            let works_for = agent.owner.item().filter(|_| !is_awaited)?.clone();
            Some(IdleAgent { item: item.clone(), works_for, since })
        });
    Ok(idle.collect())
}

/// The folder of the item's own agent, if that is live or the folder is still there.
pub fn cwd_of(engine: &Engine, item: &ItemRef) -> Result<Option<PathBuf>> {
    let session = engine.sessions().get(item)?;
    let own = session.own().filter(|own| own.is_live() || own.cwd.is_dir());
    Ok(own.map(|own| own.cwd.clone()).filter(|cwd| cwd.is_absolute()))
}

pub fn ended(engine: &Engine, item: &ItemRef) -> Result<Option<Ended>> {
    Ok(engine.items().get(item)?.ended)
}
