//! Opening a session, linking pull requests to it, and registering one that was started by hand.

use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Serialize;

use super::no_session;
use crate::adapters::agents;
use crate::config::SessionPerPr;
use crate::core::engine::Engine;
use crate::core::graph;
use crate::model::{Error, Event, ItemRef, Outgoing, Repo, Result, Time, nonce};
use crate::store::lock::Lock;
use crate::store::records::{Endpoint, SessionStatus};

/// Lists the pull requests that were still open when their item's session was closed.
const SUSPENDED: &str = "suspendedPullRequests";

/// Makes the item's session active, keeping its conversation if it has one. Starts no agent.
pub fn open(engine: &Engine, item: &ItemRef) -> Result<()> {
    let _naming = naming_lock(engine)?;
    engine.sessions().update(item, |record| {
        let mut own = record.own().cloned().unwrap_or_else(|| fresh(engine, String::new()));
        own.status = SessionStatus::Active;
        if own.tmux_target.is_empty() {
            own.tmux_target = tmux_name(engine, item)?;
        }
        record.set_endpoint(item, own);
        let suspended = record.sections.shift_remove(SUSPENDED).unwrap_or_default();
        for pull in suspended
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(|pull| pull.as_str()?.parse().ok())
        {
            record
                .endpoint_mut(&pull)
                .into_iter()
                .for_each(|endpoint| endpoint.status = SessionStatus::Active);
        }
        Ok(())
    })
}

/// Pausing or resuming an item does the same to its open pull requests.
pub fn set_status(engine: &Engine, item: &ItemRef, status: SessionStatus) -> Result<()> {
    engine.sessions().update(item, |record| {
        let open = record.pull_requests().filter(|(_, endpoint)| endpoint.is_live());
        let open: Vec<String> = open.map(|(pull, _)| pull.to_string()).collect();
        if status == SessionStatus::Closed && !open.is_empty() {
            record.sections.insert(SUSPENDED.to_owned(), open.into());
        }
        let live = record.endpoints.iter_mut().filter(|(_, endpoint)| endpoint.is_live());
        live.for_each(|(_, endpoint)| endpoint.status = status);
        Ok(())
    })
}

fn fresh(engine: &Engine, tmux_target: String) -> Endpoint {
    let harness = engine.config().default_harness().name.clone();
    Endpoint { harness, tmux_target, created_at: Time::now(), ..Endpoint::default() }
}

/// Held from choosing a tmux name until the record that claims it is written.
fn naming_lock(engine: &Engine) -> Result<Lock> {
    Lock::acquire(&engine.layout().lock("session-names"), Duration::from_secs(30))
}

/// `loop-<slug>`, unless another session has that: slugs collide, and tmux reads `.` as `_`.
fn tmux_name(engine: &Engine, item: &ItemRef) -> Result<String> {
    let records = engine.sessions().list()?;
    let taken: Vec<&String> = records
        .iter()
        .flat_map(|record| &record.endpoints)
        .map(|(_, endpoint)| &endpoint.tmux_target)
        .collect();
    let named = |slug: String| format!("loop-{}", slug.replace('.', "_"));
    let free = [item.slug(), item.unique_slug()]
        .map(named)
        .into_iter()
        .find(|name| !taken.contains(&name));
    Ok(free.unwrap_or_else(|| named(format!("{}-{}", item.slug(), nonce()))))
}

/// Links a pull request to a live item, or reopens the link. Says whether it is new.
pub fn link(engine: &Engine, item: &ItemRef, pull: &ItemRef) -> Result<bool> {
    let config = engine.config();
    let policy = graph::choices(engine, item)?
        .session_per_pr
        .unwrap_or(config.routing.sessions.session_per_pr);
    let wants_own_session = match policy {
        SessionPerPr::Always => true,
        SessionPerPr::CrossRepository => pull.repo != item.repo,
        SessionPerPr::Never => false,
    };
    let naming = naming_lock(engine)?;
    let is_new = engine.sessions().update(item, |record| {
        let own = record.own().filter(|own| own.is_live()).ok_or_else(|| no_session(item))?.clone();
        if let Some(known) = record.endpoint_mut(pull) {
            known.status = own.status;
            return Ok(false);
        }
        // Two agents must not share a folder, so a session of its own needs a workspace.
        let endpoint = match wants_own_session && config.routing.workspace.root.is_some() {
            true => fresh(engine, tmux_name(engine, pull)?),
            false => {
                Endpoint { harness: own.harness, cwd: own.cwd, ..fresh(engine, String::new()) }
            }
        };
        record.set_endpoint(pull, Endpoint { status: own.status, ..endpoint });
        Ok(true)
    })?;
    drop(naming);
    graph::pr_linked(engine, item, pull, None)?;
    if is_new {
        engine.emit(Event::info("session.pr_linked").item(item).with("pull_request", pull));
    }
    Ok(is_new)
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Linked {
    pub work_item: ItemRef,
    pub pull_request: ItemRef,
    /// False if it was linked already.
    pub linked: bool,
    /// The arming labels that the pull request gets.
    pub labels: Vec<String>,
}

/// Links a pull request on the operator's or the agent's word.
pub fn link_pr(engine: &Engine, item: &ItemRef, pull: &ItemRef, label: bool) -> Result<Linked> {
    let config = engine.config();
    if pull == item {
        return Err(Error::invalid(format!("{item} can't be its own pull request")));
    }
    if !config.declares(&pull.repo) {
        return Err(Error::refused(format!(
            "{} is not declared; add it to `repositories`",
            pull.repo
        )));
    }
    let linked = link(engine, item, pull)?;
    let labels = if label { config.routing.auto_execute_labels.clone() } else { Vec::new() };
    if label {
        engine.post(Outgoing::Labels {
            item: pull.clone(),
            add: labels.clone(),
            replacing: None,
        })?;
    }
    Ok(Linked { work_item: item.clone(), pull_request: pull.clone(), linked, labels })
}

/// The one open pull request from a branch.
pub fn discover_pr(
    engine: &Engine,
    repo: &Repo,
    head_owner: Option<&str>,
    branch: &str,
) -> Result<ItemRef> {
    match &engine.github().pulls_for_branch(repo, head_owner.unwrap_or(repo.owner()), branch)?[..] {
        [pull] => Ok(pull.clone()),
        [] => Err(Error::not_found(format!("{repo} has no open pull request from {branch:?}"))),
        _ => Err(Error::refused(format!(
            "{repo} has several open pull requests from {branch:?}; name one"
        ))),
    }
}

pub struct Registration {
    pub harness: String,
    pub harness_session_id: String,
    pub cwd: PathBuf,
    pub force: bool,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Registered {
    pub work_item: ItemRef,
    pub harness: String,
    pub harness_session_id: String,
}

/// Records a conversation that was started by hand. The item's next message resumes it.
pub fn register(engine: &Engine, item: &ItemRef, registration: Registration) -> Result<Registered> {
    let Registration { harness, harness_session_id: id, cwd, force } = registration;
    let config = engine.config();
    let harness = config.harness(&harness).ok_or_else(|| {
        Error::invalid(format!(
            "there is no harness {harness:?}; use claude, codex or one under `harnesses`"
        ))
    })?;
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_".contains(c);
    if !id.starts_with(|c: char| c.is_ascii_alphanumeric()) || !id.chars().all(is_plain) {
        return Err(Error::invalid(format!(
            "{id:?} is not a conversation's id; use letters, digits, - and _"
        )));
    }
    if !cwd.is_absolute() || !cwd.is_dir() {
        return Err(Error::invalid(format!(
            "{} is not the absolute path of a folder",
            cwd.display()
        )));
    }
    let _lane = super::lock(engine, &item.into())?;
    let record = engine.sessions().get(item)?;
    if record.is_live() && !force {
        return Err(Error::refused(format!(
            "{item} already has a session; close it, or pass --force"
        )));
    }
    if let Some(replaced) = record.own().and_then(|own| own.agent(item)) {
        agents::end(engine, &replaced, false)?;
        agents::forget(engine, &replaced)?;
    }
    open(engine, item)?;
    engine.sessions().update(item, |record| {
        let own = record.endpoint_mut(item).ok_or_else(|| no_session(item))?;
        (own.harness, own.harness_args) = (harness.name.clone(), harness.args.clone());
        (own.harness_session_id, own.cwd) = (id.clone(), cwd);
        Ok(())
    })?;
    engine.emit(
        Event::info("session.registered")
            .item(item)
            .with("harness", &harness.name)
            .with("harness_session_id", &id),
    );
    Ok(Registered {
        work_item: item.clone(),
        harness: harness.name.clone(),
        harness_session_id: id,
    })
}

impl fmt::Display for Linked {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let how = if self.linked { "now" } else { "already" };
        write!(f, "{} is {how} linked to {}", self.pull_request, self.work_item)
    }
}

impl fmt::Display for Registered {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "registered {} conversation {} for {}",
            self.harness, self.harness_session_id, self.work_item
        )
    }
}
