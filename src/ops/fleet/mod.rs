//! A manager's view of its members: who is live, who holds what, and calls on their behalf.

mod probe;
mod registry;

use std::sync::Arc;
use std::time::Duration;

use reqwest::blocking::Response;
use reqwest::{Method, StatusCode};
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Map, Value};

pub use probe::{Row, State, in_parallel};
pub use registry::{register, unregister};

use crate::config::{Config, Member, Role};
use crate::core::engine::Engine;
use crate::core::standing;
use crate::core::views::{self, InstanceReport};
use crate::model::{Error, ErrorKind, Observation, Result, Time, VERSION};
use crate::sys::api_client::{ApiClient, Reply, own_url};

/// Four of a member's keep-alives, at their default.
const STREAM_SILENCE: Duration = Duration::from_secs(60);

#[derive(Debug, Serialize, JsonSchema)]
pub struct Fleet {
    pub role: Role,
    pub name: String,
    /// This instance first, then a manager's members in the config's order.
    pub instances: Vec<Row>,
}

impl Fleet {
    pub fn new(config: &Config, own: &InstanceReport, members: Vec<Row>) -> Self {
        let first = Row {
            name: own.name.clone(),
            url: own_url(config),
            state: State::Live,
            version: VERSION.to_owned(),
            mode: own.scope.mode.to_string(),
            managed_count: own.managed.len(),
            session_count: own.session_count,
            probed_at: Time::now(),
            detail: None,
        };
        let instances = [first].into_iter().chain(members).collect();
        Self { role: own.role, name: own.name.clone(), instances }
    }

    pub fn members(&self) -> &[Row] {
        &self.instances[1..]
    }

    pub fn observations(&self) -> Vec<Observation> {
        self.members().iter().filter_map(Row::observation).collect()
    }
}

pub fn is_manager(config: &Config) -> bool {
    config.instance.role == Role::Manager
}

/// Probes every member now, and writes nothing.
pub fn survey(engine: &Engine) -> Result<Fleet> {
    with_own_row(engine, probe_members(&engine.config()))
}

pub fn probe_members(config: &Arc<Config>) -> Vec<Row> {
    probe::now(config, config.instance.members())
}

/// Like [`survey`] for a process that stays: it reuses recent probes and logs changes.
pub fn watch(engine: &Engine) -> Result<Fleet> {
    with_own_row(engine, watch_members(engine))
}

pub fn watch_members(engine: &Engine) -> Vec<Row> {
    probe::recent(engine, engine.config().instance.members())
}

/// The members whose state is known at once. The others' probes go on, for the next look.
pub fn known_members(engine: &Engine) -> Vec<Row> {
    probe::known(engine, engine.config().instance.members())
}

fn with_own_row(engine: &Engine, members: Vec<Row>) -> Result<Fleet> {
    Ok(Fleet::new(&engine.config(), &views::instance(&engine.items())?, members))
}

pub fn member(config: &Config, name: &str) -> Result<Member> {
    let found = config.instance.members().iter().find(|member| member.name == name);
    found.cloned().ok_or_else(|| {
        let own = config.instance.label();
        Error::not_found(format!(
            "{own} answers for no instance {name:?}; `the-loop instances list` shows those it does"
        ))
    })
}

/// Calls a member if it is live. An error is about reaching it; its own refusals are replies.
pub fn call(
    engine: &Engine,
    member: &Member,
    method: Method,
    path: &str,
    input: Map<String, Value>,
) -> Result<Reply> {
    let deadline = probe::deadline(&engine.config());
    let is_read = method == Method::GET;
    let reply = live_client(engine, member, deadline)?.call(method, path, input);
    reply.map_err(|error| match is_read {
        true => probe::lost(engine, member, error),
        // It may only be slow, as when it clones a repository.
        false => error.during(format!("{} may or may not have done it", member.name)),
    })
}

pub fn stream(
    engine: &Engine,
    member: &Member,
    input: &Map<String, Value>,
    cursor: Option<u64>,
) -> Result<Response> {
    live_client(engine, member, STREAM_SILENCE)?.stream(input, cursor)
}

fn live_client(engine: &Engine, member: &Member, deadline: Duration) -> Result<ApiClient> {
    let rows = probe::recent(engine, std::slice::from_ref(member));
    match rows.iter().find_map(Row::observation) {
        Some(trouble) => Err(Error::unavailable(trouble.detail)),
        None => ApiClient::member(&engine.config(), member, deadline),
    }
}

/// Each member's reply to one GET, asked in parallel under one deadline.
pub fn ask_all(
    engine: &Engine,
    path: &'static str,
    input: &Map<String, Value>,
) -> Vec<(String, Result<Reply>)> {
    let (config, engine, input) = (engine.config(), engine.clone(), input.clone());
    let members = config.instance.members();
    let replies = probe::in_parallel(members, probe::deadline(&config), move |member| {
        call(&engine, member, Method::GET, path, input.clone())
    });
    members.iter().map(|member| member.name.clone()).zip(replies).collect()
}

pub struct Holders {
    pub names: Vec<String>,
    /// Members that could not say.
    pub silent: Vec<String>,
}

/// Asks anew each time: a probe's answer may be older than a start comment.
pub fn holders_of_item(engine: &Engine, text: &str) -> Result<Holders> {
    if let Some(name) = text.strip_prefix("standing:") {
        return holders_of_standing(engine, name);
    }
    // A bare number means something only to the operation, which also explains a malformed ref.
    let Ok(item) = engine.parse_item(text) else {
        return Ok(Holders { names: Vec::new(), silent: Vec::new() });
    };
    let wanted = item.to_string();
    let is_it =
        |row: &Value| row["ref"].as_str().is_some_and(|held| held.eq_ignore_ascii_case(&wanted));
    let manages = |reply: &Reply| Some(reply.body["managed"].as_array()?.iter().any(is_it));
    let here = engine.items().get(&item)?.is_managed(&engine.config());
    let managers = holders(engine, here, ask_all(engine, "/instance", &Map::new()), manages);
    if !managers.names.is_empty() {
        return Ok(managers);
    }
    // A linked pull request is in no instance's list, but its work item's session holds it.
    let here = !engine.items().owners_of(&item)?.is_empty();
    let input = Map::from_iter([("ref".to_owned(), wanted.clone().into())]);
    Ok(holders(engine, here, ask_all(engine, "/sessions/one", &input), was_found))
}

/// `None` if the member's answer says neither yes nor no.
fn was_found(reply: &Reply) -> Option<bool> {
    matches!(reply.status, StatusCode::OK | StatusCode::NOT_FOUND)
        .then_some(reply.status.is_success())
}

pub fn holders_of_standing(engine: &Engine, name: &str) -> Result<Holders> {
    let here = match standing::one(engine, name) {
        Err(error) if error.kind == ErrorKind::NotFound => false,
        found => found.map(|_| true)?,
    };
    let input = Map::from_iter([("name".to_owned(), name.into())]);

    Ok(holders(engine, here, ask_all(engine, "/standing-sessions/one", &input), was_found))
}

fn holders(
    engine: &Engine,
    here: bool,
    replies: Vec<(String, Result<Reply>)>,
    holds: impl Fn(&Reply) -> Option<bool>,
) -> Holders {
    let own = here.then(|| engine.config().instance.label().to_owned());
    let mut holders = Holders { names: Vec::from_iter(own), silent: Vec::new() };
    for (name, reply) in replies {
        match reply.ok().as_ref().and_then(&holds) {
            Some(true) => holders.names.push(name),
            Some(false) => {}
            None => holders.silent.push(name),
        }
    }
    holders
}
