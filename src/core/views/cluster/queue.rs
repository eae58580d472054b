//! The one queue of all members.

use std::collections::HashMap;

use crate::core::engine::Engine;
use crate::model::{Result, RowState, Target};

/// Each waiting item's place, from 1. In a cluster, among those of every member.
pub fn queue_positions(engine: &Engine) -> Result<HashMap<Target, usize>> {
    let (config, db) = (engine.config(), engine.db());
    let labels = &config.routing.queue.priority_labels;
    if !config.cluster.is_on() {
        return db.queue_positions(labels);
    }
    let elsewhere = db.in_line_elsewhere()?.into_iter();
    let mut line = Vec::from_iter(elsewhere.filter_map(|it| Some((it.lane, it.claim.spot?))));
    for rows in db.summary()?.into_iter().filter(|rows| rows.state == RowState::Waiting) {
        let Some(item) = rows.lane.item() else { continue };
        // The spot that the others see, so that every member gives the same order.
        let spot = match db.claim_of(item)?.and_then(|taken| taken.claim.spot) {
            Some(spot) => spot,
            None => engine.items().get(item)?.spot(rows.accepted_at),
        };
        line.push((item.clone(), spot));
    }
    line.sort_by_cached_key(|(item, spot)| (spot.rank(labels), item.clone()));
    Ok(line.into_iter().map(|(item, _)| item.into()).zip(1..).collect())
}
