//! All that can happen to an item.

use std::path::PathBuf;

use serde_json::Value;

use crate::core::graph;
use crate::core::item::PermissionRequest;
use crate::model::{Activity, Agent, ItemRef, Kept, Row, Time};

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
    /// An agent has put a question on this ticket.
    Ask {
        on: ItemRef,
        default: Option<String>,
        question: String,
    },
    Permission(Box<PermissionChange>),
    /// Moves the item's own loop, or a pull request's.
    Graph {
        pull: Option<ItemRef>,
        change: graph::Change,
    },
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
    /// The item has a new thread in the channel of this name.
    ThreadOpened {
        channel: &'static str,
        thread: Value,
    },
}
