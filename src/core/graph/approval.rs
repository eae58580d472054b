//! Who approved which commit of a pull request. Only what was heard from a person is here.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::record::{Record, is_on};
use super::run::Run;
use crate::core::engine::Engine;
use crate::model::{
    Activity, CommentId, Error, Event, ItemRef, Kind, Result, ReviewState, System, Time,
};
use crate::store::file;

#[derive(Default, Serialize, Deserialize)]
struct Approvals {
    version: u32,
    approvals: Vec<Approval>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Approval {
    pull_request: ItemRef,
    commit: String,
    /// A GitHub login, or the Slack id of someone who has none.
    by: String,
    at: Time,
    /// The approving review, which can be dismissed later.
    review: Option<CommentId>,
    /// The activity that gave it.
    key: String,
}

fn path(engine: &Engine, item: &ItemRef) -> PathBuf {
    let name = format!("approvals/{}.json", item.unique_slug());
    engine.layout().graph_dir().join(name)
}

/// The caller holds the item's graph lock.
fn update(
    engine: &Engine,
    item: &ItemRef,
    change: impl FnOnce(&mut Vec<Approval>) -> Result<()>,
) -> Result<()> {
    let path = path(engine, item);
    let stored: Approvals = file::read_json_or_set_aside(&path)?.unwrap_or_default();
    let mut approvals = stored.approvals;
    change(&mut approvals)?;
    match approvals.is_empty() {
        true => file::remove(&path),
        false => file::write_json(&path, &Approvals { version: 1, approvals }),
    }
}

/// Records that `by` approves those of `tickets` that are pull requests, as they stand.
pub fn grant(
    engine: &Engine,
    item: &ItemRef,
    tickets: &[ItemRef],
    by: &str,
    activity: &Activity,
) -> Result<()> {
    update(engine, item, |approvals| {
        // Heard again after a crash, it must not come to cover a later push.
        if approvals.iter().any(|approval| approval.key == activity.key) {
            return Ok(());
        }
        for pull in tickets {
            let Some(commit) = approved_commit(engine, pull, activity)? else {
                continue;
            };
            let event = Event::info("graph.merge_approved").item(item).with("pull_request", pull);
            engine.emit(event.with("actor", by).with("commit", &commit));
            approvals.retain(|approval| approval.pull_request != *pull);
            approvals.push(Approval {
                pull_request: pull.clone(),
                commit,
                by: by.to_owned(),
                at: activity.at,
                review: approving_review(pull, activity),
                key: activity.key.clone(),
            });
        }
        Ok(())
    })
}

fn approving_review(pull: &ItemRef, activity: &Activity) -> Option<CommentId> {
    let Kind::Review(review) = &activity.kind else {
        return None;
    };
    (review.state == ReviewState::Approved && activity.target.item() == Some(pull))
        .then(|| review.id.clone())
}

/// A review names its commit. A comment is about the head as it is when we hear of it.
fn approved_commit(
    engine: &Engine,
    ticket: &ItemRef,
    activity: &Activity,
) -> Result<Option<String>> {
    let is_there = activity.target.item() == Some(ticket);
    match (&activity.kind, &activity.subject) {
        (Kind::Review(review), _) if is_there && review.commit.is_some() => {
            Ok(review.commit.clone())
        }
        (_, Some(subject)) if is_there && !subject.is_pull_request => Ok(None),
        _ => Ok(engine.github().subject(ticket)?.and_then(|it| it.head).map(|head| head.sha)),
    }
}

pub fn withdraw(engine: &Engine, item: &ItemRef, tickets: &[ItemRef]) -> Result<()> {
    update(engine, item, |approvals| {
        approvals.retain(|approval| !tickets.contains(&approval.pull_request));
        Ok(())
    })
}

pub fn forget(engine: &Engine, item: &ItemRef) -> Result<()> {
    file::remove(&path(engine, item))
}

/// The commit that may be merged, which is the pull request's head. The error says what is missing.
/// While the graph is turned off nothing is asked for, and this is `None`.
pub fn merge_approved(engine: &Engine, item: &ItemRef, pull: &ItemRef) -> Result<Option<String>> {
    if !is_on(engine) {
        return Ok(None);
    }
    let refuse = |why: String| Error::refused(format!("{pull} may not be merged: {why}"));
    let no_loop = || refuse(format!("{item} has no loop here, so a person merges"));
    let record = Record::read(engine, item)?.ok_or_else(no_loop)?;
    let run = record.pull_run(engine, pull)?.map_or_else(|| record.own_run(engine), Ok)?;
    if let Some(why) = objection(&run) {
        return Err(refuse(why));
    }
    let config = engine.config();
    let again = "an authorized person must approve it in a review, or reply `approved` on it";
    let stored: Approvals = file::read_json(&path(engine, item))?.unwrap_or_default();
    let is_authorized = |by: &str| {
        [System::GitHub, System::Slack].iter().any(|system| config.authorizes(&system.person(by)))
    };
    let mut approvals = stored.approvals.into_iter();
    let approval = approvals.find(|it| it.pull_request == *pull && is_authorized(&it.by));
    let Approval { commit, by, review, .. } =
        approval.ok_or_else(|| refuse(format!("no approval is on record; {again}")))?;
    if let Some(id) = review
        && engine.github().review(pull, &id)?.state != ReviewState::Approved
    {
        return Err(refuse(format!("the review by {by} was dismissed; {again}")));
    }
    let head = engine.github().pull_request(pull)?.head;
    match head.is_some_and(|head| head.sha == commit) {
        true => Ok(Some(commit)),
        false => Err(refuse(format!("it was pushed to after {by} approved {commit:.7}; {again}"))),
    }
}

fn objection(run: &Run) -> Option<String> {
    let mut gates = run.graph.nodes.iter().filter(|node| node.approves_merge).peekable();
    if run.graph.guest && gates.peek().is_none() {
        return Some(format!("{} leaves merging to the repository's maintainers", run.graph.name));
    }
    let here = run.graph.position(&run.state.current_node);
    let ahead =
        gates.find(|gate| !run.state.is_skipped(gate) && run.graph.position(&gate.id) >= here)?;
    Some(format!(
        "the gate {} has not been passed; the loop is at {}",
        ahead.id, run.state.current_node
    ))
}
