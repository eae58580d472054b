//! Whether this machine may act on an item. Without a cluster it always may.
//!
//! Two things keep two workers off one item. A worker stops before its lease can be revoked. And
//! nothing reaches an agent, a ticket or a forge until the item's record in NATS says that it is
//! about to, which only the owner's write can make it say.

use std::thread;
use std::time::{Duration, Instant};

use super::handle::Engine;
use crate::model::{Error, ItemRef, Result, Target};
use crate::store::db::CLUSTER;
use crate::store::lease;

/// Longer than a write takes, and shorter than an election.
const SAVE_PATIENCE: Duration = Duration::from_secs(3);
const DRAIN: &str = "drain";

impl Engine {
    pub fn has_lease(&self) -> Result<bool> {
        Ok(!self.config().cluster.is_on()
            || lease::time_left(self.layout())?.is_some_and(|left| !left.is_zero()))
    }

    /// Like [`Self::may_act`], for whoever leaves it for later without a word.
    pub fn is_ours(&self, lane: &Target) -> Result<bool> {
        match lane.item().filter(|_| self.config().cluster.is_on()) {
            Some(item) => Ok(self.db().is_at_work(item)? && self.has_lease()?),
            None => Ok(true),
        }
    }

    pub fn may_act(&self, lane: &Target) -> Result<()> {
        let (Some(item), false) = (lane.item(), self.is_ours(lane)?) else { return Ok(()) };
        let owner = self.db().claim_of(item)?.and_then(|taken| taken.claim.owner);
        let why = match owner.filter(|owner| *owner != self.config().instance.name) {
            Some(owner) => format!("it belongs to the member {owner}"),
            None if !self.has_lease()? => "this member has no lease".to_owned(),
            None if self.db().held(item)?.is_some() => "it is moving between members".to_owned(),
            None => "this member does not own it".to_owned(),
        };
        let item = item.short();
        Err(Error::unavailable(format!(
            "{item} can't be acted on here: {why}; see `the-loop cluster status`"
        )))
    }

    /// The same for the work item of an agent.
    pub fn may_act_for(&self, agent: &Target) -> Result<()> {
        match agent.item().filter(|_| self.config().cluster.is_on()) {
            Some(of) => self.may_act(&self.items().work_item_of(of)?.into()),
            None => Ok(()),
        }
    }

    /// Waits until the cluster has the lane as it is now, which proves that it is still ours.
    pub fn secure(&self, lane: &Target) -> Result<()> {
        let Some(item) = lane.item().filter(|_| self.config().cluster.is_on()) else {
            return Ok(());
        };
        self.may_act(lane)?;
        let (wanted, began) = (self.db().demand_save(item)?, Instant::now());
        while self.db().held(item)?.is_some_and(|it| Some(it.saved) < wanted && !it.stage.is_gone())
        {
            if began.elapsed() >= SAVE_PATIENCE {
                let fix = "see `the-loop cluster status`";
                return Err(Error::unavailable(format!(
                    "the cluster has not stored it yet; {fix}"
                )));
            }
            thread::sleep((began.elapsed() / 8).max(Duration::from_micros(500)));
        }
        self.may_act(lane)
    }

    /// While this member is drained: whether it ends turns that are under way.
    pub fn drain(&self) -> Result<Option<bool>> {
        if self.config().cluster.is_on() { self.db().get(CLUSTER, DRAIN) } else { Ok(None) }
    }

    pub fn set_drain(&self, ends_turns: Option<bool>) -> Result<()> {
        match ends_turns {
            Some(ends_turns) => self.db().put(CLUSTER, DRAIN, &ends_turns),
            None => self.db().delete(CLUSTER, DRAIN),
        }
    }

    /// Whether this member wants the item to go to another.
    pub fn is_handing_over(&self, item: &ItemRef) -> Result<bool> {
        let config = self.config();
        let has_no_use = !config.routing.enabled || !config.declares(&item.repo);
        Ok((config.cluster.is_on() && has_no_use) || self.drain()?.is_some())
    }
}
