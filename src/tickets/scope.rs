//! What a verb may touch, and checks on what it is given.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::app::App;
use crate::model::{Error, ItemRef, Repo, Result};
use crate::sessions;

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
    pub(super) fn declared(&self, app: &App) -> Result<ItemRef> {
        relative_item(app, &self.pull_request, self.work_item.as_deref())
    }
}

pub fn declared_repo(app: &App, text: &str) -> Result<Repo> {
    let config = app.config();
    let repo = Repo::parse(text, config.default_host())?;
    require_declared(app, &repo)?;
    Ok(config.spelling_of(&repo).cloned().unwrap_or(repo))
}

pub fn declared_item(app: &App, text: &str) -> Result<ItemRef> {
    let item = app.parse_item(text)?;
    require_declared(app, &item.repo)?;
    Ok(item)
}

/// Like [`declared_item`], but `7` and `#7` also work, in the repository of `work_item`.
pub fn relative_item(app: &App, text: &str, work_item: Option<&str>) -> Result<ItemRef> {
    let number = text.trim().trim_start_matches('#').parse().ok().filter(|&number| number > 0);
    match (number, work_item.filter(|item| !item.is_empty())) {
        (None, _) => declared_item(app, text),
        (Some(number), Some(work_item)) => Ok(declared_item(app, work_item)?.repo.item(number)),
        (Some(number), None) => Err(Error::invalid(format!(
            "{number} alone names no repository; write owner/repo#{number}, or give the work item too"
        ))),
    }
}

fn require_declared(app: &App, repo: &Repo) -> Result<()> {
    if app.config().declares(repo) {
        return Ok(());
    }
    Err(Error::refused(format!(
        "{repo} is not a declared repository; the operator can add it to `repositories`"
    )))
}

/// The managed work items that `item` is, or is a linked pull request of. Refuses if there is none.
pub fn managers(app: &App, item: &ItemRef) -> Result<Vec<ItemRef>> {
    let owners = work_items(app, item)?;
    if owners.is_empty() {
        return Err(Error::refused(format!(
            "this instance does not manage {}; start it, or link it to its work item with `the-loop sessions link-pr`",
            item.short()
        )));
    }
    Ok(owners)
}

pub fn work_items(app: &App, item: &ItemRef) -> Result<Vec<ItemRef>> {
    let mut owners = sessions::owners_of(app, item)?;
    if !owners.contains(item) && sessions::is_managed(app, item)? {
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
