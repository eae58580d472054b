//! What the poller keeps about a repository. It is stored in the commit that stores what was read.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::window::Window;
use crate::config::Config;
use crate::model::{Repo, Result, Time};
use crate::store::Store;

pub const SPACE: &str = "poll-cursors-1";
/// How often a repository that has moved, or has no issues or no pull requests, is asked about again.
pub const REPROBE_CYCLES: u64 = 60;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Cursor {
    /// When the repository was first seen, by GitHub's clock.
    pub baseline: Time,
    pub moved: Option<Moved>,
    pub issues_disabled: bool,
    pub pulls_disabled: bool,
    /// When to ask again about a repository of which one of those three holds.
    pub probe_at: Time,
    pub items: Window,
    pub comments: Window,
    pub inline_comments: Window,
    pub events: Window,
    /// An item with a higher number is newly opened.
    pub highest_number: u64,
    /// The label sets for which the repository was last listed, and the open items that have one.
    pub listed_for: Option<Vec<Vec<String>>>,
    pub labelled: BTreeSet<u64>,
    /// The items on the list's first page, and the tracked issues that are not.
    pub listed: BTreeSet<u64>,
    pub unlisted: BTreeMap<u64, Presence>,
    /// The started items that were edited, and not yet asked about.
    pub edited: BTreeSet<u64>,
    /// The open pull requests that have been seen, by number.
    pub pulls: BTreeMap<u64, PullCursor>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Moved {
    pub id: u64,
    pub name: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct PullCursor {
    /// Whether there is a sign of news that has not been followed up yet.
    #[serde(rename = "stirred")]
    pub has_news: bool,
    pub closed: bool,
    pub updated_at: Time,
    pub reviews: Window,
    /// When it was last read as a tracked pull request.
    pub swept_at: Time,
    pub etag: Option<String>,
    /// A digest of what matters in that answer, whose ETag changes with much else.
    pub state: String,
    pub ci: CiCursor,
}

/// What GitHub last said when it was asked whether an issue is still there.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Presence {
    pub asked_at: Time,
    pub etag: Option<String>,
    pub was_missing: bool,
}

/// The checks of one commit.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct CiCursor {
    pub sha: String,
    pub runs_etag: Option<String>,
    pub workflows_etag: Option<String>,
    pub statuses_etag: Option<String>,
    /// The keys of the results that were passed on.
    pub passed_on: BTreeSet<String>,
}

impl Cursor {
    pub fn starting_at(baseline: Time) -> Self {
        let window = Window::from(baseline);
        Self {
            baseline,
            items: window.clone(),
            comments: window.clone(),
            inline_comments: window.clone(),
            events: window,
            ..Self::default()
        }
    }

    /// Reads only that much of it, for `status`.
    pub fn moved_to(store: &Store, repo: &Repo) -> Result<Option<Moved>> {
        #[derive(Deserialize)]
        struct Part {
            moved: Option<Moved>,
        }
        Ok(store.db().get::<Part>(SPACE, &repo.key())?.and_then(|part| part.moved))
    }
}

/// The declared repository that polling has found renamed to `repo`.
pub fn former_name(config: &Config, store: &Store, repo: &Repo) -> Result<Option<Repo>> {
    for declared in config.repositories.iter().filter(|declared| declared.host() == repo.host()) {
        if Cursor::moved_to(store, declared)?
            .is_some_and(|moved| moved.name.eq_ignore_ascii_case(&repo.full_name()))
        {
            return Ok(Some(declared.clone()));
        }
    }
    Ok(None)
}
