//! The operator's answer to a gate or a permission request. It is taken only while no agent could
//! have given it in the operator's name.

use schemars::JsonSchema;
use serde::Serialize;

use super::permissions::{self, Answered};
use super::{control, messages};
use crate::core::access::{self, Right};
use crate::core::engine::Engine;
use crate::core::graph::{Disk, Gate, GateKind, wording};
use crate::core::item::Mark;
use crate::core::standing;
use crate::model::{
    Activity, AgentState, Caller, Error, HostPattern, ItemRef, Kind, Origin, Outcome, Outgoing,
    Result, RowState, text,
};

/// Why no answer is taken, if that is so.
pub fn obstacle(engine: &Engine) -> Result<Option<String>> {
    let config = engine.config();
    let mut named = config.routing.sandbox.host_patterns.iter().filter_map(HostPattern::exact);
    let why = if !config.routing.sandbox.enabled {
        "agents are not confined"
    } else if named.any(|endpoint| endpoint.port == config.service.port) {
        "routing.sandbox.allowHosts lets agents reach this API's port"
    } else {
        return unconfined_agent(engine);
    };
    Ok(Some(format!("{why}, so one could answer for you")))
}

/// A closed session's agent may have been left running, so those count too.
pub fn unconfined_agent(engine: &Engine) -> Result<Option<String>> {
    let items = engine.items().marked(&[Mark::Session])?;
    let sessions = items.iter().flat_map(|item| &item.sessions.all);
    let mut agents = standing::agents(engine)?;
    agents.extend(sessions.filter_map(|(of, session)| session.agent(of)));
    let mut statuses = agents.iter().zip(engine.driver().statuses(&agents)?);
    let found = statuses.find(|(_, status)| status.state != AgentState::Dead && !status.confined);
    Ok(found.map(|(agent, _)| {
        format!("the agent of {} is not confined, and could answer for you", agent.owner)
    }))
}

pub fn refusal(why: &str) -> Error {
    Error::refused(format!("{why}; answer on the ticket"))
}

fn require(engine: &Engine, caller: &Caller) -> Result<()> {
    access::require(&engine.config(), caller, Right::Override("answer"))?;
    obstacle(engine)?.map_or(Ok(()), |why| Err(refusal(&why)))
}

pub fn permission(
    engine: &Engine,
    caller: &Caller,
    id: &str,
    denial: Option<&str>,
) -> Result<Answered> {
    require(engine, caller)?;
    match denial {
        Some(reason) => permissions::deny(engine, caller, id, reason),
        None => permissions::allow(engine, caller, id),
    }
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct GateAnswered {
    pub work_item: ItemRef,
    /// Whether the loop has left the gate.
    pub passed: bool,
    /// What became of the words.
    pub detail: String,
}

/// `node` is the gate that the person saw, so that the words can't answer a later one. No words
/// mean to go on.
pub fn gate(
    engine: &Engine,
    caller: &Caller,
    item: &ItemRef,
    node: &str,
    words: Option<&str>,
) -> Result<GateAnswered> {
    require(engine, caller)?;
    let open = open_gate(engine, item)?.filter(|gate| gate.node == node).ok_or_else(|| {
        let node = text::one_line(node, 60);
        Error::refused(format!("{item} does not wait at the gate {node}; look at it again"))
    })?;
    let config = engine.config();
    let words = match (words, open.kind) {
        (Some(words), _) => words,
        (None, GateKind::Approval | GateKind::Reply) => "approved",
        (None, GateKind::Selection) => wording::execute_keyword(&config),
        (None, GateKind::Goal | GateKind::Brief) => "",
    };
    messages::require_words(words)?;
    let message = Kind::Message { text: words.to_owned(), answers_gate: true, is_copied: false };
    let on = open.pull_request.as_ref().unwrap_or(item);
    let activity = Activity::local(on, Origin::Operator, message).by(caller.person());
    let row = control::submit(engine, activity)?.ok_or_else(control::lost)?;
    let passed = open_gate(engine, item)?.is_none_or(|now| now.node != node);
    let detail = match &row.outcome {
        lost @ (Outcome::Refused(_) | Outcome::Dropped(_)) => {
            return Err(Error::refused(format!("the answer was {lost}")));
        }
        _ if passed => format!("the gate {node} is answered"),
        wait if row.state == RowState::New => format!("the answer is not read yet: {wait}"),
        _ => format!("the gate {node} stays open, and the words go to the agent; {}", open.answer),
    };
    let (by, quoted) = (text::code_span(caller.name(), 60), text::shorten(words, 30_000));
    let body = format!("{by} wrote at the gate `{node}`, from the dashboard or the API:");
    let body = format!("{body}\n\n{}", text::quote(&quoted));
    engine.post_once(&row.activity.key, Outgoing::Comment { item: on.clone(), body })?;
    Ok(GateAnswered { work_item: item.clone(), passed, detail })
}

fn open_gate(engine: &Engine, of: &ItemRef) -> Result<Option<Gate>> {
    let (config, item) = (engine.config(), engine.items().get(of)?);
    let loops = item.loops(&config).filter(|_| item.is_live());
    loops.map_or(Ok(None), |loops| loops.read(&config, &Disk(&config), of).gate())
}
