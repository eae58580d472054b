//! Puts questions to the other members of a cluster. `asked` is their side of it.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::http::StatusCode;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::config::Config;
use crate::core::access::{self, Right};
use crate::core::engine::Engine;
use crate::core::verbs::owner::Subject;
use crate::model::{Caller, Context, Error, ErrorKind, ItemRef, Result, locked, text};
use crate::ops::{self, fleet};
use crate::ports::cluster::Cluster;
use crate::sys::api_client::Reply;

pub(super) const VERSION: u32 = 1;
pub(super) const DRAIN: &str = "drain_member";
/// Takes a [`CommandLine`]. Only members have it: it is not in the API's table.
pub const RUN_COMMAND: &str = "run_command";
/// The field of an answer that says that the cluster has not stored the change yet.
pub const CAUTION: &str = "caution";
/// A start may have to clone a repository.
pub(super) const CHANGE_PATIENCE: Duration = Duration::from_secs(600);
const READ_PATIENCE: Duration = Duration::from_secs(30);
const LIST_PATIENCE: Duration = Duration::from_secs(3);

#[derive(Serialize, Deserialize)]
pub(super) struct Question {
    pub version: u32,
    /// An operation's id.
    pub operation: String,
    pub input: Map<String, Value>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Answered {
    pub version: u32,
    pub status: u16,
    pub total: Option<usize>,
    pub body: Value,
}

/// A command about one item, as it was typed on another member.
#[derive(Serialize, Deserialize)]
pub struct CommandLine {
    pub arguments: Vec<String>,
    /// What it was about there.
    pub lane: ItemRef,
    /// Who typed it; `None` for a standing session's agent.
    pub operator: Option<String>,
}

/// An error is about reaching the member; its own refusals are replies.
pub(super) fn ask(
    engine: &Engine,
    member: &str,
    (operation, input): (&str, Map<String, Value>),
    changes: bool,
) -> Result<Reply> {
    let patience = if changes { CHANGE_PATIENCE } else { READ_PATIENCE };
    exchange(engine, member, operation, input, patience).map_err(|error| match error.kind {
        ErrorKind::Config => error,
        // It has not heard the question.
        ErrorKind::NotFound => Error::unavailable(error.message),
        _ if changes => error.during(format!("{member} may or may not have done it")),
        _ => error,
    })
}

/// Like [`ask`], and an error says whose the item is.
pub(super) fn ask_owner(
    engine: &Engine,
    member: &str,
    subject: &Subject,
    question: (&str, Map<String, Value>),
) -> Result<Reply> {
    let name = subject.lane.short();
    ask(engine, member, question, subject.changes)
        .context(|| format!("{name} is with the member {member}"))
}

/// The owner's answer, or its refusal as an error.
pub fn call<T: DeserializeOwned>(
    engine: &Engine,
    member: &str,
    subject: &Subject,
    (operation, input): (&str, Value),
) -> Result<T> {
    ask_owner(engine, member, subject, (operation, fields(input)))?.into_result()
}

/// The same for what is one member's, and no item's.
pub fn change<T: DeserializeOwned>(
    engine: &Engine,
    member: &str,
    (operation, input): (&str, Value),
) -> Result<T> {
    require_member(engine, member)?;
    ask(engine, member, (operation, fields(input)), true)?.into_result()
}

/// Each other live member's reply to a listing, under one deadline. Without a cluster there is none.
pub fn ask_all(
    engine: &Engine,
    operation: &'static str,
    input: Value,
) -> Result<Vec<(String, Result<Reply>)>> {
    let config = engine.config();
    let known = if config.cluster.is_on() { engine.db().members()? } else { Vec::new() };
    let live = known.into_iter().map(|it| it.member).filter(|it| !it.is_revoked);
    let names = Vec::from_iter(live.map(|it| it.name).filter(|it| *it != config.instance.name));
    let (engine, input) = (engine.clone(), fields(input));
    let replies = fleet::in_parallel(&names, LIST_PATIENCE, move |name| {
        exchange(&engine, name, operation, input.clone(), LIST_PATIENCE)
    });
    Ok(names.into_iter().zip(replies).collect())
}

/// For a stream, which must not wait long.
pub(super) fn glance(
    engine: &Engine,
    member: &str,
    operation: &str,
    input: Value,
) -> Result<Value> {
    exchange(engine, member, operation, fields(input), LIST_PATIENCE)?.into_result()
}

pub(super) fn require_member(engine: &Engine, name: &str) -> Result<()> {
    let unknown = || {
        let name = text::one_line(name, 60);
        format!("the cluster has no member {name:?}; `the-loop cluster status` lists them")
    };
    engine.db().member(name)?.map(drop).ok_or_else(|| Error::not_found(unknown()))
}

#[derive(Deserialize, JsonSchema)]
pub struct Drain {
    /// The member's `instance.name`.
    pub member: String,
    /// End the turns that are under way, instead of waiting for them.
    #[serde(default)]
    pub now: bool,
    /// Have it take work again instead.
    #[serde(default)]
    pub resume: bool,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Drained {
    pub member: String,
    /// Whether it now hands its items over, and takes no new ones.
    pub draining: bool,
}

/// Tells the member, and does not wait for its items to move.
pub fn drain(engine: &Engine, caller: &Caller, request: Drain) -> Result<Drained> {
    let (config, Drain { member, now, resume }) = (engine.config(), request);
    let command = if resume { "cluster resume" } else { "cluster drain" };
    access::require(&config, caller, Right::Override(command))?;
    if !config.cluster.is_on() {
        return Err(Error::refused("this instance is in no cluster; see `the-loop cluster join`"));
    }
    if now && resume {
        return Err(Error::invalid("`now` goes with a drain, not with `resume`"));
    }
    if member != config.instance.name {
        let input = json!({"member": member, "now": now, "resume": resume});
        return change(engine, &member, (DRAIN, input));
    }
    engine.set_drain((!resume).then_some(now))?;
    Ok(Drained { member, draining: !resume })
}

fn fields(input: Value) -> Map<String, Value> {
    if let Value::Object(fields) = input { fields } else { Map::new() }
}

fn exchange(
    engine: &Engine,
    member: &str,
    operation: &str,
    input: Map<String, Value>,
    patience: Duration,
) -> Result<Reply> {
    let question = Question { version: VERSION, operation: operation.to_owned(), input };
    let question = serde_json::to_vec(&question).context(|| "encode a question")?;
    let answer = connection(&engine.config())?.ask(member, &question, patience)?;
    let unreadable = || format!("read the answer of {member}; does it run another release?");
    let Answered { status, total, body, .. } =
        serde_json::from_slice(&answer).context(unreadable)?;
    Ok(Reply { status: StatusCode::from_u16(status).context(unreadable)?, total, body })
}

/// One for the process, until the config is read anew: it may name other servers or credentials.
fn connection(config: &Arc<Config>) -> Result<Arc<dyn Cluster>> {
    type Kept = (Arc<Config>, Arc<dyn Cluster>);
    static KEPT: Mutex<Option<Kept>> = Mutex::new(None);
    let mut kept = locked(&KEPT);
    if let Some((_, cluster)) = kept.as_ref().filter(|(of, _)| Arc::ptr_eq(of, config)) {
        return Ok(cluster.clone());
    }
    let cluster = ops::cluster::connect(config)?;
    *kept = Some((config.clone(), cluster.clone()));
    Ok(cluster)
}
