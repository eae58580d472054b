//! What was accepted, and the operator's say over what is stuck.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::core::engine::Engine;
use crate::core::verbs::inbox::{self, Chosen};
use crate::core::views::{self, inbox::InboxRow};
use crate::model::Result;
use crate::surfaces::api::operation::{Across, Operation, get, post};

pub fn operations() -> Vec<Operation> {
    vec![
        get("/inbox", "list_inbox", "List what was accepted and is not finished, oldest first.")
            .lists(list)
            .across(Across::Merged)
            .tool(),
        post("/inbox/retry", "retry_inbox_row", "Try a parked or unconfirmed row again now.")
            .acts(|engine, caller, Row { id }| {
                inbox::retry(engine, caller, &Chosen::Row(id)).map(|rows| Changed { rows })
            })
            .across(Across::Named),
        post("/inbox/drop", "drop_inbox_row", "Give a row up for good.")
            .acts(|engine, caller, Row { id }| {
                inbox::discard(engine, caller, &Chosen::Row(id)).map(|rows| Changed { rows })
            })
            .across(Across::Named),
    ]
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Wanted {
    /// Only the rows of this work item, or of `standing:NAME`.
    work_item: Option<String>,
    /// Include the finished rows that are still kept.
    #[serde(default)]
    all: bool,
}

fn list(engine: &Engine, wanted: Wanted) -> Result<Vec<InboxRow>> {
    let lane = wanted.work_item.as_deref().map(|text| engine.parse_target(text)).transpose()?;
    views::inbox::list(engine.db(), lane.as_ref(), wanted.all, u32::MAX)
}

#[derive(Deserialize, JsonSchema)]
struct Row {
    /// Each member of a cluster numbers its own rows: name it in `instance`.
    id: i64,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "InboxChange")]
struct Changed {
    rows: Vec<InboxRow>,
}
