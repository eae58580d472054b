//! An item comes from another member of the cluster. Its conversations stay behind, so each agent
//! here begins anew and is briefed as after a switch.

use super::effect::{Effect, Task};
use super::input::{Move, MoveCause, Remains, Unpushed};
use super::instructions::{self, AFTER_LIMIT, TAKE_OVER};
use super::step::Step;
use super::{sessions, switching};
use crate::core::item::Switch;
use crate::model::text::code_span;
use crate::model::{DropReason, Event, ItemRef, Outcome, Outgoing, Result, RowState};
use crate::store::records::Session;

const MAY_BE_A_REPEAT: &str = "This may be a repeat: it was on its way to the agent before you \
                               when the work moved. Check whether it has been dealt with.";

/// It needs no slow fact, so that the item is at once safe to stop or to look at.
pub fn moved(step: &mut Step, moved: &Move) -> Result<()> {
    let repeated = queue_again(step)?;
    let launched = Vec::from_iter(
        step.item.sessions.all.iter().filter(|it| it.1.was_launched()).map(|it| it.0.clone()),
    );
    launched.iter().try_for_each(|of| begin_anew(step, of))?;
    rehome(step, moved);
    rename(step)?;
    if step.item.record.ended.is_none() && !launched.is_empty() {
        let said = in_words(step, moved, &launched, repeated);
        step.comment(step.id, said);
    }
    if step.item.has_status && step.config.routing.announce.enabled {
        step.post(Outgoing::Status { item: step.id.clone() });
    }
    step.item.is_arriving =
        !launched.is_empty() || (step.item.is_live() && step.item.loops.is_some());
    if step.item.is_arriving {
        step.task(Task::Settle(moved.clone()));
    }
    let event = Event::info("cluster.moved").item(step.id).with("from", &moved.from);
    step.log(event.with("cause", moved.cause).with("repeated", repeated));
    Ok(())
}

/// Returns how many rows were in a prompt, which the old agent may or may not have had.
fn queue_again(step: &mut Step) -> Result<usize> {
    let mut repeated = 0;
    for row in step.facts.backlog()?.iter().filter(|row| !row.is_undecided()) {
        let mut row = row.clone();
        let was_under_way = row.marker.take().is_some();
        if was_under_way && instructions::says(&row.activity, &[TAKE_OVER]) {
            row.finish(Outcome::Dropped(DropReason::Superseded));
        } else if was_under_way {
            repeated += 1;
            let unmarked = row.text.take_if(|text| !text.starts_with(MAY_BE_A_REPEAT));
            row.text = unmarked.map(|text| format!("{MAY_BE_A_REPEAT}\n\n{text}")).or(row.text);
        }
        // A place, or a usage limit, was the other machine's.
        if !matches!(row.state, RowState::Done | RowState::Parked) {
            row.retry_at(step.now);
        }
        step.effects.push(Effect::Update(row));
    }
    Ok(repeated)
}

fn begin_anew(step: &mut Step, of: &ItemRef) -> Result<()> {
    let (config, session) =
        (step.config, step.item.sessions.session(of).cloned().unwrap_or_default());
    let missing = step.facts.harnesses_lacking()?;
    let known = config.harness(&session.harness).filter(|it| !missing.contains(&it.name));
    let harness = known.unwrap_or(config.default_harness());
    switching::begin_conversation(step, of, harness)?;
    step.item.switches.insert(of.clone(), Switch { harness: harness.name.clone(), brief: None });
    if !session.is_live() {
        return Ok(());
    }
    instructions::withdraw(step, of, AFTER_LIMIT)?;
    let watch = step.item.supervision.entry(of.clone()).or_default();
    if !watch.doing.is_at_rest() {
        return switching::go_on(step, of);
    }
    // It waits for a person or for a check, and that is what launches the next agent.
    (watch.is_asleep, watch.is_left_alone, watch.since) = (true, false, None);
    Ok(())
}

/// Two members may have given one name to two agents.
fn rename(step: &mut Step) -> Result<()> {
    for (of, session) in step.item.sessions.all.clone() {
        if session.has_own_agent() && *step.facts.name_taken(&session.agent_name)? {
            let agent_name = sessions::free_name(step, &of)?;
            step.item.sessions.set_session(&of, Session { agent_name, ..session });
        }
    }
    Ok(())
}

/// No path of the other machine is left in the item.
fn rehome(step: &mut Step, moved: &Move) {
    let item = &mut step.item;
    let own_folder = moved.sessions.get(step.id);
    let folder_of =
        |of: &ItemRef| moved.sessions.get(of).or(own_folder).map(|it| it.folder.clone());
    for (of, session) in item.sessions.all.iter_mut().filter(|it| it.1.folder().is_some()) {
        session.cwd = folder_of(of).unwrap_or_default();
    }
    item.loops.iter_mut().for_each(|loops| loops.rehome(step.id, folder_of));
    item.kept.clear();
}

/// Briefs each agent to come, and gives a loop the checkout from which its gates are read.
pub fn settled(step: &mut Step, moved: &Move) -> Result<()> {
    step.item.is_arriving = false;
    for (of, remains) in &moved.sessions {
        let is_live = step.item.sessions.session(of).is_some_and(|session| session.is_live());
        if is_live && step.item.loops.is_some() {
            let head = match step.item.approval.as_ref().filter(|_| of == step.id) {
                Some(approval) => approval.subject.head.clone(),
                None => step.facts.pull_request(of)?.head.clone(),
            };
            let base = step.item.queue.first_checkout(step.config.code_of(&of.repo));
            step.facts.checkout(of, &head.or(base))?;
        }
        if step.item.switches.contains_key(of) && step.item.sessions.agent_for(of).is_some() {
            let brief =
                format!("{}\n\n{}", for_the_agent(remains), switching::brief(step, of, &[]));
            step.item.switches.entry(of.clone()).or_default().brief = Some(brief);
        }
    }
    if let Some(loops) = step.item.loops.clone().filter(|_| step.item.is_live()) {
        step.task(Task::CopyLoops(Box::new(loops)));
        moved.undone.iter().for_each(|effect| step.task(Task::InCheckout(effect.clone())));
    }
    Ok(())
}

fn for_the_agent(remains: &Remains) -> &'static str {
    match remains.unpushed {
        Unpushed::Nothing | Unpushed::Carried => {
            "This work has moved here from another machine, with all its commits and changed files \
             but no ignored ones."
        }
        Unpushed::Unknown | Unpushed::Left(_) => {
            "This work has moved here from another machine. Only what was pushed has come along, so \
             anything else that was done there has to be done again."
        }
    }
}

fn in_words(step: &Step, moved: &Move, launched: &[ItemRef], repeated: usize) -> String {
    let (from, to) = (code_span(&moved.from, 100), code_span(&step.config.instance.name, 100));
    let why = match moved.cause {
        MoveCause::Lost if from == to => "has lost its database",
        MoveCause::Lost => "has stopped answering",
        MoveCause::Drained | MoveCause::Taken => "has handed it over",
    };
    let mut came = vec!["its state".to_owned(), "every message that was waiting".to_owned()];
    let mut stayed = vec!["the agent's conversation, of which the next one is briefed".to_owned()];
    for remains in launched.iter().filter_map(|of| moved.sessions.get(of)) {
        let branch = remains.branch.as_ref().map(|branch| code_span(branch, 200));
        came.extend(branch.map(|branch| format!("what was pushed of the branch {branch}")));
        match &remains.unpushed {
            Unpushed::Nothing => {}
            Unpushed::Carried => came.push("the commits and files that were not pushed".to_owned()),
            Unpushed::Unknown => {
                stayed.push("any work that was not pushed, in its checkout".to_owned())
            }
            Unpushed::Left(why) => {
                stayed.push(format!("the work that was not pushed ({})", code_span(why, 400)));
            }
        }
    }
    came.dedup();
    stayed.dedup();
    let (came, stayed) = (came.join("; "), stayed.join("; "));
    let mut said = format!(
        "This has moved from {from} to {to}, because {from} {why}.\n\n\
         - Moved: {came}.\n- Stayed behind on {from}: {stayed}."
    );
    if repeated > 0 {
        said.push_str(&format!(
            "\n\n{repeated} message(s) were on their way to the agent. They are sent again, marked \
             as possible repeats."
        ));
    }
    said
}
