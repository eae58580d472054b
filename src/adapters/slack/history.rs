//! Reads what was said since the last read: all of `poll` mode, and the listener's catch-up.
//!
//! Only a read moves a cursor. A message that the socket missed is therefore still ahead of it,
//! and one that the socket brought is known by its channel and `ts`.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::adapter::Slack;
use super::client::Client;
use super::failure::{Failure, remedy};
use super::methods::Page;
use super::wire::{Incoming, Message, ts_of};
use super::{cursors, queue};
use crate::model::{Event, Observation, Result, System, Thread, Time, short_age};
use crate::ports::channel::Threads;
use crate::store::Store;

const SPACE: &str = "slack";
const FAULT: &str = "read-fault";
const BEGINNING: &str = "0";
/// Pages of old history that are worth reading to learn which threads have new replies.
const SURVEY_PAGES: usize = 3;
const RATE_LIMIT_PATIENCE: Duration = Duration::from_secs(65);

/// Since when reads have failed, the last error, and Slack's word for it.
#[derive(Serialize, Deserialize)]
struct Fault(Time, String, #[serde(default)] String);

/// Queues new messages in the central channel and the live threads, and returns how many.
pub fn read(slack: &Slack, threads: &dyn Threads) -> Result<usize> {
    let store = slack.store();
    let outcome = read_channels(slack, threads);
    let fault: Option<Fault> = store.db().get(SPACE, FAULT)?;
    match (&outcome, fault) {
        (Ok(_), None) => {}
        (Ok(_), Some(_)) => store.db().delete(SPACE, FAULT)?,
        (Err(Failure { error, code, .. }), Some(Fault(_, message, known)))
            if message == error.message && known == *code => {}
        (Err(_), _) if slack.stop.is_requested() => {}
        (Err(Failure { error, code, .. }), fault) => {
            store.emit(Event::warning("channel.read_failed").because(error));
            let since = fault.map_or_else(Time::now, |Fault(since, ..)| since);
            store.db().put(SPACE, FAULT, &Fault(since, error.message.clone(), code.clone()))?;
        }
    }
    Ok(outcome?)
}

pub(super) fn observation(store: &Store) -> Result<Option<Observation>> {
    let fault: Option<Fault> = store.db().get(SPACE, FAULT)?;
    Ok(fault.map(|Fault(since, error, code)| {
        let age = short_age(Time::now().since(since));
        let detail = format!("history has been unreadable for {age} ({error})");
        Observation::new("slack-unread", "slack", detail, remedy(&code))
    }))
}

/// One channel that fails stops no other.
fn read_channels(slack: &Slack, threads: &dyn Threads) -> Result<usize, Failure> {
    let mut channels = BTreeMap::from([(slack.central_channel()?, Vec::new())]);
    for binding in threads.bindings(System::Slack)?.into_iter().filter(|b| b.is_live) {
        let channel = binding.thread.channel.clone();
        channels.entry(channel).or_default().push(binding.thread);
    }
    let reader = Reader { slack, client: slack.client.patient(RATE_LIMIT_PATIENCE) };
    let read = |(channel, threads): (&String, &Vec<Thread>)| reader.channel(channel, threads);
    let outcomes: Vec<_> = channels.iter().map(read).collect();
    outcomes.into_iter().sum()
}

struct Reader<'a> {
    slack: &'a Slack,
    client: Client,
}

impl Reader<'_> {
    /// A root in history names its last reply, so a quiet channel costs one call however many
    /// threads it has.
    fn channel(&self, channel: &str, threads: &[Thread]) -> Result<usize, Failure> {
        let cursor = cursors::get(self.slack.store(), channel)?;
        let roots = threads.iter().map(|thread| thread.root.as_str());
        let oldest = roots.fold(cursor.as_deref().unwrap_or(BEGINNING), Ord::min);
        let (recent, is_whole) = self.survey(channel, oldest, cursor.as_deref())?;
        let mut queued = self.take(channel, channel, cursor, &recent)?;
        for thread in threads.iter().filter(|_| !self.slack.stop.is_requested()) {
            let key = cursors::thread_key(channel, &thread.root);
            let cursor = self.cursor_of(thread, &key)?;
            let root = recent.iter().find(|root| root.ts == thread.root);
            let is_read = match (root, &cursor) {
                (Some(root), Some(cursor)) => root.latest_reply <= *cursor,
                (Some(_), None) => false,
                (None, _) => is_whole,
            };
            if is_read {
                continue;
            }
            let after = cursor.as_deref().unwrap_or_default();
            match self.client.replies(channel, &thread.root, after) {
                Err(failure) if failure.is(&["thread_not_found"]) => {}
                replies => queued += self.take(channel, &key, cursor, &replies?)?,
            }
        }
        Ok(queued)
    }

    /// Another member's thread may be known here before its cursor is.
    fn cursor_of(&self, thread: &Thread, key: &str) -> Result<Option<String>> {
        let store = self.slack.store();
        Ok(match cursors::get(store, key)? {
            None if self.slack.config.cluster.is_on() => {
                Some(ts_of(store.db().created_at()?).max(thread.root.clone()))
            }
            known => known,
        })
    }

    /// Top-level messages, oldest first: all after `cursor`, and a few pages more towards
    /// `oldest`. Also says whether they reach that far.
    fn survey(
        &self,
        channel: &str,
        oldest: &str,
        cursor: Option<&str>,
    ) -> Result<(Vec<Message>, bool), Failure> {
        let (mut messages, mut page, mut old_pages) = (Vec::new(), Page::default(), 0);
        loop {
            page = self.client.history(channel, oldest, page.next_cursor())?;
            let is_old = |message: &Message| cursor.is_none_or(|cursor| *message.ts <= *cursor);
            old_pages += usize::from(page.messages.last().is_some_and(is_old));
            messages.append(&mut page.messages);
            let is_whole = page.next_cursor().is_empty();
            if is_whole || old_pages == SURVEY_PAGES {
                messages.sort_by(|a, b| a.ts.cmp(&b.ts));
                return Ok((messages, is_whole));
            }
        }
    }

    /// Queues the messages after `cursor` and moves it. Without one, it only sets it.
    fn take(
        &self,
        channel: &str,
        key: &str,
        cursor: Option<String>,
        messages: &[Message],
    ) -> Result<usize> {
        let newest = messages.last().map_or(BEGINNING, |message| &message.ts);
        if cursor.as_deref().is_some_and(|cursor| newest <= cursor) {
            return Ok(0);
        }
        let is_new = |message: &&Message| cursor.as_ref().is_some_and(|at| message.ts > *at);
        let placed = |message: &Message| Message { channel: channel.to_owned(), ..message.clone() };
        let new = Vec::from_iter(messages.iter().filter(is_new).map(placed));
        let (store, incoming) = (self.slack.store(), new.iter().cloned().map(Incoming::Message));
        if new.is_empty() || !self.slack.config.cluster.is_on() {
            return queue::add(store, incoming, vec![cursors::entry(self.slack, key, newest)?]);
        }
        let queued = queue::add(store, incoming, Vec::new())?;
        let mut last_finished = None;
        for message in &new {
            if queue::is_waiting(store, &queue::key_of(message))? {
                break;
            }
            last_finished = Some(&message.ts);
        }
        if let Some(ts) = last_finished {
            store.db().put_entry(&cursors::entry(self.slack, key, ts)?)?;
        }
        Ok(queued)
    }
}
