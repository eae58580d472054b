//! Renews this member's lease, and revokes those that have run out.
//!
//! No clock is compared with another machine's. A member counts from before it sends a renewal,
//! and the others from after they have heard of it, so it always stops before they take over.

use std::collections::{BTreeMap, HashMap};
use std::time::{Duration, Instant};

use super::describing::{describe, used_today};
use super::record::{decode, encode};
use crate::core::engine::Engine;
use crate::model::cluster::Member;
use crate::model::{Error, Event, Result, Time, nonce};
use crate::ports::cluster::{Bucket, Cluster, IDENTITY, Over};
use crate::store::db::{CLUSTER, KnownMember};
use crate::store::lease;

const STAMPS: &str = "stamps";
/// After an outage, every member gets this long to renew before any is taken for dead.
const LONGEST_GRACE: Duration = Duration::from_secs(5);
/// With a budget for the day, the others hear this soon of what is used here.
const COUNT_AGAIN: Duration = Duration::from_secs(2);
/// A member that can't read a source renews its offer this often, which lets another go first.
const TRIAL: Duration = Duration::from_secs(120);

/// A repository or a channel that this member could read for all.
pub struct Source {
    pub name: String,
    pub is_failing: bool,
}

pub struct Lease<'a> {
    engine: &'a Engine,
    cluster: &'a dyn Cluster,
    /// What was last written, and at which revision. `None` until that has been read.
    known: Option<(Member, u64)>,
    /// By the clock that counts suspension: when the last renewal that succeeded was begun.
    renewed: Option<Duration>,
    /// Since when no renewal has failed.
    steady_since: Option<Instant>,
    /// When the day's use was last added up.
    counted_at: Instant,
    /// Each other member's revision, and when that was first seen.
    watched: HashMap<String, (u64, Instant)>,
}

/// Says whether this member was in another cluster before, or had another name.
pub fn enter(engine: &Engine, cluster: &dyn Cluster) -> Result<bool> {
    let unmade = || Error::config("NATS has no such cluster; run `the-loop cluster join`");
    let id = cluster.read(Bucket::Members, IDENTITY)?.ok_or_else(unmade)?.value;
    let name = &engine.config().instance.name;
    engine.db().enter_cluster(&format!("{} {name}", String::from_utf8_lossy(&id)))
}

pub enum Renewal {
    Done,
    /// All that this member knew of the cluster is void.
    AnotherCluster,
}

impl<'a> Lease<'a> {
    pub fn new(engine: &'a Engine, cluster: &'a dyn Cluster) -> Self {
        let (known, renewed, steady_since, watched) = Default::default();
        Self { engine, cluster, known, renewed, steady_since, watched, counted_at: Instant::now() }
    }

    /// If it is due, or there is news to tell. `sources` are what this member could read, and
    /// `may_offer_more` says whether it knows enough to begin with one.
    pub fn renew(&mut self, sources: Vec<Source>, may_offer_more: bool) -> Result<Renewal> {
        let renewal = self.try_renew(sources, may_offer_more);
        if renewal.is_err() {
            (self.known, self.steady_since) = (None, None);
        }
        renewal
    }

    fn try_renew(&mut self, sources: Vec<Source>, may_offer_more: bool) -> Result<Renewal> {
        let was_known = self.known.is_some();
        let (last, revision) = match self.known.take() {
            Some(known) => known,
            None if enter(self.engine, self.cluster)? => return Ok(Renewal::AnotherCluster),
            None => self.look_up()?,
        };
        let offer = |Source { name, is_failing }| {
            let kept =
                last.reads.get(&name).filter(|at| !is_failing || Time::now().since(**at) < TRIAL);
            let since = kept.copied().or(may_offer_more.then(Time::now))?;
            Some((name, since))
        };
        let reads = BTreeMap::from_iter(sources.into_iter().filter_map(offer));
        let Member { term, stamp, day, used, .. } = last.clone();
        let mut member = Member { term, stamp, day, used, reads, ..describe(self.engine)? };
        let began = lease::now();
        let is_due = self.renewed.is_none_or(|at| began - at >= member.lease() / 6);
        let has_budget = self.engine.config().routing.budget.of_day(used).is_some();
        if is_due || (has_budget && self.counted_at.elapsed() >= COUNT_AGAIN) {
            ((member.day, member.used), self.counted_at) =
                (used_today(self.engine)?, Instant::now());
        }
        if was_known && !is_due && member == last {
            self.known = Some((last, revision));
            return Ok(Renewal::Done);
        }
        // The rest of the lease is for ending the agents.
        let (layout, until) = (self.engine.layout(), began + member.lease() * 2 / 3);
        if member.lease() < last.lease() && lease::time_left(layout)? > Some(until - began) {
            lease::extend(layout, until)?;
        }
        member.stamp = self.next_stamp(&last.stamp)?;
        let (name, value) = (&member.name, encode(&member)?);
        let written = self.cluster.write(
            Bucket::Members,
            name,
            value.as_bytes(),
            Over::Revision(revision),
        )?;
        let Some(revision) = written else { return Ok(Renewal::Done) };
        let had_lease = self.engine.has_lease()?;
        lease::extend(layout, until)?;
        if !had_lease {
            self.engine
                .emit(Event::info("cluster.joined").with("member", name).with("term", member.term));
        }
        self.steady_since.get_or_insert_with(Instant::now);
        (self.known, self.renewed) = (Some((member, revision)), Some(began));
        Ok(Renewal::Done)
    }

    /// Reads its own key, and begins a new term unless that is as this machine left it.
    fn look_up(&self) -> Result<(Member, u64)> {
        let (db, name) = (self.engine.db(), &self.engine.config().instance.name);
        let (stored, revision): (Member, _) = match self.cluster.read(Bucket::Members, name)? {
            Some(found) => (decode("this member's lease", &found.value)?, found.revision),
            None => (Member { is_revoked: true, ..Member::default() }, 0),
        };
        let stamps: Vec<String> = db.get(CLUSTER, STAMPS)?.unwrap_or_default();
        if !stored.is_revoked && !stamps.contains(&stored.stamp) {
            return self.outwait(&stored, revision);
        }
        if !stored.is_revoked && stored.term == db.term()? {
            return Ok((stored, revision));
        }
        // What was read may be outdated, and a term never goes back.
        let term = db.term()?.max(stored.term + 1);
        if db.term()? != term {
            db.begin_term(term)?;
            if revision > 0 {
                self.engine.emit(Event::warning("cluster.lease_lost").with("member", name));
            }
        }
        Ok((Member { term, reads: BTreeMap::new(), ..stored }, revision))
    }

    /// Another machine has this name, or this one has lost its database. Time tells which.
    fn outwait(&self, holder: &Member, revision: u64) -> Result<(Member, u64)> {
        if self.is_overdue(holder, revision) {
            self.revoke(holder, revision)?;
        }
        Err(Error::refused(format!(
            "the lease of {} is held by another machine, or is from before this one lost its \
             database; give each member an instance.name of its own, or wait {} s",
            holder.name, holder.lease_seconds
        )))
    }

    /// It is stored first, and stays the same until it is known to have been written.
    fn next_stamp(&self, last: &str) -> Result<String> {
        let db = self.engine.db();
        match db.get::<[String; 2]>(CLUSTER, STAMPS)? {
            Some([written, tried]) if written == last => Ok(tried),
            _ => {
                let stamp = nonce();
                db.put(CLUSTER, STAMPS, &[last, &stamp]).map(|()| stamp)
            }
        }
    }

    pub fn revoke_overdue(&mut self) -> Result<()> {
        let own_name = &self.engine.config().instance.name;
        for KnownMember { member, revision, .. } in self.engine.db().members()? {
            let watched =
                self.watched.entry(member.name.clone()).or_insert((revision, Instant::now()));
            if watched.0 != revision {
                *watched = (revision, Instant::now());
            }
            let grace = LONGEST_GRACE.min(member.lease() / 3);
            if member.name != *own_name
                && self.steady_since.is_some_and(|since| since.elapsed() >= grace)
                && self.is_overdue(&member, revision)
            {
                self.revoke(&member, revision)?;
            }
        }
        Ok(())
    }

    fn is_overdue(&self, member: &Member, revision: u64) -> bool {
        let is_silent =
            |(seen, at): &(u64, Instant)| *seen == revision && at.elapsed() >= member.lease();
        !member.is_revoked && self.watched.get(&member.name).is_some_and(is_silent)
    }

    /// It fails if the member has renewed after all, or another has been quicker.
    fn revoke(&self, member: &Member, revision: u64) -> Result<()> {
        let (name, value) = (&member.name, encode(&Member { is_revoked: true, ..member.clone() })?);
        if self
            .cluster
            .write(Bucket::Members, name, value.as_bytes(), Over::Revision(revision))?
            .is_some()
        {
            self.engine.emit(Event::warning("cluster.member_lost").with("member", name));
        }
        Ok(())
    }
}
