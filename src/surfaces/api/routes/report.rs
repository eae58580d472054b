//! The morning view.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::core::engine::Engine;
use crate::core::report::{self, DEFAULT_SINCE, ReportRow};
use crate::model::{Result, Time};
use crate::store::events::Filter;
use crate::surfaces::api::operation::{Operation, get};

pub fn operations() -> Vec<Operation> {
    let summary = "List what is ready for review, needs you, is working, is queued and was merged.";
    vec![get("/report", "get_report", summary).lists(list).tool()]
}

#[derive(Deserialize, JsonSchema)]
struct Wanted {
    /// How far back merges are listed: an age such as `12h` (the default), a date, or a time.
    since: Option<String>,
}

fn list(engine: &Engine, wanted: Wanted) -> Result<Vec<ReportRow>> {
    let since = wanted.since.as_deref().unwrap_or(DEFAULT_SINCE);
    report::rows(engine, Filter::parse_since(since, Time::now())?)
}
