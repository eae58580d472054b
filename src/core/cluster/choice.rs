//! Who is to have a lane. Every member works that out for itself from what it has heard, and the
//! write to the record settles it where they differ.

use std::time::Duration;

use crate::core::decide::MoveCause;
use crate::model::cluster::{Claim, Member};
use crate::model::{ItemRef, Result, Time, digest};
use crate::store::db::{Db, KnownMember, Load};

/// How long each worker gives the one before it.
const TURN: Duration = Duration::from_millis(500);
/// How long a member that has come back has for claiming its own items again.
const HEAD_START: Duration = Duration::from_secs(10);
/// What a worker with no cap is taken to hold, beside those with one.
const USUAL_CAP: usize = 20;

/// What a lane's new activities ask for.
#[derive(Default)]
pub struct Wish {
    pub harness: Option<String>,
    pub is_start: bool,
}

#[derive(Debug, PartialEq)]
pub enum Choice {
    /// It stays with this owner.
    Kept(String),
    /// The workers that may take it, the best first, each with how long it is to wait.
    Open(MoveCause, Vec<(String, Duration)>),
}

/// The members, and how much each has to do.
pub struct Roster {
    members: Vec<Member>,
    /// Those that have missed several renewals.
    silent: Vec<String>,
    pub loads: Vec<Load>,
}

impl Roster {
    pub fn read(db: &Db) -> Result<Self> {
        let known = db.members()?;
        let is_silent = |it: &&KnownMember| Time::now().since(it.heard_at) > it.member.lease() / 2;
        let silent = known.iter().filter(is_silent).map(|it| it.member.name.clone()).collect();
        Ok(Self {
            members: known.into_iter().map(|it| it.member).collect(),
            silent,
            loads: db.loads()?,
        })
    }

    /// Counts a claim that no record shows yet.
    pub fn add_claim(&mut self, name: &str, term: u64) {
        self.loads.push(Load { owner: Some(name.to_owned()), term, busy: 1, active: 1, queued: 0 });
    }

    /// Whether the claims of this owner and term are no longer protected by a lease.
    pub fn has_lapsed(&self, owner: Option<&str>, term: u64) -> bool {
        // A term that is not known here yet is a later one than that which was revoked.
        let is_over = |it: &Member| it.term > term || (it.term == term && it.is_revoked);
        owner.is_none_or(|owner| self.member(owner).is_some_and(is_over))
    }

    pub fn choose(&self, lane: &ItemRef, claim: Option<&Claim>, wish: &Wish) -> Choice {
        let settled = claim.filter(|it| !it.is_offered).and_then(|it| it.harness.as_deref());
        let harness =
            settled.or(wish.harness.as_deref()).or(claim.and_then(|it| it.harness.as_deref()));
        let mut ranked = self.ranked(lane, harness);
        let in_turns = |ranked: Vec<String>, first_turn: Duration| {
            let wait =
                |nth: u32| if nth == 0 { Duration::ZERO } else { first_turn + TURN * (nth - 1) };
            Vec::from_iter(ranked.into_iter().zip((0..).map(wait)))
        };
        let Some((claim, owner)) = claim.and_then(|claim| Some((claim, claim.owner.as_ref()?)))
        else {
            return Choice::Open(MoveCause::Drained, in_turns(ranked, TURN));
        };
        let place = ranked.iter().position(|name| name == owner);
        if self.has_lapsed(Some(owner), claim.term) {
            place.into_iter().for_each(|place| ranked[..=place].rotate_right(1));
            let first_turn = if place.is_some() { HEAD_START } else { TURN };
            return Choice::Open(MoveCause::Lost, in_turns(ranked, first_turn));
        }
        let is_movable = claim.is_offered || !claim.is_busy;
        let is_fresh_start = claim.is_vacant() && wish.is_start;
        match is_movable && !ranked.is_empty() && (place.is_none() || is_fresh_start) {
            true => Choice::Open(MoveCause::Taken, in_turns(ranked, TURN)),
            false => Choice::Kept(owner.clone()),
        }
    }

    fn member(&self, name: &str) -> Option<&Member> {
        self.members.iter().find(|member| member.name == name)
    }

    /// The emptiest first. Among equals each lane has an order of its own, so that they share.
    fn ranked(&self, lane: &ItemRef, harness: Option<&str>) -> Vec<String> {
        let mut able = Member::able(&self.members, &lane.repo, harness);
        able.sort_by_cached_key(|Member { name, worker, .. }| {
            let own = || self.loads.iter().filter(|load| load.owner.as_ref() == Some(name));
            let cap = worker.as_ref().and_then(|it| it.cap).unwrap_or(USUAL_CAP).max(1) as u64;
            let fullness = own().map(|load| load.active).sum::<u64>() * 1000 / cap;
            let busy = own().map(|load| load.busy).sum::<u64>();
            (self.silent.contains(name), fullness, busy, digest(&format!("{name} {}", lane.key())))
        });
        able.into_iter().map(|member| member.name.clone()).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::cluster::Worker;

    fn lane() -> ItemRef {
        "octo/app#1".parse().unwrap()
    }

    /// `a` is the emptiest, and only `c` has codex. `d` lacks the repository.
    fn roster() -> Roster {
        let worker = |name: &str, repo: &str, harness: &str| Member {
            name: name.into(),
            term: 2,
            worker: Some(Worker {
                repositories: vec![format!("{repo}#1").parse::<ItemRef>().unwrap().repo.key()],
                harnesses: vec![harness.into()],
                ..Worker::default()
            }),
            ..Member::default()
        };
        let members = [
            ("a", "app", "claude"),
            ("b", "app", "claude"),
            ("c", "app", "codex"),
            ("d", "lib", "gemini"),
        ];
        let members =
            members.map(|(name, repo, harness)| worker(name, &format!("octo/{repo}"), harness));
        let mut roster = Roster { members: members.into(), silent: Vec::new(), loads: Vec::new() };
        ["b", "c", "c"].into_iter().for_each(|name| roster.add_claim(name, 2));
        roster
    }

    fn by(owner: &str, term: u64) -> Claim {
        Claim { owner: Some(owner.into()), term, is_busy: true, ..Claim::default() }
    }

    fn takers(roster: &Roster, claim: Option<&Claim>, wish: &Wish) -> String {
        match roster.choose(&lane(), claim, wish) {
            Choice::Kept(owner) => format!("kept by {owner}"),
            Choice::Open(_, takers) => takers.into_iter().map(|(name, _)| name).collect(),
        }
    }

    #[test]
    fn a_new_lane_goes_to_the_emptiest_worker_with_its_repository_and_harness() {
        let (mut roster, wish) =
            (roster(), |harness: &str| Wish { harness: Some(harness.into()), is_start: true });
        assert_eq!(takers(&roster, None, &Wish::default()), "abc");
        assert_eq!(takers(&roster, None, &wish("Codex")), "c");
        assert_eq!(takers(&roster, None, &wish("gemini")), "abc");
        roster.silent.push("a".into());
        roster.members[1].worker.as_mut().unwrap().is_draining = true;
        assert_eq!(takers(&roster, None, &Wish::default()), "ca");
    }

    #[test]
    fn a_busy_lane_is_open_only_once_the_term_of_its_claim_is_over() {
        let (mut roster, wish) = (roster(), Wish { harness: Some("codex".into()), is_start: true });
        assert_eq!(takers(&roster, Some(&by("b", 2)), &wish), "kept by b");
        assert_eq!(takers(&roster, Some(&by("unheard-of", 1)), &wish), "kept by unheard-of");
        assert_eq!(takers(&roster, Some(&by("b", 1)), &Wish::default()), "bac");
        roster.members[1].is_revoked = true;
        assert_eq!(takers(&roster, Some(&by("b", 2)), &Wish::default()), "ac");
        assert_eq!(takers(&roster, Some(&by("b", 3)), &Wish::default()), "kept by b");
    }

    #[test]
    fn an_idle_lane_moves_for_a_start_unless_it_has_a_conversation() {
        let (roster, start) = (roster(), Wish { harness: None, is_start: true });
        let idle = |owner, is_offered| Claim { is_busy: false, is_offered, ..by(owner, 2) };
        assert_eq!(takers(&roster, Some(&idle("c", true)), &Wish::default()), "kept by c");
        assert_eq!(takers(&roster, Some(&idle("c", true)), &start), "abc");
        assert_eq!(takers(&roster, Some(&idle("c", false)), &start), "kept by c");
        assert_eq!(takers(&roster, Some(&idle("d", false)), &start), "abc");
    }
}
