//! How sessions end. No ending discards work that is uncommitted or unpushed.

use std::fmt;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Serialize;

use super::{Approval, no_session};
use crate::app::App;
use crate::model::{Event, ItemRef, Result};
use crate::store::records::{Endpoint, SessionStatus};
use crate::workspaces::{self, Released};
use crate::{agents, graph};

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
    pub fn stop(app: &App) -> Self {
        let routing = &app.config().routing;
        Self {
            agent: routing.tmux.kill_harness_on_close || !routing.tmux.keep_session_on_close,
            pane: !routing.tmux.keep_session_on_close,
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
pub fn end(app: &App, item: &ItemRef, ending: Ending) -> Result<Vec<Kept>> {
    let record = app.sessions().get(item)?;
    let mut kept = Vec::new();
    for (of, endpoint) in &record.endpoints {
        end_agent(app, of, endpoint, ending)?;
    }
    super::set_status(app, item, SessionStatus::Closed)?;
    if ending.record {
        graph::cleanup(app, item)?;
    }
    for (of, endpoint) in record.endpoints.iter().filter(|_| ending.checkout && ending.agent) {
        kept.extend(release(app, of, endpoint)?);
    }
    if ending.record {
        Approval::forget(app, item)?;
        app.sessions().remove(item)?;
    }
    Ok(kept)
}

/// Ends one linked pull request's part, leaving its work item as it is.
pub fn end_pull_request(app: &App, item: &ItemRef, pull: &ItemRef) -> Result<Vec<Kept>> {
    let Some(endpoint) = app.sessions().get(item)?.endpoint(pull).cloned() else {
        return Ok(Vec::new());
    };
    let ending = Ending::stop(app);
    end_agent(app, pull, &endpoint, ending)?;
    app.sessions().update(item, |record| {
        record.set_endpoint(pull, Endpoint { status: SessionStatus::Closed, ..endpoint.clone() });
        Ok(())
    })?;
    match ending.checkout && ending.agent {
        true => Ok(release(app, pull, &endpoint)?.into_iter().collect()),
        false => Ok(Vec::new()),
    }
}

fn end_agent(app: &App, of: &ItemRef, endpoint: &Endpoint, ending: Ending) -> Result<()> {
    let Some(agent) = endpoint.agent(of).filter(|_| ending.agent) else {
        return Ok(());
    };
    agents::end(app, &agent, !ending.pane)?;
    if ending.record {
        agents::forget(app, &agent)?;
    }
    Ok(())
}

fn release(app: &App, of: &ItemRef, endpoint: &Endpoint) -> Result<Option<Kept>> {
    if endpoint.tmux_target.is_empty() || endpoint.cwd.as_os_str().is_empty() {
        return Ok(None);
    }
    Ok(match workspaces::release(app, of, &endpoint.cwd)? {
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
pub fn close(app: &App, item: &ItemRef, keep_tmux: Option<bool>) -> Result<Closed> {
    let _lane = super::lock(app, &item.into())?;
    let closed = app.sessions().get(item)?.own().ok_or_else(|| no_session(item))?.is_live();
    let usual = Ending { checkout: false, ..Ending::stop(app) };
    end(
        app,
        item,
        keep_tmux.map_or(usual, |keep| Ending {
            agent: usual.agent || !keep,
            pane: !keep,
            ..usual
        }),
    )?;
    app.items().update(item, |record| {
        if let Some(control) = &mut record.control {
            (control.command, control.source) = ("stop".to_owned(), "cli".to_owned());
        }
        Ok(())
    })?;
    app.wake(&item.into());
    app.emit(Event::info("session.closed").item(item));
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
pub fn reset(app: &App, item: &ItemRef, dry_run: bool) -> Result<Reset> {
    let _lane = super::lock(app, &item.into())?;
    let found = !app.sessions().get(item)?.endpoints.is_empty()
        || !app.items().get(item)?.section_names().is_empty();
    let mut kept = Vec::new();
    if found && !dry_run {
        kept = end(app, item, Ending::CLEANUP)?;
        app.items().remove(item)?;
        app.wake(&item.into());
        app.emit(Event::info("session.reset").item(item));
    }
    Ok(Reset { work_item: item.clone(), found, kept })
}

impl fmt::Display for Closed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let how = if self.closed { "now" } else { "already" };
        write!(f, "the session of {} is {how} closed", self.work_item)
    }
}
