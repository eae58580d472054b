//! A system that can be asked what is new.

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::interest::Interest;
use super::items::{Items, Watched};
use crate::config::Config;
use crate::model::{Activity, Error, ItemRef, Kind, Repo, Result, Stop, Time};
use crate::ports::hooks::Topic;
use crate::store::Store;
use crate::store::db::Entry;

pub trait Source: Send + Sync {
    /// Fails only if nothing at all could be read.
    fn read(&self, poll: &Poll, repo: &Repo) -> Result<Reading>;

    /// After the last repository of a cycle.
    fn finish(&self) -> Result<()> {
        Ok(())
    }
}

/// What one cycle works with, in every repository.
pub struct Poll<'a> {
    pub config: &'a Config,
    pub store: &'a Store,
    pub items: &'a dyn Items,
    pub watched: &'a Watched,
    pub stop: &'a Stop,
    /// What webhooks have named since the last cycle.
    pub topics: &'a [Topic],
}

impl<'a> Poll<'a> {
    pub fn interest(&self, repo: &Repo) -> Interest<'a> {
        let (config, tracked) = (self.config, &self.watched.tracked);
        Interest { config, tracked, system: repo.system(), declared: config.spelling_of(repo) }
    }

    /// `None` at the first sight of the repository. A new format of cursor takes a new space.
    pub fn cursor<C: DeserializeOwned>(&self, space: &str, repo: &Repo) -> Result<Option<C>> {
        self.store.db().get(space, &repo.key())
    }

    /// The items to read even if no list shows them as changed.
    pub fn hooked(&self, repo: &Repo) -> impl Iterator<Item = &'a ItemRef> {
        let here = self.topics.iter().filter(move |topic| topic.repo == *repo);
        here.filter_map(|topic| topic.item.as_ref())
    }
}

pub struct Reading {
    pub found: Vec<Activity>,
    /// How far it has now been read.
    pub cursor: Entry,
    pub has_moved_on: bool,
    /// A step that fails leaves its part of the cursor where it was, and stops no other.
    pub failures: Vec<Error>,
    pub answered: bool,
    /// How many open items have their labels.
    pub labelled: u64,
    /// What is not read, and why.
    pub skipped: Option<String>,
}

impl Reading {
    /// One that found nothing, and took what [`Poll::cursor`] gave from `before` to `after`.
    pub fn between<C: Serialize + PartialEq>(
        space: &str,
        repo: &Repo,
        before: Option<&C>,
        after: &C,
    ) -> Result<Self> {
        Ok(Self {
            found: Vec::new(),
            cursor: Entry::new(space, repo.key(), after)?,
            has_moved_on: before != Some(after),
            failures: Vec::new(),
            answered: true,
            labelled: 0,
            skipped: None,
        })
    }

    /// By time, and within one second as things must have happened to make sense.
    pub fn sort(&mut self) {
        self.found.sort_by_key(place);
    }
}

fn place(activity: &Activity) -> (Time, u8, u64) {
    let (rank, id) = match &activity.kind {
        Kind::Opened => (0, 0),
        Kind::Reopened => (1, 0),
        Kind::Labeled(_) => (2, 0),
        Kind::Comment(comment) => (3, comment.id.sequence().unwrap_or(0)),
        Kind::Review(review) => (4, review.id.sequence().unwrap_or(0)),
        Kind::Closed { merged: true } => (6, 0),
        Kind::Closed { merged: false } | Kind::Departed(_) => (7, 0),
        _ => (5, 0),
    };
    (activity.at, rank, id)
}
