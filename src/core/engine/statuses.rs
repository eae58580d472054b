//! Agents' states for those who can do without them.

use super::handle::Engine;
use crate::model::{Agent, AgentState, AgentStatus, ErrorKind, Result};

impl Engine {
    /// While the driver doesn't answer, no agent can be reached, so each reads as blocked.
    pub fn statuses_or_unknown(&self, agents: &[Agent]) -> Result<Vec<AgentStatus>> {
        match self.driver().statuses(agents) {
            Err(error) if error.kind == ErrorKind::Unavailable => {
                let status =
                    AgentStatus { detail: error.message, ..AgentStatus::new(AgentState::Blocked) };
                Ok(vec![status; agents.len()])
            }
            statuses => statuses,
        }
    }
}
