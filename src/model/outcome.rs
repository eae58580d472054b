//! What became of an activity or a request. Code branches on these; prose is made from them.
//!
//! These types are stored in the inbox as JSON.

use std::fmt;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::item::ItemRef;
use super::refusal::Refusal;
use super::usage_limit::UsageLimit;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    Done(Done),
    /// Done, but removing these checkouts would have lost work.
    Kept(Done, Vec<Kept>),
    /// Accepted, and not through yet.
    Queued(Wait),
    /// A command that was not obeyed.
    Refused(Refusal),
    /// Anything else that had no effect.
    Dropped(DropReason),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Done {
    Started,
    Paused,
    Resumed,
    /// It goes on with another harness.
    Switched,
    Stopped,
    Cleaned,
    Granted,
    Revoked,
    /// A permission request was answered.
    Allowed,
    Denied,
    Closed,
    Reopened,
    Delivered,
    /// Passed to the lanes of these work items.
    Routed(Vec<ItemRef>),
    /// An edit went to the agent.
    PassedOn,
    /// An edit was kept from the agent.
    Withheld,
    /// A person was asked to look at a check.
    Escalated,
    /// The item took note of it.
    Recorded,
    /// The item was like that already.
    Unchanged,
}

/// A checkout that was left in place.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Kept {
    pub path: PathBuf,
    pub why: String,
}

/// What something that is not through waits for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Wait {
    /// Nothing but its turn.
    Turn,
    /// Comments that were written before it, and have just been fetched.
    EarlierComments,
    /// A close waits for the agent to finish.
    LastPhase,
    Resume,
    ParkedStart,
    FirstGate,
    /// Other tickets, which the item names.
    Blockers,
    /// A place under the cap. Its ticket has been told.
    Place,
    /// The reset of its harness's usage limit.
    Limit(UsageLimit),
    /// Another allowance for its item.
    Budget,
    /// The next day, as this one's budget is used up.
    NextDay,
    /// It has been given a place, and holds it until its prompt is sent.
    Launch,
    /// The agent can't take a prompt now, for this reason.
    Agent(String),
    /// Another try, after this error.
    Retry(String),
    Confirmation,
    /// Its agent to end, and its checkout to be removed.
    Ending,
    /// Its item to reach another member of the cluster.
    Handover,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum DropReason {
    RoutingDisabled,
    UndeclaredRepository,
    SelfAuthored,
    UnauthorizedActor,
    EditedByOutsider,
    NoWorkItem,
    WorkItemNotFound,
    Superseded,
    AwaitingStart,
    CollaboratorNoSpawn,
    NothingToSay,
    SessionClosed,
    AlreadyProcessed,
    CiNotActionable,
    CiAutofixExhausted,
    TooManyReviews,
    #[serde(rename = "by the operator")]
    ByOperator,
}

impl Outcome {
    pub fn limit(&self) -> Option<&UsageLimit> {
        if let Self::Queued(Wait::Limit(limit)) = self { Some(limit) } else { None }
    }

    /// What `/metrics` counts it under.
    pub fn label(&self) -> &'static str {
        match self {
            Self::Done(done) | Self::Kept(done, _) => done.name(),
            Self::Queued(_) => "queued",
            Self::Refused(_) => "refused",
            Self::Dropped(_) => "dropped",
        }
    }
}

impl Done {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Started => "started",
            Self::Paused => "paused",
            Self::Resumed => "resumed",
            Self::Switched => "switched",
            Self::Stopped => "stopped",
            Self::Cleaned => "cleaned",
            Self::Granted => "granted",
            Self::Revoked => "revoked",
            Self::Allowed => "allowed",
            Self::Denied => "denied",
            Self::Closed => "closed",
            Self::Reopened => "reopened",
            Self::Delivered => "delivered",
            Self::Routed(_) => "routed",
            Self::PassedOn => "passed",
            Self::Withheld => "withheld",
            Self::Escalated => "escalated",
            Self::Recorded => "recorded",
            Self::Unchanged => "unchanged",
        }
    }

    /// Whether it ends agents, and may remove checkouts.
    pub fn is_ending(&self) -> bool {
        matches!(self, Self::Stopped | Self::Cleaned | Self::Closed)
    }
}

impl Wait {
    /// Whether something is in the way, which may not clear by itself.
    pub fn is_trouble(&self) -> bool {
        matches!(self, Self::Agent(_) | Self::Retry(_))
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Done(Done::Routed(_)) => f.write_str("routed to its work item"),
            Self::Done(Done::PassedOn) => f.write_str("passed on"),
            Self::Done(Done::Withheld) => f.write_str("withheld: edited after the start"),
            Self::Done(done) => f.write_str(done.name()),
            Self::Kept(done, kept) => {
                f.write_str(done.name())?;
                kept.iter().try_for_each(|kept| write!(f, "; {kept}"))
            }
            Self::Queued(wait) => wait.fmt(f),
            Self::Refused(refusal) => write!(f, "refused: {refusal}"),
            Self::Dropped(reason) => write!(f, "dropped: {reason}"),
        }
    }
}

impl fmt::Display for Kept {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "kept {} ({})", self.path.display(), self.why)
    }
}

impl fmt::Display for Wait {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Turn | Self::EarlierComments => "it waits its turn",
            Self::LastPhase => "its agent is finishing the last phase",
            Self::Resume => "the session is paused",
            Self::ParkedStart => "the start is parked",
            Self::FirstGate => "the item waits at its first gate",
            Self::Blockers => "it waits for its blockers",
            Self::Place => "it waits for a free place under maxSessions",
            Self::Limit(limit) => return write!(f, "it waits for {limit}"),
            Self::Budget => "its item's budget is used up",
            Self::NextDay => "the day's budget is used up, so it waits for the next day",
            Self::Launch => "its agent is being made ready",
            Self::Agent(why) | Self::Retry(why) => why,
            Self::Confirmation => "it was typed, but the agent has not said that it took it",
            Self::Ending => "its agent is being ended and its checkout removed",
            Self::Handover => "its item is being handed over to another machine",
        })
    }
}

impl fmt::Display for DropReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}
