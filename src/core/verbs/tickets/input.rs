//! Reads and checks what a verb is given.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::config::Config;
use crate::core::engine::{Engine, bare_number};
use crate::model::{Error, ItemRef, Repo, Result};

/// The characters that are kept free for our signature and hidden lines.
const OWN_LINES: usize = 536;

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
        relative_pull(engine, &self.pull_request, self.work_item.as_deref())
    }
}

pub fn declared_repo(config: &Config, text: &str) -> Result<Repo> {
    let repo = Repo::parse(text, config.hosts())?;
    require_declared(config, &repo)?;
    Ok(config.spelling_of(&repo).cloned().unwrap_or(repo))
}

pub fn declared_item(engine: &Engine, text: &str) -> Result<ItemRef> {
    let item = engine.parse_item(text)?;
    require_declared(&engine.config(), &item.repo)?;
    Ok(item)
}

/// Like [`declared_item`], but `7` and `#7` also work, in the repository of `work_item`.
pub fn relative_item(engine: &Engine, text: &str, work_item: Option<&str>) -> Result<ItemRef> {
    match bare_number(text).zip(work_item.filter(|item| !item.is_empty())) {
        Some((number, work_item)) => Ok(declared_item(engine, work_item)?.repo.item(number)),
        None => declared_item(engine, text),
    }
}

/// Likewise, but a number, or `!7`, is a pull request where the code of `work_item` is.
pub fn relative_pull(engine: &Engine, text: &str, work_item: Option<&str>) -> Result<ItemRef> {
    let Some(work_item) = work_item.filter(|it| !it.is_empty() && !text.contains('/')) else {
        return declared_item(engine, text);
    };
    let pull = engine.parse_pull_in(&declared_item(engine, work_item)?.repo, text)?;
    require_declared(&engine.config(), &pull.repo).map(|()| pull)
}

fn require_declared(config: &Config, repo: &Repo) -> Result<()> {
    if config.declares(repo) {
        return Ok(());
    }
    Err(Error::refused(format!(
        "{repo} is not a declared repository; the operator can add it to `repositories`"
    )))
}

pub fn require_text(what: &str, text: &str) -> Result<()> {
    if text.trim().is_empty() {
        return Err(Error::invalid(format!("the {what} is empty")));
    }
    Ok(())
}

/// `longest` is how many characters the tracker or the forge takes.
pub fn require_fit(what: &str, text: &str, longest: usize) -> Result<()> {
    let room = longest.saturating_sub(OWN_LINES);
    match text.chars().count() {
        length if length > room => Err(Error::invalid(format!(
            "the {what} has {length} characters, and {room} fit; shorten it or split it"
        ))),
        _ => Ok(()),
    }
}
