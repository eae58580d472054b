//! An activity from the inbox: through the guards, and on to whatever it is.

use super::guards::{self, Role};
use super::input::Report;
use super::step::Step;
use super::{
    arming, blockers, checks, commands, edits, ending, gaps, labels, merge_queue, pulls, recap,
    reports, reviews, route, sessions, talk,
};
use crate::model::keyword::{Command, Reading};
use crate::model::{
    Activity, Done, DropReason, Error, ErrorKind, Event, InlineComment, ItemRef, Kind, Outcome,
    Refusal, Result, Review, ReviewState, Row, Wait,
};

pub fn decide(step: &mut Step, row: &Row) -> Result<Outcome> {
    if gaps::fill(step, &row.activity) {
        return Ok(Outcome::Queued(Wait::EarlierComments));
    }
    if let Some(reason) = guards::screen(step.config, &row.activity) {
        return Ok(step.drop(&row.activity, reason));
    }
    let Activity { key, target, copy, .. } = &row.activity;
    if let Some(copy) = copy.clone().filter(|_| target.item() == Some(step.id)) {
        step.comment_once(format!("mirror:{key}"), step.id, copy);
    }
    // These are about the ticket itself, even if that is some item's pull request.
    match row.activity.kind {
        Kind::ThreadOpened { ref channel, ref thread } => {
            let opened = Report::ThreadOpened { channel: channel.clone(), thread: thread.clone() };
            return reports::take(step, &opened).map(|()| Outcome::Done(Done::Recorded));
        }
        Kind::Dependencies { is_second_look } => return blockers::look_again(step, is_second_look),
        Kind::PullChanged => return pulls::pass_on(step, &row.activity),
        Kind::Unlabeled => return labels::changed(step, row),
        _ => {}
    }
    let mut row = row.clone();
    if let Some(outcome) = route::route(step, &mut row)? {
        return Ok(outcome);
    }
    let role = guards::role(step.config, Some(&step.item), &row.activity);
    if (role != Role::Stranger || reviews::is_awaited(step, &row.activity))
        && let Some(reason) = complete(step, &mut row.activity)?
    {
        return Ok(step.drop(&row.activity, reason));
    }
    let activity = &row.activity;
    let pull = activity.target.item().filter(|on| *on != step.id);
    let is_live = step.item.is_live();
    Ok(match (&activity.kind, pull) {
        (Kind::Review(review), _) if role == Role::Stranger => {
            reviews::by_outsider(step, activity, review)?
        }
        (Kind::Comment(_) | Kind::Review(_) | Kind::Message { .. } | Kind::Command(_), _) => {
            words(step, &row, role)?
        }
        (Kind::Closed { merged }, Some(pull)) => ending::close_pull(step, activity, pull, *merged)?,
        (Kind::Closed { merged }, None) => ending::close(step, &row, *merged, role)?,
        (Kind::Departed(how), None) => ending::depart(step, &row, how)?,
        (Kind::Reopened, Some(pull)) if step.item.sessions.is_live() => {
            sessions::link(step, pull)?;
            Outcome::Done(Done::Reopened)
        }
        (Kind::Reopened, None) if step.item.record.ended.is_some() => reopen(step, activity),
        _ if guards::starts_unasked(step.config, &step.item, activity) => {
            commands::obey(step, &row, &Command::new("start"))?
        }
        _ if guards::starts_by_label(step.config, &step.item, activity) => {
            arming::start(step, &row)?
        }
        _ if !is_live => step.drop(activity, DropReason::AwaitingStart),
        (Kind::Instruction { .. }, _) => talk::converse(step, activity, false)?,
        (Kind::Check(check), _) => checks::judge(step, activity, check)?,
        (Kind::Labeled(_), None) => labels::changed(step, &row)?,
        (Kind::Dequeued, _) => merge_queue::left(step, activity)?,
        (Kind::Edited, None) => {
            let outcome = talk::edit(step, activity, role == Role::Authorized)?;
            if outcome == Outcome::Done(Done::PassedOn) {
                blockers::look_again(step, false)?;
            }
            outcome
        }
        _ => step.drop(activity, DropReason::NothingToSay),
    })
}

fn words(step: &mut Step, row: &Row, role: Role) -> Result<Outcome> {
    let (config, activity, is_authorized) = (step.config, &row.activity, role == Role::Authorized);
    Ok(match guards::reading(config, activity) {
        _ if role == Role::Stranger => step.drop(activity, DropReason::UnauthorizedActor),
        Reading::Command(command) if is_authorized => commands::consider(step, row, &command)?,
        Reading::Command(command) => {
            step.refuse(activity, &command.word, Refusal::UnauthorizedActor)
        }
        _ if says_nothing(activity) => step.drop(activity, DropReason::NothingToSay),
        _ if step.item.recapped.contains(&activity.key) => {
            step.react(activity, &config.routing.reactions.started);
            step.drop(activity, DropReason::AlreadyProcessed)
        }
        _ if step.item.is_live() => talk::converse(step, activity, is_authorized)?,
        _ if !is_authorized => step.drop(activity, DropReason::CollaboratorNoSpawn),
        _ if guards::starts_unasked(config, &step.item, activity) => {
            commands::obey(step, row, &Command::new("start"))?
        }
        Reading::Ambiguous(words)
            if guards::out_of_scope(config, &step.item, activity, "").is_none() =>
        {
            step.refuse(activity, &words[0], Refusal::Ambiguous(words.clone()))
        }
        _ => recap::await_start(step, activity),
    })
}

/// Adds what the ingress did not see, and says why the activity is to be dropped after all.
fn complete(step: &mut Step, activity: &mut Activity) -> Result<Option<DropReason>> {
    let (config, Some(on)) = (step.config, activity.target.item().cloned()) else {
        return Ok(None);
    };
    let is_fresh = step.is_fresh(activity);
    if let Kind::Review(review) = &mut activity.kind
        && review.comments.is_none()
    {
        match step.facts.review(&on, &review.id) {
            Err(error) if error.kind == ErrorKind::NotFound && is_fresh => {
                return Err(Error::unavailable(format!("the review is not there yet: {error}")));
            }
            Err(error) if error.kind == ErrorKind::NotFound => {
                return Ok(Some(DropReason::WorkItemNotFound));
            }
            whole => *review = whole?.clone(),
        }
    }
    let word = guards::authorized_word(config, activity);
    if word.is_some_and(|word| guards::starts(config, &word))
        && activity.subject.is_none()
        && config.declares(&on.repo)
    {
        activity.subject = step.facts.subject(&on)?.clone();
        if activity.subject.is_none() {
            return Ok(Some(DropReason::WorkItemNotFound));
        }
    }
    if let Some(reason) = edits::vet(step, &on, activity)? {
        return Ok(Some(reason));
    }
    if let Kind::Review(Review { comments: Some(comments), .. }) = &mut activity.kind
        && step.item.is_live()
        && !comments.is_empty()
    {
        name_threads(step, &on, comments);
    }
    Ok(guards::screen(config, activity))
}

/// A review does not wait for these ids, which `pr threads` also gives.
fn name_threads(step: &mut Step, pull: &ItemRef, comments: &mut [InlineComment]) {
    let threads = match step.facts.threads(pull) {
        Ok(threads) => threads,
        Err(error) => {
            return step
                .log(Event::warning("dispatch.threads_unread").item(step.id).because(&error));
        }
    };
    for comment in comments {
        let own = threads.iter().find(|it| it.comments.iter().any(|it| it.id == comment.node_id));
        comment.thread = own.map(|thread| thread.id.clone());
    }
}

/// A review with no verdict, no text and no inline comment.
fn says_nothing(activity: &Activity) -> bool {
    matches!(&activity.kind, Kind::Review(review)
        if review.state == ReviewState::Commented
            && review.body.trim().is_empty()
            && review.comments.as_ref().is_some_and(Vec::is_empty))
}

/// Reopening restarts nothing: whoever closed an item may be able to reopen it.
fn reopen(step: &mut Step, activity: &Activity) -> Outcome {
    let record = &mut step.item.record;
    record.lifecycle.get_or_insert_default().closed_at = record.ended.take().map(|ended| ended.at);
    step.log_about(Event::info("work_item.reopened"), activity);
    Outcome::Done(Done::Reopened)
}
