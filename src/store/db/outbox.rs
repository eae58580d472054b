//! The outbox: comments, reactions, labels and notices that have not left yet.

use super::{Db, Durability, all, execute, inbox, json_column, to_json};
use crate::model::{Outgoing, Result, Time};

/// Each has a courier of its own, so that an outage at one delays nothing for the other.
#[derive(Clone, Copy, PartialEq)]
pub enum Destination {
    GitHub,
    Channels,
}

impl Destination {
    pub const ALL: [Self; 2] = [Self::GitHub, Self::Channels];

    pub fn of(outgoing: &Outgoing) -> Self {
        if matches!(outgoing, Outgoing::Notice(_)) { Self::Channels } else { Self::GitHub }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::GitHub => "outbox-github",
            Self::Channels => "outbox-channels",
        }
    }
}

#[derive(Clone, Debug)]
pub struct Parcel {
    pub id: i64,
    pub key: String,
    pub outgoing: Outgoing,
    /// Tries begun so far. After one, a comment may already be on the ticket.
    pub attempts: u32,
    pub accepted_at: Time,
}

#[derive(Clone, Debug, Default)]
pub struct OutboxSummary {
    pub pending: u32,
    pub oldest: Option<Time>,
    /// Why the oldest parcel that has failed did so; empty if none has.
    pub error: String,
}

impl Db {
    /// Stores `outgoing` unless `key` was posted before.
    pub fn post(&self, key: &str, outgoing: &Outgoing) -> Result<()> {
        // A reaction needs neither an order nor a flush; the rest keep their order by item.
        let (lane, durability) = match outgoing {
            Outgoing::Reaction { .. } => (key.to_owned(), Durability::Process),
            Outgoing::Comment { item, .. } => (item.to_string(), Durability::Disk),
            Outgoing::Labels { item, .. } => (format!("labels:{item}"), Durability::Process),
            Outgoing::Notice(_) => ("channels".to_owned(), Durability::Process),
        };
        let sql = "INSERT INTO outbox (key, lane, outgoing, due_at, accepted_at) VALUES (?1, ?2, ?3, ?4, ?4)";
        self.write(durability, |transaction| {
            let now = Time::now();
            let is_chatter = matches!(outgoing, Outgoing::Reaction { .. });
            if is_chatter || inbox::see(transaction, &format!("outbox:{key}"), now)? {
                execute(transaction, sql, (key, lane, to_json(outgoing)?, now.millis()))?;
            }
            Ok(())
        })
    }

    /// The parcel to send next: first in its lane and due, with reactions after everything else.
    pub fn next_parcel(&self, to: Destination, now: Time) -> Result<Option<Parcel>> {
        let sql = "SELECT id, key, outgoing, attempts, accepted_at FROM outbox AS this
                   WHERE due_at <= ? AND (lane = 'channels') = ?
                   AND NOT EXISTS (SELECT 1 FROM outbox WHERE lane = this.lane AND id < this.id)
                   ORDER BY lane = key, id LIMIT 1";
        let each = |row: &rusqlite::Row| {
            Ok(Parcel {
                id: row.get(0)?,
                key: row.get(1)?,
                outgoing: json_column(row, 2)?,
                attempts: row.get(3)?,
                accepted_at: Time::from_millis(row.get(4)?),
            })
        };
        Ok(self
            .read(|connection| {
                all(connection, sql, (now.millis(), to == Destination::Channels), each)
            })?
            .pop())
    }

    /// Counts a try before it is made, so that a crash during it is known to have been one.
    pub fn begin_parcel(&self, parcel: &Parcel) -> Result<()> {
        let is_comment = matches!(parcel.outgoing, Outgoing::Comment { .. });
        let durability = if is_comment { Durability::Disk } else { Durability::Process };
        let sql = "UPDATE outbox SET attempts = attempts + 1 WHERE id = ?";
        self.write(durability, |transaction| execute(transaction, sql, [parcel.id]).map(drop))
    }

    pub fn postpone_parcel(&self, parcel: &Parcel, until: Time, error: &str) -> Result<()> {
        let sql = "UPDATE outbox SET due_at = ?, error = ? WHERE id = ?";
        let parameters = (until.millis(), error, parcel.id);
        self.write(Durability::Process, |transaction| {
            execute(transaction, sql, parameters).map(drop)
        })
    }

    pub fn remove_parcel(&self, parcel: &Parcel) -> Result<()> {
        let sql = "DELETE FROM outbox WHERE id = ?";
        self.write(Durability::Process, |transaction| {
            execute(transaction, sql, [parcel.id]).map(drop)
        })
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
