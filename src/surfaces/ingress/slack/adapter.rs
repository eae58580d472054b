//! Makes the Slack adapter for one piece of work, and says whether to read with it.

use crate::adapters::slack::Slack;
use crate::core::engine::Engine;
use crate::model::{Result, System};

/// With the config as it is now.
pub fn adapter(engine: &Engine) -> Slack {
    Slack::new(engine.config(), engine.store().clone())
}

/// Why this member of a cluster is not to read Slack now.
pub fn why_standing_by(engine: &Engine) -> Result<Option<String>> {
    Ok(engine.chat_reader(System::Slack)?.why_not_here())
}
