//! Agents' permission requests. None of this is a tool, so that no agent answers one.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::core::verbs::permissions;
use crate::core::views;
use crate::surfaces::api::operation::{Across, Nothing, Operation, get, post};

pub fn operations() -> Vec<Operation> {
    vec![
        get("/permissions", "list_permission_requests", "List the open permission requests.")
            .lists(|engine, Nothing {}| views::permissions::list(engine))
            .across(Across::Merged),
        post("/permissions/allow", "allow_permission_request", "Allow a request, this once.")
            .acts(|engine, caller, Allow { id, .. }| permissions::allow(engine, caller, &id))
            .across(Across::Asker)
            .for_people(),
        post("/permissions/deny", "deny_permission_request", "Refuse a request.")
            .acts(|engine, caller, Deny { request, reason }| {
                permissions::deny(engine, caller, &request.id, &reason.unwrap_or_default())
            })
            .across(Across::Asker)
            .for_people(),
    ]
}

#[derive(Deserialize, JsonSchema)]
struct Allow {
    /// The request's id.
    id: String,
    /// Who answers, for the record.
    #[serde(rename = "actor")]
    _actor: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
struct Deny {
    #[serde(flatten)]
    request: Allow,
    /// Why, for the model.
    reason: Option<String>,
}
