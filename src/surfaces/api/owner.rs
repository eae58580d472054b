//! An operation about an item, in a cluster: which item that is, and running it at its owner.

use serde_json::{Value, json};

use super::asking::CAUTION;
use super::input::text_of;
use super::operation::{Across, Input, Operation};
use super::page::Answer;
use crate::core::engine::Engine;
use crate::core::verbs::owner::{Intent, Subject};
use crate::model::Result;

/// `None` without a cluster, and for a call that names no item.
pub fn subject(engine: &Engine, operation: &Operation, input: &Input) -> Result<Option<Subject>> {
    let given = |field: &str| text_of(input, field);
    let either = |first, second| given(first).or(given(second)).unwrap_or_default();
    let is_rehearsal = input.get("dryRun").is_some_and(|it| *it == true);
    let intent = match operation.across {
        _ if is_rehearsal || !operation.changes_state => Intent::Read,
        Across::Lane => Intent::ChangeItself,
        _ => Intent::Change,
    };
    match operation.across {
        _ if !engine.config().cluster.is_on() => Ok(None),
        Across::Owner | Across::Lane | Across::AtOwner => {
            Subject::named(engine, either("workItem", "ref"), intent)
        }
        Across::Loop => Subject::known(engine, either("ref", "workItem"), intent),
        Across::Asker => Subject::asking(engine, given("id").unwrap_or_default()),
        Across::Not | Across::Named | Across::Merged => Ok(None),
    }
}

pub fn run_here(
    engine: &Engine,
    operation: &Operation,
    subject: Option<&Subject>,
    input: Input,
) -> Result<Answer> {
    let Some(subject) = subject else { return operation.run(engine, input) };
    let (mut answer, caution) = subject.here(engine, || operation.run(engine, input))?;
    if let (Some(caution), Value::Object(fields)) = (caution, &mut answer.body) {
        if let Some(Value::Array(messages)) = fields.get_mut("messages") {
            messages.push(json!({"stream": "err", "text": caution}));
        }
        fields.insert(CAUTION.into(), caution.into());
    }
    Ok(answer)
}
