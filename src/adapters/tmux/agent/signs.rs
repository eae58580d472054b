//! A cheap way to tell that an agent's status may have changed.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::Duration;

use crate::adapters::tmux::client::Server;
use crate::adapters::tmux::files::journal::{Journal, is_within};
use crate::config::Config;
use crate::model::{Agent, Result, Time};

/// A little longer than a status waits before it takes silence for the end of a turn.
const SETTLED: Duration = Duration::from_secs(4);

/// One call to tmux, and one `stat` for each agent.
pub fn signs(config: &Config, agents: &[Agent]) -> Result<Vec<u64>> {
    if agents.is_empty() {
        return Ok(Vec::new());
    }
    let outlines = Server::ours(config).outlines()?;
    // An agent on another server has no outline here, and is read each half minute.
    let period = Time::now().seconds() / 30;
    let sign = |agent: &Agent| {
        let mut hasher = DefaultHasher::new();
        let written = Journal::stamp(&config.layout.agent_dir(&agent.name));
        written
            .map(|(at, size)| (at, size, is_within(at, SETTLED)))
            .ok_or(period)
            .hash(&mut hasher);
        for (state, active_at) in outlines.get(&agent.name).into_iter().flatten() {
            // While it prints, it matters only that it does.
            (state, Some(active_at).filter(|at| !is_within(**at, SETTLED))).hash(&mut hasher);
        }
        hasher.finish()
    };
    Ok(agents.iter().map(sign).collect())
}
