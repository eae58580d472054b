//! Standing sessions.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::core::engine::Engine;
use crate::core::standing::{self, Verb};
use crate::core::verbs::messages::{self, Message};
use crate::model::{Error, Result};
use crate::ops::fleet;
use crate::surfaces::api::operation::{Input, Nothing, Operation, Reach, get, post};

pub fn operations() -> Vec<Operation> {
    vec![
        get(
            "/standing-sessions",
            "list_standing_sessions",
            "List the agents that belong to no work item.",
        )
        .lists(|engine, Nothing {}| standing::list(engine))
        .tool(),
        get("/standing-sessions/one", "get_standing_session", "Show one standing session.")
            .answers(|engine, Named { name }| standing::one(engine, &name))
            .reach(Reach::StandingHolder)
            .tool(),
        post(
            "/standing-sessions/create",
            "create_standing_session",
            "Create a standing session, and start it.",
        )
        .acts(|engine, caller, new| {
            standing::await_launches(engine, standing::create(engine, caller, new)?)
        })
        .on_managers(is_free_in_the_fleet),
        post(
            "/standing-sessions/control",
            "control_standing_session",
            "Start, stop or restart standing sessions.",
        )
        .acts(|engine, caller, Control { verb, name }| {
            standing::await_launches(
                engine,
                standing::control(engine, caller, verb, name.as_deref())?,
            )
        })
        .reach(Reach::StandingHolder),
        post(
            "/standing-sessions/delete",
            "delete_standing_session",
            "End a standing session that was created by hand, and forget it.",
        )
        .acts(|engine, caller, Named { name }| standing::delete(engine, caller, &name))
        .reach(Reach::StandingHolder),
        post(
            "/standing-sessions/say",
            "say_to_standing_session",
            "Send a message to a standing session.",
        )
        .acts_and_reports(
            |engine, caller, say: Say| {
                let message = Message { text: &say.text, key: say.idempotency_key.as_deref() };
                messages::say(engine, caller, &say.name, &message)
            },
            ToString::to_string,
        )
        .reach(Reach::StandingHolder)
        .tool(),
        post(
            "/standing-sessions/reply",
            "reply_from_standing_session",
            "Post a standing session's answer in its thread.",
        )
        .acts(|engine, caller, Reply { name, text }| standing::reply(engine, caller, &name, &text))
        .reach(Reach::StandingHolder),
    ]
}

/// With two of one name, no later call could say which it means.
fn is_free_in_the_fleet(engine: &Engine, input: &Input) -> Result<()> {
    let name = input.get("name").and_then(|name| name.as_str()).unwrap_or_default();
    match fleet::holders_of_standing(engine, name)?.names.first() {
        Some(holder) => Err(Error::invalid(format!(
            "the standing session {name} exists already on {holder}; start it, or choose another name"
        ))),
        None => Ok(()),
    }
}

#[derive(Deserialize, JsonSchema)]
struct Named {
    /// The standing session's name.
    name: String,
}

#[derive(Deserialize, JsonSchema)]
struct Control {
    verb: Verb,
    /// Without it, `start` means those that start by themselves and `stop` means all.
    name: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
struct Reply {
    /// The standing session's name.
    name: String,
    /// The answer, in Markdown.
    text: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Say {
    /// The standing session's name.
    name: String,
    text: String,
    /// Who says it.
    #[expect(dead_code, reason = "it names the caller, which the route is given")]
    actor: Option<String>,
    /// Calls with the same key and words deliver once. So do the same words while they wait.
    idempotency_key: Option<String>,
}
