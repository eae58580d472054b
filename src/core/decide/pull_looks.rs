//! What follows from one look at a pull request.

use std::time::Duration;

use super::input::{PullReading, PullSeen};
use super::step::Step;
use super::{clashes, instructions, pulls};
use crate::core::item::{Checks, ChecksState, Look, Pull, PullStage, ReviewStanding};
use crate::core::prompt;
use crate::model::{Error, Event, ItemRef, Notice, Result, Time, text};
use crate::ports::forge::{CheckState, Opinion, PullState};

/// How long after a push a check may still appear.
const APPEARING: Duration = Duration::from_secs(120);
/// The same for a head with no check at all, when the one before it had some.
const APPEARING_LATE: Duration = Duration::from_secs(600);
/// The same after a pull request has left draft.
const APPEARING_WHEN_READY: Duration = Duration::from_secs(20);
/// The first pauses before a look without news. Each next one is as long as all before it.
const FOR_MERGEABLE: Duration = Duration::from_secs(2);
const FOR_CHECKS: Duration = Duration::from_secs(15);
const LONGEST_PAUSE: Duration = Duration::from_secs(1800);
/// The forge's API may lag behind its webhooks by this much.
const SECOND_LOOK: Duration = Duration::from_secs(60);

pub fn looked(step: &mut Step, reading: &PullReading) -> Result<()> {
    let (id, now) = (&reading.pull, step.now);
    let Some(known) = step.item.pulls.get(id).cloned() else { return Ok(()) };
    if !pulls::is_watched(&step.item, id) {
        pulls::entry(step, id).following.look = None;
        return Ok(());
    }
    let seen = match &reading.seen {
        Ok(seen) => seen,
        Err(error) => {
            failed(step, id, error);
            return Ok(());
        }
    };
    let mut pull = updated(step, id, &known, seen);
    if pull != known {
        pull.following.changed_at = now;
    }
    if reading.news == known.following.news {
        pull.following.is_outdated = false;
        let next = next_look(step, &pull, &seen.state, reading.look);
        pull.following.look = next.filter(|_| step.item.follows(id) && !seen.state.closed);
    }
    *pulls::entry(step, id) = pull;
    let stage = match (seen.state.closed, &seen.state.merged_as) {
        (_, Some(_)) => PullStage::Merged,
        (true, None) => PullStage::Closed,
        (false, None) => PullStage::Open,
    };
    pulls::set_stage(step, id, stage);
    if step.item.follows(id) && stage == PullStage::Open {
        clashes::prune(step, id)?;
        announce(step, id);
        tell_conflict(step, id, &seen.state)?;
    }
    Ok(())
}

/// That of a closed item is given up in the end.
fn failed(step: &mut Step, id: &ItemRef, error: &Error) {
    step.log(Event::warning("pr.unread").item(step.id).with("pull_request", id).because(error));
    let (now, is_followed) = (step.now, step.item.follows(id));
    let following = &mut pulls::entry(step, id).following;
    let pause = pause(following.changed_at, FOR_MERGEABLE, now);
    let next = Look { at: now + pause, is_whole: true, is_for_news: false };
    following.look = (is_followed || pause < LONGEST_PAUSE).then_some(next);
    following.error = Some(error.message.clone());
}

/// `known`, brought up to date but for its stage.
fn updated(step: &Step, id: &ItemRef, known: &Pull, seen: &PullSeen) -> Pull {
    let (state, mut pull) = (&seen.state, known.clone());
    let is_pushed = known.head != state.head_sha;
    if is_pushed {
        let finished = [&known.checks.passed[..], &known.checks.failed].concat();
        if !finished.is_empty() {
            pull.following.expected = finished;
        }
        (pull.head, pull.head_seen_at) = (state.head_sha.clone(), step.now);
        (pull.checks, pull.review) = Default::default();
    }
    if known.draft && !state.draft {
        (pull.following.undrafted_at, pull.checks.state) = (Some(step.now), ChecksState::Pending);
    }
    // While the forge works it out anew for a base that has moved, the last answer stands.
    let is_same = !is_pushed && known.base == state.base;
    pull.mergeable = state.mergeable.or(known.mergeable.filter(|_| is_same));
    (pull.title, pull.url) = (text::one_line(&state.title, 300), state.url.clone());
    (pull.base, pull.base_commit) = (state.base.clone(), seen.base_commit.clone());
    (pull.draft, pull.is_from_fork) = (state.draft, state.is_from_fork);
    (pull.merged_at, pull.following.error) = (state.merged_at, None);
    if let Some((checks, opinions)) = &seen.details {
        pull.checks = match checks {
            Some(all) => summary(all, &pull, step.now),
            None => Checks { state: ChecksState::Unreadable, ..Checks::default() },
        };
        pull.review = review(step, id, opinions, &pull.head);
    }
    pull
}

fn summary(all: &[CheckState], pull: &Pull, now: Time) -> Checks {
    let names = |is_wanted: fn(&&CheckState) -> bool| {
        let names = all.iter().filter(is_wanted).map(|it| text::one_line(&it.check.name, 200));
        let mut names = Vec::from_iter(names);
        names.sort();
        names
    };
    let mut checks = Checks {
        state: ChecksState::Pending,
        passed: names(|it| it.unfinished.is_none() && it.check.passed()),
        skipped: names(|it| it.unfinished.is_none() && it.check.is_green() && !it.check.passed()),
        failed: names(|it| it.has_failed()),
        running: names(|it| it.unfinished.is_some()),
    };
    if !checks.failed.is_empty() {
        checks.state = ChecksState::Failed;
    } else if checks.running.is_empty() && awaited_until(&checks, pull).is_none_or(|at| at <= now) {
        checks.state = if all.is_empty() { ChecksState::Absent } else { ChecksState::Passed };
    }
    checks
}

/// Only time tells a check that has yet to appear from one that never will.
fn awaited_until(checks: &Checks, pull: &Pull) -> Option<Time> {
    let (expected, finished) =
        (&pull.following.expected, [&checks.passed[..], &checks.skipped].concat());
    let patience = match (finished.is_empty(), expected.is_empty()) {
        (true, true) => Some(APPEARING),
        (true, false) => Some(APPEARING_LATE),
        _ => (!expected.iter().all(|name| finished.contains(name))).then_some(APPEARING),
    };
    let after_draft = pull.following.undrafted_at.map(|at| at + APPEARING_WHEN_READY);
    patience.map(|patience| pull.head_seen_at + patience).max(after_draft)
}

/// Each person's last word counts, whether it was a review or a comment.
fn review(step: &Step, id: &ItemRef, reviews: &[Opinion], head: &str) -> ReviewStanding {
    let all =
        Vec::from_iter(reviews.iter().chain(step.item.opinions.get(id).into_iter().flatten()));
    let is_last = |one: &&&Opinion| all.iter().all(|it| it.by != one.by || it.at <= one.at);
    let approves = |it: &&Opinion| it.commit == head && step.config.authorizes(&it.by);
    if all.iter().filter(is_last).any(|it| !it.approves) {
        ReviewStanding::ChangesRequested
    } else if all.iter().filter(is_last).any(approves) {
        ReviewStanding::Approved
    } else {
        ReviewStanding::Awaited
    }
}

/// For what may change with no news: nothing tells that a merge has been worked out, or that no
/// check is coming, and any webhook may be lost.
fn next_look(step: &Step, pull: &Pull, state: &PullState, last: Look) -> Option<Look> {
    let (polling, now) = (&step.config.polling, step.now);
    let after = |first| now + pause(pull.following.changed_at, first, now);
    let is_quiet = pull.checks.state == ChecksState::Pending && pull.checks.running.is_empty();
    let is_polled = polling.enabled && polling.sources.iter().any(|it| it.monitor.pull_requests);
    let looks = [
        state.mergeable.is_none().then(|| (after(FOR_MERGEABLE), false)),
        awaited_until(&pull.checks, pull).filter(|_| is_quiet).map(|at| (at, true)),
        (pull.awaits_checks() && !(is_polled && polling.ci.enabled))
            .then(|| (after(FOR_CHECKS), true)),
        (last.is_for_news && !is_polled).then_some((now + SECOND_LOOK, last.is_whole)),
    ];
    let (at, is_whole) =
        looks.into_iter().flatten().min_by_key(|(at, is_whole)| (*at, !is_whole))?;
    // A brief look that comes before the second one leaves that owed.
    let is_for_news = last.is_for_news && !is_polled && at < now + SECOND_LOOK && !is_whole;
    let is_whole = is_whole || (is_for_news && last.is_whole);
    Some(Look { at: at.max(now + FOR_MERGEABLE), is_whole, is_for_news })
}

fn pause(changed_at: Time, first: Duration, now: Time) -> Duration {
    now.since(changed_at).clamp(first, LONGEST_PAUSE)
}

fn announce(step: &mut Step, id: &ItemRef) {
    let mut pull = pulls::entry(step, id).clone();
    if std::mem::take(&mut pull.following.is_new) {
        let said = format!("{} is open: {}", id.short(), text::code_span(&pull.title, 300));
        step.notify(Notice { url: pull.url.clone(), ..Notice::new("pr.opened", step.id, said) });
    }
    let is_raised = pull.is_failure_raised();
    if pull.checks.state == ChecksState::Failed && !step.config.routing.ci.autofix && !is_raised {
        pull.following.failure_raised = Some(pull.head.clone());
        let said = format!(
            "A check of {} has not passed. With `routing.ci.autofix` off the agent is not told: \
             mend it, or say here what the agent should do.",
            id.short()
        );
        step.call_for_help(id, said);
    }
    *pulls::entry(step, id) = pull;
}

/// One message that is held stands for every later commit of the base, and goes with the conflict.
fn tell_conflict(step: &mut Step, id: &ItemRef, state: &PullState) -> Result<()> {
    let (pull, opening) = (pulls::entry(step, id).clone(), prompt::conflict_opening(id));
    if state.mergeable == Some(true) && pull.following.conflict_told.is_some() {
        return instructions::withdraw(step, id, &opening);
    }
    // Where the token can't read the base's commit, it is once for each head.
    let against = if pull.base_commit.is_empty() { &pull.head } else { &pull.base_commit };
    if state.mergeable != Some(false) || pull.following.conflict_told.as_ref() == Some(against) {
        return Ok(());
    }
    pulls::entry(step, id).following.conflict_told = Some(against.clone());
    let event = Event::warning("pr.conflict").item(step.id).with("pull_request", id);
    step.log(event.with("base", &pull.base).with("base_sha", &pull.base_commit));
    if instructions::unsent(step, id, &opening)?.is_empty() {
        step.tell(id, prompt::conflict(id, &pull));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::ChecksState::*;
    use super::*;
    use crate::model::Check;

    #[test]
    fn checks_that_have_not_appeared_are_awaited_for_a_while() {
        let state = |results: &[(&str, &str)], expected: &[&str], seconds| {
            let check = |(name, conclusion): &(&str, &str)| CheckState {
                check: Check {
                    name: (*name).into(),
                    conclusion: (*conclusion).into(),
                    ..Check::default()
                },
                unfinished: conclusion.is_empty().then(|| "queued".into()),
                log: None,
                run: None,
            };
            let mut pull = Pull::default();
            pull.following.expected = expected.iter().map(|name| (*name).into()).collect();
            summary(&Vec::from_iter(results.iter().map(check)), &pull, Time::from_seconds(seconds))
                .state
        };
        assert_eq!([119, 120].map(|at| state(&[], &[], at)), [Pending, Absent]);
        assert_eq!([599, 600].map(|at| state(&[], &["test"], at)), [Pending, Absent]);
        let lint = ("lint", "success");
        assert_eq!([119, 120].map(|at| state(&[lint], &["lint", "test"], at)), [Pending, Passed]);
        assert_eq!(state(&[lint, ("test", "skipped")], &["test"], 0), Passed);
        assert_eq!(state(&[lint, ("test", "")], &[], 9999), Pending);
        assert_eq!(state(&[("lint", "cancelled"), ("test", "")], &[], 0), Failed);
    }
}
