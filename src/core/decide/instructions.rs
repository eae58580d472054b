//! the-loop's own messages to an agent. One that has not been sent is known by how it begins.

use super::step::Step;
use crate::model::{Activity, DropReason, ItemRef, Kind, Outcome, Result, Row};

pub const AFTER_DEATH: &str =
    "You were ended in the middle of a turn. Check how far you had come, and go on.";
pub const AFTER_FAILURE: &str =
    "Your last turn was cut short. Check how far you had come, and go on.";
pub const AFTER_LIMIT: &str =
    "A usage limit cut your last turn short, and is over. Check how far you had come, and go on.";
pub const AFTER_BUDGET: &str = "A budget cut your last turn short, and now allows more. Check how far you had come, and go on.";
/// How each nudge begins.
pub const NUDGE: &str = "You ended your turn with";
pub const AFTER_STALL: &str = "You ended your turn with work left, and a person asks you to go on.";
pub const TAKE_OVER: &str = "Go on with the work from where the agent before you has left it.";

/// Whether it is such a message, and begins in one of these ways.
pub fn says(activity: &Activity, openings: &[&str]) -> bool {
    matches!(&activity.kind, Kind::Instruction { text }
        if openings.iter().any(|it| text.starts_with(it)))
}

/// Those for `of` that begin like this, and have not been sent.
pub fn unsent<'a>(step: &Step<'a>, of: &ItemRef, opening: &str) -> Result<Vec<&'a Row>> {
    let is_one = |row: &&Row| {
        row.marker.is_none()
            && row.activity.target.item() == Some(of)
            && says(&row.activity, &[opening])
    };
    Ok(step.facts.backlog()?.iter().filter(is_one).collect())
}

/// Queues it, unless it waits to be sent already.
pub fn tell_once(step: &mut Step, of: &ItemRef, text: &str) -> Result<()> {
    if unsent(step, of, text)?.is_empty() {
        step.tell(of, text);
    }
    Ok(())
}

pub fn withdraw(step: &mut Step, of: &ItemRef, opening: &str) -> Result<()> {
    for row in unsent(step, of, opening)? {
        step.finish(row, Outcome::Dropped(DropReason::Superseded));
    }
    Ok(())
}
