//! What waits for a person.

use schemars::JsonSchema;
use serde::Serialize;

use super::sessions::{self, Listed, SessionRow};
use crate::core::engine::Engine;
use crate::core::item::Mark;
use crate::model::{AgentState, ItemRef, Result, RowState, Time};
use crate::store::records::SessionStatus;

const ERROR: &str = "recent-error";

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
    /// Of a question: the answer that its agent suggests.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub default: Option<String>,
}

impl Attention {
    fn new(item: &ItemRef, kind: &'static str, detail: impl ToString, at: Option<Time>) -> Self {
        Self { work_item: item.clone(), kind, detail: detail.to_string(), at, default: None }
    }
}

pub fn attention(engine: &Engine) -> Result<Vec<Attention>> {
    let started = Listed::marked(engine, &[Mark::LiveSession, Mark::Started])?;
    let mut parked_elsewhere = Vec::new();
    for Listed { item, mail } in &started {
        let parked = mail.iter().flatten().find(|row| row.state == RowState::Parked);
        parked_elsewhere
            .extend(parked.map(|row| Attention::new(item.id(), ERROR, &row.outcome, None)));
    }
    let (live, sessionless): (Vec<_>, Vec<_>) =
        started.into_iter().partition(|it| it.item.sessions.is_live());
    let mut found: Vec<Attention> = sessions::rows(engine, live)?.iter().flat_map(needs).collect();
    for Listed { item, .. } in sessionless.into_iter().filter(Listed::is_here) {
        let detail = "started, but it has no session here";
        found.push(Attention::new(item.id(), "armed-without-session", detail, None));
    }
    for rows in engine.db().summary()? {
        if let (RowState::Parked, Some(item)) = (rows.state, rows.lane.item()) {
            found.push(Attention::new(item, ERROR, rows.outcome, Some(rows.changed_at)));
        }
    }
    found.append(&mut parked_elsewhere);
    Ok(found)
}

/// What one live session needs of a person.
fn needs(row: &SessionRow) -> Vec<Attention> {
    let asked = row.questions.iter();
    let mut found = Vec::from_iter(asked.map(|open| Attention {
        default: open.default.clone(),
        ..Attention::new(&row.item, "awaiting-input", &open.text, Some(open.at))
    }));
    let agents =
        [&row.own].into_iter().chain(&row.pull_requests).filter_map(|it| it.agent.as_ref());
    for status in agents.filter(|status| status.state == AgentState::Blocked) {
        found.push(Attention::new(&row.item, "agent-blocked", &status.detail, status.since));
    }
    if let Some(gate) = &row.gate {
        let detail = format!("{}: {}", gate.node, gate.answer);
        found.push(Attention::new(&row.item, "gate", detail, Some(gate.since)));
    }
    if row.own.session.status == SessionStatus::Paused {
        let since = row.control.as_ref().map(|control| control.requested_at);
        let detail = format!("paused; {} message(s) held", row.undelivered);
        found.push(Attention::new(&row.item, "session-paused", detail, since));
    }
    found
}
