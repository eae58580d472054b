//! Reads what was said since the last read: all of `poll` mode, and the listener's catch-up.
//!
//! Only a read moves a cursor. A message that the socket missed is therefore still ahead of it,
//! and one that the socket brought is known by its channel and `ts`.

use std::collections::BTreeMap;
use std::time::Duration;

use super::bridge::Bridge;
use super::inbound::queue;
use super::threads::{self, Thread};
use crate::adapters::slack::wire::{Incoming, Message};
use crate::adapters::slack::{Answer, Client, Page, remedy};
use crate::core::engine::Engine;
use crate::model::{Event, Observation, Result, Time, short_age};
use crate::store::db::Entry;

const CURSORS: &str = "slack.cursors";
const SPACE: &str = "slack";
/// Since when reads have failed, and the last error.
const FAULT: &str = "read-fault";
const BEGINNING: &str = "0";
/// Pages of old history that are worth reading to learn which threads have new replies.
const SURVEY_PAGES: usize = 3;
const RATE_LIMIT_PATIENCE: Duration = Duration::from_secs(65);

fn cursor_key(thread: &Thread) -> String {
    format!("{}:{}", thread.channel, thread.thread)
}

/// Makes the first read of a new thread take all of it. Any other first read only sets the cursor.
pub(super) fn read_from_root(engine: &Engine, thread: &Thread) -> Result<()> {
    engine.db().put(CURSORS, &cursor_key(thread), &thread.thread)
}

/// Queues new messages in the central channel and the live threads, and returns how many.
pub fn read(bridge: &Bridge) -> Result<usize> {
    let engine = bridge.engine;
    let outcome = read_channels(bridge).map_err(|failure| failure.error);
    let fault: Option<(Time, String)> = engine.db().get(SPACE, FAULT)?;
    match (&outcome, fault) {
        (Ok(_), None) => {}
        (Ok(_), Some(_)) => engine.db().delete(SPACE, FAULT)?,
        (Err(error), Some((_, known))) if known == error.message => {}
        (Err(_), _) if bridge.stop.is_requested() => {}
        (Err(error), fault) => {
            engine.emit(Event::warning("channel.read_failed").because(error));
            let since = fault.map_or_else(Time::now, |(since, _)| since);
            engine.db().put(SPACE, FAULT, &(since, &error.message))?;
        }
    }
    outcome
}

pub(super) fn observation(engine: &Engine) -> Result<Option<Observation>> {
    let fault: Option<(Time, String)> = engine.db().get(SPACE, FAULT)?;
    Ok(fault.map(|(since, error)| {
        let age = short_age(Time::now().since(since));
        let detail = format!("history has been unreadable for {age} ({error})");
        Observation::new("slack-unread", "slack", detail, remedy(&error))
    }))
}

/// One channel that fails stops no other.
fn read_channels(bridge: &Bridge) -> Answer<usize> {
    let mut channels = BTreeMap::from([(bridge.central_channel()?, Vec::new())]);
    for binding in threads::list(bridge.engine)?.into_iter().filter(|b| b.is_live) {
        let channel = binding.thread.channel.clone();
        channels.entry(channel).or_default().push(binding.thread);
    }
    let reader = Reader { bridge, slack: bridge.slack.patient(RATE_LIMIT_PATIENCE) };
    let read = |(channel, threads): (&String, &Vec<Thread>)| reader.channel(channel, threads);
    let outcomes: Vec<_> = channels.iter().map(read).collect();
    outcomes.into_iter().sum()
}

struct Reader<'a> {
    bridge: &'a Bridge<'a>,
    slack: Client,
}

impl Reader<'_> {
    /// A root in history names its last reply, so a quiet channel costs one call however many
    /// threads it has.
    fn channel(&self, channel: &str, threads: &[Thread]) -> Answer<usize> {
        let cursor: Option<String> = self.bridge.engine.db().get(CURSORS, channel)?;
        let roots = threads.iter().map(|thread| thread.thread.as_str());
        let oldest = roots.fold(cursor.as_deref().unwrap_or(BEGINNING), Ord::min);
        let (recent, is_whole) = self.survey(channel, oldest, cursor.as_deref())?;
        let mut queued = self.take(channel, channel, cursor, &recent)?;
        for thread in threads.iter().filter(|_| !self.bridge.stop.is_requested()) {
            let key = cursor_key(thread);
            let cursor: Option<String> = self.bridge.engine.db().get(CURSORS, &key)?;
            let root = recent.iter().find(|root| root.ts == thread.thread);
            let is_read = match (root, &cursor) {
                (Some(root), Some(cursor)) => root.latest_reply <= *cursor,
                (Some(_), None) => false,
                (None, _) => is_whole,
            };
            if is_read {
                continue;
            }
            let after = cursor.as_deref().unwrap_or_default();
            match self.slack.replies(channel, &thread.thread, after) {
                Err(failure) if failure.is(&["thread_not_found"]) => {}
                replies => queued += self.take(channel, &key, cursor, &replies?)?,
            }
        }
        Ok(queued)
    }

    /// Top-level messages, oldest first: all after `cursor`, and a few pages more towards
    /// `oldest`. Also says whether they reach that far.
    fn survey(
        &self,
        channel: &str,
        oldest: &str,
        cursor: Option<&str>,
    ) -> Answer<(Vec<Message>, bool)> {
        let (mut messages, mut page, mut old_pages) = (Vec::new(), Page::default(), 0);
        loop {
            page = self.slack.history(channel, oldest, page.next_cursor())?;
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

    /// Queues the messages after `cursor` and moves it, in one commit.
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
        let new = messages.iter().filter(is_new).map(|message| {
            Incoming::Message(Message { channel: channel.to_owned(), ..message.clone() })
        });
        let moved = Entry::new(CURSORS, key, &newest)?;
        queue::add(self.bridge.engine, new, vec![moved])
    }
}
