//! Adds notices to the backlog, and says which must wait for which.

use super::pending::{self, Entry, Pending};
use crate::adapters::slack::failure::Failure;
use crate::adapters::slack::notices::{about, destination, is_alert};
use crate::config::Config;
use crate::model::{Event, Notice, Result, System, text};
use crate::ports::channel::Attempt;
use crate::store::Store;

/// Keeps a notice that Slack has just refused.
pub fn hold(store: &Store, notice: &Notice, attempt: Attempt, failure: &Failure) -> Result<()> {
    let mut entry = new_entry(notice, attempt, &failure.error.message);
    entry.last_error_code.clone_from(&failure.code);
    entry.maybe_posted |= failure.is_ambiguous();
    entry.is_own_fault = !failure.is_channel_wide();
    let held = pending::update(store.layout(), |pending| Some(append(pending, entry)))?;
    held.into_iter().for_each(|event| store.emit(event));
    Ok(())
}

/// Keeps a notice if an earlier one holds it up, and says whether it did.
pub fn hold_behind_others(
    config: &Config,
    store: &Store,
    notice: &Notice,
    attempt: Attempt,
) -> Result<bool> {
    let held = pending::update(store.layout(), |pending| {
        let mut entries = pending.values();
        let ahead = entries.find(|entry| holds_up(config, entry, notice))?;
        let mut entry = new_entry(notice, attempt, &ahead.last_error);
        entry.last_error_code.clone_from(&ahead.last_error_code);
        entry.is_own_fault = ahead.is_own_fault;
        Some(append(pending, entry))
    })?;
    Ok(held.map(|event| store.emit(event)).is_some())
}

/// Whether `notice` must wait for `ahead`. An alert waits only for other alerts.
pub fn holds_up(config: &Config, ahead: &Entry, notice: &Notice) -> bool {
    destination(config, &ahead.event) == destination(config, notice)
        && match ahead.is_own_fault {
            true => share_a_thread(&ahead.event, notice),
            false => !is_alert(&notice.event_type) || is_alert(&ahead.event.event_type),
        }
}

pub fn share_a_thread(one: &Notice, other: &Notice) -> bool {
    !one.work_item.is_empty() && one.work_item == other.work_item
}

fn new_entry(notice: &Notice, attempt: Attempt, error: &str) -> Entry {
    Entry {
        at: attempt.at,
        last_error: text::one_line(error, 200),
        channels: vec![System::Slack.name().to_owned()],
        event: notice.clone(),
        key: attempt.key.to_owned(),
        maybe_posted: attempt.may_be_posted,
        ..Entry::default()
    }
}

/// Adds the entry, unless a try that was cut short already did. Returns the event to emit.
fn append(pending: &mut Pending, entry: Entry) -> Event {
    let event = about(Event::warning("channel.undelivered"), &entry.event);
    let event = event.with("error", &entry.last_error);
    if !pending.values().any(|known| known.key == entry.key) {
        pending.insert(pending::next_name(pending), entry);
    }
    event.with("pending", pending.len())
}
