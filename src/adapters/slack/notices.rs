//! Which notices go to Slack, where to, and one try at putting one in its thread.

use std::time::Duration;

use super::adapter::Slack;
use super::failure::Failure;
use super::render;
use super::threads::{OpenedBy, bind};
use super::wire::time_of;
use crate::config::Config;
use crate::model::{Event, Notice, Result, System, Target, Thread, crash_point};
use crate::ports::channel::{Attempt, Threads};
use crate::store::lock::Lock;

/// These open a thread even when nobody subscribes to them, so that there is one to reply in.
const OPENERS: [&str; 2] = ["session.started", "standing.started"];
/// `alerts.slack` subscribes to these.
const ALERTS: [&str; 2] = ["alert.raised", "alert.cleared"];
const POSTING: &str = "slack-post";
/// Long enough for another process to finish one post.
const LOCK_PATIENCE: Duration = Duration::from_secs(30);

pub(super) fn is_wanted(config: &Config, event_type: &str) -> bool {
    let slack = &config.channels.slack;
    slack.enabled
        && (slack.subscribes(event_type)
            || OPENERS.contains(&event_type)
            || event_type == render::STANDING_REPLY
            || event_type == Notice::STANDING_PERMISSION
            || event_type == Notice::REPORT
            || (event_type == Notice::PERMISSION && slack.subscribes(render::QUESTION))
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
    let _posting = Lock::acquire(&slack.store().layout().lock(POSTING), LOCK_PATIENCE)?;
    let channel = slack.channel_id(destination(&slack.config, notice))?;
    let target = notice.work_item.parse::<Target>().ok();
    let mut root = String::new();
    if let Some(target) = &target {
        root = thread_for(slack, threads, target, &channel, notice, attempt)?.root;
        let kind = notice.event_type.as_str();
        if OPENERS.contains(&kind) && !slack.settings().subscribes(kind) {
            return Ok(());
        }
    }
    let messages = render::notice(slack.settings(), notice);
    // A try that was refused outright may have posted the parts before that one.
    let may_be_posted = attempt.may_be_posted || messages.len() > 1;
    for (index, message) in messages.into_iter().enumerate() {
        let numbered = format!("{}:{index}", attempt.key);
        let key = if index == 0 { attempt.key } else { &numbered };
        let attempt = Attempt { key, may_be_posted, ..attempt };
        let posted = slack.post_once(&channel, &root, message, attempt)?;
        if let Some(target) = target.as_ref().filter(|_| !posted.is_reply()) {
            // The root was deleted, so answers will come under this message.
            root = bind(slack, threads, target, (&channel, &posted.ts), OpenedBy::Event)?.root;
        }
        crash_point("slack-posted");
        // Without its blocks it lacks the tool's input, and nobody has seen what it asks.
        let request = render::permission_request(notice).filter(|_| !posted.blocks.is_empty());
        if let (Some(target), Some(id), Some(at)) = (&target, request, time_of(&posted.ts)) {
            threads.note_request_posted(target, id, at)?;
        }
        let event = about(Event::info("channel.posted"), notice).with("channel", &channel);
        slack.store().emit(event.with("message_ts", posted.ts));
    }
    Ok(())
}

impl Slack {
    /// A quick answer can arrive before the post that it answers has been noted.
    pub fn await_post_under_way(&self) -> Result<()> {
        Lock::try_acquire(&self.store().layout().lock(POSTING), Duration::from_secs(5)).map(drop)
    }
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
