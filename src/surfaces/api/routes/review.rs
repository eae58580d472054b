//! What a person reads to judge a work item. No tool offers it: it holds outsiders' titles.

use schemars::JsonSchema;
use serde::Serialize;

use super::sessions::Named;
use crate::core::engine::Engine;
use crate::core::{views, workspaces};
use crate::model::{Kept, Result};
use crate::ops::troubleshoot::why::refused_hosts::{self, Refused};
use crate::surfaces::api::operation::{Nothing, Operation, Reach, get};
use crate::sys::git::Diff;

pub fn operations() -> Vec<Operation> {
    vec![
        get(
            "/work-items/labelled",
            "list_labelled",
            "List the open issues with the arming labels, and the repositories that did not answer.",
        )
        .lists(|engine, Nothing {}| views::labelled(engine)),
        get("/work-items/details", "get_details", "Show what no list says of a work item.")
            .answers(details)
            .reach(Reach::ItemHolder),
        get(
            "/work-items/diff",
            "get_diff",
            "Show how a work item's checkout differs from its base.",
        )
        .answers(diff)
        .reach(Reach::ItemHolder),
    ]
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "WorkItemDetails")]
struct Details {
    /// The ticket's description as it was approved, in Markdown.
    description: Option<String>,
    /// The checkouts that an ending left in place.
    kept: Vec<Kept>,
    /// What its sandbox refused in the last week, and the config still does not allow.
    refused_hosts: Vec<Refused>,
}

fn details(engine: &Engine, named: Named) -> Result<Details> {
    let item = engine.items().get(&engine.parse_item(&named.item)?)?;
    Ok(Details {
        refused_hosts: refused_hosts::of(&engine.config(), &item.id().into())?,
        description: item.approval.map(|approval| approval.subject.body),
        kept: item.kept.into_values().filter(|kept| kept.path.exists()).collect(),
    })
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "WorkItemDiff")]
struct Compared {
    /// Null while the item has no checkout of its own, or that is unreadable.
    diff: Option<Diff>,
    /// Why git could not read the checkout, which is its agent's to change or break.
    unreadable: Option<String>,
}

fn diff(engine: &Engine, named: Named) -> Result<Compared> {
    let item = engine.items().get(&engine.parse_item(&named.item)?)?;
    let config = engine.config();
    // A pull request says where the work goes; the queue only knows where it began.
    let pull = (item.pulls.iter())
        .filter(|(id, pull)| id.repo == *config.code_of(&item.id().repo) && !pull.base.is_empty())
        .max_by_key(|(id, pull)| (pull.is_open(), id.number));
    let begun_on =
        item.queue.base(config.code_of(&item.id().repo)).map(|head| head.branch.as_str());
    let bases =
        Vec::from_iter(pull.map(|(_, pull)| pull.base.as_str()).into_iter().chain(begun_on));
    Ok(match workspaces::diff(&config, item.id(), &bases) {
        Ok(diff) => Compared { diff, unreadable: None },
        Err(error) => Compared { diff: None, unreadable: Some(error.message) },
    })
}
