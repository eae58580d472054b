//! Reads a repository's four lists, then what they point to.

use std::collections::BTreeMap;

use super::feed::{Batch, FeedReader};
use super::repository::RepoPoll;
use crate::adapters::github::feeds::Feed;
use crate::adapters::github::wire::{Issue, IssueComment, IssueEvent, ReviewComment};
use crate::model::{ErrorKind, Result, Time};

impl<'a> RepoPoll<'a> {
    /// Items are read last, so that their labels are at least as fresh as any comment.
    pub fn run(&mut self) {
        let is_unusual = self.cursor.issues_disabled
            || self.cursor.pulls_disabled
            || self.cursor.moved.is_some();
        if is_unusual && Time::now() >= self.cursor.probe_at {
            self.step(Self::probe);
        }
        let events = self.feeds().read::<IssueEvent>(Feed::Events, &self.cursor.events);
        let inline = self.read_inline_comments();
        let comments = self.feeds().read(Feed::Comments, &self.cursor.comments);
        let items = self.read_items();
        let are_listed = items.is_ok();
        self.answered = are_listed || comments.is_ok();

        // A pull request's reviews are read from where the items stood before this cycle.
        let floor = self.cursor.items.floor;
        self.step(|read| read.take_items(items?, floor));
        self.step(|read| read.take_comments(comments?));
        self.step(|read| read.take_events(events?));
        if let Some(inline) = inline {
            self.step(|read| inline.map(|batch| read.take_inline_comments(batch, floor)));
        }
        if self.answered {
            self.step(Self::survey);
            if self.reads_pulls() {
                self.follow_pulls(floor);
            }
            self.follow_edits();
        }
        if are_listed {
            self.follow_departures();
        }
    }

    fn feeds(&self) -> FeedReader<'a> {
        FeedReader {
            github: self.github,
            repo: self.repo,
            id: self.cursor.moved.as_ref().map(|moved| moved.id),
        }
    }

    /// `None` where pull requests are not read. Only the repository can say why this list is a 404.
    fn read_inline_comments(&mut self) -> Option<Result<Batch<ReviewComment>>> {
        if !self.reads_pulls() {
            return None;
        }
        match self.feeds().read(Feed::InlineComments, &self.cursor.inline_comments) {
            Err(error) if error.kind == ErrorKind::NotFound => {
                let is_switched_off = self.probe().is_ok() && self.cursor.pulls_disabled;
                (!is_switched_off).then_some(Err(error))
            }
            read => Some(read),
        }
    }

    fn read_items(&mut self) -> Result<Batch<Issue>> {
        let feed = self.items_feed();
        let batch = self.feeds().read(feed, &self.cursor.items);
        match &batch {
            Ok(batch) if batch.moved => self.step(Self::probe),
            // Only the repository can say that its issues or its pull requests are disabled.
            Err(error) if error.kind == ErrorKind::NotFound => {
                self.probe()?;
                if self.items_feed() != feed {
                    return self.feeds().read(self.items_feed(), &self.cursor.items);
                }
            }
            _ => {}
        }
        batch
    }

    fn items_feed(&self) -> Feed {
        if self.lists_issues() { Feed::Items } else { Feed::Pulls }
    }

    fn take_items(&mut self, batch: Batch<Issue>, floor: Time) -> Result<()> {
        self.listed_at = batch.server_time;
        if let Some(page) = batch.first_page {
            self.cursor.listed = page.into_iter().map(|(_, number)| number).collect();
        }
        self.issues.extend(
            batch
                .old
                .into_iter()
                .chain(batch.new.iter().cloned())
                .map(|issue| (issue.number, issue)),
        );
        if !self.first_sight {
            for issue in &batch.new {
                if issue.number > self.cursor.highest_number
                    && issue.created_at >= self.cursor.baseline
                {
                    self.announce_opened(issue)?;
                }
                if issue.is_pull_request() {
                    self.note_news(issue.number, floor);
                }
            }
            // Not only the new rows: two changes in one second leave the same `updated_at`.
            for issue in self.issues.clone().values() {
                self.note_labels(issue)?;
                self.note_edit(issue)?;
            }
        }
        self.cursor.highest_number =
            self.issues.keys().copied().fold(self.cursor.highest_number, u64::max);
        self.cursor.items = batch.window;
        Ok(())
    }

    fn announce_opened(&mut self, issue: &Issue) -> Result<()> {
        if !issue.is_closed() && self.interest().wants(self.repo, issue) {
            let opened = self.translator_with_head(issue)?.opened(issue);
            self.found.push(opened);
        }
        Ok(())
    }

    fn take_comments(&mut self, batch: Batch<IssueComment>) -> Result<()> {
        for comment in batch.new.iter().filter(|_| !self.first_sight).collect::<Vec<_>>() {
            let Some(number) = comment.item_number() else {
                continue;
            };
            if let Some(issue) =
                self.issue(number)?.filter(|issue| self.interest().wants(self.repo, issue))
            {
                self.found.push(self.translator(&issue).comment(comment, None));
            }
        }
        self.cursor.comments = batch.window;
        Ok(())
    }

    /// Of an item's closes and reopenings only the last counts, and only if it still holds:
    /// an item that was closed by mistake and reopened keeps its session.
    fn take_events(&mut self, batch: Batch<IssueEvent>) -> Result<()> {
        let mut transitions = BTreeMap::new();
        for event in batch.new.iter().filter(|_| !self.first_sight).collect::<Vec<_>>() {
            let Some(issue) = &event.issue else { continue };
            let listed = self.issues.entry(issue.number).or_insert_with(|| issue.clone()).clone();
            self.note_labels(&listed)?;
            // The list was read later, but perhaps from a replica that lags behind this event.
            let issue = if listed.updated_at > issue.updated_at { listed } else { issue.clone() };
            let (translator, actor) = (self.translator(&issue), event.actor.as_deref());
            if !self.interest().wants(self.repo, &issue) {
                // It is not ours to work on, and may block one that is.
                let is_end = matches!(event.event.as_str(), "closed" | "merged");
                if is_end && self.poll.items.is_awaited(&self.repo.item(issue.number))? {
                    self.found.push(translator.dependencies(event.id, event.created_at));
                }
                continue;
            }
            match (event.event.as_str(), &event.label, issue.is_closed()) {
                ("labeled", Some(label), false) if !is_undone(event, &batch.new) => self
                    .found
                    .push(translator.labeled(&issue, &label.name, actor, event.created_at)),
                ("unlabeled", Some(label), false) => {
                    self.found.push(translator.unlabeled(&label.name, actor, event.created_at))
                }
                ("blocked_by_added" | "blocked_by_removed" | "ready_for_review", _, false) => {
                    self.found.push(translator.dependencies(event.id, event.created_at))
                }
                ("closed" | "merged", _, true) => {
                    drop(transitions.insert(issue.number, translator.closed(&issue, actor)))
                }
                ("removed_from_merge_queue", _, false) => {
                    self.found.push(translator.dequeued(event.created_at))
                }
                ("reopened", _, false) => drop(
                    transitions.insert(issue.number, translator.reopened(actor, event.created_at)),
                ),
                _ => {}
            }
        }
        self.found.extend(transitions.into_values());
        self.cursor.events = batch.window;
        Ok(())
    }

    /// An inline comment is only a sign: it is passed on with its review.
    fn take_inline_comments(&mut self, batch: Batch<ReviewComment>, floor: Time) {
        if !self.first_sight {
            batch
                .new
                .iter()
                .filter_map(ReviewComment::pull_number)
                .for_each(|number| self.note_news(number, floor));
        }
        self.cursor.inline_comments = batch.window;
    }

    fn note_news(&mut self, number: u64, floor: Time) {
        if self.interest().monitors_pulls() {
            self.pull_cursor(number, floor).has_news = true;
        }
    }
}

/// Whether its label was taken off again. If the item has it now, that is someone else's doing.
fn is_undone(labeled: &IssueEvent, events: &[IssueEvent]) -> bool {
    let about = |event: &IssueEvent| {
        (event.issue.as_ref().map(|it| it.number), event.label.as_ref().map(|it| it.name.clone()))
    };
    events
        .iter()
        .any(|it| it.event == "unlabeled" && it.id > labeled.id && about(it) == about(labeled))
}
