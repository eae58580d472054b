//! Standing sessions.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::core::standing::{self, Verb};
use crate::surfaces::api::operation::{Nothing, Operation, Reach, get, post};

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
        .acts(standing::create),
        post(
            "/standing-sessions/control",
            "control_standing_session",
            "Start, stop or restart standing sessions.",
        )
        .acts(|engine, caller, Control { verb, name }| {
            standing::control(engine, caller, verb, name.as_deref())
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
            |engine, caller, say: Say| standing::say(engine, caller, &say.name, &say.text),
            |said| format!("sent to {}", said.name),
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
struct Say {
    /// The standing session's name.
    name: String,
    text: String,
    /// Who says it.
    #[expect(dead_code, reason = "it names the caller, which the route is given")]
    actor: Option<String>,
}
