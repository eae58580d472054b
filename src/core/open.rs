//! How code that loads a config gets an engine, without knowing the adapters.

use super::engine::Engine;
use crate::config::Config;

/// Handed down from `wiring.rs`. The text names the process in the event log.
pub type Open = fn(Config, &'static str) -> Engine;
