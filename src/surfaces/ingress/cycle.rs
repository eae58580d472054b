//! Reads the repositories of one system, and stores what it finds.

use std::sync::{Arc, Mutex};
use std::thread;

use super::items;
use crate::config::Config;
use crate::core::engine::Engine;
use crate::model::{
    Activity, Event, Kind, Pulse, Repo, Result, Stop, System, crash_point, locked, marker,
};
use crate::ops::systems;
use crate::ports::hooks::Topic;
use crate::ports::polling::{Poll, Reading, Source};
use crate::store::Store;
use crate::store::db::CLUSTER;
use crate::store::heartbeat::{Cycle, RepoTrouble};

/// Enough to hide the round trips, and far from any limit on requests at once.
const REPOSITORIES_AT_ONCE: usize = 4;

/// One client serves for as long as its config does, and so keeps its connections and quotas.
pub struct Reader<'a> {
    engine: &'a Engine,
    system: System,
    pulse: Pulse,
    client: Option<(Arc<Config>, Box<dyn Source>)>,
}

impl<'a> Reader<'a> {
    pub fn new(engine: &'a Engine, system: System, pulse: &Pulse) -> Self {
        Self { engine, system, pulse: pulse.clone(), client: None }
    }

    pub fn poll(&mut self, stop: &Stop) -> Cycle {
        let ours = to_poll(self.engine, self.system);
        self.cycle(stop, &[], |repo| ours.contains(repo))
    }

    /// Reads each wanted repository once. One that fails stops no other, and is named in the result.
    pub fn cycle(
        &mut self,
        stop: &Stop,
        topics: &[Topic],
        is_wanted: impl Fn(&Repo) -> bool,
    ) -> Cycle {
        let (engine, config) = (self.engine, self.engine.config());
        self.client.take_if(|(made_for, _)| !Arc::ptr_eq(made_for, &config));
        let connect = || (config.clone(), systems::source(self.system, &config, &self.pulse));
        let (_, source) = self.client.get_or_insert_with(connect);
        let repos = Vec::from_iter(config.repositories_on(self.system).filter(|it| is_wanted(it)));
        let mut cycle = match &items::watched(engine) {
            Ok(watched) => {
                let poll =
                    Poll { config: &config, store: engine, items: engine, watched, stop, topics };
                read_all(&**source, &poll, &repos)
            }
            Err(error) => {
                let mut cycle = Cycle::default();
                repos.iter().for_each(|repo| cycle.fail(repo, std::slice::from_ref(error)));
                cycle
            }
        };
        engine.report(source.finish(), || Event::warning("poll.item_error"));
        cycle.interrupted = stop.is_requested();
        cycle.sort();
        cycle
    }
}

/// All that `polling.sources` covers, and no other member of a cluster polls.
pub fn to_poll(engine: &Engine, system: System) -> Vec<Repo> {
    let config = engine.config();
    // A database that can't be read fails the cycle, which says why.
    let is_ours = |repo: &&Repo| engine.is_reader_of(&repo.key()).unwrap_or(true);
    let covered = config.repositories_on(system).filter(|repo| config.polling.covers(repo));
    covered.filter(is_ours).cloned().collect()
}

fn read_all(source: &dyn Source, poll: &Poll, repos: &[&Repo]) -> Cycle {
    let (waiting, cycle) = (Mutex::new(repos.iter()), Mutex::new(Cycle::default()));
    let next = || locked(&waiting).next().filter(|_| !poll.stop.is_requested());
    let work = || {
        while let Some(repo) = next() {
            if let Err(error) = source.read(poll, repo).and_then(|it| keep(poll, repo, it, &cycle))
            {
                locked(&cycle).fail(repo, &[error]);
            }
        }
    };
    thread::scope(|threads| {
        for _ in 1..repos.len().min(REPOSITORIES_AT_ONCE) {
            threads.spawn(work);
        }
        work();
    });
    std::mem::take(&mut *locked(&cycle))
}

fn keep(poll: &Poll, repo: &Repo, mut reading: Reading, cycle: &Mutex<Cycle>) -> Result<()> {
    reading.sort();
    let Reading { found, cursor, has_moved_on, failures, answered, labelled, skipped } = reading;
    let (db, shared) = (poll.store.db(), format!("shared {}", repo.key()));
    // A cursor from before the cluster may not move for a long time.
    let is_unshared = poll.config.cluster.is_on() && db.get::<bool>(CLUSTER, &shared)?.is_none();
    let mut accepted = Vec::new();
    if !found.is_empty() {
        crash_point("received");
        let is_new = poll.items.accept(&found, &[cursor])?;
        crash_point("committed");
        accepted
            .extend(found.iter().zip(is_new).filter_map(|(activity, new)| new.then_some(activity)));
    } else if has_moved_on || (is_unshared && answered) {
        poll.items.accept(&[], &[cursor])?;
    }
    if is_unshared && answered {
        db.put(CLUSTER, &shared, &true)?;
    }
    accepted.iter().for_each(|activity| announce(poll.store, activity));

    let count = |wanted: fn(&Activity) -> bool| {
        accepted.iter().filter(|activity| wanted(activity)).count() as u64
    };
    let mut cycle = locked(cycle);
    cycle.scopes_polled += u64::from(answered);
    cycle.items_seen += if answered { labelled } else { 0 };
    cycle.comments_forwarded += count(is_persons_comment);
    cycle.closures +=
        count(|activity| matches!(activity.kind, Kind::Closed { .. } | Kind::Departed(_)));
    cycle.fail(repo, &failures);
    let trouble = |error| RepoTrouble { scope: repo.to_string(), error, permanent: true };
    cycle.scopes_skipped.extend(skipped.map(trouble));
    Ok(())
}

fn announce(store: &Store, activity: &Activity) {
    let event = match activity.kind {
        Kind::Closed { merged } => {
            let is_pull = activity.is_on_pull_request();
            Event::info("poll.closure_detected")
                .with("state", if merged { "merged" } else { "closed" })
                .with("kind", if is_pull { "pull-request" } else { "issue" })
        }
        Kind::Departed(ref how) => {
            Event::info("poll.closure_detected").with("state", how.name()).with("kind", "issue")
        }
        _ if is_persons_comment(activity) => Event::info("poll.comment_forwarded")
            .with("comment_id", activity.delivery_id.strip_prefix("poll-comment-")),
        _ => return,
    };
    store.emit(
        event
            .item(&activity.target)
            .with("actor", activity.actor_id())
            .with("delivery_id", &activity.delivery_id),
    );
}

fn is_persons_comment(activity: &Activity) -> bool {
    activity.body().is_some_and(|body| !marker::is_own(body))
}
