//! A start only launches the CLI. This finds out whether that came up.

use std::thread;
use std::time::{Duration, Instant};

use super::control::{Change, Outcome, Report};
use super::view::one;
use crate::core::engine::Engine;
use crate::model::{AgentState, Result};

const PATIENCE: Duration = Duration::from_secs(10);
const BETWEEN_LOOKS: Duration = Duration::from_millis(50);

/// Waits while the report's agents are starting. One that has ended by then has failed.
pub fn await_launches(engine: &Engine, report: Report) -> Result<Report> {
    let deadline = Instant::now() + PATIENCE;
    let settled = |change: Change| {
        if !matches!(change.outcome, Outcome::Started | Outcome::Resumed) {
            return Ok(change);
        }
        let mut session = one(engine, &change.session.name)?;
        while session.agent_state == AgentState::Starting && Instant::now() < deadline {
            thread::sleep(BETWEEN_LOOKS);
            session = one(engine, &session.name)?;
        }
        if !session.died {
            return Ok(Change { session, ..change });
        }
        let detail = format!("its agent ended at once: {}", session.agent_detail);
        Ok(Change { session, outcome: Outcome::Failed, detail, ..change })
    };
    report.sessions.into_iter().map(settled).collect()
}
