//! What an operation is given: the config as it is now, the store and the ports.

use std::sync::{Arc, Mutex, OnceLock};

use crate::config::Config;
use crate::core::item::Items;
use crate::model::{Error, Event, Notice, Outgoing, Repo, Result, locked};
use crate::ports::Adapters;
use crate::ports::channel::Channel;
use crate::ports::driver::Driver;
use crate::ports::forge::Forge;
use crate::ports::tracker::Tracker;
use crate::store::Store;
use crate::store::records::Survey;

/// Picks the adapters that a config asks for.
pub type Connect = fn(&Arc<Config>, &Arc<Store>) -> Arc<dyn Adapters>;
/// Opens an engine, under the name that its process has in the event log.
pub type Open = fn(Config, &'static str) -> Engine;

/// Cheap to clone. Opening one touches nothing on disk.
#[derive(Clone)]
pub struct Engine {
    store: Arc<Store>,
    connect: Connect,
    current: Arc<Mutex<Current>>,
    survey: Option<Arc<OnceLock<Result<Arc<Survey>>>>>,
}

struct Current {
    config: Arc<Config>,
    /// Made on first use, with this config's tokens.
    adapters: Option<Arc<dyn Adapters>>,
    /// Why the file on disk is not the config in use.
    rejected: Option<Error>,
}

impl Current {
    fn new(config: Config) -> Self {
        Self { config: Arc::new(config), adapters: None, rejected: None }
    }
}

impl Engine {
    pub fn open(config: Config, source: &'static str, connect: Connect) -> Self {
        let store = Arc::new(Store::open(&config, source));
        Self { store, connect, current: Arc::new(Mutex::new(Current::new(config))), survey: None }
    }

    /// For one report: all its parts share one look at the records.
    pub fn snapshot(&self) -> Self {
        Self { survey: Some(Arc::default()), ..self.clone() }
    }

    pub fn store(&self) -> &Arc<Store> {
        &self.store
    }

    pub fn items(&self) -> Items<'_> {
        Items { store: &self.store, config: self.config(), survey: self.survey.as_deref() }
    }

    pub fn config(&self) -> Arc<Config> {
        locked(&self.current).config.clone()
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
        let mut current = locked(&self.current);
        let loaded = Config::load(current.config.source()).and_then(|config| {
            if config.layout.root() != self.layout().root() {
                return Err(Error::config("state.root has changed; run `the-loop restart`"));
            }
            Ok(config)
        });
        match loaded {
            Ok(config) => {
                *current = Current::new(config);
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
        locked(&self.current).rejected.clone()
    }

    fn adapters(&self) -> Arc<dyn Adapters> {
        let Current { config, adapters, .. } = &mut *locked(&self.current);
        adapters.get_or_insert_with(|| (self.connect)(config, &self.store)).clone()
    }

    pub fn tracker(&self, repo: &Repo) -> Arc<dyn Tracker> {
        self.adapters().tracker(repo)
    }

    pub fn forge(&self, repo: &Repo) -> Result<Arc<dyn Forge>> {
        let none = || Error::invalid(format!("{repo} has tickets only; name a pull request"));
        self.adapters().forge(repo).ok_or_else(none)
    }

    pub fn driver(&self) -> Arc<dyn Driver> {
        self.adapters().driver()
    }

    pub fn channel(&self) -> Arc<dyn Channel> {
        self.adapters().channel()
    }

    /// Puts a notice in the outbox, once for each key, if a channel wants it.
    pub fn announce(&self, key: &str, notice: Notice) -> Result<()> {
        match self.channel().wants(&notice.event_type) {
            true => self.post_once(key, Outgoing::Notice(notice)),
            false => Ok(()),
        }
    }
}

impl std::ops::Deref for Engine {
    type Target = Store;

    fn deref(&self) -> &Store {
        &self.store
    }
}
