//! How an item and its pull requests end. Nothing that was waiting outlives an ending.

use std::time::Duration;

use super::effect::Task;
use super::guards::{self, Role};
use super::merging;
use super::step::Step;
use crate::config::Config;
use crate::model::keyword::Reading;
use crate::model::{
    Activity, AgentState, Departure, Done, DropReason, Event, ItemRef, Kind, Notice, Outcome,
    Result, Row, RowState, Wait,
};
use crate::ports::driver::Trace;
use crate::store::records::{Ended, Session, SessionStatus};

/// How much an ending takes with it.
#[derive(Clone, Copy)]
pub struct Ending {
    pub agent: bool,
    /// What the agent last showed.
    pub screen: bool,
    /// Only if no work would be lost with it.
    pub checkout: bool,
    /// The sessions, the loop and all that was approved or spent.
    pub record: bool,
}

impl Ending {
    pub const CLEANUP: Self = Self { agent: true, screen: true, checkout: true, record: true };

    /// What the config says that a stop or a close takes.
    pub fn usual(config: &Config) -> Self {
        let (sessions, workspace) = (&config.routing.sessions, &config.routing.workspace);
        Self {
            agent: sessions.kill_harness_on_close || !sessions.keep_session_on_close,
            screen: !sessions.keep_session_on_close,
            checkout: !workspace.keep_checkout_on_close,
            record: false,
        }
    }
}

/// Ends the sessions of the item and its pull requests. `cause` is `None` for a request.
pub fn end(step: &mut Step, cause: Option<&Row>, ending: Ending) -> Result<()> {
    clear_backlog(step, cause, ending)?;
    let sessions = step.item.sessions.all.clone();
    sessions.iter().for_each(|(of, session)| end_agent(step, of, session, ending));
    step.item.sessions.set_status(SessionStatus::Closed);
    step.item.questions.clear();
    step.item.permissions = Default::default();
    step.item.queue = Default::default();
    step.item.allowance.interrupted.clear();
    if ending.record {
        step.on_loops(|graph, loops| graph.cleanup(loops))?;
        let item = &mut step.item;
        item.sessions.clear();
        (item.loops, item.approval) = (None, None);
        item.check_budgets.clear();
        item.allowance = Default::default();
        item.switches.clear();
        item.opinions.clear();
        item.recent_prompts.clear();
    }
    if !(ending.checkout && ending.agent) {
        return Ok(());
    }
    // A start that was cancelled has no session, and may have left a checkout all the same.
    let mut checkouts = std::collections::BTreeMap::from([(step.id.clone(), None)]);
    checkouts.extend(step.item.kept.iter().map(|(of, kept)| (of.clone(), Some(kept.path.clone()))));
    let own = sessions.iter().filter(|(_, session)| session.has_own_agent());
    checkouts.extend(own.map(|(of, session)| (of.clone(), session.folder())));
    checkouts.into_iter().for_each(|(of, cwd)| step.task(Task::ReleaseCheckout { of, cwd }));
    Ok(())
}

fn end_agent(step: &mut Step, of: &ItemRef, session: &Session, ending: Ending) {
    if let Some(agent) = session.agent(of).filter(|_| ending.agent) {
        step.task(Task::EndAgent { agent, keep_screen: !ending.screen, forget: ending.record });
    }
}

/// Finishes each row that the ending leaves with nowhere to go, and tells the ticket of any
/// words among them.
fn clear_backlog(step: &mut Step, cause: Option<&Row>, ending: Ending) -> Result<()> {
    let (config, mut undelivered) = (step.config, 0);
    for row in step.facts.backlog()? {
        let stays = row.is_undecided() && !(comes_before(row, cause) && needs_a_session(step, row));
        if stays || cause.is_some_and(|cause| cause.id == row.id) {
            continue;
        }
        let outcome = match was_taken(step, row, ending.agent) {
            true => Outcome::Done(Done::Delivered),
            false => step.drop(&row.activity, DropReason::SessionClosed),
        };
        undelivered += u32::from(has_words(config, row) && matches!(outcome, Outcome::Dropped(_)));
        step.finish(row, outcome);
    }
    if undelivered > 0 {
        let notice = format!(
            "The session has ended with {undelivered} message(s) not delivered to its agent. \
             Write again what still holds after the next `{}`.",
            config.phrase("start")
        );
        step.comment(step.id, notice);
    }
    Ok(())
}

fn has_words(config: &Config, row: &Row) -> bool {
    match guards::reading(config, &row.activity) {
        Reading::Command(command) => !command.rest.is_empty(),
        _ => row.activity.body().is_some(),
    }
}

/// An agent that is about to be ended loses a prompt that it has only queued. If the driver can't
/// say, the ending goes on, and people are told to write again.
pub fn was_taken(step: &Step, row: &Row, ends_agent: bool) -> bool {
    let of = row.session.as_ref().and_then(|session| session.item());
    let agent = of.and_then(|of| step.item.agent_of(of));
    let enough = if ends_agent { Trace::Recorded } else { Trace::Confirmed };
    agent.zip(row.marker.as_ref()).is_some_and(|(agent, marker)| {
        step.facts.trace(&agent, marker).is_ok_and(|trace| *trace >= enough)
    })
}

/// Any other undecided row is decided as usual afterwards.
fn needs_a_session(step: &Step, row: &Row) -> bool {
    let (config, activity) = (step.config, &row.activity);
    let is_heard = guards::is_heard(config, &step.item, activity);
    let is_about_people = guards::authorized_word(config, activity)
        .is_some_and(|word| word.ends_with("-collaborator"));
    let is_about_the_ticket =
        matches!(activity.kind, Kind::Closed { .. } | Kind::Reopened | Kind::Departed(_));
    row.state == RowState::Parked || (is_heard && !is_about_people && !is_about_the_ticket)
}

fn comes_before(row: &Row, cause: Option<&Row>) -> bool {
    cause.is_none_or(|cause| row.id != cause.id && row.precedes(cause))
}

/// The starts from before `cause` that are still held up, by the tracker or by their clone.
pub fn held_starts<'a>(step: &Step<'a>, cause: Option<&Row>) -> Result<Vec<&'a Row>> {
    let is_held_start = |row: &&Row| {
        row.is_undecided()
            && comes_before(row, cause)
            && guards::asks_to_start(step.config, &step.item, &row.activity)
    };
    Ok(step.facts.backlog()?.iter().filter(is_held_start).collect())
}

pub fn is_starting(step: &Step, cause: Option<&Row>) -> Result<bool> {
    Ok(!held_starts(step, cause)?.is_empty())
}

/// Whether the row is undecided, and would start, pause or end the item.
pub fn is_command(step: &Step, row: &Row) -> bool {
    let word = guards::authorized_word(step.config, &row.activity);
    row.is_undecided()
        && (matches!(word.as_deref(), Some("pause" | "resume" | "stop" | "cleanup"))
            || guards::asks_to_start(step.config, &step.item, &row.activity))
}

/// Finishes the commands that were given before this one and are still held up.
pub fn void_overtaken_commands(step: &mut Step, later: &Row) -> Result<()> {
    let mut undelivered = 0;
    for row in step.facts.backlog()? {
        if comes_before(row, Some(later)) && is_command(step, row) {
            undelivered += u32::from(has_words(step.config, row));
            let outcome = step.drop(&row.activity, DropReason::Superseded);
            step.finish(row, outcome);
        }
    }
    if undelivered > 0 {
        let notice = format!(
            "A later command has overtaken {undelivered} earlier one(s), whose words were not \
             delivered to the agent. Write again what still holds."
        );
        step.comment(step.id, notice);
    }
    Ok(())
}

/// The ticket itself was closed or merged.
pub fn close(step: &mut Step, row: &Row, merged: bool, closer: Role) -> Result<Outcome> {
    let activity = &row.activity;
    if !step.item.is_managed(step.config) && !is_starting(step, Some(row))? {
        return Ok(step.drop(activity, DropReason::NoWorkItem));
    }
    // Only an open item can be started, so a later start shows that this close was undone.
    let started = step.item.record.lifecycle.as_ref().and_then(|lifecycle| lifecycle.started_at);
    if started.is_some_and(|started| activity.at.seconds() < started.seconds()) {
        return Ok(step.drop(activity, DropReason::Superseded));
    }
    if is_finishing(step, row)? {
        return Ok(Outcome::Queued(Wait::LastPhase));
    }
    let is_ours = merging::has_finished_item(step, activity);
    let is_complete =
        merged || is_ours || step.position().map_or(Ok(false), |at| at.is_complete())?;
    let (ended, usual) = (ended_by(activity, merged, is_complete), Ending::usual(step.config));
    // Anyone may close their own issue, so only an authorized closer erases the session.
    let erases = closer == Role::Authorized || is_ours;
    let ending =
        if erases { Ending { checkout: usual.checkout, ..Ending::CLEANUP } } else { usual };
    end(step, Some(row), ending)?;
    let said = format!("{} is {}.", step.id.short(), ended.state);
    step.notify(Notice::new("work-item.closed", step.id, said));
    let events = [
        Event::info("work_item.ended").with("state", &ended.state).with("outcome", &ended.outcome),
        Event::info("session.autoclosed").with("merged", merged),
    ];
    let deferred = Event::info("cleanup.deferred").with("reason", DropReason::UnauthorizedActor);
    let events = events.map(|event| event.with("reason", &ended.reason));
    for event in events.into_iter().chain((!erases).then_some(deferred)) {
        step.task(Task::Log(step.about(event, activity)));
    }
    Ok(record_end(step, ended))
}

/// The issue was deleted or transferred. Its record stays, as after a stop, to say what happened.
pub fn depart(step: &mut Step, row: &Row, how: &Departure) -> Result<Outcome> {
    let (config, activity) = (step.config, &row.activity);
    let is_open = step.item.is_managed(config) && step.item.record.ended.is_none();
    if !is_open && !is_starting(step, Some(row))? {
        return Ok(step.drop(activity, DropReason::NoWorkItem));
    }
    end(step, Some(row), Ending { agent: true, ..Ending::usual(config) })?;
    let what = match how {
        Departure::Deleted => "was deleted".to_owned(),
        Departure::Transferred { to: Some(to) } => format!("was transferred to {}", to.short()),
        Departure::Transferred { to: None } => "was moved out of the token's sight".to_owned(),
    };
    let said = format!("{} {what}, so the work on it has ended.", step.id.short());
    if let Departure::Transferred { to: Some(to) } = how
        && config.declares(&to.repo)
    {
        step.comment(
            to,
            format!("{said} Comment `{}` to begin again here.", config.phrase("start")),
        );
    }
    let (state, reason) = (how.name().to_owned(), format!("issue-{}", how.name()));
    let event = Event::warning("work_item.ended").with("state", &state).with("reason", &reason);
    step.task(Task::Log(step.about(event.with("detail", &said), activity)));
    step.notify(Notice::new("work-item.closed", step.id, said));
    Ok(record_end(step, Ended { state, reason, ..ended_by(activity, false, false) }))
}

fn record_end(step: &mut Step, ended: Ended) -> Outcome {
    let item = &mut step.item;
    (item.record.control, item.record.lifecycle, item.record.ended) = (None, None, Some(ended));
    (item.comments, item.handover) = (None, None);
    item.approved_merges.clear();
    item.check_budgets.clear();
    item.recent_prompts.clear();
    Outcome::Done(Done::Closed)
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
        source: close.source().to_owned(),
        actor: close.actor_id().map(str::to_owned),
        outcome: if is_complete { "completed" } else { "unknown" }.to_owned(),
        at: close.at,
        ..Ended::default()
    }
}

/// An agent on its graph's last node has often caused the close itself, and may finish its turn.
fn is_finishing(step: &Step, row: &Row) -> Result<bool> {
    let grace = Duration::try_from_secs_f64(step.config.routing.sessions.finish_grace_seconds);
    if step.now.since(row.accepted_at) >= grace.unwrap_or_default()
        || !step.position().map_or(Ok(false), |at| at.on_last_node())?
    {
        return Ok(false);
    }
    let statuses = step.facts.statuses(&step.item.sessions.agents().collect())?;
    Ok(statuses.iter().any(|status| status.state == AgentState::Working))
}

/// Ends one linked pull request's part, leaving its work item as it is.
pub fn close_pull(
    step: &mut Step,
    activity: &Activity,
    pull: &ItemRef,
    merged: bool,
) -> Result<Outcome> {
    step.on_loops(|graph, loops| graph.pull_closed(loops, pull, merged))?;
    if let Some(session) = step.item.sessions.session(pull).cloned() {
        let ending = Ending::usual(step.config);
        end_agent(step, pull, &session, ending);
        if ending.checkout && ending.agent && session.has_own_agent() {
            step.task(Task::ReleaseCheckout { of: pull.clone(), cwd: session.folder() });
        }
        step.item.sessions.set_session(pull, Session { status: SessionStatus::Closed, ..session });
    }
    step.item.check_budgets.remove(pull);
    step.item.questions.retain(|question| question.session != *pull);
    step.item.permissions.retain(step.now.into(), |it| it.agent.owner.item() != Some(pull));
    let closed = step.about(Event::info("session.pr_closed"), activity).with("merged", merged);
    step.task(Task::Log(closed));
    Ok(Outcome::Done(Done::Closed))
}
