//! The tasks that may take long: a checkout's removal, an entry hook, a fetch.

use std::path::Path;
use std::time::Duration;

use super::handle::Engine;
use super::lane::OpenLane;
use super::{immediate, retry};
use crate::config::Config;
use crate::core::decide::{Effect, Input, Move, Report, Task};
use crate::core::images::ImageFolder;
use crate::core::workspaces::{self, Released};
use crate::model::{ErrorKind, ItemRef, Kept, Result, crash_point};
use crate::store::db::TaskRow;
use crate::store::lock::Lock;

const PATIENCE: Duration = Duration::from_secs(60);

/// Does the item's tasks in order, and says whether none is left that its agents must wait for.
pub fn run(engine: &Engine, item: &ItemRef) -> Result<bool> {
    if engine.db().tasks::<Task>(Some(item))?.is_empty() {
        return Ok(true);
    }
    let path = engine.layout().lane_lock("tasks", &item.into());
    let Some(_alone) = Lock::try_acquire(&path, PATIENCE)? else {
        return Ok(false);
    };
    // Opening the lane does the immediate ones, or waits for whoever is doing them.
    drop(OpenLane::open(engine, &item.into())?);
    let config = engine.config();
    for row in engine.db().tasks::<Task>(Some(item))? {
        let (id, comes_first) = (row.id, row.task.comes_first());
        let is_done = !row.task.is_immediate() && row.is_due() && attempt(engine, &config, row)?;
        if !is_done && comes_first {
            return engine.db().hold_tasks_behind(item, id).map(|()| false);
        }
    }
    Ok(true)
}

/// Whether the item's agents must wait for a task.
pub fn are_pending(engine: &Engine, item: &ItemRef) -> Result<bool> {
    Ok(engine.db().tasks::<Task>(Some(item))?.iter().any(|row| row.task.comes_first()))
}

/// Only a conversation that can go on comes back to its branch. After a close, a cleanup or a
/// reset the work begins anew.
fn release_checkout(
    engine: &Engine,
    config: &Config,
    item: &ItemRef,
    of: &ItemRef,
    cwd: Option<&Path>,
) -> Result<Released> {
    let released = workspaces::release(config, engine, of, cwd)?;
    // A folder that stays, shared or with work in it, loses its images all the same.
    if let Some(Err(error)) = cwd.map(|cwd| ImageFolder::of(of, cwd).remove()) {
        tracing::warn!("{error}");
    }
    let item = engine.items().get(item)?;
    let has_conversation = item.sessions.session(of).is_some_and(|it| it.was_launched());
    if item.record.ended.is_some() || !has_conversation {
        workspaces::forget_branch(config, of)?;
    }
    if !has_conversation && !matches!(released, Released::Kept { .. }) {
        workspaces::remove_home(config, of)?;
    }
    Ok(released)
}

fn settle(engine: &Engine, item: &ItemRef, moved: &Move) -> Result<()> {
    OpenLane::open_after(engine, &item.into(), |lane| {
        let is_due = lane.item().is_some_and(|item| item.is_arriving);
        Ok(is_due.then(|| Input::Report(Report::Settled(moved.clone()))))
    })
    .map(drop)
}

/// Says whether the task is done.
fn attempt(engine: &Engine, config: &Config, row: TaskRow<Task>) -> Result<bool> {
    let item = &row.item;
    let is_last_try = row.attempts + 1 >= config.routing.delivery.max_attempts;
    let (mut report, mut effects) = (None, Vec::new());
    let done = match &row.task {
        Task::ReleaseCheckout { of, cwd } => {
            let kept = match release_checkout(engine, config, item, of, cwd.as_deref()) {
                Ok(Released::Kept { path, why }) => Ok(Some(Kept { path, why })),
                Ok(Released::Removed | Released::NotOurs) => Ok(None),
                // One that will not go must not keep the item from ever starting again.
                Err(error) if is_last_try => {
                    let why = format!("it could not be removed ({error})");
                    Ok(cwd.clone().map(|path| Kept { path, why }))
                }
                Err(error) => Err(error),
            };
            kept.map(|kept| report = Some(Report::Released { of: of.clone(), kept }))
        }
        Task::FetchComments { ids, since } => {
            match engine.tracker(&item.repo).comments_since(item, *since) {
                Err(error) if error.kind == ErrorKind::NotFound => Ok(()),
                fetched => fetched.map(|mut comments| {
                    comments.retain(|comment| comment.is_among(ids));
                    effects.push(Effect::Accept(comments));
                }),
            }
        }
        Task::Settle(moved) => settle(engine, item, moved),
        // A hook may reach outside.
        hook @ Task::InCheckout(_) => engine
            .secure(&item.into())
            .and_then(|()| immediate::carry_out(engine, config, item, &row.key, hook)),
        other => immediate::carry_out(engine, config, item, &row.key, other),
    };
    crash_point("effect");
    if let Err(error) = done {
        return retry::put_off_task(engine, config, row, &error).map(|()| false);
    }
    if report.is_none() && effects.is_empty() {
        return engine.db().finish_task(row.id).map(|()| true);
    }
    let mut lane = OpenLane::open(engine, &item.into())?;
    if let Some(report) = report {
        lane.apply(&Input::Report(report))?;
    }
    lane.stage(effects)?;
    lane.finish_task(row.id);
    lane.commit().map(|()| true)
}
