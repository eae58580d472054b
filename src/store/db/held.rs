//! The lanes that this member of a cluster owns, and how far their records in NATS are behind.

use rusqlite::Connection;

use super::connection::{Db, Durability};
use super::inbox;
use super::sql::{Sql, all, count_column, execute, exists, parsed_column, unreadable};
use crate::model::cluster::Addressed;
use crate::model::{ItemRef, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Holding {
    /// Its rows are here, and its item is not yet.
    Arriving,
    Working,
    /// Its agents are being ended and their work packed, for a drain.
    Packing,
    /// All that is left is to tell the others.
    Packed,
    /// It is another member's, with its work.
    HandedOver,
    /// It is another member's, and any work that is here stays here.
    Lost,
}

impl Holding {
    const ALL: [Self; 6] =
        [Self::Arriving, Self::Working, Self::Packing, Self::Packed, Self::HandedOver, Self::Lost];

    fn name(self) -> &'static str {
        match self {
            Self::Arriving => "arriving",
            Self::Working => "working",
            Self::Packing => "packing",
            Self::Packed => "packed",
            Self::HandedOver => "handed-over",
            Self::Lost => "lost",
        }
    }

    pub fn is_gone(self) -> bool {
        matches!(self, Self::HandedOver | Self::Lost)
    }
}

#[derive(Clone, Debug)]
pub struct Held {
    pub lane: ItemRef,
    pub stage: Holding,
    pub revision: u64,
    pub term: u64,
    /// Empty if the next save is to be made even if nothing has changed.
    pub digest: String,
    pub through: u64,
    pub changes: u64,
    pub saved: u64,
    /// As JSON.
    pub notes: String,
}

impl Held {
    /// One that has no record.
    pub fn new(lane: &ItemRef, stage: Holding, notes: String) -> Self {
        let (revision, term, digest, through, changes, saved) = Default::default();
        Self { lane: lane.clone(), stage, revision, term, digest, through, changes, saved, notes }
    }
}

const SELECT: &str =
    "SELECT lane, stage, revision, term, digest, through, changes, saved, notes FROM held";

pub(super) fn get(connection: &Connection, lane: &ItemRef) -> Sql<Option<Held>> {
    Ok(all(connection, &format!("{SELECT} WHERE lane = ?"), [lane.to_string()], read_held)?.pop())
}

pub(super) fn insert(connection: &Connection, held: &Held) -> Sql<()> {
    let sql =
        "INSERT INTO held (lane, stage, revision, term, through, notes) VALUES (?, ?, ?, ?, ?, ?)";
    let [revision, term, through] = [held.revision, held.term, held.through].map(u64::cast_signed);
    let (lane, stage) = (held.lane.to_string(), held.stage.name());
    execute(connection, sql, (lane, stage, revision, term, through, &held.notes)).map(drop)
}

/// Says whether it was at the stage `from`.
pub(super) fn advance(
    connection: &Connection,
    lane: &ItemRef,
    from: Holding,
    to: Holding,
    notes: Option<&String>,
) -> Sql<bool> {
    let sql = "UPDATE held SET stage = ?, notes = coalesce(?, notes), changes = changes + 1
               WHERE lane = ? AND stage = ?";
    Ok(execute(connection, sql, (to.name(), notes, lane.to_string(), from.name()))? == 1)
}

impl Db {
    pub fn held(&self, lane: &ItemRef) -> Result<Option<Held>> {
        self.read(|connection| get(connection, lane))
    }

    /// Whether it is this member's in its present term, and is neither coming nor going.
    pub fn is_at_work(&self, lane: &ItemRef) -> Result<bool> {
        let sql = "SELECT 1 FROM at_work WHERE lane = ?";
        self.read(|connection| exists(connection, sql, [lane.to_string()]))
    }

    /// Those that are coming or going.
    pub fn moving_lanes(&self) -> Result<Vec<Held>> {
        let sql = format!("{SELECT} WHERE stage <> 'working'");
        self.read(|connection| all(connection, &sql, [], read_held))
    }

    /// Those whose records are behind: first the ones that someone waits for, then the busy ones.
    pub fn unsaved_lanes(&self) -> Result<Vec<ItemRef>> {
        let sql = "SELECT lane FROM held INDEXED BY held_unsaved
                   WHERE changes > saved AND stage IN ('working', 'packing', 'packed')
                   ORDER BY digest <> '', (SELECT is_busy FROM mirror WHERE lane = held.lane) = 0";
        self.read(|connection| all(connection, sql, [], |row| parsed_column(row, 0)))
    }

    /// The lanes with an item or an unfinished row here that this member does not hold.
    pub fn stray_lanes(&self) -> Result<Vec<ItemRef>> {
        let sql = "SELECT item FROM items UNION SELECT lane FROM inbox
                   WHERE state <> 'done' AND lane NOT LIKE 'standing:%' EXCEPT SELECT lane FROM held";
        self.read(|connection| all(connection, sql, [], |row| parsed_column(row, 0)))
    }

    /// For a lane that was here before the cluster was.
    pub fn adopt(&self, held: &Held) -> Result<()> {
        self.write(Durability::Process, |transaction| {
            insert(transaction, held)?;
            let (lane, sql) = (held.lane.to_string(), format!("{} WHERE lane = ?", inbox::SELECT));
            for row in all(transaction, &sql, [&lane], inbox::read_row)? {
                inbox::see_in(transaction, &lane, &row.activity.key, row.activity.at)?;
            }
            let sql = "UPDATE outbox SET owner = ?1 WHERE outgoing ->> 'item' = ?1 COLLATE NOCASE";
            execute(transaction, sql, [&lane]).map(drop)
        })
    }

    /// Puts activities from the stream into their lane. `through` is the last one's revision.
    pub fn take_from_stream(&self, lane: &ItemRef, all: &[Addressed], through: u64) -> Result<()> {
        self.write(Durability::Process, |transaction| {
            let sql = "UPDATE held SET through = ?, changes = changes + 1
                       WHERE lane = ? AND stage = 'working'";
            if execute(transaction, sql, (through.cast_signed(), lane.to_string()))? == 1 {
                for Addressed { key, activity, .. } in all {
                    inbox::insert_once(transaction, &lane.into(), key, activity)?;
                }
            }
            Ok(())
        })
    }

    /// Says whether it was at the stage `from`. Without `notes`, they stay as they are.
    pub fn advance_held(
        &self,
        lane: &ItemRef,
        from: Holding,
        to: Holding,
        notes: Option<&String>,
    ) -> Result<bool> {
        let durability = if from == to { Durability::Process } else { Durability::Disk };
        self.write(durability, |transaction| advance(transaction, lane, from, to, notes))
    }

    /// Has its record written whether or not it has changed, and returns the count of changes to
    /// wait for. `None` if it is not held.
    pub fn demand_save(&self, lane: &ItemRef) -> Result<Option<u64>> {
        let sql =
            "UPDATE held SET changes = changes + 1, digest = '' WHERE lane = ? RETURNING changes";
        self.write(Durability::Process, |transaction| {
            Ok(all(transaction, sql, [lane.to_string()], |row| count_column(row, 0))?.pop())
        })
    }

    /// Has the records of the lanes in which agents are at work looked at again, since their
    /// checkouts and their usage change without a step.
    pub fn touch_active_lanes(&self, member: &str) -> Result<()> {
        let sql = "UPDATE held SET changes = changes + 1 WHERE lane IN (SELECT lane FROM mirror
                   WHERE is_busy AND owner = ? AND NOT in_line AND claim ->> 'isActive')";
        self.change(sql, [member]).map(drop)
    }

    /// Its record now has the changes that `saved` counts, at that revision and in that term. One
    /// that was packed is thereby handed over.
    pub fn note_saved(&self, saved: &Held) -> Result<()> {
        // A demand that came meanwhile is owed a write of its own.
        let sql = "UPDATE held SET revision = max(revision, ?1), term = ?2, saved = ?3,
                   digest = iif(digest = '' AND changes > ?3, '', ?4),
                   stage = iif(stage = 'packed' AND ?6, 'handed-over', stage) WHERE lane = ?5";
        let [revision, term, changes] =
            [saved.revision, saved.term, saved.changes].map(u64::cast_signed);
        let (lane, was_packed) = (saved.lane.to_string(), saved.stage == Holding::Packed);
        let parameters = (revision, term, changes, &saved.digest, lane, was_packed);
        self.change(sql, parameters).map(drop)
    }

    /// Its record is not at the revision known here, so nothing may be done until it is known why.
    pub fn doubt(&self, lane: &ItemRef) -> Result<()> {
        let sql = "UPDATE held SET term = 0 WHERE lane = ? AND term <> 0";
        self.change(sql, [lane.to_string()]).map(drop)
    }
}

fn read_held(row: &rusqlite::Row) -> Sql<Held> {
    let name = row.get_ref(1)?.as_str()?;
    let stage = Holding::ALL.into_iter().find(|stage| stage.name() == name);
    Ok(Held {
        lane: parsed_column(row, 0)?,
        stage: stage.ok_or_else(|| unreadable(1, format!("{name} is no stage")))?,
        revision: count_column(row, 2)?,
        term: count_column(row, 3)?,
        digest: row.get(4)?,
        through: count_column(row, 5)?,
        changes: count_column(row, 6)?,
        saved: count_column(row, 7)?,
        notes: row.get(8)?,
    })
}
