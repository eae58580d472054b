//! Something that happened, in the one shape that every ingress hands to the inbox.
//!
//! These types are stored in the inbox as JSON: a new field needs a default.

use std::collections::BTreeMap;
use std::ops::Range;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::keyword::Command;
use super::{Check, CheckKind, CommentId, ItemRef, Person, Subject, Target, Time, nonce};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Activity {
    /// The thing's own identity, the same by whichever route it came. The inbox takes a key once.
    pub key: String,
    /// Where it happened. For a pull request that is the pull request, not its work item.
    pub target: Target,
    pub origin: Origin,
    /// The route's own name for this delivery, for the event log.
    pub delivery_id: String,
    /// `None` for a machine, and for an account that is gone.
    pub actor: Option<Person>,
    /// When it happened, by the clock of the service where it did.
    pub at: Time,
    /// The issue or pull request as the ingress saw it, if it did.
    pub subject: Option<Subject>,
    pub kind: Kind,
    /// In a cluster: what the lane's owner posts on the ticket for something said in a chat.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub copy: Option<String>,
}

impl Activity {
    /// Something from this machine, now, under a key of its own.
    pub fn local(target: impl Into<Target>, origin: Origin, kind: Kind) -> Self {
        Self::keyed(format!("local:{}", nonce()), target, origin, kind)
    }

    /// Like [`Self::local`], under a key that makes a repeat harmless.
    pub fn keyed(key: String, target: impl Into<Target>, origin: Origin, kind: Kind) -> Self {
        Self::at(Time::now(), key, target, origin, kind)
    }

    pub fn at(
        at: Time,
        key: String,
        target: impl Into<Target>,
        origin: Origin,
        kind: Kind,
    ) -> Self {
        Self {
            delivery_id: key.clone(),
            key,
            target: target.into(),
            origin,
            actor: None,
            at,
            subject: None,
            kind,
            copy: None,
        }
    }

    pub fn by(mut self, actor: Person) -> Self {
        self.actor = Some(actor);
        self
    }

    /// The actor's id on their own system, as events and records show it.
    pub fn actor_id(&self) -> Option<&str> {
        self.actor.as_ref().map(|actor| actor.id.as_str())
    }

    /// The words that a person wrote, if this carries any.
    pub fn body(&self) -> Option<&str> {
        match &self.kind {
            Kind::Comment(Comment { body, .. })
            | Kind::Review(Review { body, .. })
            | Kind::Message { text: body, .. } => Some(body),
            _ => None,
        }
    }

    /// The route that it came by, or for a channel that channel's name.
    pub fn source(&self) -> &'static str {
        match self.origin {
            Origin::Poll => "poll",
            Origin::Webhook => "webhook",
            Origin::Chat => self.actor.as_ref().map_or("chat", |actor| actor.system.name()),
            Origin::Operator => "cli",
            Origin::Internal => "the-loop",
        }
    }

    /// What the record of a command notes of the activity that gave it.
    pub fn cause(&self) -> &str {
        self.url().filter(|url| !url.is_empty()).unwrap_or(&self.key)
    }

    pub fn moment(&self) -> Moment {
        let sequence = match &self.kind {
            Kind::Comment(comment) => comment.id.sequence(),
            _ => None,
        };
        Moment { sequence, ..self.at.into() }
    }

    /// Whether it is a comment with one of these ids.
    pub fn is_among(&self, ids: &Range<u64>) -> bool {
        self.moment().sequence.is_some_and(|id| ids.contains(&id))
    }

    pub fn is_edited(&self) -> bool {
        matches!(&self.kind, Kind::Comment(comment) if comment.edited)
    }

    /// Whether it tells how the item stands now, so that its age says nothing of a replay.
    pub fn is_standing_fact(&self) -> bool {
        self.origin == Origin::Poll && matches!(self.kind, Kind::Labeled(_))
    }

    /// False too if the ingress did not see the item.
    pub fn is_on_pull_request(&self) -> bool {
        self.subject.as_ref().is_some_and(|subject| subject.is_pull_request)
    }

    pub fn url(&self) -> Option<&str> {
        match &self.kind {
            Kind::Comment(Comment { url, .. })
            | Kind::Review(Review { url, .. })
            | Kind::Check(Check { url, .. }) => Some(url),
            _ => None,
        }
    }

    /// GitHub's name for this kind of event and its action, or ours where it has none.
    pub fn event_name(&self) -> (&'static str, &'static str) {
        let item = if self.is_on_pull_request() { "pull_request" } else { "issues" };
        match &self.kind {
            Kind::Comment(_) => ("issue_comment", "created"),
            Kind::Review(_) => ("pull_request_review", "submitted"),
            Kind::Opened => (item, "opened"),
            Kind::Labeled(_) => (item, "labeled"),
            Kind::Unlabeled => (item, "unlabeled"),
            Kind::Dependencies { .. } => ("issue_dependencies", ""),
            Kind::Edited => (item, "edited"),
            Kind::Closed { .. } => (item, "closed"),
            Kind::Departed(departure) => (item, departure.name()),
            Kind::Reopened => (item, "reopened"),
            Kind::PullChanged => ("pull_request", "synchronize"),
            Kind::Dequeued => (item, "dequeued"),
            Kind::Check(check) if check.kind == CheckKind::Status => ("status", ""),
            Kind::Check(_) => ("check_run", "completed"),
            Kind::Message { .. } => ("message", ""),
            Kind::Command(_) => ("command", ""),
            Kind::Instruction { .. } => ("instruction", ""),
            Kind::ThreadOpened { .. } => ("thread", "opened"),
        }
    }
}

/// When something was written, as closely as its service tells.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Moment {
    pub second: i64,
    /// Orders the comments of one second.
    pub sequence: Option<u64>,
}

impl Moment {
    /// Whether it is known to be the earlier one.
    pub fn precedes(self, other: Self) -> bool {
        match self.sequence.zip(other.sequence) {
            Some((own, theirs)) if self.second == other.second => own < theirs,
            _ => self.second < other.second,
        }
    }
}

impl From<Time> for Moment {
    fn from(time: Time) -> Self {
        Self { second: time.seconds(), sequence: None }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Origin {
    Poll,
    Webhook,
    /// A channel, such as Slack.
    #[serde(alias = "slack")]
    Chat,
    /// The operator, through the CLI, the API or MCP.
    Operator,
    /// the-loop itself.
    Internal,
}

impl Origin {
    pub fn is_tracker(self) -> bool {
        matches!(self, Self::Poll | Self::Webhook)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "kebab-case", rename_all_fields = "camelCase")]
pub enum Kind {
    /// A newly created comment. Edits and deletions are not activities.
    Comment(Comment),
    /// A submitted review. Its inline comments arrive under its key, never their own.
    Review(Review),
    Opened,
    /// A label was added, or the poller first saw the item with its labels.
    Labeled(Labelling),
    /// A label was removed, or the priority changed.
    Unlabeled,
    /// Who waits for whom may have changed: a blocker was added or removed, there is news of one,
    /// or a pull request is no longer a draft.
    Dependencies {
        is_second_look: bool,
    },
    /// The item's title or body changed; `subject` has the new text.
    Edited,
    Closed {
        merged: bool,
    },
    Reopened,
    /// Something about a pull request is no longer as it was: its head, a check, a review.
    PullChanged,
    /// The pull request has left the merge queue, perhaps unmerged.
    Dequeued,
    /// The issue is no longer in its repository.
    Departed(Departure),
    /// A check finished, well or badly. The target is the pull request or, failing one, the
    /// issue that the branch names.
    Check(Check),
    /// Words for the agent from Slack or the operator. They are never read as a command.
    Message {
        text: String,
        answers_gate: bool,
        /// Whether the ticket gets a copy once the agent has them.
        #[serde(default)]
        is_copied: bool,
    },
    /// A control word from Slack or the operator.
    Command(Command),
    /// the-loop's own words for the agent, such as an assignment. Outside text in them must
    /// have been through [`super::text::quote`].
    Instruction {
        text: String,
    },
    /// A member of a cluster that does not own the item has opened its thread in this channel.
    ThreadOpened {
        channel: String,
        thread: serde_json::Value,
    },
}

impl Kind {
    pub const LOOK_AT_BLOCKERS: Self = Self::Dependencies { is_second_look: false };
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Labelling {
    /// Empty if nobody saw it being added.
    pub label: String,
    /// It came with the new item, and so perhaps from a template.
    pub at_opening: bool,
    /// It may have had another name when it was set.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub may_be_renamed: bool,
}

impl Labelling {
    /// A forge records the labels of a new item, as its author's, up to this long after the item.
    pub const OPENING: Duration = Duration::from_secs(10);
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "how", rename_all = "kebab-case")]
pub enum Departure {
    Deleted,
    /// `to` is `None` if we can't see where it went.
    Transferred {
        to: Option<ItemRef>,
    },
}

impl Departure {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Deleted => "deleted",
            Self::Transferred { .. } => "transferred",
        }
    }
}

/// What has become of a remark since it was written.
#[derive(Clone, Debug)]
pub enum Change {
    /// With its last editor, unless their account is gone.
    Edited(Option<Person>),
    Deleted,
}

/// By the remark's id. One that is as it was written has no entry.
pub type Changes = BTreeMap<String, Change>;

impl Change {
    /// Whether it is an edit by such a person.
    pub fn is_by(&self, is_wanted: impl Fn(&Person) -> bool) -> bool {
        matches!(self, Self::Edited(Some(editor)) if is_wanted(editor))
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Comment {
    pub id: CommentId,
    pub body: String,
    pub url: String,
    /// How many comments the item had with this one. Only a webhook tells; a jump reveals a
    /// delivery that was missed.
    pub ordinal: Option<u64>,
    pub node_id: String,
    /// It may have been changed before it was first read. A decision asks whether, and by whom.
    pub edited: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Review {
    pub id: CommentId,
    pub node_id: String,
    pub state: ReviewState,
    pub body: String,
    pub url: String,
    /// The head commit that was reviewed.
    pub commit: Option<String>,
    /// `None` when the ingress saw only a part of the review; dispatch then reads the whole.
    pub comments: Option<Vec<InlineComment>>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ReviewState {
    Approved,
    ChangesRequested,
    #[default]
    Commented,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct InlineComment {
    pub id: CommentId,
    pub node_id: String,
    pub path: String,
    /// The last line that it is about; `None` if it is about the whole file.
    pub line: Option<u64>,
    #[serde(flatten)]
    pub lines: Lines,
    /// The id by which its thread is resolved, once a decision has looked that up.
    pub thread: Option<String>,
    pub body: String,
    pub url: String,
}

/// The rest of an inline comment's place in the diff.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Lines {
    /// The first line, if there are several.
    pub start: Option<u64>,
    /// Whether the first line, and the last, are counted in the file before the change.
    pub starts_in_base: bool,
    pub ends_in_base: bool,
    /// The commit that they are counted in.
    pub commit: Option<String>,
}
