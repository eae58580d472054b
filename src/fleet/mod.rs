//! A manager's view of its members: who is live, who holds what, and calls on their behalf.

mod probe;
mod registry;

use std::time::Duration;

use reqwest::blocking::Response;
use reqwest::{Method, StatusCode};
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Map, Value};

pub use probe::{Row, State};
pub use registry::{register, unregister};

use crate::api_client::{ApiClient, Reply, own_url};
use crate::app::App;
use crate::config::{Config, Member, Role};
use crate::model::{Error, ErrorKind, Observation, Result, Time, VERSION};
use crate::{sessions, standing};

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
pub fn survey(app: &App) -> Result<Fleet> {
    let config = app.config();
    with_own_row(app, probe::afresh(&config, config.instance.members()))
}

/// Like [`survey`] for a process that stays: it reuses recent probes and logs changes.
pub fn watch(app: &App) -> Result<Fleet> {
    with_own_row(app, watch_members(app))
}

pub fn watch_members(app: &App) -> Vec<Row> {
    probe::recent(app, app.config().instance.members())
}

/// The members whose state is known at once. The others' probes go on, for the next look.
pub fn glance(app: &App) -> Vec<Row> {
    probe::at_hand(app, app.config().instance.members())
}

fn with_own_row(app: &App, members: Vec<Row>) -> Result<Fleet> {
    let (config, (managed_count, session_count)) = (app.config(), sessions::counts(app)?);
    let own = Row {
        name: config.instance.name.clone(),
        url: own_url(&config),
        state: State::Live,
        version: VERSION.to_owned(),
        mode: config.instance.scope.mode.to_string(),
        managed_count,
        session_count,
        probed_at: Time::now(),
        detail: None,
    };
    Ok(Fleet {
        role: config.instance.role,
        name: config.instance.name.clone(),
        instances: [own].into_iter().chain(members).collect(),
    })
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
    app: &App,
    member: &Member,
    method: Method,
    path: &str,
    input: Map<String, Value>,
) -> Result<Reply> {
    let deadline = probe::deadline(&app.config());
    let is_read = method == Method::GET;
    let reply = live_client(app, member, deadline)?.call(method, path, input);
    reply.map_err(|error| match is_read {
        true => probe::lost(app, member, error),
        // It may only be slow, as when it clones a repository.
        false => error.during(format!("{} may or may not have done it", member.name)),
    })
}

pub fn stream(
    app: &App,
    member: &Member,
    input: &Map<String, Value>,
    cursor: Option<u64>,
) -> Result<Response> {
    live_client(app, member, STREAM_SILENCE)?.stream(input, cursor)
}

fn live_client(app: &App, member: &Member, deadline: Duration) -> Result<ApiClient> {
    let rows = probe::recent(app, std::slice::from_ref(member));
    match rows.iter().find_map(Row::observation) {
        Some(trouble) => Err(Error::unavailable(trouble.detail)),
        None => ApiClient::member(&app.config(), member, deadline),
    }
}

/// Each member's reply to one GET, asked in parallel under one deadline.
pub fn ask_all(
    app: &App,
    path: &'static str,
    input: &Map<String, Value>,
) -> Vec<(String, Result<Reply>)> {
    let (config, app, input) = (app.config(), app.clone(), input.clone());
    let members = config.instance.members();
    let replies = probe::in_parallel(members, probe::deadline(&config), move |member| {
        call(&app, member, Method::GET, path, input.clone())
    });
    members.iter().map(|member| member.name.clone()).zip(replies).collect()
}

pub struct Holders {
    pub names: Vec<String>,
    /// Members that could not say.
    pub silent: Vec<String>,
}

/// Asks anew each time: a probe's answer may be older than a start comment.
pub fn holders_of_item(app: &App, text: &str) -> Result<Holders> {
    if let Some(name) = text.strip_prefix("standing:") {
        return holders_of_standing(app, name);
    }
    // A bare number means something only to the operation, which also explains a malformed ref.
    let Ok(item) = app.parse_item(text) else {
        return Ok(Holders { names: Vec::new(), silent: Vec::new() });
    };
    let wanted = item.to_string();
    let is_it =
        |row: &Value| row["ref"].as_str().is_some_and(|held| held.eq_ignore_ascii_case(&wanted));
    let manages = |reply: &Reply| Some(reply.body["managed"].as_array()?.iter().any(is_it));
    let here = sessions::is_managed(app, &item)?;
    let managers = holders(app, here, ask_all(app, "/instance", &Map::new()), manages);
    if !managers.names.is_empty() {
        return Ok(managers);
    }
    // A linked pull request is in no instance's list, but its work item's session holds it.
    let here = !sessions::owners_of(app, &item)?.is_empty();
    let input = Map::from_iter([("ref".to_owned(), wanted.clone().into())]);
    Ok(holders(app, here, ask_all(app, "/sessions/one", &input), was_found))
}

/// `None` if the member's answer says neither yes nor no.
fn was_found(reply: &Reply) -> Option<bool> {
    matches!(reply.status, StatusCode::OK | StatusCode::NOT_FOUND)
        .then_some(reply.status.is_success())
}

pub fn holders_of_standing(app: &App, name: &str) -> Result<Holders> {
    let here = match standing::one(app, name) {
        Err(error) if error.kind == ErrorKind::NotFound => false,
        found => found.map(|_| true)?,
    };
    let input = Map::from_iter([("name".to_owned(), name.into())]);

    Ok(holders(app, here, ask_all(app, "/standing-sessions/one", &input), was_found))
}

fn holders(
    app: &App,
    here: bool,
    replies: Vec<(String, Result<Reply>)>,
    holds: impl Fn(&Reply) -> Option<bool>,
) -> Holders {
    let own = here.then(|| app.config().instance.label().to_owned());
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
