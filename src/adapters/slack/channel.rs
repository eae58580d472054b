//! Puts notices in their threads, or in the backlog when Slack will not take them.

use std::time::Duration;

use super::adapter::Slack;
use super::{backlog, notices};
use crate::model::{Notice, Result, System};
use crate::ports::channel::{Attempt, Channel, Threads};

/// How long a new notice works on a backlog that no daemon drains.
const DRAIN_BUDGET: Duration = Duration::from_secs(5);

impl Channel for Slack {
    fn system(&self) -> System {
        System::Slack
    }

    fn wants(&self, event_type: &str) -> bool {
        notices::is_wanted(&self.config, event_type)
    }

    fn post(&self, notice: &Notice, attempt: Attempt, threads: &dyn Threads) -> Result<()> {
        if !self.wants(&notice.event_type) {
            return Ok(());
        }
        if backlog::hold_behind_others(&self.config, self.store(), notice, attempt)? {
            if !backlog::has_drainer(self.store().layout())? {
                backlog::drain(self, threads, DRAIN_BUDGET)?;
            }
            return Ok(());
        }
        notices::try_post(self, threads, notice, attempt)
            .or_else(|failure| backlog::hold(self.store(), notice, attempt, &failure))
    }
}
