//! Failing checks, and the budget that keeps an agent from trying to mend one for ever.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{act, prompt, step};
use crate::core::engine::Engine;
use crate::model::{Check, Event, ItemRef, Kind, Notice, Result, text};
use crate::store::db::Row;

const SPACE: &str = "check-budgets";

/// What one check of one pull request has cost since it last passed.
#[derive(Default, Serialize, Deserialize)]
struct Budget {
    /// Each failing commit, with the activity that reported it first.
    failures: Vec<(String, String)>,
}

#[derive(Debug, PartialEq)]
enum Verdict {
    Attempt(u32),
    Escalate,
    Known,
    Exhausted,
}

impl Budget {
    fn spend(&mut self, sha: &str, key: &str, allowed: u32) -> Verdict {
        let known = self.failures.iter().position(|(failed, _)| failed == sha);
        let index = known.unwrap_or(self.failures.len());
        match (index as u32).cmp(&allowed) {
            std::cmp::Ordering::Greater => return Verdict::Exhausted,
            // The same activity again is a step being repeated, and gets the same answer.
            _ if known.is_some_and(|index| self.failures[index].1 != key) => return Verdict::Known,
            _ if known.is_none() => self.failures.push((sha.to_owned(), key.to_owned())),
            _ => {}
        }
        if index as u32 == allowed { Verdict::Escalate } else { Verdict::Attempt(index as u32 + 1) }
    }
}

pub fn judge(engine: &Engine, row: &mut Row, item: &ItemRef) -> Result<()> {
    let (Kind::Check(check), Some(pull)) =
        (row.activity.kind.clone(), row.activity.target.item().cloned())
    else {
        return Ok(());
    };
    let ci = engine.config().routing.ci.clone();
    let mut budgets: BTreeMap<String, Budget> =
        engine.db().get(SPACE, &pull.key())?.unwrap_or_default();
    let name = format!("{}:{}", row.activity.event_name().0, check.name);
    if check.passed() && budgets.remove(&name).is_some() {
        engine.db().put(SPACE, &pull.key(), &budgets)?;
    }
    let is_closed =
        engine.sessions().get(item)?.endpoint(&pull).is_some_and(|endpoint| !endpoint.is_live());
    if !check.failed() || !ci.autofix || is_closed {
        act::ignore(engine, row, "ci-not-actionable");
        return Ok(());
    }
    let verdict =
        budgets.entry(name).or_default().spend(&check.sha, &row.activity.key, ci.max_attempts);
    engine.db().put(SPACE, &pull.key(), &budgets)?;
    let about = |event| {
        let event = step::about(event, row).with("check", &check.name).with("head_sha", &check.sha);
        event.with("max_attempts", ci.max_attempts)
    };
    match verdict {
        Verdict::Attempt(attempt) => {
            engine.emit(about(Event::info("ci.check_failed")).with("attempt", attempt));
            return act::queue_for_item(
                engine,
                row,
                item,
                prompt::failed_check(&pull, &check, attempt, ci.max_attempts),
            );
        }
        Verdict::Escalate => {
            engine.emit(about(Event::warning("ci.autofix_exhausted")));
            escalate(engine, row, item, &pull, &check)?;
            step::finish(row, "escalated");
        }
        Verdict::Known => act::ignore(engine, row, "already-processed"),
        Verdict::Exhausted => act::ignore(engine, row, "ci-autofix-exhausted"),
    }
    Ok(())
}

fn escalate(
    engine: &Engine,
    row: &Row,
    item: &ItemRef,
    pull: &ItemRef,
    check: &Check,
) -> Result<()> {
    let notice = format!(
        "The check {} on {} still fails after {} attempt(s) to mend it, so it needs a person. The agent hears \
         no more of it until it has passed once; a comment still reaches the agent.",
        text::code_span(&check.name, 200),
        pull.short(),
        engine.config().routing.ci.max_attempts,
    );
    step::comment(engine, &format!("escalated:{}", row.activity.key), pull, notice.clone())?;
    step::notify(engine, &row.activity.key, Notice::new("conflict-escalated", item, notice))
}

pub fn forget(engine: &Engine, pull: &ItemRef) -> Result<()> {
    engine.db().delete(SPACE, &pull.key())
}

#[cfg(test)]
mod tests {
    use super::Verdict::*;
    use super::*;

    #[test]
    fn each_commit_costs_one_attempt_and_there_is_one_escalation() {
        let mut budget = Budget::default();
        let reports =
            [("a", "1"), ("a", "1"), ("a", "2"), ("b", "3"), ("c", "4"), ("c", "5"), ("d", "6")];
        let verdicts = reports.map(|(sha, key)| budget.spend(sha, key, 2));
        assert_eq!(
            verdicts,
            [Attempt(1), Attempt(1), Known, Attempt(2), Escalate, Known, Exhausted]
        );
    }
}
