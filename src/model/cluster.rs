//! What the members of a cluster tell each other. It is stored in NATS as JSON: a new field needs a
//! default.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::usage::Amounts;
use super::{Activity, ItemRef, Repo, Time};

/// Of all that is stored in NATS.
pub const FORMAT: u32 = 1;

/// One machine, as it describes itself at each renewal of its lease.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Member {
    pub version: u32,
    pub name: String,
    pub release: String,
    /// It grows each time that it joins anew. A claim holds only in the term in which it was made.
    pub term: u64,
    /// Another member has seen its lease run out.
    pub is_revoked: bool,
    pub lease_seconds: u64,
    /// Another at each renewal, so that two machines with one name notice each other.
    pub stamp: String,
    /// `None` if it only runs ingresses.
    pub worker: Option<Worker>,
    /// Since when it has offered to read each repository or channel.
    pub reads: BTreeMap<String, Time>,
    /// Its date, and what its agents have used on that day.
    pub day: String,
    pub used: Amounts,
    /// A digest of each setting that should be the same on every worker, by its key.
    pub settings: BTreeMap<String, String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Worker {
    /// The keys of its repositories and projects.
    pub repositories: Vec<String>,
    pub takes_any_repository: bool,
    /// Those that are installed there.
    pub harnesses: Vec<String>,
    pub cap: Option<usize>,
    pub is_draining: bool,
}

impl Member {
    pub fn lease(&self) -> Duration {
        Duration::from_secs(self.lease_seconds)
    }

    /// Those that take new items of a repository. If any of them has the harness, only those do.
    pub fn able<'a>(all: &'a [Self], repo: &Repo, harness: Option<&str>) -> Vec<&'a Self> {
        let has_it = |member: &&Self| {
            let mut harnesses = member.worker_for(repo).into_iter().flat_map(|it| &it.harnesses);
            harnesses.any(|it| harness.is_some_and(|wanted| it.eq_ignore_ascii_case(wanted)))
        };
        match all.iter().any(|member| has_it(&member)) {
            true => all.iter().filter(has_it).collect(),
            false => all.iter().filter(|member| member.worker_for(repo).is_some()).collect(),
        }
    }

    fn worker_for(&self, repo: &Repo) -> Option<&Worker> {
        self.worker.as_ref().filter(|it| !self.is_revoked && !it.is_draining && it.has(repo))
    }
}

impl Worker {
    pub fn has(&self, repo: &Repo) -> bool {
        (self.takes_any_repository && !repo.is_project()) || self.repositories.contains(&repo.key())
    }
}

/// Who owns an item, and all that another member must know to say whether it may take it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Claim {
    /// `None` once it has been handed over, until a worker takes it.
    pub owner: Option<String>,
    pub term: u64,
    /// The last of its activities in the stream that its owner has taken in.
    pub through: u64,
    /// It is live, or something in its lane is not finished.
    pub is_busy: bool,
    /// An agent works for it, or something waits for one.
    pub is_active: bool,
    /// Nothing of it is on its owner's machine alone, so another worker may take it.
    pub is_offered: bool,
    /// Its owner has claimed it, and has not saved it since.
    pub is_new: bool,
    /// The harness that it has been running on, or that was chosen for it.
    pub harness: Option<String>,
    /// Set while it waits for its first agent's place.
    pub spot: Option<Spot>,
    /// The branches that its confined agents have made.
    pub branches: Vec<(Repo, String)>,
    pub marks: u32,
}

impl Claim {
    /// Whether its owner has it only because some activity had to be decided on.
    pub fn is_vacant(&self) -> bool {
        self.is_offered && !self.is_busy
    }
}

/// What orders an item in the queue.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Spot {
    pub bumped_at: Option<i64>,
    pub labels: Vec<String>,
    pub priority: Option<u8>,
    /// Since when it has waited, in milliseconds.
    pub since: i64,
}

impl Spot {
    /// The lowest goes first, as in one machine's own queue.
    pub fn rank(&self, priority_labels: &[String]) -> impl Ord + use<> {
        let has = |wanted: &String| self.labels.iter().any(|it| it.eq_ignore_ascii_case(wanted));
        let label = priority_labels.iter().position(has).unwrap_or(usize::MAX);
        (Reverse(self.bumped_at), label, self.priority.unwrap_or(2), self.since)
    }
}

/// An activity on its way to the owner of a lane.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Addressed {
    pub lane: ItemRef,
    /// The inbox there takes it once.
    pub key: String,
    pub activity: Activity,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bump_goes_before_a_label_and_that_before_priority_and_age() {
        let spot = |bumped_at, label: &str, priority, since| Spot {
            bumped_at,
            labels: vec![label.to_owned()],
            priority,
            since,
        };
        let in_order = [
            spot(Some(9), "", None, 9),
            spot(Some(0), "", None, 8),
            spot(None, "p0", Some(4), 7),
            spot(None, "P1", Some(0), 6),
            spot(None, "", Some(1), 5),
            spot(None, "", None, 3),
            spot(None, "", Some(2), 4),
            spot(None, "", Some(3), 1),
        ];
        let labels = ["P0".to_owned(), "P1".to_owned()];
        assert!(in_order.is_sorted_by(|one, next| one.rank(&labels) < next.rank(&labels)));
    }
}
