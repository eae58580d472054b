//! Performs an operation for REST and MCP alike: here, on a member, or across a fleet or a cluster.

use axum::http::StatusCode;
use serde_json::Value;

use super::failure::Failure;
use super::operation::{Across, Input, Operation, Reach, Shape};
use super::page::{Answer, Page};
use super::routes::events::DEFAULT_LIMIT;
use super::{asking, guard, input, owner};
use crate::core::engine::Engine;
use crate::model::{Error, Event, Result};
use crate::ops::fleet::{self, Holders};
use crate::surfaces::daemon::http::Peer;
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
    peer: &Peer,
) -> Result<Answer, Failure> {
    let ignored = input::ignored(operation, &input);
    let outcome = check_and_route(engine, operation, input, surface, peer);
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
    peer: &Peer,
) -> Result<Answer, Failure> {
    let place = if matches!(surface, Surface::Query) { "query" } else { "body" };
    let mistakes = input::check(operation, &mut input, place);
    if !mistakes.is_empty() {
        return Err(mistakes.into());
    }
    let outcome = route(engine, operation, input, peer);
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

fn route(
    engine: &Engine,
    operation: &Operation,
    mut input: Input,
    peer: &Peer,
) -> Result<Answer, Failure> {
    let config = engine.config();
    let named = input.shift_remove("instance").filter(|_| operation.reach != Reach::OnlyHere);
    let named = named.as_ref().and_then(Value::as_str);
    let (is_manager, is_in_cluster) = (fleet::is_manager(&config), config.cluster.is_on());
    if is_manager {
        (operation.managers_check)(engine, &input)?;
    }
    let name = match (named, operation.reach) {
        (Some(name), _) => name.to_owned(),
        (None, Reach::Everywhere)
            if is_manager || is_in_cluster && operation.across == Across::Merged =>
        {
            return merge(engine, operation, input);
        }
        (None, Reach::ItemHolder | Reach::StandingHolder) if is_manager => {
            holder(engine, operation, &input)?
        }
        (None, _) => return in_cluster(engine, operation, input, None, peer),
    };
    let mut answer = match fleet::member(&config, &name) {
        _ if name == config.instance.label() => in_cluster(engine, operation, input, named, peer)?,
        Ok(member) => {
            let page = Page::of(&input, 0);
            let reply =
                fleet::call(engine, &member, operation.method.clone(), operation.path, input);
            passed_on(operation, &name, page, reply)?
        }
        Err(_) if is_in_cluster => {
            asking::require_member(engine, &name)?;
            in_cluster(engine, operation, input, named, peer)?
        }
        Err(unknown) => return Err(unknown.into()),
    };
    if is_manager && operation.is_stamped {
        stamp(&mut answer.body, &name);
    }
    Ok(answer)
}

/// At the member that is `named`, or else at the item's owner. Without a cluster that is here.
fn in_cluster(
    engine: &Engine,
    operation: &Operation,
    input: Input,
    named: Option<&str>,
    peer: &Peer,
) -> Result<Answer, Failure> {
    let config = engine.config();
    let subject = owner::subject(engine, operation, &input)?;
    let other = named.filter(|name| *name != config.instance.label());
    if let Some(subject) = &subject {
        // Finding out who calls takes a look at every process.
        if other.is_none() && engine.is_ours(&(&subject.lane).into())? {
            return Ok(owner::run_here(engine, operation, Some(subject), input)?);
        }
        if guard::is_items_agent(peer) {
            subject.admit_agent(engine)?;
            return Ok(operation.run(engine, input)?);
        }
    }
    let member = match (&subject, named) {
        (Some(subject), None) if operation.across == Across::AtOwner => {
            subject.require_here(engine, "this").map(|()| None)?
        }
        (Some(subject), None) => subject.elsewhere(engine)?,
        _ => other.map(str::to_owned),
    };
    let Some(member) = member else {
        return Ok(owner::run_here(engine, operation, subject.as_ref(), input)?);
    };
    if operation.across.is_offered() {
        (operation.managers_check)(engine, &input)?;
    }
    let (page, question) = (Page::of(&input, 0), (operation.name, input));
    let reply = match subject.filter(|_| named.is_none()) {
        Some(subject) => asking::ask_owner(engine, &member, &subject, question),
        None => asking::ask(engine, &member, question, operation.changes_state),
    };
    passed_on(operation, &member, page, reply)
}

/// Another instance's reply, as this one's answer.
fn passed_on(
    operation: &Operation,
    instance: &str,
    page: Page,
    reply: Result<Reply>,
) -> Result<Answer, Failure> {
    let Reply { body, total, .. } = match reply {
        Ok(reply) if reply.status.is_success() => reply,
        Ok(refusal) => return Err(Failure::from(refusal).with("instance", instance)),
        Err(error) => {
            return Err(
                Failure::new(StatusCode::BAD_GATEWAY, error.message).with("instance", instance)
            );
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
    let given = |field: &str| input::text_of(input, field);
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
    let mut replies = fleet::ask_all(engine, operation.path, &input);
    if operation.across == Across::Merged {
        let mut others = asking::ask_all(engine, operation.name, input.into())?;
        others.retain(|(name, _)| replies.iter().all(|(asked, _)| asked != name));
        replies.append(&mut others);
    }
    let mut left_out = Vec::new();
    for (name, reply) in replies {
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
