//! Anyone with write access can edit a remark, which then still bears its author's name.

use super::step::Step;
use crate::model::{Activity, Change, Changes, DropReason, ItemRef, Kind, Result};

/// Takes out what an outsider has edited, and says why the activity is dropped if nothing is left.
pub fn vet(step: &mut Step, on: &ItemRef, activity: &mut Activity) -> Result<Option<DropReason>> {
    let changes = changes(step, on, in_doubt(activity))?;
    let (config, author) = (step.config, activity.actor.clone());
    let fault = |id: &String| match changes.get(id)? {
        Change::Deleted => Some(DropReason::WorkItemNotFound),
        edit => (!edit.is_by(|by| Some(by) == author.as_ref() || config.authorizes(by)))
            .then_some(DropReason::EditedByOutsider),
    };
    let is_forged = changes.keys().any(|id| fault(id) == Some(DropReason::EditedByOutsider));
    let (dropped, what) = match &mut activity.kind {
        Kind::Comment(comment) => {
            comment.edited = changes.contains_key(&comment.node_id);
            (fault(&comment.node_id), "a comment")
        }
        // Its verdict can't be edited, and stands.
        Kind::Review(review) => {
            if fault(&review.node_id).is_some() {
                review.body.clear();
            }
            if let Some(comments) = &mut review.comments {
                comments.retain(|comment| fault(&comment.node_id).is_none());
            }
            (None, "part of a review")
        }
        _ => return Ok(None),
    };
    if is_forged && step.item.is_managed(config) {
        let reply = format!(
            "I did not pass on [{what}]({}), because someone who is not authorized had edited it. \
             Write again what still holds.",
            activity.url().unwrap_or_default()
        );
        step.comment_once(format!("forged:{}", activity.key), on, reply);
    }
    Ok(dropped)
}

/// Of the comments on one ticket, keeps those that no outsider has edited.
pub fn keep_vouched_for(step: &Step, on: &ItemRef, comments: &mut Vec<Activity>) -> Result<()> {
    let changes = changes(step, on, comments.iter().flat_map(in_doubt).collect())?;
    comments.retain(|comment| {
        in_doubt(comment).iter().filter_map(|id| changes.get(id)).all(|change| {
            change.is_by(|by| Some(by) == comment.actor.as_ref() || step.config.authorizes(by))
        })
    });
    Ok(())
}

fn changes(step: &Step, on: &ItemRef, remarks: Vec<String>) -> Result<Changes> {
    match remarks.is_empty() {
        true => Ok(Changes::new()),
        false => step.facts.changes(on, &remarks).cloned(),
    }
}

/// The ids of its texts that may have been edited. Nothing in a review shows that it was not.
fn in_doubt(activity: &Activity) -> Vec<String> {
    match &activity.kind {
        Kind::Comment(comment) if comment.edited => vec![comment.node_id.clone()],
        Kind::Review(review) => {
            let inline = review.comments.iter().flatten().map(|comment| &comment.node_id);
            let own = Some(&review.node_id).filter(|_| !review.body.is_empty());
            own.into_iter().chain(inline).filter(|id| !id.is_empty()).cloned().collect()
        }
        _ => Vec::new(),
    }
}
