//! The moves that a row can make, with what each one tells people. Saving is the caller's job.

use std::time::Duration;

use super::decide::{self, Voice};
use crate::adapters::channels;
use crate::core::engine::Engine;
use crate::model::{
    Error, ErrorKind, Event, ItemRef, Kind, Notice, Outgoing, Reactable, Result, Time, text,
};
use crate::store::db::{Row, RowState};

const LONGEST_BACKOFF: Duration = Duration::from_secs(300);
/// An outage is nobody's fault, so it is waited out for this long before it parks anything.
const OUTAGE_PATIENCE: Duration = Duration::from_secs(6 * 3600);

/// The first word of `outcome` is what `/metrics` counts it under.
pub fn finish(row: &mut Row, outcome: impl Into<String>) {
    (row.state, row.due_at, row.note, row.text) = (RowState::Done, None, outcome.into(), None);
}

/// Leaves the row in `state`, to be looked at again after `delay`.
pub fn wait(row: &mut Row, state: RowState, delay: Duration, note: &str) {
    (row.state, row.due_at) = (state, Some(Time::now() + delay));
    note.clone_into(&mut row.note);
}

pub fn backoff(first: Duration, attempts: u32) -> Duration {
    first.saturating_mul(1 << attempts.saturating_sub(1).min(16)).min(LONGEST_BACKOFF.max(first))
}

/// Counts a failure against rows that were tried together: they back off, or are parked.
pub fn fail(engine: &Engine, rows: &mut [Row], error: &Error) -> Result<()> {
    let Some(first) = rows.first().cloned() else {
        return Ok(());
    };
    let config = engine.config();
    let attempts = first.attempts + 1;
    let is_outage = error.kind == ErrorKind::Unavailable
        && Time::now().since(first.accepted_at) < OUTAGE_PATIENCE;
    let will_retry = attempts < config.routing.delivery.max_attempts || is_outage;
    let delay = backoff(Duration::from_secs(config.routing.delivery.retry_seconds), attempts);
    let failed = if will_retry {
        Event::warning("dispatch.failed")
    } else {
        Event::error("dispatch.failed")
    };
    engine.emit(
        about(failed, &first)
            .because(error)
            .with("attempt", attempts)
            .with("will_retry", will_retry),
    );
    for row in rows.iter_mut() {
        row.attempts = attempts;
        wait(row, row.state, delay, &error.message);
        if !will_retry {
            (row.state, row.due_at) = (RowState::Parked, None);
            react(engine, row, &config.routing.reactions.error)?;
        }
    }
    if let (false, Some(item)) = (will_retry, first.lane.item())
        && (first.session.is_some()
            || decide::voice_of(&config, None, &first.activity) == Voice::Authorized)
    {
        say_parked(engine, item, &first, rows.len(), error)?;
    }
    Ok(())
}

/// `first` is the row as it was before its last try.
fn say_parked(
    engine: &Engine,
    item: &ItemRef,
    first: &Row,
    count: usize,
    error: &Error,
) -> Result<()> {
    let attempts = first.attempts + 1;
    let notice = format!(
        "I could not get {count} message(s) to the agent in {attempts} tries: {}\n\nNothing is lost. Once the \
         cause is mended, comment `{}` or run `the-loop inbox retry {}`.",
        text::code_span(&without_home(&error.message), 400),
        decide::phrase(&engine.config(), "resume"),
        item.short(),
    );
    comment(
        engine,
        &format!("parked:{}:{}", first.activity.key, first.changed_at.millis()),
        item,
        notice,
    )
}

/// Puts a parked or unconfirmed row back where it was before it was tried.
pub fn requeue(row: &mut Row) {
    let state = if row.session.is_some() { RowState::Queued } else { RowState::New };
    wait(row, state, Duration::ZERO, "");
    // With its marker it is first looked for in the pane, where a part of it may be.
    if row.marker.is_some() {
        row.state = RowState::Sending;
    }
    row.attempts = 0;
}

/// Adds the fields that tie an event to a row.
pub fn about(event: Event, row: &Row) -> Event {
    let (name, action) = row.activity.event_name();
    event
        .item(&row.lane)
        .with("gh_event", name)
        .with("action", Some(action).filter(|action| !action.is_empty()))
        .with("delivery_id", &row.activity.delivery_id)
        .with("actor", row.activity.actor_id())
        .with("pull_request", Some(&row.activity.target).filter(|target| **target != row.lane))
}

/// Reacts to the row's comment, if it is one.
pub fn react(engine: &Engine, row: &Row, content: &str) -> Result<()> {
    match (&row.activity.kind, row.activity.target.item()) {
        (Kind::Comment(comment), Some(item))
            if engine.config().routing.reactions.enabled && !content.is_empty() =>
        {
            let (item, on) = (item.clone(), Reactable::Comment(comment.id.clone()));
            engine.post(Outgoing::Reaction { item, on, content: content.to_owned() })
        }
        _ => Ok(()),
    }
}

/// Comments on a ticket, once for this key.
pub fn comment(engine: &Engine, key: &str, item: &ItemRef, body: String) -> Result<()> {
    engine.post_once(key, Outgoing::Comment { item: item.clone(), body })
}

/// Tells the channels that subscribe, once for this key.
pub fn notify(engine: &Engine, key: &str, notice: Notice) -> Result<()> {
    channels::announce(engine, &format!("{}:{key}", notice.event_type), notice)
}

/// A ticket may be public, and need not name the operator's account.
pub fn without_home(text: &str) -> String {
    match std::env::home_dir().filter(|home| home.parent().is_some()) {
        Some(home) => text.replace(&format!("{}/", home.display()), "~/"),
        None => text.to_owned(),
    }
}
