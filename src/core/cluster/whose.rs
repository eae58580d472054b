//! Who answers for a lane, for any process of any member.

use std::thread;
use std::time::{Duration, Instant};

use super::choice::{Choice, Roster, Wish};
use crate::core::engine::Engine;
use crate::model::{ItemRef, Result, Time};
use crate::store::db::CLUSTER;

/// By the key of each lane that a command waits for: the lane, and until when.
pub(super) const ASKED_FOR: &str = "cluster-asked-1";
pub(super) const UNCLAIMED: &str = "unclaimed";
const PATIENCE: Duration = Duration::from_secs(10);

#[derive(Clone, Debug, PartialEq)]
pub enum Whose {
    Here,
    Member(String),
    /// It has no owner, and no live worker has its repository.
    Nobody,
}

/// Its owner or, if it has no live one, the worker that is to take it.
pub fn whose(engine: &Engine, lane: &ItemRef) -> Result<Whose> {
    let (config, db) = (engine.config(), engine.db());
    if !config.cluster.is_on() || db.is_at_work(lane)? {
        return Ok(Whose::Here);
    }
    let claim = db.claim_of(lane)?.map(|taken| taken.claim);
    let name = match Roster::read(db)?.choose(lane, claim.as_ref(), &Wish::default()) {
        Choice::Kept(owner) => Some(owner),
        Choice::Open(_, takers) => takers.into_iter().next().map(|(name, _)| name),
    };
    Ok(match name {
        Some(name) if name == config.instance.name => Whose::Here,
        name => name.map_or(Whose::Nobody, Whose::Member),
    })
}

/// Has this member's daemon claim the lane if it may, and waits until it is at work here.
pub fn take(engine: &Engine, lane: &ItemRef) -> Result<()> {
    let (target, began) = (lane.into(), Instant::now());
    if !engine.is_ours(&target)? && engine.has_lease()? {
        engine.db().put(ASKED_FOR, &lane.key(), &(lane, Time::now() + PATIENCE))?;
        while began.elapsed() < PATIENCE && !engine.is_ours(&target)? {
            thread::sleep(Duration::from_millis(10));
        }
    }
    engine.may_act(&target)
}

/// The lanes with work or new activities that no live worker can take.
pub fn unclaimed(engine: &Engine) -> Result<Vec<ItemRef>> {
    Ok(engine.db().get(CLUSTER, UNCLAIMED)?.unwrap_or_default())
}
