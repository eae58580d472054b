//! What a verb may touch, and checks on what it is given.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::core::engine::Engine;
use crate::core::sessions;
use crate::model::{Error, ItemRef, Repo, Result};

/// GitHub takes 65,536 characters; the rest is room for our signature and hidden lines.
const LONGEST_TEXT: usize = 65_000;

/// Names a pull request.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PullName {
    /// The pull request: a ref, `owner/repo#N`, a URL, or a number in the repository of `workItem`.
    #[serde(rename = "ref")]
    pub pull_request: String,
    /// The work item that a bare number is relative to.
    pub work_item: Option<String>,
}

impl PullName {
    pub(super) fn declared(&self, engine: &Engine) -> Result<ItemRef> {
        relative_item(engine, &self.pull_request, self.work_item.as_deref())
    }
}

pub fn declared_repo(engine: &Engine, text: &str) -> Result<Repo> {
    let config = engine.config();
    let repo = Repo::parse(text, config.default_host())?;
    require_declared(engine, &repo)?;
    Ok(config.spelling_of(&repo).cloned().unwrap_or(repo))
}

pub fn declared_item(engine: &Engine, text: &str) -> Result<ItemRef> {
    let item = engine.parse_item(text)?;
    require_declared(engine, &item.repo)?;
    Ok(item)
}

/// Like [`declared_item`], but `7` and `#7` also work, in the repository of `work_item`.
pub fn relative_item(engine: &Engine, text: &str, work_item: Option<&str>) -> Result<ItemRef> {
    let number = text.trim().trim_start_matches('#').parse().ok().filter(|&number| number > 0);
    match (number, work_item.filter(|item| !item.is_empty())) {
        (None, _) => declared_item(engine, text),
        (Some(number), Some(work_item)) => Ok(declared_item(engine, work_item)?.repo.item(number)),
        (Some(number), None) => Err(Error::invalid(format!(
            "{number} alone names no repository; write owner/repo#{number}, or give the work item too"
        ))),
    }
}

fn require_declared(engine: &Engine, repo: &Repo) -> Result<()> {
    if engine.config().declares(repo) {
        return Ok(());
    }
    Err(Error::refused(format!(
        "{repo} is not a declared repository; the operator can add it to `repositories`"
    )))
}

/// The managed work items that `item` is, or is a linked pull request of. Refuses if there is none.
pub fn managers(engine: &Engine, item: &ItemRef) -> Result<Vec<ItemRef>> {
    let owners = work_items(engine, item)?;
    if owners.is_empty() {
        return Err(Error::refused(format!(
            "this instance does not manage {}; start it, or link it to its work item with `the-loop sessions link-pr`",
            item.short()
        )));
    }
    Ok(owners)
}

pub fn work_items(engine: &Engine, item: &ItemRef) -> Result<Vec<ItemRef>> {
    let mut owners = sessions::owners_of(engine, item)?;
    if !owners.contains(item) && sessions::is_managed(engine, item)? {
        owners.push(item.clone());
    }
    Ok(owners)
}

pub fn require_text(what: &str, text: &str) -> Result<()> {
    if text.trim().is_empty() {
        return Err(Error::invalid(format!("the {what} is empty")));
    }
    require_fit(what, text)
}

pub fn require_fit(what: &str, text: &str) -> Result<()> {
    match text.chars().count() {
        length if length > LONGEST_TEXT => Err(Error::invalid(format!(
            "the {what} has {length} characters, and {LONGEST_TEXT} fit; shorten it or split it"
        ))),
        _ => Ok(()),
    }
}
