//! One project during one cycle: which of its items are read, and from when.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use reqwest::Method;

use super::cursor::{Cursor, ListCursor, PullCursor, Read, SPACE};
use super::item::ItemReader;
use super::pulls;
use crate::adapters::gitlab::GitLab;
use crate::adapters::gitlab::activity::Translator;
use crate::adapters::gitlab::client::ItemKind;
use crate::adapters::gitlab::lists::Lists;
use crate::adapters::gitlab::wire::Item;
use crate::model::{
    Activity, Error, ErrorKind, ItemRef, Kind, Labelling, Repo, Result, Time, digest,
};
use crate::ports::polling::{Poll, Reading, Source};

/// A note or a label does not move an `updated_at` that is under a minute old, then or later.
const SETTLING: Duration = Duration::from_secs(65);
/// Longer, so that what was hidden in that minute is still news when it ends.
const OVERLAP: Duration = Duration::from_secs(90);
/// How far an idle list's floor may fall behind. An issue that was moved here is known by being older.
const IDLE_LAG: Duration = Duration::from_secs(300);

type Changed = (Vec<Item>, Time);

impl Source for GitLab {
    fn read(&self, poll: &Poll, repo: &Repo) -> Result<Reading> {
        self.rest.sharing_pauses(poll.store, repo.host(), || self.news(poll, repo))
    }
}

impl GitLab {
    fn news(&self, poll: &Poll, repo: &Repo) -> Result<Reading> {
        let before: Option<Cursor> = poll.cursor(SPACE, repo)?;
        let mut cursor = before.clone().unwrap_or_default();
        if before.is_none() {
            let now = self.clock(repo).map_err(|error| error.during(repo))?;
            (cursor.issues.floor, cursor.merge_requests.floor) = (now, now);
        }
        let names = &poll.config.routing.auto_execute_labels;
        if cursor.arming.names != *names {
            cursor.arming.look_up(self, repo, names).map_err(|error| error.during(repo))?;
        }
        let issues = self.changed(repo, ItemKind::Issue, cursor.issues.floor)?;
        if let Some((changed, _)) = &issues {
            let noted = cursor.arrivals.note(self, repo, changed, cursor.issues.floor);
            noted.map_err(|error| error.during(repo))?;
        }
        let (arming, arrivals) = (&cursor.arming.clone(), &cursor.arrivals);
        let mut read = ProjectPoll {
            items: ItemReader { gitlab: self, poll, now: Time::default(), arming, arrivals },
            repo,
            found: Vec::new(),
            failures: Vec::new(),
            skipped: None,
            is_down: false,
        };
        read.list(ItemKind::Issue, issues, &mut cursor.issues);
        read.step(|read| {
            let (kind, cursor) = (ItemKind::MergeRequest, &mut cursor.merge_requests);
            read.list(kind, self.changed(repo, kind, cursor.floor)?, cursor);
            Ok(())
        });
        read.follow_pulls(&mut cursor.pulls);
        if read.found.iter().any(|it| matches!(&it.kind, Kind::Labeled(it) if it.may_be_renamed)) {
            read.step(|_| cursor.arming.look_up(self, repo, names));
        }
        let ProjectPoll { found, failures, skipped, .. } = read;
        let labelled = (cursor.issues.labelled.len() + cursor.merge_requests.labelled.len()) as u64;
        let reading = Reading::between(SPACE, repo, before.as_ref(), &cursor)?;
        Ok(Reading { found, failures, labelled, skipped, ..reading })
    }

    /// With the server's time. `None` if the project has turned that kind off.
    fn changed(&self, repo: &Repo, kind: ItemKind, floor: Time) -> Result<Option<Changed>> {
        let since = (floor - SETTLING).to_string();
        // Newest first: one that changes meanwhile then repeats another's row, and hides none.
        let filter = [("updated_after", &*since), ("order_by", "updated_at"), ("sort", "desc")];
        match self.on_repo(Method::GET, repo, &[kind.path()])?.query(&filter).until(|_| false) {
            Err(error) if error.kind == ErrorKind::Refused && !self.project(repo)?.has(kind) => {
                Ok(None)
            }
            listed => {
                listed.map(Some).map_err(|it| it.during(format!("{} of {repo}", kind.title())))
            }
        }
    }

    pub(super) fn clock(&self, repo: &Repo) -> Result<Time> {
        let answer = self.on_repo(Method::GET, repo, &[])?.send()?;
        answer.check().map(|()| answer.server_time())
    }
}

struct ProjectPoll<'a> {
    items: ItemReader<'a>,
    repo: &'a Repo,
    found: Vec<Activity>,
    failures: Vec<Error>,
    skipped: Option<String>,
    is_down: bool,
}

impl ProjectPoll<'_> {
    /// Says whether the work was done. One item that keeps failing hides none after it, but a
    /// server that is down would make each of them wait out its deadline.
    fn step(&mut self, work: impl FnOnce(&mut Self) -> Result<()>) -> bool {
        if self.is_down || self.items.poll.stop.is_requested() {
            return false;
        }
        let Err(error) = work(self) else { return true };
        self.is_down =
            error.kind == ErrorKind::Unavailable && self.items.gitlab.clock(self.repo).is_err();
        self.failures.push(error);
        false
    }

    fn list(&mut self, kind: ItemKind, changed: Option<Changed>, cursor: &mut ListCursor) {
        let Some((changed, now)) = changed else {
            self.skipped = Some(format!("its {} are turned off", kind.title()));
            return;
        };
        self.items.now = now;
        // The survey tells which items were labelled before, so nothing is read without it.
        if self.step(|read| read.survey(kind, cursor)) {
            self.take_changed(kind, &changed, cursor);
        }
    }

    /// Once for each choice of labels: the items that have them, and those that are tracked.
    fn survey(&mut self, kind: ItemKind, cursor: &mut ListCursor) -> Result<()> {
        let (ItemReader { gitlab, poll, .. }, repo) = (self.items, self.repo);
        let (interest, mut labelled) = (poll.interest(repo), BTreeSet::new());
        let label_sets = interest.label_sets();
        if cursor.listed_for.as_ref() == Some(&label_sets) {
            return Ok(());
        }
        for labels in &label_sets {
            let listed = gitlab.labelled(repo, kind, labels);
            let listed = listed.map_err(|it| it.during(format!("labelled items of {repo}")))?;
            for item in listed.into_iter().filter(|item| interest.is_labelled(item)) {
                let name = item.name(repo);
                if labelled.insert(item.iid) && self.has_joined(&name, cursor) {
                    let item = gitlab.with_fork(repo, item)?;
                    let found = Kind::Labeled(Labelling::default());
                    self.found.push(Translator::new(repo, &item).once("found", &item, found));
                    self.found
                        .extend(poll.owed(self.items.news(&name, Time::default())?, cursor.floor));
                }
            }
        }
        // One that was started by hand may have been spoken to before anybody polled.
        for (name, tracked) in interest.tracked_items(repo) {
            if cursor.listed_for.is_none() && ItemKind::of(name) == kind {
                self.found.extend(self.items.news(name, tracked.started_at)?);
            }
        }
        (cursor.labelled, cursor.listed_for) = (labelled, Some(label_sets));
        Ok(())
    }

    fn take_changed(&mut self, kind: ItemKind, changed: &[Item], cursor: &mut ListCursor) {
        let (ItemReader { poll, now, .. }, repo) = (self.items, self.repo);
        let (interest, mut is_whole) = (poll.interest(repo), true);
        let hooked = poll.hooked(repo).filter(|it| ItemKind::of(it) == kind);
        let mut hooked = BTreeSet::from_iter(hooked);
        for item in changed.iter().rev() {
            let (name, is_labelled) = (item.name(repo), interest.is_labelled(item));
            let row = (item.updated_at, item.user_notes_count, &item.labels, &item.state);
            let is_settled = now.since(item.updated_at) >= SETTLING;
            let read = Read { row: digest(&format!("{row:?}")), is_settled };
            // Most of what its row hides can wait for the last reading, unless we may work on it.
            let is_urgent = !is_settled && (is_labelled || interest.tracked(&name).is_some());
            if hooked.remove(&name) || is_urgent || cursor.read.get(&item.iid) != Some(&read) {
                is_whole &= self.step(|own| {
                    own.found.extend(match is_labelled && own.has_joined(&name, cursor) {
                        true => own.owed(&name, cursor.floor)?,
                        false => own.items.news(&name, cursor.floor)?,
                    });
                    cursor.labelled.remove(&item.iid);
                    cursor.labelled.extend(is_labelled.then_some(item.iid));
                    cursor.read.insert(item.iid, read);
                    Ok(())
                });
            }
        }
        for name in hooked {
            is_whole &= self.step(|own| {
                own.found.extend(own.items.news(name, cursor.floor)?);
                Ok(())
            });
        }
        let listed = BTreeSet::from_iter(changed.iter().map(|item| item.iid));
        cursor.read.retain(|number, _| listed.contains(number));
        // While nothing changes, the cursor is seldom written.
        if is_whole && (!changed.is_empty() || now.since(cursor.floor) > IDLE_LAG) {
            cursor.floor = cursor.floor.max(now - OVERLAP);
        }
    }

    /// Whether a labelled item is new to us.
    fn has_joined(&self, name: &ItemRef, cursor: &ListCursor) -> bool {
        !cursor.labelled.contains(&name.number) && !self.items.poll.has_history(name)
    }

    /// For an item that has got its labels since `floor`. An older event names a label as it is
    /// called now, so a rename must not turn somebody's triage into their start.
    fn owed(&self, name: &ItemRef, floor: Time) -> Result<Vec<Activity>> {
        let mut all = self.items.news(name, Time::default())?;
        all.retain(|it| it.at >= floor || !matches!(it.kind, Kind::Labeled(_)));
        Ok(self.items.poll.owed(all, floor))
    }

    /// Neither a job nor a conflict moves `updated_at`, so each tracked one is read every time.
    fn follow_pulls(&mut self, cursors: &mut BTreeMap<u64, PullCursor>) {
        let (ItemReader { gitlab, poll, .. }, repo) = (self.items, self.repo);
        let interest = poll.interest(repo);
        cursors.retain(|number, _| interest.tracked(&repo.pull(*number)).is_some());
        for (name, tracked) in interest.tracked_items(repo) {
            if interest.monitors_pulls() && ItemKind::of(name) == ItemKind::MergeRequest {
                self.step(|read| {
                    let cursor = cursors.entry(name.number).or_default();
                    let news = pulls::news(gitlab, poll.config, (name, tracked), cursor);
                    read.found.extend(news.map_err(|error| error.during(name.short()))?);
                    Ok(())
                });
            }
        }
    }
}
