//! What was said on an item and its pull requests while it had no agent. The next start passes it on.

use super::step::{self, Step};
use super::{edits, ending, guards};
use crate::core::prompt;
use crate::model::keyword::Reading;
use crate::model::{
    Activity, DropReason, Event, ItemRef, Kind, Outcome, Result, Row, Subject, Time,
};

/// Room for the longest comment. Of more, the agent reads the oldest with `ticket show`.
const MOST_CHARACTERS: usize = 66_000;

/// Words that no agent is there to hear. On a ticket that is armed or was worked on, their writer
/// may expect one. Anywhere else people are talking among themselves.
pub fn await_start(step: &mut Step, activity: &Activity) -> Outcome {
    let (config, item) = (step.config, &step.item);
    let (last, ended) = (item.record.decided_at(), item.record.ended.is_some());
    let is_armed = activity.subject.as_ref().is_some_and(|subject| {
        !subject.closed && guards::missing_labels(config, &subject.labels).is_empty()
    });
    let is_ours =
        last.is_some() || (is_armed && guards::out_of_scope(config, item, activity, "").is_none());
    if let Some(on) = activity.target.item().filter(|_| is_ours && activity.origin.is_tracker()) {
        // Before a first start they are as good as queued. After an ending, none may follow.
        let reactions = &config.routing.reactions;
        let sign = if last.is_some() { &reactions.error } else { &reactions.started };
        if let Some(reaction) = step::reaction(config, activity, sign) {
            step.effects.push(reaction);
        } else {
            let reply = format!(
                "No agent is at work here, so none has read this. {} `{}` begins the work, and \
                 passes on what is written until then.",
                if ended { "Once this is open again," } else { "The comment" },
                config.phrase("start")
            );
            let since = last.unwrap_or_default().seconds();
            step.comment_once(format!("no-agent:{}:{since}", on.key()), on, reply);
        }
    }
    step.drop(activity, DropReason::AwaitingStart)
}

/// What goes before a start's own words, if anything. Call it before the start is recorded.
pub fn recap(step: &mut Step, row: &Row, subject: &Subject) -> Result<Option<String>> {
    if step.item.is_live() {
        return Ok(None);
    }
    let had = std::mem::take(&mut step.item.recapped);
    let start = &row.activity;
    let own = matches!(start.kind, Kind::Comment(_)) && start.target.item() == Some(step.id);
    let has_comments = subject.comment_count.is_none_or(|count| count > u64::from(own));
    let pulls = step.item.sessions.suspended();
    let (mut parts, mut room) = (Vec::new(), MOST_CHARACTERS);
    for on in has_comments.then_some(step.id).into_iter().chain(&pulls) {
        let first = ending::held_starts(step, Some(row))?.first().copied().unwrap_or(row);
        match read(step, on, &first.activity, &had, &mut room) {
            Ok((earlier, left_out)) => {
                step.item.recapped.extend(earlier.iter().map(|comment| comment.key.clone()));
                parts.extend(prompt::earlier_comments(step.config, on, &earlier, left_out));
            }
            // A start is not held up for this.
            Err(error) => {
                step.log(Event::warning("dispatch.recap_failed").item(step.id).because(&error));
                parts.push(prompt::unread_comments(on));
            }
        }
    }
    parts.extend(pulls.iter().map(prompt::earlier_reviews));
    Ok((!parts.is_empty()).then(|| parts.join("\n\n")))
}

/// The comments on one ticket to pass on, oldest first, and how many more the agent has never had.
/// Their characters are taken from `room`.
fn read(
    step: &Step,
    on: &ItemRef,
    start: &Activity,
    had: &[String],
    room: &mut usize,
) -> Result<(Vec<Activity>, usize)> {
    let (config, item, backlog) = (step.config, &step.item, step.facts.backlog()?);
    let is_earlier_talk = |comment: &&Activity| {
        !start.moment().precedes(comment.moment())
            && guards::is_heard(config, item, comment)
            && !matches!(guards::reading(config, comment), Reading::Command(_))
            // What is still in the inbox takes its own turn.
            && !backlog.iter().any(|row| row.activity.key == comment.key)
    };
    // What came before the last stop, close or reset was for an earlier session. Within that
    // second, only what became of a comment tells.
    let history = step.facts.history()?;
    let is_past = |comment: &Activity| {
        let row = history.iter().find(|row| row.activity.key == comment.key);
        guards::is_superseded(item, comment)
            || had.contains(&comment.key)
            || row.is_some_and(|row| {
                matches!(
                    row.outcome,
                    Outcome::Done(_) | Outcome::Dropped(DropReason::SessionClosed)
                )
            })
    };
    let (past, mut unheard): (Vec<_>, Vec<_>) = (step.facts.comments(on, &Time::default())?)
        .iter()
        .filter(is_earlier_talk)
        .cloned()
        .partition(is_past);
    edits::keep_vouched_for(step, on, &mut unheard)?;
    let fits = |comment: &&Activity| {
        let characters = comment.body().map_or(0, |body| body.chars().count());
        room.checked_sub(characters).inspect(|left| *room = *left).is_some()
    };
    let too_many = unheard.len() - unheard.iter().rev().take_while(fits).count();
    let forgotten = if item.agent().is_none() { past.len() } else { 0 };
    Ok((unheard.split_off(too_many), too_many + forgotten))
}
