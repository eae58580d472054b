//! A cluster's troubles. Each member tells of its own link, and one tells of the rest for all.

use crate::core::engine::Engine;
use crate::core::views::cluster::{self, Link, observations};
use crate::model::{Observation, Result};

/// What a member with somewhere to send alerts offers to read.
pub const DUTY: &str = "alerts";

/// Only this member knows of it, and it can't ask whether another has said so.
pub fn outage(engine: &Engine) -> Result<Vec<Observation>> {
    Ok(Link::read(engine)?.iter().filter_map(observations::outage).collect())
}

/// Lost members, and items that nobody can take.
pub fn shared(engine: &Engine) -> Result<Vec<Observation>> {
    let Some(link) = Link::read(engine)? else { return Ok(Vec::new()) };
    let own_name = &engine.config().instance.name;
    if engine.reader_of(DUTY)?.is_some_and(|teller| teller != *own_name) {
        return Ok(Vec::new());
    }
    let members = cluster::members(engine, &link)?;
    let lost = members.iter().filter(|row| row.name != *own_name).filter_map(observations::loss);
    let idle = observations::no_worker(&link, &members);
    Ok(lost.chain(observations::unclaimed(engine)?).chain(idle).collect())
}
