//! What Slack sent, kept from before the ack until it has taken effect.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::adapter::{Slack, is_own_bot};
use super::wire::{Frame, Incoming, Message, time_of};
use super::{cursors, split};
use crate::model::{Context, Event, Observation, Result, Time, short_age};
use crate::store::Store;
use crate::store::db::Entry;

const WAITING: &str = "slack.waiting";
/// Keys that were dealt with, each with when.
const HANDLED: &str = "slack.handled";
const HANDLED_KEPT: Duration = Duration::from_secs(30 * 86_400);
/// After this long, something that still waits is worth the operator's attention.
const OVERDUE: Duration = Duration::from_secs(60);

/// A message, press or command in the queue.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Received {
    pub incoming: Incoming,
    /// When it happened, in milliseconds.
    millis: i64,
    /// Tries begun so far.
    pub attempts: u32,
    pub due_at: Time,
    pub error: String,
    /// Its sender has heard that it is being retried.
    #[serde(default)]
    pub is_told_to_wait: bool,
}

impl Received {
    fn new(mut incoming: Incoming) -> Self {
        let at = match &mut incoming {
            Incoming::Message(message) => {
                // The others repeat its text.
                message.blocks.retain(|block| block["type"] == "table");
                time_of(&message.ts)
            }
            Incoming::Press(press) => time_of(&press.ts),
            Incoming::Edit(edit) => time_of(&edit.ts),
            Incoming::Slash(_) => None,
        };
        Self {
            incoming,
            millis: at.unwrap_or_else(Time::now).millis(),
            attempts: 0,
            due_at: Time::default(),
            error: String::new(),
            is_told_to_wait: false,
        }
    }

    pub fn at(&self) -> Time {
        Time::from_millis(self.millis)
    }

    /// The same by whichever route, retry or restart it came.
    pub fn key(&self) -> String {
        match &self.incoming {
            Incoming::Message(message) => key_of(message),
            Incoming::Edit(edit) => format!("{}:edited:{}", key_of(&edit.before), edit.ts),
            Incoming::Press(press) => {
                let Message { channel, ts, .. } = &press.message;
                format!("slack:{channel}:{ts}:{}:{}", press.user, press.ts)
            }
            Incoming::Slash(slash) => format!("slack:command:{}", slash.trigger_id),
        }
    }

    /// The message that it is or belongs to.
    pub fn message(&self) -> Option<&Message> {
        match &self.incoming {
            Incoming::Message(message) => Some(message),
            Incoming::Press(press) => Some(&press.message),
            Incoming::Edit(edit) => Some(&edit.before),
            Incoming::Slash(_) => None,
        }
    }

    /// Itself, if it is a message: of all that comes in, history has only those.
    pub fn as_message(&self) -> Option<&Message> {
        self.message().filter(|_| matches!(self.incoming, Incoming::Message(_)))
    }

    pub fn member(&self) -> &str {
        match &self.incoming {
            Incoming::Message(message) => &message.user,
            Incoming::Press(press) => &press.user,
            Incoming::Edit(edit) => &edit.before.user,
            Incoming::Slash(slash) => &slash.user_id,
        }
    }
}

pub fn key_of(Message { channel, ts, .. }: &Message) -> String {
    format!("slack:{channel}:{ts}")
}

/// Commits what came over the socket, and says whether there is new work. Calls nothing outside,
/// so that the ack is never late.
pub fn receive(store: &Store, frame: &Frame) -> Result<bool> {
    // Sending it again would not make it readable.
    let read = frame.incoming().context(|| format!("read a {} payload", frame.kind));
    let malformed = || Event::warning("channel.dropped").with("reason", "malformed");
    let Some(incoming) = store.report(read, malformed).flatten() else {
        return Ok(false);
    };
    if let Incoming::Message(message) = &incoming
        && message.bot_id.is_some()
    {
        split::note_echo(store, &message.text)?;
    }
    Ok(add(store, [incoming], Vec::new())? > 0)
}

/// Stores what is new and could be meant for the-loop, together with `entries`. Returns how many.
pub(super) fn add(
    store: &Store,
    all: impl IntoIterator<Item = Incoming>,
    mut entries: Vec<Entry>,
) -> Result<usize> {
    let mut added = 0;
    for received in all.into_iter().filter(may_concern_us).map(Received::new) {
        let key = received.key();
        let is_own_post = matches!(&received.incoming, Incoming::Message(m) if m.bot_id.is_some())
            && is_own_bot(store, received.member())?;
        if !is_own_post && !is_waiting(store, &key)? && !is_handled(store, &received)? {
            entries.push(Entry::new(WAITING, key, &received)?);
            added += 1;
        }
    }
    if !entries.is_empty() {
        store.accept(&[], &entries)?;
    }
    Ok(added)
}

/// A channel's ordinary chatter is never stored.
fn may_concern_us(incoming: &Incoming) -> bool {
    let message = match incoming {
        Incoming::Message(message) => message,
        Incoming::Edit(edit) if edit.before.bot_id.is_none() => &edit.before,
        Incoming::Edit(_) => return false,
        Incoming::Press(_) | Incoming::Slash(_) => return true,
    };
    let is_direct = message.channel.starts_with('D');
    message.is_said() && (message.is_reply() || is_direct || message.text.contains("<@"))
}

/// Oldest first.
pub fn waiting(store: &Store) -> Result<Vec<Received>> {
    let stored = store.db().scan::<Received>(WAITING)?;
    let mut waiting: Vec<Received> = stored.into_iter().map(|(_, received)| received).collect();
    waiting.sort_by_key(|received| received.millis);
    Ok(waiting)
}

pub fn save(store: &Store, received: &Received) -> Result<()> {
    store.db().put(WAITING, &received.key(), received)
}

pub fn is_waiting(store: &Store, key: &str) -> Result<bool> {
    Ok(store.db().get::<Received>(WAITING, key)?.is_some())
}

pub fn is_handled(store: &Store, received: &Received) -> Result<bool> {
    match received.as_message() {
        Some(message) => was_heard(store, message),
        None => is_marked(store, &received.key()),
    }
}

/// Whether the message has been handled here or, lately, by another member of a cluster.
pub fn was_heard(store: &Store, message: &Message) -> Result<bool> {
    Ok(is_marked(store, &key_of(message))? || cursors::is_listed(store, message)?)
}

fn is_marked(store: &Store, key: &str) -> Result<bool> {
    Ok(store.db().get::<Time>(HANDLED, key)?.is_some())
}

pub fn mark_handled(slack: &Slack, received: &Received) -> Result<()> {
    if let Some(message) = received.as_message().filter(|_| slack.config.cluster.is_on()) {
        cursors::list(slack.store(), message)?;
    }
    slack.store().db().put(HANDLED, &received.key(), &Time::now())
}

pub fn remove(store: &Store, received: &Received) -> Result<()> {
    store.db().delete(WAITING, &received.key())
}

/// By then the cursors are far past them, and Slack has long stopped retrying.
pub fn prune(store: &Store) -> Result<()> {
    let handled = store.db().scan::<Time>(HANDLED)?;
    let is_old = |(_, at): &&(String, Time)| Time::now().since(*at) > HANDLED_KEPT;
    let mut old = handled.iter().filter(is_old);
    old.try_for_each(|(key, _)| store.db().delete(HANDLED, key))
}

pub(super) fn observation(store: &Store) -> Result<Option<Observation>> {
    let waiting = waiting(store)?;
    let age = |received: &Received| Time::now().since(received.at());
    let mut stuck = waiting.iter();
    // One that waits for its thread is due again and again, and has no error.
    let is_left = |it: &Received| Time::now().since(it.at().max(it.due_at)) > OVERDUE;
    let first = stuck.find(|received| !received.error.is_empty() || is_left(received));
    Ok(first.map(|first| {
        let (why, fix) = match first.error.as_str() {
            "" => ("nothing has handled them", "run `the-loop start`"),
            error => (error, "they are retried; mend what the error names"),
        };
        let (count, age) = (waiting.len(), short_age(age(first)));
        let detail = format!("{count} Slack message(s) waiting, oldest {age} ago ({why})");
        Observation::new("slack-inbound-waiting", "slack", detail, fix)
    }))
}
