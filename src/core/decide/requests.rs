//! What operations ask of an item directly.

use super::effect::Task;
use super::ending::{self, Ending};
use super::input::Registration;
use super::step::Step;
use super::{budgets, sessions};
use crate::core::item::{Item, Question, Watch};
use crate::model::{Done, Error, Event, ItemRef, Outcome, Outgoing, Result, Row, text};

/// More than a tracker takes in one comment.
const LONGEST_QUESTION: usize = 100_000;

pub fn close(step: &mut Step, keep_screen: Option<bool>) -> Result<Outcome> {
    let is_starting = ending::is_starting(step, None)?;
    if step.item.sessions.own().is_none() && !is_starting {
        return Err(step.id.no_session());
    }
    let was_open = step.item.sessions.is_live() || is_starting;
    let usual = Ending { checkout: false, ..Ending::usual(step.config) };
    let chosen = |keep: bool| Ending { agent: usual.agent || !keep, screen: !keep, ..usual };
    stop(step, None, keep_screen.map_or(usual, chosen))?;
    Ok(Outcome::Done(if was_open { Done::Closed } else { Done::Unchanged }))
}

fn stop(step: &mut Step, cause: Option<&Row>, ending: Ending) -> Result<()> {
    ending::end(step, cause, ending)?;
    if let Some(control) = &mut step.item.record.control {
        (control.command, control.source) = ("stop".to_owned(), "cli".to_owned());
    }
    step.item.commanded = Some(step.now.into());
    step.task(Task::Log(Event::info("session.closed").item(step.id)));
    Ok(())
}

/// Forgets the item, so that its next start is a first one.
pub fn reset(step: &mut Step) -> Result<Outcome> {
    if step.item.is_forgotten() && !ending::is_starting(step, None)? {
        return Ok(Outcome::Done(Done::Unchanged));
    }
    ending::end(step, None, Ending::CLEANUP)?;
    step.item = Item { reset_at: Some(step.now), ..Item::blank(step.id) };
    step.task(Task::Log(Event::info("session.reset").item(step.id)));
    Ok(Outcome::Done(Done::Cleaned))
}

/// A start that is given up before any agent has had a prompt leaves the item stopped.
pub fn abandon(step: &mut Step, row: &Row) -> Result<Outcome> {
    let item = &step.item;
    let has_begun = item.has_had_prompt();
    if has_begun || row.is_undecided() || !item.is_live() || !item.was_commanded_by(&row.activity) {
        return Ok(Outcome::Done(Done::Unchanged));
    }
    stop(step, Some(row), Ending::usual(step.config))?;
    Ok(Outcome::Done(Done::Stopped))
}

/// The item's next message resumes this conversation.
pub fn register(step: &mut Step, registration: &Registration) -> Result<Outcome> {
    let (Registration { harness, conversation, cwd, force }, id) = (registration, step.id);
    let harness = step.config.harness(harness).ok_or_else(|| {
        Error::invalid(format!(
            "there is no harness {harness:?}; use claude, codex or one under `harnesses`"
        ))
    })?;
    if step.item.sessions.is_live() && !force {
        let why = format!("{id} already has a session; close it, or pass --force");
        return Err(Error::refused(why));
    }
    if let Some(agent) = step.item.agent() {
        step.task(Task::EndAgent { agent, keep_screen: false, forget: true });
    }
    sessions::open(step)?;
    budgets::begin_attempt(step)?;
    let own = step.item.sessions.session_mut(id).ok_or_else(|| id.no_session())?;
    (own.harness, own.harness_args) = (harness.name.clone(), harness.args.clone());
    (own.harness_session_id, own.cwd) = (conversation.clone(), cwd.clone());
    step.item.supervision.insert(id.clone(), Watch { is_left_alone: true, ..Watch::default() });
    step.item.note_handover();
    step.item.queue.leave();
    let registered = Event::info("session.registered").item(id).with("harness", &harness.name);
    step.log(registered.with("harness_session_id", conversation));
    Ok(Outcome::Done(Done::Recorded))
}

pub fn link(step: &mut Step, pull: &ItemRef) -> Result<Outcome> {
    let is_new = sessions::link(step, pull)?;
    let add = step.config.routing.auto_execute_labels.clone();
    step.post(Outgoing::Labels { item: pull.clone(), add, replacing: None });
    Ok(Outcome::Done(if is_new { Done::Recorded } else { Done::Unchanged }))
}

pub fn ask(
    step: &mut Step,
    on: &ItemRef,
    question: &str,
    default: Option<&str>,
) -> Result<Outcome> {
    let session = step.item.listener(Some(on));
    if let Some(agent) = step.item.sessions.agent_for(&session) {
        let status = &step.facts.statuses_or_unknown(&vec![agent])?[0];
        step.item.questions.retain(|it| it.session != session || it.is_open(status));
    }
    let text = text::shorten(&text::clean(question), LONGEST_QUESTION);
    let is_open = step.item.questions.iter().any(|it| it.session == session && it.text == text);
    if is_open || !step.item.is_live() {
        return Ok(Outcome::Done(Done::Unchanged));
    }
    let default = default.map(text::clean);
    step.item.questions.push(Question { session, text, default, at: step.now });
    Ok(Outcome::Done(Done::Recorded))
}
