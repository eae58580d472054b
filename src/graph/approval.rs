//! Who approved which commit of a pull request. Only what was heard from a person is here.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::record::{Record, is_on};
use super::run::Run;
use crate::app::App;
use crate::model::{Activity, Error, Event, ItemRef, Kind, Result, ReviewState, Time};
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
    review: Option<u64>,
    /// The activity that gave it.
    key: String,
}

fn path(app: &App, item: &ItemRef) -> PathBuf {
    let name = format!("approvals/{}.json", item.unique_slug());
    app.layout().graph_dir().join(name)
}

/// The caller holds the item's graph lock.
fn update(
    app: &App,
    item: &ItemRef,
    change: impl FnOnce(&mut Vec<Approval>) -> Result<()>,
) -> Result<()> {
    let path = path(app, item);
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
    app: &App,
    item: &ItemRef,
    tickets: &[ItemRef],
    by: &str,
    activity: &Activity,
) -> Result<()> {
    update(app, item, |approvals| {
        // Heard again after a crash, it must not come to cover a later push.
        if approvals.iter().any(|approval| approval.key == activity.key) {
            return Ok(());
        }
        for pull in tickets {
            let Some(commit) = approved_commit(app, pull, activity)? else {
                continue;
            };
            let event = Event::info("graph.merge_approved").item(item).with("pull_request", pull);
            app.emit(event.with("actor", by).with("commit", &commit));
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

fn approving_review(pull: &ItemRef, activity: &Activity) -> Option<u64> {
    let Kind::Review(review) = &activity.kind else {
        return None;
    };
    (review.state == ReviewState::Approved && activity.target.item() == Some(pull))
        .then_some(review.id)
}

/// A review names its commit. A comment is about the head as it is when we hear of it.
fn approved_commit(app: &App, ticket: &ItemRef, activity: &Activity) -> Result<Option<String>> {
    let is_there = activity.target.item() == Some(ticket);
    match (&activity.kind, &activity.subject) {
        (Kind::Review(review), _) if is_there && review.commit.is_some() => {
            Ok(review.commit.clone())
        }
        (_, Some(subject)) if is_there && !subject.is_pull_request => Ok(None),
        _ => Ok(app.github().subject(ticket)?.and_then(|it| it.head).map(|head| head.sha)),
    }
}

pub fn withdraw(app: &App, item: &ItemRef, tickets: &[ItemRef]) -> Result<()> {
    update(app, item, |approvals| {
        approvals.retain(|approval| !tickets.contains(&approval.pull_request));
        Ok(())
    })
}

pub fn forget(app: &App, item: &ItemRef) -> Result<()> {
    file::remove(&path(app, item))
}

/// The commit that may be merged, which is the pull request's head. The error says what is missing.
/// While the graph is turned off nothing is asked for, and this is `None`.
pub fn merge_approved(app: &App, item: &ItemRef, pull: &ItemRef) -> Result<Option<String>> {
    if !is_on(app) {
        return Ok(None);
    }
    let refuse = |why: String| Error::refused(format!("{pull} may not be merged: {why}"));
    let no_loop = || refuse(format!("{item} has no loop here, so a person merges"));
    let record = Record::read(app, item)?.ok_or_else(no_loop)?;
    let run = record.pull_run(app, pull)?.map_or_else(|| record.own_run(app), Ok)?;
    if let Some(why) = objection(&run) {
        return Err(refuse(why));
    }
    let config = app.config();
    let again = "an authorized person must approve it in a review, or reply `approved` on it";
    let stored: Approvals = file::read_json(&path(app, item))?.unwrap_or_default();
    let is_authorized = |by: &str| config.authorizes(by) || config.person_by_slack(by).is_some();
    let mut approvals = stored.approvals.into_iter();
    let approval = approvals.find(|it| it.pull_request == *pull && is_authorized(&it.by));
    let Approval { commit, by, review, .. } =
        approval.ok_or_else(|| refuse(format!("no approval is on record; {again}")))?;
    if let Some(id) = review
        && app.github().review(pull, id)?.state != ReviewState::Approved
    {
        return Err(refuse(format!("the review by {by} was dismissed; {again}")));
    }
    let head = app.github().pull_request(pull)?.head;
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
