//! What comments say about merging a pull request, and the close that our own merge causes.

use std::time::Duration;

use super::stages;
use super::step::Step;
use crate::core::graph;
use crate::model::{Activity, Done, ItemRef, Kind, Outcome, Result, Time};
use crate::ports::forge::Opinion;

/// How long a tracker may take to close the issues that a merge names.
const CLOSING_TIME: Duration = Duration::from_secs(60);

/// Notes an authorized person's `approved` or `changes requested` on a pull request. The forge
/// keeps reviews itself, but not which commit a comment was about. An edited one can only object.
pub fn hear(step: &mut Step, activity: &Activity) -> Result<()> {
    let (Kind::Comment(comment), Some(pull), Some(by)) =
        (&activity.kind, activity.target.item(), &activity.actor)
    else {
        return Ok(());
    };
    let is_pull = pull != step.id || activity.is_on_pull_request() || step.item.is_pull_request();
    let said = graph::approval_in(&comment.body);
    let Some(approves) = said.filter(|&approves| is_pull && !(approves && comment.edited)) else {
        return Ok(());
    };
    let commit = step.facts.pull_state(pull)?.head_sha.clone();
    let opinions = step.item.opinions.entry(pull.clone()).or_default();
    if opinions.iter().all(|known| known.by != *by || known.at <= activity.at) {
        opinions.retain(|known| known.by != *by);
        opinions.push(Opinion {
            by: by.clone(),
            approves,
            commit,
            at: activity.at,
            is_review: false,
        });
    }
    Ok(())
}

/// Noted before the forge is asked, since its webhook may come before its answer.
pub fn begin(step: &mut Step, pull: &ItemRef) -> Outcome {
    step.item.approved_merges.insert(pull.clone());
    Outcome::Done(Done::Recorded)
}

/// Whether an approved merge of ours has finished the item: the close came with that merge,
/// whoever the tracker names for it, or later from our own account. If the forge can't say, the
/// close keeps what an outsider's would.
pub fn has_finished_item(step: &Step, close: &Activity) -> bool {
    let (ours, facts) = (&step.item.approved_merges, step.facts);
    if !step.item.open_pulls().iter().all(|(pull, _)| ours.contains(pull)) {
        return false;
    }
    let is_by_us =
        || facts.own_account(&step.id.repo).is_ok_and(|us| us.is_some() && *us == close.actor);
    let is_its_end = |merged: Time| close.at.since(merged) <= CLOSING_TIME || is_by_us();
    (stages::is_all_merged(&step.item) && is_by_us())
        || ours.iter().filter_map(|pull| facts.pull_state(pull).ok()?.merged_at).any(is_its_end)
}
