//! Empties the outbox. One process does so at a time, one request after another.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::engine::{Engine, retry};
use super::item::PermissionRequest;
use super::status_comment;
use crate::model::{
    Error, ErrorKind, Event, ItemRef, Observation, Outgoing, Result, Time, marker, short_age,
};
use crate::ports::channel::Attempt;
use crate::ports::tracker::CloseReason;
use crate::store::db::{Db, Destination, OutboxRow, Retry};
use crate::store::lock::Lock;

/// Tries after which something that is refused outright is given up.
const TRIES_WHEN_REFUSED: u32 = 3;
/// A reaction older than this says nothing any more.
const REACTION_LIFE: Duration = Duration::from_secs(3600);
const UNSECURED_PAUSE: Duration = Duration::from_secs(1);
const ABANDONED_SHOWN: Duration = Duration::from_secs(86_400);

/// The last post that was given up.
#[derive(Serialize, Deserialize)]
struct Abandoned {
    at: Time,
    subject: String,
    error: String,
}

/// Takes over a post that was first tried at `since`, and may or may not have arrived. The pause
/// gives a slow tracker the time to show it.
pub fn take_over(
    engine: &Engine,
    key: &str,
    outgoing: &Outgoing,
    since: Time,
    error: &Error,
) -> Result<()> {
    let due_at = Time::now() + retry::backoff(&engine.config(), 1);
    engine.db().post_again(key, outgoing, &Retry { since, due_at, error: &error.message })?;
    let failed = Event::warning("outbox.failed").with("work_item", outgoing.item());
    engine.emit(failed.because(error).with("attempt", 1));
    Ok(())
}

/// Sends what is due for as long as `go_on` says, unless another process is doing so.
pub fn send_due(engine: &Engine, to: Destination, go_on: impl Fn() -> bool) -> Result<()> {
    let db = engine.db();
    let next = || match engine.has_lease()? {
        false if to != Destination::Channels => Ok(None),
        has_lease => db.next_post(to, Time::now(), has_lease),
    };
    if next()?.is_none() {
        return Ok(());
    }
    let Some(_alone) = Lock::try_acquire(&engine.layout().lock(&to.name()), Duration::ZERO)? else {
        return Ok(());
    };
    while go_on()
        && let Some(post) = next()?
    {
        // A status most often needs no request, and waits its turn if it does.
        if let Some(item) =
            post.outgoing.item().filter(|_| !matches!(post.outgoing, Outgoing::Status { .. }))
        {
            engine.tracker(&item.repo).await_turn_to_post();
        }
        db.begin_post(&post)?;
        if let Err(error) = secure(engine, &post) {
            db.postpone_post(&post, Time::now() + UNSECURED_PAUSE, &error.message)?;
            continue;
        }
        match send(engine, &post) {
            Ok(()) => db.remove_post(&post)?,
            Err(error) => failed(engine, &post, &error)?,
        }
    }
    Ok(())
}

/// A successor must know that it may have arrived. A status sees to that once it has news.
fn secure(engine: &Engine, post: &OutboxRow) -> Result<()> {
    match (&post.owner, &post.outgoing) {
        (Some(item), Outgoing::Reaction { .. } | Outgoing::Status { .. }) => {
            engine.may_act(&item.into())
        }
        (Some(item), _) => engine.secure(&item.into()),
        (None, _) => Ok(()),
    }
}

fn send(engine: &Engine, post: &OutboxRow) -> Result<()> {
    match &masked(engine, post) {
        Outgoing::Comment { item, body } => {
            let (tracker, receipt) = (engine.tracker(&item.repo), marker::receipt(&post.key));
            let since = post.accepted_at - marker::CLOCK_SKEW;
            if post.attempts == 0 || tracker.find_comment(item, &receipt, since)?.is_none() {
                tracker.post_comment(item, &format!("{}{receipt}\n", marker::sign(body)))?;
            }
            Ok(())
        }
        Outgoing::Status { item } => status_comment::refresh(engine, item),
        Outgoing::Reaction { .. } if Time::now().since(post.accepted_at) > REACTION_LIFE => Ok(()),
        Outgoing::Reaction { item, on, content } => {
            engine.tracker(&item.repo).react(item, on, content)
        }
        Outgoing::Labels { item, add, replacing } => {
            let tracker = engine.tracker(&item.repo);
            let mut replaced = tracker.add_labels(item, add)?;
            replaced.retain(|label| {
                replacing.as_ref().is_some_and(|prefix| label.starts_with(prefix))
                    && !add.contains(label)
            });
            replaced.iter().try_for_each(|label| tracker.remove_label(item, label))
        }
        Outgoing::Advance { item, to } => engine.tracker(&item.repo).advance(item, *to),
        Outgoing::Link { item, pull } => engine.tracker(&item.repo).link_pull(item, pull),
        Outgoing::Finish { item } => {
            let tracker = engine.tracker(&item.repo);
            match tracker.subject(item)?.is_some_and(|ticket| !ticket.closed) {
                true => tracker.close_issue(item, CloseReason::Completed),
                false => Ok(()),
            }
        }
        Outgoing::Notice(notice) => {
            let (key, at, may_be_posted) = (&post.key, post.accepted_at, post.attempts > 0);
            engine.channel().post(notice, Attempt { key, at, may_be_posted }, engine)
        }
    }
}

/// The process that took a permission request in may have known fewer credentials than this one.
fn masked(engine: &Engine, post: &OutboxRow) -> Outgoing {
    let mut outgoing = post.outgoing.clone();
    let texts = match &mut outgoing {
        _ if !PermissionRequest::is_shown_by(&post.key) => Vec::new(),
        Outgoing::Comment { body, .. } => vec![body],
        Outgoing::Notice(notice) => vec![&mut notice.text, &mut notice.summary],
        _ => Vec::new(),
    };
    texts.into_iter().for_each(|text| *text = engine.config().without_credentials(text));
    outgoing
}

/// An outage or a bad token is waited out. What keeps being refused goes to the event log, whole.
fn failed(engine: &Engine, post: &OutboxRow, error: &Error) -> Result<()> {
    let (attempts, item) = (post.attempts + 1, post.outgoing.item());
    let is_courtesy = matches!(post.outgoing, Outgoing::Reaction { .. });
    let is_final = is_courtesy
        || matches!(error.kind, ErrorKind::NotFound | ErrorKind::Refused | ErrorKind::Invalid);
    let about =
        |event: Event| event.with("work_item", item).because(error).with("attempt", attempts);
    if !is_final || attempts < TRIES_WHEN_REFUSED {
        engine.emit(about(match is_courtesy {
            true => Event::debug("outbox.failed"),
            false => Event::warning("outbox.failed"),
        }));
        let until = Time::now() + retry::backoff(&engine.config(), attempts);
        return engine.db().postpone_post(post, until, &error.message);
    }
    if is_courtesy {
        engine.emit(about(Event::warning("reaction.failed")));
    } else {
        let body = match &post.outgoing {
            Outgoing::Comment { body, .. } => Some(body),
            Outgoing::Notice(notice) => Some(&notice.text),
            _ => None,
        };
        let abandoned = about(Event::error("outbox.abandoned")).with("body", body);
        engine.emit(abandoned.with("will_retry", false));
        let subject = item.map_or_else(|| "channels".to_owned(), ItemRef::to_string);
        let last = Abandoned { at: Time::now(), subject, error: error.message.clone() };
        engine.db().put("outbox", "abandoned", &last)?;
    }
    engine.db().remove_post(post)
}

/// Posts that have waited for longer than `patience`, and the last one that was given up.
pub fn observations(db: &Db, patience: Duration) -> Result<Vec<Observation>> {
    let (now, outbox, mut found) = (Time::now(), db.outbox_summary()?, Vec::new());
    let waited = outbox.oldest.map(|oldest| now.since(oldest));
    if let Some(waited) = waited.filter(|waited| *waited > patience) {
        let (why, fix) = match outbox.error.as_str() {
            "" => ("not tried yet", "check that a daemon runs: `the-loop status`"),
            error => (
                error,
                "they are tried again by themselves; check the token with `the-loop doctor`",
            ),
        };
        let (pending, age) = (outbox.pending, short_age(waited));
        let detail = format!("{pending} post(s) have not gone out, the oldest for {age} ({why})");
        found.push(Observation::new("outbox-behind", "outbox", detail, fix));
    }
    let abandoned = db.get::<Abandoned>("outbox", "abandoned")?;
    if let Some(last) = abandoned.filter(|last| now.since(last.at) < ABANDONED_SHOWN) {
        let age = short_age(now.since(last.at));
        let detail = format!("a post was given up {age} ago: {}", last.error);
        let fix = "its text is in `the-loop events --type outbox.abandoned`";
        found.push(Observation::new("post-abandoned", last.subject, detail, fix));
    }
    Ok(found)
}
