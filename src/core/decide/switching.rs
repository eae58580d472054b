//! A session goes on with another harness, in the same checkout.
//!
//! Ending the old agent is a task, and nothing is sent to an item while it has one. So the two
//! never run together.

use super::effect::{Effect, Task};
use super::instructions::{self, AFTER_LIMIT, TAKE_OVER};
use super::step::Step;
use super::taken::acknowledge;
use super::{edits, ending, guards, labels};
use crate::config::{Config, Harness};
use crate::core::graph::Inputs;
use crate::core::item::{Doing, Item, Watch};
use crate::core::prompt;
use crate::model::keyword::Reading;
use crate::model::{
    Activity, Agent, Done, DropReason, Event, ItemRef, Outcome, Refusal, Result, RowState, Time,
    text,
};

/// The harness that this session's agent runs on, or would be launched on.
pub fn harness_of(item: &Item, of: &ItemRef, config: &Config, inputs: &dyn Inputs) -> String {
    if let Some(session) = item.sessions.session(of).filter(|session| session.was_launched()) {
        return session.harness.clone();
    }
    if let Some(harness) = switched_to(item, of, config) {
        return harness.name.clone();
    }
    let ticked = item.position(config, inputs).and_then(|at| at.choices().harness);
    let chosen = labels::choices(config, &item.queue.labels, ticked.as_deref()).harness;
    chosen.unwrap_or_else(|| config.default_harness().name.clone())
}

/// Where a switch has outranked the labels and the checklist.
pub fn switched_to<'a>(item: &Item, of: &ItemRef, config: &'a Config) -> Option<&'a Harness> {
    config.harness(&item.switches.get(of)?.harness)
}

/// `the-loop switch HARNESS`.
pub fn by_hand(step: &mut Step, activity: &Activity, words: &str) -> Result<Result<Done, Refusal>> {
    let (config, of) = (step.config, step.item.listener(activity.target.item()));
    let mut words = words.lines().next().unwrap_or_default().split_whitespace();
    let name = words.find(|word| !guards::is_address(word)).unwrap_or_default();
    let name = name.trim_matches(['`', '.', ',']).to_ascii_lowercase();
    let offered = || config.harnesses.iter().filter(|harness| harness.program().is_some());
    let Some(harness) = offered().find(|harness| harness.name == name) else {
        let names = Vec::from_iter(offered().map(|it| it.name.as_str())).join(", ");
        return Ok(Err(Refusal::Other(format!("it needs one of these harnesses: {names}"))));
    };
    if harness_of(&step.item, &of, config, step.facts) == name {
        return Ok(Err(Refusal::Other(format!("its harness is {name} already"))));
    }
    switch(step, &of, harness, "command").map(|()| Ok(Done::Switched))
}

/// The session's harness is at its usage limit, and `name` is not.
pub fn fall_back(step: &mut Step, of: &ItemRef, name: &str) -> Result<()> {
    let Some(harness) = step.config.harness(name) else { return Ok(()) };
    let from = harness_of(&step.item, of, step.config, step.facts);
    let (from, to) = (text::code_span(&from, 100), text::code_span(name, 100));
    step.comment(of, format!("{from} is at its usage limit, so {to} takes this over."));
    switch(step, of, harness, "usage-limit")
}

fn switch(step: &mut Step, of: &ItemRef, harness: &Harness, reason: &str) -> Result<()> {
    let from = harness_of(&step.item, of, step.config, step.facts);
    if let Some(agent) = step.item.agent_of(of) {
        replace(step, of, agent, harness)?;
    }
    step.item.switches.entry(of.clone()).or_default().harness.clone_from(&harness.name);
    // The limit that these wait for is the other harness's.
    for row in step.facts.backlog()? {
        if row.limit().is_some() && row.session.as_ref().and_then(|it| it.item()) == Some(of) {
            step.retry(row);
        }
    }
    instructions::withdraw(step, of, AFTER_LIMIT)?;
    let event = Event::info("session.switched").with("from", from).with("harness", &harness.name);
    step.log_in_session(event.with("reason", reason), of);
    Ok(())
}

fn replace(step: &mut Step, of: &ItemRef, old: Agent, harness: &Harness) -> Result<()> {
    let taken = settle_prompts(step, &old)?;
    let brief = Some(brief(step, of, &taken));
    step.item.switches.entry(of.clone()).or_default().brief = brief;
    step.task(Task::EndAgent { agent: old, keep_screen: false, forget: true });
    begin_conversation(step, of, harness)?;
    go_on(step, of)
}

/// The session's next launch is a first one, on this harness.
pub fn begin_conversation(step: &mut Step, of: &ItemRef, harness: &Harness) -> Result<()> {
    let (item, now) = (&mut step.item, step.now);
    let session = item.sessions.session_mut(of).ok_or_else(|| of.no_session())?;
    // A model or an effort that was chosen for one harness means nothing to another.
    if session.harness != harness.name {
        session.model = harness.default_model.clone().unwrap_or_default();
        session.effort.clear();
    }
    (session.harness, session.harness_args) = (harness.name.clone(), harness.args.clone());
    session.harness_session_id = format!("{}{}", Agent::PLACEHOLDER, now.millis());
    item.permissions.retain(now.into(), |it| it.agent.owner.item() != Some(of));
    item.allowance.interrupted.remove(of);
    Ok(())
}

/// Sets the agent that takes over going.
pub fn go_on(step: &mut Step, of: &ItemRef) -> Result<()> {
    let watch = step.item.supervision.entry(of.clone()).or_default();
    let (has_had_message, typed_at) = (watch.has_had_message, watch.typed_at);
    let doing = Doing::Resuming;
    *watch = Watch { doing, is_asleep: true, has_had_message, typed_at, ..Watch::default() };
    instructions::tell_once(step, of, TAKE_OVER)
}

/// Of the prompts under way, returns what is in the old agent's conversation. The rest is lost with
/// that agent, and goes to the new one.
fn settle_prompts(step: &mut Step, old: &Agent) -> Result<Vec<Activity>> {
    let mut taken = Vec::new();
    for row in step.facts.backlog()? {
        if row.marker.is_none() || row.session.as_ref() != Some(&old.owner) {
            continue;
        }
        let mut row = row.clone();
        if ending::was_taken(step, &row, true) {
            if row.state != RowState::Confirmed {
                step.effects.extend(acknowledge(step.config, &row, Some(old)));
            }
            row.finish(Outcome::Done(Done::Delivered));
            taken.push(row.activity.clone());
        } else if instructions::says(&row.activity, &[TAKE_OVER]) {
            row.finish(Outcome::Dropped(DropReason::Superseded));
        } else {
            row.marker = None;
            row.retry_at(step.now);
        }
        step.effects.push(Effect::Update(row));
    }
    Ok(taken)
}

/// The briefing is in this agent's conversation. Until then a relaunch needs it again.
pub fn briefed(step: &mut Step, agent: &Agent) {
    let is_for_it =
        |of: &ItemRef, harness: &str| agent.owner.item() == Some(of) && agent.harness == harness;
    step.item.switches.retain(|of, switch| !is_for_it(of, &switch.harness));
}

/// A switch is not held up by a tracker that does not answer.
pub fn brief(step: &mut Step, of: &ItemRef, taken: &[Activity]) -> String {
    let said = heard(step, of, taken);
    if let Err(error) = &said {
        step.log(Event::warning("dispatch.recap_failed").item(step.id).because(error));
    }
    let in_words = |said: Vec<_>| said.iter().map(|it| prompt::words(step.config, it)).collect();
    prompt::taking_over(&step.item, of, said.ok().map(in_words), may_have_gaps(step, taken))
}

/// Whether the inbox has lost what began the session, and so perhaps more.
fn may_have_gaps(step: &Step, taken: &[Activity]) -> bool {
    let rows = step.facts.delivered().into_iter().flatten();
    let oldest = rows.map(|row| &row.activity).chain(taken).map(|it| it.at.seconds()).min();
    step.item.sessions.own().is_some_and(|own| {
        own.last_event_at.is_some() && oldest.is_none_or(|at| at > own.created_at.seconds())
    })
}

/// What people have told this session's agent, oldest first. Comments are read as they are now.
/// What was said in a chat or by the operator is known for as long as the inbox keeps it.
fn heard(step: &Step, of: &ItemRef, taken: &[Activity]) -> Result<Vec<Activity>> {
    let (config, item, backlog) = (step.config, &step.item, step.facts.backlog()?);
    let until = item.sessions.session(of).and_then(|session| session.last_event_at);
    let is_heard = |activity: &Activity| {
        let has_words = match guards::reading(config, activity) {
            Reading::Command(command) => guards::brings_words(activity, &command),
            _ => activity.body().is_some(),
        };
        has_words
            && guards::is_heard(config, item, activity)
            && item.reset_at.is_none_or(|at| !activity.moment().precedes(at.into()))
            // What is still in the inbox takes its own turn.
            && (taken.iter().any(|it| it.key == activity.key)
                || !backlog.iter().any(|row| row.activity.key == activity.key))
    };
    let delivered = step.facts.delivered()?.iter().map(|row| &row.activity);
    let delivered = Vec::from_iter(delivered.chain(taken));
    // So does a comment that no ingress has brought yet.
    let has_arrived = |comment: &Activity| {
        delivered.iter().any(|it| it.key == comment.key)
            || item.recapped.contains(&comment.key)
            || until.is_some_and(|until| comment.at.seconds() < until.seconds())
    };
    let mut said = Vec::new();
    let tickets = item.sessions.all.iter().map(|(ticket, _)| ticket);
    for on in tickets.filter(|on| item.listener(Some(on)) == *of) {
        let mut comments = step.facts.comments(on, &Time::default())?.clone();
        comments.retain(|comment| is_heard(comment) && has_arrived(comment));
        edits::keep_vouched_for(step, on, &mut comments)?;
        said.extend(comments);
    }
    let is_local = |it: &&Activity| {
        !it.origin.is_tracker() && item.listener(it.target.item()) == *of && is_heard(it)
    };
    said.extend(delivered.iter().copied().filter(is_local).cloned());
    said.sort_by_key(|activity| activity.at);
    Ok(said)
}
