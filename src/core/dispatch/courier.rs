//! Empties the outbox. One process does so at a time, one request after another.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use super::step;
use crate::adapters::channels;
use crate::core::engine::Engine;
use crate::model::{
    Error, ErrorKind, Event, ItemRef, Outgoing, Pulse, Result, Time, locked, marker,
};
use crate::store::db::{Destination, Parcel};
use crate::store::lock::Lock;

/// Tries after which something that GitHub refuses outright is given up.
const TRIES_WHEN_REFUSED: u32 = 3;
/// A reaction older than this says nothing any more.
const REACTION_LIFE: Duration = Duration::from_secs(3600);

/// Sends what is due for as long as `go_on` says, unless another process is doing so.
pub fn carry(engine: &Engine, to: Destination, go_on: impl Fn() -> bool) -> Result<()> {
    if engine.db().next_parcel(to, Time::now())?.is_none() {
        return Ok(());
    }
    let Some(_carrying) = Lock::try_acquire(&engine.layout().lock(to.name()), Duration::ZERO)?
    else {
        return Ok(());
    };
    while go_on()
        && let Some(parcel) = engine.db().next_parcel(to, Time::now())?
    {
        if to == Destination::GitHub {
            pace();
        }
        engine.db().begin_parcel(&parcel)?;
        match send(engine, &parcel) {
            Ok(()) => engine.db().remove_parcel(&parcel)?,
            Err(error) => failed(engine, &parcel, &error)?,
        }
    }
    Ok(())
}

/// GitHub allows 80 new pieces of content a minute: after a burst of 20, one leaves each second.
fn pace() {
    const BURST: Duration = Duration::from_secs(20);
    static PAID_UNTIL: Mutex<Option<Instant>> = Mutex::new(None);
    let (mut paid_until, now) = (locked(&PAID_UNTIL), Instant::now());
    let until = paid_until.map_or(now, |until| until.max(now)) + Duration::from_secs(1);
    std::thread::sleep((until - now).saturating_sub(BURST));
    *paid_until = Some(until);
}

fn send(engine: &Engine, parcel: &Parcel) -> Result<()> {
    let github = engine.github();
    match &parcel.outgoing {
        Outgoing::Comment { item, body } => {
            let receipt = marker::receipt(&parcel.key);
            let since = parcel.accepted_at - marker::CLOCK_SLACK;
            if parcel.attempts == 0 || github.find_comment(item, &receipt, since)?.is_none() {
                github.post_comment(item, &format!("{}{receipt}\n", marker::sign(body)))?;
            }
            Ok(())
        }
        Outgoing::Reaction { .. } if Time::now().since(parcel.accepted_at) > REACTION_LIFE => {
            Ok(())
        }
        Outgoing::Reaction { item, on, content } => github.react(item, on, content),
        Outgoing::Labels { item, add, replacing } => {
            let is_replaced = |label: &&String| {
                replacing.as_ref().is_some_and(|prefix| label.starts_with(prefix))
                    && !add.contains(label)
            };
            github
                .add_labels(item, add)?
                .iter()
                .filter(is_replaced)
                .try_for_each(|label| github.remove_label(item, label))
        }
        Outgoing::Notice(notice) => channels::deliver(engine, notice, parcel, &Pulse::default()),
    }
}

/// An outage or a bad token is waited out. What GitHub keeps refusing goes to the event log, whole.
fn failed(engine: &Engine, parcel: &Parcel, error: &Error) -> Result<()> {
    let attempts = parcel.attempts + 1;
    let (item, body, is_courtesy): (Option<&ItemRef>, _, _) = match &parcel.outgoing {
        Outgoing::Comment { item, body } => (Some(item), Some(body), false),
        Outgoing::Reaction { item, .. } => (Some(item), None, true),
        Outgoing::Labels { item, .. } => (Some(item), None, false),
        Outgoing::Notice(notice) => (None, Some(&notice.text), false),
    };
    let is_final = is_courtesy
        || matches!(error.kind, ErrorKind::NotFound | ErrorKind::Refused | ErrorKind::Invalid);
    let about =
        |event: Event| event.with("work_item", item).because(error).with("attempt", attempts);
    if !is_final || attempts < TRIES_WHEN_REFUSED {
        engine.emit(about(if is_courtesy {
            Event::debug("outbox.failed")
        } else {
            Event::warning("outbox.failed")
        }));
        let delay = step::backoff(
            Duration::from_secs(engine.config().routing.delivery.retry_seconds),
            attempts,
        );
        return engine.db().postpone_parcel(parcel, Time::now() + delay, &error.message);
    }
    if is_courtesy {
        engine.emit(about(Event::warning("reaction.failed")));
    } else {
        engine.emit(
            about(Event::error("outbox.abandoned")).with("body", body).with("will_retry", false),
        );
        super::observe::note_abandoned(engine, item, error)?;
    }
    engine.db().remove_parcel(parcel)
}
