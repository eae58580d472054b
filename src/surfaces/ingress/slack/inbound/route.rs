//! Tells a reply, a mention, a press and a command apart, and hands each on.

use std::time::Duration;

use super::handler::{Handler, Outcome, Reason, UNAUTHORIZED};
use super::{kickoff, words};
use crate::adapters::slack::wire::{Edit, Incoming, Message, Press};
use crate::adapters::slack::{queue, render, threads};
use crate::model::{Result, System, Time};

/// A thread is in the mirror at once or, if its owner died on opening it, this long after its lease.
const MOVE_TIME: Duration = Duration::from_secs(30);
/// For a message that is old by the time that it is read, while the mirror may be catching up too.
const LOOKS_FOR_THREAD: u32 = 5;

impl Handler<'_> {
    pub(super) fn act(&self) -> Result<Outcome> {
        match &self.received.incoming {
            Incoming::Message(message) if message.bot_id.is_some() && !self.is_authorized() => {
                Ok(Outcome::Ignored)
            }
            Incoming::Message(message) if message.is_reply() => self.reply(message),
            Incoming::Message(message) => self.top_level(message),
            Incoming::Edit(edit) => self.edit(edit),
            Incoming::Press(press) => self.press(press),
            Incoming::Slash(_) if !self.is_authorized() => Ok(UNAUTHORIZED),
            Incoming::Slash(slash) => self.command(&self.plain(&slash.text), false),
        }
    }

    fn reply(&self, message: &Message) -> Result<Outcome> {
        // A reply needs no mention, so it must not wait for Slack to say who the bot is.
        let bot = self.slack.identity().unwrap_or_default().user_id;
        let Some(target) = threads::owner(self.engine, message)? else {
            return self.stray_reply(message, &bot);
        };
        if !self.may_talk_to(&target)? {
            return Ok(UNAUTHORIZED);
        }
        if message.bot_id.is_some() {
            return self.sent_by_app();
        }
        let addressed = words::after_mention(&message.text, &bot);
        let text = self.words_of(message, addressed.unwrap_or(&message.text))?;
        self.talk(&target, &text, addressed.is_some())
    }

    /// In a thread that no agent has. Whoever meant it for the-loop hears that it went nowhere.
    fn stray_reply(&self, message: &Message, bot: &str) -> Result<Outcome> {
        if let Some(outcome) = self.in_thread_elsewhere(message, bot)? {
            return Ok(outcome);
        }
        let is_meant = message.channel.starts_with('D')
            || message.parent_user_id.as_deref() == Some(bot)
            || words::mentions(&message.text, bot);
        let why = match self.is_authorized() {
            true if kickoff::has_draft(self.engine, message)? => {
                "Nobody got this: the issue is not open yet. Choose its repository, then say it again."
            }
            true if is_meant => {
                "Nobody got this: no agent listens in this thread. Reply in a work item's current \
                 thread, or use the slash command."
            }
            _ => return Ok(Outcome::Ignored),
        };
        self.refuse(Reason::Unmapped, why)
    }

    /// What comes of it if its thread, which nobody here has, is or may be another member's.
    fn in_thread_elsewhere(&self, message: &Message, bot: &str) -> Result<Option<Outcome>> {
        let (engine, received, cluster) = (self.engine, self.received, &self.slack.config.cluster);
        if !cluster.is_on() || kickoff::has_draft(engine, message)? {
            return Ok(None);
        }
        let home = engine.standing_home(System::Slack, &message.channel, message.root())?;
        if let Some((member, name)) = home.filter(|_| self.is_authorized()) {
            let why = format!(
                "Nobody got this: the standing session {name} runs on the member {member}, which \
                 does not read Slack now. Run `the-loop standing say {name}` there."
            );
            return self.refuse(Reason::Unmapped, &why).map(Some);
        }
        // An item's thread begins with a post of ours, or with the request that opened it.
        let may_be_ours = matches!(received.incoming, Incoming::Press(_))
            || message.parent_user_id.as_deref() == Some(bot)
            || queue::was_heard(engine, &message.head())?;
        let may_come = received.attempts < LOOKS_FOR_THREAD
            || Time::now().since(received.at()) < cluster.lease() + MOVE_TIME;
        Ok((may_be_ours && may_come).then_some(Outcome::Early))
    }

    fn top_level(&self, message: &Message) -> Result<Outcome> {
        let bot = self.slack.identity()?.user_id;
        let is_direct = message.channel.starts_with('D');
        let addressed = words::after_mention(&message.text, &bot);
        let Some(text) = addressed.or(is_direct.then_some(&message.text)) else {
            return match self.is_authorized() && words::mentions(&message.text, &bot) {
                true => self.refuse(
                    Reason::Unmapped,
                    "Nothing was done. If that was for me, begin with the mention.",
                ),
                false => Ok(Outcome::Ignored),
            };
        };
        if !self.is_authorized() {
            return Ok(UNAUTHORIZED);
        }
        if message.bot_id.is_some() {
            return self.sent_by_app();
        }
        if message.channel != self.slack.central_channel()? {
            let why =
                "I listen only in my own channel and my threads. The slash command works anywhere.";
            return self.refuse(Reason::Unmapped, why);
        }
        self.command(&self.words_of(message, text)?, true)
    }

    /// Any app that a member once allowed can post in their name, so it steers nothing.
    fn sent_by_app(&self) -> Result<Outcome> {
        let why = "Nothing was done: an app posted that in your name. Type it in Slack yourself.";
        self.refuse(Reason::SentByApp, why)
    }

    fn edit(&self, edit: &Edit) -> Result<Outcome> {
        let was_heard = queue::was_heard(self.engine, &edit.before)?;
        match was_heard && self.is_authorized() {
            true => self.refuse(
                Reason::Edited,
                "I read only the first version of that message. Send the change as a new one.",
            ),
            false => Ok(Outcome::Ignored),
        }
    }

    fn press(&self, press: &Press) -> Result<Outcome> {
        if press.action == render::PICK_REPOSITORY {
            return self.pick_repository(press);
        }
        if let Some(target) = threads::owner(self.engine, &press.message)? {
            return self.answer(&target, press);
        }
        match self.in_thread_elsewhere(&press.message, "")? {
            Some(outcome) => Ok(outcome),
            None if self.is_authorized() => {
                self.refuse(Reason::Unmapped, "This thread no longer belongs to a work item.")
            }
            None => Ok(UNAUTHORIZED),
        }
    }
}
