//! One cycle's look at one repository: four lists, then what they point to.

use std::collections::BTreeMap;
use std::time::Duration;

use super::cursor::{Cursor, Moved, PullCursor};
use super::feed::{Batch, Source};
use super::interest::Interest;
use super::window::Window;
use super::{REPROBE_CYCLES, Scope};
use crate::adapters::github::{
    Feed, Issue, IssueComment, IssueEvent, Repository, ReviewComment, Translator,
};
use crate::model::{Activity, Error, ErrorKind, Kind, Origin, Repo, Result, Time};

pub struct Visit<'a> {
    pub scope: &'a Scope<'a>,
    pub repo: &'a Repo,
    pub cursor: Cursor,
    /// At first sight the lists only set the baseline.
    pub first_sight: bool,
    /// Items as this visit read them.
    pub issues: BTreeMap<u64, Issue>,
    /// GitHub's clock when the items were listed.
    pub listed_at: Time,
    pub found: Vec<Activity>,
    /// A step that fails leaves its part of the cursor where it was, and stops no other.
    pub failures: Vec<Error>,
    pub answered: bool,
}

impl<'a> Visit<'a> {
    pub fn begin(scope: &'a Scope<'a>, repo: &'a Repo, cursor: Option<Cursor>) -> Result<Self> {
        let mut visit = Self {
            scope,
            repo,
            first_sight: cursor.is_none(),
            cursor: cursor.unwrap_or_default(),
            issues: BTreeMap::new(),
            listed_at: Time::default(),
            found: Vec::new(),
            failures: Vec::new(),
            answered: false,
        };
        if visit.first_sight {
            let repository = scope
                .github
                .repository(repo)
                .map_err(|error| error.during(format!("issues of {repo}")))?;
            visit.cursor = Cursor::starting_at(repository.read_at);
            visit.learn(&repository);
        }
        Ok(visit)
    }

    pub fn interest(&self) -> &'a Interest<'a> {
        self.scope.interest
    }

    /// Items are read last, so that their labels are at least as fresh as any comment.
    pub fn run(&mut self) {
        let is_unusual = self.cursor.issues_disabled || self.cursor.moved.is_some();
        if is_unusual && Time::now() >= self.cursor.probe_at {
            self.step(Self::probe);
        }
        let (source, cursor) = (self.source(), &self.cursor);
        let events = source.read::<IssueEvent>(Feed::Events, &cursor.events);
        let inline = self
            .interest()
            .monitors_pulls()
            .then(|| source.read(Feed::InlineComments, &cursor.inline_comments));
        let comments = source.read(Feed::Comments, &cursor.comments);
        let items = self.read_items();
        self.answered = items.is_ok() || comments.is_ok();

        // A pull request's reviews are read from where the items stood before this visit.
        let floor = self.cursor.items.floor;
        self.step(|visit| visit.take_items(items?, floor));
        self.step(|visit| visit.take_comments(comments?));
        self.step(|visit| visit.take_events(events?));
        if let Some(inline) = inline {
            self.step(|visit| inline.map(|batch| visit.take_inline_comments(batch, floor)));
        }
        if self.answered {
            self.step(Self::survey);
            self.visit_pulls(floor);
            self.visit_edited();
        }
        self.found.sort_by_key(place);
    }

    pub fn step(&mut self, work: impl FnOnce(&mut Self) -> Result<()>) {
        if let Err(error) = work(self) {
            self.failures.push(error);
        }
    }

    fn source(&self) -> Source<'a> {
        Source {
            github: self.scope.github,
            repo: self.repo,
            id: self.cursor.moved.as_ref().map(|moved| moved.id),
        }
    }

    fn probe(&mut self) -> Result<()> {
        let repository = self.scope.github.repository(self.repo)?;
        self.learn(&repository);
        Ok(())
    }

    fn learn(&mut self, repository: &Repository) {
        let renamed = !repository.full_name.eq_ignore_ascii_case(&self.repo.full_name());
        self.cursor.moved =
            renamed.then(|| Moved { id: repository.id, name: repository.full_name.clone() });
        if self.cursor.issues_disabled && repository.has_issues {
            self.cursor.listed_for = None;
        }
        self.cursor.issues_disabled = !repository.has_issues;
        let interval = self.scope.config.polling.interval_seconds;
        self.cursor.probe_at =
            Time::now() + Duration::from_secs(interval.saturating_mul(REPROBE_CYCLES));
    }

    pub fn lists_issues(&self) -> bool {
        self.interest().monitors_issues() && !self.cursor.issues_disabled
    }

    fn read_items(&mut self) -> Result<Batch<Issue>> {
        let feed = if self.lists_issues() { Feed::Items } else { Feed::Pulls };
        let batch = self.source().read(feed, &self.cursor.items);
        match &batch {
            Ok(batch) if batch.moved => self.step(Self::probe),
            // A 410 has several causes; only the repository can say that its issues are disabled.
            Err(error) if error.kind == ErrorKind::NotFound && feed == Feed::Items => {
                self.probe()?;
                if self.cursor.issues_disabled {
                    return self.read_items();
                }
            }
            _ => {}
        }
        batch
    }

    fn take_items(&mut self, batch: Batch<Issue>, floor: Time) -> Result<()> {
        self.listed_at = batch.server_time;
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
                    self.stir(issue.number, floor);
                }
            }
            // Not only the new rows: two changes in one second leave the same `updated_at`.
            for issue in self.issues.clone().values() {
                self.note_labels(issue)?;
                self.note_wording(issue)?;
            }
        }
        self.cursor.highest_number =
            self.issues.keys().copied().fold(self.cursor.highest_number, u64::max);
        self.cursor.items = batch.window;
        Ok(())
    }

    fn announce_opened(&mut self, issue: &Issue) -> Result<()> {
        if !issue.is_closed() && self.interest().hears(self.repo, issue) {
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
                self.issue(number)?.filter(|issue| self.interest().hears(self.repo, issue))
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
        let mut turns = BTreeMap::new();
        for event in batch.new.iter().filter(|_| !self.first_sight).collect::<Vec<_>>() {
            let Some(issue) = &event.issue else { continue };
            let listed = self.issues.entry(issue.number).or_insert_with(|| issue.clone()).clone();
            self.note_labels(&listed)?;
            // The list was read later, but perhaps from a replica that lags behind this event.
            let issue = if listed.updated_at > issue.updated_at { listed } else { issue.clone() };
            if !self.interest().hears(self.repo, &issue) {
                continue;
            }
            let (translator, actor) = (self.translator(&issue), event.actor.as_deref());
            match (event.event.as_str(), &event.label, issue.is_closed()) {
                ("labeled", Some(label), false) => {
                    self.found.push(translator.labeled(&label.name, actor, event.created_at))
                }
                ("closed" | "merged", _, true) => {
                    drop(turns.insert(issue.number, translator.closed(&issue, actor)))
                }
                ("reopened", _, false) => {
                    drop(turns.insert(issue.number, translator.reopened(actor, event.created_at)))
                }
                _ => {}
            }
        }
        self.found.extend(turns.into_values());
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
                .for_each(|number| self.stir(number, floor));
        }
        self.cursor.inline_comments = batch.window;
    }

    pub fn pull_cursor(&mut self, number: u64, floor: Time) -> &mut PullCursor {
        let fresh = || PullCursor { reviews: Window::from(floor), ..PullCursor::default() };
        self.cursor.pulls.entry(number).or_insert_with(fresh)
    }

    fn stir(&mut self, number: u64, floor: Time) {
        if self.interest().monitors_pulls() {
            self.pull_cursor(number, floor).stirred = true;
        }
    }

    /// The item as this visit knows it, read if need be; `None` if it is gone.
    pub fn issue(&mut self, number: u64) -> Result<Option<Issue>> {
        if !self.issues.contains_key(&number) {
            let item = self.repo.item(number);
            let issue =
                self.scope.github.issue(&item).map_err(|error| error.during(item.short()))?;
            // A transferred issue answers from its new repository, under another number.
            self.issues
                .extend(issue.filter(|issue| issue.number == number).map(|issue| (number, issue)));
        }
        Ok(self.issues.get(&number).cloned())
    }

    pub fn translator(&self, issue: &Issue) -> Translator {
        Translator::new(self.repo, issue, Origin::Poll)
    }

    /// For a pull request, one whose subject says which branch it proposes.
    pub fn translator_with_head(&mut self, issue: &Issue) -> Result<Translator> {
        let known = self.issues.get(&issue.number).unwrap_or(issue);
        if !known.is_pull_request() || known.head.is_some() {
            return Ok(self.translator(known));
        }
        let item = self.repo.item(issue.number);
        let pull = self.scope.github.pull(&item).map_err(|error| error.during(item.short()))?;
        let translator = self.translator(&pull);
        self.issues.insert(pull.number, pull);
        Ok(translator)
    }
}

/// Within one second, the order in which things must have happened to make sense.
fn place(activity: &Activity) -> (Time, u8, u64) {
    let (rank, id) = match &activity.kind {
        Kind::Opened => (0, 0),
        Kind::Reopened => (1, 0),
        Kind::Labeled => (2, 0),
        Kind::Comment(comment) => (3, comment.id.sequence().unwrap_or(0)),
        Kind::Review(review) => (4, review.id.sequence().unwrap_or(0)),
        Kind::Closed { merged: true } => (6, 0),
        Kind::Closed { merged: false } => (7, 0),
        _ => (5, 0),
    };
    (activity.at, rank, id)
}
