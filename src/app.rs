//! What every operation is given: the config as it is now, the stores and the clients.

use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::Duration;

use crate::config::{Config, Layout};
use crate::github::GitHub;
use crate::model::{
    Activity, Error, Event, ItemRef, Level, Outgoing, Repo, Result, Target, locked, nonce,
};
use crate::store::db::{Db, Destination, Entry};
use crate::store::events::EventLog;
use crate::store::records::{ItemRecord, Records, SessionRecord};

/// The `tracing` target under which events are logged.
pub const EVENT_TARGET: &str = "event";

/// Cheap to clone. Opening one touches nothing on disk.
#[derive(Clone)]
pub struct App {
    shared: Arc<Shared>,
    items: Arc<Records<ItemRecord>>,
    sessions: Arc<Records<SessionRecord>>,
}

struct Shared {
    source: &'static str,
    layout: Layout,
    current: Mutex<Current>,
    events: EventLog,
    db: Db,
    /// `None` only ends the dispatcher's wait.
    lanes: Bell<Vec<Option<Target>>>,
    outbox: [Bell<bool>; 2],
}

struct Current {
    config: Arc<Config>,
    /// Made on first use, with this config's token.
    github: Option<GitHub>,
    /// Why the file on disk is not the config in use.
    rejected: Option<Error>,
}

impl App {
    /// `source` names this process in the event log.
    pub fn open(config: Config, source: &'static str) -> Self {
        let layout = config.layout.clone();
        let [items, sessions] = ["items", "sessions"].map(|name| layout.summary(name));
        let items = Records::new(layout.portable_dir(), layout.locks_dir(), items);
        let sessions = Records::new(layout.sessions_dir(), layout.locks_dir(), sessions);
        let shared = Shared {
            source,
            events: EventLog::new(layout.event_log(), config.event_log.enabled),
            db: Db::new(layout.inbox_db()),
            layout,
            current: Mutex::new(Current { config: Arc::new(config), github: None, rejected: None }),
            lanes: Bell::default(),
            outbox: Default::default(),
        };
        Self { shared: Arc::new(shared), items: Arc::new(items), sessions: Arc::new(sessions) }
    }

    /// For one report: all its parts share one survey of the records.
    pub fn snapshot(&self) -> Self {
        Self {
            shared: self.shared.clone(),
            items: Arc::new(self.items.frozen()),
            sessions: Arc::new(self.sessions.frozen()),
        }
    }

    pub fn config(&self) -> Arc<Config> {
        locked(&self.shared.current).config.clone()
    }

    pub fn github(&self) -> GitHub {
        let Current { config, github, .. } = &mut *locked(&self.shared.current);
        github.get_or_insert_with(|| GitHub::new(config)).clone()
    }

    /// Reloads if the config or the env file has changed. Finding out reads both, but parses neither.
    pub fn refresh(&self) {
        // An edit that is undone matches the config in use, and still has to clear the fault.
        if self.config().changed_on_disk() || self.rejected_config().is_some() {
            self.reload();
        }
    }

    /// Reads the config again. On an error the last good one stays, and `rejected_config` says why.
    pub fn reload(&self) {
        let mut current = locked(&self.shared.current);
        let loaded = Config::load(current.config.source()).and_then(|config| {
            if config.layout.root() != self.layout().root() {
                return Err(Error::config("state.root has changed; run `the-loop restart`"));
            }
            Ok(config)
        });
        match loaded {
            Ok(config) => {
                *current = Current { config: Arc::new(config), github: None, rejected: None };
                self.emit(Event::info("config.reloaded").with("path", &current.config.path));
            }
            Err(error) => {
                if current.rejected.as_ref().is_none_or(|known| known.message != error.message) {
                    self.emit(Event::error("config.reload_failed").because(&error));
                }
                current.rejected = Some(error);
            }
        }
    }

    pub fn rejected_config(&self) -> Option<Error> {
        locked(&self.shared.current).rejected.clone()
    }

    pub fn layout(&self) -> &Layout {
        &self.shared.layout
    }

    pub fn db(&self) -> &Db {
        &self.shared.db
    }

    pub fn items(&self) -> &Records<ItemRecord> {
        &self.items
    }

    pub fn sessions(&self) -> &Records<SessionRecord> {
        &self.sessions
    }

    pub fn events(&self) -> &EventLog {
        &self.shared.events
    }

    /// Reads a work item as a person wrote it, spelled as the config spells its repository.
    pub fn parse_item(&self, text: &str) -> Result<ItemRef> {
        let config = self.config();
        let item = ItemRef::parse(text, config.default_host())?;
        let declared = config.spelling_of(&item.repo);
        Ok(declared.map_or(item.clone(), |repo| repo.item(item.number)))
    }

    /// Like [`Self::parse_item`], but a bare number is an item of `repo`.
    pub fn parse_item_in(&self, repo: &Repo, text: &str) -> Result<ItemRef> {
        match text.trim().trim_start_matches('#').parse() {
            Ok(number) if number > 0 => Ok(repo.item(number)),
            _ => self.parse_item(text),
        }
    }

    /// Reads a work item or `standing:NAME`.
    pub fn parse_target(&self, text: &str) -> Result<Target> {
        match text.parse() {
            Ok(standing @ Target::Standing(_)) => Ok(standing),
            _ => self.parse_item(text).map(Target::Item),
        }
    }

    /// Writes an event to the log and the journal. Work goes on if the log can't be written:
    /// the journal then has the event, and `status` names the unwritable root.
    pub fn emit(&self, event: Event) {
        journal(&event);
        if let Err(error) = self.shared.events.append(self.shared.source, &event) {
            tracing::error!("{} was not recorded: {error}", event.name);
        }
    }

    /// Emits `event` with the error, if `outcome` is one. For work whose caller can do no more.
    pub fn report<T>(&self, outcome: Result<T>, event: impl FnOnce() -> Event) -> Option<T> {
        outcome.map_err(|error| self.emit(event().because(&error))).ok()
    }

    /// Commits activities and entries together, then wakes this process's dispatcher.
    /// Returns each activity's inbox id, or `None` for one that was accepted before.
    pub fn accept(&self, activities: &[Activity], entries: &[Entry]) -> Result<Vec<Option<i64>>> {
        let ids = self.db().accept(activities, entries)?;
        let new = activities.iter().zip(&ids).filter(|(_, id)| id.is_some());
        new.for_each(|(activity, _)| self.wake(&activity.target));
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

    /// Asks this process's dispatcher to look at a lane.
    pub fn wake(&self, lane: &Target) {
        self.shared.lanes.ring(|lanes| {
            if !lanes.iter().flatten().any(|woken| woken == lane) {
                lanes.push(Some(lane.clone()));
            }
        });
    }

    /// Ends a wait in [`Self::woken_lanes`].
    pub fn nudge(&self) {
        self.shared.lanes.ring(|lanes| lanes.push(None));
    }

    /// The lanes woken since the last call, waiting up to `patience` for one.
    pub fn woken_lanes(&self, patience: Duration) -> impl Iterator<Item = Target> + use<> {
        self.shared.lanes.take(patience).into_iter().flatten()
    }

    /// Asks this process's courier to look at the outbox.
    pub fn note_post(&self, to: Destination) {
        self.shared.outbox[to as usize].ring(|posted| *posted = true);
    }

    /// Whether anything was posted since the last call, waiting up to `patience` for it.
    pub fn await_post(&self, to: Destination, patience: Duration) -> bool {
        self.shared.outbox[to as usize].take(patience)
    }
}

/// A value that one thread changes and another waits for.
#[derive(Default)]
struct Bell<T> {
    value: Mutex<T>,
    rung: Condvar,
}

impl<T: Default + PartialEq> Bell<T> {
    fn ring(&self, change: impl FnOnce(&mut T)) {
        change(&mut locked(&self.value));
        self.rung.notify_all();
    }

    fn take(&self, patience: Duration) -> T {
        let waited = self
            .rung
            .wait_timeout_while(locked(&self.value), patience, |value| *value == T::default());
        std::mem::take(&mut waited.unwrap_or_else(PoisonError::into_inner).0)
    }
}

/// The named fields become `WORK_ITEM=` and so on in the journal.
fn journal(event: &Event) {
    macro_rules! at {
        ($level:ident) => {
            tracing::$level!(
                target: EVENT_TARGET,
                event = event.name,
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
