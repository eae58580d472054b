//! A person's answers, while every agent is confined. None of this is a tool.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::core::engine::Engine;
use crate::core::verbs::answers;
use crate::model::Result;
use crate::surfaces::api::operation::{Across, Input, Nothing, Operation, Reach, get, post};

pub fn operations() -> Vec<Operation> {
    vec![
        get("/answers", "get_answering", "Say whether gates and requests can be answered here.")
            .answers(|engine, Nothing {}| Ok(Answering { obstacle: answers::obstacle(engine)? }))
            .across(Across::Named),
        post("/answers/gate", "answer_gate", "Answer a gate, if every agent is confined.")
            .acts(|engine, caller, AtGate { item, node, pull_request, text, .. }| {
                let pull = pull_request.map(|it| engine.parse_item(&it)).transpose()?;
                let (item, gate) = (engine.parse_item(&item)?, (node.as_str(), pull.as_ref()));
                answers::gate(engine, caller, &item, gate, text.as_deref())
            })
            .reach(Reach::ItemHolder)
            .on_managers(has_no_agent_within_reach)
            .for_people(),
        post(
            "/answers/permission",
            "answer_request",
            "Answer a request, if every agent is confined.",
        )
        .acts(|engine, caller, OnRequest { id, allow, reason, .. }| {
            let denial = (!allow).then(|| reason.unwrap_or_default());
            answers::permission(engine, caller, &id, denial.as_deref())
        })
        .across(Across::Asker)
        .on_managers(has_no_agent_within_reach)
        .for_people(),
    ]
}

/// A manager passes calls on with its own rights, so its agents count for every member.
fn has_no_agent_within_reach(engine: &Engine, _: &Input) -> Result<()> {
    answers::agent_within_reach(engine)?.map_or(Ok(()), |why| Err(answers::refusal(&why)))
}

#[derive(Serialize, JsonSchema)]
struct Answering {
    /// Why they can't be; null if they can.
    obstacle: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
struct AtGate {
    /// The work item.
    #[serde(rename = "ref")]
    item: String,
    /// The gate that is meant, as its session names it.
    node: String,
    /// The pull request whose own gate it is, if the session names one.
    #[serde(rename = "pullRequest")]
    pull_request: Option<String>,
    /// What a comment would say, such as `changes requested: …`. Unset: go on.
    text: Option<String>,
    /// Who answers, for the record.
    #[serde(rename = "actor")]
    _actor: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
struct OnRequest {
    /// The request's id.
    id: String,
    allow: bool,
    /// Why not, for the model.
    reason: Option<String>,
    /// Who answers, for the record.
    #[serde(rename = "actor")]
    _actor: Option<String>,
}
