//! A pull request that the merge queue has thrown out. The queue's checks run on a commit of its
//! own, so no check of the pull request tells of it.

use super::step::Step;
use super::talk;
use crate::core::item::Spending;
use crate::model::{Activity, Done, DropReason, Error, Event, Origin, Outcome, Result, text};

/// Its name among the pull request's check budgets, so that no agent queues it again for ever.
const BUDGET: &str = "merge-queue";

pub fn left(step: &mut Step, activity: &Activity) -> Result<Outcome> {
    let (ci, pull) = (&step.config.routing.ci, activity.target.item().unwrap_or(step.id));
    if step.facts.pull_state(pull)?.closed {
        return Ok(step.drop(activity, DropReason::Superseded));
    }
    let Some(removal) = step.facts.dequeued(pull)? else {
        if activity.origin == Origin::Webhook && step.is_fresh(activity) {
            return Err(Error::unavailable("its removal from the merge queue is not listed yet"));
        }
        return Ok(step.drop(activity, DropReason::Superseded));
    };
    let allowed = if ci.autofix { ci.max_attempts } else { 0 };
    let budget = step.item.check_budgets.entry(pull.clone()).or_default().entry(BUDGET.into());
    let spending = budget.or_default().spend(&removal.at.to_string(), allowed);
    if spending == Spending::Known {
        return Ok(step.drop(activity, DropReason::AlreadyProcessed));
    }
    step.item.approved_merges.remove(pull);
    if spending == Spending::Exhausted {
        return Ok(step.drop(activity, DropReason::CiAutofixExhausted));
    }
    let reason = if removal.reason.is_empty() { "no reason given" } else { &removal.reason };
    let said = format!(
        "{} was taken out of the merge queue ({}), and is not merged.",
        pull.short(),
        text::code_span(reason, 200)
    );
    step.log_about(Event::warning("pr.dequeued").with("reason", reason), activity);
    if let Spending::Attempt(attempt) = spending {
        talk::ensure_session(step)?;
        let text = format!(
            "{said} If a person did that, ask them before you go on. Otherwise this is attempt \
             {attempt} of {allowed} to mend it: bring in its base branch, run the tests, fix what \
             fails and push. A push needs a new approval before `the-loop pr merge`."
        );
        return Ok(talk::queue(step, activity, &step.item.listener(Some(pull)), text));
    }
    let notice = format!(
        "{said} It needs a person: the agent is not told. Queue it again, or tell the agent here what to mend."
    );
    step.call_for_help(pull, notice);
    Ok(Outcome::Done(Done::Escalated))
}
