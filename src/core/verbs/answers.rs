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
    match engine.config().routing.sandbox.enabled {
        true => agent_within_reach(engine),
        false => Ok(Some("agents are not confined, so one could answer for you".into())),
    }
}

/// How an agent of this instance could call its API, if one could.
pub fn agent_within_reach(engine: &Engine) -> Result<Option<String>> {
    let config = engine.config();
    let mut named = config.all_host_patterns().filter_map(HostPattern::exact);
    if named.any(|endpoint| endpoint.port == config.service.port) {
        let why = "allowHosts lets agents reach this API's port, so one could answer for you";
        return Ok(Some(why.into()));
    }
    let items = engine.items().marked(&[Mark::Session])?;
    let mut agents = standing::agents(engine)?;
    agents.extend(items.iter().flat_map(|item| item.sessions.all_agents()));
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

/// `node` and `pull` name the gate that the person saw, so that the words can't answer another.
/// No words mean to go on.
pub fn gate(
    engine: &Engine,
    caller: &Caller,
    item: &ItemRef,
    (node, pull): (&str, Option<&ItemRef>),
    words: Option<&str>,
) -> Result<GateAnswered> {
    require(engine, caller)?;
    let is_meant = |gate: &Gate| gate.node == node && gate.pull_request.as_ref() == pull;
    let on = pull.unwrap_or(item);
    let open = open_gate(engine, item)?.filter(is_meant).ok_or_else(|| {
        let node = text::one_line(node, 60);
        Error::refused(format!("{on} does not wait at the gate {node}; look at it again"))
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
    let activity = Activity::local(on, Origin::Operator, message).by(caller.person());
    let row = match messages::repeated(engine, &item.into(), &activity)? {
        Some(first) if first.state == RowState::New => first,
        _ => control::submit(engine, activity)?.ok_or_else(control::lost)?,
    };
    let still_open = open_gate(engine, item)?.filter(is_meant);
    let passed = still_open.is_none();
    let detail = match (&row.outcome, still_open.and_then(|gate| gate.refused)) {
        (lost @ (Outcome::Refused(_) | Outcome::Dropped(_)), _) => {
            return Err(Error::refused(format!("the answer was {lost}")));
        }
        _ if passed => format!("the gate {node} is answered"),
        (wait, _) if row.state == RowState::New => format!("the answer is not read yet: {wait}"),
        (_, Some(why)) => return Err(Error::refused(format!("the answer was not taken: {why}"))),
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
