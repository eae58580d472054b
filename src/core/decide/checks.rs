//! Checks that have finished.

use super::step::Step;
use super::talk;
use crate::core::item::Spending;
use crate::core::prompt;
use crate::model::{Activity, Check, Done, DropReason, Event, Notice, Outcome, Result, text};

pub fn judge(step: &mut Step, activity: &Activity, check: &Check) -> Result<Outcome> {
    let (ci, pull) = (&step.config.routing.ci, activity.target.item().unwrap_or(step.id));
    let name = format!("{}:{}", activity.event_name().0, check.name);
    if let Some(budgets) = step.item.check_budgets.get_mut(pull).filter(|_| check.passed()) {
        budgets.remove(&name);
    }
    let is_closed = step.item.sessions.session(pull).is_some_and(|session| !session.is_live());
    if !check.failed() || !ci.autofix || is_closed {
        return Ok(step.drop(activity, DropReason::CiNotActionable));
    }
    let budget = step.item.check_budgets.entry(pull.clone()).or_default().entry(name).or_default();
    let about = |event: Event| {
        let event = event.with("check", &check.name).with("head_sha", &check.sha);
        event.with("max_attempts", ci.max_attempts)
    };
    Ok(match budget.spend(&check.sha, ci.max_attempts) {
        Spending::Attempt(attempt) => {
            talk::ensure_session(step)?;
            step.log_about(
                about(Event::info("ci.check_failed")).with("attempt", attempt),
                activity,
            );
            let text = prompt::failed_check(pull, check, attempt, ci.max_attempts);
            talk::queue(step, activity, &step.item.listener(Some(pull)), text)
        }
        Spending::Escalate => {
            step.log_about(about(Event::warning("ci.autofix_exhausted")), activity);
            let notice = format!(
                "The check {} on {} still fails after {} attempt(s) to mend it, so it needs a \
                 person. The agent hears no more of it until it has passed once; a comment still \
                 reaches the agent.",
                text::code_span(&check.name, 200),
                pull.short(),
                ci.max_attempts,
            );
            step.comment(pull, notice.clone());
            step.notify(Notice::new("conflict-escalated", step.id, notice));
            Outcome::Done(Done::Escalated)
        }
        Spending::Known => step.drop(activity, DropReason::AlreadyProcessed),
        Spending::Exhausted => step.drop(activity, DropReason::CiAutofixExhausted),
    })
}
