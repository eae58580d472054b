//! Turns what people say in Slack into activities, for those who may.
//!
//! Every effect is keyed by the message, so handling one again after a crash repeats nothing.

mod command;
mod kickoff;
pub mod queue;
mod receipts;
mod talk;
mod words;

use std::collections::HashSet;
use std::time::Duration;

use queue::Heard;
pub use receipts::settle;
use serde::Serialize;

use super::bridge::Bridge;
use super::{render, threads};
use crate::adapters::slack::format;
use crate::adapters::slack::wire::{Incoming, Message, Press};
use crate::config::Grant;
use crate::core::engine::Engine;
use crate::model::{Error, ErrorKind, Event, Result, System, Target, Time, crash_point};
use crate::store::lock::Lock;

const FIRST_RETRY: Duration = Duration::from_secs(2);
const LONGEST_RETRY: Duration = Duration::from_secs(60);

/// What became of the messages of one round.
#[derive(Debug, Default, Serialize)]
pub struct Counts {
    pub processed: u32,
    pub delivered: u32,
    pub created: u32,
    pub dropped: u32,
    /// Failed for now, and will be tried again.
    pub waiting: u32,
}

enum Outcome {
    /// It is in the inbox.
    Delivered,
    /// It opened an issue.
    Created,
    /// It asked for something that was done or answered on the spot.
    Answered,
    Dropped(&'static str),
    /// It was meant for someone else.
    Ignored,
}

/// One thing that was heard, and what is needed to act on it.
struct Turn<'a> {
    bridge: &'a Bridge<'a>,
    heard: &'a Heard,
}

/// Handles what waits and shows what became of it, unless another thread or process is at it.
pub fn sweep(bridge: &Bridge) -> Result<Counts> {
    let counts = handle(bridge, Duration::ZERO)?;
    settle(bridge)?;
    Ok(counts)
}

/// Handles what is due, oldest first. A failure holds up only its own thread.
pub fn handle(bridge: &Bridge, lock_patience: Duration) -> Result<Counts> {
    let (engine, mut counts) = (bridge.engine, Counts::default());
    if queue::waiting(engine)?.is_empty() {
        return Ok(counts);
    }
    bridge.pulse.expect(lock_patience);
    let lock = Lock::try_acquire(&engine.layout().lock("slack-inbound"), lock_patience)?;
    let Some(_handling) = lock else {
        return Ok(counts);
    };
    let mut held_up = HashSet::new();
    for mut heard in queue::waiting(engine)? {
        let thread = heard.message().map(|m| format!("{}:{}", m.channel, m.root()));
        let thread = thread.unwrap_or_else(|| heard.key());
        let is_due = heard.due_at <= Time::now() && !held_up.contains(&thread);
        if !is_due || bridge.stop.is_requested() || !attempt(bridge, &mut heard, &mut counts)? {
            counts.waiting += 1;
            held_up.insert(thread);
        }
    }
    Ok(counts)
}

pub fn prune(engine: &Engine) -> Result<()> {
    queue::prune(engine)?;
    kickoff::prune(engine)
}

/// Says whether it is finished with.
fn attempt(bridge: &Bridge, heard: &mut Heard, counts: &mut Counts) -> Result<bool> {
    let (engine, key) = (bridge.engine, heard.key());
    if queue::is_handled(engine, &key)? {
        return queue::remove(engine, heard).map(|()| true);
    }
    heard.attempts = heard.attempts.saturating_add(1);
    queue::save(engine, heard)?;
    let turn = Turn { bridge, heard };
    let outcome = match turn.act() {
        Ok(outcome) => outcome,
        Err(error) if is_final(&error) => turn.refuse("refused", &error.message)?,
        Err(error) => return postpone(engine, heard, &error).map(|()| false),
    };
    crash_point("slack-applied");
    match outcome {
        Outcome::Ignored => return queue::remove(engine, heard).map(|()| true),
        Outcome::Delivered => counts.delivered += 1,
        Outcome::Created => counts.created += 1,
        Outcome::Answered => {}
        Outcome::Dropped(reason) => {
            counts.dropped += 1;
            engine.emit(turn.about(Event::warning("channel.dropped").with("reason", reason)));
        }
    }
    counts.processed += 1;
    queue::mark_handled(engine, &key)?;
    queue::remove(engine, heard).map(|()| true)
}

fn is_final(error: &Error) -> bool {
    use ErrorKind::{Invalid, NotFound, Refused};
    matches!(error.kind, Invalid | NotFound | Refused)
}

fn postpone(engine: &Engine, heard: &mut Heard, error: &Error) -> Result<()> {
    if heard.error != error.message {
        let failed = Event::warning("channel.inbound_failed").because(error);
        engine.emit(failed.with("delivery_id", heard.key()));
    }
    let wait = FIRST_RETRY * 2u32.pow(heard.attempts.min(10) - 1);
    heard.due_at = Time::now() + wait.min(LONGEST_RETRY);
    heard.error.clone_from(&error.message);
    queue::save(engine, heard)
}

impl Turn<'_> {
    fn act(&self) -> Result<Outcome> {
        match &self.heard.incoming {
            Incoming::Message(message) if message.is_reply() => self.reply(message),
            Incoming::Message(message) => self.top_level(message),
            Incoming::Press(press) => self.press(press),
            Incoming::Slash(_) if !self.is_authorized() => Ok(Self::UNAUTHORIZED),
            Incoming::Slash(slash) => self.command(&self.plain(&slash.text), false),
        }
    }

    /// A stranger gets no answer, which would only tell them that something listens.
    const UNAUTHORIZED: Outcome = Outcome::Dropped("unauthorized-actor");

    fn reply(&self, message: &Message) -> Result<Outcome> {
        let Some(target) = self.thread_owner(message)? else {
            return Ok(Outcome::Ignored);
        };
        // A reply needs no mention, so it must not wait for Slack to say who the bot is.
        let bot = self.bridge.identity().unwrap_or_default().user_id;
        let addressed = words::after_mention(&message.text, &bot);
        let mut text = self.plain(addressed.unwrap_or(&message.text));
        if message.subtype.as_deref() == Some("file_share") {
            text.push_str("\n\n(A file was attached in Slack. Files are not relayed.)");
        }
        self.talk(&target, text.trim(), addressed.is_some())
    }

    fn top_level(&self, message: &Message) -> Result<Outcome> {
        let bot = self.bridge.identity()?.user_id;
        let is_direct = message.channel.starts_with('D');
        let addressed = words::after_mention(&message.text, &bot);
        let Some(text) = addressed.or(is_direct.then_some(&message.text)) else {
            return Ok(Outcome::Ignored);
        };
        if !self.is_authorized() {
            return Ok(Self::UNAUTHORIZED);
        }
        if message.channel != self.bridge.central_channel()? {
            let why =
                "I listen only in my own channel and my threads. The slash command works anywhere.";
            return self.refuse("unmapped", why);
        }
        self.command(&self.plain(text), true)
    }

    fn press(&self, press: &Press) -> Result<Outcome> {
        if press.action == render::PICK_REPOSITORY {
            return self.pick_repository(press);
        }
        match self.thread_owner(&press.message)? {
            Some(target) => self.answer(&target, press),
            None if self.is_authorized() => {
                self.refuse("unmapped", "This thread no longer belongs to a work item.")
            }
            None => Ok(Self::UNAUTHORIZED),
        }
    }

    fn thread_owner(&self, message: &Message) -> Result<Option<Target>> {
        threads::owner(self.bridge.engine, &message.channel, message.root())
    }

    fn is_authorized(&self) -> bool {
        let config = &self.bridge.config;
        config.user(&System::Slack.person(self.heard.member())).is_some()
    }

    fn name_of(&self, member: &str) -> Option<String> {
        let person = self.bridge.config.user(&System::Slack.person(member))?;
        person.name.clone().or_else(|| person.github.clone())
    }

    fn speaker(&self) -> String {
        let member = self.heard.member();
        self.name_of(member).unwrap_or_else(|| member.to_owned())
    }

    fn plain(&self, text: &str) -> String {
        format::unescape(text, |member| self.name_of(member))
    }

    /// `Some` is the refusal to return.
    fn lacks(&self, grant: Grant) -> Result<Option<Outcome>> {
        if self.bridge.settings().grants(grant) {
            return Ok(None);
        }
        let name = grant.name();
        let why = format!("Nothing was done: channels.slack.publish does not grant {name}.");
        self.refuse("unpublishable-event", &why).map(Some)
    }

    /// Tells the sender why nothing happened.
    fn refuse(&self, reason: &'static str, why: &str) -> Result<Outcome> {
        receipts::refused(self.bridge.engine, self.heard, &format::escape(why))?;
        Ok(Outcome::Dropped(reason))
    }

    /// Answers in `mrkdwn`, for the sender's eyes only.
    fn tell(&self, text: &str) -> Result<Outcome> {
        receipts::answered(self.bridge.engine, self.heard, text)?;
        Ok(Outcome::Answered)
    }

    fn about(&self, event: Event) -> Event {
        event.with("actor", self.heard.member()).with("delivery_id", self.heard.key())
    }
}
