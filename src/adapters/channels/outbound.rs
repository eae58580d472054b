//! Puts notices in their threads, or in the backlog when Slack will not take them.

use std::time::Duration;

use super::bridge::{Attempt, Bridge};
use super::threads::{self, Thread};
use super::{backlog, render};
use crate::adapters::slack::Answer;
use crate::config::Config;
use crate::core::engine::Engine;
use crate::model::{Event, Notice, Outgoing, Pulse, Result, Stop, Target, Time, crash_point};
use crate::store::db::Parcel;
use crate::store::lock::Lock;

/// These open a thread even when nobody subscribes to them, so that there is one to reply in.
const OPENERS: [&str; 2] = ["session.started", "standing.started"];
/// Long enough for another process to finish one post.
const LOCK_PATIENCE: Duration = Duration::from_secs(30);
/// How long a new event works on a backlog that no daemon drains.
const HELPING_OUT: Duration = Duration::from_secs(5);

/// Whether a notice of this type would go anywhere.
pub fn wants(config: &Config, event_type: &str) -> bool {
    let slack = &config.channels.slack;
    slack.enabled && (slack.subscribes(event_type) || OPENERS.contains(&event_type))
}

/// Puts a notice in the outbox, once for each key, if a channel wants it.
pub fn announce(engine: &Engine, key: &str, notice: Notice) -> Result<()> {
    match wants(&engine.config(), &notice.event_type) {
        true => engine.post_once(key, Outgoing::Notice(notice)),
        false => Ok(()),
    }
}

/// Posts a notice from the outbox. A refusal is no error: the backlog then has the notice.
pub fn deliver(engine: &Engine, notice: &Notice, parcel: &Parcel, pulse: &Pulse) -> Result<()> {
    let bridge = Bridge::new(engine, &Stop::default(), pulse);
    if !wants(&bridge.config, &notice.event_type) {
        return Ok(());
    }
    let attempt = Attempt {
        key: &parcel.key,
        unsure_since: (parcel.attempts > 0).then_some(parcel.accepted_at),
    };
    post_or_hold(&bridge, notice, attempt, parcel.accepted_at)
}

pub(super) fn post_or_hold(
    bridge: &Bridge,
    notice: &Notice,
    attempt: Attempt,
    at: Time,
) -> Result<()> {
    let engine = bridge.engine;
    if backlog::hold_behind_others(engine, notice, attempt, at)? {
        if backlog::drainer(engine)?.is_none() {
            backlog::drain(bridge, HELPING_OUT)?;
        }
        return Ok(());
    }
    match post(bridge, notice, attempt) {
        Ok(()) => Ok(()),
        Err(failure) => backlog::hold(engine, notice, attempt, at, &failure),
    }
}

/// The channel, by id or name, that a notice goes to. A work item's keep their order there.
pub(super) fn destination<'a>(config: &'a Config, notice: &'a Notice) -> &'a str {
    render::detail(notice, "channel").unwrap_or(&config.channels.slack.channel)
}

/// One try.
pub(super) fn post(bridge: &Bridge, notice: &Notice, attempt: Attempt) -> Answer<()> {
    bridge.pulse.expect(LOCK_PATIENCE);
    let _posting = Lock::acquire(&bridge.engine.layout().lock("slack-post"), LOCK_PATIENCE)?;
    let channel = bridge.channel_id(destination(&bridge.config, notice))?;
    let message = render::notice(bridge.settings(), notice);
    let posted = match notice.work_item.parse::<Target>() {
        Err(_) => bridge.post_once(&channel, "", message, attempt)?,
        Ok(target) => {
            let thread = thread_for(bridge, &target, &channel, notice, attempt)?;
            let kind = notice.event_type.as_str();
            if OPENERS.contains(&kind) && !bridge.settings().subscribes(kind) {
                return Ok(());
            }
            let posted = bridge.post_once(&channel, &thread.thread, message, attempt)?;
            if !posted.is_reply() {
                // The root was deleted, so answers will come under this message.
                threads::bind(bridge, &target, (&channel, &posted.ts), "event")?;
            }
            posted
        }
    };
    crash_point("slack-posted");
    bridge.engine.emit(
        about(Event::info("channel.posted"), notice)
            .with("channel", channel)
            .with("message_ts", posted.ts),
    );
    Ok(())
}

pub(super) fn about(event: Event, notice: &Notice) -> Event {
    let work_item = Some(&notice.work_item).filter(|name| !name.is_empty());
    event.with("work_item", work_item).with("event_type", &notice.event_type)
}

/// A thread in a channel that is no longer the destination gives way to a new one.
fn thread_for(
    bridge: &Bridge,
    target: &Target,
    channel: &str,
    notice: &Notice,
    attempt: Attempt,
) -> Answer<Thread> {
    if let Some(thread) = threads::of(bridge.engine, target)?.filter(|t| t.channel == channel) {
        return Ok(thread);
    }
    let record = target.item().map(|item| bridge.engine.items().get(item));
    let title = record.transpose()?.map(|record| record.title);
    let head = render::root(target, &title.unwrap_or_default());
    let key = &format!("root:{}", attempt.key);
    let root = bridge.post_once(channel, "", head, Attempt { key, ..attempt })?;
    let is_start = OPENERS.contains(&notice.event_type.as_str());
    let origin = if is_start { "start" } else { "event" };
    Ok(threads::bind(bridge, target, (channel, &root.ts), origin)?)
}
