//! One issue's news, from its comments and its history.

use std::fmt::Display;

use crate::adapters::jira::Jira;
use crate::adapters::jira::comments::Comment;
use crate::adapters::jira::history::{Entry, last_move};
use crate::adapters::jira::issues::WHOLE;
use crate::adapters::jira::wire::{Issue, person};
use crate::config::Config;
use crate::model::keyword::{self, Reading};
use crate::model::{
    Activity, ErrorKind, ItemRef, Kind, Labelling, Origin, Person, Result, Subject, Time, marker,
};
use crate::ports::polling::{Listed, Poll};
use crate::ports::tracker::Tracker;

pub struct IssueReader<'a> {
    pub jira: &'a Jira,
    pub poll: &'a Poll<'a>,
    pub item: ItemRef,
}

impl IssueReader<'_> {
    /// `id` must be unique within the issue.
    pub fn activity(
        &self,
        id: impl Display,
        actor: Option<Person>,
        at: Time,
        kind: Kind,
    ) -> Activity {
        let key = format!("{}:{id}", self.item.key());
        Activity { actor, ..Activity::at(at, key, &self.item, Origin::Poll, kind) }
    }

    fn of_entry(&self, entry: &Entry, what: &str, kind: Kind) -> Activity {
        self.activity(format!("{}:{what}", entry.id), entry.by(), entry.created, kind)
    }

    fn of_creation(&self, issue: &Issue, what: &str, kind: Kind) -> Activity {
        self.activity(what, person(issue.fields.creator.as_ref()), issue.fields.created, kind)
    }

    /// For an issue that already had its labels when polling began.
    pub fn found_labeled(&self, issue: &Issue) -> Result<Option<Activity>> {
        let found = self.of_creation(issue, "found", Kind::Labeled(Labelling::default()));
        Ok(self.jira.subject(&self.item)?.map(|now| Activity { subject: Some(now), ..found }))
    }

    /// Its news since `floor`, and all that follows an earlier start, however late it is first seen.
    pub fn owed(&self, floor: Time) -> Result<Vec<Activity>> {
        Ok(self.poll.owed(self.news(Time::default())?, floor))
    }

    /// Oldest first.
    pub fn news(&self, since: Time) -> Result<Vec<Activity>> {
        let mut news = match self.read(since) {
            Err(error)
                if error.kind == ErrorKind::NotFound
                    && self.jira.issue(&self.item, "updated")?.is_none() =>
            {
                Vec::new()
            }
            read => read?,
        };
        self.drop_inherited(&mut news)?;
        news.sort_by_key(|it| it.at);
        Ok(news)
    }

    fn read(&self, since: Time) -> Result<Vec<Activity>> {
        let Self { jira, poll, item } = self;
        // In this order a comment comes with the label before it, and both with an issue that has it.
        let comments = jira.all_comments(item, since)?;
        let history = jira.history(item)?;
        let Some(issue) = jira.issue(item, WHOLE)? else { return Ok(Vec::new()) };
        let moved_at = last_move(&history);
        let is_news = |at: Time| at.seconds() >= since.seconds() && Some(at) > moved_at;
        let recent = Vec::from_iter(history.iter().filter(|it| is_news(it.created)));
        let (subject, transition) =
            (jira.subject_of(&item.repo, &issue)?, self.last_transition(&issue, &recent)?);

        let mut found = Vec::new();
        if poll.interest(&item.repo).wants(&item.repo, &issue) {
            found.extend(comments.iter().filter_map(|it| passed_on(poll.config, item, it)));
            found.extend(transition);
            if !issue.is_closed() {
                if is_news(issue.fields.created) {
                    found.extend(self.creation(&issue)?);
                }
                found.extend(self.changes(&recent));
            }
        } else if issue.is_closed() && poll.items.is_awaited(item)? {
            // It is not ours to work on, and blocks one that is.
            found.extend(transition.map(|it| Activity { kind: Kind::LOOK_AT_BLOCKERS, ..it }));
        }
        found.retain(|it| is_news(it.at));
        found.extend(self.edit(&subject)?);
        Ok(found.into_iter().map(|it| Activity { subject: Some(subject.clone()), ..it }).collect())
    }

    /// Of its closes and reopenings only the last counts, and only if it still holds.
    fn last_transition(&self, issue: &Issue, entries: &[&Entry]) -> Result<Option<Activity>> {
        for entry in entries.iter().rev() {
            if let Some(closes) = self.jira.closes(entry)? {
                let kind = if closes { Kind::Closed { merged: false } } else { Kind::Reopened };
                return Ok(
                    (closes == issue.is_closed()).then(|| self.of_entry(entry, "status", kind))
                );
            }
        }
        Ok(None)
    }

    /// The labels that an issue is created with are in no entry. The history is read again, or one
    /// that a stranger has added just now would pass for such a label.
    fn creation(&self, issue: &Issue) -> Result<Vec<Activity>> {
        let history =
            if issue.labels().is_empty() { Vec::new() } else { self.jira.history(&self.item)? };
        let added = Vec::from_iter(history.iter().flat_map(|it| it.labels().0));
        let own = issue.labels().iter().filter(|label| !added.contains(&label.as_str()));
        // Whoever clones an issue has not chosen its labels.
        let by = person(issue.fields.creator.as_ref()).filter(|_| !issue.is_clone());
        let labelled = own.map(|it| {
            self.activity(
                format!("label:{it}"),
                by.clone(),
                issue.fields.created,
                self.labeled(it, true),
            )
        });
        Ok([self.of_creation(issue, "opened", Kind::Opened)].into_iter().chain(labelled).collect())
    }

    fn labeled(&self, label: &str, at_opening: bool) -> Kind {
        let label = self.jira.labels.name(label);
        Kind::Labeled(Labelling { label, at_opening, may_be_renamed: false })
    }

    fn changes(&self, entries: &[&Entry]) -> Vec<Activity> {
        let (mut found, mut removed_later) = (Vec::new(), Vec::new());
        for entry in entries.iter().rev() {
            let (added, removed) = entry.labels();
            // If it was taken off and the issue has it now, that is someone else's doing.
            for label in added.into_iter().filter(|it| !removed_later.contains(it)) {
                found.push(self.of_entry(
                    entry,
                    &format!("label:{label}"),
                    self.labeled(label, false),
                ));
            }
            if !removed.is_empty() || entry.changes("priority") {
                found.push(self.of_entry(entry, "order", Kind::Unlabeled));
            }
            if entry.changes("Link") {
                found.push(self.of_entry(entry, "link", Kind::LOOK_AT_BLOCKERS));
            }
            removed_later.extend(removed);
        }
        found
    }

    /// If an outsider made any edit since the approval, the whole change is theirs. The history is
    /// read after the text, so it lacks none of them.
    fn edit(&self, now: &Subject) -> Result<Option<Activity>> {
        let Self { jira, poll, item } = self;
        if now.closed || poll.interest(&item.repo).tracked(item).is_none() {
            return Ok(None);
        }
        let approved = poll.items.approved_text(item)?.filter(|(text, _)| text.differs_from(now));
        let Some((_, approved_at)) = approved else { return Ok(None) };
        let history = jira.history(item)?;
        let edits = || history.iter().filter(|it| it.is_edit_since(approved_at));
        let is_authorized = |it: &&Entry| it.by().is_some_and(|by| poll.config.authorizes(&by));
        Ok(edits().min_by_key(is_authorized).zip(edits().next_back()).map(|(answerable, last)| {
            let id = format!("{}:edit:{}", last.id, now.text_digest());
            self.activity(id, answerable.by(), last.created, Kind::Edited)
        }))
    }

    /// Takes out what the Python release had dealt with.
    fn drop_inherited(&self, news: &mut Vec<Activity>) -> Result<()> {
        let handover = self.poll.items.handover(&self.item)?;
        let memory = self.poll.watched.inherited.get(&self.item);
        news.retain(|activity| {
            let ids = match &activity.kind {
                Kind::Comment(comment) => std::slice::from_ref(&comment.node_id),
                _ => &[],
            };
            let is_unseen = match (ids, memory) {
                ([id], Some(memory)) => !memory.seen.contains(id) || memory.owed.contains(id),
                _ => handover.as_ref().is_none_or(|it| activity.at > it.at),
            };
            is_unseen && !handover.as_ref().is_some_and(|it| (it.covers)(activity, ids))
        });
        Ok(())
    }
}

/// Of a restricted comment only a command is passed on: one that stands alone, or that halts the work.
fn passed_on(config: &Config, item: &ItemRef, comment: &Comment) -> Option<Activity> {
    let mut activity = comment.activity(item);
    if let (true, Kind::Comment(said)) = (comment.is_restricted(), &mut activity.kind) {
        let Reading::Command(command) = keyword::read(&said.body, &config.keywords()) else {
            return None;
        };
        let halts = matches!(&*command.word, "stop" | "pause");
        if marker::is_own(&said.body) || !(halts || command.rest.is_empty()) {
            return None;
        }
        said.body = config.phrase(&command.word).to_string();
    }
    Some(activity)
}
