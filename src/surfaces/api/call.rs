//! Performs an operation for REST and MCP alike: here, on a member, or across the fleet.

use axum::http::StatusCode;
use serde_json::Value;

use super::failure::Failure;
use super::input;
use super::operation::{Input, Operation, Reach, Shape};
use super::page::{Answer, Page};
use super::routes::events::DEFAULT_LIMIT;
use crate::config::Member;
use crate::core::engine::Engine;
use crate::model::{Error, Event};
use crate::ops::fleet::{self, Holders};
use crate::sys::api_client::Reply;

pub const IGNORED_FIELD: &str = "ignored";

#[derive(Clone, Copy)]
pub enum Surface {
    Query,
    Body,
    Mcp,
}

/// Success or not, the answer names the fields that were ignored: one may be a misspelling.
pub fn perform(
    engine: &Engine,
    operation: &Operation,
    input: Input,
    surface: Surface,
) -> Result<Answer, Failure> {
    let ignored = input::ignored(operation, &input);
    let outcome = check_and_route(engine, operation, input, surface);
    if ignored.is_empty() {
        return outcome;
    }
    let mut answer = outcome.map_err(|failure| failure.with(IGNORED_FIELD, ignored.clone()))?;
    // What a GET returns may be a map or a stored record, so there only a header says it.
    if let (Value::Object(fields), Surface::Body | Surface::Mcp) = (&mut answer.body, surface) {
        fields.insert(IGNORED_FIELD.into(), ignored.clone().into());
    }
    Ok(Answer { ignored, ..answer })
}

fn check_and_route(
    engine: &Engine,
    operation: &Operation,
    mut input: Input,
    surface: Surface,
) -> Result<Answer, Failure> {
    let place = if matches!(surface, Surface::Query) { "query" } else { "body" };
    let mistakes = input::check(operation, &mut input, place);
    if !mistakes.is_empty() {
        return Err(mistakes.into());
    }
    let outcome = route(engine, operation, input);
    if operation.changes_state {
        let event = match surface {
            Surface::Mcp => Event::info("mcp.call").with("tool", operation.name),
            Surface::Query | Surface::Body => {
                Event::info("api.request").with("path", operation.path)
            }
        };
        let status = outcome.as_ref().map_or_else(|failure| failure.status, |_| StatusCode::OK);
        engine.emit(event.with("status", status.as_u16()));
    }
    outcome.map_err(
        |failure| {
            if operation.shape == Shape::Report { failure.reported() } else { failure }
        },
    )
}

fn route(engine: &Engine, operation: &Operation, mut input: Input) -> Result<Answer, Failure> {
    let config = engine.config();
    let named = input.shift_remove("instance").filter(|_| operation.reach != Reach::OnlyHere);
    let named = named.as_ref().and_then(Value::as_str);
    let is_manager = fleet::is_manager(&config);
    if is_manager {
        (operation.managers_check)(engine, &input)?;
    }
    let own = config.instance.label();
    let name = match (named, operation.reach) {
        (Some(name), _) => name.to_owned(),
        (None, Reach::Everywhere) if is_manager => return merge(engine, operation, input),
        (None, Reach::ItemHolder | Reach::StandingHolder) if is_manager => {
            holder(engine, operation, &input)?
        }
        (None, _) => return Ok(operation.run(engine, input)?),
    };
    let mut answer = if name == own {
        operation.run(engine, input)?
    } else {
        proxy(engine, operation, &fleet::member(&config, &name)?, input)?
    };
    if is_manager && operation.is_stamped {
        stamp(&mut answer.body, &name);
    }
    Ok(answer)
}

fn proxy(
    engine: &Engine,
    operation: &Operation,
    member: &Member,
    input: Input,
) -> Result<Answer, Failure> {
    let page = Page::of(&input, 0);
    let reply = fleet::call(engine, member, operation.method.clone(), operation.path, input);
    let Reply { body, total, .. } = match reply {
        Ok(reply) if reply.status.is_success() => reply,
        Ok(refusal) => return Err(Failure::from(refusal).with("instance", member.name.as_str())),
        Err(error) => {
            return Err(Failure::new(StatusCode::BAD_GATEWAY, error.message)
                .with("instance", member.name.as_str()));
        }
    };
    Ok(match (body, total) {
        (body, Some(total)) => page.answer(body, total),
        // A member that names no total has not paged.
        (Value::Array(rows), None) if operation.shape == Shape::List => page.cut(rows.len(), rows),
        (body, None) => Answer::of(body),
    })
}

/// Whose call this is. With no holder it is the manager's, which says so itself if it lacks the record.
fn holder(engine: &Engine, operation: &Operation, input: &Input) -> Result<String, Failure> {
    let given = |field: &str| input.get(field)?.as_str().filter(|text| !text.is_empty());
    let own = engine.config().instance.label().to_owned();
    let (subject, found) =
        match (operation.reach, given("name"), given("workItem").or(given("ref"))) {
            (Reach::StandingHolder, Some(name), _) => {
                (name, fleet::holders_of_standing(engine, name)?)
            }
            (Reach::ItemHolder, _, Some(item)) => (item, fleet::holders_of_item(engine, item)?),
            _ => return Ok(own),
        };
    let Holders { mut names, silent } = found;
    if names.len() > 1 {
        let detail =
            format!("{subject} is held by {}; choose one with `instance`", names.join(" and "));
        return Err(Failure::new(StatusCode::CONFLICT, detail).with("candidates", names));
    }
    match (names.pop(), silent.first()) {
        (Some(name), _) => Ok(name),
        // Acting here could start a second agent on what that member holds.
        (None, Some(member)) if operation.changes_state => {
            let detail = format!(
                "{member} does not answer and may hold {subject}; choose who acts with `instance`"
            );
            Err(Failure::new(StatusCode::BAD_GATEWAY, detail).with("instance", member.as_str()))
        }
        (None, _) => Ok(own),
    }
}

fn merge(engine: &Engine, operation: &Operation, mut input: Input) -> Result<Answer, Failure> {
    let is_log = operation.shape == Shape::Log;
    let page = Page::of(&input, if is_log { DEFAULT_LIMIT } else { 0 });
    // Any instance may hold all the rows up to the page's end.
    input.shift_remove("offset");
    input.insert("limit".into(), page.end().unwrap_or(0).into());
    let own = operation.run(engine, input.clone())?;
    let mut parts = vec![(engine.config().instance.label().to_owned(), own.total, own.body)];
    let mut left_out = Vec::new();
    for (name, reply) in fleet::ask_all(engine, operation.path, &input) {
        match reply {
            Ok(Reply { status, total, body }) if status.is_success() && body.is_array() => {
                parts.push((name, total, body))
            }
            _ => left_out.push(name),
        }
    }
    let (mut rows, mut total) = (Vec::new(), 0);
    for (name, count, mut body) in parts {
        stamp(&mut body, &name);
        let part = body.as_array_mut().ok_or_else(|| Error::failed("a list has no rows"))?;
        total += count.unwrap_or(part.len());
        rows.append(part);
    }
    let answer = if is_log { page.cut_from_end(rows) } else { page.cut(total, rows) };
    Ok(Answer { left_out, ..answer })
}

fn stamp(body: &mut Value, instance: &str) {
    match body {
        Value::Array(rows) => rows.iter_mut().for_each(|row| stamp(row, instance)),
        Value::Object(fields) => drop(fields.insert("instance".into(), instance.into())),
        _ => {}
    }
}
