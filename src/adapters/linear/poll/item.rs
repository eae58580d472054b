//! One issue's news, from its comments, its history and how it stands.

use std::time::Duration;

use super::cursor::Snapshot;
use crate::adapters::linear::activity::Translator;
use crate::adapters::linear::history::CREATION;
use crate::adapters::linear::wire::{Issue, Label, Ticket};
use crate::model::{Activity, ItemRef, Kind, Labelling, Result, Time, digest};
use crate::ports::polling::{Listed, Poll};

/// How long after a change its entry may be missing from the history.
pub const SETTLING: Duration = Duration::from_secs(3);

pub struct ItemReader<'a> {
    poll: &'a Poll<'a>,
    issue: &'a Issue,
    ticket: &'a Ticket,
    of: Translator,
}

impl<'a> ItemReader<'a> {
    pub fn new(poll: &'a Poll<'a>, item: ItemRef, issue: &'a Issue) -> Self {
        let of = Translator { item, subject: Some(issue.ticket.subject()) };
        Self { poll, issue, ticket: &issue.ticket, of }
    }

    fn by_creator(&self, key: (&str, &str), kind: Kind) -> Activity {
        let creator = self.ticket.by.person().filter(|_| self.issue.moved_at().is_none());
        self.of.activity(key, creator, self.ticket.created_at, kind)
    }

    /// For an issue that already had its labels when polling began.
    pub fn found_labeled(&self) -> Activity {
        self.by_creator(("found", &self.ticket.id), Kind::Labeled(Labelling::default()))
    }

    /// Whether an arming label may be so new that the history does not show it yet.
    pub fn awaits_label_entry(&self, now: Time) -> bool {
        let Ticket { created_at, updated_at, labels, .. } = self.ticket;
        let mut arming = labels.nodes.iter().filter(|it| self.poll.config.routing.arms(&it.name));
        *updated_at > *created_at + CREATION
            && now.since(*updated_at) < SETTLING
            && arming.any(|label| self.issue.last_about(label).is_none())
    }

    /// Its news since `floor`, and all that follows an earlier start.
    pub fn owed(&self, floor: Time) -> Result<Vec<Activity>> {
        self.news(self.poll.owed_since(&self.news(Time::default())?, floor))
    }

    pub fn news(&self, since: Time) -> Result<Vec<Activity>> {
        let (ticket, item) = (self.ticket, &self.of.item);
        let interest = self.poll.interest(&item.repo);
        // For a tracked issue no close is too old, and its key keeps it from being repeated.
        let transition = self
            .last_transition()
            .filter(|it| it.at >= since || ticket.is_closed() && interest.tracked(item).is_some());
        if !interest.wants(&item.repo, ticket) {
            // It is not ours to work on, and may block one that is.
            let is_awaited = ticket.is_closed() && self.poll.items.is_awaited(item)?;
            let end = transition.filter(|_| is_awaited);
            return Ok(Vec::from_iter(
                end.map(|it| Activity { kind: Kind::LOOK_AT_BLOCKERS, ..it }),
            ));
        }
        let is_news = |at: Time| at >= since && Some(at) > self.issue.moved_at();
        let comments = self.issue.comments.nodes.iter().filter(|it| is_news(it.created_at));
        let mut found = Vec::from_iter(comments.map(|it| self.of.comment(it)).chain(transition));
        if !ticket.is_closed() {
            if ticket.created_at >= since {
                found.push(self.by_creator(("opened", &ticket.id), Kind::Opened));
            }
            // Beside a command, an unrecorded label would only be declined, and that reply would be
            // a change that puts the command in doubt.
            let is_commanded = found.iter().any(|it| self.poll.items.is_authorized_command(it));
            let labels = ticket.labels.nodes.iter();
            let labels = labels.filter(|it| !is_commanded || self.issue.last_about(it).is_some());
            found.extend(labels.filter_map(|it| self.labeled(it, since)));
        }
        Ok(found)
    }

    /// Its close or its reopening, whichever holds now.
    fn last_transition(&self) -> Option<Activity> {
        let Ticket { id, completed_at, canceled_at, archived_at, updated_at, .. } = self.ticket;
        let (sort, kind, at) = match self.ticket.is_closed() {
            true => {
                let at = completed_at.or(*canceled_at).or(*archived_at).unwrap_or(*updated_at);
                ("closed", Kind::Closed { merged: false }, at)
            }
            false => ("reopened", Kind::Reopened, self.issue.reopened_at()?),
        };
        let key = (sort, format!("{id}:{}", at.millis()));
        Some(self.of.activity(key, self.issue.mover(at), at, kind))
    }

    fn labeled(&self, label: &Label, since: Time) -> Option<Activity> {
        let kind = |at_opening| {
            Kind::Labeled(Labelling {
                label: label.name.clone(),
                at_opening,
                ..Labelling::default()
            })
        };
        let Some(entry) = self.issue.last_about(label) else {
            // It came in the first minutes. The creator stands in for whoever set it, which starts
            // nothing unless the issue is untouched: see `Issue::may_hide_an_edit`.
            let id = format!("{}:{}", self.ticket.id, label.id);
            let is_news = self.ticket.created_at + CREATION >= since;
            return is_news.then(|| self.by_creator(("label", &id), kind(true)));
        };
        // The earliest time that it may have, so that no edit or stop can pass for an earlier one.
        let (key, at) = (("label", format!("{}:{}", entry.id, label.id)), entry.created_at);
        let by = self.issue.adder(entry, label);
        (entry.updated_at >= since).then(|| self.of.activity(key, by, at, kind(false)))
    }

    /// What has changed about a tracked issue since `before`, which is brought up to date.
    pub fn changes(
        &self,
        before: &mut Snapshot,
        relations: Option<&[String]>,
        now: Time,
    ) -> Result<Vec<Activity>> {
        let Ticket { id, updated_at, priority, labels, .. } = self.ticket;
        let mut found = Vec::new();
        if !self.ticket.is_closed() {
            found.extend(self.edit(now)?);
            let names = Vec::from_iter(labels.nodes.iter().map(|it| &it.name));
            let rank = digest(&serde_json::json!([names, priority]).to_string());
            if std::mem::replace(&mut before.rank, rank) != before.rank {
                let key = ("rank", format!("{id}:{}:{}", updated_at.millis(), before.rank));
                found.push(self.of.activity(key, None, *updated_at, Kind::Unlabeled));
            }
            // At first sight, one that was there at the start may have gone.
            if let Some(relations) =
                relations.filter(|it| before.id.is_empty() || **it != before.relations)
            {
                before.relations = relations.to_vec();
                let key = format!("{id}:{}:{}", now.millis(), digest(&relations.concat()));
                found.push(self.of.activity(("relations", key), None, now, Kind::LOOK_AT_BLOCKERS));
            }
        }
        before.id.clone_from(id);
        Ok(found)
    }

    /// It is an authorized person's only if the history shows it, and shows nobody else.
    fn edit(&self, now: Time) -> Result<Option<Activity>> {
        let (text, updated_at) = (self.ticket.subject(), self.ticket.updated_at);
        let approved = self.poll.items.approved_text(&self.of.item)?;
        let Some((old, since)) = approved.filter(|(old, _)| old.differs_from(&text)) else {
            return Ok(None);
        };
        let mut editors = self.issue.editors(since);
        let is_outsider =
            |it: &Option<_>| it.as_ref().is_none_or(|by| !self.poll.config.authorizes(by));
        let by = match editors.iter().position(is_outsider) {
            Some(outsider) => editors.swap_remove(outsider),
            None if now.since(updated_at) < SETTLING => return Ok(None),
            None if self.issue.may_hide_an_edit(since) => None,
            None if !self.issue.explains(since, old.title != text.title, old.body != text.body) => {
                None
            }
            None => editors.pop().flatten(),
        };
        let text = text.text_digest();
        let key = ("edit", format!("{}:{}:{text}", self.ticket.id, since.millis()));
        Ok(Some(self.of.activity(key, by, updated_at, Kind::Edited)))
    }
}
