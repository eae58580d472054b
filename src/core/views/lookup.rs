//! Finding items, their agents and their approved text.

use crate::core::engine::Engine;
use crate::core::item::{ApprovedText, Item, Items, Mark};
use crate::model::{Agent, Error, ItemRef, Result, Subject};
use crate::store::records::ItemRecord;

/// The agents that live work items and their pull requests have had launched.
pub fn agents(items: &Items) -> Result<Vec<Agent>> {
    Ok(items.marked(&[Mark::Agent])?.iter().flat_map(|item| item.sessions.agents()).collect())
}

/// The item that has a session for `of`: itself, or the work item that it is linked to.
pub fn holder_of(items: &Items, of: &ItemRef) -> Result<Item> {
    let own = items.get(of)?;
    if own.sessions.own().is_some() {
        return Ok(own);
    }
    items.get(items.owners_of(of)?.first().ok_or_else(|| of.no_session())?)
}

/// The agent that hears an item: its own, or for a linked pull request perhaps its work item's.
pub fn agent_of(items: &Items, of: &ItemRef) -> Result<Agent> {
    holder_of(items, of)?.sessions.agent_for(of).ok_or_else(|| {
        Error::not_found(format!(
            "the agent of {of} has not been started yet; see `the-loop sessions list`"
        ))
    })
}

/// Every item that has a record of either kind.
pub fn known_items(items: &Items) -> Result<Vec<ItemRef>> {
    let known = items.marked_refs(&[Mark::Recorded, Mark::Session])?;
    Ok(known.into_iter().map(|(item, _)| item).collect())
}

pub fn work_items(items: &Items) -> Result<Vec<ItemRecord>> {
    let all = items.marked_anywhere(&[Mark::Recorded])?;
    let mut records = Vec::from_iter(all.into_iter().map(|item| item.record));
    records.sort_by(|one, other| one.item.cmp(&other.item));
    Ok(records)
}

pub fn work_item(items: &Items, item: &ItemRef) -> Result<ItemRecord> {
    let record =
        Some(items.anywhere(item)?.record).filter(|record| !record.section_names().is_empty());
    record.ok_or_else(|| Error::not_found(format!("nothing is recorded of {item}")))
}

/// The text that an agent may be given. With an approval on record, the tracker is not asked.
pub fn approved_subject(engine: &Engine, of: &ItemRef) -> Result<Subject> {
    if let Some(approval) = engine.items().get(of)?.approval {
        return Ok(approval.subject);
    }
    let found = engine.tracker(&of.repo).subject(of)?;
    let mut subject = found.ok_or_else(|| Error::not_found(format!("{of} does not exist")))?;
    withhold_edits(engine, of, &mut subject).map(|_| subject)
}

/// Puts the approved title and body in place of an outsider's later ones, and says whether it did.
pub fn withhold_edits(engine: &Engine, of: &ItemRef, subject: &mut Subject) -> Result<bool> {
    let (config, item) = (engine.config(), engine.items().get(of)?);
    let started = item.record.lifecycle.and_then(|lifecycle| lifecycle.started_at);
    let editors = |since| engine.tracker(&of.repo).editors(of, since);
    (subject.title, subject.body) = match (item.approval, started) {
        (Some(approval), _) if approval.differs_from(subject) => {
            // No ingress may have seen the edit yet, and none notes it while the item is stopped.
            if approval.is_trusted(&config) && engine.tracker(&of.repo).names_editors() {
                let editors = editors(approval.at)?;
                if !editors.is_empty() && ApprovedText::allows_edits(&config, subject, &editors) {
                    return Ok(false);
                }
            }
            (approval.subject.title, approval.subject.body)
        }
        // Its records came without the approved text, so only the tracker knows of a change.
        (None, Some(started))
            if !ApprovedText::allows_edits(&config, subject, &editors(started)?) =>
        {
            ("(withheld)".to_owned(), "(withheld: edited after the start)".to_owned())
        }
        _ => return Ok(false),
    };
    Ok(true)
}
