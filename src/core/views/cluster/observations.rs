//! What is wrong with the cluster.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::link::Link;
use super::members::{MemberRow, MemberState, members};
use crate::core::cluster;
use crate::core::engine::Engine;
use crate::model::{ItemRef, Observation, Result, Time, short_age};

pub const UNAVAILABLE: &str = "cluster-unavailable";
pub const UNCLAIMED: &str = "items-unclaimed";
pub const NO_WORKER: &str = "worker-missing";
const LOST: &str = "member-lost";
const SILENT: &str = "member-silent";
const DRAINED: &str = "member-drained";
const RELAY: &str = "relay-behind";
const RELEASES: &str = "releases-differ";
const SETTINGS: &str = "settings-differ";
pub const KINDS: [&str; 9] =
    [UNAVAILABLE, UNCLAIMED, NO_WORKER, LOST, SILENT, DRAINED, RELAY, RELEASES, SETTINGS];

/// A machine may never come back, and nothing removes it from the cluster.
const LOSS_SHOWN: Duration = Duration::from_secs(86_400);
/// The relay outwaits an election.
const NOTABLE_WAIT: Duration = Duration::from_secs(10);
const MOST_NAMED: usize = 5;

pub fn all(engine: &Engine) -> Result<Vec<Observation>> {
    let Some(link) = Link::read(engine)? else { return Ok(Vec::new()) };
    let (members, now) = (members(engine, &link)?, Time::now());
    let mut found = Vec::from_iter(outage(&link));
    found.extend(relay(engine)?);
    let own_name = &engine.config().instance.name;
    for row in &members {
        let is_news = row.owned > 0 || now.since(row.heard_at) < LOSS_SHOWN;
        let is_other = row.name != *own_name;
        found.extend(loss(row).filter(|_| is_news && is_other));
        found.extend(silence(row).filter(|_| is_other));
        found.extend(drain(row));
    }
    found.extend(unclaimed(engine)?);
    found.extend(no_worker(&link, &members));
    found.extend(differences(&members));
    Ok(found)
}

/// Why health is degraded, unless the service's own row says that it is down.
pub fn outage(link: &Link) -> Option<Observation> {
    let fix = "check that most of the NATS servers run, and that this machine reaches them; it then \
               goes on by itself";
    Some(Observation::new(UNAVAILABLE, "cluster", link.fault().filter(|_| link.is_running)?, fix))
}

/// One that was drained before it went has retired.
pub fn loss(row: &MemberRow) -> Option<Observation> {
    let was_drained = row.told.worker.as_ref().is_some_and(|worker| worker.is_draining);
    if row.state != MemberState::Lost || (was_drained && row.owned == 0) {
        return None;
    }
    let age = short_age(Time::now().since(row.heard_at));
    let mut detail = format!("it has been out of the cluster for {age}");
    if row.owned > 0 {
        detail += &format!(", and {} of its items wait for another worker", row.owned);
    }
    let fix = format!("on {}, see `the-loop status`, then `the-loop start`", row.name);
    Some(Observation::new(LOST, &row.name, detail, fix))
}

/// Only a worker reads the activities, so without one nobody knows of unclaimed items.
pub fn no_worker(link: &Link, members: &[MemberRow]) -> Option<Observation> {
    let is_idle = |row: &MemberRow| row.state == MemberState::Lost || row.takes_nothing();
    let detail = "no member takes items, so all that arrives waits";
    let fix = "start or resume a member that has routing.enabled";
    (link.is_current && members.iter().all(is_idle))
        .then(|| Observation::new(NO_WORKER, "cluster", detail, fix))
}

fn silence(row: &MemberRow) -> Option<Observation> {
    let left = row.lease_seconds_left.filter(|_| row.state == MemberState::Silent)?;
    let age = short_age(Time::now().since(row.heard_at));
    let detail = format!("it has not renewed its lease for {age}, and loses it in {left}s");
    let fix = format!("on {}, see `the-loop status`", row.name);
    Some(Observation::new(SILENT, &row.name, detail, fix))
}

fn drain(row: &MemberRow) -> Option<Observation> {
    let detail = match row.owned {
        0 => "it is drained, and takes no items".to_owned(),
        left => format!("it takes no items, and has {left} left to hand over"),
    };
    let fix = format!("when it is to work again: the-loop cluster resume {}", row.name);
    (row.state == MemberState::Draining).then(|| Observation::new(DRAINED, &row.name, detail, fix))
}

fn relay(engine: &Engine) -> Result<Option<Observation>> {
    let (pending, oldest) = engine.db().relay_backlog()?;
    let waited = oldest.map(|at| Time::now().since(at)).filter(|waited| *waited > NOTABLE_WAIT);
    Ok(waited.map(|waited| {
        let age = short_age(waited);
        let detail = format!("{pending} activity(ies) are stored only here, the oldest for {age}");
        let fix = "they go on by themselves once NATS takes them; see `the-loop cluster status`";
        Observation::new(RELAY, &engine.config().instance.name, detail, fix)
    }))
}

/// One for each repository.
pub fn unclaimed(engine: &Engine) -> Result<Vec<Observation>> {
    let mut by_repo = BTreeMap::<String, Vec<ItemRef>>::new();
    for item in cluster::unclaimed(engine)? {
        by_repo.entry(item.repo.to_string()).or_default().push(item);
    }
    let observation = |(repo, items): (String, Vec<ItemRef>)| {
        let mut names = Vec::from_iter(items.iter().take(MOST_NAMED).map(ItemRef::short));
        names.extend(
            (items.len() > MOST_NAMED).then(|| format!("{} more", items.len() - MOST_NAMED)),
        );
        let detail = format!("no live worker can take {}", names.join(", "));
        let fix = "start or resume a worker that has this repository and their harness; \
                   `the-loop cluster status` lists the members";
        Observation::new(UNCLAIMED, repo, detail, fix)
    };
    Ok(by_repo.into_iter().map(observation).collect())
}

fn differences(members: &[MemberRow]) -> Vec<Observation> {
    let present = Vec::from_iter(members.iter().filter(|row| row.state != MemberState::Lost));
    let mut found = Vec::new();
    if let Some(sides) = sides(present.iter().map(|row| (&row.release, &row.name))) {
        let sides = sides.iter().map(|(release, names)| format!("{release} on {names}"));
        let detail = format!("the members run {}", Vec::from_iter(sides).join("; "));
        let fix = "upgrade one member at a time, each after `the-loop cluster drain NAME`";
        found.push(Observation::new(RELEASES, "cluster", detail, fix));
    }
    for key in BTreeSet::from_iter(present.iter().flat_map(|row| row.told.settings.keys())) {
        let digests =
            present.iter().filter_map(|row| Some((row.told.settings.get(key)?, &row.name)));
        let Some(sides) = sides(digests) else { continue };
        let mut sides = Vec::from_iter(sides.into_values());
        sides.sort();
        let detail = format!("it has one value on {}", sides.join(", and another on "));
        let fix = format!("give {key} the same value in each member's config");
        found.push(Observation::new(SETTINGS, key, detail, fix));
    }
    found
}

/// The members that have each value, unless all have the same.
fn sides<'a>(
    values: impl Iterator<Item = (&'a String, &'a String)>,
) -> Option<BTreeMap<&'a String, String>> {
    let mut sides = BTreeMap::<_, Vec<&str>>::new();
    values.for_each(|(value, name)| sides.entry(value).or_default().push(name));
    let joined = sides.iter().map(|(value, names)| (*value, names.join(", ")));
    (sides.len() > 1).then(|| joined.collect())
}
