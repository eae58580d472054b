//! All that the poller knows of the work, which it learns from whoever runs it.

use std::collections::BTreeMap;

use crate::model::{Activity, ItemRef, PollMemory, Result, Subject, Time};
use crate::store::db::Entry;

/// The items that matter, as they stood when a cycle began.
pub struct Watched {
    pub tracked: BTreeMap<ItemRef, Tracked>,
    /// What an earlier poller had seen.
    pub inherited: BTreeMap<ItemRef, PollMemory>,
}

/// A started item, or a live pull request linked to one.
pub struct Tracked {
    /// The work item, if this is a pull request linked to one.
    pub linked_to: Option<ItemRef>,
    pub started_at: Time,
    pub is_pull: bool,
    /// Whether it is a pull request whose checks have yet to finish.
    pub awaits_checks: bool,
}

/// What the poller asks about one item, and where it puts what it finds.
pub trait Items: Sync {
    /// The title and body that were approved, and when.
    fn approved_text(&self, item: &ItemRef) -> Result<Option<(Subject, Time)>>;

    /// When it was last commanded or closed.
    fn last_decided(&self, item: &ItemRef) -> Option<Time>;

    /// `None` unless work on it began before this inbox did.
    fn handover(&self, item: &ItemRef) -> Result<Option<Handover>>;

    /// Whether an item waits for news of this ticket.
    fn is_awaited(&self, ticket: &ItemRef) -> Result<bool>;

    fn is_authorized_command(&self, activity: &Activity) -> bool;

    /// Commits both together. Says of each activity whether it was new.
    fn accept(&self, activities: &[Activity], entries: &[Entry]) -> Result<Vec<bool>>;
}

/// Where an item stood before this inbox knew it.
pub struct Handover {
    /// Its last command or delivery.
    pub at: Time,
    pub covers: Covers,
}

/// Whether a comment or a review, which has these node ids, had been obeyed or delivered.
pub type Covers = Box<dyn Fn(&Activity, &[String]) -> bool>;
