//! The `maxSessions` of one repository.

use std::collections::{HashMap, HashSet};
use std::fmt;

use super::taken::Taken;
use crate::config::Config;
use crate::core::engine::Engine;
use crate::model::{Repo, Result, Target};
use crate::store::db::Full;

pub struct Cap {
    repo: Repo,
    /// Whose tickets are worked on there: its own, and those of its projects.
    sources: Vec<Repo>,
    places: usize,
}

impl Cap {
    /// That of the repository in which this session's agent works.
    pub fn of(config: &Config, session: &Target) -> Option<Self> {
        let repo = config.code_of(&session.item()?.repo);
        let places = config.settings_of(repo)?.max_sessions?;
        let sources = config.repositories_and_projects().filter(|it| config.code_of(it) == repo);
        Some(Self { places, repo: repo.clone(), sources: sources.cloned().collect() })
    }

    /// `holders` are the sessions that have a place, in any repository.
    pub fn is_reached<'a>(&self, holders: impl IntoIterator<Item = &'a Target>) -> bool {
        let is_own =
            |holder: &&Target| holder.item().is_some_and(|it| self.sources.contains(&it.repo));
        holders.into_iter().filter(is_own).count() >= self.places
    }

    pub fn how_to_raise(&self) -> String {
        format!("raise maxSessions of {} under `repositories`", self.repo)
    }
}

impl fmt::Display for Cap {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} is at its cap of {}", self.repo, self.places)
    }
}

/// The repositories and projects in which these holders leave no place.
pub fn filled_by(config: &Config, holders: &HashSet<Target>) -> Vec<Repo> {
    let mut filled = Vec::new();
    for holder in holders {
        if holder.item().is_some_and(|it| !filled.contains(&it.repo))
            && let Some(cap) = Cap::of(config, holder).filter(|cap| cap.is_reached(holders))
        {
            filled.extend(cap.sources);
        }
    }
    filled
}

/// The lanes in the queue that their repository's cap holds, whatever `routing.maxSessions` does.
pub fn holding(engine: &Engine) -> Result<HashMap<Target, Cap>> {
    let (config, db) = (engine.config(), engine.db());
    let line = db
        .line(&[], &Full::default())?
        .into_iter()
        .filter(|it| it.is_waiting && it.limit.is_none());
    let capped = line.filter_map(|entry| Some((entry.lane, Cap::of(&config, &entry.session)?)));
    let mut held = Vec::from_iter(capped);
    if !held.is_empty() && config.routing.max_sessions.is_some() {
        let Taken { busy, .. } = Taken::read(engine, Engine::statuses_or_unknown)?;
        held.retain(|(_, cap)| cap.is_reached(&busy));
    }
    Ok(held.into_iter().collect())
}
