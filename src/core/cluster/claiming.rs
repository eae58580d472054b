//! Takes the lanes that fall to this member, and hands those that it has their mail.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::time::{Duration, Instant};

use super::choice::{Choice, Crowd};
use super::mailbag::Mailbag;
use super::record::{Notes, Origin, Record, decode, encode, key_of};
use super::whose::{ASKED_FOR, UNCLAIMED};
use crate::core::decide::MoveCause;
use crate::core::engine::{Engine, upkeep};
use crate::core::item::Item;
use crate::core::queue;
use crate::model::cluster::Claim;
use crate::model::{Event, ItemRef, Result, Time};
use crate::ports::cluster::{Bucket, Cluster, Over};
use crate::store::db::{CLUSTER, Held, Holding, Taken};

/// After a try, what has come of it is heard within this time, unless NATS is in trouble.
const ECHO: Duration = Duration::from_secs(1);

pub struct Claiming<'a> {
    engine: &'a Engine,
    cluster: &'a dyn Cluster,
    /// The busy lanes whose owners have lapsed, as last searched for.
    orphans: Vec<ItemRef>,
    /// Since when each lane has been open at that revision.
    open_since: HashMap<ItemRef, (u64, Instant)>,
    /// The revision over which each lane was last claimed, and when.
    tried: HashMap<ItemRef, (u64, Instant)>,
    unclaimed: Option<BTreeSet<ItemRef>>,
}

impl<'a> Claiming<'a> {
    pub fn new(engine: &'a Engine, cluster: &'a dyn Cluster) -> Self {
        let (orphans, open_since, tried, unclaimed) = Default::default();
        Self { engine, cluster, orphans, open_since, tried, unclaimed }
    }

    pub fn find_orphans(&mut self) -> Result<()> {
        let db = self.engine.db();
        let crowd = Crowd::read(db)?;
        let lapsed = crowd.loads.iter().filter(|it| crowd.has_lapsed(it.owner.as_deref(), it.term));
        let mut found = Vec::new();
        for owner in BTreeSet::from_iter(lapsed.map(|load| load.owner.as_deref())) {
            found.extend(db.busy_claims(owner)?);
        }
        // Those whose agents were at work go first.
        found.sort_by_key(|taken| (!taken.claim.is_active, taken.claim.spot.is_some()));
        self.orphans = found.into_iter().map(|taken| taken.lane).collect();
        Ok(())
    }

    /// What was on this machine before the cluster stays with it, unless another member has begun
    /// on the same item.
    pub fn adopt_strays(&self) -> Result<()> {
        let db = self.engine.db();
        upkeep::take_in_once(self.engine)?;
        for lane in db.stray_lanes()? {
            let taken = db.claim_of(&lane)?;
            let is_live = db.item::<Item>(&lane)?.is_some_and(|stored| stored.value.is_live());
            let is_ours = taken.as_ref().is_none_or(|it| is_live && !it.claim.is_busy);
            let notes = encode(&Notes { is_unknown_to_owner: !is_ours, ..Notes::default() })?;
            let held =
                Held::new(&lane, if is_ours { Holding::Working } else { Holding::Lost }, notes);
            let (revision, through) = taken.map_or((0, 0), |it| (it.revision, it.claim.through));
            db.adopt(&Held { revision, through, ..held })?;
        }
        Ok(())
    }

    /// Says whether a lane waits for this member's turn. A fault of one lane holds up no other.
    pub fn round(&mut self, mailbag: &Mailbag) -> Result<bool> {
        let (engine, db, config) = (self.engine, self.engine.db(), self.engine.config());
        let (asked, mut outcome) = (self.asked_for()?, Ok(()));
        let (mut crowd, mut unclaimed, mut open_since) = (None, BTreeSet::new(), HashMap::new());
        let mut lanes = [asked.clone(), mailbag.lanes(), self.orphans.clone()].concat();
        let mut listed = HashSet::new();
        lanes.retain(|lane| listed.insert(lane.clone()));
        for lane in lanes {
            let held = db.held(&lane)?;
            if held.as_ref().is_some_and(|it| it.stage != Holding::Working || !mailbag.has_news(it))
            {
                continue;
            }
            let crowd = match &mut crowd {
                Some(crowd) => crowd,
                None => crowd.insert(Crowd::read(db)?),
            };
            let taken = db.claim_of(&lane)?;
            let (revision, claim) =
                (taken.as_ref().map_or(0, |it| it.revision), taken.map(|it| it.claim));
            let cause = match crowd.choose(&lane, claim.as_ref(), &mailbag.wish(&config, &lane)) {
                Choice::Kept(_) => None,
                Choice::Open(cause, takers) => {
                    let since = self.open_since.get(&lane).filter(|(at, _)| *at == revision);
                    let since = since.map_or_else(Instant::now, |(_, since)| *since);
                    let own = takers.iter().find(|(name, _)| *name == config.instance.name);
                    unclaimed.extend((takers.is_empty() && held.is_none()).then(|| lane.clone()));
                    open_since.extend(own.map(|_| (lane.clone(), (revision, since))));
                    let is_due = own
                        .is_some_and(|(_, wait)| since.elapsed() >= *wait || asked.contains(&lane));
                    // A holder leaves its mail to a better worker, if there is one.
                    if !is_due && (held.is_none() || cause == MoveCause::Taken) {
                        continue;
                    }
                    Some(cause)
                }
            };
            match (held, cause) {
                (Some(held), _) => outcome = outcome.and(mailbag.hand_in(engine, &held)),
                (None, Some(cause)) if self.claim(&lane, revision, cause)? => {
                    crowd.add_claim(&config.instance.name, db.term()?);
                }
                (None, _) => {}
            }
        }
        self.open_since = open_since;
        if self.unclaimed.as_ref() != Some(&unclaimed) {
            db.put(CLUSTER, UNCLAIMED, &self.unclaimed.insert(unclaimed))?;
        }
        self.take_from_queue()?;
        outcome.map(|()| !self.open_since.is_empty())
    }

    /// The items for which the queue here keeps a place.
    fn take_from_queue(&mut self) -> Result<()> {
        let db = self.engine.db();
        for lane in queue::wanted(db)? {
            if let Some(Taken { revision, claim, .. }) = db.claim_of(&lane)?
                && claim.is_offered
                && claim.spot.is_some()
                && db.held(&lane)?.is_none()
            {
                self.claim(&lane, revision, MoveCause::Taken)?;
            }
        }
        Ok(())
    }

    fn asked_for(&self) -> Result<Vec<ItemRef>> {
        let (db, mut lanes) = (self.engine.db(), Vec::new());
        for (key, (lane, until)) in db.scan::<(ItemRef, Time)>(ASKED_FOR)? {
            match until < Time::now() || db.is_at_work(&lane)? {
                true => db.delete(ASKED_FOR, &key)?,
                false => lanes.push(lane),
            }
        }
        Ok(lanes)
    }

    /// Writes its record as ours, if that is still at the revision by which it was judged. The lane
    /// itself arrives when that write comes back through the mirror.
    fn claim(&mut self, lane: &ItemRef, revision: u64, cause: MoveCause) -> Result<bool> {
        self.tried.retain(|_, (_, at)| at.elapsed() < ECHO);
        if self.tried.get(lane).is_some_and(|(over, _)| *over == revision) {
            return Ok(true);
        }
        self.tried.insert(lane.clone(), (revision, Instant::now()));
        let (key, name) = (key_of(lane), self.engine.config().instance.name.clone());
        let mut record =
            match (revision > 0).then(|| self.cluster.read(Bucket::Items, &key)).transpose()? {
                None => Record::blank(lane),
                Some(Some(stored)) if stored.revision == revision => {
                    decode("an item's record", &stored.value)?
                }
                Some(_) => return Ok(false),
            };
        let from = record.claim.owner.take();
        record.origin = record.origin.or(from.clone().map(|from| Origin { from, cause }));
        let (owner, term) = (Some(name), self.engine.db().term()?);
        let fresh = Claim {
            is_new: true,
            is_busy: true,
            is_active: true,
            is_offered: false,
            ..record.claim
        };
        record.claim = Claim { owner, term, ..fresh };
        let written = self.cluster.write(
            Bucket::Items,
            &key,
            encode(&record)?.as_bytes(),
            Over::Revision(revision),
        )?;
        if written.is_some() {
            self.engine.emit(Event::debug("cluster.claimed").item(lane).with("from", from));
        }
        Ok(written.is_some())
    }
}
