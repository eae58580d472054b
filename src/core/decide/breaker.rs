//! Pauses an item that gets too many prompts from comments: two bots can answer each other for ever.

use std::time::Duration;

use super::reviews;
use super::step::Step;
use crate::config::Config;
use crate::core::item::Item;
use crate::model::{Activity, Event, Time};
use crate::store::records::{Control, SessionStatus};

/// Whether one more prompt for these would be too many.
pub fn looks_like_a_reply_loop<'a>(
    item: &Item,
    mut activities: impl Iterator<Item = &'a Activity>,
    config: &Config,
    now: Time,
) -> bool {
    let recent = item.recent_prompts.iter().filter(|at| is_recent(**at, config, now));
    activities.any(|it| is_reply(config, it))
        && recent.count() >= config.routing.breaker.max_deliveries as usize
}

/// The reviews of `routing.reviewers` have a limit of their own.
fn is_reply(config: &Config, activity: &Activity) -> bool {
    activity.origin.is_tracker()
        && activity.body().is_some()
        && !reviews::is_reviewers(config, activity)
}

fn is_recent(at: Time, config: &Config, now: Time) -> bool {
    now.since(at) < Duration::from_secs(config.routing.breaker.window_seconds)
}

/// An agent has taken a prompt made of these.
pub fn count(step: &mut Step, activities: &[Activity]) {
    let (config, now) = (step.config, step.now);
    if activities.iter().any(|it| is_reply(config, it)) {
        step.item.recent_prompts.retain(|at| is_recent(*at, config, now));
        step.item.recent_prompts.push(now);
    }
}

pub fn trip(step: &mut Step, at: Time) {
    let limit = &step.config.routing.breaker;
    let (prompts, seconds) = (limit.max_deliveries, limit.window_seconds);
    let why = format!("{prompts} prompts within {seconds} s look like a reply loop");
    let notice = format!(
        "I paused this item: {why}. New comments are held, not lost. Comment `{}` to go on.",
        step.config.phrase("resume")
    );
    step.ask_person(step.id, notice);
    step.item.sessions.set_status(SessionStatus::Paused);
    // As of the comment that tripped it, so that no command written since is out of date.
    step.item.record.control = Some(Control::by_breaker(step.id, at, why));
    step.log(Event::info("session.paused").item(step.id));
    step.log(Event::warning("dispatch.breaker_tripped").item(step.id).with("prompts", prompts));
}
