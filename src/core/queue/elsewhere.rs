//! The part of a cluster's queue that waits on other members.

use std::collections::VecDeque;

use crate::config::Config;
use crate::core::engine::Engine;
use crate::model::cluster::{Member, Spot};
use crate::model::{ItemRef, Result, Target, UsageLimit};
use crate::store::db::{CLUSTER, Db, InLine, Taken};

const WANTED: &str = "wanted";

/// The items for which this member keeps a place, and which its daemon is to claim.
pub fn wanted(db: &Db) -> Result<Vec<ItemRef>> {
    Ok(db.get(CLUSTER, WANTED)?.unwrap_or_default())
}

#[derive(Default)]
pub struct Elsewhere {
    /// Those that this member could take, in the queue's order.
    line: VecDeque<(ItemRef, Spot)>,
    /// Those of them whose rows are here already, but not yet their items.
    arriving: Vec<Target>,
    wanted: Vec<ItemRef>,
}

impl Elsewhere {
    /// Whether any waits, or did so when places were last handed out.
    pub fn is_anyone(db: &Db, config: &Config) -> Result<bool> {
        Ok(config.is_cluster_worker()
            && !(db.in_line_elsewhere()?.is_empty() && wanted(db)?.is_empty()))
    }

    /// `limits` are those that hold a first launch here.
    pub fn read(engine: &Engine, config: &Config, limits: &[UsageLimit]) -> Result<Self> {
        if !config.is_cluster_worker() {
            return Ok(Self::default());
        }
        let (db, name) = (engine.db(), &config.instance.name);
        let members = Vec::from_iter(db.members()?.into_iter().map(|known| known.member));
        let (mut line, mut arriving) = (Vec::new(), Vec::new());
        for Taken { lane, claim, .. } in db.in_line_elsewhere()? {
            let is_arriving = claim.is_new && claim.owner.as_ref() == Some(name);
            let able = Member::able(&members, &lane.repo, claim.harness.as_deref());
            let offered = claim.harness.as_ref().and_then(|name| config.harness(name));
            let harness = &offered.unwrap_or(config.default_harness()).name;
            let can_take = !claim.is_new
                && able.iter().any(|member| member.name == *name)
                && limits.iter().all(|limit| limit.harness != *harness);
            arriving.extend(is_arriving.then(|| (&lane).into()));
            line.extend(claim.spot.filter(|_| is_arriving || can_take).map(|spot| (lane, spot)));
        }
        line.sort_by_cached_key(|(_, spot)| spot.rank(&config.routing.queue.priority_labels));
        Ok(Self { line: line.into(), arriving, wanted: Vec::new() })
    }

    pub fn has(&self, lane: &Target) -> bool {
        self.arriving.contains(lane)
    }

    /// The next one, if it goes before this entry of the line here, or that line is at its end.
    pub fn next_before(
        &mut self,
        engine: &Engine,
        here: Option<&InLine>,
    ) -> Result<Option<ItemRef>> {
        let Some((_, first)) = self.line.front() else { return Ok(None) };
        if let Some((entry, item)) = here.and_then(|entry| Some((entry, entry.lane.item()?))) {
            let since =
                engine.db().row(entry.first_id)?.map(|row| row.accepted_at).unwrap_or_default();
            let (own, config) = (engine.items().get(item)?.spot(since), engine.config());
            let labels = &config.routing.queue.priority_labels;
            if own.rank(labels) <= first.rank(labels) {
                return Ok(None);
            }
        }
        Ok(self.line.pop_front().map(|(lane, _)| lane))
    }

    pub fn want(&mut self, lane: ItemRef) {
        self.wanted.push(lane);
    }

    pub fn claim(self, db: &Db) -> Result<()> {
        if wanted(db)? == self.wanted { Ok(()) } else { db.put(CLUSTER, WANTED, &self.wanted) }
    }
}
