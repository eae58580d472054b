//! What agents have used.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::core::engine::Engine;
use crate::core::views::usage::{self, By, DEFAULT_SINCE, UsageRow};
use crate::model::{Result, Time};
use crate::store::events::Filter;
use crate::surfaces::api::operation::{Across, Operation, get};

pub fn operations() -> Vec<Operation> {
    let summary = "List the tokens, working time and money that agents have used.";
    vec![get("/usage", "get_usage", summary).lists(list).across(Across::Merged).tool()]
}

#[derive(Deserialize, JsonSchema)]
struct Wanted {
    /// How far back: an age such as `30d` (the default), a date, or a time.
    since: Option<String>,
    /// What a row stands for; `item` by default. `pr` lists the pull requests merged in that time.
    by: Option<By>,
}

fn list(engine: &Engine, wanted: Wanted) -> Result<Vec<UsageRow>> {
    let since = wanted.since.as_deref().unwrap_or(DEFAULT_SINCE);
    usage::list(engine, Filter::parse_since(since, Time::now())?, wanted.by.unwrap_or_default())
}
