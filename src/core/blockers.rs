//! The news of blockers that no ingress brings: of one in an undeclared repository, one that was
//! deleted, or one whose webhook was lost. Asking costs no quota while the ticket is unchanged.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::engine::Engine;
use crate::model::{Activity, ErrorKind, Event, ItemRef, Kind, Origin, Result, Time};
use crate::store::db::Entry;

const SPACE: &str = "blockers";
/// For one whose close an ingress should bring anyway.
const ASK_AGAIN: Duration = Duration::from_secs(300);
/// So that a long queue costs a round little.
const MOST_ASKED: usize = 10;

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Asked {
    at: Time,
    version: Option<String>,
}

pub fn follow(engine: &Engine) -> Result<()> {
    let (config, db, now) = (engine.config(), engine.db(), Time::now());
    for (item, due) in db.second_looks(now)? {
        engine.take_in(&[news(&item, &format!("second-look:{due}"), true)], &[])?;
    }
    let (mut known, mut due) = (BTreeMap::from_iter(db.scan::<Asked>(SPACE)?), Vec::new());
    for blocker in db.blockers()? {
        let (pause, asked) = match (config.declares(&blocker.repo), known.remove(&blocker.key())) {
            (true, None) => {
                db.put(SPACE, &blocker.key(), &Asked { at: now, version: None })?;
                continue;
            }
            (true, asked) => (ASK_AGAIN, asked),
            (false, asked) => (Duration::from_secs(config.polling.interval_seconds), asked),
        };
        let asked = asked.unwrap_or_default();
        due.extend((now.since(asked.at) >= pause).then_some((blocker, asked)));
    }
    known.keys().try_for_each(|gone| db.delete(SPACE, gone))?;
    due.sort_by_key(|(_, asked)| asked.at);
    let mut down = Vec::new();
    for (blocker, asked) in due.into_iter().take(MOST_ASKED) {
        if !down.contains(&blocker.system()) && !ask(engine, &blocker, asked)? {
            down.push(blocker.system());
        }
    }
    Ok(())
}

/// Says whether its tracker is up.
fn ask(engine: &Engine, blocker: &ItemRef, before: Asked) -> Result<bool> {
    let answer = engine.tracker(&blocker.repo).openness(blocker, before.version.as_deref());
    let is_up = !answer.as_ref().is_err_and(|error| error.kind == ErrorKind::Unavailable);
    let answer = engine.report(answer, || Event::warning("queue.blockers_unread").item(blocker));
    let (mut asked, mut found) = (Asked { at: Time::now(), ..before }, Vec::new());
    if let Some(now) = answer.flatten() {
        // One that is closed is asked about afresh, until nobody waits for it.
        asked.version = now.version.filter(|_| now.is_open);
        if !now.is_open {
            let cause = format!("gone:{}:{}", blocker.key(), asked.at.millis());
            found.extend(engine.db().waiters(blocker)?.iter().map(|it| news(it, &cause, false)));
        }
    }
    engine.take_in(&found, &[Entry::new(SPACE, blocker.key(), &asked)?]).map(|_| is_up)
}

fn news(item: &ItemRef, cause: &str, is_second_look: bool) -> Activity {
    let key = format!("{cause} in {}", item.key());
    Activity::keyed(key, item, Origin::Internal, Kind::Dependencies { is_second_look })
}
