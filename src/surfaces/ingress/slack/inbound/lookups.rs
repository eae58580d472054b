//! What the handling of a message needs to know of work items and standing sessions.

use crate::core::engine::Engine;
use crate::core::{graph, standing};
use crate::model::{ItemRef, Person, Result, Row, Target};

pub fn is_collaborator(engine: &Engine, item: &ItemRef, member: &Person) -> Result<bool> {
    Ok(engine.items().anywhere(item)?.record.has_collaborator(member))
}

pub fn open_gate(engine: &Engine, target: &Target) -> Result<Option<graph::Gate>> {
    let Target::Item(id) = target else {
        return Ok(None);
    };
    let (config, item) = (engine.config(), engine.items().anywhere(id)?);
    item.loops(&config)
        .map_or(Ok(None), |loops| loops.read(&config, &graph::Disk(&config), id).gate())
}

/// The row of the activity with this key, if it is among the target's recent ones.
pub fn row(engine: &Engine, target: &Target, key: &str) -> Result<Option<Row>> {
    let rows = engine.db().rows(Some(target), true, 1000)?;
    Ok(rows.into_iter().find(|row| row.activity.key == key))
}

pub fn is_standing_running(engine: &Engine, name: &str) -> Result<bool> {
    Ok(standing::agent(engine, name)?.is_some())
}
