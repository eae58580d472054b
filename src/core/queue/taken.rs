//! Who has a place now.

use std::collections::HashSet;

use crate::core::decide;
use crate::core::engine::Engine;
use crate::core::item::{Item, Mark};
use crate::model::{Agent, AgentStatus, Result, Target};

pub struct Taken {
    /// The sessions that are in a turn, or have been given a place for one.
    pub busy: HashSet<Target>,
    /// Those that have just died in a turn, whose places no newcomer may take.
    pub kept: HashSet<Target>,
}

impl Taken {
    /// An agent that rests costs neither its item nor its status.
    pub fn read(
        engine: &Engine,
        statuses_of: fn(&Engine, &[Agent]) -> Result<Vec<AgentStatus>>,
    ) -> Result<Self> {
        let (db, config, driver) = (engine.db(), engine.config(), engine.driver());
        // The rows first: one lets go of its place only once its agent is in a turn.
        let mut busy = HashSet::<Target>::from_iter(db.place_holders()?);
        let (mut items, mut agents) = (Vec::new(), Vec::new());
        for (id, name) in db.agent_names(Mark::any(&[Mark::Agent]))? {
            if !driver.is_resting(&name)?
                && let Some(item) = db.item::<Item>(&id)?.map(|stored| stored.value)
                && let Some(agent) = { item.sessions.agents().find(|agent| agent.name == name) }
            {
                items.push(item);
                agents.push(agent);
            }
        }
        let (statuses, mut kept) = (statuses_of(engine, &agents)?, HashSet::new());
        for ((item, Agent { owner, .. }), status) in items.iter().zip(agents).zip(&statuses) {
            if status.in_turn {
                busy.insert(owner);
            } else if !busy.contains(&owner)
                && owner.item().is_some_and(|of| decide::keeps_place(item, of, status, &config))
            {
                kept.insert(owner);
            }
        }
        Ok(Self { busy, kept })
    }
}
