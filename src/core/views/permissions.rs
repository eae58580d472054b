//! The permission requests that are open.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::config::Config;
use crate::core::engine::Engine;
use crate::core::item::{Mark, PermissionRequest};
use crate::model::{Agent, Observation, Result, Target, Time, permission, text};
use crate::ports::driver::SessionEnvironment;

/// How much of its input a line about a request shows.
const EXCERPT: usize = 100;

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "PermissionRequest")]
pub struct OpenRequest {
    pub id: String,
    /// The work item or standing session.
    pub work_item: Target,
    /// Whose agent asks: the same, or one of the item's pull requests.
    pub session: Target,
    pub tool: String,
    /// The tool's input, with invisible characters spelled out and known secrets masked.
    pub input: String,
    /// If false, `input` is only its beginning, and it can be allowed only in the agent's terminal.
    pub whole: bool,
    pub at: Time,
}

impl OpenRequest {
    pub(super) fn new(config: &Config, lane: Target, request: &PermissionRequest) -> Self {
        Self {
            id: request.id.clone(),
            work_item: lane,
            session: request.agent.owner.clone(),
            tool: config.without_credentials(&request.tool),
            input: config.without_credentials(&request.input),
            whole: request.is_whole,
            at: request.at,
        }
    }

    /// What is asked, on one line.
    pub fn summary(&self) -> String {
        let excerpt = permission::opening(&self.input, EXCERPT).replace('\n', " ⏎ ");
        let Self { tool, id, .. } = self;
        let excerpt = text::code_span(&excerpt, usize::MAX);
        format!("it asks for permission to use {tool} ({id}): {excerpt}")
    }

    /// The commands that answer it.
    pub fn how_to_answer(&self) -> String {
        let id = &self.id;
        match self.whole {
            true => format!("`the-loop allow {id}` or `the-loop deny {id} REASON`"),
            false => format!("`the-loop deny {id} REASON` (it is too long to allow from afar)"),
        }
    }
}

/// Those of work items in their order, then those of standing sessions.
pub fn list(engine: &Engine) -> Result<Vec<OpenRequest>> {
    let items = engine.items().marked(&[Mark::Agent])?.into_iter();
    let of_items = items.map(|item| (Target::from(item.id()), item.permissions));
    let standing = engine.standing_permissions()?.into_iter();
    let mut stored = Vec::new();
    for (lane, permissions) in of_items.chain(standing.map(|(n, it)| (Target::Standing(n), it))) {
        stored.extend(permissions.requests.into_iter().map(|request| (lane.clone(), request)));
    }
    let agents = Vec::from_iter(stored.iter().map(|(_, request)| request.agent.clone()));
    let (config, statuses) = (engine.config(), engine.driver().statuses(&agents)?);
    let open = stored.into_iter().zip(statuses).filter(|((_, it), of)| of.asks.contains(&it.id));
    Ok(open.map(|((lane, request), _)| OpenRequest::new(&config, lane, &request)).collect())
}

/// What the driver finds wrong with these agents, with what a blocked one asks and how to answer.
pub fn examine(
    engine: &Engine,
    agents: &[Agent],
) -> Result<(Vec<Observation>, SessionEnvironment)> {
    let (mut found, environment) = engine.driver().examine(agents)?;
    super::supervised::revise(engine, &mut found)?;
    let mut blocked = found.iter_mut().filter(|it| it.kind == "agent-blocked").peekable();
    let open = if blocked.peek().is_some() { list(engine)? } else { Vec::new() };
    for blocked in blocked {
        if let Some(request) = open.iter().find(|it| it.session.to_string() == blocked.subject) {
            blocked.detail = request.summary();
            blocked.fix = format!(
                "read it with `the-loop permissions`, then {}; or {}",
                request.how_to_answer(),
                blocked.fix
            );
        }
    }
    Ok((found, environment))
}
