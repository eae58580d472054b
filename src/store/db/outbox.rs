//! The outbox: comments, reactions, labels and notices that have not left yet.

use rusqlite::Connection;

use super::connection::{Db, Durability};
use super::inbox;
use super::sql::{Sql, all, execute, exists, json_column, optional_column, to_json};
use crate::model::{ItemRef, Outgoing, Result, System, Time};

/// Each has a sender of its own, so that an outage at one delays nothing for another.
#[derive(Clone, Copy, PartialEq)]
pub enum Destination {
    Tracker(System),
    Channels,
}

impl Destination {
    pub const COUNT: usize = System::TRACKERS.len() + 1;

    pub fn all() -> impl Iterator<Item = Self> {
        System::TRACKERS.into_iter().map(Self::Tracker).chain([Self::Channels])
    }

    pub fn of(outgoing: &Outgoing) -> Self {
        outgoing.item().map_or(Self::Channels, |item| Self::Tracker(item.system()))
    }

    pub fn index(self) -> usize {
        Self::all().take_while(|other| *other != self).count()
    }

    /// That of its lock, which a sender of an earlier release may hold during an upgrade.
    pub fn name(self) -> String {
        match self {
            Self::Tracker(System::GitHub) => "outbox-tracker".into(),
            Self::Tracker(other) => format!("outbox-{}", other.name()),
            Self::Channels => "outbox-channels".into(),
        }
    }
}

#[derive(Clone, Debug)]
pub struct OutboxRow {
    pub id: i64,
    pub key: String,
    pub outgoing: Outgoing,
    /// Tries begun so far. After one, a comment may already be on the ticket.
    pub attempts: u32,
    pub accepted_at: Time,
    /// The work item that it moves with, in a cluster.
    pub owner: Option<ItemRef>,
}

/// What is known of a post that was tried before it came to the outbox.
pub struct Retry<'a> {
    pub since: Time,
    pub due_at: Time,
    pub error: &'a str,
}

#[derive(Clone, Debug, Default)]
pub struct OutboxSummary {
    pub pending: u32,
    pub oldest: Option<Time>,
    /// Why the oldest post that has failed did so; empty if none has.
    pub error: String,
}

/// A reaction needs no order; the rest keep theirs by item.
pub(super) fn lane(key: &str, outgoing: &Outgoing) -> String {
    match outgoing {
        Outgoing::Reaction { .. } => key.to_owned(),
        Outgoing::Comment { item, .. } => item.to_string(),
        Outgoing::Status { item } => format!("status:{item}"),
        Outgoing::Labels { item, .. } => format!("labels:{item}"),
        Outgoing::Advance { item, .. } | Outgoing::Finish { item } => format!("stages:{item}"),
        Outgoing::Link { item, .. } => format!("links:{item}"),
        Outgoing::Notice(_) => "channels".to_owned(),
    }
}

/// In a cluster it moves with the work item `owner`, or else with that of its ticket.
pub(super) fn insert(
    connection: &Connection,
    owner: Option<&ItemRef>,
    key: &str,
    outgoing: &Outgoing,
) -> Sql<()> {
    let (lane, ticket) = (lane(key, outgoing), outgoing.item().map(ItemRef::to_string));
    let sql = "SELECT item FROM sessions JOIN held ON lane = item WHERE session = ? AND live";
    let owner = match owner {
        Some(owner) => owner.to_string(),
        None => {
            all(connection, sql, [&ticket], |row| row.get(0))?.pop().or(ticket).unwrap_or_default()
        }
    };
    let sql = "INSERT INTO outbox (key, lane, outgoing, due_at, accepted_at, owner)
               VALUES (?1, ?2, ?3, ?4, ?4, (SELECT lane FROM held WHERE lane = ?5))";
    let now = Time::now();
    let is_wanted = match outgoing {
        Outgoing::Reaction { .. } => true,
        // One that has not been begun will say how things stand by then.
        Outgoing::Status { .. } => {
            let waiting = "SELECT 1 FROM outbox WHERE lane = ? AND attempts = 0";
            all(connection, waiting, [&lane], |_| Ok(()))?.is_empty()
        }
        _ => inbox::see_in(connection, &owner, &seen_as(key), now)?,
    };
    if is_wanted {
        execute(connection, sql, (key, lane, to_json(outgoing)?, now.millis(), owner))?;
    }
    Ok(())
}

fn seen_as(key: &str) -> String {
    format!("outbox:{key}")
}

/// Only a comment is worth a flush.
pub(super) fn durability(outgoing: &Outgoing) -> Durability {
    match outgoing {
        Outgoing::Comment { .. } => Durability::Disk,
        _ => Durability::Process,
    }
}

impl Db {
    /// Stores `outgoing` unless `key` was posted before.
    pub fn post(&self, key: &str, outgoing: &Outgoing) -> Result<()> {
        self.write(durability(outgoing), |transaction| insert(transaction, None, key, outgoing))
    }

    /// Takes over a post that may have arrived already, so that its sender looks for it first.
    pub fn post_again(&self, key: &str, outgoing: &Outgoing, retry: &Retry) -> Result<()> {
        let sql = "UPDATE outbox SET attempts = max(attempts, 1), accepted_at = ?, due_at = ?,
                   error = ? WHERE key = ?";
        let parameters = (retry.since.millis(), retry.due_at.millis(), retry.error, key);
        self.write(durability(outgoing), |transaction| {
            insert(transaction, None, key, outgoing)?;
            execute(transaction, sql, parameters).map(drop)
        })
    }

    /// Whether anything has been given to the outbox under this key.
    pub fn has_posted(&self, key: &str) -> Result<bool> {
        self.has_seen(&seen_as(key))
    }

    pub fn is_waiting_to_post(&self, key: &str) -> Result<bool> {
        let sql = "SELECT 1 FROM outbox WHERE key = ?";
        self.read(|connection| exists(connection, sql, [key]))
    }

    /// Makes the item's comments that have failed due now, and says whether there are any.
    pub fn hurry_failed_comments(&self, item: &ItemRef) -> Result<bool> {
        let sql = "UPDATE outbox SET due_at = ? WHERE lane = ? AND error <> ''";
        let parameters = (Time::now().millis(), item.to_string());
        Ok(self.change(sql, parameters)? > 0)
    }

    /// The item's comments that have yet to be posted.
    pub fn waiting_comments(&self, item: &ItemRef) -> Result<Vec<Outgoing>> {
        let sql = "SELECT outgoing FROM outbox WHERE lane = ?";
        self.read(|connection| all(connection, sql, [item.to_string()], |row| json_column(row, 0)))
    }

    /// The post to send next: first in its lane and due, with reactions and statuses last, and
    /// last among those the ones of queued items. Those of a cluster's items wait unless this member
    /// `has_lease`, and hold up no other meanwhile.
    pub fn next_post(
        &self,
        to: Destination,
        now: Time,
        has_lease: bool,
    ) -> Result<Option<OutboxRow>> {
        // A query for each rank, since one that sorted would read a long outbox whole for each post.
        let is_courtesy = "(lane = key OR lane LIKE 'status:%')";
        let is_not_queued = "NOT EXISTS (
            SELECT 1 FROM inbox WHERE inbox.lane = this.outgoing ->> 'item'
            AND state <> 'done' AND state = 'waiting')";
        let sql = |rank: &str| {
            format!(
                "WITH ours AS NOT MATERIALIZED (
                     SELECT * FROM outbox WHERE owner IS NULL
                     OR (?3 AND EXISTS (SELECT 1 FROM at_work WHERE at_work.lane = owner))
                 ) SELECT id, key, outgoing, attempts, accepted_at, owner FROM ours AS this
                 WHERE {rank} AND due_at <= ?1
                 AND coalesce(outgoing ->> 'item', 'channels:') LIKE ?2 || ':%'
                 AND NOT EXISTS (SELECT 1 FROM ours WHERE lane = this.lane AND id < this.id)
                 ORDER BY id LIMIT 1"
            )
        };
        let each = |row: &rusqlite::Row| {
            Ok(OutboxRow {
                id: row.get(0)?,
                key: row.get(1)?,
                outgoing: json_column(row, 2)?,
                attempts: row.get(3)?,
                accepted_at: Time::from_millis(row.get(4)?),
                owner: optional_column(row, 5)?,
            })
        };
        let system = if let Destination::Tracker(system) = to { system.name() } else { "channels" };
        self.read(|connection| {
            for rank in [&format!("NOT {is_courtesy}"), is_not_queued, "TRUE"] {
                let found = all(connection, &sql(rank), (now.millis(), system, has_lease), each)?;
                if let Some(post) = found.into_iter().next() {
                    return Ok(Some(post));
                }
            }
            Ok(None)
        })
    }

    /// Counts a try before it is made, so that a crash during it is known to have been one.
    pub fn begin_post(&self, post: &OutboxRow) -> Result<()> {
        let durability = durability(&post.outgoing);
        let sql = "UPDATE outbox SET attempts = attempts + 1 WHERE id = ?";
        self.write(durability, |transaction| execute(transaction, sql, [post.id]).map(drop))
    }

    pub fn postpone_post(&self, post: &OutboxRow, until: Time, error: &str) -> Result<()> {
        let sql = "UPDATE outbox SET due_at = ?, error = ? WHERE id = ?";
        let parameters = (until.millis(), error, post.id);
        self.change(sql, parameters).map(drop)
    }

    pub fn remove_post(&self, post: &OutboxRow) -> Result<()> {
        let sql = "DELETE FROM outbox WHERE id = ?";
        self.change(sql, [post.id]).map(drop)
    }

    /// What waits, leaving out reactions, which are a courtesy.
    pub fn outbox_summary(&self) -> Result<OutboxSummary> {
        let sql = "SELECT count(*), min(accepted_at),
                   (SELECT error FROM outbox WHERE lane <> key AND error <> '' ORDER BY id LIMIT 1)
                   FROM outbox WHERE lane <> key";
        let each = |row: &rusqlite::Row| {
            Ok(OutboxSummary {
                pending: row.get(0)?,
                oldest: row.get::<_, Option<i64>>(1)?.map(Time::from_millis),
                error: row.get::<_, Option<String>>(2)?.unwrap_or_default(),
            })
        };
        Ok(self.read(|connection| all(connection, sql, [], each))?.pop().unwrap_or_default())
    }
}
