//! Which notices go to Slack, where to, and one try at putting one in its thread.

use std::time::Duration;

use super::adapter::Slack;
use super::failure::Failure;
use super::render;
use super::threads::{OpenedBy, bind};
use crate::config::Config;
use crate::model::{Event, Notice, Result, System, Target, Thread, crash_point};
use crate::ports::channel::{Attempt, Threads};
use crate::store::lock::Lock;

/// These open a thread even when nobody subscribes to them, so that there is one to reply in.
const OPENERS: [&str; 2] = ["session.started", "standing.started"];
/// `alerts.slack` subscribes to these.
const ALERTS: [&str; 2] = ["alert.raised", "alert.cleared"];
/// Long enough for another process to finish one post.
const LOCK_PATIENCE: Duration = Duration::from_secs(30);

pub(super) fn is_wanted(config: &Config, event_type: &str) -> bool {
    let slack = &config.channels.slack;
    slack.enabled
        && (slack.subscribes(event_type)
            || OPENERS.contains(&event_type)
            || (config.alerts.slack && is_alert(event_type)))
}

pub(super) fn is_alert(event_type: &str) -> bool {
    ALERTS.contains(&event_type)
}

/// The channel, by id or name, that a notice goes to. A work item's keep their order there.
pub(super) fn destination<'a>(config: &'a Config, notice: &'a Notice) -> &'a str {
    render::detail(notice, "channel").unwrap_or(&config.channels.slack.channel)
}

pub(super) fn try_post(
    slack: &Slack,
    threads: &dyn Threads,
    notice: &Notice,
    attempt: Attempt,
) -> Result<(), Failure> {
    slack.pulse.expect(LOCK_PATIENCE);
    let _posting = Lock::acquire(&slack.store().layout().lock("slack-post"), LOCK_PATIENCE)?;
    let channel = slack.channel_id(destination(&slack.config, notice))?;
    let message = render::notice(slack.settings(), notice);
    let posted = match notice.work_item.parse::<Target>() {
        Err(_) => slack.post_once(&channel, "", message, attempt)?,
        Ok(target) => {
            let thread = thread_for(slack, threads, &target, &channel, notice, attempt)?;
            let kind = notice.event_type.as_str();
            if OPENERS.contains(&kind) && !slack.settings().subscribes(kind) {
                return Ok(());
            }
            let posted = slack.post_once(&channel, &thread.root, message, attempt)?;
            if !posted.is_reply() {
                // The root was deleted, so answers will come under this message.
                bind(slack, threads, &target, (&channel, &posted.ts), OpenedBy::Event)?;
            }
            posted
        }
    };
    crash_point("slack-posted");
    slack.store().emit(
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
    slack: &Slack,
    threads: &dyn Threads,
    target: &Target,
    channel: &str,
    notice: &Notice,
    attempt: Attempt,
) -> Result<Thread, Failure> {
    if let Some(thread) = threads.thread(System::Slack, target)?.filter(|t| t.channel == channel) {
        return Ok(thread);
    }
    let title = target.item().map(|item| threads.title(item)).transpose()?;
    let head = render::root(target, &title.unwrap_or_default());
    let key = &format!("root:{}", attempt.key);
    let root = slack.post_once(channel, "", head, Attempt { key, ..attempt })?;
    let is_start = OPENERS.contains(&notice.event_type.as_str());
    let opened_by = if is_start { OpenedBy::Start } else { OpenedBy::Event };
    Ok(bind(slack, threads, target, (channel, &root.ts), opened_by)?)
}
