//! One state root, opened: its layout, its database and its event log.

use std::time::Duration;

use super::db::{Db, Destination, Entry};
use super::events::EventLog;
use super::records::{ItemRecord, Records, SessionRecord};
use super::wakeups::{Job, Wakeup};
use crate::config::{Config, Layout};
use crate::model::{Activity, Event, Level, Outgoing, Result, nonce};

/// The `tracing` target under which events are logged.
pub const EVENT_TARGET: &str = "event";

pub struct Store {
    source: &'static str,
    layout: Layout,
    events: EventLog,
    db: Db,
    portable: Records<ItemRecord>,
    sessions: Records<SessionRecord>,
    /// `None` only ends the wait.
    jobs: Wakeup<Vec<Option<Job>>>,
    outbox: [Wakeup<bool>; Destination::COUNT],
}

impl Store {
    /// Touches nothing on disk. `source` names this process in the event log.
    pub fn open(config: &Config, source: &'static str) -> Self {
        let layout = config.layout.clone();
        Self {
            source,
            events: EventLog::new(layout.event_log(), config.event_log.enabled)
                .indexed_in(layout.event_index_dir()),
            db: Db::new(layout.inbox_db()).telling(layout.cluster_pipe()),
            portable: Records::new(layout.portable_dir(), layout.locks_dir()),
            sessions: Records::new(layout.sessions_dir(), layout.locks_dir()),
            layout,
            jobs: Wakeup::default(),
            outbox: Default::default(),
        }
    }

    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    pub fn db(&self) -> &Db {
        &self.db
    }

    pub fn portable(&self) -> &Records<ItemRecord> {
        &self.portable
    }

    pub fn sessions(&self) -> &Records<SessionRecord> {
        &self.sessions
    }

    pub fn events(&self) -> &EventLog {
        &self.events
    }

    /// Writes an event to the log and the journal. Work goes on if the log can't be written:
    /// the journal then has the event, and `status` names the unwritable root.
    pub fn emit(&self, event: Event) {
        self.emit_all(&[event]);
    }

    /// The same for several, in one write.
    pub fn emit_all(&self, events: &[Event]) {
        events.iter().for_each(journal);
        if let Err(error) = self.events.append(self.source, events) {
            events.iter().for_each(|it| tracing::error!("{} was not recorded: {error}", it.name));
        }
    }

    /// Emits `event` with the error, if `outcome` is one. For work whose caller can do no more.
    pub fn report<T>(&self, outcome: Result<T>, event: impl FnOnce() -> Event) -> Option<T> {
        outcome.map_err(|error| self.emit(event().because(&error))).ok()
    }

    /// Commits activities and entries together, then wakes this process's workers.
    /// Returns each activity's inbox id, or `None` for one that was accepted before.
    pub fn accept(&self, activities: &[Activity], entries: &[Entry]) -> Result<Vec<Option<i64>>> {
        let ids = self.db().accept(activities, entries)?;
        let new = activities.iter().zip(&ids).filter(|(_, id)| id.is_some());
        new.for_each(|(activity, _)| self.wake(Job::Decide(activity.target.clone())));
        Ok(ids)
    }

    /// Puts something in the outbox.
    pub fn post(&self, outgoing: Outgoing) -> Result<()> {
        self.post_once(&nonce(), outgoing)
    }

    /// Like [`Self::post`], but a second call with this key does nothing. A step that may be
    /// repeated after a crash derives the key from its cause.
    pub fn post_once(&self, key: &str, outgoing: Outgoing) -> Result<()> {
        self.db().post(key, &outgoing)?;
        self.note_post(Destination::of(&outgoing));
        Ok(())
    }

    pub fn wake(&self, job: Job) {
        self.jobs.send(|jobs| jobs.push(Some(job)));
    }

    /// Ends a wait in [`Self::woken`].
    pub fn nudge(&self) {
        self.jobs.send(|jobs| jobs.push(None));
    }

    /// The jobs woken since the last call, waiting up to `patience` for one.
    pub fn woken(&self, patience: Duration) -> impl Iterator<Item = Job> + use<> {
        self.jobs.take(patience).into_iter().flatten()
    }

    /// Asks this process's sender to look at the outbox.
    pub fn note_post(&self, to: Destination) {
        self.outbox[to.index()].send(|posted| *posted = true);
    }

    /// Whether anything was posted since the last call, waiting up to `patience` for it.
    pub fn await_post(&self, to: Destination, patience: Duration) -> bool {
        self.outbox[to.index()].take(patience)
    }
}

/// The named fields become `WORK_ITEM=` and so on in the journal.
fn journal(event: &Event) {
    macro_rules! at {
        ($level:ident) => {
            tracing::$level!(
                target: EVENT_TARGET,
                event = &*event.name,
                work_item = event.text("work_item"),
                delivery_id = event.text("delivery_id"),
                "{} {}",
                event.name,
                serde_json::Value::Object(event.fields.clone()),
            )
        };
    }
    match event.level {
        Level::Debug => at!(debug),
        Level::Info => at!(info),
        Level::Warning => at!(warn),
        Level::Error => at!(error),
    }
}
