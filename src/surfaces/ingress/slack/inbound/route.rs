//! Tells a reply, a mention, a press and a command apart, and hands each on.

use super::handler::{Handler, Outcome, Reason, UNAUTHORIZED};
use super::words;
use crate::adapters::slack::wire::{Incoming, Message, Press};
use crate::adapters::slack::{render, threads};
use crate::model::Result;

impl Handler<'_> {
    pub(super) fn act(&self) -> Result<Outcome> {
        match &self.received.incoming {
            Incoming::Message(message) if message.is_reply() => self.reply(message),
            Incoming::Message(message) => self.top_level(message),
            Incoming::Press(press) => self.press(press),
            Incoming::Slash(_) if !self.is_authorized() => Ok(UNAUTHORIZED),
            Incoming::Slash(slash) => self.command(&self.plain(&slash.text), false),
        }
    }

    fn reply(&self, message: &Message) -> Result<Outcome> {
        let Some(target) = threads::owner(self.engine, message)? else {
            return Ok(Outcome::Ignored);
        };
        // A reply needs no mention, so it must not wait for Slack to say who the bot is.
        let bot = self.slack.identity().unwrap_or_default().user_id;
        let addressed = words::after_mention(&message.text, &bot);
        let mut text = self.plain(addressed.unwrap_or(&message.text));
        if message.subtype.as_deref() == Some("file_share") {
            text.push_str("\n\n(A file was attached in Slack. Files are not relayed.)");
        }
        self.talk(&target, text.trim(), addressed.is_some())
    }

    fn top_level(&self, message: &Message) -> Result<Outcome> {
        let bot = self.slack.identity()?.user_id;
        let is_direct = message.channel.starts_with('D');
        let addressed = words::after_mention(&message.text, &bot);
        let Some(text) = addressed.or(is_direct.then_some(&message.text)) else {
            return Ok(Outcome::Ignored);
        };
        if !self.is_authorized() {
            return Ok(UNAUTHORIZED);
        }
        if message.channel != self.slack.central_channel()? {
            let why =
                "I listen only in my own channel and my threads. The slash command works anywhere.";
            return self.refuse(Reason::Unmapped, why);
        }
        self.command(&self.plain(text), true)
    }

    fn press(&self, press: &Press) -> Result<Outcome> {
        if press.action == render::PICK_REPOSITORY {
            return self.pick_repository(press);
        }
        match threads::owner(self.engine, &press.message)? {
            Some(target) => self.answer(&target, press),
            None if self.is_authorized() => {
                self.refuse(Reason::Unmapped, "This thread no longer belongs to a work item.")
            }
            None => Ok(UNAUTHORIZED),
        }
    }
}
