//! The tasks that are done under the item's lock, right after the commit that made them.

use super::handle::Engine;
use super::retry;
use crate::config::Config;
use crate::core::decide::Task;
use crate::model::{Event, ItemRef, Result, crash_point};

/// One that fails is tried again later, and keeps the item's agents waiting until then.
pub fn run(engine: &Engine, config: &Config, item: &ItemRef) -> Result<()> {
    let mut tasks = engine.db().tasks::<Task>(Some(item))?;
    tasks.retain(|row| row.task.is_immediate() && row.is_due());
    // Every agent is ended before anything is written, which a full disk would refuse.
    let results = Vec::from_iter(
        tasks.iter().map(|row| carry_out(engine, config, item, &row.key, &row.task)),
    );
    for (row, result) in tasks.into_iter().zip(results) {
        crash_point("effect");
        match result {
            Ok(()) => engine.db().finish_task(row.id)?,
            Err(error) => retry::put_off_task(engine, config, row, &error)?,
        }
    }
    Ok(())
}

/// What goes wrong in the checkout is a warning, since the item holds the truth.
pub fn carry_out(
    engine: &Engine,
    config: &Config,
    item: &ItemRef,
    key: &str,
    task: &Task,
) -> Result<()> {
    let faults = match task {
        Task::EndAgent { agent, forget: true, .. } => {
            return engine.forget_agent(&item.into(), agent);
        }
        Task::EndAgent { agent, keep_screen, .. } => {
            return engine.end_agent(&item.into(), agent, *keep_screen);
        }
        // One that can't be interrupted is ended all the same.
        Task::Interrupt(agent) => {
            let failed = || Event::warning("budget.interrupt_failed").item(item);
            engine.report(engine.driver().interrupt(agent), failed);
            Vec::new()
        }
        Task::AnswerPermission { agent, id, answer } => {
            return engine.driver().answer_permission(agent, id, answer);
        }
        Task::LiftLimit { harness, at } => return engine.lift_usage_limit(harness, *at),
        Task::CopyLoops(loops) => loops.write_copies(config, item),
        Task::InCheckout(effect) => Vec::from_iter(effect.carry_out(config, key).err()),
        Task::Log(event) => {
            engine.emit(event.clone());
            Vec::new()
        }
        Task::ReleaseCheckout { .. } | Task::FetchComments { .. } | Task::Settle(_) => {
            unreachable!("these have results, which `tasks` reports")
        }
    };
    for error in faults {
        engine.emit(Event::warning("graph.hook_degraded").item(item).because(&error));
    }
    Ok(())
}
