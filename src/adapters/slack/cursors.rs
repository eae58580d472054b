//! How far each channel and thread has been read.
//!
//! In a cluster every member has these, so that the next reader goes on from there. The queue is
//! not shared, so a cursor then never passes a message that waits in it. What has been handled
//! ahead of a cursor, as all that the socket brings is, is listed beside it.

use std::collections::BTreeSet;

use super::adapter::Slack;
use super::wire::Message;
use crate::model::{Result, Thread};
use crate::store::Store;
use crate::store::db::{CLUSTER, Entry};

const CURSORS: &str = "slack.cursors";
/// By the cursor's key: the `ts` of messages that any member has handled.
const HANDLED: &str = "slack.handled-lately-1";
/// This member's last word on that, which the cluster's echo of an earlier one can't undo.
const HANDLED_HERE: &str = "slack.handled-lately-here-1";
/// So many are listed at least, for what Slack sends again, and at most.
const LISTED: (usize, usize) = (20, 1000);
const ARE_SHARED: &str = "slack-cursors-shared";

/// A channel's key is its id.
pub(super) fn thread_key(channel: &str, root: &str) -> String {
    format!("{channel}:{root}")
}

fn key_of(message: &Message) -> String {
    match message.is_reply() {
        true => thread_key(&message.channel, message.root()),
        false => message.channel.clone(),
    }
}

pub(super) fn get(store: &Store, key: &str) -> Result<Option<String>> {
    store.db().get(CURSORS, key)
}

pub(super) fn entry(slack: &Slack, key: &str, ts: &str) -> Result<Entry> {
    let entry = Entry::new(CURSORS, key, &ts)?;
    Ok(if slack.config.cluster.is_on() { entry.shared() } else { entry })
}

/// Makes the first read of a new thread take all of it.
pub(super) fn begin_at_root(slack: &Slack, Thread { channel, root, .. }: &Thread) -> Result<()> {
    slack.store().db().put_entry(&entry(slack, &thread_key(channel, root), root)?)
}

/// Whether a read of history covers the place where it was said.
pub fn covers(store: &Store, message: &Message) -> Result<bool> {
    Ok(get(store, &key_of(message))?.is_some())
}

/// Gives a cluster, once, the cursors from before this machine joined it.
pub fn share_earlier(slack: &Slack) -> Result<()> {
    let db = slack.store().db();
    if db.get::<bool>(CLUSTER, ARE_SHARED)?.is_some() {
        return Ok(());
    }
    let shared = |(key, ts): &(String, String)| entry(slack, key, ts);
    let mut entries = db.scan(CURSORS)?.iter().map(shared).collect::<Result<Vec<_>>>()?;
    entries.push(Entry::new(CLUSTER, ARE_SHARED, &true)?);
    db.accept(&[], &entries).map(drop)
}

/// Whether any member of a cluster has handled it lately.
pub(super) fn is_listed(store: &Store, message: &Message) -> Result<bool> {
    Ok(listed(store, HANDLED, &key_of(message))?.contains(&message.ts))
}

/// Tells the cluster that it has been handled. The caller holds the lock on the queue.
pub(super) fn list(store: &Store, message: &Message) -> Result<()> {
    let key = &key_of(message);
    let Some(cursor) = get(store, key)? else { return Ok(()) };
    let mut all = &listed(store, HANDLED, key)? | &listed(store, HANDLED_HERE, key)?;
    all.insert(message.ts.clone());
    let kept = all.iter().filter(|ts| **ts > cursor).count().clamp(LISTED.0, LISTED.1);
    let latest = BTreeSet::from_iter(all.iter().rev().take(kept));
    store.db().put(HANDLED_HERE, key, &latest)?;
    store.db().put_entry(&Entry::new(HANDLED, key, &latest)?.shared())
}

fn listed(store: &Store, space: &str, key: &str) -> Result<BTreeSet<String>> {
    Ok(store.db().get(space, key)?.unwrap_or_default())
}
