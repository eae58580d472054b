//! Makes the Slack adapter for one piece of work.

use crate::adapters::slack::Slack;
use crate::core::engine::Engine;

/// With the config as it is now.
pub fn adapter(engine: &Engine) -> Slack {
    Slack::new(engine.config(), engine.store().clone())
}
