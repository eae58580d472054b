//! One team during one cycle: which of its issues are read, and from when.

use std::collections::BTreeSet;
use std::time::Duration;

use super::cursor::{Cursor, SPACE};
use super::item::{ItemReader, SETTLING};
use super::listing::{Listing, Sighting};
use crate::adapters::linear::Linear;
use crate::adapters::linear::activity::Translator;
use crate::adapters::linear::wire::{Issue, Ticket};
use crate::config::SpawnPolicy;
use crate::model::{Activity, Departure, Error, ErrorKind, ItemRef, Kind, Repo, Result, Time};
use crate::ports::polling::{Listed, Poll, Reading, Source};

/// How long after its time a change may still appear in the lists.
const OVERLAP: Duration = Duration::from_secs(60);

impl Source for Linear {
    fn read(&self, poll: &Poll, team: &Repo) -> Result<Reading> {
        let read = || self.news(poll, team).map_err(|it| it.during(format!("issues of {team}")));
        self.rest.sharing_pauses(poll.store, team.host(), read)
    }
}

impl Linear {
    fn news(&self, poll: &Poll, team: &Repo) -> Result<Reading> {
        let before: Option<Cursor> = poll.cursor(SPACE, team)?;
        let cursor = match before.clone() {
            Some(cursor) => cursor,
            None => Cursor { floor: self.clock()?, ..Cursor::default() },
        };
        let interest = poll.interest(team);
        let tracked = Vec::from_iter(interest.tracked_in(team).map(|(number, _)| number));
        let mut arming = interest.label_sets().concat();
        arming.extend_from_slice(&poll.config.routing.auto_execute_labels);
        let listing = self.list(team, cursor.floor, &tracked, &arming)?;

        let (found, failures, now) = (Vec::new(), Vec::new(), listing.at);
        let mut read = TeamPoll { linear: self, poll, team, now, cursor, found, failures };
        read.cursor.tracked.retain(|number, _| tracked.contains(number));
        // The survey tells which issues were labelled before, so nothing is read without it.
        match read.survey() {
            Ok(()) => read.take_listed(listing, &tracked),
            Err(error) => read.failures.push(error.during(format!("labelled issues of {team}"))),
        }
        let TeamPoll { cursor, found, failures, .. } = read;
        let reading = Reading::between(SPACE, team, before.as_ref(), &cursor)?;
        Ok(Reading { found, failures, labelled: cursor.labelled.len() as u64, ..reading })
    }
}

struct TeamPoll<'a> {
    linear: &'a Linear,
    poll: &'a Poll<'a>,
    team: &'a Repo,
    /// By Linear's clock, just before any issue was read.
    now: Time,
    cursor: Cursor,
    found: Vec<Activity>,
    failures: Vec<Error>,
}

impl TeamPoll<'_> {
    /// Once for each choice of labels, the issues that have them. What is done stays done when
    /// the rate limit cuts it short.
    fn survey(&mut self) -> Result<()> {
        let interest = self.poll.interest(self.team);
        let (label_sets, mut labelled) = (interest.label_sets(), BTreeSet::new());
        if self.cursor.listed_for.as_ref() == Some(&label_sets) {
            return Ok(());
        }
        for labels in &label_sets {
            let tickets = self.linear.labelled(self.team, labels)?;
            labelled
                .extend(tickets.iter().filter(|it| interest.is_labelled(*it)).map(Listed::number));
        }
        self.cursor.labelled.retain(|number| labelled.contains(number));
        for number in labelled {
            let item = self.team.item(number);
            if !self.cursor.labelled.contains(&number)
                && !self.poll.has_history(&item)
                && let Some(issue) = self.whole(&item)?
            {
                let reader = ItemReader::new(self.poll, item, &issue);
                self.found.push(reader.found_labeled());
                self.found.extend(reader.owed(self.cursor.floor)?);
            }
            self.cursor.labelled.insert(number);
        }
        // One that was started by hand may have been spoken to before anybody polled.
        for (item, it) in interest.tracked_items(self.team) {
            if self.cursor.listed_for.is_none()
                && let Some(issue) = self.whole(item)?
            {
                self.found
                    .extend(ItemReader::new(self.poll, item.clone(), &issue).news(it.started_at)?);
            }
        }
        self.cursor.listed_for = Some(label_sets);
        Ok(())
    }

    fn whole(&self, item: &ItemRef) -> Result<Option<Issue>> {
        let issue = self.linear.issue(self.team, &item.ticket_key(), Time::default())?;
        Ok(issue.filter(|it| it.ticket.is_at(item)))
    }

    fn take_listed(&mut self, Listing { mut issues, .. }: Listing, tracked: &[u64]) {
        let floor = self.cursor.floor;
        let has_changes =
            issues.values().any(|it| it.updated_at >= floor || !it.comments.is_empty());
        // A tracked issue that is in no list has left the team. A hook may be ahead of the lists.
        for number in self.poll.hooked(self.team).map(|it| it.number).chain(tracked.iter().copied())
        {
            issues.entry(number).or_default();
        }
        self.cursor.read.retain(|number, _| issues.contains_key(number));
        for (number, seen) in &issues {
            let (item, version) = (self.team.item(*number), seen.version());
            if self.cursor.read.get(number) == Some(&version) {
                continue;
            }
            match self.take(&item, seen) {
                Ok(true) => drop(self.cursor.read.insert(*number, version)),
                Ok(false) => {}
                Err(error) => {
                    // One issue that keeps failing must not hide those after it, but in an outage
                    // each would wait out its deadline.
                    let is_down =
                        error.kind == ErrorKind::Unavailable && self.linear.clock().is_err();
                    self.failures.push(error.during(item.short()));
                    if is_down {
                        return;
                    }
                }
            }
            if self.poll.stop.is_requested() {
                return;
            }
        }
        // While nothing changes, the cursor is not written either.
        if self.failures.is_empty() && has_changes {
            self.cursor.floor = floor.max(self.now - OVERLAP);
        }
    }

    /// Most changes in a team start nothing, and reading each would use up the rate limit.
    fn may_matter(&self, item: &ItemRef, seen: &Sighting) -> Result<bool> {
        let routing = &self.poll.config.routing;
        let needs_no_label = routing.spawn_on_unmatched == SpawnPolicy::Always
            || routing.auto_execute_labels.is_empty();
        Ok(needs_no_label
            || seen.has_arming_label
            || !seen.comments.is_empty()
            || seen.created_at >= self.cursor.floor
            || seen.updated_at == Time::default()
            || self.cursor.labelled.contains(&item.number)
            || self.poll.has_history(item)
            || self.poll.items.is_awaited(item)?)
    }

    /// Says whether the issue has been read to its end, as it was listed.
    fn take(&mut self, item: &ItemRef, seen: &Sighting) -> Result<bool> {
        if !self.may_matter(item, seen)? {
            return Ok(false);
        }
        let (interest, floor, number) =
            (self.poll.interest(self.team), self.cursor.floor, item.number);
        let may_have_joined =
            !self.cursor.labelled.contains(&number) && !self.poll.has_history(item);
        let since = if may_have_joined { Time::default() } else { floor };
        let name =
            self.cursor.tracked.get(&number).map_or_else(|| item.ticket_key(), |it| it.id.clone());
        let issue = match self.linear.issue(self.team, &name, since)? {
            Some(issue) if issue.ticket.is_at(item) => issue,
            gone => return self.depart(item, gone.map(|it| it.ticket)).map(|()| false),
        };
        let reader = ItemReader::new(self.poll, item.clone(), &issue);
        let is_labelled = interest.is_labelled(&issue.ticket);
        if is_labelled && may_have_joined && reader.awaits_label_entry(self.now) {
            return Ok(false);
        }
        self.found.extend(match is_labelled && may_have_joined {
            true => reader.owed(floor)?,
            false => reader.news(floor)?,
        });
        if interest.tracked(item).is_some() {
            let mut snapshot = self.cursor.tracked.get(&number).cloned().unwrap_or_default();
            self.found.extend(reader.changes(
                &mut snapshot,
                seen.relations.as_deref(),
                self.now,
            )?);
            self.cursor.tracked.insert(number, snapshot);
        }
        match is_labelled {
            true => self.cursor.labelled.insert(number),
            false => self.cursor.labelled.remove(&number),
        };
        let updated_at = issue.ticket.updated_at;
        let is_read = |id: &String| issue.comments.nodes.iter().any(|it| it.id == *id);
        Ok(seen.comments.iter().all(is_read)
            && seen.updated_at == updated_at
            && self.now.since(updated_at) >= SETTLING)
    }

    /// `ticket` is what has become of it, if the key can see that.
    fn depart(&mut self, item: &ItemRef, ticket: Option<Ticket>) -> Result<()> {
        self.cursor.labelled.remove(&item.number);
        let started = self.poll.interest(self.team).tracked(item).map(|it| it.started_at);
        if started.is_none() && !self.poll.items.is_awaited(item)? {
            return Ok(());
        }
        let how = match &ticket {
            Some(ticket) if ticket.trashed == Some(true) => Departure::Deleted,
            Some(ticket) => Departure::Transferred { to: Some(ticket.place(self.team)?) },
            None => Departure::Transferred { to: None },
        };
        let key = ("departed", format!("{}:{}", item.key(), started.unwrap_or_default().millis()));
        let of = Translator { item: item.clone(), subject: None };
        self.found.push(of.activity(key, None, self.now, Kind::Departed(how)));
        Ok(())
    }
}
