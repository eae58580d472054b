//! Posts at the pace that Slack allows, and only once however often it is tried.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::adapter::Slack;
use super::blocks::Post;
use super::failure::Failure;
use super::wire::{Message, ts_of};
use crate::model::{Result, Time};
use crate::ports::channel::Attempt;

const PACE: &str = "slack.pace";

/// Posts that may go out back to back, which Slack tolerates.
const BURST: u32 = 3;
/// The longest wait for a turn to post. A longer one counts as a refusal.
const LONGEST_WAIT: Duration = Duration::from_secs(6);
/// How far this machine's clock may be ahead of Slack's.
const CLOCK_SKEW: Duration = Duration::from_secs(600);
/// Slack's words for a message whose layout it will never take.
const BAD_LAYOUT: [&str; 4] =
    ["invalid_blocks", "invalid_blocks_format", "msg_blocks_too_long", "msg_too_long"];

/// When a channel may be posted to, in milliseconds. All processes share it.
#[derive(Default, Serialize, Deserialize)]
struct Pace {
    /// When the posts so far would be done if none had used the burst.
    busy_until: i64,
    /// From `Retry-After`.
    held_until: i64,
}

impl Slack {
    /// Posts, unless an earlier try turns out to have done so.
    pub fn post_once(
        &self,
        channel: &str,
        thread: &str,
        post: Post,
        attempt: Attempt,
    ) -> Result<Message, Failure> {
        if attempt.may_be_posted {
            match self.find(channel, thread, attempt.key, attempt.at) {
                Ok(Some(found)) => return Ok(found),
                Err(failure) if failure.is_passing() => return Err(failure),
                // Where the app may not read, a post twice is better than none.
                Ok(None) | Err(_) => {}
            }
        }
        self.post_paced(channel, thread, &post.with_receipt(attempt.key))
    }

    pub(super) fn post_paced(
        &self,
        channel: &str,
        thread: &str,
        post: &Post,
    ) -> Result<Message, Failure> {
        let mut outcome = self.post_in_turn(channel, thread, post);
        match &outcome {
            Err(failure) if failure.retry_after.is_some() => {
                outcome = self.post_in_turn(channel, thread, post);
            }
            Err(failure) if failure.is(&BAD_LAYOUT) => {
                outcome = self.post_in_turn(channel, thread, &Post::plain(&post.text));
            }
            _ => {}
        }
        outcome
    }

    fn post_in_turn(&self, channel: &str, thread: &str, post: &Post) -> Result<Message, Failure> {
        let interval = Duration::from_millis(self.settings().post_interval_millis);
        let pace: Pace = self.store().db().get(PACE, channel)?.unwrap_or_default();
        let now = Time::now();
        // The bound keeps a clock that was set back from holding posts up.
        let busy_until = Time::from_millis(pace.busy_until).min(now + interval * BURST);
        let turn = (busy_until - interval * (BURST - 1)).max(Time::from_millis(pace.held_until));
        let wait = turn.since(now);
        if wait > LONGEST_WAIT || (!wait.is_zero() && self.pulse.rest(&self.stop, wait)) {
            return Err(Failure::rate_limited(wait));
        }
        let busy_until = busy_until.max(Time::now()) + interval;
        self.set_pace(channel, busy_until, now)?;
        let outcome = self.client.post(channel, thread, post);
        if let Some(wait) = outcome.as_ref().err().and_then(|f| f.retry_after) {
            self.set_pace(channel, busy_until, Time::now() + wait)?;
        }
        outcome
    }

    fn set_pace(&self, channel: &str, busy_until: Time, held_until: Time) -> Result<()> {
        let pace = Pace { busy_until: busy_until.millis(), held_until: held_until.millis() };
        self.store().db().put(PACE, channel, &pace)
    }

    fn find(
        &self,
        channel: &str,
        thread: &str,
        key: &str,
        since: Time,
    ) -> Result<Option<Message>, Failure> {
        let oldest = ts_of(since - CLOCK_SKEW);
        let ours = |messages: Vec<Message>| messages.into_iter().find(|m| m.has_receipt(key));
        if !thread.is_empty() {
            return Ok(ours(self.client.replies(channel, thread, &oldest)?));
        }
        let mut cursor = String::new();
        loop {
            let page = self.client.history(channel, &oldest, &cursor)?;
            cursor = page.next_cursor().to_owned();
            let found = ours(page.messages);
            if found.is_some() || cursor.is_empty() {
                return Ok(found);
            }
        }
    }
}
