//! What can be known of edits. Gitea's API names no editor, and records no edit of a description.

use super::client::Gitea;
use super::wire::{Entry, Issue};
use crate::model::{Change, Changes, ItemRef, Person, Result, Time};

const OUTDATING_SECONDS: u64 = 2;

impl Gitea {
    pub(super) fn changed_remarks(&self, item: &ItemRef, remarks: &[String]) -> Result<Changes> {
        let mut unseen = Changes::from_iter(remarks.iter().map(|id| (id.clone(), Change::Deleted)));
        let mut changes = Changes::new();
        let mut see = |unseen: &mut Changes, entry: &Entry, written_at: Time| {
            let id = entry.id.to_string();
            if unseen.remove(&id).is_some() && entry.updated_at > written_at.max(entry.created_at) {
                changes.insert(id, Change::Edited(None));
            }
        };
        if !unseen.is_empty() {
            let comments = self.comments(item, Time::default())?;
            comments.iter().for_each(|it| see(&mut unseen, it, it.created_at));
        }
        if !unseen.is_empty() && self.issue(item)?.is_some_and(|it| it.head.is_some()) {
            let timeline = self.timeline(item, Time::default())?;
            let submissions = || timeline.iter().filter(|it| it.kind == "review");
            submissions().for_each(|it| see(&mut unseen, it, it.created_at));
            for review in self.reviews(item)? {
                // Until it is submitted, only its author can see it.
                let submitted = submissions().find(|it| it.review_id == review.id);
                for mut comment in self.inline_comments(item, &review)? {
                    if timeline.iter().any(|it| outdates(it, &comment)) {
                        comment.updated_at = comment.created_at;
                    }
                    see(
                        &mut unseen,
                        &comment,
                        submitted.map(|it| it.created_at).unwrap_or_default(),
                    );
                }
            }
        }
        Ok(changes.into_iter().chain(unseen).collect())
    }
}

/// Whether the comment was last changed by this push, which marks those on the lines that it changes.
fn outdates(entry: &Entry, comment: &Entry) -> bool {
    let apart = entry.created_at.seconds().abs_diff(comment.updated_at.seconds());
    entry.kind == "pull_push" && entry.id > comment.id && apart <= OUTDATING_SECONDS
}

/// Who may have edited the item since. An edit only moves `updated_at`, and whatever happens next
/// hides even that. So after anything, the author and whoever did it both count.
pub fn possible_editors(
    issue: &Issue,
    timeline: &[Entry],
    since: Time,
    us: &Person,
) -> Vec<Option<Person>> {
    let is_later = |at: Time| at.seconds() > since.seconds().max(issue.created_at.seconds());
    let last = timeline.iter().map(|it| it.created_at).fold(issue.created_at, Time::max);
    // An entry is dated a moment before its item is.
    if is_later(issue.updated_at) && issue.updated_at.seconds() > last.seconds() + 1 {
        return vec![None];
    }
    let is_retitling =
        |it: &Entry| it.kind == "change_title" && it.created_at.seconds() >= since.seconds();
    let later = timeline.iter().filter(|it| is_later(it.created_at) || is_retitling(it));
    let others = later.map(|it| it.by.person()).filter(|by| by.as_ref() != Some(us));
    others.chain(is_later(issue.updated_at).then(|| issue.by.person())).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::model::System;

    /// Of ann's issue, which was labelled at second 10.
    fn editors(updated: i64, entries: &[(&str, &str, i64)]) -> Vec<Option<String>> {
        let (at, user) = (Time::from_seconds, |login| json!({"id": 1, "login": login}));
        let issue = json!({"number": 1, "title": "", "user": user("ann"), "state": "open",
            "html_url": "", "comments": 0, "created_at": at(1), "updated_at": at(updated)});
        let entry = |(kind, by, second): &(&str, &str, i64)| {
            json!({"id": 1, "type": kind, "user": json!({"id": 1, "login": by}), "body": "",
                "html_url": "", "created_at": at(*second), "updated_at": at(*second)})
        };
        let timeline = [("label", "ann", 10)].iter().chain(entries).map(entry).collect();
        let timeline: Vec<Entry> = serde_json::from_value(timeline).unwrap();
        let (issue, us) = (serde_json::from_value(issue).unwrap(), System::Gitea.person("bot"));
        let found = possible_editors(&issue, &timeline, at(10), &us);
        found.into_iter().map(|it| it.map(|it| it.id)).collect()
    }

    #[test]
    fn whoever_could_have_hidden_an_edit_counts_as_an_editor() {
        let named = |logins: &[&str]| Vec::from_iter(logins.iter().map(|it| Some(it.to_string())));
        assert_eq!(editors(10, &[]), []);
        assert_eq!(editors(15, &[]), [None]);
        assert_eq!(editors(20, &[("comment", "ann", 15)]), [None]);
        assert_eq!(editors(15, &[("comment", "eve", 15)]), named(&["eve", "ann"]));
        assert_eq!(editors(15, &[("comment", "bot", 15)]), named(&["ann"]));
        assert_eq!(editors(10, &[("change_title", "eve", 10)]), named(&["eve"]));
    }
}
