//! The activities in the stream that no owner has saved yet. Every worker keeps them all, so
//! whichever comes to own a lane has its mail at once.

use std::collections::HashMap;

use serde::Deserialize;

use super::choice::Wish;
use super::record::decode;
use super::relaying::Published;
use crate::config::Config;
use crate::core::decide;
use crate::core::engine::Engine;
use crate::core::item::Item;
use crate::model::cluster::Addressed;
use crate::model::{Context, Event, ItemRef, Result};
use crate::ports::cluster::Stored;
use crate::store::Job;
use crate::store::db::Held;

pub struct Mailbag {
    /// Each with its revision. One that this release can't read holds up its own lane only.
    by_lane: HashMap<ItemRef, Vec<(u64, Result<Addressed>)>>,
    newest: u64,
}

impl Mailbag {
    pub fn after(revision: u64) -> Self {
        Self { by_lane: HashMap::new(), newest: revision }
    }

    pub fn add(&mut self, engine: &Engine, stored: &Stored) -> Result<()> {
        #[derive(Deserialize)]
        struct Envelope {
            lane: ItemRef,
        }
        let envelope =
            serde_json::from_slice(&stored.value).context(|| "read an activity from NATS");
        let unreadable = || Event::error("cluster.unreadable").with("revision", stored.revision);
        if let Some(Envelope { lane }) = engine.report(envelope, unreadable) {
            let lane = engine.config().respelled(&lane);
            if through(engine, &lane)? < stored.revision {
                let read = decode::<Published>(&format!("an activity on {lane}"), &stored.value);
                let read = read.map(|published| published.addressed);
                self.by_lane.entry(lane).or_default().push((stored.revision, read));
            }
        }
        self.newest = stored.revision;
        Ok(())
    }

    /// Drops what the lane's record has come to hold.
    pub fn prune(&mut self, engine: &Engine, lane: &ItemRef) -> Result<()> {
        if let Some(mail) = self.by_lane.get_mut(lane) {
            let through = through(engine, lane)?;
            mail.retain(|(revision, _)| *revision > through);
            if mail.is_empty() {
                self.by_lane.remove(lane);
            }
        }
        Ok(())
    }

    /// In the order of their oldest.
    pub fn lanes(&self) -> Vec<ItemRef> {
        let mut lanes = Vec::from_iter(self.by_lane.iter().map(|(lane, mail)| (mail[0].0, lane)));
        lanes.sort();
        lanes.into_iter().map(|(_, lane)| lane.clone()).collect()
    }

    /// After a restart the stream is read again from here.
    pub fn cursor(&self) -> u64 {
        self.by_lane.values().map(|mail| mail[0].0 - 1).min().unwrap_or(self.newest)
    }

    pub fn has_news(&self, held: &Held) -> bool {
        self.of(&held.lane).last().is_some_and(|(revision, _)| *revision > held.through)
    }

    /// What a lane's mail asks of the worker that takes it.
    pub fn wish(&self, config: &Config, lane: &ItemRef) -> Wish {
        let all = || self.of(lane).iter().flat_map(|(_, read)| read).map(|it| &it.activity);
        let labels =
            all().rev().find_map(|activity| activity.subject.as_ref()).map(|it| &it.labels);
        Wish {
            harness: labels.and_then(|labels| decide::harness_named(labels)),
            is_start: all()
                .any(|activity| decide::asks_to_start(config, &Item::blank(lane), activity)),
        }
    }

    /// Puts what is new to a lane that is held here into the inbox.
    pub fn hand_in(&self, engine: &Engine, held: &Held) -> Result<()> {
        let mail = self.of(&held.lane);
        let news = &mail[mail.partition_point(|(revision, _)| *revision <= held.through)..];
        let Some((through, _)) = news.last() else { return Ok(()) };
        let all = news.iter().map(|(_, read)| read.clone()).collect::<Result<Vec<_>>>()?;
        engine.db().take_from_stream(&held.lane, &all, *through)?;
        engine.wake(Job::Decide((&held.lane).into()));
        Ok(())
    }

    fn of(&self, lane: &ItemRef) -> &[(u64, Result<Addressed>)] {
        self.by_lane.get(lane).map_or(&[], Vec::as_slice)
    }
}

/// How far the lane's mail is needed by nobody. A record that this member is about to overrule has
/// had mail that the item here has not.
fn through(engine: &Engine, lane: &ItemRef) -> Result<u64> {
    let saved = engine.db().claim_of(lane)?.map_or(0, |taken| taken.claim.through);
    let held = engine.db().held(lane)?.filter(|held| !held.stage.is_gone());
    Ok(held.map_or(saved, |held| held.through.min(saved)))
}
