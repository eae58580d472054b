//! What is stuck in the inbox and the outbox, for `status`.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::config::PollMode;
use crate::core::engine::Engine;
use crate::core::sessions;
use crate::model::{Error, ItemRef, Observation, Result, Target, Time, short_age};
use crate::store::db::{LaneSummary, RowState};

/// Shorter waits are ordinary.
const NOTABLE_WAIT: Duration = Duration::from_secs(30);
const ABANDONED_SHOWN: Duration = Duration::from_secs(86_400);

#[derive(Serialize, Deserialize)]
struct Abandoned {
    at: Time,
    subject: String,
    error: String,
}

pub fn observations(engine: &Engine) -> Result<Vec<Observation>> {
    let (now, config) = (Time::now(), engine.config());
    // Under cron nothing moves between two runs.
    let patience = match config.polling.mode {
        PollMode::Once => NOTABLE_WAIT + Duration::from_secs(3 * config.polling.interval_seconds),
        _ => NOTABLE_WAIT,
    };
    let summary = engine.db().summary()?;
    let mut found = Vec::new();
    for rows in &summary {
        found.extend(stuck(rows, now));
        let overdue = rows.due_at.map_or(Duration::ZERO, |due| now.since(due));
        if overdue > patience
            && rows.state.is_undelivered()
            && !sessions::is_locked(engine, &rows.lane)?
        {
            let detail = format!(
                "{} message(s) have been due for {}, and nothing drains them",
                rows.count,
                short_age(overdue)
            );
            found.push(Observation::new("inbox-stalled", &rows.lane, detail, "the-loop start"));
        }
    }
    let queue: Vec<&LaneSummary> =
        summary.iter().filter(|rows| rows.state == RowState::Waiting).collect();
    if let Some(first) = queue.first() {
        let waited = short_age(now.since(first.changed_at));
        let detail = format!(
            "{} item(s) wait for a place; next is {}, for {waited}",
            queue.len(),
            first.lane
        );
        found.push(Observation::new(
            "sessions-queued",
            "routing.maxSessions",
            detail,
            "wait, or raise routing.maxSessions",
        ));
    }
    found.extend(outbox(engine, now, patience)?);
    Ok(found)
}

fn stuck(rows: &LaneSummary, now: Time) -> Option<Observation> {
    let name = match &rows.lane {
        Target::Item(item) => item.short(),
        standing => standing.to_string(),
    };
    let (kind, fix) = match rows.state {
        RowState::Parked => {
            ("delivery-parked", format!("mend the cause, then `the-loop inbox retry {name}`"))
        }
        RowState::Unconfirmed => {
            let id = rows.first_id;
            (
                "delivery-unconfirmed",
                format!(
                    "look at its pane, then `the-loop inbox retry {id}` or `the-loop inbox drop {id}`"
                ),
            )
        }
        RowState::New | RowState::Queued | RowState::Sending
            if !rows.note.is_empty() && now.since(rows.accepted_at) > NOTABLE_WAIT =>
        {
            (
                "delivery-delayed",
                format!("it is tried again by itself; see `the-loop inbox list {name}`"),
            )
        }
        _ => return None,
    };
    Some(Observation::new(
        kind,
        &rows.lane,
        format!("{} message(s): {}", rows.count, rows.note),
        fix,
    ))
}

fn outbox(engine: &Engine, now: Time, patience: Duration) -> Result<Vec<Observation>> {
    let mut found = Vec::new();
    let outbox = engine.db().outbox_summary()?;
    if let Some(waited) =
        outbox.oldest.map(|oldest| now.since(oldest)).filter(|waited| *waited > patience)
    {
        let (why, fix) = match outbox.error.as_str() {
            "" => ("not tried yet", "check that a daemon runs: `the-loop status`"),
            error => (
                error,
                "they are tried again by themselves; check the token with `the-loop doctor`",
            ),
        };
        let detail = format!(
            "{} post(s) have not gone out, the oldest for {} ({why})",
            outbox.pending,
            short_age(waited)
        );
        found.push(Observation::new("outbox-behind", "outbox", detail, fix));
    }
    let abandoned = engine.db().get::<Abandoned>("outbox", "abandoned")?;
    if let Some(last) = abandoned.filter(|last| now.since(last.at) < ABANDONED_SHOWN) {
        let detail =
            format!("a post was given up {} ago: {}", short_age(now.since(last.at)), last.error);
        found.push(Observation::new(
            "post-abandoned",
            last.subject,
            detail,
            "its text is in `the-loop events --type outbox.abandoned`",
        ));
    }
    Ok(found)
}

pub(super) fn note_abandoned(engine: &Engine, item: Option<&ItemRef>, error: &Error) -> Result<()> {
    let subject = item.map_or_else(|| "channels".to_owned(), ItemRef::to_string);
    engine.db().put(
        "outbox",
        "abandoned",
        &Abandoned { at: Time::now(), subject, error: error.message.clone() },
    )
}
