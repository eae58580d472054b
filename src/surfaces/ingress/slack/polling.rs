//! Reads Slack's history without a socket.

use super::adapter::{adapter, why_standing_by};
use super::inbound;
use crate::adapters::slack::{Slack, history};
use crate::config::ReadMode;
use crate::core::engine::Engine;
use crate::model::{Error, Result};

/// A read that fails is an event and an observation already.
pub fn poll(engine: &Engine, slack: &Slack) -> Result<()> {
    if why_standing_by(engine)?.is_some() {
        return Ok(());
    }
    match history::read(slack, engine) {
        Ok(0) | Err(_) => Ok(()),
        Ok(_) => inbound::sweep(engine, slack).map(drop),
    }
}

/// One read of Slack on request, in any mode but `off`.
pub fn poll_now(engine: &Engine) -> Result<inbound::Counts> {
    let slack = adapter(engine);
    let settings = slack.settings();
    if !settings.enabled || settings.read.mode == ReadMode::Off {
        let why = "Slack is not read: set channels.slack.enabled, and read.mode to poll or socket";
        return Err(Error::refused(why));
    }
    if let Some(why) = why_standing_by(engine)? {
        let fix = "see `the-loop cluster status`";
        return Err(Error::refused(format!("Slack is not read here: {why}; {fix}")));
    }
    history::read(&slack, engine)?;
    inbound::sweep(engine, &slack)
}
