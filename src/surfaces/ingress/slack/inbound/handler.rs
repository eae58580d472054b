//! One thing that came in, who sent it, and how to answer them.

use serde::Serialize;

use super::receipts;
use crate::adapters::slack::queue::Received;
use crate::adapters::slack::wire::Message;
use crate::adapters::slack::{Slack, content, format};
use crate::config::Grant;
use crate::core::engine::Engine;
use crate::model::{Error, ErrorKind, Event, Person, Result, System, Target};

pub struct Handler<'a> {
    pub engine: &'a Engine,
    pub slack: &'a Slack,
    pub received: &'a Received,
}

pub enum Outcome {
    /// It is in the inbox.
    Delivered,
    /// It opened an issue.
    Created,
    /// It asked for something that was done or answered on the spot.
    Answered,
    Dropped(Reason),
    /// It was meant for someone else.
    Ignored,
    /// Its thread may be another member's, of which the mirror has not heard yet.
    Early,
}

/// Why something was dropped: the `reason` of `channel.dropped`.
#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Reason {
    /// The sender is a stranger.
    UnauthorizedActor,
    /// The sender may talk, but not do this.
    UnauthorizedAct,
    /// `channels.slack.publish` does not grant it.
    #[serde(rename = "unpublishable-event")]
    NotGranted,
    /// It was said outside the central channel and the threads.
    Unmapped,
    /// An app posted it in a member's name.
    SentByApp,
    /// It changed a message that had already taken effect.
    Edited,
    /// It shows nothing that can be read as text.
    Empty,
    StaleButton,
    Duplicate,
    NotRunning,
    Refused,
    Failed,
}

/// A stranger gets no answer, which would only tell them that something listens.
pub const UNAUTHORIZED: Outcome = Outcome::Dropped(Reason::UnauthorizedActor);

/// Whether another try would end the same way.
pub fn is_final(error: &Error) -> bool {
    use ErrorKind::{Invalid, NotFound, Refused};
    matches!(error.kind, Invalid | NotFound | Refused)
}

impl Handler<'_> {
    pub fn sender(&self) -> Person {
        System::Slack.person(self.received.member())
    }

    pub fn keywords(&self) -> Vec<(String, String)> {
        self.slack.config.keywords()
    }

    /// Whether an earlier try may have done part of it. In a cluster, that may have been another
    /// member's.
    pub fn may_be_begun(&self) -> bool {
        self.received.attempts > 1 || self.slack.config.cluster.is_on()
    }

    /// Whether what is said to the target goes by way of the cluster.
    pub fn is_relayed(&self, target: &Target) -> bool {
        self.slack.config.cluster.is_on() && target.item().is_some()
    }

    pub fn is_authorized(&self) -> bool {
        self.slack.config.authorizes(&self.sender())
    }

    fn name_of(&self, member: &str) -> Option<String> {
        let person = self.slack.config.user(&System::Slack.person(member))?;
        person.name.clone().or_else(|| person.github.clone())
    }

    pub fn sender_name(&self) -> String {
        let member = self.received.member();
        self.name_of(member).unwrap_or_else(|| member.to_owned())
    }

    pub fn plain(&self, text: &str) -> String {
        format::unescape(text, |member| self.name_of(member))
    }

    /// All that the message shows, of which `typed` is the text. Its sender hears what is left out.
    pub fn words_of(&self, message: &Message, typed: &str) -> Result<String> {
        let is_retry = self.received.is_told_to_wait;
        if let Some(files) = content::file_names(message).filter(|_| !is_retry) {
            let note = format!("I can't pass on files ({files}). Paste what matters as text.");
            receipts::note(self.engine, self.received, &format::escape(&note))?;
        }
        Ok(content::markdown(message, typed, |member| self.name_of(member)))
    }

    /// `Some` is the refusal to return.
    pub fn lacks(&self, grant: Grant) -> Result<Option<Outcome>> {
        if self.slack.settings().grants(grant) {
            return Ok(None);
        }
        let name = grant.name();
        let why = format!("Nothing was done: channels.slack.publish does not grant {name}.");
        self.refuse(Reason::NotGranted, &why).map(Some)
    }

    /// Tells the sender why nothing happened.
    pub fn refuse(&self, reason: Reason, why: &str) -> Result<Outcome> {
        receipts::refused(self.engine, self.received, &format::escape(why))?;
        Ok(Outcome::Dropped(reason))
    }

    /// Answers in `mrkdwn`, for the sender's eyes only.
    pub fn tell(&self, text: &str) -> Result<Outcome> {
        receipts::answered(self.engine, self.received, text)?;
        Ok(Outcome::Answered)
    }

    pub fn about(&self, event: Event) -> Event {
        event.with("actor", self.received.member()).with("delivery_id", self.received.key())
    }
}
