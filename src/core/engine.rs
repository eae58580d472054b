//! What every operation is given: the config as it is now, the stores and the clients.

use std::sync::{Arc, Mutex};

use crate::adapters::github::GitHub;
use crate::config::Config;
use crate::model::{Error, Event, ItemRef, Repo, Result, Target, locked};
use crate::store::Store;
use crate::store::records::{ItemRecord, Records, SessionRecord};

/// Cheap to clone. Opening one touches nothing on disk.
#[derive(Clone)]
pub struct Engine {
    shared: Arc<Shared>,
    items: Arc<Records<ItemRecord>>,
    sessions: Arc<Records<SessionRecord>>,
}

struct Shared {
    store: Arc<Store>,
    current: Mutex<Current>,
}

struct Current {
    config: Arc<Config>,
    /// Made on first use, with this config's token.
    github: Option<GitHub>,
    /// Why the file on disk is not the config in use.
    rejected: Option<Error>,
}

impl Engine {
    /// `source` names this process in the event log.
    pub fn open(config: Config, source: &'static str) -> Self {
        let layout = config.layout.clone();
        let [items, sessions] = ["items", "sessions"].map(|name| layout.summary(name));
        let items = Records::new(layout.portable_dir(), layout.locks_dir(), items);
        let sessions = Records::new(layout.sessions_dir(), layout.locks_dir(), sessions);
        let shared = Shared {
            store: Arc::new(Store::open(&config, source)),
            current: Mutex::new(Current { config: Arc::new(config), github: None, rejected: None }),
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

    pub fn store(&self) -> &Arc<Store> {
        &self.shared.store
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

    pub fn items(&self) -> &Records<ItemRecord> {
        &self.items
    }

    pub fn sessions(&self) -> &Records<SessionRecord> {
        &self.sessions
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
}

impl std::ops::Deref for Engine {
    type Target = Store;

    fn deref(&self) -> &Store {
        &self.shared.store
    }
}
