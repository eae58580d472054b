//! What the handling of a message needs to know of work items and standing sessions.

use crate::core::engine::Engine;
use crate::core::{graph, standing};
use crate::model::{ItemRef, Person, Result, Target};

pub fn is_collaborator(engine: &Engine, item: &ItemRef, member: &Person) -> Result<bool> {
    let record = engine.items().get(item)?;
    let mut collaborators = record.collaborators();
    Ok(!member.id.is_empty() && collaborators.any(|c| c.slack.eq_ignore_ascii_case(&member.id)))
}

pub fn open_gate(engine: &Engine, target: &Target) -> Result<Option<graph::Gate>> {
    target.item().map_or(Ok(None), |item| graph::waiting(engine, item))
}

pub fn is_standing_running(engine: &Engine, name: &str) -> Result<bool> {
    Ok(standing::agent(engine, name)?.is_some())
}
