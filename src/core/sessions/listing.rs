//! Sessions and work items as the CLI and the API show them.

use std::collections::{HashMap, HashSet};

use schemars::JsonSchema;
use serde::Serialize;

use crate::adapters::agents;
use crate::core::engine::Engine;
use crate::core::graph;
use crate::model::{Agent, AgentState, AgentStatus, Error, ItemRef, Result, Target, Time};
use crate::store::db::{LaneSummary, RowState};
use crate::store::records::{Control, Endpoint, ItemRecord, SessionRecord, SessionStatus};

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SessionRow {
    #[serde(rename = "ref")]
    pub item: ItemRef,
    #[serde(flatten)]
    pub own: EndpointRow,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub pull_requests: Vec<EndpointRow>,
    pub control: Option<Control>,
    pub title: String,
    /// The human gate that the item waits at.
    pub gate: Option<graph::Gate>,
    /// Its place in the queue for `routing.maxSessions`, from 1.
    pub queue_position: Option<usize>,
    /// How many messages its agents have not been given yet.
    pub undelivered: u32,
}

impl SessionRow {
    /// What holds the item up, in a few words; empty if nothing does.
    pub fn waits_for(&self) -> String {
        match (&self.gate, self.queue_position) {
            _ if self.own.endpoint.status == SessionStatus::Paused => {
                format!("resume ({} held)", self.undelivered)
            }
            (Some(gate), _) => format!("{}: {}", gate.node, gate.answer),
            (None, Some(position)) => format!("a free place (number {position} in the queue)"),
            (None, None) => String::new(),
        }
    }
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct EndpointRow {
    pub work_item: ItemParts,
    #[serde(flatten)]
    pub endpoint: Endpoint,
    pub url: String,
    /// Absent for a session that is closed, shared or not started yet.
    pub agent: Option<AgentStatus>,
    pub tokens: Option<u64>,
}

#[derive(Serialize, JsonSchema)]
pub struct ItemParts {
    #[serde(rename = "ref")]
    pub item: ItemRef,
    pub provider: &'static str,
    pub owner: String,
    pub repo: String,
    pub number: u64,
}

/// One page of the sessions, in the order of their items, and how many there are in all.
pub fn list(
    engine: &Engine,
    status: Option<SessionStatus>,
    offset: usize,
    limit: usize,
) -> Result<(Vec<SessionRow>, usize)> {
    let records = engine.sessions().list()?.into_iter();
    let wanted = records.filter(|record| {
        record.own().is_some_and(|own| status.is_none_or(|status| own.status == status))
    });
    let wanted: Vec<SessionRecord> = wanted.collect();
    let total = wanted.len();
    Ok((rows(engine, wanted.into_iter().skip(offset).take(limit).collect())?, total))
}

pub fn one(engine: &Engine, item: &ItemRef) -> Result<SessionRow> {
    rows(engine, vec![super::record_of(engine, item)?])?
        .pop()
        .ok_or_else(|| super::no_session(item))
}

fn rows(engine: &Engine, records: Vec<SessionRecord>) -> Result<Vec<SessionRow>> {
    let started: Vec<Agent> = records.iter().flat_map(SessionRecord::agents).collect();
    let mut seen = HashMap::new();
    for (agent, status) in started.iter().zip(agents::statuses(engine, &started)?) {
        seen.insert(agent.name.as_str(), (status, agents::tokens(engine, agent)?));
    }
    let inbox = engine.db().summary()?;
    let queue: Vec<&LaneSummary> =
        inbox.iter().filter(|lane| lane.state == RowState::Waiting).collect();

    let mut rows = Vec::new();
    for record in records {
        let (item, lane) = (record.item.clone(), Target::from(&record.item));
        let is_live = record.is_live();
        let mut endpoints = record.endpoints.into_iter().map(|(of, endpoint)| {
            let (agent, tokens) = seen.remove(endpoint.tmux_target.as_str()).unzip();
            EndpointRow {
                url: of.url(),
                work_item: parts(of),
                endpoint,
                agent,
                tokens: tokens.flatten(),
            }
        });
        let Some(own) = endpoints.next() else {
            continue;
        };
        // A damaged portable record is an observation; the session is still worth showing.
        let portable = engine.items().get(&item).ok();
        let waits = |rows: &&LaneSummary| rows.lane == lane && rows.state.is_undelivered();
        rows.push(SessionRow {
            own,
            pull_requests: endpoints.collect(),
            title: portable.as_ref().map(|record| record.title.clone()).unwrap_or_default(),
            control: portable.and_then(|record| record.control),
            gate: if is_live { graph::waiting(engine, &item)? } else { None },
            queue_position: queue
                .iter()
                .position(|waiting| waiting.lane == lane)
                .map(|index| index + 1),
            undelivered: inbox.iter().filter(waits).map(|rows| rows.count).sum(),
            item,
        });
    }
    Ok(rows)
}

fn parts(item: ItemRef) -> ItemParts {
    let (owner, repo) = (item.repo.owner().to_owned(), item.repo.name().to_owned());
    ItemParts { provider: "github", owner, repo, number: item.number, item }
}

pub fn work_items(engine: &Engine) -> Result<Vec<ItemRecord>> {
    engine.items().list()
}

pub fn work_item(engine: &Engine, item: &ItemRef) -> Result<ItemRecord> {
    let record =
        Some(engine.items().get(item)?).filter(|record| !record.section_names().is_empty());
    record.ok_or_else(|| Error::not_found(format!("nothing is recorded of {item}")))
}

/// Something about a work item that a person should look at.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Attention {
    pub work_item: ItemRef,
    /// `awaiting-input`, `gate`, `agent-blocked`, `session-paused`, `armed-without-session` or
    /// `recent-error`.
    pub kind: &'static str,
    pub detail: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub at: Option<Time>,
}

impl Attention {
    fn new(
        item: &ItemRef,
        kind: &'static str,
        detail: impl Into<String>,
        at: Option<Time>,
    ) -> Self {
        Self { work_item: item.clone(), kind, detail: detail.into(), at }
    }
}

pub fn attention(engine: &Engine) -> Result<Vec<Attention>> {
    let live = rows(engine, super::live_records(engine)?.collect())?;
    let mut found: Vec<Attention> = live.iter().flat_map(needs).collect();
    let has_session: HashSet<&ItemRef> = live.iter().map(|row| &row.item).collect();
    for record in work_items(engine)? {
        if record.is_started() && !has_session.contains(&record.item) {
            let detail = "started, but it has no session here";
            found.push(Attention::new(&record.item, "armed-without-session", detail, None));
        }
    }
    for rows in engine.db().summary()? {
        if let (RowState::Parked, Some(item)) = (rows.state, rows.lane.item()) {
            let at = Some(rows.changed_at);
            found.push(Attention::new(item, "recent-error", rows.note, at));
        }
    }
    Ok(found)
}

/// What one live session needs of a person.
fn needs(row: &SessionRow) -> Vec<Attention> {
    let mut found = Vec::new();
    let endpoints = [&row.own].into_iter().chain(&row.pull_requests);
    for status in endpoints.filter_map(|endpoint| endpoint.agent.as_ref()) {
        let kind = match status.state {
            AgentState::Waiting => "awaiting-input",
            AgentState::Blocked => "agent-blocked",
            _ => continue,
        };
        found.push(Attention::new(&row.item, kind, &status.detail, status.since));
    }
    if let Some(gate) = &row.gate {
        let detail = format!("{}: {}", gate.node, gate.answer);
        found.push(Attention::new(&row.item, "gate", detail, Some(gate.since)));
    }
    if row.own.endpoint.status == SessionStatus::Paused {
        let since = row.control.as_ref().map(|control| control.requested_at);
        let detail = format!("paused; {} message(s) held", row.undelivered);
        found.push(Attention::new(&row.item, "session-paused", detail, since));
    }
    found
}
