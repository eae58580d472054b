//! The sessions of work items: which exist, what they are linked to, and how they end.

mod approval;
mod collaborators;
mod ending;
mod endpoints;
mod instance;
mod listing;
mod observe;

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

pub use approval::{Approval, approved_text, is_by_authorized};
pub use collaborators::{grant, revoke};
pub use ending::{Ending, Kept, close, end, end_pull_request, reset};
pub use endpoints::{
    Linked, Registered, Registration, discover_pr, link, link_pr, open, register, set_status,
};
pub use instance::{InstanceReport, counts, instance};
pub use listing::{EndpointRow, SessionRow, attention, list, one, work_item, work_items};
pub use observe::observations;

use crate::adapters::agents;
use crate::core::engine::Engine;
use crate::model::{Agent, Error, ItemRef, Result, Target, digest};
use crate::store::lock::Lock;
use crate::store::records::{Mark, SessionRecord};

/// The lock under which a target's inbox is drained and its sessions are started or ended.
pub fn try_lock(engine: &Engine, target: &Target, patience: Duration) -> Result<Option<Lock>> {
    Lock::try_acquire(&lock_path(engine, target), patience)
}

pub fn is_locked(engine: &Engine, target: &Target) -> Result<bool> {
    Ok(Lock::holder(&lock_path(engine, target))?.is_some())
}

fn lock_path(engine: &Engine, target: &Target) -> PathBuf {
    engine.layout().lock(&format!("lane-{}", digest(&target.key())))
}

/// Like [`try_lock`], for a command that someone is waiting on.
pub fn lock(engine: &Engine, target: &Target) -> Result<Lock> {
    try_lock(engine, target, Duration::from_secs(60))?.ok_or_else(|| {
        Error::unavailable(format!(
            "{target} is busy, perhaps with a clone or its setup; try again"
        ))
    })
}

fn live_records(engine: &Engine) -> Result<impl Iterator<Item = SessionRecord>> {
    let records = engine.sessions().marked(&[Mark::Live])?;
    Ok(records.into_iter().filter(SessionRecord::is_live))
}

/// The started agents of every live work item and pull request.
pub fn agents(engine: &Engine) -> Result<Vec<Agent>> {
    Ok(live_records(engine)?.flat_map(|record| record.agents().collect::<Vec<_>>()).collect())
}

/// The agent that hears an item: its own, or for a linked pull request perhaps its work item's.
pub fn agent_of(engine: &Engine, item: &ItemRef) -> Result<Agent> {
    record_of(engine, item)?.agent_for(item).ok_or_else(|| {
        Error::not_found(format!(
            "the agent of {item} has not been started yet; see `the-loop sessions list`"
        ))
    })
}

pub fn attach_command(engine: &Engine, item: &ItemRef, read_only: bool) -> Result<Command> {
    agents::attach_command(engine, &agent_of(engine, item)?, read_only)
}

/// Every item that has a record of either kind.
pub fn known_items(engine: &Engine) -> Result<BTreeSet<ItemRef>> {
    let with_sessions = engine.sessions().list()?.into_iter().map(|record| record.item);
    Ok(work_items(engine)?.into_iter().map(|record| record.item).chain(with_sessions).collect())
}

/// The record that holds an item, as its work item or as a linked pull request.
pub fn record_of(engine: &Engine, item: &ItemRef) -> Result<SessionRecord> {
    let own = engine.sessions().get(item)?;
    if own.own().is_some() {
        return Ok(own);
    }
    let holder = live_records(engine)?.find(|record| record.endpoint(item).is_some());
    holder.ok_or_else(|| no_session(item))
}

fn no_session(item: &ItemRef) -> Error {
    Error::not_found(format!(
        "{item} has no session; start one with `the-loop sessions start {}`",
        item.short()
    ))
}

/// The items being worked on, and their open pull requests.
pub fn tracked(engine: &Engine) -> Result<Vec<ItemRef>> {
    let endpoints = live_records(engine)?.flat_map(|record| record.endpoints);
    let mut items: Vec<ItemRef> =
        endpoints.filter(|(_, endpoint)| endpoint.is_live()).map(|(item, _)| item).collect();
    items.extend(engine.items().survey()?.items(Mark::Live).cloned());
    items.sort();
    items.dedup();
    Ok(items)
}

/// The live work items that a pull request is linked to.
pub fn owners_of(engine: &Engine, pull: &ItemRef) -> Result<Vec<ItemRef>> {
    let links = |record: &SessionRecord| record.item != *pull && record.endpoint(pull).is_some();
    Ok(live_records(engine)?.filter(links).map(|record| record.item).collect())
}

/// Whether the item was started and has not been stopped or closed. It may be paused.
pub fn is_live(engine: &Engine, item: &ItemRef) -> Result<bool> {
    Ok(engine.sessions().get(item)?.is_live() || engine.items().get(item)?.is_started())
}

/// Whether this instance answers for the item: it is declared, live, or has had a command.
pub fn is_managed(engine: &Engine, item: &ItemRef) -> Result<bool> {
    Ok(engine.config().instance.scope.work_items.contains(item)
        || engine.items().get(item)?.control.is_some()
        || engine.sessions().get(item)?.is_live())
}
