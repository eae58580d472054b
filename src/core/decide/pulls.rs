//! Which pull requests an item sees through. News of one only causes a look at it, so news may come
//! late, twice and in any order.

use super::guards::{self, Role};
use super::step::Step;
use crate::core::item::{Doing, Item, Look, Pull, PullStage};
use crate::core::prompt;
use crate::model::{Activity, Done, ItemRef, Kind, Origin, Outcome, Result, Time};

/// Such news links nothing, and goes only to the items that have the pull request already.
pub fn pass_on(step: &mut Step, activity: &Activity) -> Result<Outcome> {
    if activity.target.item() == Some(step.id) {
        for to in step.facts.owners(step.id)? {
            step.forward(to, activity.clone());
        }
    }
    Ok(Outcome::Done(Done::Unchanged))
}

/// Ends every step: notes what it did to the item's pull requests, and has those looked at.
pub fn follow_up(step: &mut Step, before: &Item, cause: Option<&Activity>) {
    list(step, before);
    let on = cause.and_then(|it| it.target.item());
    if let Some((cause, on)) = cause.zip(on) {
        take_in(step, before, cause, on);
    }
    let has_ended = step.item.record.ended.is_some() && before.record.ended.is_none();
    for (id, pull) in step.item.pulls.clone() {
        let (was, is) = (before.follows(&id), step.item.follows(&id));
        let is_news = cause.filter(|_| on == Some(&id)).is_some_and(|it| {
            matches!(it.kind, Kind::PullChanged | Kind::Check(_) | Kind::Review(_) | Kind::Edited)
        });
        let is_judged = step.item.opinions.get(&id) != before.opinions.get(&id);
        let listener = step.item.listener(Some(&id));
        let is_working = |item: &Item| {
            item.supervision.get(&listener).is_some_and(|it| it.doing == Doing::Working)
        };
        let has_rested = is && pull.is_open() && is_working(before) && !is_working(&step.item);
        entry(step, &id).following.is_outdated |= has_rested;
        // A merge closes the item, and that may be heard of first.
        if has_ended || has_rested || (is && (!was || is_news || is_judged)) {
            look_soon(step, &id, true);
        } else if was && !is {
            entry(step, &id).following.look = None;
        }
        if !(is && pull.is_open()) {
            forget_clashes(step, &id);
        }
    }
}

/// Gives each live pull request its entry. What a close leaves is kept until the next start.
fn list(step: &mut Step, before: &Item) {
    let Item { pulls, sessions, record, .. } = &mut step.item;
    if record.ended.is_none() {
        pulls.retain(|id, _| sessions.session(id).is_some());
    }
    if !sessions.is_live() {
        return;
    }
    // One that is only reviewed is not the agent's to see through.
    let word = record.control.as_ref().map_or("", |control| &control.command);
    if word == "review" {
        pulls.remove(step.id);
    } else if guards::starts(step.config, word) && step.item.is_pull_request() {
        entry(step, step.id);
    }
    for (id, _) in step.item.open_pulls() {
        entry(step, &id).following.is_new |= before.sessions.session(&id).is_none();
    }
}

pub fn entry<'a>(step: &'a mut Step, id: &ItemRef) -> &'a mut Pull {
    step.item.pulls.entry(id.clone()).or_insert_with(|| Pull { url: id.url(), ..Pull::default() })
}

fn take_in(step: &mut Step, before: &Item, cause: &Activity, on: &ItemRef) {
    // The agent's reply in a thread is a review without words, by a login that may be authorized.
    let has_words = cause.body().is_some_and(|body| !body.is_empty());
    let is_heard = has_words && guards::screen(step.config, cause).is_none();
    if is_heard && guards::role(step.config, None, cause) == Role::Authorized {
        step.item.pulls.values_mut().for_each(|pull| pull.following.reviews_heard = 0);
    }
    if let Kind::Closed { merged } = cause.kind
        && before.follows(on)
        && !step.item.follows(on)
        && step.item.pulls.contains_key(on)
    {
        entry(step, on).merged_at = merged.then_some(cause.at);
        set_stage(step, on, if merged { PullStage::Merged } else { PullStage::Closed });
    }
}

/// Whether a look at it could still change anything.
pub fn is_watched(item: &Item, id: &ItemRef) -> bool {
    item.follows(id)
        || (item.record.ended.is_some() && item.pulls.get(id).is_some_and(Pull::is_open))
}

pub fn look_soon(step: &mut Step, id: &ItemRef, is_whole: bool) {
    if !is_watched(&step.item, id) {
        return;
    }
    let now = Time::from_seconds(step.now.seconds());
    let following = &mut entry(step, id).following;
    let is_whole = is_whole || following.look.is_some_and(|owed| owed.is_whole);
    following.look = Some(Look { at: now, is_whole, is_for_news: true });
    (following.news, following.changed_at) = (following.news.wrapping_add(1), now);
}

/// The others forget their side of each at their next look.
fn forget_clashes(step: &mut Step, id: &ItemRef) {
    entry(step, id).following.compared = None;
    for clash in std::mem::take(&mut entry(step, id).clashes) {
        let key = format!("parted:{}:{}:{}", id.key(), clash.pull.key(), step.now.millis());
        let activity =
            Activity::at(step.now, key, &clash.pull, Origin::Internal, Kind::PullChanged);
        step.forward(&clash.item, activity);
    }
}

/// A close is told once, whether its own news or a look brings it first.
pub fn set_stage(step: &mut Step, id: &ItemRef, stage: PullStage) {
    let before = std::mem::replace(&mut entry(step, id).stage, stage);
    let is_given_up = (before, stage) == (PullStage::Open, PullStage::Closed);
    if is_given_up && id != step.id && step.item.sessions.is_live() {
        step.tell(step.id, prompt::closed_unmerged(id));
    }
}

/// A person has been asked about the checks of this commit.
pub fn note_raised(step: &mut Step, id: &ItemRef, commit: &str) {
    if let Some(pull) = step.item.pulls.get_mut(id) {
        pull.following.failure_raised = Some(commit.to_owned());
    }
}
