//! First sight of a repository or of a labelled item: what of its past is still owed.

use std::collections::BTreeMap;
use std::time::Duration;

use super::pulls::comments_of;
use super::visit::Visit;
use crate::adapters::github::Issue;
use crate::core::dispatch::Handover;
use crate::model::keyword::{self, Reading};
use crate::model::{Activity, ItemRef, Result, Time};

/// Work this long after the Python release last polled an item was fed by something else.
const MEMORY_OUTLIVED: Duration = Duration::from_secs(600);

/// A comment or a review, with the node ids under which the Python release would remember it.
pub struct Said {
    pub activity: Activity,
    pub node_ids: Vec<String>,
}

impl Visit<'_> {
    /// Lists the labelled items once for each choice of labels; after that the lists keep count.
    pub fn survey(&mut self) -> Result<()> {
        let label_sets = self.interest().label_sets();
        if self.cursor.listed_for.as_ref() == Some(&label_sets) {
            return Ok(());
        }
        let mut labelled = BTreeMap::new();
        for labels in &label_sets {
            let listed = self.scope.github.labelled(self.repo, labels, !self.lists_issues());
            let listed =
                listed.map_err(|error| error.during(format!("labelled items of {}", self.repo)))?;
            labelled.extend(
                listed
                    .into_iter()
                    .filter(|issue| self.interest().is_labelled(issue))
                    .map(|issue| (issue.number, issue)),
            );
        }
        self.issues.extend(labelled.clone());
        self.cursor.labelled.retain(|number| labelled.contains_key(number));
        for issue in labelled.values() {
            if !self.has_history(issue) {
                self.found.push(self.translator(issue).found_labeled(issue));
            }
            self.note_labels(issue)?;
        }
        for (number, _) in self.interest().tracked_in(self.repo) {
            self.catch_up(number)?;
        }
        self.cursor.listed_for = Some(label_sets);
        Ok(())
    }

    /// Keeps the count of labelled items, and looks into the past of one that has just joined them.
    pub fn note_labels(&mut self, issue: &Issue) -> Result<()> {
        if !self.interest().is_labelled(issue) {
            self.cursor.labelled.remove(&issue.number);
        } else if !self.cursor.labelled.contains(&issue.number) {
            if self.interest().tracked(&self.repo.item(issue.number)).is_none() {
                self.take_past(issue)?;
            }
            if issue.is_pull_request() {
                self.pull_cursor(issue.number, self.cursor.items.floor);
            }
            self.cursor.labelled.insert(issue.number);
        }
        Ok(())
    }

    /// A tracked item may have been spoken to, or closed, while nobody was polling.
    fn catch_up(&mut self, number: u64) -> Result<()> {
        let Some(issue) =
            self.issue(number)?.filter(|issue| self.interest().hears(self.repo, issue))
        else {
            return Ok(());
        };
        self.take_past(&issue)?;
        if issue.is_closed() {
            self.found.push(self.translator(&issue).closed(&issue, issue.closed_by.as_deref()));
        } else if issue.is_pull_request() {
            self.pull_cursor(number, self.cursor.baseline);
        }
        Ok(())
    }

    fn has_history(&self, issue: &Issue) -> bool {
        let item = self.repo.item(issue.number);
        self.interest().tracked(&item).is_some() || self.last_decided(&item).is_some()
    }

    fn last_decided(&self, item: &ItemRef) -> Option<Time> {
        // One that can't be read is an observation of its own.
        self.scope.engine.items().get(item).ok()?.decided_at()
    }

    fn take_past(&mut self, issue: &Issue) -> Result<()> {
        let item = self.repo.item(issue.number);
        let tracked = self.interest().tracked(&item);
        let owner = tracked.and_then(|tracked| tracked.linked_to.as_ref()).unwrap_or(&item);
        let handover = Handover::find(self.scope.engine, owner)?;
        let handed_at = handover.as_ref().map(|handover| handover.at);
        let acted = handed_at.or_else(|| self.last_decided(&item));
        let is_current = |polled: Time| acted.is_none_or(|acted| acted <= polled + MEMORY_OUTLIVED);
        let memory =
            self.scope.inherited.of(&item).filter(|memory| memory.polled_at.is_none_or(is_current));
        let mut past = self
            .read_past(issue, &item, tracked.is_some() || memory.is_some())
            .map_err(|error| error.during(item.short()))?;
        match (memory, tracked) {
            (Some(memory), _) => memory.keep_unseen(&mut past),
            // The inbox turns away whatever it has had itself.
            (None, Some(tracked)) => past.retain(|Said { activity, .. }| {
                activity.at.seconds() >= tracked.started_at.seconds()
                    && Some(activity.at) > handed_at
            }),
            (None, None) if acted.is_some() => past.clear(),
            (None, None) => self.keep_from_first_command(&mut past),
        }
        if let Some(handover) = handover {
            past.retain(|said| !handover.covers(&said.activity, &said.node_ids));
        }
        self.found.extend(past.into_iter().map(|said| said.activity));
        Ok(())
    }

    /// What follows a start is meant for its agent, however late the item is first seen.
    fn keep_from_first_command(&self, past: &mut Vec<Said>) {
        past.sort_by_key(|said| said.activity.at);
        let first = past.iter().position(|said| self.is_authorized_command(&said.activity));
        past.drain(..first.unwrap_or(past.len()));
    }

    fn read_past(&mut self, issue: &Issue, item: &ItemRef, reviews_too: bool) -> Result<Vec<Said>> {
        let (github, translator) = (self.scope.github, self.translator(issue));
        let comments =
            if issue.comments == Some(0) { Vec::new() } else { github.comments(item, None)? };
        let said = |comment| Said {
            activity: translator.comment(comment, None),
            node_ids: vec![comment.node_id.clone()],
        };
        let mut past: Vec<Said> = comments.iter().map(said).collect();
        let reviews = if issue.is_pull_request() { github.reviews(item)? } else { Vec::new() };
        let is_commanded = past.iter().any(|said| self.is_authorized_command(&said.activity))
            || reviews.iter().any(|it| self.is_authorized_command(&translator.review(it, None)));
        if (reviews_too || is_commanded) && !reviews.is_empty() {
            let (translator, inline) =
                (self.translator_with_head(issue)?, github.inline_comments(item)?);
            for review in &reviews {
                let comments = comments_of(review, &inline);
                let own_id = (!review.body.is_empty()).then(|| review.node_id.clone());
                let node_ids =
                    comments.iter().map(|comment| comment.node_id.clone()).chain(own_id).collect();
                past.push(Said { activity: translator.review(review, Some(&comments)), node_ids });
            }
        }
        Ok(past)
    }

    fn is_authorized_command(&self, activity: &Activity) -> bool {
        let config = self.scope.config;
        let is_command =
            |body| matches!(keyword::read(body, &self.scope.keywords), Reading::Command(_));
        activity.actor.as_ref().is_some_and(|actor| config.authorizes(actor))
            && activity.body().is_some_and(is_command)
    }
}
