//! Checks that have finished. Their news can come late and in any order, so each is held against
//! the checks of the pull request's head as they are now.

use super::step::Step;
use super::talk;
use crate::core::item::Spending;
use crate::core::prompt;
use crate::model::{
    Activity, Check, Done, DropReason, Event, ItemRef, Notice, Outcome, Result, text,
};
use crate::ports::forge::CheckState;

pub fn judge(step: &mut Step, activity: &Activity, check: &Check) -> Result<Outcome> {
    let (ci, pull) = (&step.config.routing.ci, activity.target.item().unwrap_or(step.id));
    let name = format!("{}:{}", activity.event_name().0, check.name);
    let has_cost = step.item.check_budgets.get(pull).is_some_and(|all| all.contains_key(&name));
    if has_cost && check.passed() && all_of_its_name_pass(step, pull, check) {
        step.item.check_budgets.entry(pull.clone()).or_default().remove(&name);
    }
    let is_closed = step.item.sessions.session(pull).is_some_and(|session| !session.is_live());
    if !check.failed() || !ci.autofix || is_closed {
        return Ok(step.drop(activity, DropReason::CiNotActionable));
    }
    // If the forge can't say, a needless prompt is better than a failure that nobody hears of.
    let still_fails =
        |all: Vec<&CheckState>| all.iter().any(|it| it.check.conclusion == check.conclusion);
    if !of_its_name(step, pull, check).map_or(true, still_fails) {
        return Ok(step.drop(activity, DropReason::Superseded));
    }
    let about = |event: Event| {
        let event = event.with("check", &check.name).with("head_sha", &check.sha);
        event.with("max_attempts", ci.max_attempts)
    };
    let named = format!("The check {} on {}", text::code_span(&check.name, 200), pull.short());
    if check.needs_a_person() {
        step.log_about(about(Event::warning("ci.person_needed")), activity);
        let notice = format!(
            "{named} did not run ({}), so it needs a person: {}",
            text::code_span(&check.conclusion, 40),
            text::code_span(&check.url, 300),
        );
        return Ok(escalate(step, pull, check, notice));
    }
    let budget = step.item.check_budgets.entry(pull.clone()).or_default().entry(name).or_default();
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
                "{named} still fails after {} attempt(s) to mend it, so it needs a person. The \
                 agent hears no more of it until it has passed once; a comment still reaches the \
                 agent.",
                ci.max_attempts,
            );
            escalate(step, pull, check, notice)
        }
        Spending::Known => step.drop(activity, DropReason::AlreadyProcessed),
        Spending::Exhausted => step.drop(activity, DropReason::CiAutofixExhausted),
    })
}

/// The newest runs under the check's name; none once its commit has been replaced.
fn of_its_name<'a>(step: &Step<'a>, pull: &ItemRef, check: &Check) -> Result<Vec<&'a CheckState>> {
    if step.facts.pull_state(pull)?.head_sha != check.sha {
        return Ok(Vec::new());
    }
    let all = step.facts.checks(&pull.repo, &check.sha)?.iter();
    Ok(all.filter(|it| it.check.kind == check.kind && it.check.name == check.name).collect())
}

/// Two workflows may each have a job of this name, and one's pass says nothing of the other.
fn all_of_its_name_pass(step: &Step, pull: &ItemRef, check: &Check) -> bool {
    let is_fine = |it: &&CheckState| it.unfinished.is_none() && !it.has_failed();
    of_its_name(step, pull, check).is_ok_and(|all| !all.is_empty() && all.iter().all(is_fine))
}

fn escalate(step: &mut Step, pull: &ItemRef, check: &Check, notice: String) -> Outcome {
    let key = format!("check:{}:{}:{}:{}", pull.key(), check.sha, check.conclusion, check.name);
    step.comment_once(key, pull, notice.clone());
    step.notify(Notice::new("conflict-escalated", step.id, notice));
    Outcome::Done(Done::Escalated)
}
