//! Whose a ticket is, and what these verbs note on that work item.

use crate::core::decide::{Report, Request};
use crate::core::engine::Engine;
use crate::model::{Error, ItemRef, Person, Result};

/// The managed work items that `item` is, or is a linked pull request of. Refuses if there is none.
pub fn owners(engine: &Engine, item: &ItemRef) -> Result<Vec<ItemRef>> {
    let owners = work_items(engine, item)?;
    if owners.is_empty() {
        return Err(Error::refused(format!(
            "this instance does not manage {}; start it, or link it to its work item with `the-loop sessions link-pr`",
            item.short()
        )));
    }
    Ok(owners)
}

fn work_items(engine: &Engine, item: &ItemRef) -> Result<Vec<ItemRef>> {
    let mut owners = engine.items().owners_of(item)?;
    if engine.items().get(item)?.is_managed(&engine.config()) {
        owners.push(item.clone());
    }
    Ok(owners)
}

/// Those of every work item that `item` belongs to.
pub fn collaborators(engine: &Engine, item: &ItemRef) -> Result<Vec<Person>> {
    let mut people = Vec::new();
    for owner in work_items(engine, item)? {
        let record = engine.items().get(&owner)?.record;
        people.extend(record.collaborators().map(|person| owner.person(&person.login)));
    }
    Ok(people)
}

/// Marks the agent of `item`, or else that of its owner, as waiting for an answer.
pub fn note_question(
    engine: &Engine,
    owner: &ItemRef,
    item: &ItemRef,
    question: &str,
    default: Option<&str>,
) -> Result<()> {
    let default = default.map(str::to_owned);
    let request = Request::Ask { on: item.clone(), default, question: question.to_owned() };
    engine.request(owner, request).map(drop)
}

/// Notes that the agent of `item`, or else that of its owner, has said how things stand.
pub fn note_report(engine: &Engine, owner: &ItemRef, item: &ItemRef) -> Result<()> {
    engine.request(owner, Request::Reported(item.clone())).map(drop)
}

/// Changes with each answer and each start, after which the same words are a new question.
pub fn round_of_questions(engine: &Engine, owner: &ItemRef, on: &ItemRef) -> Result<String> {
    let item = engine.items().get(owner)?;
    let agent = item.sessions.agent_for(&item.listener(Some(on)));
    let typed_at = match agent {
        Some(agent) => engine.statuses_or_unknown(&[agent])?[0].typed_at,
        None => None,
    };
    let started_at = item.record.lifecycle.and_then(|lifecycle| lifecycle.started_at);
    Ok(format!("{} since {}", item.answers, started_at.max(typed_at).unwrap_or_default().millis()))
}

/// Has the pull request looked at, since no news may tell of what a verb has just done to it.
pub fn note_change(engine: &Engine, owners: &[ItemRef], pull: &ItemRef) -> Result<()> {
    let changed = || Report::PullChanged { pull: pull.clone(), is_whole: true };
    owners.iter().try_for_each(|owner| engine.record(owner, changed()))
}
