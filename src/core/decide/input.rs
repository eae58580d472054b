//! All that can happen to an item.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::watching::AgentReading;
use crate::core::graph;
use crate::core::item::{Brief, Clash, Look, PermissionRequest, SecondOpinion};
use crate::model::usage::{Amounts, Share};
use crate::model::{Activity, Agent, ItemRef, Kept, Result, Row, Time};
use crate::ports::forge::{CheckState, Opinion, PullState};

pub enum Input<'a> {
    /// From the inbox.
    Row(&'a Row),
    Request(Request),
    Report(Report),
}

/// What an operation asks for. Its caller waits for the outcome, so it is not stored first.
pub enum Request {
    /// Ends the session and keeps its checkout. Without `keep_screen`, the config decides.
    Close {
        keep_screen: Option<bool>,
    },
    Reset,
    /// The operator has given up this row before it reached an agent.
    Abandon(Box<Row>),
    Register(Registration),
    /// Links a pull request, and gives it the arming labels.
    Link(ItemRef),
    /// This pull request has all that a merge needs, and is about to be merged.
    Merge(ItemRef),
    Rerun(Rerun),
    /// An agent has put a question on this ticket.
    Ask {
        on: ItemRef,
        default: Option<String>,
        question: String,
    },
    /// An agent has commented on this ticket.
    Reported(ItemRef),
    Permission(Box<PermissionChange>),
    /// A node of this ticket's loop wants another agent's review.
    SecondOpinion {
        of: ItemRef,
        brief: Brief,
    },
    /// Moves the item's own loop, or a pull request's.
    Graph {
        pull: Option<ItemRef>,
        change: graph::Change,
    },
}

/// Failed checks of this commit are about to be run again.
pub struct Rerun {
    pub pull: ItemRef,
    pub commit: String,
    /// Each check's name, and what tells this try of it from the next.
    pub tries: Vec<(String, String)>,
}

pub enum PermissionChange {
    /// `channel` is where a standing session has its thread, if not in the central one.
    Asked {
        request: Box<PermissionRequest>,
        channel: String,
    },
    /// A channel has posted this request, at this time by its own clock.
    InChannel {
        id: String,
        at: Time,
    },
    /// An agent is about to post words of its own where the open requests are shown.
    AgentSpoke,
    Answered(Reply),
}

/// An authorized person's answer to a permission request.
pub struct Reply {
    pub allows: bool,
    /// All that followed the keyword: perhaps an id, and perhaps a reason.
    pub words: String,
    pub by: String,
    pub written: Written,
}

pub enum Written {
    OnTicket(Box<Activity>),
    /// At this time by that channel's clock.
    InChannel(Time),
    /// By the operator.
    Here,
}

/// A conversation that was started by hand.
pub struct Registration {
    pub harness: String,
    pub conversation: String,
    pub cwd: PathBuf,
    /// Replace a live session.
    pub force: bool,
}

/// What came of an effect.
pub enum Report {
    /// This session's agent is about to be launched in `cwd`. If it has never run, `placeholder`
    /// stands for its conversation until it has one.
    Launching {
        of: ItemRef,
        cwd: PathBuf,
        placeholder: String,
    },
    Launched(Agent),
    /// A prompt is in the conversation of this agent, which has taken over from another.
    Briefed(Agent),
    /// The watcher has looked at these of its agents.
    Looked(Vec<AgentReading>),
    Metered(Metered),
    /// A usage limit holds this session's messages, and none holds that harness.
    Limited {
        of: ItemRef,
        fallback: String,
    },
    /// This pull request is to be looked at: with its checks, or only because its base has moved.
    PullChanged {
        pull: ItemRef,
        is_whole: bool,
    },
    PullLooked(Box<PullReading>),
    Compared(Comparison),
    Reviewed {
        of: ItemRef,
        brief: Brief,
        opinion: SecondOpinion,
    },
    /// This session's agent has taken a prompt made of these.
    Delivered {
        of: ItemRef,
        activities: Vec<Activity>,
    },
    /// One more prompt, for a comment of this time, would be too many.
    ReplyLoop(Time),
    /// This session's checkout is gone, unless it was kept.
    Released {
        of: ItemRef,
        kept: Option<Kept>,
    },
    /// The item has just come from another member.
    Moved(Move),
    /// Since then, all that is slow to get may be asked for.
    Settled(Move),
    /// The item has a new thread in the channel of this name.
    ThreadOpened {
        channel: String,
        thread: Value,
    },
}

/// An item's way from one member of a cluster to another.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Move {
    pub from: String,
    pub cause: MoveCause,
    /// For each session with an agent of its own.
    pub sessions: BTreeMap<ItemRef, Remains>,
    /// What its graph had yet to do in a checkout.
    pub undone: Vec<graph::CheckoutEffect>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum MoveCause {
    /// Its owner's lease has run out.
    Lost,
    Drained,
    /// It was offered or idle, and another worker had room or the right harness.
    Taken,
}

/// What there is of one session's work.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Remains {
    /// Where it is to be worked on here.
    pub folder: PathBuf,
    pub branch: Option<String>,
    pub unpushed: Unpushed,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Unpushed {
    /// Any that there was is still on the other machine.
    #[default]
    Unknown,
    Nothing,
    Carried,
    /// It could not be packed, for this reason.
    Left(String),
}

/// One look at what an item has used.
#[derive(Clone, Debug)]
pub struct Metered {
    /// Since it was first started.
    pub used: Amounts,
    /// Today's date and the limit that it has reached, if it has.
    pub day: Option<(String, Share)>,
    /// The sessions whose agents are using more.
    pub busy: Vec<ItemRef>,
}

/// One look at a pull request.
pub struct PullReading {
    pub pull: ItemRef,
    pub look: Look,
    /// The count of its news when the look began.
    pub news: u32,
    pub seen: Result<PullSeen>,
}

pub struct PullSeen {
    pub state: PullState,
    /// Read before `state`, so that a base which moves between the two is noticed later.
    pub base_commit: String,
    /// Only from a whole look. The checks are `None` if the token may not read them.
    pub details: Option<(Option<Vec<CheckState>>, Vec<Opinion>)>,
}

/// What trial merges have found for one pull request. A clash without files is none.
pub struct Comparison {
    pub pull: ItemRef,
    /// The head and base for which these are all its clashes. `None` if they only amend them.
    pub done: Option<(String, String)>,
    pub with: Vec<Clash>,
}
