//! Reads the situation from the item and from what waits in its lane.

use super::kinds::{Call, Debt, Situation};
use crate::config::{Config, InteractionMode};
use crate::core::graph::{GateKind, Inputs};
use crate::core::item::{ChecksState, Doing, Item, Pull, Question};
use crate::model::{ItemRef, Outcome, Result, RowState, Time, Wait};

/// The state and the outcome of each unfinished row of the lane, or of one in each state.
pub type Mail<'a> = &'a [(RowState, Outcome)];

pub fn situation(
    item: &Item,
    mail: Mail,
    config: &Config,
    inputs: &dyn Inputs,
) -> Result<Situation> {
    if let Some((_, why)) = mail.iter().find(|(state, _)| *state == RowState::Parked) {
        return Ok(Situation::Needs(Call::Parked(why.to_string())));
    }
    if !item.is_live() {
        return Ok(match (&item.record.ended, item.merged_at()) {
            (Some(_), Some(_)) => Situation::Merged,
            (Some(_), None) => Situation::Closed,
            (None, _) => Situation::Stopped,
        });
    }
    if item.is_paused() {
        return Ok(Situation::Needs(Call::Paused));
    }
    if !item.queue.cycle.is_empty() {
        return Ok(Situation::Needs(Call::Cycle(item.queue.cycle.clone())));
    }
    if item.queue.is_blocked() {
        return Ok(Situation::Blocked(item.queue.blockers.clone()));
    }
    let resting = at_rest(item, config, inputs)?;
    // Work that is through has no need of more.
    let is_through = mail.is_empty()
        && matches!(
            resting,
            Situation::Ready | Situation::Checking(_) | Situation::Needs(Call::Finished)
        );
    if let Some(share) = item.allowance.overrun.filter(|_| !is_through) {
        return Ok(Situation::Needs(Call::Budget(share)));
    }
    let is_asking =
        matches!(resting, Situation::Needs(Call::Question(_) | Call::Gate(_) | Call::Escalated));
    if let Some(call) = halt(item, &resting) {
        return Ok(Situation::Needs(call));
    }
    let has_unconfirmed = mail.iter().any(|(state, _)| *state == RowState::Unconfirmed);
    Ok(match under_way(item, mail).filter(|_| !is_asking) {
        Some(situation) => situation,
        None if has_unconfirmed => Situation::Needs(Call::Unconfirmed),
        None => resting,
    })
}

fn halt(item: &Item, resting: &Situation) -> Option<Call> {
    item.supervision.iter().find_map(|(of, watch)| match (&watch.doing, resting) {
        (Doing::GaveUp { error }, _) => Some(Call::GaveUp(error.clone())),
        (Doing::Stalled, Situation::Resting(debt)) => Some(Call::Stalled(debt.clone())),
        (Doing::AtDialog { what, .. }, _) => {
            let mut requests = item.permissions.requests.iter();
            Some(match requests.rfind(|it| it.agent.owner.item() == Some(of)) {
                Some(request) => Call::Permission { id: request.id.clone() },
                None => Call::Dialog(what.clone()),
            })
        }
        _ => None,
    })
}

/// `None` once every agent is at rest, and nothing is on its way to one.
fn under_way(item: &Item, mail: Mail) -> Option<Situation> {
    use RowState::{Queued, Sending, Sent, Waiting};
    let watches = || item.supervision.values().map(|watch| &watch.doing);
    let mail =
        || mail.iter().filter(|(state, _)| matches!(state, Queued | Waiting | Sending | Sent));
    let held_up = mail().find_map(|(_, outcome)| match outcome {
        Outcome::Queued(Wait::Limit(limit)) => Some(Situation::Limited(limit.clone())),
        Outcome::Queued(Wait::NextDay) => Some(Situation::NextDay),
        Outcome::Queued(Wait::Place) => Some(Situation::Queued),
        Outcome::Queued(Wait::Retry(error)) => {
            Some(Situation::Retrying { at: None, error: error.clone() })
        }
        _ => None,
    });
    let cut_short = || {
        watches().find_map(|doing| match doing.clone() {
            Doing::Limited(limit) => Some(Situation::Limited(limit)),
            Doing::Retrying { at, error } => Some(Situation::Retrying { at: Some(at), error }),
            _ => None,
        })
    };
    let is_moving = mail().next().is_some() || watches().any(|doing| *doing == Doing::Resuming);
    let moving = if item.has_had_prompt() { Situation::Working } else { Situation::Starting };
    match watches().any(|doing| *doing == Doing::Working) {
        true => Some(Situation::Working),
        false => held_up.or_else(cut_short).or(is_moving.then_some(moving)),
    }
}

/// How a live item stands whenever its agents rest.
pub fn at_rest(item: &Item, config: &Config, inputs: &dyn Inputs) -> Result<Situation> {
    let is_open = |question: &&Question| {
        let typed_at = item.supervision.get(&question.session).and_then(|watch| watch.typed_at);
        question.outlasts(typed_at.map(Time::from_millis))
    };
    if let Some(question) = item.questions.iter().rfind(is_open) {
        return Ok(Situation::Needs(Call::Question(question.text.clone())));
    }
    if let Some((of, _)) = item.awaited_opinions().next() {
        return Ok(Situation::Reviewing(of.clone()));
    }
    let pulls = Vec::from_iter(item.followed_pulls());
    let are_ready = !pulls.is_empty() && pulls.iter().all(|(_, pull)| pull.is_ready());
    let (mut in_phase, mut is_complete) = (None, false);
    if let Some(at) = item.position(config, inputs) {
        match at.gate()? {
            Some(gate) if gate.kind == GateKind::Approval && are_ready => {
                return Ok(Situation::Ready);
            }
            Some(gate) => return Ok(Situation::Needs(Call::Gate(gate))),
            None if at.is_escalated() => return Ok(Situation::Needs(Call::Escalated)),
            None if at.is_due()? => return Ok(Situation::Working),
            None => is_complete = at.is_complete()?,
        }
        in_phase = at.unfinished()?.filter(|_| !is_complete);
    }
    let of_pulls = pulls.iter().find_map(|(id, pull)| of_pull(item, id, pull));
    let is_finished = is_complete || item.merged_at().is_some();
    let situation = match of_pulls.or(in_phase.map(|of| Situation::Resting(Debt::Phase(of)))) {
        Some(situation) => situation,
        None if are_ready => Situation::Ready,
        None if is_finished => Situation::Needs(Call::Finished),
        None => Situation::Resting(Debt::Result),
    };
    let watches = || item.supervision.values();
    let is_supervised = config.routing.interaction.mode == InteractionMode::WorkItem
        && watches().any(|watch| watch.has_had_message && !watch.is_left_alone);
    Ok(match situation {
        Situation::Resting(_) if !is_supervised => Situation::Needs(Call::Idle),
        Situation::Resting(_) if watches().any(|watch| watch.reported_at.is_some()) => {
            Situation::Needs(Call::Reported)
        }
        other => other,
    })
}

/// `None` if it is ready.
fn of_pull(item: &Item, id: &ItemRef, pull: &Pull) -> Option<Situation> {
    let (is_own, id) = (id == item.id(), id.clone());
    Some(match pull.checks.state {
        _ if pull.is_ready() => return None,
        _ if pull.following.is_outdated => Situation::Checking(id),
        ChecksState::Failed if pull.is_failure_raised() => Situation::Needs(Call::Checks(id)),
        _ if pull.has_conflict() => Situation::Resting(Debt::Conflict(id)),
        _ if pull.awaits_checks() || pull.mergeable.is_none() => Situation::Checking(id),
        ChecksState::Failed => Situation::Resting(Debt::Checks(id)),
        ChecksState::Unreadable => Situation::Needs(Call::UnreadableChecks(id)),
        // Whether a person's own pull request stays a draft is for them to say.
        _ if is_own => Situation::Resting(Debt::Result),
        _ => Situation::Resting(Debt::Draft(id)),
    })
}
