//! A start: the approved text, the session and the loop, all in one step.

use super::step::Step;
use super::{blockers, ending, gaps, labels, recap, sessions, talk};
use crate::core::item::{ApprovedText, PutOffStart, Queueing};
use crate::core::prompt;
use crate::model::{Activity, Done, Kind, Origin, Refusal, Result, Row, RowState, Subject};
use crate::store::records::{Control, SessionStatus};

pub fn start(
    step: &mut Step,
    row: &Row,
    word: &str,
    control: Control,
) -> Result<Result<Done, Refusal>> {
    let (config, activity) = (step.config, &row.activity);
    if let Err(error) = step.on_graph(|graph, _| graph.check_word(word)) {
        return Ok(Err(Refusal::Other(error.message)));
    }
    let subject = match subject_to_approve(step, activity)? {
        Ok(subject) => subject,
        Err(refusal) => return Ok(Err(refusal)),
    };
    let mut text = prompt::words(config, activity);
    if let Some(recap) = recap::recap(step, row, &subject)? {
        text = format!("{recap}\n\n{text}");
    }
    if subject.is_pull_request && !step.item.is_live() {
        text = format!("{text}\n\n{}", prompt::earlier_reviews(step.id));
    }
    let earlier = step.item.approval.replace(ApprovedText::of(subject.clone(), activity.at));
    if step.item.agent().is_some() && earlier.is_some_and(|it| it.differs_from(&subject)) {
        let ticket = prompt::ticket(config, &subject);
        text = format!("{text}\n\n{} now reads:\n\n{ticket}", step.id.short());
    }
    gaps::begin(step, activity, &subject);
    join_queue(step, activity, &subject);
    let item = &mut step.item;
    item.record.lifecycle.get_or_insert_default().started_at = Some(activity.at);
    (item.record.control, item.record.ended) = (Some(control), None);
    item.record.title.clone_from(&subject.title);
    item.starter = activity.actor.clone().filter(|_| activity.origin != Origin::Operator);
    item.commanded = Some(activity.moment());
    item.has_status = true;
    item.recent_prompts.clear();
    item.kept.remove(step.id);
    sessions::open(step)?;
    step.item.sessions.set_status(SessionStatus::Active);
    if let Some(pull) = activity.target.item().filter(|on| *on != step.id) {
        sessions::link(step, pull)?;
    }
    blockers::at_start(step, &subject)?;
    // A plain start takes up the loop that an earlier word has named.
    let earlier = step.item.queue.put_off.take().filter(|_| word == "start");
    let own = || PutOffStart { word: word.to_owned(), key: activity.key.clone() };
    let start = earlier.unwrap_or_else(own);
    if step.item.queue.is_blocked() {
        step.item.queue.put_off = Some(start);
    } else if config.routing.graph.enabled {
        talk::put_on_graph(step, subject.head, &start.word, activity)?;
    }
    // What was said since a start that is still held up was meant for this agent too.
    let first = ending::held_starts(step, Some(row))?.first().copied().unwrap_or(row);
    gaps::recall_overtakers(step, first)?;
    ending::void_overtaken_commands(step, row)?;
    for row in step.facts.backlog()? {
        if row.state == RowState::Parked && !ending::is_command(step, row) {
            step.retry(row);
        }
    }
    // The item's own agent gets a start, wherever it was written.
    talk::queue(step, activity, step.id, text);
    Ok(Ok(Done::Started))
}

/// A start of an item that is queued already keeps its place, and repeats nothing on its ticket.
fn join_queue(step: &mut Step, activity: &Activity, subject: &Subject) {
    if !step.item.is_live() {
        step.item.queue = Queueing { pending: Some(activity.key.clone()), ..Queueing::default() };
    }
    if matches!(&activity.kind, Kind::Command(command) if command.next) {
        step.item.queue.bumped_at = Some(step.now.millis());
    }
    labels::take(step, subject);
}

/// The item as its starter saw it. Read later than that, it must hold no edit that needs a start.
fn subject_to_approve(step: &Step, activity: &Activity) -> Result<Result<Subject, Refusal>> {
    let (id, facts) = (step.id, step.facts);
    let seen = activity.subject.clone().filter(|_| activity.target.item() == Some(id));
    let is_from_that_moment = seen.is_some() && activity.origin == Origin::Webhook;
    let found = if seen.is_some() { seen } else { facts.subject(id)?.clone() };
    let Some(mut subject) = found else {
        return Ok(Err(Refusal::ItemMissing(id.clone())));
    };
    if subject.closed {
        return Ok(Err(Refusal::ItemClosed));
    }
    if subject.is_pull_request && subject.head.is_none() {
        subject.head.clone_from(&facts.pull_request(id)?.head);
    }
    if !is_from_that_moment
        && !ApprovedText::allows_edits(step.config, &subject, facts.editors(id, &activity.at)?)
    {
        return Ok(Err(Refusal::EditedAfterCommand));
    }
    Ok(Ok(subject))
}
