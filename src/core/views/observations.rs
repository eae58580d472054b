//! What is stuck or damaged in the store, for `status`.

use std::time::Duration;

use super::inbox::waits_for_place;
use crate::config::{Layout, PollMode};
use crate::core::decide::Task;
use crate::core::engine::Engine;
use crate::core::item::{Items, Mark};
use crate::core::outbox;
use crate::model::{Observation, Outcome, Result, RowState, Target, Time, short_age};
use crate::store::db::LaneSummary;
use crate::store::lock::Lock;
use crate::store::{Store, file};

/// Shorter waits are ordinary.
const NOTABLE_WAIT: Duration = Duration::from_secs(30);

pub fn observations(engine: &Engine) -> Result<Vec<Observation>> {
    let (items, polling) = (engine.items(), &engine.config().polling);
    // Under cron nothing moves between two runs.
    let patience = match polling.mode {
        PollMode::Once => NOTABLE_WAIT + Duration::from_secs(3 * polling.interval_seconds),
        _ => NOTABLE_WAIT,
    };
    // Without a lease everything waits, for the one cause that the cluster's observation names.
    let patience = if engine.has_lease()? { patience } else { Duration::MAX };
    let parts = [
        of_inbox(engine, patience)?,
        of_tasks(engine, patience)?,
        outbox::observations(engine.db(), patience)?,
        of_items(&items)?,
        super::usage::observations(engine)?,
    ];
    Ok(parts.concat())
}

fn of_inbox(engine: &Engine, patience: Duration) -> Result<Vec<Observation>> {
    let may_act = engine.has_lease()?;
    let (now, summary, mut found) = (Time::now(), engine.db().summary()?, Vec::new());
    for rows in &summary {
        found.extend(stuck(rows, now, may_act));
        let overdue = rows.due_at.map_or(Duration::ZERO, |due| now.since(due));
        if overdue > patience
            && rows.state.is_undelivered()
            && !is_worked_on(engine.layout(), &rows.lane)?
        {
            let (count, age) = (rows.count, short_age(overdue));
            let detail =
                format!("{count} message(s) have been due for {age}, and nothing drains them");
            found.push(Observation::new("inbox-stalled", &rows.lane, detail, "the-loop start"));
        }
    }
    let queue = Vec::from_iter(summary.iter().filter(|it| waits_for_place(it.state, &it.outcome)));
    if let Some(LaneSummary { lane, changed_at, .. }) = queue.first() {
        let (count, waited) = (queue.len(), short_age(now.since(*changed_at)));
        let detail = format!("{count} item(s) wait for a place; next is {lane}, for {waited}");
        let fix = "wait, or raise routing.maxSessions or that of the repository";
        found.push(Observation::new("sessions-queued", "routing.maxSessions", detail, fix));
    }
    Ok(found)
}

fn is_worked_on(layout: &Layout, lane: &Target) -> Result<bool> {
    Ok(Lock::holder(&layout.lane_lock("work", lane))?.is_some())
}

fn stuck(rows: &LaneSummary, now: Time, may_act: bool) -> Option<Observation> {
    let (id, name) =
        (rows.first_id, rows.lane.item().map_or(rows.lane.to_string(), |it| it.short()));
    let is_in_trouble = matches!(&rows.outcome, Outcome::Queued(wait) if wait.is_trouble());
    let (kind, fix) = match rows.state {
        RowState::Parked => {
            ("delivery-parked", format!("mend the cause, then `the-loop inbox retry {name}`"))
        }
        RowState::Unconfirmed => (
            "delivery-unconfirmed",
            format!(
                "look at its pane, then `the-loop inbox retry {id}` or `the-loop inbox drop {id}`"
            ),
        ),
        _ if may_act && is_in_trouble && now.since(rows.accepted_at) > NOTABLE_WAIT => (
            "delivery-delayed",
            format!("it is tried again by itself; see `the-loop inbox list {name}`"),
        ),
        _ => return None,
    };
    let detail = format!("{} message(s): {}", rows.count, rows.outcome);
    Some(Observation::new(kind, &rows.lane, detail, fix))
}

/// The first task of each item that has failed, or that nobody does.
fn of_tasks(store: &Store, patience: Duration) -> Result<Vec<Observation>> {
    let mut found: Vec<Observation> = Vec::new();
    for row in store.db().tasks::<Task>(None)? {
        let (purpose, is_overdue) = (row.task.purpose(), Time::now().since(row.due_at) > patience);
        let (detail, fix) = match row.attempts {
            0 if is_overdue && !is_worked_on(store.layout(), &(&row.item).into())? => {
                (format!("nothing has come to {purpose}"), "the-loop start")
            }
            0 => continue,
            _ => (format!("could not {purpose}: {}", row.error), "it is tried again by itself"),
        };
        if found.iter().all(|known| known.subject != row.item.to_string()) {
            found.push(Observation::new("task-unfinished", &row.item, detail, fix));
        }
    }
    Ok(found)
}

fn of_items(items: &Items) -> Result<Vec<Observation>> {
    let (survey, layout, mut found) = (items.survey()?, items.store.layout(), Vec::new());
    for (path, error) in &survey.unreadable {
        let fix = "mend or delete the file; the item's next activity sets a damaged one aside";
        found.push(Observation::new("record-unreadable", path.display(), &error.message, fix));
    }
    for item in items.marked(&[Mark::Tripped])? {
        let fix = format!("read the ticket, then `the-loop sessions resume {}`", item.id().short());
        let why = item.record.control.as_ref().map_or("", |control| &control.note);
        found.push(Observation::new("reply-loop", item.id(), format!("paused: {why}"), fix));
    }
    let mut set_aside = survey.set_aside.clone();
    let others =
        [layout.local_dir(), layout.standing_dir(), layout.channels_dir(), layout.graph_dir()];
    for folder in others.iter().filter(|it| **it != layout.sessions_dir()) {
        let names = file::list(folder)?.into_iter().filter(|name| file::is_set_aside(name));
        set_aside.extend(names.map(|name| folder.join(name)));
    }
    for path in set_aside {
        let detail = "this file was damaged, so it was set aside and a new one begun";
        let fix = "recover what you need from it, then delete it";
        found.push(Observation::new("file-set-aside", path.display(), detail, fix));
    }
    Ok(found)
}
