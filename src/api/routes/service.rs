//! The instance itself: its config and its fleet.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::api::operation::{Nothing, Operation, Reach, get, post};
use crate::config::{self, Member};
use crate::setup::config_file;
use crate::{fleet, sessions};

pub fn operations() -> Vec<Operation> {
    vec![
        get("/gateway", "get_gateway", "Say that there is no gateway: each instance runs its own ingresses.")
            .answers(|_, Nothing {}| Ok(Gateway { configured: false, state: "off" })),
        get("/config", "get_config", "Read the config file as it is written.")
            .answers(|app, Nothing {}| config_file::read(app)),
        post("/config", "save_config", "Merge a patch into the config file, keeping its comments. An invalid one changes nothing.")
            .answers(|app, Patch { patch }| config_file::save(app, &patch.into())),
        get("/config/schema", "get_config_schema", "Read the config file's JSON Schema.")
            .answers(|_, Nothing {}| Ok(config::schema())),
        get("/instance", "get_instance", "Say who this instance is, and which work items it manages.")
            .answers(|app, Nothing {}| sessions::instance(app))
            .tool(),
        get("/instances", "list_instances", "List this instance and, on a manager, its members.")
            .answers(|app, Nothing {}| fleet::watch(app))
            .reach(Reach::OnlyHere)
            .tool(),
        post("/instances/register", "register_instance", "Add a member to this manager's config.")
            .answers(|app, NewMember { name, url, token_env }| fleet::register(app, Member { name, url, token_env }))
            .reach(Reach::OnlyHere),
        post("/instances/unregister", "unregister_instance", "Remove a member from this manager's config.")
            .answers(|app, Named { name }| fleet::unregister(app, &name))
            .reach(Reach::OnlyHere),
    ]
}

/// For clients of the Python release, which ask before they offer its screens.
#[derive(Serialize, JsonSchema)]
struct Gateway {
    configured: bool,
    state: &'static str,
}

#[derive(Deserialize, JsonSchema)]
struct Patch {
    /// Maps merge, `null` removes a key and anything else replaces.
    patch: Map<String, Value>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct NewMember {
    /// The member's `instance.name`.
    name: String,
    /// The address of its API.
    url: String,
    /// The variable that holds its bearer token.
    token_env: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
struct Named {
    /// The member's name.
    name: String,
}
