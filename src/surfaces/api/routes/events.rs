//! The event log.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::core::engine::Engine;
use crate::model::{Error, Level, Result, Time};
use crate::store::events::{self, Filter, Record};
use crate::surfaces::api::operation::{Across, Nothing, Operation, get};

pub const DEFAULT_LIMIT: usize = 50;
/// An answer is built in memory, and a log can be larger than that.
const MOST_RECORDS: usize = 50_000;

pub fn operations() -> Vec<Operation> {
    vec![
        get("/events", "query_events", "Read the latest events, oldest first.")
            .tails(query)
            .across(Across::Merged)
            .tool(),
        get("/events/types", "list_event_types", "Say what each type of event means.")
            .answers(|_, Nothing {}| Ok(BTreeMap::from_iter(events::types()))),
    ]
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Query {
    /// Globs over the type, such as `session.*`; one must match.
    #[serde(default, rename = "type")]
    types: Vec<String>,
    /// A work item, or `standing:NAME`.
    work_item: Option<String>,
    delivery_id: Option<String>,
    /// The kind of process that wrote it, such as `poll` or `cli`.
    source: Option<String>,
    /// The least level: `debug`, `info`, `warning` or `error`.
    level: Option<String>,
    /// An age such as `15m`, a date, or a time.
    since: Option<String>,
    /// How many of the latest to return; 0 means all. Default: 50.
    limit: Option<usize>,
    /// How many of the latest to skip.
    #[serde(default)]
    offset: usize,
}

fn query(engine: &Engine, query: Query) -> Result<Vec<Record>> {
    let item = query.work_item.as_deref().map(|text| engine.parse_target(text)).transpose()?;
    let filter = Filter {
        work_items: item.iter().map(ToString::to_string).collect(),
        delivery_id: query.delivery_id.as_deref().map(str::to_owned),
        source: query.source.as_deref().map(str::to_owned),
        level: query.level.as_deref().map(level).transpose()?,
        since: query
            .since
            .as_deref()
            .map(|text| Filter::parse_since(text, Time::now()))
            .transpose()?,
        ..Filter::of_types(&query.types)
    };
    let wanted = match query.limit.unwrap_or(DEFAULT_LIMIT) {
        0 => usize::MAX,
        limit => limit.saturating_add(query.offset),
    };
    let mut records = engine.events().query(&filter, wanted.min(MOST_RECORDS + 1))?;
    if records.len() > MOST_RECORDS {
        return Err(Error::invalid(format!(
            "that reaches over {MOST_RECORDS} events back; narrow the filter, or use `the-loop events --limit 0`"
        )));
    }
    records.truncate(records.len().saturating_sub(query.offset));
    Ok(records)
}

fn level(text: &str) -> Result<Level> {
    let unknown =
        |_| Error::invalid(format!("{text:?} is not a level; use debug, info, warning or error"));
    serde_json::from_value(text.to_ascii_lowercase().into()).map_err(unknown)
}
