//! Keeps an item's comments in order when a webhook goes missing or overtakes another.
//!
//! A webhook says how many comments the item has. If that skips a number, the missing ones are
//! fetched before this one is decided. With no gap, the tracker is never asked.

use super::effect::{Effect, Task};
use super::priority::{Priority, priority};
use super::step::Step;
use crate::core::item::CommentCount;
use crate::model::{
    Activity, Done, DropReason, Event, Kind, Origin, Outcome, Refusal, Result, Row, Subject,
};

/// Begins counting at a start. Nothing from before it is ever fetched.
pub fn begin(step: &mut Step, start: &Activity, subject: &Subject) {
    let (count, last_id) = match &start.kind {
        Kind::Comment(comment) if start.target.item() == Some(step.id) => {
            (comment.ordinal, comment.id.sequence().unwrap_or(0))
        }
        _ => (subject.comment_count, 0),
    };
    // A start that was held up must not take back what has been counted since.
    if step.item.comments.as_ref().is_none_or(|counted| counted.last_id <= last_id || last_id == 0)
    {
        step.item.comments = Some(CommentCount { count, last_id, last_at: start.at });
    }
}

/// Counts a comment, and says whether earlier ones were found that must go first.
pub fn fill(step: &mut Step, activity: &Activity) -> bool {
    let (Kind::Comment(comment), Some(counted)) = (&activity.kind, step.item.comments.clone())
    else {
        return false;
    };
    let is_next = |id: &u64| activity.target.item() == Some(step.id) && *id > counted.last_id;
    let Some(id) = comment.id.sequence().filter(is_next) else {
        return false;
    };
    let expected = counted.count.map(|count| count + 1);
    let count = comment.ordinal.or(expected);
    step.item.comments = Some(CommentCount { count, last_id: id, last_at: activity.at });
    if comment.ordinal <= expected {
        return false;
    }
    let (ids, since) = (counted.last_id + 1..id, counted.last_at);
    // A halt waits for nothing. For the rest, late is better than stuck.
    if priority(step.config, &step.item, activity) != Priority::Halt {
        match step.facts.comments(step.id, &since) {
            Ok(all) => {
                let missed = Vec::from_iter(all.iter().filter(|it| it.is_among(&ids)).cloned());
                let is_any = !missed.is_empty();
                step.effects.push(Effect::Accept(missed));
                return is_any;
            }
            Err(error) => {
                step.log(Event::warning("dispatch.gap_unfilled").item(step.id).because(&error));
            }
        }
    }
    step.task(Task::FetchComments { ids, since });
    false
}

/// Puts back what was said after a command but decided before it, and so came to nothing: words or
/// a close that found no session, or a resume that found nothing paused.
pub fn recall_overtakers(step: &mut Step, command: &Row) -> Result<()> {
    use DropReason::{AwaitingStart, CollaboratorNoSpawn, NoWorkItem};
    use Refusal::{NoSession, NotPaused, NothingToResume};
    let history = step.facts.history()?;
    // A resume that only tries a parked start again leaves no other trace.
    let is_overruled = |row: &Row| {
        history
            .iter()
            .any(|later| later.outcome == Outcome::Done(Done::Resumed) && row.precedes(later))
    };
    let overtakers = history.iter().filter(|row| {
        let came_too_soon = match &row.outcome {
            Outcome::Dropped(AwaitingStart | CollaboratorNoSpawn) => row.activity.body().is_some(),
            Outcome::Dropped(NoWorkItem) => true,
            Outcome::Refused(NoSession(_) | NothingToResume(_) | NotPaused) => !is_overruled(row),
            _ => false,
        };
        came_too_soon && row.activity.origin != Origin::Operator && command.precedes(row)
    });
    step.effects.extend(overtakers.map(|row| Effect::Reopen(row.id)));
    Ok(())
}
