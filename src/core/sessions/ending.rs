//! How sessions end. No ending discards work that is uncommitted or unpushed.

use std::fmt;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Serialize;

use super::{Approval, no_session};
use crate::adapters::agents;
use crate::core::engine::Engine;
use crate::core::graph;
use crate::core::workspaces::{self, Released};
use crate::model::{Event, ItemRef, Result};
use crate::store::records::{Endpoint, SessionStatus};

/// How much an ending takes with it.
#[derive(Clone, Copy)]
pub struct Ending {
    pub agent: bool,
    pub pane: bool,
    pub checkout: bool,
    pub record: bool,
}

impl Ending {
    pub const CLEANUP: Self = Self { agent: true, pane: true, checkout: true, record: true };

    /// What the config says a stop or a close takes.
    pub fn stop(engine: &Engine) -> Self {
        let routing = &engine.config().routing;
        Self {
            agent: routing.sessions.kill_harness_on_close
                || !routing.sessions.keep_session_on_close,
            pane: !routing.sessions.keep_session_on_close,
            checkout: !routing.workspace.keep_checkout_on_close,
            record: false,
        }
    }
}

/// A checkout that was left in place, because removing it would have lost something.
#[derive(Clone, Serialize, JsonSchema)]
pub struct Kept {
    pub path: PathBuf,
    pub why: String,
}

/// Ends the sessions of an item and its pull requests. The caller holds the item's lock.
pub fn end(engine: &Engine, item: &ItemRef, ending: Ending) -> Result<Vec<Kept>> {
    let record = engine.sessions().get(item)?;
    let mut kept = Vec::new();
    for (of, endpoint) in &record.endpoints {
        end_agent(engine, of, endpoint, ending)?;
    }
    super::set_status(engine, item, SessionStatus::Closed)?;
    if ending.record {
        graph::cleanup(engine, item)?;
    }
    for (of, endpoint) in record.endpoints.iter().filter(|_| ending.checkout && ending.agent) {
        kept.extend(release(engine, of, endpoint)?);
    }
    if ending.record {
        Approval::forget(engine, item)?;
        engine.sessions().remove(item)?;
    }
    Ok(kept)
}

/// Ends one linked pull request's part, leaving its work item as it is.
pub fn end_pull_request(engine: &Engine, item: &ItemRef, pull: &ItemRef) -> Result<Vec<Kept>> {
    let Some(endpoint) = engine.sessions().get(item)?.endpoint(pull).cloned() else {
        return Ok(Vec::new());
    };
    let ending = Ending::stop(engine);
    end_agent(engine, pull, &endpoint, ending)?;
    engine.sessions().update(item, |record| {
        record.set_endpoint(pull, Endpoint { status: SessionStatus::Closed, ..endpoint.clone() });
        Ok(())
    })?;
    match ending.checkout && ending.agent {
        true => Ok(release(engine, pull, &endpoint)?.into_iter().collect()),
        false => Ok(Vec::new()),
    }
}

fn end_agent(engine: &Engine, of: &ItemRef, endpoint: &Endpoint, ending: Ending) -> Result<()> {
    let Some(agent) = endpoint.agent(of).filter(|_| ending.agent) else {
        return Ok(());
    };
    agents::end(engine, &agent, !ending.pane)?;
    if ending.record {
        agents::forget(engine, &agent)?;
    }
    Ok(())
}

fn release(engine: &Engine, of: &ItemRef, endpoint: &Endpoint) -> Result<Option<Kept>> {
    if endpoint.tmux_target.is_empty() || endpoint.cwd.as_os_str().is_empty() {
        return Ok(None);
    }
    Ok(match workspaces::release(&engine.config(), engine, of, Some(&endpoint.cwd))? {
        Released::Kept { path, why } => Some(Kept { path, why }),
        Released::Removed | Released::NotOurs => None,
    })
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Closed {
    pub work_item: ItemRef,
    /// False if it was closed already.
    pub closed: bool,
}

/// Closes an item's session and keeps its checkout. Without `keep_tmux`, the config decides.
pub fn close(engine: &Engine, item: &ItemRef, keep_tmux: Option<bool>) -> Result<Closed> {
    let _lane = super::lock(engine, &item.into())?;
    let closed = engine.sessions().get(item)?.own().ok_or_else(|| no_session(item))?.is_live();
    let usual = Ending { checkout: false, ..Ending::stop(engine) };
    end(
        engine,
        item,
        keep_tmux.map_or(usual, |keep| Ending {
            agent: usual.agent || !keep,
            pane: !keep,
            ..usual
        }),
    )?;
    engine.items().update(item, |record| {
        if let Some(control) = &mut record.control {
            (control.command, control.source) = ("stop".to_owned(), "cli".to_owned());
        }
        Ok(())
    })?;
    engine.wake(&item.into());
    engine.emit(Event::info("session.closed").item(item));
    Ok(Closed { work_item: item.clone(), closed })
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Reset {
    pub work_item: ItemRef,
    /// Whether there was anything to forget.
    pub found: bool,
    pub kept: Vec<Kept>,
}

/// Forgets an item, so that its next start is a first one. Old comments stay seen.
pub fn reset(engine: &Engine, item: &ItemRef, dry_run: bool) -> Result<Reset> {
    let _lane = super::lock(engine, &item.into())?;
    let found = !engine.sessions().get(item)?.endpoints.is_empty()
        || !engine.items().get(item)?.section_names().is_empty();
    let mut kept = Vec::new();
    if found && !dry_run {
        kept = end(engine, item, Ending::CLEANUP)?;
        engine.items().remove(item)?;
        engine.wake(&item.into());
        engine.emit(Event::info("session.reset").item(item));
    }
    Ok(Reset { work_item: item.clone(), found, kept })
}

impl fmt::Display for Closed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let how = if self.closed { "now" } else { "already" };
        write!(f, "the session of {} is {how} closed", self.work_item)
    }
}
