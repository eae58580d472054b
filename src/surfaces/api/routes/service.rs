//! The instance itself: its config, its fleet and its cluster.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::config::{self, Member};
use crate::core::views;
use crate::ops::fleet;
use crate::ops::setup::config_file;
use crate::surfaces::api::asking;
use crate::surfaces::api::operation::{Across, Nothing, Operation, Reach, get, post};

pub fn operations() -> Vec<Operation> {
    vec![
        get("/gateway", "get_gateway", "Say that there is no gateway: each instance runs its own ingresses.")
            .answers(|_, Nothing {}| Ok(Gateway { configured: false, state: "off" })),
        get("/config", "get_config", "Read the config file as it is written.")
            .answers(|engine, Nothing {}| config_file::read(engine)),
        post("/config", "save_config", "Merge a patch into the config file, keeping its comments. An invalid one changes nothing.")
            .acts(|engine, caller, Patch { patch }| config_file::save(engine, caller, &patch.into())),
        get("/config/schema", "get_config_schema", "Read the config file's JSON Schema.")
            .answers(|_, Nothing {}| Ok(config::schema())),
        get("/instance", "get_instance", "Say who this instance is, and which work items it manages.")
            .answers(|engine, Nothing {}| views::instance(&engine.items()))
            .tool(),
        get("/instances", "list_instances", "List this instance and, on a manager, its members.")
            .answers(|engine, Nothing {}| fleet::watch(engine))
            .reach(Reach::OnlyHere)
            .tool(),
        post("/instances/register", "register_instance", "Add a member to this manager's config.")
            .acts(|engine, caller, NewMember { name, url, token_env }| fleet::register(engine, caller, Member { name, url, token_env }))
            .reach(Reach::OnlyHere),
        post("/instances/unregister", "unregister_instance", "Remove a member from this manager's config.")
            .acts(|engine, caller, Named { name }| fleet::unregister(engine, caller, &name))
            .reach(Reach::OnlyHere),
        post("/cluster/drain", asking::DRAIN, "Have a member of the cluster hand its items over, or take work again.")
            .acts(asking::drain)
            .reach(Reach::OnlyHere)
            .across(Across::Named)
            .for_people(),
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
