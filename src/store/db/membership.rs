//! This machine's place in a cluster, and what it knows of the other members.

use rusqlite::Connection;
use serde::{Deserialize, Serialize};

use super::connection::{Db, Durability};
use super::entries::{self, Entry};
use super::inbox;
use super::relay::Relayed;
use super::sql::{Sql, all, execute, exists, json_column, to_json};
use crate::model::cluster::{Addressed, Member};
use crate::model::{Result, Time};

/// The space of all that is forgotten with the cluster.
pub const CLUSTER: &str = "cluster-1";
const MEMBERS: &str = "cluster-members-1";
const IDENTITY: &str = "identity";
const TERM: &str = "term";

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct KnownMember {
    pub member: Member,
    pub revision: u64,
    /// When this machine heard of that revision.
    pub heard_at: Time,
}

impl Db {
    /// By name, this one included.
    pub fn members(&self) -> Result<Vec<KnownMember>> {
        Ok(self.scan(MEMBERS)?.into_iter().map(|(_, known)| known).collect())
    }

    pub fn member(&self, name: &str) -> Result<Option<KnownMember>> {
        self.get(MEMBERS, name)
    }

    pub fn note_member(&self, known: &KnownMember, cursor: &Entry) -> Result<()> {
        self.write(Durability::Process, |transaction| {
            cursor.store(transaction)?;
            entries::put(transaction, MEMBERS, &known.member.name, &to_json(known)?)
        })
    }

    /// Stores an entry that another member has shared, unless one of ours is still to be relayed.
    pub fn note_shared(&self, space: &str, key: &str, value: &str) -> Result<()> {
        self.write(Durability::Process, |transaction| {
            let ours = "SELECT 1 FROM relay WHERE name = ? || ' ' || ?";
            if exists(transaction, ours, (space, key))? {
                Ok(())
            } else {
                entries::put(transaction, space, key, value)
            }
        })
    }

    /// 0 before it has ever joined.
    pub fn term(&self) -> Result<u64> {
        Ok(self.get(CLUSTER, TERM)?.unwrap_or(0))
    }

    /// From now on no lane is at work until its record has been written in this term.
    pub fn begin_term(&self, term: u64) -> Result<()> {
        self.write(Durability::Disk, |transaction| {
            entries::put(transaction, CLUSTER, TERM, &term.to_string())?;
            // An idle lane is written when something happens in it.
            let sql = "UPDATE held SET changes = changes + 1
                       WHERE lane IN (SELECT lane FROM mirror WHERE is_busy)";
            execute(transaction, sql, []).map(drop)
        })
    }

    /// What was learnt in another cluster, or under another name, is forgotten. Says whether there
    /// was any. The lanes stay, to be claimed anew.
    pub fn enter_cluster(&self, identity: &str) -> Result<bool> {
        let known = self.get::<String>(CLUSTER, IDENTITY)?;
        if known.as_deref() == Some(identity) {
            return Ok(false);
        }
        self.write(Durability::Disk, |transaction| {
            forget_cluster(transaction)?;
            let sql = "UPDATE held SET revision = 0, term = 0, through = 0, changes = changes + 1";
            execute(transaction, sql, [])?;
            entries::put(transaction, CLUSTER, IDENTITY, &to_json(&identity)?)
        })?;
        Ok(known.is_some())
    }

    /// Whether anything is left from a cluster.
    pub fn was_in_cluster(&self) -> Result<bool> {
        Ok(self.get::<String>(CLUSTER, IDENTITY)?.is_some() || self.relay_backlog()?.0 > 0)
    }

    /// The lanes that are here are this machine's own again, and so is what was not relayed.
    pub fn leave_cluster(&self) -> Result<()> {
        self.write(Durability::Disk, |transaction| {
            forget_cluster(transaction)?;
            let sql = "SELECT body FROM relay ORDER BY id";
            for relayed in all(transaction, sql, [], |row| json_column(row, 0))? {
                if let Relayed::Activity(addressed) = relayed {
                    let Addressed { lane, key, activity } = *addressed;
                    inbox::insert_once(transaction, &lane.into(), &key, &activity)?;
                }
            }
            transaction.execute_batch(
                "DELETE FROM relay; DELETE FROM held; DELETE FROM held_keys;
                 UPDATE outbox SET owner = NULL",
            )
        })
    }
}

fn forget_cluster(connection: &Connection) -> Sql<()> {
    execute(connection, "DELETE FROM entries WHERE space IN (?, ?)", [CLUSTER, MEMBERS])?;
    connection.execute_batch(
        "DELETE FROM mirror; DELETE FROM mirror_sessions; DELETE FROM mirror_awaited",
    )
}
