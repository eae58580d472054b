//! Pauses an item whose agent and some commenter keep answering each other.

use std::time::Duration;

use super::{commands, decide, step};
use crate::core::engine::Engine;
use crate::model::{Event, ItemRef, Result, Time};
use crate::store::db::Row;
use crate::store::records::Control;

const SPACE: &str = "breaker";

/// The item, if these rows are the kind that a loop is made of: words written on GitHub.
fn counted(rows: &[Row]) -> Option<&ItemRef> {
    let is_reply = |row: &&Row| row.activity.origin.is_tracker() && row.activity.body().is_some();
    rows.iter().find(is_reply)?.lane.item()
}

fn recent(engine: &Engine, item: &ItemRef) -> Result<Vec<Time>> {
    let window = Duration::from_secs(engine.config().routing.breaker.window_seconds);
    let mut prompts: Vec<Time> = engine.db().get(SPACE, &item.key())?.unwrap_or_default();
    prompts.retain(|at| Time::now().since(*at) < window);
    Ok(prompts)
}

/// Pauses the item if one more prompt would be too many, and says whether it did.
pub fn trips(engine: &Engine, rows: &[Row]) -> Result<bool> {
    let config = engine.config();
    let limit = &config.routing.breaker;
    let Some(item) = counted(rows) else {
        return Ok(false);
    };
    if recent(engine, item)?.len() < limit.max_deliveries as usize {
        return Ok(false);
    }
    let why = format!(
        "{} prompts within {} s look like a reply loop",
        limit.max_deliveries, limit.window_seconds
    );
    let notice = format!(
        "I paused this item: {why}. New comments are held, not lost. Comment `{}` to go on.",
        decide::phrase(&config, "resume")
    );
    step::comment(engine, &format!("breaker:{}", rows[0].activity.key), item, notice)?;
    let control = Control {
        item: item.to_string(),
        command: "pause".to_owned(),
        source: "breaker".to_owned(),
        // As of the comment that tripped it, so that no command written since is out of date.
        requested_at: rows[0].activity.at,
        note: why,
        ..Control::default()
    };
    commands::pause(engine, item, control)?;
    engine.emit(
        Event::warning("dispatch.breaker_tripped").item(item).with("prompts", limit.max_deliveries),
    );
    Ok(true)
}

/// Counts one prompt made of `rows`.
pub fn count(engine: &Engine, rows: &[Row]) -> Result<()> {
    let Some(item) = counted(rows) else {
        return Ok(());
    };
    let mut prompts = recent(engine, item)?;
    prompts.push(Time::now());
    engine.db().put(SPACE, &item.key(), &prompts)
}

pub fn reset(engine: &Engine, item: &ItemRef) -> Result<()> {
    engine.db().delete(SPACE, &item.key())
}
