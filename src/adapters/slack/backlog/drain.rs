//! Retries what waits in the backlog.

use std::time::{Duration, Instant};

use super::hold::{holds_up, share_a_thread};
use super::pending::{self, Entry};
use crate::adapters::slack::adapter::Slack;
use crate::adapters::slack::failure::Failure;
use crate::adapters::slack::notices::{self, about};
use crate::config::Layout;
use crate::model::{Event, Result, Service, Time, text};
use crate::ports::channel::{Attempt, Threads};
use crate::store::Store;
use crate::store::lock::Lock;

/// The daemons that drain the backlog.
pub const DRAINERS: [Service; 3] = [Service::Poller, Service::Webhook, Service::Cluster];

/// Whether one of those is running.
pub fn has_drainer(layout: &Layout) -> Result<bool> {
    for service in DRAINERS {
        if Lock::holder(&layout.pidfile(service))?.is_some() {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Posts what waits, oldest first. A failure holds up only its own work item or channel. Says
/// whether it ran out of `budget` with more to do.
pub fn drain(slack: &Slack, threads: &dyn Threads, budget: Duration) -> Result<bool> {
    let (store, began) = (slack.store(), Instant::now());
    if !slack.settings().enabled
        || pending::read(store.layout()).is_ok_and(|pending| pending.is_empty())
    {
        return Ok(false);
    }
    let lock = store.layout().lock("slack-backlog");
    let Some(_draining) = Lock::try_acquire(&lock, Duration::ZERO)? else {
        return Ok(false);
    };
    let mut failed: Vec<(String, Entry)> = Vec::new();
    while !slack.stop.is_requested() {
        let is_open = |name: &str, entry: &Entry| {
            !failed
                .iter()
                .any(|(known, ahead)| known == name || holds_up(&slack.config, ahead, &entry.event))
        };
        let Some((name, mut entry)) = begin_next(store, is_open)? else {
            break;
        };
        match retry(slack, threads, &name, &entry)? {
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
    store: &Store,
    is_open: impl Fn(&str, &Entry) -> bool,
) -> Result<Option<(String, Entry)>> {
    pending::update(store.layout(), |pending| {
        let (name, entry) = pending.iter_mut().find(|(name, entry)| is_open(name, entry))?;
        let before = entry.clone();
        entry.attempts = entry.attempts.saturating_add(1);
        entry.last_attempt_at = Time::now().to_string();
        entry.maybe_posted = true;
        Some((name.clone(), before))
    })
}

/// Returns the failure, unless Slack took it.
fn retry(
    slack: &Slack,
    threads: &dyn Threads,
    name: &str,
    entry: &Entry,
) -> Result<Option<Failure>> {
    let store = slack.store();
    let attempt = Attempt {
        key: if entry.key.is_empty() { name } else { &entry.key },
        at: entry.at,
        may_be_posted: entry.maybe_posted,
    };
    let Err(failure) = notices::try_post(slack, threads, &entry.event, attempt) else {
        pending::update(store.layout(), |pending| pending.remove(name))?;
        let waited = Time::now().since(entry.at).as_secs();
        let late = about(Event::info("channel.delivered_late"), &entry.event);
        store.emit(late.with("waited_seconds", waited));
        return Ok(None);
    };
    pending::update(store.layout(), |pending| {
        let stored = pending.get_mut(name)?;
        stored.last_error = text::one_line(&failure.error.message, 200);
        stored.last_error_code.clone_from(&failure.code);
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
