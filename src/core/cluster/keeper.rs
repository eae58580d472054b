//! The one loop that reads and writes records, so that it never mistakes a write of its own for
//! another member's.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::choice::Roster;
use super::claiming::Claiming;
use super::following;
use super::mailbag::Mailbag;
use super::movers::Movers;
use super::saving;
use super::troubles::Troubles;
use crate::core::engine::Engine;
use crate::model::{Error, ItemRef, Result};
use crate::ports::cluster::{Cluster, Log, Stored};
use crate::store::Job;
use crate::store::db::Destination;

const TICK: Duration = Duration::from_millis(500);
/// While a lane waits for this member's turn, or for a thread.
const SHORT_TICK: Duration = Duration::from_millis(50);
/// A branch that an agent has begun is in its record within this many ticks.
const TICKS_PER_REVIEW: u32 = 6;
/// Finding the lanes that are here and not held reads them all.
const TICKS_PER_SEARCH: u32 = 60;
/// After so many, it looks at what has come in.
const SAVES_PER_ROUND: usize = 16;
/// After a conflict, this gives the mirror time to say what the record is.
const AFTER_CONFLICT: Duration = Duration::from_millis(250);
/// After a failure, this gives the other lanes their turn.
const AFTER_FAILURE: Duration = Duration::from_millis(1500);

pub struct Keeper<'a> {
    engine: &'a Engine,
    cluster: &'a dyn Cluster,
    troubles: &'a Troubles,
    mailbag: Mailbag,
    claiming: Claiming<'a>,
    movers: Movers,
    /// The lanes that are not to be saved before then.
    put_off: HashMap<ItemRef, Instant>,
    /// Why each lane's last save has failed.
    failures: BTreeMap<ItemRef, Error>,
    ticks: u32,
    next_tick: Instant,
    stored_cursor: u64,
}

impl<'a> Keeper<'a> {
    pub fn new(
        engine: &'a Engine,
        cluster: &'a Arc<dyn Cluster>,
        troubles: &'a Arc<Troubles>,
    ) -> Result<Self> {
        let stored_cursor = following::cursor(engine, Log::Activities)?;
        Ok(Self {
            engine,
            cluster: &**cluster,
            troubles,
            mailbag: Mailbag::after(stored_cursor),
            claiming: Claiming::new(engine, &**cluster),
            movers: Movers::new(engine, cluster, troubles),
            put_off: HashMap::new(),
            failures: BTreeMap::new(),
            ticks: 0,
            next_tick: Instant::now(),
            stored_cursor,
        })
    }

    pub fn hear(&mut self, log: Log, stored: &Stored) -> Result<()> {
        if log == Log::Activities {
            return self.mailbag.add(self.engine, stored);
        }
        let lane = following::note_record(self.engine, stored)?;
        lane.map_or(Ok(()), |lane| self.mailbag.prune(self.engine, &lane))
    }

    /// Returns how long it may rest. Until it `is_ready` it only clears away what it has lost.
    pub fn round(&mut self, is_ready: bool) -> Duration {
        let troubles = self.troubles;
        let is_ready =
            is_ready && troubles.note("reading the lease", self.engine.has_lease()) == Some(true);
        let (mut is_waiting, mut has_more) = (None, None);
        if is_ready {
            let mut roster = None;
            if Instant::now() >= self.next_tick {
                self.next_tick = Instant::now() + TICK;
                roster = troubles.note("looking for work", self.tick());
            }
            is_waiting =
                troubles.note("claiming items", self.claiming.round(&self.mailbag, roster));
            has_more = troubles.note("looking for changes", self.save());
        }
        troubles.note("moving items", self.movers.round());
        match (has_more, is_waiting == Some(true) || self.movers.is_busy()) {
            (Some(true), _) => Duration::ZERO,
            (_, true) => SHORT_TICK,
            _ => TICK,
        }
    }

    /// Returns the members as it has read them, for the round of claims that follows.
    fn tick(&mut self) -> Result<Roster> {
        let (engine, db) = (self.engine, self.engine.db());
        let is_review = self.ticks.is_multiple_of(TICKS_PER_REVIEW);
        if self.ticks.is_multiple_of(TICKS_PER_SEARCH) {
            self.claiming.adopt_strays()?;
        }
        if is_review {
            db.touch_active_lanes(&engine.config().instance.name)?;
            // A usage limit, or the day, ends without a word.
            engine.wake(Job::Admit);
        }
        if is_review || engine.drain()?.is_some() {
            self.movers.find_unwanted()?;
        }
        self.ticks = self.ticks.wrapping_add(1);
        let cursor = self.mailbag.cursor();
        if cursor != self.stored_cursor {
            db.put_entry(&following::cursor_at(Log::Activities, cursor)?)?;
            self.stored_cursor = cursor;
        }
        let roster = Roster::read(db)?;
        self.claiming.find_orphans(&roster).map(|()| roster)
    }

    /// Says whether more are due. A fault of one lane holds up no other.
    fn save(&mut self) -> Result<bool> {
        self.put_off.retain(|_, until| Instant::now() < *until);
        let db = self.engine.db();
        let mut lanes = db.unsaved_lanes()?;
        self.failures.retain(|lane, _| lanes.contains(lane));
        lanes.retain(|lane| !self.put_off.contains_key(lane));
        for lane in lanes.iter().take(SAVES_PER_ROUND) {
            let was_at_work = db.is_at_work(lane)?;
            self.failures.remove(lane);
            match saving::save(self.engine, self.cluster, lane) {
                Ok(true) if was_at_work => {}
                Ok(true) => {
                    self.engine.wake(Job::Decide(lane.into()));
                    Destination::all().for_each(|to| self.engine.note_post(to));
                }
                Ok(false) => _ = self.put_off.insert(lane.clone(), Instant::now() + AFTER_CONFLICT),
                Err(error) => {
                    self.put_off.insert(lane.clone(), Instant::now() + AFTER_FAILURE);
                    self.failures
                        .insert(lane.clone(), error.during(format!("save {}", lane.short())));
                    break;
                }
            }
        }
        let failure = self.failures.values().next().cloned();
        self.troubles.note("saving items", failure.map_or(Ok(()), Err));
        Ok(lanes.len() > SAVES_PER_ROUND)
    }
}
