//! What follows when a work item or one of its pull requests is closed, merged or reopened.

use std::time::Duration;

use super::{act, checks, gaps, handover, step};
use crate::adapters::agents;
use crate::core::engine::Engine;
use crate::core::graph;
use crate::core::sessions::{self, Ending, Kept};
use crate::model::{Activity, AgentState, Event, ItemRef, Notice, Result, Time, text};
use crate::store::db::{Row, RowState};
use crate::store::records::Ended;

pub fn close(
    engine: &Engine,
    row: &mut Row,
    item: &ItemRef,
    merged: bool,
    authorized: bool,
) -> Result<()> {
    if is_finishing(engine, row, item)? {
        step::wait(
            row,
            RowState::New,
            Duration::from_secs(1),
            "its agent is finishing the last phase",
        );
        return Ok(());
    }
    let is_complete = merged || graph::is_complete(engine, item)?;
    let ended = ended_by(&row.activity, merged, is_complete);
    // Anyone may close their own issue, so only an authorized closer erases the session.
    let usual = Ending::stop(engine);
    let kept = sessions::end(
        engine,
        item,
        if authorized { Ending { checkout: usual.checkout, ..Ending::CLEANUP } } else { usual },
    )?;
    finish(engine, row, item, "closed", &kept)?;
    step::notify(
        engine,
        &row.activity.key,
        Notice::new("work-item.closed", item, format!("{} is {}.", item.short(), ended.state)),
    )?;
    gaps::forget(engine, item)?;
    handover::forget(engine, item)?;
    checks::forget(engine, item)?;
    engine.items().update(item, |record| {
        (record.control, record.lifecycle, record.ended) = (None, None, Some(ended.clone()));
        Ok(())
    })?;
    let closed = |event| step::about(event, row).with("reason", &ended.reason);
    engine.emit(
        closed(Event::info("work_item.ended"))
            .with("state", &ended.state)
            .with("outcome", &ended.outcome),
    );
    engine.emit(closed(Event::info("session.autoclosed")).with("merged", merged));
    if !authorized {
        engine.emit(
            step::about(Event::info("cleanup.deferred"), row).with("reason", "unauthorized-actor"),
        );
    }
    Ok(())
}

fn ended_by(close: &Activity, merged: bool, is_complete: bool) -> Ended {
    let is_pull = close.is_on_pull_request();
    let reason = match (merged, is_pull) {
        (true, _) => "pr-merged",
        (false, true) => "pr-closed",
        (false, false) => "issue-closed",
    };
    Ended {
        state: if merged { "merged" } else { "closed" }.to_owned(),
        kind: if is_pull { "pull-request" } else { "issue" }.to_owned(),
        reason: reason.to_owned(),
        source: close.origin.name().to_owned(),
        actor: close.actor_id().map(str::to_owned),
        outcome: if is_complete { "completed" } else { "unknown" }.to_owned(),
        at: close.at,
        ..Ended::default()
    }
}

/// An agent on its graph's last node has often caused the close itself, and may finish its turn.
fn is_finishing(engine: &Engine, row: &Row, item: &ItemRef) -> Result<bool> {
    let grace = engine.config().routing.sessions.finish_grace_seconds;
    if Time::now().since(row.accepted_at).as_secs_f64() >= grace
        || !graph::on_last_node(engine, item)?
    {
        return Ok(false);
    }
    let started: Vec<_> = engine.sessions().get(item)?.agents().collect();
    Ok(agents::statuses(engine, &started)?.iter().any(|status| status.state == AgentState::Working))
}

pub fn close_pull(engine: &Engine, row: &mut Row, item: &ItemRef, merged: bool) -> Result<()> {
    let Some(pull) = row.activity.target.item().cloned() else {
        return Ok(());
    };
    graph::pr_closed(engine, item, &pull, merged)?;
    let kept = sessions::end_pull_request(engine, item, &pull)?;
    checks::forget(engine, &pull)?;
    engine.emit(step::about(Event::info("session.pr_closed"), row).with("merged", merged));
    finish(engine, row, item, "closed", &kept)
}

pub fn reopen_pull(engine: &Engine, row: &mut Row, item: &ItemRef) -> Result<()> {
    match row.activity.target.item() {
        Some(pull) if engine.sessions().get(item)?.is_live() => {
            sessions::link(engine, item, pull)?;
            step::finish(row, "reopened");
        }
        _ => act::ignore(engine, row, "awaiting-start"),
    }
    Ok(())
}

/// Reopening restarts nothing: whoever closed an item may be able to reopen it.
pub fn reopen(engine: &Engine, row: &mut Row, item: &ItemRef) -> Result<()> {
    engine.items().update(item, |record| {
        if let Some(ended) = record.ended.take() {
            record.lifecycle.get_or_insert_default().closed_at = Some(ended.at);
        }
        Ok(())
    })?;
    engine.emit(step::about(Event::info("work_item.reopened"), row));
    step::finish(row, "reopened");
    Ok(())
}

/// Finishes the row, and says there and on the ticket where any kept work is.
pub fn finish(
    engine: &Engine,
    row: &mut Row,
    item: &ItemRef,
    effect: &str,
    kept: &[Kept],
) -> Result<()> {
    let mut outcome = effect.to_owned();
    for (index, Kept { path, why }) in kept.iter().enumerate() {
        let place = text::code_span(&step::without_home(&path.to_string_lossy()), 400);
        let notice = format!(
            "I kept the checkout at {place}, so that no work is lost: {}.",
            text::code_span(why, 400)
        );
        step::comment(engine, &format!("kept:{}:{index}", row.activity.key), item, notice)?;
        outcome = format!("{outcome}: kept {} ({why})", path.display());
    }
    step::finish(row, outcome);
    Ok(())
}
