//! Slack as the operations here use it: names resolved, posts paced, and posted once.

use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::adapters::slack::blocks::Post;
use crate::adapters::slack::wire::{Message, ts_of};
use crate::adapters::slack::{Answer, Client, Failure, Identity, is_conversation_id};
use crate::config::{self, Config};
use crate::core::engine::Engine;
use crate::model::{Error, Pulse, Result, Stop, Time};

const IDENTITIES: &str = "slack.identities";
const CHANNEL_IDS: &str = "slack.channel-ids";
const PACE: &str = "slack.pace";

/// Posts that may go out back to back, which Slack tolerates.
const BURST: u32 = 3;
/// The longest wait for a turn to post. A longer one counts as a refusal.
const LONGEST_TURN: Duration = Duration::from_secs(6);
/// How far this machine's clock may be ahead of Slack's.
const CLOCK_SKEW: Duration = Duration::from_secs(600);
/// Slack's words for a message whose layout it will never take.
const BAD_LAYOUT: [&str; 4] =
    ["invalid_blocks", "invalid_blocks_format", "msg_blocks_too_long", "msg_too_long"];

/// Holds the config as it was when made, so make one for each piece of work.
pub struct Bridge<'a> {
    pub engine: &'a Engine,
    pub config: Arc<Config>,
    pub slack: Client,
    pub stop: Stop,
    pub pulse: Pulse,
}

/// Identifies a post across its tries.
#[derive(Clone, Copy)]
pub struct Attempt<'a> {
    pub key: &'a str,
    /// Set if a try at or after this time may have posted it.
    pub unsure_since: Option<Time>,
}

/// When a channel may be posted to, in milliseconds. All processes share it.
#[derive(Default, Serialize, Deserialize)]
struct Pace {
    /// When the posts so far would be done if none had used the burst.
    busy_until: i64,
    /// From `Retry-After`.
    held_until: i64,
}

impl<'a> Bridge<'a> {
    pub fn new(engine: &'a Engine, stop: &Stop, pulse: &Pulse) -> Self {
        let config = engine.config();
        Self {
            slack: Client::new(config.clone(), stop, pulse),
            stop: stop.clone(),
            pulse: pulse.clone(),
            config,
            engine,
        }
    }

    /// For a command, which no runner stops or watches.
    pub fn unwatched(engine: &'a Engine) -> Self {
        Self::new(engine, &Stop::default(), &Pulse::default())
    }

    pub fn settings(&self) -> &config::Slack {
        &self.config.channels.slack
    }

    /// Asks Slack once for each token.
    pub fn identity(&self) -> Answer<Identity> {
        let key = self.slack.fingerprint(&self.settings().bot_token_env);
        if let Some(known) = self.engine.db().get(IDENTITIES, &key)? {
            return Ok(known);
        }
        let identity = self.slack.identity()?;
        self.engine.db().put(IDENTITIES, &key, &identity)?;
        Ok(identity)
    }

    /// The id of a channel given by id or name. A name is looked up once for each token, so
    /// renaming the channel breaks nothing.
    pub fn channel_id(&self, channel: &str) -> Answer<String> {
        let channel = channel.trim().trim_start_matches('#');
        if channel.is_empty() {
            return Err(Error::config("slack: channels.slack.channel is not set").into());
        }
        if is_conversation_id(channel) {
            return Ok(channel.to_owned());
        }
        let token = self.slack.fingerprint(&self.settings().bot_token_env);
        let key = format!("{token}:{channel}");
        if let Some(known) = self.engine.db().get(CHANNEL_IDS, &key)? {
            return Ok(known);
        }
        let id = self.slack.patient(LONGEST_TURN).find_channel(channel)?;
        self.engine.db().put(CHANNEL_IDS, &key, &id)?;
        Ok(id)
    }

    pub fn central_channel(&self) -> Answer<String> {
        self.channel_id(&self.settings().channel)
    }

    /// Posts, unless an earlier try turns out to have done so.
    pub fn post_once(
        &self,
        channel: &str,
        thread: &str,
        post: Post,
        attempt: Attempt,
    ) -> Answer<Message> {
        if let Some(since) = attempt.unsure_since {
            match self.find(channel, thread, attempt.key, since) {
                Ok(Some(found)) => return Ok(found),
                Err(failure) if failure.is_passing() => return Err(failure),
                // Where the app may not read, a post twice is better than none.
                Ok(None) | Err(_) => {}
            }
        }
        self.post(channel, thread, &post.with_receipt(attempt.key))
    }

    /// Posts at the channel's pace.
    pub fn post(&self, channel: &str, thread: &str, post: &Post) -> Answer<Message> {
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

    fn post_in_turn(&self, channel: &str, thread: &str, post: &Post) -> Answer<Message> {
        let interval = Duration::from_millis(self.settings().post_interval_millis);
        let pace: Pace = self.engine.db().get(PACE, channel)?.unwrap_or_default();
        let now = Time::now();
        // The bound keeps a clock that was set back from holding posts up.
        let busy_until = Time::from_millis(pace.busy_until).min(now + interval * BURST);
        let turn = (busy_until - interval * (BURST - 1)).max(Time::from_millis(pace.held_until));
        let wait = turn.since(now);
        if wait > LONGEST_TURN || (!wait.is_zero() && self.pulse.rest(&self.stop, wait)) {
            return Err(Failure::rate_limited(wait));
        }
        let busy_until = busy_until.max(Time::now()) + interval;
        self.set_pace(channel, busy_until, now)?;
        let outcome = self.slack.post(channel, thread, post);
        if let Some(wait) = outcome.as_ref().err().and_then(|f| f.retry_after) {
            self.set_pace(channel, busy_until, Time::now() + wait)?;
        }
        outcome
    }

    fn set_pace(&self, channel: &str, busy_until: Time, held_until: Time) -> Result<()> {
        let pace = Pace { busy_until: busy_until.millis(), held_until: held_until.millis() };
        self.engine.db().put(PACE, channel, &pace)
    }

    fn find(&self, channel: &str, thread: &str, key: &str, since: Time) -> Answer<Option<Message>> {
        let oldest = ts_of(since - CLOCK_SKEW);
        let candidates = match thread {
            "" => self.slack.history(channel, &oldest, "")?.messages,
            _ => self.slack.replies(channel, thread, &oldest)?,
        };
        Ok(candidates.into_iter().find(|found| found.has_receipt(key)))
    }
}
