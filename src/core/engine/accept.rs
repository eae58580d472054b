//! Taking activities in, even a stop on a full disk.

use super::handle::Engine;
use super::immediate;
use super::lane::OpenLane;
use crate::core::decide::{self, Effect, Facts, Input, Priority, Task};
use crate::model::{Activity, Event, Result, Row};
use crate::store::db::Entry;
use crate::store::{Job, reserve};

impl Engine {
    /// Like [`Self::accept`], for what may be another member's: in a cluster it is relayed to
    /// whoever owns its lane. Says of each activity whether it is new.
    pub fn take_in(&self, activities: &[Activity], entries: &[Entry]) -> Result<Vec<bool>> {
        if !self.config().cluster.is_on() {
            return Ok(self.accept(activities, entries)?.iter().map(Option::is_some).collect());
        }
        let are_new = self.db().accept_for_cluster(activities, entries)?;
        let local = activities.iter().filter(|activity| activity.target.item().is_none());
        local.for_each(|activity| self.wake(Job::Decide(activity.target.clone())));
        Ok(are_new)
    }

    /// Commits activities and entries together, then wakes this process's workers. Returns each
    /// activity's row, or `None` for one that was accepted before.
    pub fn accept(&self, activities: &[Activity], entries: &[Entry]) -> Result<Vec<Option<i64>>> {
        activities.iter().try_for_each(|activity| self.may_act(&activity.target))?;
        let error = match self.store().accept(activities, entries) {
            Err(error) => error,
            stored => return stored,
        };
        let halts = Vec::from_iter(activities.iter().filter(|it| self.is_halt(it)).cloned());
        if halts.is_empty() {
            return Err(error);
        }
        // The agent may be what fills the disk, so it goes before the reserve does.
        for halt in &halts {
            self.report(self.end_agents(halt), || {
                Event::error("dispatch.failed").item(&halt.target)
            });
        }
        reserve::release(self.layout())?;
        let rows = self.store().accept(&halts, &[])?;
        if halts.len() == activities.len() && entries.is_empty() { Ok(rows) } else { Err(error) }
    }

    /// Whether it would stop, pause or close a live item, and has not been heard before.
    fn is_halt(&self, activity: &Activity) -> bool {
        let config = self.config();
        let item = activity.target.item().and_then(|item| self.items().get(item).ok());
        item.is_some_and(|item| {
            item.is_live() && decide::priority(&config, &item, activity) == Priority::Halt
        }) && !self.db().has_seen(&activity.key).unwrap_or(false)
    }

    /// Decides on an activity that could not be stored, and only ends the agents that it would.
    fn end_agents(&self, activity: &Activity) -> Result<()> {
        let (mut lane, row) = (OpenLane::open(self, &activity.target)?, Row::unstored(activity));
        let Ok(decision) = lane.decide(&Input::Row(&row), &mut Facts::default())? else {
            return Ok(());
        };
        for effect in &decision.effects {
            if let Effect::Task(task @ Task::EndAgent { .. }) = effect {
                immediate::carry_out(self, &lane.config, decision.item.id(), "", task)?;
            }
        }
        Ok(())
    }
}
