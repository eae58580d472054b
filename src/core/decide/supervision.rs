//! Work goes on by itself: what is done about an agent that has died, failed or stopped short.

use super::effect::{Effect, Task};
use super::instructions::{
    self, AFTER_BUDGET, AFTER_DEATH, AFTER_FAILURE, AFTER_LIMIT, AFTER_STALL, NUDGE, says,
};
use super::reviews;
use super::step::Step;
use super::watching::{self, Act, AgentReading, MOST_FAILURES};
use crate::core::item::Doing;
use crate::core::situation::{self, Call, Debt, Situation};
use crate::model::{Activity, Agent, Done, Event, ItemRef, Kind, Origin, Outcome, Result};

pub fn looked(step: &mut Step, readings: &[AgentReading]) -> Result<()> {
    for reading in readings {
        let of = &reading.of;
        let Some(agent) = step.item.agent_of(of) else { continue };
        let (watch, act) = watching::next(&step.item, reading, step.config, step.now);
        step.item.supervision.insert(of.clone(), watch);
        act.map_or(Ok(()), |act| carry_out(step, reading, agent, act))?;
    }
    Ok(())
}

fn carry_out(step: &mut Step, reading: &AgentReading, agent: Agent, act: Act) -> Result<()> {
    let of = &reading.of;
    match act {
        Act::Resume(how) => {
            step.log_in_session(Event::warning("agent.died").with("detail", how), of);
            step.tell(of, AFTER_DEATH);
        }
        Act::PutOff => {
            if let Doing::Retrying { at, error } = step.item.supervision[of].doing.clone() {
                let event = Event::warning("agent.failed").with("detail", error);
                step.log_in_session(event.with("until", at), of);
            }
        }
        Act::Retry => step.tell(of, AFTER_FAILURE),
        Act::GoOnAfter(limit) => {
            let event = Event::warning("agent.limited").with("harness", &limit.harness);
            step.log_in_session(event.with("until", limit.until), of);
            step.tell(of, AFTER_LIMIT);
        }
        Act::Withdraw => instructions::withdraw(step, of, AFTER_LIMIT)?,
        Act::GiveUp(error) => {
            let shown = situation::shown(step.config, &error);
            let what = format!("has failed {MOST_FAILURES} times in a row, last with {shown}");
            flag(step, of, Event::error("agent.gave_up").with("detail", error), &what);
        }
        Act::Examine => examine(step, reading)?,
        Act::Raise(what) => {
            let shown = situation::shown(step.config, &what);
            let body = format!(
                "The agent is stuck in its terminal: {shown}. To look at it, run `the-loop \
                 sessions attach {}`.",
                of.short()
            );
            step.call_for_help(of, body);
            step.log_in_session(Event::warning("agent.stuck").with("detail", what), of);
        }
        Act::Sleep => {
            step.task(Task::EndAgent { agent, keep_screen: true, forget: false });
            step.task(Task::Log(step.in_session(Event::info("agent.asleep"), of)));
        }
    }
    Ok(())
}

/// Nudges an agent that has left something undone, or else asks a person. One that was told to
/// end is not resumed.
fn examine(step: &mut Step, reading: &AgentReading) -> Result<()> {
    let (of, resting) = (&reading.of, situation::at_rest(&step.item, step.config, step.facts)?);
    let watch = step.item.supervision.entry(of.clone()).or_default();
    let has_ended = reading.status.has_left && !watch.is_asleep;
    match resting {
        Situation::Resting(debt) if watch.was_nudged || has_ended => {
            watch.doing = Doing::Stalled;
            let what = match has_ended {
                true => format!("has ended with {debt}"),
                false => format!("has stopped with {debt}, even after a reminder"),
            };
            flag(step, of, Event::warning("agent.stalled"), &what);
        }
        Situation::Resting(debt) => {
            watch.was_nudged = true;
            step.log_in_session(Event::info("agent.nudged"), of);
            step.tell(of, nudge(&debt));
        }
        Situation::Needs(call) if call.is_handed_back() => {
            watch.was_handed_back = true;
            hand_back(step, &call);
        }
        _ => {}
    }
    Ok(())
}

fn nudge(debt: &Debt) -> String {
    let advice = match debt {
        Debt::Result | Debt::Phase(_) => "If work is left, go on with it.",
        Debt::Conflict(_) => "Bring in its base, resolve the conflict and push.",
        Debt::Checks(_) => "See `the-loop pr checks`, then push a fix or use `the-loop pr rerun`.",
        Debt::Draft(_) => "If it is finished, use `the-loop pr ready`.",
    };
    format!(
        "{NUDGE} {debt}, and nobody reads this terminal. {advice} If you need a decision, ask with \
         `the-loop ask`. If you are done or can't go on, say why with `the-loop comment`."
    )
}

fn hand_back(step: &mut Step, call: &Call) {
    let (summary, action) = (call.summary(step.config), call.action(step.id, step.config));
    step.call_for_help(step.id, format!("{summary} {action}"));
    step.log(Event::info("agent.handed_back").item(step.id).with("reason", summary));
}

fn flag(step: &mut Step, of: &ItemRef, event: Event, what: &str) {
    let body = format!(
        "The agent {what}. To set it going again, comment with what it should do, or just `{}`. \
         To look at it, run `the-loop sessions attach {}`.",
        step.config.phrase("resume"),
        of.short()
    );
    step.call_for_help(of, body);
    step.log_in_session(event, of);
}

/// Ends each decision: notes the message that it has queued, and forgets what it has ended.
pub fn follow_up(step: &mut Step, cause: Option<&Activity>) {
    let queued = step.effects.iter().find_map(|effect| match effect {
        Effect::Deliver { session, .. } => session.item().cloned(),
        _ => None,
    });
    if let Some((of, activity)) = queued.clone().zip(cause) {
        let is_machines = activity.origin == Origin::Internal
            || matches!(activity.kind, Kind::Check(_) | Kind::Dequeued)
            || reviews::is_reviewers(step.config, activity);
        let watch = step.item.supervision.entry(of).or_default();
        if !says(activity, &[AFTER_DEATH, AFTER_FAILURE, AFTER_LIMIT, AFTER_BUDGET, NUDGE]) {
            (watch.has_had_message, watch.was_nudged) = (true, false);
        }
        match is_machines {
            true => watch.expect_turn(),
            false => watch.start_afresh(),
        }
    }
    let item = &mut step.item;
    if queued.is_some() {
        for watch in item.supervision.values_mut() {
            (watch.reported_at, watch.was_handed_back) = (None, false);
        }
    }
    item.supervision.retain(|of, _| item.sessions.session(of).is_some_and(|it| it.is_live()));
    if !item.supervision.is_empty() {
        note_debts(step);
    }
}

/// Says of each agent whether its resting would leave the item to nobody.
fn note_debts(step: &mut Step) {
    // A loop that can't be read is an observation, and must not fail every step.
    let Ok(resting) = situation::at_rest(&step.item, step.config, step.facts) else { return };
    let debtor = match &resting {
        Situation::Resting(debt) => {
            let listener = step.item.listener(debt.ticket());
            Some(if step.item.supervision.contains_key(&listener) {
                listener
            } else {
                step.id.clone()
            })
        }
        _ => None,
    };
    let is_handed_back = matches!(&resting, Situation::Needs(call) if call.is_handed_back());
    let is_well = match &resting {
        Situation::Checking(pull) => !step.item.pulls[pull].following.is_outdated,
        other => matches!(other, Situation::Ready | Situation::Reviewing(_)),
    } && step.item.supervision.values().all(|watch| watch.doing != Doing::Working);
    for (of, watch) in &mut step.item.supervision {
        let is_debtor = debtor.as_ref() == Some(of);
        if watch.doing == Doing::Stalled && !is_debtor {
            watch.doing = Doing::Idle;
        }
        watch.was_handed_back &= is_handed_back;
        // What it wrote while all was well explains nothing that goes wrong later.
        watch.reported_at.take_if(|_| is_well);
        let is_to_hand_back =
            is_handed_back && of == step.id && watch.has_had_message && !watch.was_handed_back;
        let owes_result = is_debtor || is_to_hand_back;
        // What has just gone wrong gets the whole time to be told in its own words.
        if owes_result
            && !watch.owes_result
            && matches!(watch.doing, Doing::Idle | Doing::Dead { .. })
        {
            watch.since = None;
        }
        watch.owes_result = owes_result;
    }
}

/// An agent has commented on this ticket.
pub fn reported(step: &mut Step, on: &ItemRef) -> Outcome {
    let session = step.item.listener(Some(on));
    if let Some(watch) = step.item.supervision.get_mut(&session) {
        watch.reported_at = Some(step.now);
    }
    Outcome::Done(Done::Recorded)
}

pub fn launching(step: &mut Step, of: &ItemRef) {
    let watch = step.item.supervision.entry(of.clone()).or_default();
    (watch.is_asleep, watch.since) = (false, None);
}

/// A look may have seen this turn meet a limit already.
pub fn delivered(step: &mut Step, of: &ItemRef) {
    let watch = step.item.supervision.entry(of.clone()).or_default();
    if !matches!(watch.doing, Doing::Working | Doing::Limited(_)) {
        (watch.doing, watch.since, watch.is_asleep) = (Doing::Working, None, false);
    }
}

/// What `resume` does: each agent that has come to a halt goes on, and the limit that holds the
/// item is lifted. Says whether there was any of that.
pub fn resume(step: &mut Step) -> Result<bool> {
    let mut has_moved = false;
    for (of, watch) in &mut step.item.supervision {
        if watch.has_halted() {
            let text = if watch.doing == Doing::Stalled { AFTER_STALL } else { AFTER_FAILURE };
            step.effects.push(Effect::Tell { to: of.clone(), text: text.to_owned() });
            has_moved = true;
        }
        watch.start_afresh();
    }
    let limit = step.facts.backlog()?.iter().find_map(|row| row.limit());
    if let Some(limit) = limit.filter(|_| !step.item.is_paused()) {
        step.task(Task::LiftLimit { harness: limit.harness.clone(), at: step.now.millis() });
        has_moved = true;
    }
    Ok(has_moved)
}
