//! What a decision causes. All of it is committed with the item, and carried out after that.

use std::ops::Range;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::input::Move;
use crate::core::graph::{CheckoutEffect, Loops};
use crate::model::permission::Answer;
use crate::model::{Activity, Agent, Event, ItemRef, Outgoing, Row, Target, Time};

#[derive(Clone, Debug)]
#[expect(clippy::large_enum_variant, reason = "each lives only for one step")]
pub enum Effect {
    Log(Event),
    /// For the outbox. With a key, a second post under it adds nothing.
    Post {
        key: Option<String>,
        outgoing: Outgoing,
    },
    /// Queues the row that is being decided for this session's agent.
    Deliver {
        session: Target,
        text: String,
    },
    /// the-loop's own words, for the agent that hears this ticket.
    Tell {
        to: ItemRef,
        text: String,
    },
    /// Comments that no ingress has brought.
    Accept(Vec<Activity>),
    /// Copies an activity on a pull request into a work item's lane.
    Forward {
        to: ItemRef,
        activity: Activity,
    },
    /// Another unfinished row of the lane, as it is to be.
    Update(Row),
    /// A finished row of the lane, to be decided again.
    Reopen(i64),
    Task(Task),
}

/// Work on this machine. It is stored as JSON until it is done, and is harmless when repeated.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", rename_all_fields = "camelCase")]
pub enum Task {
    EndAgent {
        agent: Agent,
        keep_screen: bool,
        forget: bool,
    },
    /// Cuts its turn short.
    Interrupt(Agent),
    AnswerPermission {
        agent: Agent,
        id: String,
        answer: Answer,
    },
    /// A person has said, at this time in milliseconds, that the harness's usage limit is over.
    LiftLimit {
        harness: String,
        at: i64,
    },
    /// Brings the state files in the checkout up to date.
    CopyLoops(Box<Loops>),
    /// Edits an artifact, or runs an entry hook.
    InCheckout(CheckoutEffect),
    /// Without `cwd`, wherever that checkout is.
    ReleaseCheckout {
        of: ItemRef,
        cwd: Option<PathBuf>,
    },
    /// An event that says that the tasks before it are done.
    Log(Event),
    /// Gets what an item that has moved here needs before anything else is decided.
    Settle(Move),
    /// Fetches the comments with these ids, none of which is older than `since`.
    FetchComments {
        ids: Range<u64>,
        since: Time,
    },
}

impl Task {
    /// Whether it is done at once under the item's lock, where no clone or hook can delay it.
    pub fn is_immediate(&self) -> bool {
        match self {
            Self::EndAgent { .. } | Self::AnswerPermission { .. } | Self::CopyLoops(_) => true,
            Self::LiftLimit { .. } | Self::Interrupt(_) => true,
            Self::InCheckout(effect) => !matches!(effect, CheckoutEffect::Invoke(_)),
            Self::ReleaseCheckout { .. } | Self::Log(_) | Self::FetchComments { .. } => false,
            Self::Settle(_) => false,
        }
    }

    /// For events and observations.
    pub fn purpose(&self) -> &'static str {
        match self {
            Self::EndAgent { .. } => "end its agent",
            Self::Interrupt(_) => "interrupt its agent",
            Self::AnswerPermission { .. } => "answer a permission request",
            Self::CopyLoops(_) | Self::InCheckout(_) => "update its checkout",
            Self::ReleaseCheckout { .. } => "remove its checkout",
            Self::LiftLimit { .. } => "lift a usage limit",
            Self::Log(_) => "log an event",
            Self::Settle(_) => "take it over from another member",
            Self::FetchComments { .. } => "fetch the comments that no webhook brought",
        }
    }

    /// Whether the tasks after it, and the item's agents, must wait for it.
    pub fn comes_first(&self) -> bool {
        !matches!(self, Self::FetchComments { .. })
    }
}
