//! How the sender of a message, a press or a command is reached.

use std::time::Duration;

use crate::adapters::slack::blocks::Post;
use crate::adapters::slack::format::{escape, unescape};
use crate::adapters::slack::queue::Received;
use crate::adapters::slack::wire::Incoming;
use crate::adapters::slack::{Failure, Slack};
use crate::model::{Time, text};

/// Slack shows an ephemeral message only to someone who is there, and keeps it nowhere. After this
/// long the sender may have left, so they get a direct message.
const PRESENT: Duration = Duration::from_secs(600);

pub struct Sender<'a> {
    pub slack: &'a Slack,
    pub received: &'a Received,
}

impl Sender<'_> {
    /// Answers in `mrkdwn`, for their eyes only.
    pub fn answer(&self, text: &str) -> Result<(), Failure> {
        self.tell(text, &self.with_their_words(text))
    }

    /// The same for news that comes later, and so must say what it is about.
    pub fn follow_up(&self, text: &str) -> Result<(), Failure> {
        let text = self.with_their_words(text);
        self.tell(&text, &text)
    }

    pub fn react(&self, emoji: &str) -> Result<(), Failure> {
        let is_on = self.slack.settings().reactions.enabled && !emoji.is_empty();
        match &self.received.incoming {
            Incoming::Message(message) if is_on => {
                self.slack.client.react(&message.channel, &message.ts, emoji.trim_matches(':'))
            }
            _ => Ok(()),
        }
    }

    fn tell(&self, on_the_spot: &str, direct: &str) -> Result<(), Failure> {
        if Time::now().since(self.received.at()) < PRESENT {
            match self.whisper(on_the_spot) {
                // The app is not in that channel, or the command's address is used up.
                Err(failure) if !failure.is_passing() => {}
                outcome => return outcome,
            }
        }
        self.slack.client.post(self.received.member(), "", &Post::plain(direct)).map(drop)
    }

    fn whisper(&self, text: &str) -> Result<(), Failure> {
        let client = &self.slack.client;
        let message = match &self.received.incoming {
            Incoming::Slash(slash) => return client.respond(&slash.response_url, text),
            Incoming::Message(message) => message,
            Incoming::Press(press) => &press.message,
            Incoming::Edit(edit) => &edit.before,
        };
        // Slack shows it in a thread only if the thread already has replies.
        let thread = if message.is_reply() { message.root() } else { "" };
        client.post_ephemeral(&message.channel, thread, self.received.member(), text)
    }

    fn with_their_words(&self, news: &str) -> String {
        let words = match &self.received.incoming {
            Incoming::Message(message) => message.text.clone(),
            Incoming::Edit(edit) => edit.before.text.clone(),
            Incoming::Press(press) => escape(&press.value),
            Incoming::Slash(slash) => format!("{} {}", slash.command, slash.text),
        };
        let words = escape(&text::one_line(&unescape(&words, |_| None), 80));
        format!("> {words}\n{news}")
    }
}
