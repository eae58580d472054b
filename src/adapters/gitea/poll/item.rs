//! One item's news, from its comments, its timeline and its reviews.

use crate::adapters::gitea::activity::Translator;
use crate::adapters::gitea::wire::{Entry, Issue};
use crate::adapters::gitea::{Gitea, reviews};
use crate::model::{Activity, ErrorKind, ItemRef, Kind, Labelling, Repo, Result, Time};
use crate::ports::polling::{Listed, Poll};

#[derive(Clone, Copy)]
pub struct ItemReader<'a> {
    pub gitea: &'a Gitea,
    pub poll: &'a Poll<'a>,
    pub repo: &'a Repo,
}

impl ItemReader<'_> {
    pub fn has_history(&self, issue: &Issue) -> bool {
        self.poll.has_history(&self.repo.item(issue.number))
    }

    /// For an item that already had its labels when polling began.
    pub fn found_labeled(&self, issue: &Issue) -> Activity {
        Translator::new(self.repo, issue).once("found", issue, Kind::Labeled(Labelling::default()))
    }

    /// Its news since `floor`, and all that follows an earlier start, however late it is first seen.
    pub fn owed(&self, issue: &Issue, floor: Time) -> Result<Vec<Activity>> {
        Ok(self.poll.owed(self.news(issue.number, Time::default())?, floor))
    }

    pub fn news(&self, number: u64, since: Time) -> Result<Vec<Activity>> {
        let item = self.repo.item(number);
        match self.read(&item, since) {
            // It was deleted after it was listed.
            Err(error)
                if error.kind == ErrorKind::NotFound && self.gitea.issue(&item)?.is_none() =>
            {
                Ok(Vec::new())
            }
            read => read.map_err(|error| error.during(item.short())),
        }
    }

    fn read(&self, item: &ItemRef, since: Time) -> Result<Vec<Activity>> {
        // Each is read after what it must be at least as fresh as: a comment comes with the label
        // before it, and both with the item that has that label.
        let comments = self.gitea.comments(item, since)?;
        let timeline = self.gitea.timeline(item, since)?;
        let Some(issue) = self.gitea.issue(item)? else { return Ok(Vec::new()) };
        let translator = Translator::new(self.repo, &issue);
        let transition = last_transition(&issue, &timeline);
        if !self.poll.interest(self.repo).wants(self.repo, &issue) {
            // It is not ours to work on, and may block one that is.
            let is_awaited = issue.is_closed() && self.poll.items.is_awaited(item)?;
            let end = transition.filter(|_| is_awaited).map(|(entry, _)| entry);
            return Ok(Vec::from_iter(end.map(|it| translator.entry(it, Kind::LOOK_AT_BLOCKERS))));
        }
        let mut found = Vec::from_iter(comments.iter().map(|it| translator.comment(it)));
        found.extend(transition.map(|(entry, kind)| translator.entry(entry, kind)));
        if issue.is_pull_request() {
            found.extend(self.reviews(&translator, &timeline, since)?);
        }
        if !issue.is_closed() {
            if issue.created_at.seconds() >= since.seconds() {
                found.push(translator.once("opened", &issue, Kind::Opened));
            }
            found.extend(
                timeline.iter().filter_map(|it| change(&translator, &issue, it, &timeline)),
            );
            found.extend(self.edit(&translator, &issue)?);
        }
        Ok(found)
    }

    fn reviews(&self, of: &Translator, timeline: &[Entry], since: Time) -> Result<Vec<Activity>> {
        let mut found = Vec::new();
        for review in self.gitea.reviews(&of.item)? {
            let comments = self.gitea.inline_comments(&of.item, &review)?;
            let submitted = timeline.iter().find(|it| Some(it.id) == review.entry_id());
            found.extend(submitted.map(|it| of.entry(it, Kind::Review(review.with(&comments)))));
            // Without its entry, which is written last, a review can't be told from its replies.
            let is_new_reply = |it: &&Entry| {
                review.entry_id().is_some()
                    && !review.owns(it)
                    && it.created_at.seconds() >= since.seconds()
            };
            let reply = |it: &Entry| of.entry(it, Kind::Review(reviews::reply_as_review(it)));
            found.extend(comments.iter().filter(is_new_reply).map(reply));
        }
        Ok(found)
    }

    /// Nobody is known to have made it, so it counts as an outsider's.
    fn edit(&self, of: &Translator, issue: &Issue) -> Result<Option<Activity>> {
        if self.poll.interest(self.repo).tracked(&of.item).is_none() {
            return Ok(None);
        }
        let (approved, now) = (self.poll.items.approved_text(&of.item)?, issue.subject(self.repo));
        Ok(approved.filter(|(text, _)| text.differs_from(&now)).map(|(_, approved_at)| {
            let text = now.text_digest();
            let id = format!("{}:{}:{text}", of.item.key(), approved_at.millis());
            of.activity(("edit", id), None, issue.updated_at, Kind::Edited)
        }))
    }
}

/// Of an item's closes and reopenings only the last counts, and only if it still holds.
fn last_transition<'a>(issue: &Issue, timeline: &'a [Entry]) -> Option<(&'a Entry, Kind)> {
    let last =
        timeline.iter().rfind(|it| ["close", "merge_pull", "reopen"].contains(&&*it.kind))?;
    match (last.kind == "reopen", issue.is_closed()) {
        (true, false) => Some((last, Kind::Reopened)),
        (false, true) => Some((last, Kind::Closed { merged: issue.merged })),
        _ => None,
    }
}

fn change(of: &Translator, issue: &Issue, entry: &Entry, timeline: &[Entry]) -> Option<Activity> {
    match (entry.kind.as_str(), &entry.label) {
        ("label", Some(label)) if entry.body == "1" => {
            // If it was taken off and the item has it now, that is someone else's doing.
            let is_about_it = |it: &Entry| it.label.as_ref().is_some_and(|it| it.id == label.id);
            let is_undone = timeline.iter().any(|it| it.id > entry.id && is_about_it(it));
            (!is_undone).then(|| of.labeled(issue, entry, &label.name))
        }
        ("label", Some(_)) => Some(of.entry(entry, Kind::Unlabeled)),
        ("add_dependency" | "remove_dependency", _) => {
            Some(of.entry(entry, Kind::LOOK_AT_BLOCKERS))
        }
        // It may have left its draft.
        ("change_title", _) if issue.is_pull_request() => {
            Some(of.entry(entry, Kind::LOOK_AT_BLOCKERS))
        }
        _ => None,
    }
}
