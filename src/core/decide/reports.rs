//! What launches, deliveries and endings report back.

use std::path::Path;

use serde_json::json;

use super::input::Report;
use super::step::Step;
use super::{
    breaker, budgets, clashes, labels, moves, pull_looks, pulls, second_opinions, supervision,
    switching,
};
use crate::core::situation;
use crate::model::{Activity, ItemRef, Kept, Notice, Result, text};

pub fn take(step: &mut Step, report: &Report) -> Result<()> {
    match report {
        Report::Launching { of, cwd, placeholder } => launching(step, of, cwd, placeholder)?,
        Report::Launched(agent) => {
            let session = agent.owner.item().and_then(|of| step.item.sessions.session_mut(of));
            if let Some(session) = session {
                session.harness_session_id.clone_from(&agent.conversation);
            }
        }
        Report::Delivered { of, activities } => delivered(step, of, activities),
        Report::Briefed(agent) => switching::briefed(step, agent),
        Report::Looked(readings) => supervision::looked(step, readings)?,
        Report::Metered(metered) => budgets::metered(step, metered)?,
        Report::Limited { of, fallback } => switching::fall_back(step, of, fallback)?,
        Report::PullChanged { pull, is_whole } => pulls::look_soon(step, pull, *is_whole),
        Report::PullLooked(reading) => pull_looks::looked(step, reading)?,
        Report::Compared(comparison) => clashes::compared(step, comparison)?,
        Report::Reviewed { of, brief, opinion } => second_opinions::given(step, of, brief, opinion),
        Report::ReplyLoop(at) => breaker::trip(step, *at),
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
    breaker::count(step, activities);
    if is_first {
        let started = situation::working_in_words(&harness, &config.instance.name, of);
        step.notify(Notice::new("session.started", step.id, started));
    }
}

fn released(step: &mut Step, of: &ItemRef, kept: Option<&Kept>) {
    let Some(kept) = kept else {
        step.item.kept.remove(of);
        return;
    };
    let notice = format!(
        "I kept the checkout at {}, so that no work is lost: {}.",
        situation::shown(step.config, &kept.path.to_string_lossy()),
        text::code_span(&kept.why, 400)
    );
    step.comment(step.id, notice);
    step.item.kept.insert(of.clone(), kept.clone());
}
