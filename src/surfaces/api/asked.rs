//! Answers another member's question. It is run here, and never passed on.

use axum::http::StatusCode;
use serde_json::{Value, json};

use super::asking::{Answered, CHANGE_PATIENCE, DRAIN, Question, RUN_COMMAND, VERSION};
use super::failure::Failure;
use super::operation::{Across, Input, Operation};
use super::page::Answer;
use super::{input, owner, routes};
use crate::core::engine::Engine;
use crate::core::loops;
use crate::model::{Context, Error, Result, text};
use crate::sys::process;

pub fn answer(engine: &Engine, question: &[u8]) -> Vec<u8> {
    engine.refresh();
    let (status, total, body) = match perform(engine, question) {
        Ok(Answer { body, total, .. }) => (StatusCode::OK, total, body),
        Err(Failure { status, body }) => (status, None, body),
    };
    let answered = Answered { version: VERSION, status: status.as_u16(), total, body };
    json!(answered).to_string().into_bytes()
}

fn perform(engine: &Engine, question: &[u8]) -> Result<Answer, Failure> {
    let own = engine.config().instance.name.clone();
    let unreadable = || {
        Error::invalid(format!("{own} can't read the question; run one release on every member"))
    };
    let question = serde_json::from_slice::<Question>(question).ok();
    let Question { operation: name, mut input, .. } =
        question.filter(|it| it.version == VERSION).ok_or_else(unreadable)?;
    if name == RUN_COMMAND {
        return Ok(Answer::of(run_command(engine, input)?));
    }
    let is_meant = |it: &&Operation| it.name == name && it.across.is_offered();
    let operation = routes::all().iter().find(is_meant).ok_or_else(|| {
        let name = text::one_line(&name, 60);
        Error::refused(format!("{own} does not do {name} for another member; call its own API"))
    })?;
    let mistakes = input::check(operation, &mut input, "body");
    if !mistakes.is_empty() {
        return Err(mistakes.into());
    }
    if name == DRAIN && input["member"] != own {
        return Err(Error::invalid(format!("this is {own}, and it drains no other")).into());
    }
    let subject = owner::subject(engine, operation, &input)?;
    if operation.across == Across::Loop {
        // Its checks run in the checkout, so no other member says which that is.
        let checkout = subject.as_ref().map(|it| loops::checkout_of(engine, &it.lane));
        let absent = || Error::not_found(format!("{own} has no checkout of that item"));
        input.insert("repo".into(), json!(checkout.transpose()?.flatten().ok_or_else(absent)?));
    }
    Ok(owner::run_here(engine, operation, subject.as_ref(), input)?)
}

/// The CLI reads the line, and refuses all that is not about an item.
fn run_command(engine: &Engine, line: Input) -> Result<Value> {
    let line = serde_json::to_vec(&line).context(|| "encode a command line")?;
    let mut command = process::command(process::the_loop()?);
    command.arg("--config").arg(&engine.config().path).args(["sessions", "asked"]);
    let ended = process::run(command.current_dir(engine.layout().root()), &line, CHANGE_PATIENCE)?;
    let code = ended.status.code().ok_or_else(|| {
        Error::failed("the command was killed, and may or may not have been done")
    })?;
    Ok(json!({"code": code, "stdout": ended.stdout, "stderr": ended.stderr}))
}
