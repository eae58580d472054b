//! Finds a delivery's repository among the declared ones, under whatever name it has now.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use crate::adapters::github::{GitHub, names, poll};
use crate::config::Config;
use crate::model::{Pulse, Repo, Result};
use crate::store::Store;

/// An organization's hook brings many undeclared repositories, and other deliveries wait meanwhile.
const ASK_AGAIN: Duration = Duration::from_secs(60);
/// A look at the database waits behind all workers, so a flood must not take one for each delivery.
const NOTE_AGAIN: Duration = Duration::from_secs(1);

pub struct Renames<'a> {
    pulse: &'a Pulse,
    /// When GitHub was last asked for ids, and what came of it.
    asked: Option<(Instant, Result<()>)>,
    /// Each declared repository's id and name as they were last stored, and when.
    noted: HashMap<Repo, ((u64, String), Instant)>,
}

impl<'a> Renames<'a> {
    pub fn new(pulse: &'a Pulse) -> Self {
        Self { pulse, asked: None, noted: HashMap::new() }
    }

    /// The repository as the config spells it, which after a rename is its former name.
    pub fn as_declared(
        &mut self,
        store: &Store,
        config: &Config,
        repo: &Repo,
        id: Option<u64>,
    ) -> Result<Option<Repo>> {
        let declared = match config.spelling_of(repo) {
            Some(declared) => Some(declared.clone()),
            None if config.declares(repo) => return Ok(Some(repo.clone())),
            None => match (poll::former_name(config, store, repo)?, id) {
                (None, Some(id)) => self.by_id(store, config, repo.host(), id)?,
                (former, _) => former,
            },
        };
        if let Some((declared, id)) = declared.as_ref().zip(id) {
            self.remember(store, declared, id, repo.full_name());
        }
        Ok(declared)
    }

    fn remember(&mut self, store: &Store, declared: &Repo, id: u64, name: String) {
        let now = (id, name);
        let is_fresh = |(noted, at): &(_, Instant)| *noted == now && at.elapsed() < NOTE_AGAIN;
        if self.noted.get(declared).is_some_and(is_fresh) {
            return;
        }
        // A full disk must not keep a stop from the inbox, which has room set aside for one.
        if let Err(error) = names::remember(store, declared, id, &now.1) {
            tracing::warn!("the id of {declared} could not be stored: {error}");
        }
        self.noted.insert(declared.clone(), (now, Instant::now()));
    }

    fn by_id(
        &mut self,
        store: &Store,
        config: &Config,
        host: &str,
        id: u64,
    ) -> Result<Option<Repo>> {
        if let Some(declared) = names::declared_as(config, store, host, id)? {
            return Ok(Some(declared));
        }
        let learned = match &self.asked {
            Some((at, learned)) if at.elapsed() < ASK_AGAIN => learned.clone(),
            _ => {
                let github = GitHub::new(config).watched(self.pulse);
                let learned = names::learn_missing(config, store, &github);
                self.asked.insert((Instant::now(), learned)).1.clone()
            }
        };
        match names::declared_as(config, store, host, id)? {
            // It may be ours, so the delivery fails where GitHub shows it, and can be sent again.
            None => learned.map(|()| None),
            found => Ok(found),
        }
    }
}
