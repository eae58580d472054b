//! What launches, deliveries and endings report back, and what a delivery asks first.

use std::path::Path;
use std::time::Duration;

use serde_json::json;

use super::input::Report;
use super::step::Step;
use super::{
    budgets, clashes, labels, moves, pull_looks, pulls, reviews, second_opinions, supervision,
    switching,
};
use crate::config::Config;
use crate::core::graph::Inputs;
use crate::core::item::Item;
use crate::model::{Activity, Event, ItemRef, Kept, Notice, Result, Time, Wait, text};
use crate::store::records::{Control, Session, SessionStatus};

pub fn take(step: &mut Step, report: &Report) -> Result<()> {
    match report {
        Report::Launching { of, cwd, placeholder } => launching(step, of, cwd, placeholder)?,
        Report::Launched(agent) => {
            let session = agent.owner.item().and_then(|of| step.item.sessions.session_mut(of));
            session
                .into_iter()
                .for_each(|it| it.harness_session_id.clone_from(&agent.conversation));
        }
        Report::Delivered { of, activities } => delivered(step, of, activities),
        Report::Briefed(agent) => switching::briefed(step, agent),
        Report::Looked(sights) => supervision::looked(step, sights)?,
        Report::Metered(metered) => budgets::metered(step, metered)?,
        Report::Limited { of, fallback } => switching::fall_back(step, of, fallback)?,
        Report::PullChanged { pull, is_whole } => pulls::look_soon(step, pull, *is_whole),
        Report::PullLooked(sight) => pull_looks::looked(step, sight)?,
        Report::Compared(comparison) => clashes::compared(step, comparison)?,
        Report::Reviewed { of, brief, opinion } => second_opinions::given(step, of, brief, opinion),
        Report::ReplyLoop(at) => break_reply_loop(step, *at),
        Report::Released { of, kept } => released(step, of, kept.as_ref()),
        Report::Moved(moved) => moves::moved(step, moved)?,
        Report::Settled(moved) => moves::settled(step, moved)?,
        Report::ThreadOpened { channel, thread } => {
            let section = step.item.record.sections.entry("channels").or_insert(json!({}));
            if !section.is_object() {
                *section = json!({});
            }
            section[channel] = thread.clone();
        }
    }
    Ok(())
}

/// Why nothing may be sent to this session's agent now.
pub fn hold(
    item: &Item,
    of: &ItemRef,
    config: &Config,
    inputs: &dyn Inputs,
) -> Result<Option<Wait>> {
    let session = item.sessions.session(of);
    if session.is_some_and(|session| session.status == SessionStatus::Paused) {
        return Ok(Some(Wait::Resume));
    }
    if of == item.id() && item.queue.is_blocked() {
        return Ok(Some(Wait::Blockers));
    }
    if item.allowance.overrun.is_some() {
        return Ok(Some(Wait::Budget));
    }
    if item.allowance.interrupted.contains_key(of) {
        return Ok(Some(Wait::Ending));
    }
    let loops = item.loops(config).filter(|_| !session.is_some_and(Session::was_launched));
    let is_at_gate = loops.map(|loops| loops.read(config, inputs, item.id()).holds_spawn());
    Ok(is_at_gate.transpose()?.unwrap_or(false).then_some(Wait::FirstGate))
}

/// Whether one more prompt for these would be too many: two bots can answer each other for ever.
pub fn looks_like_a_reply_loop<'a>(
    item: &Item,
    mut activities: impl Iterator<Item = &'a Activity>,
    config: &Config,
    now: Time,
) -> bool {
    let recent = item.recent_prompts.iter().filter(|at| is_recent(**at, config, now));
    activities.any(|it| is_reply(config, it))
        && recent.count() >= config.routing.breaker.max_deliveries as usize
}

/// The reviews of `routing.reviewers` have a limit of their own.
fn is_reply(config: &Config, activity: &Activity) -> bool {
    activity.origin.is_tracker()
        && activity.body().is_some()
        && !reviews::is_reviewers(config, activity)
}

fn is_recent(at: Time, config: &Config, now: Time) -> bool {
    now.since(at) < Duration::from_secs(config.routing.breaker.window_seconds)
}

fn launching(step: &mut Step, of: &ItemRef, cwd: &Path, placeholder: &str) -> Result<()> {
    let config = step.config;
    let choices = step.position().map(|position| position.choices()).unwrap_or_default();
    let labelled = labels::choices(config, &step.item.queue.labels, choices.harness.as_deref());
    if of == step.id {
        step.item.queue.leave();
        budgets::begin_attempt(step)?;
    }
    supervision::launching(step, of);
    let switched = switching::switched_to(&step.item, of, config);
    let session = step.item.sessions.session_mut(of).ok_or_else(|| of.no_session())?;
    cwd.clone_into(&mut session.cwd);
    step.item.kept.remove(of);
    step.item.loops.iter_mut().for_each(|loops| loops.follow(step.id, of, cwd));
    if session.was_launched() {
        if let Some(harness) = config.harness(&session.harness) {
            session.harness_args.clone_from(&harness.args);
        }
        return Ok(());
    }
    let chosen = labelled.harness.and_then(|name| config.harness(&name));
    let chosen = chosen.unwrap_or(config.default_harness());
    let harness = switched.unwrap_or(chosen);
    let is_as_chosen = harness.name == chosen.name;
    (session.harness, session.harness_args) = (harness.name.clone(), harness.args.clone());
    let model = choices.model.or(labelled.model).filter(|_| is_as_chosen);
    session.model = model.or(harness.default_model.clone()).unwrap_or_default();
    session.effort =
        choices.effort.or(labelled.effort).filter(|_| is_as_chosen).unwrap_or_default();
    placeholder.clone_into(&mut session.harness_session_id);
    if of != step.id {
        step.on_loops(|graph, loops| graph.pull_linked(loops, of, true, Some(cwd)))?;
    }
    Ok(())
}

fn delivered(step: &mut Step, of: &ItemRef, activities: &[Activity]) {
    let (config, now) = (step.config, step.now);
    let Some(session) = step.item.sessions.session_mut(of).filter(|it| it.is_live()) else {
        return;
    };
    let (is_first, harness) = (session.last_event_at.is_none(), session.harness.clone());
    session.note_deliveries(activities.iter().map(|it| it.delivery_id.clone()), now);
    (step.item.queue.bumped_at, step.item.has_status) = (None, true);
    supervision::delivered(step, of);
    if of == step.id {
        step.item.queue.leave();
    }
    if activities.iter().any(|it| is_reply(config, it)) {
        step.item.recent_prompts.retain(|at| is_recent(*at, config, now));
        step.item.recent_prompts.push(now);
    }
    if !is_first {
        return;
    }
    let instance = Some(&config.instance.name).filter(|name| !name.is_empty());
    let place = instance.map(|name| format!(" on `{name}`")).unwrap_or_default();
    let started = format!("A {harness} session{place} is working on {}.", of.short());
    step.notify(Notice::new("session.started", step.id, started));
}

fn break_reply_loop(step: &mut Step, at: Time) {
    let limit = &step.config.routing.breaker;
    let (prompts, seconds) = (limit.max_deliveries, limit.window_seconds);
    let why = format!("{prompts} prompts within {seconds} s look like a reply loop");
    let notice = format!(
        "I paused this item: {why}. New comments are held, not lost. Comment `{}` to go on.",
        step.config.phrase("resume")
    );
    step.ask_person(step.id, notice);
    step.item.sessions.set_status(SessionStatus::Paused);
    // As of the comment that tripped it, so that no command written since is out of date.
    step.item.record.control = Some(Control::by_breaker(step.id, at, why));
    step.log(Event::info("session.paused").item(step.id));
    step.log(Event::warning("dispatch.breaker_tripped").item(step.id).with("prompts", prompts));
}

fn released(step: &mut Step, of: &ItemRef, kept: Option<&Kept>) {
    let Some(kept) = kept else {
        step.item.kept.remove(of);
        return;
    };
    let notice = format!(
        "I kept the checkout at {}, so that no work is lost: {}.",
        text::code_span(&step.config.without_home(&kept.path.to_string_lossy()), 400),
        text::code_span(&kept.why, 400)
    );
    step.comment(step.id, notice);
    step.item.kept.insert(of.clone(), kept.clone());
}
