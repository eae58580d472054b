//! `why`: what last happened to a work item, and what it waits for, in plain words.

mod facts;
pub mod refused_hosts;
mod story;
mod waits;

use facts::Facts;
use refused_hosts::Refused;
use serde::Serialize;
use story::Entry;
use waits::Wait;

use crate::core::engine::Engine;
use crate::core::graph::Disk;
use crate::core::views::{PullRow, inbox};
use crate::core::{situation, views};
use crate::model::{ErrorKind, ItemRef, Level, Result, Target};
use crate::store::events::Filter;
use crate::store::records::SessionStatus;

/// Enough to see past a burst of checks and reactions.
const LOOKED_AT: u32 = 40;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Why {
    #[serde(rename = "ref")]
    pub item: ItemRef,
    pub title: String,
    /// Where it stands.
    pub state: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub pull_requests: Vec<PullRow>,
    pub waits_for: Vec<Wait>,
    /// What its sandbox kept it from reaching.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub refused_hosts: Vec<Refused>,
    /// The last few things that happened, oldest first.
    pub happened: Vec<Entry>,
}

/// A linked pull request is explained through its work item.
pub fn explain(engine: &Engine, asked: &ItemRef) -> Result<Why> {
    let session = match views::one(engine, asked) {
        Err(error) if error.kind == ErrorKind::NotFound => None,
        found => Some(found?),
    };
    let item = session.as_ref().map_or(asked, |row| &row.item).clone();
    let lane = Target::from(&item);
    let (config, value) = (engine.config(), engine.items().get(&item)?);
    let pull_requests = PullRow::all(&value);
    let facts = Facts {
        at_rest: situation::at_rest(&value, &config, &Disk(&config))?,
        overrun: value.allowance.overrun,
        record: value.record,
        unfinished: inbox::list(engine.db(), Some(&lane), false, u32::MAX)?,
        session,
        item,
    };
    let filter = Filter {
        work_items: vec![facts.item.to_string(), asked.to_string()],
        level: Some(Level::Info),
        ..Filter::default()
    };
    let events = engine.events().query(&filter, LOOKED_AT as usize)?;
    let rows = inbox::list(engine.db(), Some(&lane), true, LOOKED_AT)?;
    let mut state = state(&facts);
    if facts.item != *asked {
        state = format!("{} belongs to this item. {state}", asked.short());
    }
    Ok(Why {
        state,
        pull_requests,
        waits_for: waits::all(engine, &facts),
        refused_hosts: refused_hosts::of(&config, &lane)?,
        happened: story::latest(&config, facts.item.system(), &rows, &events),
        title: facts.record.title,
        item: facts.item,
    })
}

fn state(facts: &Facts) -> String {
    let control = facts.record.control.as_ref();
    let by = control.map(|control| control.actor.as_str()).filter(|actor| !actor.is_empty());
    let by = by.map(|actor| format!(" by {actor}")).unwrap_or_default();
    let Some(session) = facts.live_session() else {
        return match (&facts.record.ended, &facts.session) {
            (Some(ended), _) if ended.is_merged() => "It was merged.".into(),
            (Some(_), _) => format!("It was closed on {}.", facts.item.system().title()),
            _ if facts.record.is_started() => {
                format!("It was started{by}, but has no session on this machine.")
            }
            _ if control.is_some_and(|it| it.command != "pause") => format!("It was stopped{by}."),
            (None, Some(_)) => "Its session was closed.".into(),
            (None, None) => "It has not been started.".into(),
        };
    };
    let agent = match &session.own.agent {
        Some(status) => {
            let harness = &session.own.session.harness;
            format!("Its agent, {harness}, is {}.", status.state.name())
        }
        None => "It has no agent yet.".into(),
    };
    match session.own.session.status {
        SessionStatus::Paused => format!("It was paused{by}. {agent}"),
        _ => format!("It is active. {agent}"),
    }
}
