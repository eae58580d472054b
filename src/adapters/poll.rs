// FACADE: these are in `adapters::github::poll`, and take no `Engine` there.

use super::github::poll;
pub use super::github::poll::{Cycle, Heartbeat};
use crate::core::engine::Engine;
use crate::model::{Observation, Result};

pub fn heartbeat(engine: &Engine) -> Option<Heartbeat> {
    poll::heartbeat(engine.layout())
}

pub fn observations(engine: &Engine) -> Result<Vec<Observation>> {
    poll::observations(&engine.config(), engine)
}
