//! Events that Slack refused. They wait without limit and leave in order.

mod queue;
mod reading;

use std::time::{Duration, Instant};

use queue::{Entry, Pending};
pub use reading::{ChannelDelivery, reading};

use super::bridge::{Attempt, Bridge};
use super::outbound::{self, about, destination};
use crate::adapters::slack::Failure;
use crate::config::Config;
use crate::core::engine::Engine;
use crate::model::{Event, Notice, Result, Service, Time, text};
use crate::store::lock::Lock;

/// The daemons that drain the backlog.
pub(super) const DRAINERS: [Service; 2] = [Service::Poller, Service::Webhook];

/// The pid of a running daemon that drains the backlog.
pub(super) fn drainer(engine: &Engine) -> Result<Option<u32>> {
    let holders = DRAINERS.map(|service| Lock::holder(&engine.layout().pidfile(service)));
    holders.into_iter().find_map(Result::transpose).transpose()
}

/// Keeps a notice that Slack has just refused.
pub(super) fn hold(
    engine: &Engine,
    notice: &Notice,
    attempt: Attempt,
    at: Time,
    failure: &Failure,
) -> Result<()> {
    let mut entry = new_entry(notice, attempt, at, &failure.error.message);
    entry.maybe_posted |= failure.is_ambiguous();
    entry.is_own_fault = !failure.is_channel_wide();
    let held = queue::update(engine, |pending| Some(append(pending, entry)))?;
    held.into_iter().for_each(|event| engine.emit(event));
    Ok(())
}

/// Keeps a notice if an earlier one holds it up, and says whether it did.
pub(super) fn hold_behind_others(
    engine: &Engine,
    notice: &Notice,
    attempt: Attempt,
    at: Time,
) -> Result<bool> {
    let config = engine.config();
    let held = queue::update(engine, |pending| {
        let mut entries = pending.values();
        let ahead = entries.find(|entry| holds_up(&config, entry, notice))?;
        let mut entry = new_entry(notice, attempt, at, &ahead.last_error);
        entry.is_own_fault = ahead.is_own_fault;
        Some(append(pending, entry))
    })?;
    Ok(held.map(|event| engine.emit(event)).is_some())
}

/// Whether `notice` must wait for `ahead`. An alert waits only for other alerts.
fn holds_up(config: &Config, ahead: &Entry, notice: &Notice) -> bool {
    let is_alert = |notice: &Notice| notice.event_type.starts_with("alert.");
    destination(config, &ahead.event) == destination(config, notice)
        && match ahead.is_own_fault {
            true => share_a_thread(&ahead.event, notice),
            false => !is_alert(notice) || is_alert(&ahead.event),
        }
}

fn share_a_thread(one: &Notice, other: &Notice) -> bool {
    !one.work_item.is_empty() && one.work_item == other.work_item
}

fn new_entry(notice: &Notice, attempt: Attempt, at: Time, error: &str) -> Entry {
    Entry {
        at,
        last_error: text::one_line(error, 200),
        channels: vec!["slack".to_owned()],
        event: notice.clone(),
        key: attempt.key.to_owned(),
        maybe_posted: attempt.unsure_since.is_some(),
        ..Entry::default()
    }
}

/// Adds the entry, unless a try that was cut short already did. Returns the event to emit.
fn append(pending: &mut Pending, entry: Entry) -> Event {
    let event = about(Event::warning("channel.undelivered"), &entry.event);
    let event = event.with("error", &entry.last_error);
    if !pending.values().any(|known| known.key == entry.key) {
        pending.insert(queue::next_name(pending), entry);
    }
    event.with("pending", pending.len())
}

/// Posts what waits, oldest first. A failure holds up only its own work item or channel. Says
/// whether it ran out of `budget` with more to do.
pub(super) fn drain(bridge: &Bridge, budget: Duration) -> Result<bool> {
    let (engine, began) = (bridge.engine, Instant::now());
    if !bridge.settings().enabled || queue::read(engine).is_ok_and(|pending| pending.is_empty()) {
        return Ok(false);
    }
    let lock = engine.layout().lock("slack-backlog");
    let Some(_draining) = Lock::try_acquire(&lock, Duration::ZERO)? else {
        return Ok(false);
    };
    let mut failed: Vec<(String, Entry)> = Vec::new();
    while !bridge.stop.is_requested() {
        let is_open = |name: &str, entry: &Entry| {
            !failed.iter().any(|(known, ahead)| {
                known == name || holds_up(&bridge.config, ahead, &entry.event)
            })
        };
        let Some((name, mut entry)) = begin_next(engine, is_open)? else {
            break;
        };
        match retry(bridge, &name, &entry)? {
            Some(failure) => {
                entry.is_own_fault = !failure.is_channel_wide();
                failed.push((name, entry));
            }
            // Only after a success, or items that always fail could use up every turn.
            None if began.elapsed() > budget => {
                return Ok(failed.iter().all(|(_, entry)| entry.is_own_fault));
            }
            None => {}
        }
    }
    Ok(false)
}

/// Records a try before it is made, and returns the entry as it was.
fn begin_next(
    engine: &Engine,
    is_open: impl Fn(&str, &Entry) -> bool,
) -> Result<Option<(String, Entry)>> {
    queue::update(engine, |pending| {
        let (name, entry) = pending.iter_mut().find(|(name, entry)| is_open(name, entry))?;
        let before = entry.clone();
        entry.attempts = entry.attempts.saturating_add(1);
        entry.last_attempt_at = Time::now().to_string();
        entry.maybe_posted = true;
        Some((name.clone(), before))
    })
}

/// Returns the failure, unless Slack took it.
fn retry(bridge: &Bridge, name: &str, entry: &Entry) -> Result<Option<Failure>> {
    let engine = bridge.engine;
    let attempt = Attempt {
        key: if entry.key.is_empty() { name } else { &entry.key },
        unsure_since: entry.maybe_posted.then_some(entry.at),
    };
    let Err(failure) = outbound::post(bridge, &entry.event, attempt) else {
        queue::update(engine, |pending| pending.remove(name))?;
        let waited = Time::now().since(entry.at).as_secs();
        let late = about(Event::info("channel.delivered_late"), &entry.event);
        engine.emit(late.with("waited_seconds", waited));
        return Ok(None);
    };
    queue::update(engine, |pending| {
        let stored = pending.get_mut(name)?;
        stored.last_error = text::one_line(&failure.error.message, 200);
        stored.maybe_posted = entry.maybe_posted || failure.is_ambiguous();
        for (known, other) in pending.iter_mut() {
            if known == name || share_a_thread(&other.event, &entry.event) {
                other.is_own_fault = !failure.is_channel_wide();
            }
        }
        Some(())
    })?;
    Ok(Some(failure))
}
