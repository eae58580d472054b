//! All that one step changes, in one transaction.

use super::connection::{Db, Durability};
use super::held::{self, Holding};
use super::items::{self, ItemRow};
use super::relay::{self, Relayed};
use super::sql::execute;
use super::{entries, inbox, outbox, tasks};
use crate::model::cluster::Addressed;
use crate::model::{Activity, ItemRef, Outgoing, Result, Row, Target, Time};

#[derive(Default)]
pub struct Commit {
    /// The work item whose step this is.
    pub lane: Option<ItemRef>,
    /// The item's next value.
    pub item: Option<ItemRow>,
    pub rows: Vec<Row>,
    /// Finished rows that are to be decided again.
    pub reopened: Vec<i64>,
    /// Each goes into its lane unless its key has been seen.
    pub activities: Vec<(String, Target, Activity)>,
    /// In a cluster, what is for other lanes goes this way instead.
    pub relayed: Vec<Addressed>,
    /// Each goes into the outbox unless its key has been seen.
    pub posts: Vec<(String, Outgoing)>,
    /// Each with its key, as JSON.
    pub tasks: Vec<(ItemRef, String, String)>,
    /// The task whose result this is.
    pub finished_task: Option<i64>,
    /// The spaces and keys of entries that the item has taken over.
    pub taken_entries: Vec<(&'static str, String)>,
    /// With this the lane has arrived from another member, and has these notes from now on.
    pub arrival_notes: Option<String>,
}

impl Commit {
    pub fn is_empty(&self) -> bool {
        self.item.is_none()
            && self.finished_task.is_none()
            && self.rows.is_empty()
            && self.reopened.is_empty()
            && self.activities.is_empty()
            && self.relayed.is_empty()
            && self.arrival_notes.is_none()
            && self.posts.is_empty()
            && self.tasks.is_empty()
            && self.taken_entries.is_empty()
    }

    /// Whatever leaves a trace outside the database must not outlast its cause in a power cut.
    fn durability(&self) -> Durability {
        let writes_records = self.item.as_ref().is_some_and(|item| item.unwritten.is_some());
        let of_posts = self.posts.iter().map(|(_, outgoing)| outbox::durability(outgoing));
        let mut parts = of_posts.chain([inbox::durability(&self.rows)]);
        match writes_records || !self.tasks.is_empty() || parts.any(|it| it == Durability::Disk) {
            true => Durability::Disk,
            false => Durability::Process,
        }
    }
}

impl Db {
    pub fn commit(&self, commit: &Commit) -> Result<()> {
        self.write(commit.durability(), |transaction| {
            if let Some(item) = &commit.item {
                items::store(transaction, item)?;
                // What held these rows may be gone, and whoever commits may die before it looks.
                let sql = "UPDATE inbox SET due_at = ? WHERE lane = ?
                           AND state <> 'done' AND state IN ('held', 'waiting')";
                execute(transaction, sql, (Time::now().millis(), item.item.to_string()))?;
            }
            commit.rows.iter().try_for_each(|row| inbox::update(transaction, row))?;
            commit.reopened.iter().try_for_each(|id| inbox::reopen(transaction, *id))?;
            for (key, lane, activity) in &commit.activities {
                inbox::insert_once(transaction, lane, key, activity)?;
            }
            for addressed in &commit.relayed {
                let relayed = Relayed::Activity(Box::new(addressed.clone()));
                relay::insert(transaction, commit.lane.as_ref(), &relayed)?;
            }
            if let Some((lane, notes)) = commit.lane.as_ref().zip(commit.arrival_notes.as_ref()) {
                held::advance(transaction, lane, Holding::Arriving, Holding::Working, Some(notes))?;
            }
            for (key, outgoing) in &commit.posts {
                outbox::insert(transaction, commit.lane.as_ref(), key, outgoing)?;
            }
            for (item, key, task) in &commit.tasks {
                tasks::insert(transaction, item, key, task)?;
            }
            for (space, key) in &commit.taken_entries {
                entries::delete(transaction, space, key)?;
            }
            commit.finished_task.map_or(Ok(()), |id| tasks::delete(transaction, id))
        })
    }
}
