//! The receipt for each head commit that is ready. It waits until the agent rests, as that may
//! still be about to push.

use super::effect::Effect;
use super::step::Step;
use super::{pulls, second_opinions};
use crate::core::item::{Doing, Pull, Receipt};
use crate::core::situation;
use crate::model::{Event, ItemRef, Kind, Notice, Result, Row, RowState, text};

/// Ends every step.
pub fn follow_up(step: &mut Step) -> Result<()> {
    let is_due = |(_, pull): &(&ItemRef, &Pull)| {
        // News that no look has followed up may be of a push.
        let is_current = pull.following.look.is_none_or(|look| look.at > step.now);
        pull.is_ready() && pull.receipt().is_none() && is_current
    };
    let due = Vec::from_iter(step.item.followed_pulls().filter(is_due).map(|(id, _)| id.clone()));
    for id in due {
        if is_at_rest(step, &step.item.listener(Some(&id)))?
            && !second_opinions::holds_receipt(step, &id)
        {
            add(step, &id);
        }
    }
    Ok(())
}

fn is_at_rest(step: &Step, session: &ItemRef) -> Result<bool> {
    let doing = step.item.supervision.get(session).map(|watch| &watch.doing);
    let is_resting = match doing {
        None | Some(Doing::Unseen) => {
            step.item.sessions.agent_for(session).is_none() || step.item.is_paused()
        }
        Some(doing) => doing.is_at_rest(),
    };
    let is_told = |effect: &Effect| matches!(effect, Effect::Deliver { .. } | Effect::Tell { .. });
    if !is_resting || step.effects.iter().any(is_told) {
        return Ok(false);
    }
    use RowState::{Queued, Sending, Sent, Waiting};
    let is_news =
        |row: &Row| row.is_undecided() && matches!(row.activity.kind, Kind::Instruction { .. });
    Ok(!step
        .facts
        .backlog()?
        .iter()
        .any(|row| is_news(row) || matches!(row.state, Queued | Waiting | Sending | Sent)))
}

fn add(step: &mut Step, id: &ItemRef) {
    let (item, pull) = (&step.item, &step.item.pulls[id]);
    let session = item.sessions.session(&item.listener(Some(id))).cloned().unwrap_or_default();
    let agent = item.sessions.agent_for(id);
    // What the driver can't say is left out, and does not hold the receipt back.
    let tokens =
        agent.as_ref().and_then(|agent| *step.facts.tokens(agent, &session.created_at).ok()?);
    let status = agent.and_then(|agent| step.facts.statuses(&vec![agent]).ok()?.first());
    let starter = item.starter.as_ref().map(|person| {
        step.config.user(person).and_then(|user| user.known_as()).unwrap_or(&person.id).to_owned()
    });
    let receipt = Receipt {
        pull_request: id.clone(),
        head: pull.head.clone(),
        started_by: starter.or(item.commanded.map(|_| "the operator".to_owned())),
        harness: session.harness,
        model: Some(session.model).filter(|model| !model.is_empty()),
        confined: status.map(|status| status.confined),
        checks: pull.checks.passed.clone(),
        tokens,
        second_opinion: second_opinions::of_head(step, id),
    };
    let said = format!("{} is ready for review: {}", id.short(), text::code_span(&pull.title, 300));
    let notice = Notice { url: pull.url.clone(), ..Notice::new("pr.green", step.id, said) };
    let body = format!(
        "This is ready for review: {}. Merge it, or ask for changes in a review, which reaches the \
         agent.\n\n{}",
        situation::pull_in_words(pull),
        situation::receipt_in_words(&receipt)
    );
    step.ask_person_once(format!("receipt:{}:{}", id.key(), receipt.head), id, body);
    step.notify(notice);
    step.log(
        Event::info("pr.green")
            .item(step.id)
            .with("pull_request", id)
            .with("head_sha", &receipt.head),
    );
    pulls::entry(step, id).last_receipt = Some(receipt);
}
