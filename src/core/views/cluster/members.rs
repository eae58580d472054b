//! Each member, its lease and its load.

use std::collections::BTreeMap;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Serialize;

use super::link::Link;
use crate::core::engine::Engine;
use crate::model::cluster::Member;
use crate::model::usage::Amounts;
use crate::model::{Result, Time};
use crate::store::db::{KnownMember, Load};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(rename = "ClusterMemberState")]
pub enum MemberState {
    Live,
    /// It takes nothing new, and hands its items over.
    Draining,
    /// It has not renewed its lease for half of it.
    Silent,
    /// Its lease has been revoked, and its items go to others.
    Lost,
}

impl MemberState {
    pub const ALL: [Self; 4] = [Self::Live, Self::Draining, Self::Silent, Self::Lost];

    pub fn name(self) -> &'static str {
        match self {
            Self::Live => "live",
            Self::Draining => "draining",
            Self::Silent => "silent",
            Self::Lost => "lost",
        }
    }

    fn of(member: &Member, silence: Duration) -> Self {
        match &member.worker {
            _ if member.is_revoked => Self::Lost,
            _ if silence > member.lease() / 2 => Self::Silent,
            Some(worker) if worker.is_draining => Self::Draining,
            _ => Self::Live,
        }
    }
}

#[derive(Clone, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "ClusterMember")]
pub struct MemberRow {
    pub name: String,
    pub state: MemberState,
    /// `worker`, or `ingress` for one that runs no agents.
    pub role: &'static str,
    pub release: String,
    pub lease_seconds: u64,
    /// Until the others may revoke it. Null if it is lost, or while the view is not current.
    pub lease_seconds_left: Option<u64>,
    /// When its last renewal, or its loss, was heard of here.
    pub heard_at: Time,
    /// Its `routing.maxSessions`.
    pub cap: Option<usize>,
    /// Its busy items.
    pub owned: u64,
    /// Those of them for which an agent works, or is about to.
    pub active: u64,
    /// Those of them that wait for their first place.
    pub queued: u64,
    /// The repositories and channels that it reads for all, and `alerts` if it raises the shared ones.
    pub reads: Vec<String>,
    /// Those that it would read if their reader went, each with that reader.
    pub stands_by_for: BTreeMap<String, String>,
    pub today: Today,
    #[serde(skip)]
    pub(super) told: Member,
}

impl MemberRow {
    /// Whether it is drained, or no worker.
    pub fn takes_nothing(&self) -> bool {
        self.told.worker.as_ref().is_none_or(|worker| worker.is_draining)
    }
}

/// What a member's agents have used since midnight.
#[derive(Clone, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "ClusterMemberUsage")]
pub struct Today {
    pub tokens: u64,
    pub working_seconds: u64,
    /// In US dollars.
    pub known_cost: f64,
}

impl From<Amounts> for Today {
    fn from(used: Amounts) -> Self {
        let known_cost = used.microdollars as f64 / 1e6;
        Self { tokens: used.tokens, working_seconds: used.working_millis / 1000, known_cost }
    }
}

/// Whether something that a member reads is polled, as a channel is not.
pub fn is_repository(source: &str) -> bool {
    source.contains(['/', ':'])
}

/// By name, this one included once it has joined.
pub fn members(engine: &Engine, link: &Link) -> Result<Vec<MemberRow>> {
    let (known, loads, now) = (engine.db().members()?, engine.db().loads()?, Time::now());
    let mut readers = BTreeMap::new();
    for source in known.iter().flat_map(|it| it.member.reads.keys()) {
        if !readers.contains_key(source) {
            readers.insert(source.clone(), engine.reader_of(source)?);
        }
    }
    let own_name = &engine.config().instance.name;
    let row = |KnownMember { member, heard_at, .. }: KnownMember| {
        // While we hear nothing, the silence of the others says nothing about them.
        let is_audible = link.is_current || member.name == *own_name;
        let as_of = link.heard_at.filter(|_| !is_audible).unwrap_or(now);
        let left = member.lease().saturating_sub(now.since(heard_at));
        let sum = |count: fn(&Load) -> u64| {
            loads.iter().filter(|load| load.owner.as_ref() == Some(&member.name)).map(count).sum()
        };
        let offered = member.reads.keys().filter(|_| !member.is_revoked);
        let read = offered.filter_map(|source| Some((source.clone(), readers[source].clone()?)));
        let (reads, stands_by_for): (BTreeMap<_, _>, _) =
            read.partition(|(_, reader)| *reader == member.name);
        MemberRow {
            name: member.name.clone(),
            state: MemberState::of(&member, as_of.since(heard_at)),
            role: if member.worker.is_some() { "worker" } else { "ingress" },
            release: member.release.clone(),
            lease_seconds: member.lease_seconds,
            lease_seconds_left: (is_audible && !member.is_revoked).then_some(left.as_secs()),
            heard_at,
            cap: member.worker.as_ref().and_then(|worker| worker.cap),
            owned: sum(|load| load.busy),
            active: if member.is_revoked {
                0
            } else {
                sum(|it| it.active.saturating_sub(it.queued))
            },
            queued: sum(|load| load.queued),
            reads: reads.into_keys().collect(),
            stands_by_for,
            today: if member.day == now.day() { member.used } else { Amounts::default() }.into(),
            told: member,
        }
    };
    Ok(known.into_iter().map(row).collect())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::cluster::Worker;

    #[test]
    fn a_loss_hides_a_silence_and_that_a_drain() {
        let state = |is_revoked, silence, is_draining| {
            let worker = Some(Worker { is_draining, ..Worker::default() });
            let member = Member { is_revoked, worker, lease_seconds: 60, ..Member::default() };
            MemberState::of(&member, Duration::from_secs(silence)).name()
        };
        assert_eq!(state(false, 30, false), "live");
        assert_eq!(state(false, 30, true), "draining");
        assert_eq!(state(false, 31, true), "silent");
        assert_eq!(state(true, 31, true), "lost");
    }
}
