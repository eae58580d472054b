//! One repository during one cycle: which of its items are read, and from when.

use std::collections::BTreeMap;
use std::time::Duration;

use reqwest::Method;

use super::cursor::{Cursor, SPACE};
use super::item::ItemReader;
use super::pulls;
use crate::adapters::gitea::Gitea;
use crate::adapters::gitea::lists::Lists;
use crate::adapters::gitea::wire::Issue;
use crate::model::{Activity, Error, ErrorKind, Repo, Result, Time};
use crate::ports::polling::{Poll, Reading, Source};

/// How long after its time a change may still appear in the lists.
const OVERLAP: Duration = Duration::from_secs(60);
/// Times are whole seconds, and an item's is written apart from what changed it.
const SETTLING: Duration = Duration::from_secs(3);

impl Source for Gitea {
    fn read(&self, poll: &Poll, repo: &Repo) -> Result<Reading> {
        self.rest.sharing_pauses(poll.store, repo.host(), || self.news(poll, repo))
    }
}

impl Gitea {
    fn news(&self, poll: &Poll, repo: &Repo) -> Result<Reading> {
        let before: Option<Cursor> = poll.cursor(SPACE, repo)?;
        let of_repo = |error: Error| error.during(format!("issues of {repo}"));
        let cursor = match before.clone() {
            Some(cursor) => cursor,
            None => Cursor { floor: self.clock(repo).map_err(of_repo)?, ..Cursor::default() },
        };
        let request = self.on_repo(Method::GET, repo, &["issues"])?.query(&[("state", "all")]);
        let (changed, listed_at) =
            request.since(cursor.floor).pages(1, |it| it).map_err(of_repo)?;

        let items = ItemReader { gitea: self, poll, repo };
        let mut read =
            RepoPoll { items, cursor, found: Vec::new(), failures: Vec::new(), is_down: false };
        read.step(RepoPoll::survey);
        // The survey tells which items were labelled before, so nothing is read without it.
        if read.failures.is_empty() {
            read.take_changed(changed, listed_at);
        }
        read.follow_pulls();
        let RepoPoll { cursor, found, failures, .. } = read;
        let reading = Reading::between(SPACE, repo, before.as_ref(), &cursor)?;
        Ok(Reading { found, failures, labelled: cursor.labelled.len() as u64, ..reading })
    }

    fn clock(&self, repo: &Repo) -> Result<Time> {
        let answer = self.on_repo(Method::GET, repo, &[])?.send()?;
        answer.check().map(|()| answer.server_time())
    }
}

struct RepoPoll<'a> {
    items: ItemReader<'a>,
    cursor: Cursor,
    found: Vec<Activity>,
    failures: Vec<Error>,
    is_down: bool,
}

impl RepoPoll<'_> {
    fn step(&mut self, work: impl FnOnce(&mut Self) -> Result<()>) {
        if let Err(error) = work(self) {
            // One item that keeps failing must not hide those after it.
            self.is_down = error.kind == ErrorKind::Unavailable
                && self.items.gitea.clock(self.items.repo).is_err();
            self.failures.push(error);
        }
    }

    /// A server that is down would make each further item wait out its deadline.
    fn has_to_end(&self) -> bool {
        self.is_down || self.items.poll.stop.is_requested()
    }

    /// Once for each choice of labels: the items that have them, and those that are tracked.
    fn survey(&mut self) -> Result<()> {
        let ItemReader { gitea, poll, repo } = self.items;
        let (interest, mut labelled) = (poll.interest(repo), BTreeMap::new());
        let label_sets = interest.label_sets();
        if self.cursor.listed_for.as_ref() == Some(&label_sets) {
            return Ok(());
        }
        for labels in &label_sets {
            let listed = gitea.labelled(repo, labels);
            let listed = listed.map_err(|it| it.during(format!("labelled items of {repo}")))?;
            let listed = listed.into_iter().filter(|issue| interest.is_labelled(issue));
            labelled.extend(listed.map(|issue| (issue.number, issue)));
        }
        self.cursor.labelled.retain(|number| labelled.contains_key(number));
        for issue in labelled.values() {
            if !self.cursor.labelled.contains(&issue.number) && !self.items.has_history(issue) {
                self.found.push(self.items.found_labeled(issue));
                self.found.extend(self.items.owed(issue, self.cursor.floor)?);
            }
            self.cursor.labelled.insert(issue.number);
        }
        // One that was started by hand may have been spoken to before anybody polled.
        for (number, it) in interest.tracked_in(repo).filter(|_| self.cursor.listed_for.is_none()) {
            self.found.extend(self.items.news(number, it.started_at)?);
        }
        self.cursor.listed_for = Some(label_sets);
        Ok(())
    }

    fn take_changed(&mut self, changed: Vec<Issue>, listed_at: Time) {
        let unread =
            |issue: &&Issue| self.cursor.read.get(&issue.number) != Some(&issue.updated_at);
        for issue in Vec::from_iter(changed.iter().rev().filter(unread)) {
            if self.has_to_end() {
                return;
            }
            self.step(|read| {
                read.take(issue)?;
                if listed_at.since(issue.updated_at) >= SETTLING {
                    read.cursor.read.insert(issue.number, issue.updated_at);
                }
                Ok(())
            });
        }
        // While nothing changes, the cursor is not written either.
        if self.failures.is_empty() && !changed.is_empty() {
            let floor = self.cursor.floor.max(listed_at - OVERLAP);
            self.cursor.read.retain(|_, updated_at| *updated_at >= floor);
            self.cursor.floor = floor;
        }
    }

    fn take(&mut self, issue: &Issue) -> Result<()> {
        let (items, floor) = (self.items, self.cursor.floor);
        let is_labelled = items.poll.interest(items.repo).is_labelled(issue);
        let has_joined = is_labelled && !self.cursor.labelled.contains(&issue.number);
        self.found.extend(match has_joined && !items.has_history(issue) {
            true => items.owed(issue, floor)?,
            false => items.news(issue.number, floor)?,
        });
        match is_labelled {
            true => self.cursor.labelled.insert(issue.number),
            false => self.cursor.labelled.remove(&issue.number),
        };
        Ok(())
    }

    /// Neither a status nor a conflict moves `updated_at`, so each tracked one is read every time.
    fn follow_pulls(&mut self) {
        let ItemReader { gitea, poll, repo } = self.items;
        let interest = poll.interest(repo);
        self.cursor.pulls.retain(|number, _| interest.tracked(&repo.item(*number)).is_some());
        for (number, _) in interest.tracked_in(repo).filter(|(_, tracked)| tracked.is_pull) {
            if self.has_to_end() || !interest.monitors_pulls() {
                return;
            }
            self.step(|read| {
                let (pull, cursor) = (repo.item(number), read.cursor.pulls.entry(number));
                let news = pulls::news(gitea, poll.config, &pull, cursor.or_default());
                read.found.extend(news.map_err(|error| error.during(pull.short()))?);
                Ok(())
            });
        }
    }
}
