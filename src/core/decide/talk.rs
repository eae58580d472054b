//! Words for an agent, and edits of the text that it works from.

use super::effect::Effect;
use super::step::{PROGRESS, Step};
use super::{guards, labels, merging, sessions};
use crate::core::item::ApprovedText;
use crate::core::{graph, prompt};
use crate::model::keyword::Reading;
use crate::model::{
    Activity, Done, DropReason, Error, Event, ItemRef, Kind, Notice, Origin, Outcome, PullHead,
    Result, Subject, Wait,
};

/// Passes words on to a live item's agent. Only an authorized person's can answer a gate.
pub fn converse(step: &mut Step, activity: &Activity, is_authorized: bool) -> Result<Outcome> {
    let config = step.config;
    if let Reading::Ambiguous(words) = guards::reading(config, activity) {
        step.log_about(Event::warning("control.ambiguous").with("commands", &words), activity);
        if let Some(on) = activity.target.item().filter(|_| is_authorized) {
            let reply = format!(
                "That holds several commands ({}), so I ran none and passed it on as a message. \
                 Send one at a time.",
                words.join(", ")
            );
            step.comment(on, reply);
        }
    }
    ensure_session(step)?;
    let may_answer = is_authorized
        && !activity.is_edited()
        && !matches!(activity.kind, Kind::Message { answers_gate: false, .. });
    if is_authorized {
        merging::hear(step, activity)?;
    }
    let mut text = prompt::words(config, activity);
    if may_answer && let Some(Some(line)) = step.on_loops(|it, loops| it.hear(loops, activity))? {
        text = format!("{text}\n\n{line}");
    }
    if let (true, Some(body)) = (activity.origin.is_tracker(), activity.body()) {
        let (mut notice, system) = (Notice::new("comment.human", step.id, body), step.id.system());
        system.name().clone_into(&mut notice.source);
        activity.url().unwrap_or_default().clone_into(&mut notice.url);
        notice.actor.insert(system.name().to_owned(), activity.actor_id().into());
        step.notify(notice);
    }
    Ok(queue(step, activity, &step.item.listener(activity.target.item()), text))
}

/// An item that was started elsewhere may have no session and no loop here. Without them, the
/// next words would start an agent that has no gates.
pub fn ensure_session(step: &mut Step) -> Result<()> {
    if !step.item.sessions.is_live() {
        sessions::open(step)?;
    }
    let (config, item) = (step.config, &step.item);
    let has_begun = item.loops.is_some() || item.agent().is_some();
    if !config.routing.graph.enabled || has_begun || item.queue.is_blocked() {
        return Ok(());
    }
    let word = item.record.control.as_ref().map(|control| control.command.clone());
    let word = word.as_deref().filter(|word| guards::starts(config, word)).unwrap_or("start");
    let head = step.facts.subject(step.id)?.as_ref().and_then(|subject| subject.head.clone());
    let nothing_said = Kind::Instruction { text: String::new() };
    let cause = Activity::at(step.now, String::new(), step.id, Origin::Internal, nothing_said);
    put_on_graph(step, head, word, &cause)
}

/// Gives the item a checkout, and begins the loop that `word` names or takes up the one it has.
pub fn put_on_graph(
    step: &mut Step,
    head: Option<PullHead>,
    word: &str,
    cause: &Activity,
) -> Result<()> {
    let head = head.or(step.item.queue.first_checkout(step.config.code_of(&step.id.repo)));
    let (checkout, specs) = step.facts.checkout(step.id, &head)?;
    if let Some(own) = step.item.sessions.session_mut(step.id).filter(|own| !own.was_launched()) {
        own.cwd.clone_from(checkout);
    }
    let Some(specs) = specs.clone() else {
        let (path, repo) = (checkout.display(), step.config.code_of(&step.id.repo));
        let why = format!("{path} is not a checkout of {repo}; set routing.workspace.root");
        step.log(Event::warning("graph.skipped").item(step.id).with("reason", why));
        return Ok(());
    };
    let pulls = step.item.open_pulls();
    let was_cleaned_up = step.item.reset_at.is_some()
        || graph::was_cleaned_up(step.item.record.sections.get(PROGRESS));
    let suggested = labels::choices(step.config, &step.item.queue.labels, None);
    step.on_graph(|graph, loops| {
        graph.suggested = suggested;
        graph.arm(loops, specs, word, cause, &pulls, was_cleaned_up)
    })
}

/// Queues the activity for a session's agent. A person's words answer what that had asked.
pub fn queue(step: &mut Step, activity: &Activity, session: &ItemRef, text: String) -> Outcome {
    let open = step.item.questions.len();
    if activity.body().is_some() {
        let written = activity.at.seconds();
        step.item.questions.retain(|it| it.session != *session || written < it.at.seconds());
    }
    step.item.answers += u32::from(step.item.questions.len() < open);
    step.react(activity, &step.config.routing.reactions.started);
    step.effects.push(Effect::Deliver { session: session.into(), text });
    step.log_about(Event::info("dispatch.queued"), activity);
    Outcome::Queued(Wait::Turn)
}

/// An authorized author's edit is passed on. Any other is withheld until the next start.
pub fn edit(step: &mut Step, activity: &Activity, is_authorized: bool) -> Result<Outcome> {
    let (config, id) = (step.config, step.id);
    let edited = activity.subject.clone();
    let edited = edited.ok_or_else(|| Error::failed("an edit came without its text"))?;
    let Some(mut approval) = step.item.approval.clone().filter(|it| it.differs_from(&edited))
    else {
        return Ok(step.drop(activity, DropReason::NothingToSay));
    };
    // Webhooks can come late, and a tracker's times are whole seconds.
    let may_be_older = activity.at.seconds() <= approval.at.seconds();
    let is_outdated = |now: &Subject| now.differs_from(&edited);
    if is_authorized && may_be_older && step.facts.subject(id)?.as_ref().is_none_or(is_outdated) {
        return Ok(step.drop(activity, DropReason::Superseded));
    }
    if is_authorized && approval.is_trusted(config) {
        let ticket = prompt::ticket(config, &edited);
        let text = format!("{} was edited, and now reads:\n\n{ticket}", id.short());
        step.tell(id, text);
        step.item.record.title.clone_from(&edited.title);
        step.item.approval = Some(ApprovedText::of(edited, activity.at.max(approval.at)));
        return Ok(Outcome::Done(Done::PassedOn));
    }
    approval.edited_by_outsider |= !is_authorized;
    step.item.approval = Some(approval);
    let started = step.item.record.control.as_ref().map_or("", |control| &control.note);
    let notice = format!(
        "The title or description has changed since the start. The agent keeps working from the \
         text as it stood; comment `{}` to approve the new text.",
        config.phrase("start")
    );
    step.ask_person_once(format!("withheld:{}:{started}", id.key()), id, notice);
    step.log_about(Event::warning("work_item.edit_withheld"), activity);
    Ok(Outcome::Done(Done::Withheld))
}
