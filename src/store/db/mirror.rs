//! This member's copy of every item's record in the cluster.

use rusqlite::Connection;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::carried::Carried;
use super::connection::{Db, Durability};
use super::entries::{self, Entry};
use super::held::{self, Held, Holding};
use super::items::ItemRow;
use super::sql::{Sql, all, count_column, execute, json_column, parsed_column, to_json};
use super::usage::{USED_ELSEWHERE, UsedByMember};
use crate::model::cluster::Claim;
use crate::model::{ItemRef, Outcome, Result, RowState};

/// An item's claim, at one revision of its record.
#[derive(Clone, Debug)]
pub struct Taken {
    pub lane: ItemRef,
    pub revision: u64,
    pub claim: Claim,
}

/// How far one row has come on another member.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Mail {
    /// That of its activity.
    pub key: String,
    pub state: RowState,
    pub outcome: Outcome,
}

/// An item of another member, as its owner last saved it.
pub struct Elsewhere<T> {
    pub item: T,
    pub claim: Claim,
    /// Its unfinished rows and some of the last, oldest first.
    pub mail: Vec<Mail>,
}

/// A record, and what it changes here.
pub struct Mirrored<'a> {
    pub taken: Taken,
    /// Whether it names this member.
    pub is_ours: bool,
    /// Whether it knows nothing of an item that is live here, as after NATS has lost its data.
    pub is_overruled: bool,
    pub item: Option<ItemRow>,
    pub carried: &'a Carried,
    pub used_elsewhere: UsedByMember,
    /// How the lane is to be held from now on, if it is ours and not held yet.
    pub arrival: Option<Held>,
}

/// The busy items that one member has claimed in one term.
#[derive(Clone, Debug, Default)]
pub struct Load {
    /// `None` for those that have been handed over, and not taken yet.
    pub owner: Option<String>,
    pub term: u64,
    pub busy: u64,
    /// Of those: with an agent at work or something on its way to one, and waiting for a first place.
    pub active: u64,
    pub queued: u64,
}

const SELECT: &str = "SELECT lane, revision, claim FROM mirror";

impl Db {
    /// Stores a record together with `cursor`, and says whether the lane has arrived with it.
    pub fn mirror(&self, record: &Mirrored, cursor: &Entry) -> Result<bool> {
        self.write(Durability::Process, |transaction| {
            cursor.store(transaction)?;
            let Taken { lane, revision, claim } = &record.taken;
            let held = held::get(transaction, lane)?;
            let is_here = record.is_ours && held.as_ref().is_some_and(|it| !it.stage.is_gone());
            record.store(transaction, is_here)?;
            match (held, &record.arrival) {
                (Some(held), _) if held.revision >= *revision || held.stage.is_gone() => {}
                // A write of ours whose answer was lost, unless this database has gone back in time.
                (Some(held), _)
                    if (record.is_ours && claim.through <= held.through)
                        || (record.is_overruled && held.term == 0) =>
                {
                    let sql = "UPDATE held SET revision = ?, digest = '', changes = changes + 1
                               WHERE lane = ?";
                    execute(transaction, sql, (revision.cast_signed(), lane.to_string()))?;
                }
                (Some(held), _) => {
                    held::advance(transaction, lane, held.stage, Holding::Lost, None)?;
                }
                (None, Some(arrival)) => {
                    held::insert(transaction, arrival)?;
                    return record.carried.store(transaction, lane).map(|()| true);
                }
                (None, None) => {}
            }
            Ok(false)
        })
    }

    pub fn claim_of(&self, lane: &ItemRef) -> Result<Option<Taken>> {
        let sql = format!("{SELECT} WHERE lane = ?");
        Ok(self.read(|connection| all(connection, &sql, [lane.to_string()], read_taken))?.pop())
    }

    /// The busy items of one owner, or those that have none.
    pub fn busy_claims(&self, owner: Option<&str>) -> Result<Vec<Taken>> {
        let sql = format!("{SELECT} WHERE is_busy AND owner IS ? ORDER BY lane");
        self.read(|connection| all(connection, &sql, [owner], read_taken))
    }

    /// The busy items whose records name this member, and that are not here.
    pub fn mislaid_claims(&self, member: &str) -> Result<Vec<Taken>> {
        let sql =
            format!("{SELECT} WHERE is_busy AND owner = ? AND lane NOT IN (SELECT lane FROM held)");
        self.read(|connection| all(connection, &sql, [member], read_taken))
    }

    /// The items that wait for their first place, and are not at work here.
    pub fn in_line_elsewhere(&self) -> Result<Vec<Taken>> {
        let sql = format!(
            "{SELECT} WHERE in_line AND NOT EXISTS (SELECT 1 FROM held WHERE held.lane = mirror.lane AND stage <> 'arriving')"
        );
        self.read(|connection| all(connection, &sql, [], read_taken))
    }

    pub fn loads(&self) -> Result<Vec<Load>> {
        let sql =
            "SELECT owner, claim ->> 'term', count(*), sum(claim ->> 'isActive'), sum(in_line)
                   FROM mirror WHERE is_busy GROUP BY 1, 2";
        let each = |row: &rusqlite::Row| {
            Ok(Load {
                owner: row.get(0)?,
                term: count_column(row, 1)?,
                busy: count_column(row, 2)?,
                active: count_column(row, 3)?,
                queued: count_column(row, 4)?,
            })
        };
        self.read(|connection| all(connection, sql, [], each))
    }

    pub fn item_elsewhere<T: DeserializeOwned>(
        &self,
        id: &ItemRef,
    ) -> Result<Option<Elsewhere<T>>> {
        let sql = "SELECT item, claim, mail FROM mirror WHERE lane = ? AND item IS NOT NULL";
        Ok(self.read(|connection| all(connection, sql, [id.to_string()], read_elsewhere))?.pop())
    }

    /// Those that have any of these marks, and no value here.
    pub fn marked_elsewhere<T: DeserializeOwned>(&self, marks: u32) -> Result<Vec<Elsewhere<T>>> {
        let sql = "SELECT item, claim, mail FROM mirror INDEXED BY mirror_marks
                   WHERE item IS NOT NULL AND marks & ? <> 0
                   AND NOT EXISTS (SELECT 1 FROM items WHERE items.item = lane)";
        self.read(|connection| all(connection, sql, [marks], read_elsewhere))
    }

    /// Empty for a lane that is at work here.
    pub fn mail_elsewhere(&self, lane: &ItemRef) -> Result<Vec<Mail>> {
        let sql = "SELECT mail FROM mirror WHERE lane = ? AND mail IS NOT NULL";
        let found = self.read(|it| all(it, sql, [lane.to_string()], |row| json_column(row, 0)));
        Ok(found?.pop().unwrap_or_default())
    }
}

impl Mirrored<'_> {
    fn store(&self, connection: &Connection, is_here: bool) -> Sql<()> {
        let (Taken { lane, revision, claim }, name) = (&self.taken, &self.taken.lane.to_string());
        let item = self.item.as_ref().filter(|_| !is_here);
        let mail = self.carried.rows.iter().map(|row| Mail {
            key: row.activity.key.clone(),
            state: row.state,
            outcome: row.outcome.clone(),
        });
        let mail = (!is_here).then(|| to_json(&Vec::from_iter(mail))).transpose()?;
        let Claim { owner, is_busy, marks, spot, .. } = claim;
        let (revision, value) = (revision.cast_signed(), item.map(|item| &item.value));
        let sql = "INSERT OR REPLACE INTO mirror VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)";
        let claim = to_json(claim)?;
        execute(
            connection,
            sql,
            (name, revision, owner, is_busy, spot.is_some(), marks, claim, value, mail),
        )?;
        if !self.used_elsewhere.is_empty() {
            entries::put(connection, USED_ELSEWHERE, &lane.key(), &to_json(&self.used_elsewhere)?)?;
        }
        execute(connection, "DELETE FROM mirror_sessions WHERE item = ?", [name])?;
        execute(connection, "DELETE FROM mirror_awaited WHERE item = ?", [name])?;
        let Some(ItemRow { sessions, queue, .. }) = item else { return Ok(()) };
        for link in sessions {
            let sql = "INSERT OR IGNORE INTO mirror_sessions VALUES (?, ?, ?)";
            execute(connection, sql, (name, link.session.to_string(), link.live))?;
        }
        for ticket in queue.blockers.iter().chain(&queue.watched) {
            let awaited = (name, ticket.to_string(), queue.blockers.contains(ticket));
            execute(connection, "INSERT OR IGNORE INTO mirror_awaited VALUES (?, ?, ?)", awaited)?;
        }
        Ok(())
    }
}

fn read_taken(row: &rusqlite::Row) -> Sql<Taken> {
    let (lane, revision) = (parsed_column(row, 0)?, count_column(row, 1)?);
    Ok(Taken { lane, revision, claim: json_column(row, 2)? })
}

fn read_elsewhere<T: DeserializeOwned>(row: &rusqlite::Row) -> Sql<Elsewhere<T>> {
    let (item, claim) = (json_column(row, 0)?, json_column(row, 1)?);
    Ok(Elsewhere { item, claim, mail: json_column(row, 2)? })
}
