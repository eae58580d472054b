//! Takes the lanes that fall to this member, and hands those that it has their mail.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::time::{Duration, Instant};

use super::choice::{Choice, Roster};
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
/// So that a crowd of them delays no save.
const CLAIMS_PER_ROUND: usize = 8;

pub struct Claiming<'a> {
    engine: &'a Engine,
    cluster: &'a dyn Cluster,
    /// The busy lanes whose owners have lapsed, as last searched for.
    orphans: Vec<ItemRef>,
    /// Since when each lane has been open at that revision.
    open_since: HashMap<ItemRef, (u64, Instant)>,
    /// The revision over which each lane was last claimed, and when.
    tried: HashMap<ItemRef, (u64, Instant)>,
    claims_left: usize,
    /// Those that no worker can take. They are looked at again only with the orphans.
    unclaimed: BTreeSet<ItemRef>,
    noted_unclaimed: Option<BTreeSet<ItemRef>>,
}

impl<'a> Claiming<'a> {
    pub fn new(engine: &'a Engine, cluster: &'a dyn Cluster) -> Self {
        let (orphans, open_since, tried, claims_left, unclaimed, noted_unclaimed) =
            Default::default();
        Self {
            engine,
            cluster,
            orphans,
            open_since,
            tried,
            claims_left,
            unclaimed,
            noted_unclaimed,
        }
    }

    pub fn find_orphans(&mut self, roster: &Roster) -> Result<()> {
        let db = self.engine.db();
        let lapsed =
            roster.loads.iter().filter(|it| roster.has_lapsed(it.owner.as_deref(), it.term));
        let mut found = db.mislaid_claims(&self.engine.config().instance.name)?;
        for owner in BTreeSet::from_iter(lapsed.map(|load| load.owner.as_deref())) {
            found.extend(db.busy_claims(owner)?);
        }
        // Those whose agents were at work go first.
        found.sort_by_key(|taken| (!taken.claim.is_active, taken.claim.spot.is_some()));
        self.unclaimed.clear();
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
            let is_unknown = db.item_elsewhere::<Item>(&lane)?.is_none();
            let is_ours =
                taken.as_ref().is_none_or(|it| is_live && (is_unknown || !it.claim.is_busy));
            let notes = encode(&Notes { is_unknown_to_owner: !is_ours, ..Notes::default() })?;
            let held =
                Held::new(&lane, if is_ours { Holding::Working } else { Holding::Lost }, notes);
            let (revision, through) = taken.map_or((0, 0), |it| (it.revision, it.claim.through));
            db.adopt(&Held { revision, through, ..held })?;
        }
        Ok(())
    }

    /// Says whether a lane waits for this member's turn. A fault of one lane holds up no other.
    /// Without `roster`, that is read once a lane needs it.
    pub fn round(&mut self, mailbag: &Mailbag, mut roster: Option<Roster>) -> Result<bool> {
        let (engine, db) = (self.engine, self.engine.db());
        let (asked, mut outcome) = (self.asked_for()?, Ok(()));
        let mut lanes = [asked.clone(), mailbag.lanes(), self.orphans.clone()].concat();
        let mut listed = HashSet::new();
        lanes.retain(|lane| !self.unclaimed.contains(lane) && listed.insert(lane.clone()));
        self.claims_left = CLAIMS_PER_ROUND;
        let mut open_before = std::mem::take(&mut self.open_since);
        for lane in lanes {
            let held = db.held(&lane)?;
            if held.as_ref().is_some_and(|it| it.stage != Holding::Working || !mailbag.has_news(it))
            {
                continue;
            }
            let roster = match &mut roster {
                Some(roster) => roster,
                None => roster.insert(Roster::read(db)?),
            };
            let taken = db.claim_of(&lane)?;
            let revision = taken.as_ref().map_or(0, |it| it.revision);
            let since = open_before.remove(&lane).filter(|(at, _)| *at == revision);
            let since = since.map_or_else(Instant::now, |(_, since)| since);
            let urgency = match asked.contains(&lane) {
                true => Urgency::AskedFor,
                false => Urgency::OpenFor(since.elapsed()),
            };
            let (config, claim) = (engine.config(), taken.map(|it| it.claim));
            let choice = roster.choose(&lane, claim.as_ref(), &mailbag.wish(&config, &lane));
            let name = &config.instance.name;
            match (next(name, choice, claim.as_ref(), held.is_some(), urgency), held) {
                (Next::HandIn, Some(held)) => outcome = outcome.and(mailbag.hand_in(engine, &held)),
                (Next::Claim(cause), _) => {
                    self.open_since.insert(lane.clone(), (revision, since));
                    match self.claim(&lane, revision, cause) {
                        Ok(true) => roster.add_claim(name, db.term()?),
                        unclaimed => outcome = outcome.and(unclaimed.map(drop)),
                    }
                }
                (Next::Wait, _) => _ = self.open_since.insert(lane, (revision, since)),
                (Next::NobodyCan, _) => _ = self.unclaimed.insert(lane),
                _ => {}
            }
        }
        if self.noted_unclaimed.as_ref() != Some(&self.unclaimed) {
            db.put(CLUSTER, UNCLAIMED, &self.noted_unclaimed.insert(self.unclaimed.clone()))?;
        }
        outcome.and(self.take_from_queue()).map(|()| !self.open_since.is_empty())
    }

    /// The items for which the queue here keeps a place.
    fn take_from_queue(&mut self) -> Result<()> {
        let db = self.engine.db();
        for lane in queue::wanted(db)? {
            if let Some(Taken { revision, claim, .. }) = db.claim_of(&lane)?
                && claim.is_offered
                && claim.spot.is_some()
                && db.held(&lane)?.is_none()
                && !self.engine.is_handing_over(&lane)?
            {
                self.claim(&lane, revision, MoveCause::Taken)?;
            }
        }
        Ok(())
    }

    fn asked_for(&self) -> Result<Vec<ItemRef>> {
        let (db, mut lanes) = (self.engine.db(), Vec::new());
        for (key, (lane, until)) in db.scan::<(ItemRef, Time)>(ASKED_FOR)? {
            match until < Time::now() || db.held(&lane)?.is_some_and(|it| !it.stage.is_gone()) {
                // One that has been idle since an earlier term is at work again once it is saved.
                true => db.demand_save(&lane).and_then(|_| db.delete(ASKED_FOR, &key))?,
                false => lanes.push(lane),
            }
        }
        Ok(lanes)
    }

    /// Writes its record as ours, if that is still at the revision by which it was judged. The lane
    /// itself arrives when that write comes back through the mirror.
    fn claim(&mut self, lane: &ItemRef, revision: u64, cause: MoveCause) -> Result<bool> {
        self.tried.retain(|_, (_, at)| at.elapsed() < ECHO);
        if self.tried.get(lane).is_some_and(|(over, _)| *over == revision) || self.claims_left == 0
        {
            return Ok(true);
        }
        let claimed = self.write_claim(lane, revision, cause);
        self.claims_left = if claimed.is_ok() { self.claims_left - 1 } else { 0 };
        self.tried.insert(lane.clone(), (revision, Instant::now()));
        claimed
    }

    fn write_claim(&self, lane: &ItemRef, revision: u64, cause: MoveCause) -> Result<bool> {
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

#[derive(Clone, Copy, PartialEq)]
enum Urgency {
    /// A command here waits for the lane, so this member gives no better worker a turn first.
    AskedFor,
    OpenFor(Duration),
}

enum Next {
    HandIn,
    Claim(MoveCause),
    /// For a better worker to claim it.
    Wait,
    NobodyCan,
    Nothing,
}

/// What the member `name` does about a lane.
fn next(
    name: &str,
    choice: Choice,
    claim: Option<&Claim>,
    is_held: bool,
    urgency: Urgency,
) -> Next {
    match choice {
        Choice::Kept(_) | Choice::Open(MoveCause::Lost | MoveCause::Drained, _) if is_held => {
            Next::HandIn
        }
        // Its record is further than this member's database was.
        Choice::Kept(owner) if owner == name && claim.is_some_and(|it| !it.is_new) => {
            Next::Claim(MoveCause::Lost)
        }
        Choice::Kept(_) if urgency == Urgency::AskedFor && claim.is_some_and(Claim::is_vacant) => {
            Next::Claim(MoveCause::Taken)
        }
        Choice::Kept(_) => Next::Nothing,
        Choice::Open(cause, takers) => match takers.iter().find(|(taker, _)| taker == name) {
            Some((_, wait)) if matches!(urgency, Urgency::OpenFor(open) if open < *wait) => {
                Next::Wait
            }
            Some(_) if is_held => Next::HandIn,
            Some(_) => Next::Claim(cause),
            None if takers.is_empty() => Next::NobodyCan,
            None => Next::Nothing,
        },
    }
}
