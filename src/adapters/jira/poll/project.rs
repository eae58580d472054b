//! One project during one cycle: which of its issues are read, and from when.

use std::collections::BTreeSet;
use std::time::Duration;

use super::cursor::{Cursor, Look, SPACE};
use super::issue::IssueReader;
use crate::adapters::jira::Jira;
use crate::adapters::jira::search::BRIEF;
use crate::adapters::jira::wire::{Issue, item_with_key};
use crate::model::{
    Activity, Context, Departure, Error, ErrorKind, ItemRef, Kind, Repo, Result, Time,
};
use crate::ports::polling::{Listed, Poll, Reading, Source};

/// By how much the search may show one change later than another.
const OVERLAP: Duration = Duration::from_secs(600);
/// An issue's time is written apart from what changed it, and some databases keep whole seconds.
const SETTLING: Duration = Duration::from_secs(3);
/// No search tells of a move or a deletion, so each tracked issue is asked for this often.
const LOOK_AGAIN: Duration = Duration::from_secs(60);
/// So that a long queue costs a cycle little.
const MOST_LOOKS: usize = 10;

impl Source for Jira {
    fn read(&self, poll: &Poll, repo: &Repo) -> Result<Reading> {
        self.rest.sharing_pauses(poll.store, repo.host(), || self.news(poll, repo))
    }
}

impl Jira {
    fn news(&self, poll: &Poll, project: &Repo) -> Result<Reading> {
        let before: Option<Cursor> = poll.cursor(SPACE, project)?;
        let cursor = match before.clone() {
            Some(cursor) => cursor,
            None => {
                let began = self.require_project(project)?;
                Cursor { began, floor: began - OVERLAP, ..Cursor::default() }
            }
        };
        let changed = self.updated_since(project, cursor.floor, BRIEF);
        let (changed, now) = changed.context(|| format!("issues of {project}"))?;
        // Cloud finds nothing in a project that the token can't see.
        if changed.is_empty() && before.is_some() {
            self.require_project(project)?;
        }
        let (found, failures) = Default::default();
        let mut read =
            ProjectPoll { jira: self, poll, project, now, cursor, found, failures, is_down: false };
        // The survey tells which issues were labelled before, so nothing is read without it.
        if read.attempt(None, ProjectPoll::survey) {
            let looked_at = read.look_directly();
            read.take_changed(&changed, &looked_at);
        }
        let ProjectPoll { cursor, found, failures, .. } = read;
        let reading = Reading::between(SPACE, project, before.as_ref(), &cursor)?;
        Ok(Reading { found, failures, labelled: cursor.labelled.len() as u64, ..reading })
    }

    /// Gives Jira's time.
    fn require_project(&self, project: &Repo) -> Result<Time> {
        let (found, now) = self.project(project).context(|| format!("reading {project}"))?;
        match found.key.eq_ignore_ascii_case(project.name()) {
            true => Ok(now),
            false => Err(Error::config(format!(
                "the key of {project} is now {}; change it in integrations.jira.projects",
                found.key
            ))),
        }
    }
}

struct ProjectPoll<'a> {
    jira: &'a Jira,
    poll: &'a Poll<'a>,
    project: &'a Repo,
    /// Jira's time at the search, before anything else was read.
    now: Time,
    cursor: Cursor,
    found: Vec<Activity>,
    failures: Vec<Error>,
    is_down: bool,
}

impl<'a> ProjectPoll<'a> {
    /// Says whether it was done. One issue that keeps failing hides no other, but once Jira is down
    /// none is left to wait out its deadline.
    fn attempt(&mut self, number: Option<u64>, work: impl FnOnce(&mut Self) -> Result<()>) -> bool {
        if self.is_down || self.poll.stop.is_requested() {
            return false;
        }
        let Err(error) = work(self) else { return true };
        self.is_down =
            error.kind == ErrorKind::Unavailable && self.jira.project(self.project).is_err();
        let about =
            number.map_or_else(|| self.project.to_string(), |it| self.project.item(it).short());
        self.failures.push(error.during(about));
        false
    }

    fn reader(&self, number: u64) -> IssueReader<'a> {
        IssueReader { jira: self.jira, poll: self.poll, item: self.project.item(number) }
    }

    fn floor(&self) -> Time {
        self.cursor.floor.max(self.cursor.began)
    }

    fn started_at(&self, item: &ItemRef) -> Option<Time> {
        self.poll.interest(self.project).tracked(item).map(|it| it.started_at)
    }

    /// Whether it has just got its labels, and nothing was ever decided about it.
    fn is_newcomer(&self, issue: &Issue) -> bool {
        let item = self.project.item(issue.number());
        self.poll.interest(self.project).is_labelled(issue)
            && !self.cursor.labelled.contains(&item.number)
            && !self.poll.has_history(&item)
    }

    /// Once for each choice of labels: the issues that have them already.
    fn survey(&mut self) -> Result<()> {
        let (interest, mut labelled) = (self.poll.interest(self.project), BTreeSet::new());
        let label_sets = interest.label_sets();
        if self.cursor.listed_for.as_ref() == Some(&label_sets) {
            return Ok(());
        }
        for labels in &label_sets {
            let issues = self.jira.labelled(self.project, labels, BRIEF)?;
            for issue in issues.iter().filter(|it| interest.is_labelled(*it)) {
                if self.is_newcomer(issue) {
                    let reader = self.reader(issue.number());
                    self.found.extend(reader.found_labeled(issue)?);
                    self.found.extend(reader.owed(self.floor())?);
                }
                self.cursor.labelled.insert(issue.number());
                labelled.insert(issue.number());
            }
        }
        (self.cursor.listed_for, self.cursor.labelled) = (Some(label_sets), labelled);
        Ok(())
    }

    /// At the issues that hooks have named, and the tracked ones whose turn it is. Gives those it read.
    fn look_directly(&mut self) -> BTreeSet<u64> {
        let tracked = self.poll.interest(self.project).tracked_in(self.project);
        let tracked = BTreeSet::from_iter(tracked.map(|(number, _)| number));
        self.cursor.looks.retain(|number, _| tracked.contains(number));
        let last_look = |number: &u64| {
            self.cursor.looks.get(number).filter(|it| !it.is_missing).map(|it| it.at)
        };
        let mut due = Vec::from_iter(tracked.iter().copied());
        due.retain(|it| last_look(it).is_none_or(|at| self.now.since(at) >= LOOK_AGAIN));
        due.sort_by_key(last_look);
        let hooked = self.poll.hooked(self.project).map(|item| item.number);
        let mut numbers = BTreeSet::from_iter(due.into_iter().take(MOST_LOOKS).chain(hooked));
        numbers.retain(|&number| self.attempt(Some(number), |read| read.look(number)));
        numbers
    }

    fn look(&mut self, number: u64) -> Result<()> {
        let reader = self.reader(number);
        let issue = self.jira.follow(&reader.item, BRIEF)?;
        let home = issue.as_ref().and_then(|it| item_with_key(self.project, &it.key));
        let (started_at, last) =
            (self.started_at(&reader.item), self.cursor.looks.get(&number).copied());
        if let Some(issue) = issue.filter(|_| home.as_ref() == Some(&reader.item)) {
            let updated = self.settled(&issue);
            if updated.is_none() || updated != last.and_then(|it| it.updated) {
                self.take(&issue)?;
            }
            let look = Look { at: self.now, updated, is_missing: false };
            self.cursor.looks.extend(started_at.map(|_| (number, look)));
            return Ok(());
        }
        self.cursor.labelled.remove(&number);
        let Some(started_at) = started_at else { return Ok(()) };
        let last = last.unwrap_or(Look { at: started_at, ..Look::default() });
        // One 404 may be a slip, and a whole project that is hidden or renamed is no departure.
        if home.is_some() || last.is_missing {
            self.jira.require_project(self.project)?;
            let (id, how) =
                (format!("left:{}", started_at.seconds()), Departure::Transferred { to: home });
            self.found.push(reader.activity(
                id,
                None,
                self.now.max(Time::now()),
                Kind::Departed(how),
            ));
        }
        self.cursor.looks.insert(number, Look { is_missing: true, ..last });
        Ok(())
    }

    fn take_changed(&mut self, changed: &[Issue], looked_at: &BTreeSet<u64>) {
        let mut is_complete = true;
        for issue in changed {
            let number = issue.number();
            if self.cursor.read.get(&number) == Some(&issue.fields.updated.millis()) {
                continue;
            }
            if looked_at.contains(&number) || self.attempt(Some(number), |read| read.take(issue)) {
                self.cursor.read.extend(self.settled(issue).map(|updated| (number, updated)));
            } else {
                is_complete = false;
            }
        }
        // The floor never overtakes the search, however long that stands still.
        if let Some(newest) =
            changed.iter().map(|it| it.fields.updated).max().filter(|_| is_complete)
        {
            let shown = (newest.seconds() + 1).min((self.now - OVERLAP).seconds());
            let floor = self.cursor.floor.max(Time::from_seconds(shown));
            self.cursor.read.retain(|_, updated| *updated >= floor.millis());
            self.cursor.floor = floor;
        }
    }

    /// Its `updated`, once no further change can have the same.
    fn settled(&self, issue: &Issue) -> Option<i64> {
        let updated = issue.fields.updated;
        (self.now.since(updated) >= SETTLING).then_some(updated.millis())
    }

    fn take(&mut self, issue: &Issue) -> Result<()> {
        let (number, floor) = (issue.number(), self.floor());
        let reader = self.reader(number);
        // For a tracked issue nothing depends on the search.
        let looked_at = self.cursor.looks.get(&number).map(|it| it.at - SETTLING);
        let since = looked_at.or(self.started_at(&reader.item)).map_or(floor, |it| it.min(floor));
        let news = if self.is_newcomer(issue) { reader.owed(since) } else { reader.news(since) };
        self.found.extend(news?);
        match self.poll.interest(self.project).is_labelled(issue) {
            true => self.cursor.labelled.insert(number),
            false => self.cursor.labelled.remove(&number),
        };
        Ok(())
    }
}
