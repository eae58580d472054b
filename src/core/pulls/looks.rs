//! Takes the looks that are due. They hold no item's lock, so a slow forge delays no message.

use std::time::Duration;

use super::bases;
use crate::core::decide::{PullReading, PullSeen, Report};
use crate::core::engine::Engine;
use crate::core::item::{Item, Look, Mark, Pull};
use crate::model::{ErrorKind, ItemRef, Result, System, Time};
use crate::store::Job;
use crate::store::lock::Lock;

/// One process does this for each forge, one request after another. A fault of one item stops no other.
pub fn follow(engine: &Engine, forge: System) -> Result<()> {
    let (config, db) = (engine.config(), engine.db());
    if !config.routing.enabled || !db.has_marked(Mark::any(&[Mark::OpenPull, Mark::PullDue]))? {
        return Ok(());
    }
    let lock = engine.layout().lock(&format!("pulls-{}", forge.name()));
    let Some(_alone) = Lock::try_acquire(&lock, Duration::ZERO)? else {
        return Ok(());
    };
    let mut outcome = bases::follow(engine, forge);
    for item in db.marked_items::<Item>(Mark::any(&[Mark::PullDue]))? {
        for (id, pull) in
            item.pulls.iter().filter(|(id, _)| id.system() == forge && config.declares(&id.repo))
        {
            let look = pull.following.look.filter(|look| look.at <= Time::now());
            if let Some(look) = look {
                let (news, seen) = (pull.following.news, read(engine, id, pull, look));
                let reading = Box::new(PullReading { pull: id.clone(), look, news, seen });
                outcome = outcome.and(engine.record(item.id(), Report::PullLooked(reading)));
            }
            if look.is_some() || pull.awaits_comparing(&config) {
                engine.wake(Job::Compare(id.repo.clone()));
            }
        }
    }
    outcome
}

fn read(engine: &Engine, id: &ItemRef, known: &Pull, look: Look) -> Result<PullSeen> {
    let forge = engine.forge(&id.repo)?;
    let commit_of = |base: &str| match base {
        "" => Ok(String::new()),
        base => bases::commit_of(engine, &id.repo, base),
    };
    let (mut base_commit, state) = (commit_of(&known.base)?, forge.pull_state(id)?);
    if state.base != known.base {
        base_commit = commit_of(&state.base)?;
    }
    let mut details = None;
    if (look.is_whole || state.head_sha != known.head) && !state.closed {
        let checks = match forge.checks(&id.repo, &state.head_sha) {
            Err(error) if matches!(error.kind, ErrorKind::Refused | ErrorKind::NotFound) => None,
            checks => Some(checks?),
        };
        details = Some((checks, forge.opinions(id)?));
    }
    Ok(PullSeen { state, base_commit, details })
}
