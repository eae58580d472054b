//! First sight of a repository or of a labelled item: what of its past is still owed.

use std::collections::BTreeMap;
use std::time::Duration;

use super::repository::RepoPoll;
use crate::adapters::github::wire::Issue;
use crate::model::{Activity, ItemRef, PollMemory, Result, Time};

/// Work this long after an earlier poller last read an item was fed by something else.
const MEMORY_OUTLIVED: Duration = Duration::from_secs(600);

/// A comment or a review, with the node ids under which an earlier poller would remember it.
struct PastComment {
    activity: Activity,
    node_ids: Vec<String>,
}

impl RepoPoll<'_> {
    /// Lists the labelled items once for each choice of labels; after that the lists keep count.
    pub fn survey(&mut self) -> Result<()> {
        let label_sets = self.interest().label_sets();
        if self.cursor.listed_for.as_ref() == Some(&label_sets) {
            return Ok(());
        }
        let mut labelled = BTreeMap::new();
        for labels in &label_sets {
            let listed = self.github.labelled(self.repo, labels, !self.lists_issues());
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
            if !self.poll.has_history(&self.repo.item(issue.number)) {
                self.found.push(self.translator(issue).found_labeled(issue));
                self.find_labelling(issue)?;
            }
            self.note_labels(issue)?;
        }
        for (number, _) in self.interest().tracked_in(self.repo) {
            self.catch_up(number)?;
        }
        self.cursor.listed_for = Some(label_sets);
        Ok(())
    }

    /// Where a label is a start: who set it, and what has been written since.
    fn find_labelling(&mut self, issue: &Issue) -> Result<()> {
        let (github, routing) = (self.github, &self.poll.config.routing);
        if !routing.control.start_on_label || issue.is_pull_request() {
            return Ok(());
        }
        let (item, translator) = (self.repo.item(issue.number), self.translator(issue));
        let events = github.events(&item).map_err(|error| error.during(item.short()))?;
        let last = events.iter().rev().filter(|it| it.event == "labeled").find_map(|event| {
            let label = event.label.as_ref().filter(|label| routing.arms(&label.name))?;
            Some(translator.labeled(issue, &label.name, event.actor.as_deref(), event.created_at))
        });
        let config = self.poll.config;
        let Some(labeled) =
            last.filter(|it| it.actor.as_ref().is_some_and(|by| config.authorizes(by)))
        else {
            return Ok(());
        };
        if issue.comments != Some(0) {
            let comments = github.comments(&item, Some(labeled.at))?;
            let since = comments.iter().filter(|it| it.created_at >= labeled.at);
            self.found.extend(since.map(|comment| translator.comment(comment, None)));
        }
        self.found.push(labeled);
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
            self.issue(number)?.filter(|issue| self.interest().wants(self.repo, issue))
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

    fn take_past(&mut self, issue: &Issue) -> Result<()> {
        let item = self.repo.item(issue.number);
        let tracked = self.interest().tracked(&item);
        let owner = tracked.and_then(|tracked| tracked.linked_to.as_ref()).unwrap_or(&item);
        let handover = self.poll.items.handover(owner)?;
        let handed_at = handover.as_ref().map(|handover| handover.at);
        let acted = handed_at.or_else(|| self.poll.items.last_decided(&item));
        let is_current = |polled: Time| acted.is_none_or(|acted| acted <= polled + MEMORY_OUTLIVED);
        let memory = self
            .poll
            .watched
            .inherited
            .get(&item)
            .filter(|memory| memory.polled_at.is_none_or(is_current));
        let mut past = self
            .read_past(issue, &item, tracked.is_some() || memory.is_some())
            .map_err(|error| error.during(item.short()))?;
        match (memory, tracked) {
            (Some(memory), _) => keep_unseen(&mut past, memory),
            // The inbox turns away whatever it has had itself.
            (None, Some(tracked)) => past.retain(|PastComment { activity, .. }| {
                activity.at.seconds() >= tracked.started_at.seconds()
                    && Some(activity.at) > handed_at
            }),
            (None, None) if acted.is_some() => past.clear(),
            (None, None) => self.keep_from_first_command(&mut past),
        }
        if let Some(handover) = handover {
            past.retain(|comment| !(handover.covers)(&comment.activity, &comment.node_ids));
        }
        self.found.extend(past.into_iter().map(|comment| comment.activity));
        Ok(())
    }

    /// What follows a start is meant for its agent, however late the item is first seen.
    fn keep_from_first_command(&self, past: &mut Vec<PastComment>) {
        past.sort_by_key(|comment| comment.activity.at);
        let first = past
            .iter()
            .position(|comment| self.poll.items.is_authorized_command(&comment.activity));
        past.drain(..first.unwrap_or(past.len()));
    }

    fn read_past(
        &mut self,
        issue: &Issue,
        item: &ItemRef,
        reviews_too: bool,
    ) -> Result<Vec<PastComment>> {
        let (github, translator) = (self.github, self.translator(issue));
        let comments =
            if issue.comments == Some(0) { Vec::new() } else { github.comments(item, None)? };
        let written = |comment| PastComment {
            activity: translator.comment(comment, None),
            node_ids: vec![comment.node_id.clone()],
        };
        let mut past: Vec<PastComment> = comments.iter().map(written).collect();
        let reviews = if issue.is_pull_request() { github.reviews(item)? } else { Vec::new() };
        let is_command = |activity: &Activity| self.poll.items.is_authorized_command(activity);
        let is_commanded = past.iter().any(|comment| is_command(&comment.activity))
            || reviews.iter().any(|it| is_command(&translator.review(it, None)));
        if (reviews_too || is_commanded) && !reviews.is_empty() {
            let (translator, inline) =
                (self.translator_with_head(issue)?, github.inline_comments(item)?);
            for review in &reviews {
                let comments = review.own_comments(&inline);
                let own_id = (!review.body.is_empty()).then(|| review.node_id.clone());
                let node_ids =
                    comments.iter().map(|comment| comment.node_id.clone()).chain(own_id).collect();
                past.push(PastComment {
                    activity: translator.review(review, Some(&comments)),
                    node_ids,
                });
            }
        }
        Ok(past)
    }
}

/// The list of ids may have been cut short, so nothing older than its newest is owed.
fn keep_unseen(past: &mut Vec<PastComment>, memory: &PollMemory) {
    let was_seen =
        |comment: &PastComment| comment.node_ids.iter().any(|id| memory.seen.contains(id));
    let newest_seen =
        past.iter().filter(|comment| was_seen(comment)).map(|comment| comment.activity.at).max();
    past.retain(|comment| {
        let at = Some(comment.activity.at);
        let failed = comment.node_ids.iter().any(|id| memory.owed.contains(id));
        // It never listed a review without words, so only the clock can tell.
        let is_recent = if comment.node_ids.is_empty() {
            at > memory.polled_at.max(newest_seen)
        } else {
            at >= newest_seen
        };
        !was_seen(comment) && (failed || is_recent)
    });
}
