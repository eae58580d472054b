//! Checks that have finished. Their news can come late and in any order, so each is held against
//! the checks of the pull request's head as they are now.

use super::input::Rerun;
use super::step::Step;
use super::{pulls, talk};
use crate::core::item::Spending;
use crate::core::prompt;
use crate::model::{
    Activity, Check, CheckKind, Done, DropReason, Error, Event, ItemRef, Notice, Outcome, Result,
    text,
};
use crate::ports::forge::CheckState;

pub fn judge(step: &mut Step, activity: &Activity, check: &Check) -> Result<Outcome> {
    let (ci, pull) = (&step.config.routing.ci, activity.target.item().unwrap_or(step.id));
    let name = format!("{}:{}", activity.event_name().0, check.name);
    if check.passed() || check.failed() {
        renew_budget(step, pull, &name, check);
    }
    let is_closed = step.item.sessions.session(pull).is_some_and(|session| !session.is_live());
    if !check.failed() || !(ci.autofix || check.needs_a_person()) || is_closed {
        return Ok(step.drop(activity, DropReason::CiNotActionable));
    }
    match of_its_name(step, pull, check) {
        Ok(Some(all)) if all.iter().any(|it| it.check.conclusion == check.conclusion) => {}
        Ok(Some(all)) if step.is_fresh(activity) && has_yet_to_list(&all, check) => {
            return Err(Error::unavailable("the check's result is not listed yet"));
        }
        Ok(_) => return Ok(step.drop(activity, DropReason::Superseded)),
        // If the forge can't say, a needless prompt is better than a failure that nobody hears of.
        Err(_) => {}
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
        Spending::Exhausted => {
            pulls::note_raised(step, pull, &check.sha);
            step.drop(activity, DropReason::CiAutofixExhausted)
        }
    })
}

/// Refuses unless each of the checks has an attempt left.
pub fn rerun(step: &mut Step, Rerun { pull, commit, tries }: &Rerun) -> Result<Outcome> {
    let allowed = step.config.routing.ci.max_attempts;
    let budgets = step.item.check_budgets.entry(pull.clone()).or_default();
    for (name, of_try) in tries {
        let budget = budgets.entry(format!("check_run:{name}")).or_default();
        if !budget.spend_on_rerun(commit, of_try, allowed) {
            return Err(Error::refused(format!(
                "the check {:?} has used up its {allowed} attempt(s); ask a person with `the-loop ask`",
                text::one_line(name, 200)
            )));
        }
    }
    Ok(Outcome::Done(Done::Recorded))
}

/// The newest runs under the check's name; `None` once its commit has been replaced.
fn of_its_name<'a>(
    step: &Step<'a>,
    pull: &ItemRef,
    check: &Check,
) -> Result<Option<Vec<&'a CheckState>>> {
    if step.facts.pull_state(pull)?.head_sha != check.sha {
        return Ok(None);
    }
    let all = step.facts.checks(&pull.repo, &check.sha)?.iter();
    Ok(Some(all.filter(|it| it.check.kind == check.kind && it.check.name == check.name).collect()))
}

/// Whether these runs may be from before the check finished.
fn has_yet_to_list(runs: &[&CheckState], check: &Check) -> bool {
    let mut unfinished = runs.iter().filter(|it| it.unfinished.is_some());
    unfinished.clone().count() == runs.len() || unfinished.any(|it| it.check.url == check.url)
}

/// Two workflows may each have a job of this name, and one can pass before the other exists. So a
/// pass is only noted, and its commit is judged when the check next finishes on another.
fn renew_budget(step: &mut Step, pull: &ItemRef, name: &str, check: &Check) {
    let (facts, Some(budgets)) = (step.facts, step.item.check_budgets.get_mut(pull)) else {
        return;
    };
    let is_on_head = || facts.pull_state(pull).is_ok_and(|it| it.head_sha == check.sha);
    let Some(budget) = budgets.get_mut(name).filter(|_| is_on_head()) else {
        return;
    };
    let earlier = budget.passed_on.take_if(|sha| *sha != check.sha);
    if check.passed() {
        budget.passed_on = Some(check.sha.clone());
    }
    let has_passed = |all: &Vec<CheckState>| {
        // A workflow that is unfinished may still come to a job of this name.
        let may_hide_one =
            |it: &CheckState| check.kind == CheckKind::CheckRun && it.unfinished.is_some();
        all.iter().filter(|it| it.check.kind == check.kind).all(|it| {
            match it.check.name == check.name {
                true => it.check.is_green(),
                false => !may_hide_one(it),
            }
        })
    };
    if earlier.is_some_and(|sha| facts.checks(&pull.repo, &sha).is_ok_and(has_passed)) {
        budgets.remove(name);
    }
}

fn escalate(step: &mut Step, pull: &ItemRef, check: &Check, notice: String) -> Outcome {
    let key = format!("check:{}:{}:{}:{}", pull.key(), check.sha, check.conclusion, check.name);
    pulls::note_raised(step, pull, &check.sha);
    step.ask_person_once(key, pull, notice.clone());
    step.notify(Notice::new("conflict-escalated", step.id, notice));
    Outcome::Done(Done::Escalated)
}
