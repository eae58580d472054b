//! `pr merge`, and all that it needs first.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::checks::Rollup;
use super::{bounds, input};
use crate::core::access::{self, Right};
use crate::core::decide::Request;
use crate::core::engine::Engine;
use crate::core::{graph, loops};
use crate::model::{Activity, Caller, Error, Event, ItemRef, Result, Time, marker};
use crate::ports::forge::{Merge, MergeMethod, Opinion};

/// Merges a pull request of a managed work item. Needs `routing.mergeOnApproval`, an authorized
/// person's approval of its head commit, no request for changes, and no failing or pending check.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct MergeRequest {
    /// The pull request: a ref, `owner/repo#N`, a URL, or a number in the repository of `workItem`.
    #[serde(rename = "ref")]
    pub pull_request: String,
    /// The work item that a bare number is relative to.
    pub work_item: Option<String>,
    /// Unset: the first of these that the repository allows.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub method: Option<MergeMethod>,
    /// Merge only if the head is still this commit.
    pub sha: Option<String>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Merged {
    pub pull_request: ItemRef,
    /// False while it waits in the repository's merge queue.
    pub merged: bool,
    /// The merge commit; empty until then.
    pub sha: String,
}

pub fn merge(engine: &Engine, caller: &Caller, request: &MergeRequest) -> Result<Merged> {
    access::require(&engine.config(), caller, Right::Verb)?;
    let pull = input::relative_pull(engine, &request.pull_request, request.work_item.as_deref())?;
    if !engine.config().routing.merge_on_approval {
        return Err(Error::refused(
            "routing.mergeOnApproval is off, so a person merges; say on the ticket that it is ready",
        ));
    }
    let forge = engine.forge(&pull.repo)?;
    // First, so that a retry still succeeds once the merge has ended the item here.
    let state = forge.pull_state(&pull)?;
    if let Some(sha) = state.merged_as {
        return Ok(Merged { pull_request: pull, merged: true, sha });
    }
    let (owners, head) = (bounds::owners(engine, caller, &pull)?, &state.head_sha);
    bounds::require_mergeable_base(engine, caller, &pull, &state.base)?;
    let refuse = |why: String| Error::refused(format!("{pull} may not be merged: {why}"));
    if let Some(other) = engine.db().linked_to(&pull, true)?.iter().find(|it| !owners.contains(it))
    {
        let why = "is on another member of the cluster, whose gates can't be asked from here";
        return Err(refuse(format!(
            "its work item {} {why}; ask a person to merge",
            other.short()
        )));
    }
    if let Some(why) = objection_of_people(engine, &owners, &pull, head)? {
        return Err(refuse(why));
    }
    if let Some(other) = request.sha.as_ref().filter(|sha| *sha != head) {
        return Err(refuse(format!("the approved commit is {head}, not {other}")));
    }
    if let Some(why) = objection_of_checks(&Rollup::of(&forge.checks(&pull.repo, head)?)) {
        return Err(refuse(why));
    }
    for owner in &owners {
        engine.request(owner, Request::Merge(pull.clone()))?;
        engine.secure(&owner.into())?;
    }
    // Only this commit is merged, so a push since these checks gets no ride.
    let (event, sha) = match forge.merge(&pull, request.method, head)? {
        Merge::Done(sha) => (Event::info("pr.merged").with("sha", &sha), Some(sha)),
        Merge::Queued => (Event::info("pr.merge_queued"), None),
    };
    engine.emit(event.item(&owners[0]).with("pull_request", &pull));
    Ok(Merged { pull_request: pull, merged: sha.is_some(), sha: sha.unwrap_or_default() })
}

/// Each person's last word counts, whether it was a review or a comment.
fn objection_of_people(
    engine: &Engine,
    owners: &[ItemRef],
    pull: &ItemRef,
    head: &str,
) -> Result<Option<String>> {
    let (mut all, mut at_gates) = (engine.forge(&pull.repo)?.opinions(pull)?, Vec::new());
    for owner in owners {
        at_gates.extend(loops::merge_approved(engine, owner, pull)?);
        all.extend(engine.items().get(owner)?.opinions.remove(pull).unwrap_or_default());
    }
    all.extend(at_gates.iter().cloned());
    all.extend(objecting_comments(engine, pull)?);
    // Within one second, a request for changes is taken to be the later word.
    all.sort_by_key(|opinion| (opinion.at.seconds(), !opinion.approves));
    let is_last =
        |(nth, opinion): &(usize, &Opinion)| all[nth + 1..].iter().all(|it| it.by != opinion.by);
    let standing =
        Vec::from_iter(all.iter().enumerate().filter(is_last).map(|(_, opinion)| opinion));
    if let Some(Opinion { by, .. }) = standing.iter().find(|opinion| !opinion.approves) {
        return Ok(Some(format!(
            "{} has requested changes; they must approve it, or someone must dismiss their review",
            by.id
        )));
    }
    // On a graph, only what was said at its gate is an approval.
    let config = engine.config();
    let approvals = match at_gates.is_empty() {
        true => standing.into_iter().filter(|it| config.authorizes(&it.by)).collect(),
        false => Vec::from_iter(&at_gates),
    };
    // A forge may carry a review over to the commit that a force-push put in its commit's place.
    let rewritten_at = engine.forge(&pull.repo)?.rewritten_at(pull)?;
    // A comment may have been heard only after a later push.
    let pushed_at = match approvals.iter().all(|opinion| opinion.is_review) {
        true => None,
        false => engine.forge(&pull.repo)?.pushed_at(pull, head)?,
    };
    let names_head = |opinion: &Opinion| opinion.commit == head && Some(opinion.at) > rewritten_at;
    let is_current = |opinion: &&Opinion| {
        let follows_push = pushed_at.is_some_and(|at| at.seconds() < opinion.at.seconds());
        names_head(opinion) && (opinion.is_review || follows_push)
    };
    let holds = if at_gates.is_empty() {
        approvals.iter().any(is_current)
    } else {
        approvals.iter().all(is_current)
    };
    Ok(match approvals.iter().rfind(|opinion| !is_current(opinion)) {
        _ if holds => None,
        Some(opinion) if names_head(opinion) && pushed_at.is_none() => Some(format!(
            "{} does not tell when its head was pushed, so the comment by {} may be about an \
             earlier commit; try again in a minute, or have it approved in a review",
            pull.system().title(),
            opinion.by.id
        )),
        Some(Opinion { by, .. }) => {
            Some(format!("it was pushed to after {} approved it; {}", by.id, loops::HOW_TO_APPROVE))
        }
        None => Some(format!("no approval is on record; {}", loops::HOW_TO_APPROVE)),
    })
}

/// Read afresh, since a request for changes stands even if no ingress has brought it, or it came
/// while the item was stopped.
fn objecting_comments(engine: &Engine, pull: &ItemRef) -> Result<Vec<Opinion>> {
    let (config, tracker) = (engine.config(), engine.tracker(&pull.repo));
    let objects = |body: &str| !marker::is_own(body) && graph::approval_in(body) == Some(false);
    let objection = |comment: Activity| {
        let by = comment.actor.clone().filter(|by| config.authorizes(by))?;
        let opinion = Opinion {
            by,
            approves: false,
            commit: String::new(),
            at: comment.at,
            is_review: false,
        };
        comment.body().is_some_and(objects).then_some(opinion)
    };
    Ok(tracker.comments_since(pull, Time::default())?.into_iter().filter_map(objection).collect())
}

fn objection_of_checks(Rollup { failing, pending, .. }: &Rollup) -> Option<String> {
    match (failing.is_empty(), pending.is_empty()) {
        (false, _) => Some(format!("these checks have not passed: {}", failing.join(", "))),
        (_, false) => Some(format!("these checks have not finished: {}", pending.join(", "))),
        _ => None,
    }
}

impl fmt::Display for Merged {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.merged {
            true => write!(f, "{} is merged as {}", self.pull_request, self.sha),
            false => write!(f, "{} is in the merge queue, and not merged yet", self.pull_request),
        }
    }
}
