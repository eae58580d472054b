//! Two pull requests of ours that each merge into their base, but not both.

use super::input::Comparison;
use super::pulls;
use super::step::Step;
use crate::core::item::Item;
use crate::model::{Event, ItemRef, Result};

pub fn compared(step: &mut Step, Comparison { pull: id, done, with }: &Comparison) -> Result<()> {
    if !is_open(&step.item, id) {
        return Ok(());
    }
    let pull = pulls::entry(step, id);
    let known = pull.clashes.clone();
    pull.clashes.retain(|known| done.is_none() && with.iter().all(|it| it.pull != known.pull));
    let found = with.iter().filter(|it| !it.files.is_empty());
    pull.clashes.extend(found.clone().cloned());
    if done.is_some() {
        pull.following.compared.clone_from(done);
    }
    for clash in found.filter(|it| known.iter().all(|known| known.pull != it.pull)) {
        let event = Event::info("pr.clash").item(step.id).with("pull_request", id);
        step.log(event.with("other", &clash.pull).with("files", &clash.files));
    }
    prune(step, id)
}

/// Forgets the clashes with pull requests that are closed, or no longer worked on.
pub fn prune(step: &mut Step, id: &ItemRef) -> Result<()> {
    let mut kept = Vec::new();
    for clash in pulls::entry(step, id).clashes.clone() {
        let item: &Item = match clash.item == *step.id {
            true => &step.item,
            false => step.facts.other(&clash.item)?,
        };
        kept.extend(is_open(item, &clash.pull).then_some(clash));
    }
    pulls::entry(step, id).clashes = kept;
    Ok(())
}

fn is_open(item: &Item, pull: &ItemRef) -> bool {
    item.followed_pulls().any(|(id, _)| id == pull)
}
