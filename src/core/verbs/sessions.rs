//! Closing, resetting and registering sessions, and linking pull requests to them.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::control::Completion;
use crate::core::access::{self, Right};
use crate::core::decide::{Registration, Request};
use crate::core::engine::{Engine, tasks};
use crate::core::views;
use crate::model::{Caller, Done, Error, ItemRef, Kept, Outcome, Repo, Result};

/// One step, and then the tasks that it caused.
fn request(engine: &Engine, caller: &Caller, item: &ItemRef, request: Request) -> Result<Outcome> {
    let right = match request {
        // Registering makes an item live, as a start does.
        Request::Register(_) => Right::Approve("register"),
        Request::Link(_) => Right::Verb,
        _ => Right::Work,
    };
    access::require(&engine.config(), caller, right)?;
    let (outcome, _) = engine.request(item, request)?;
    if matches!(&outcome, Outcome::Done(done) if done.is_ending()) {
        tasks::run(engine, item)?;
    }
    views::inbox::after_tasks(engine, &item.into(), outcome)
}

const UNCHANGED: Outcome = Outcome::Done(Done::Unchanged);

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Closed {
    pub work_item: ItemRef,
    /// False if it was closed already.
    pub closed: bool,
    pub outcome: Completion,
}

/// Closes an item's session and keeps its checkout. Without `keep_screen`, the config decides.
pub fn close(
    engine: &Engine,
    caller: &Caller,
    item: &ItemRef,
    keep_screen: Option<bool>,
) -> Result<Closed> {
    let outcome = request(engine, caller, item, Request::Close { keep_screen })?;
    let closed = outcome != UNCHANGED;
    Ok(Closed { work_item: item.clone(), closed, outcome: Completion::of(&outcome) })
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Reset {
    pub work_item: ItemRef,
    /// Whether there was anything to forget.
    pub found: bool,
    pub kept: Vec<Kept>,
    pub outcome: Completion,
}

/// Forgets an item, so that its next start is a first one. Old comments stay seen.
pub fn reset(engine: &Engine, caller: &Caller, item: &ItemRef, dry_run: bool) -> Result<Reset> {
    let outcome = match dry_run {
        true if engine.items().get(item)?.is_forgotten() => UNCHANGED,
        true => Outcome::Done(Done::Cleaned),
        false => request(engine, caller, item, Request::Reset)?,
    };
    Ok(Reset {
        work_item: item.clone(),
        found: outcome != UNCHANGED,
        outcome: Completion::of(&outcome),
        kept: if let Outcome::Kept(_, kept) = outcome { kept } else { Vec::new() },
    })
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Registered {
    pub work_item: ItemRef,
    pub harness: String,
    pub harness_session_id: String,
}

/// Records a conversation that was started by hand. The item's next message resumes it.
pub fn register(
    engine: &Engine,
    caller: &Caller,
    item: &ItemRef,
    registration: Registration,
) -> Result<Registered> {
    let Registration { conversation: id, cwd, .. } = &registration;
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_".contains(c);
    if !id.starts_with(|c: char| c.is_ascii_alphanumeric()) || !id.chars().all(is_plain) {
        let why = format!("{id:?} is not a conversation's id; use letters, digits, - and _");
        return Err(Error::invalid(why));
    }
    if !cwd.is_absolute() || !cwd.is_dir() {
        let why = format!("{} is not the absolute path of a folder", cwd.display());
        return Err(Error::invalid(why));
    }
    request(engine, caller, item, Request::Register(registration))?;
    let agent = views::agent_of(&engine.items(), item)?;
    let (harness, harness_session_id) = (agent.harness, agent.conversation);
    Ok(Registered { work_item: item.clone(), harness, harness_session_id })
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Linked {
    pub work_item: ItemRef,
    pub pull_request: ItemRef,
    /// False if it was linked already.
    pub linked: bool,
    /// The arming labels that the pull request gets.
    pub labels: Vec<String>,
}

/// Links a pull request on the operator's or the agent's word, and gives it the arming labels.
pub fn link_pr(engine: &Engine, caller: &Caller, item: &ItemRef, pull: &ItemRef) -> Result<Linked> {
    let config = engine.config();
    access::require(&config, caller, Right::Work)?;
    if pull == item {
        return Err(Error::invalid(format!("{item} can't be its own pull request")));
    }
    if !config.declares(&pull.repo) {
        let why = format!("{} is not declared; add it to `repositories`", pull.repo);
        return Err(Error::refused(why));
    }
    let (name, asked) = (pull.short(), engine.tracker(&pull.repo).subject(pull));
    match asked.map_err(|error| error.during(format!("{name} was not linked")))? {
        Some(subject) if subject.is_pull_request => link_known_pr(engine, caller, item, pull),
        Some(_) => {
            Err(Error::refused(format!("{name} is an issue; give the number of a pull request")))
        }
        None => Err(Error::not_found(format!(
            "there is no pull request {name}; check its number, and that the token can see it"
        ))),
    }
}

/// As [`link_pr`], for one that the forge has just named.
pub fn link_known_pr(
    engine: &Engine,
    caller: &Caller,
    item: &ItemRef,
    pull: &ItemRef,
) -> Result<Linked> {
    let linked = request(engine, caller, item, Request::Link(pull.clone()))? != UNCHANGED;
    let labels = engine.config().routing.auto_execute_labels.clone();
    Ok(Linked { work_item: item.clone(), pull_request: pull.clone(), linked, labels })
}

/// The one open pull request from a branch.
pub fn discover_pr(
    engine: &Engine,
    repo: &Repo,
    head_owner: Option<&str>,
    branch: &str,
) -> Result<ItemRef> {
    let owner = head_owner.unwrap_or(repo.owner());
    match &engine.forge(repo)?.pulls_for_branch(repo, owner, branch)?[..] {
        [pull] => Ok(pull.clone()),
        [] => Err(Error::not_found(format!("{repo} has no open pull request from {branch:?}"))),
        _ => Err(Error::refused(format!(
            "{repo} has several open pull requests from {branch:?}; name one"
        ))),
    }
}

impl fmt::Display for Closed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let how = match (self.outcome, self.closed) {
            (Completion::Queued, _) => "closed, and its agent is still being ended",
            (_, true) => "now closed",
            (_, false) => "already closed",
        };
        write!(f, "the session of {} is {how}", self.work_item)
    }
}

impl fmt::Display for Linked {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let how = if self.linked { "now" } else { "already" };
        write!(f, "{} is {how} linked to {}", self.pull_request, self.work_item)
    }
}

impl fmt::Display for Registered {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { work_item, harness, harness_session_id } = self;
        write!(f, "registered {harness} conversation {harness_session_id} for {work_item}")
    }
}
