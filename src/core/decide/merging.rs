//! What comments say about merging a pull request, and the close that our own merge causes.

use super::step::Step;
use crate::core::graph;
use crate::model::{Activity, Done, ItemRef, Kind, Outcome, Result};
use crate::ports::forge::Opinion;

/// Notes an authorized person's `approved` or `changes requested` on a pull request. The forge
/// keeps reviews itself, but not which commit a comment was about.
pub fn hear(step: &mut Step, activity: &Activity) -> Result<()> {
    let (Kind::Comment(comment), Some(pull), Some(by)) =
        (&activity.kind, activity.target.item(), &activity.actor)
    else {
        return Ok(());
    };
    let is_pull = pull != step.id || activity.is_on_pull_request();
    let Some(approves) = graph::approval_in(&comment.body).filter(|_| is_pull) else {
        return Ok(());
    };
    let commit = step.facts.pull_state(pull)?.head_sha.clone();
    let opinions = step.item.opinions.entry(pull.clone()).or_default();
    if opinions.iter().all(|known| known.by != *by || known.at <= activity.at) {
        opinions.retain(|known| known.by != *by);
        opinions.push(Opinion { by: by.clone(), approves, commit, at: activity.at });
    }
    Ok(())
}

/// Noted before the forge is asked, since its webhook may come before its answer.
pub fn begin(step: &mut Step, pull: &ItemRef) -> Outcome {
    step.item.approved_merges.insert(pull.clone());
    Outcome::Done(Done::Recorded)
}

/// Whether an approved merge of ours has finished the item, whoever the tracker says closed it.
/// If the forge can't say, the close keeps what an outsider's would.
pub fn has_finished_item(step: &Step) -> bool {
    let ours = &step.item.approved_merges;
    let is_merged = |pull| step.facts.pull_state(pull).is_ok_and(|it| it.merged_as.is_some());
    step.item.open_pulls().iter().all(|(pull, _)| ours.contains(pull)) && ours.iter().any(is_merged)
}
