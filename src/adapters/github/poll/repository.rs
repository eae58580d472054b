//! One repository during one cycle: where it stands, and what has been read and found so far.

use std::collections::BTreeMap;
use std::time::Duration;

use super::cursor::{Cursor, Moved, PullCursor, REPROBE_CYCLES};
use super::window::Window;
use crate::adapters::github::GitHub;
use crate::adapters::github::activity::Translator;
use crate::adapters::github::wire::{Issue, Repository};
use crate::model::{Activity, Error, Origin, Repo, Result, Time};
use crate::ports::polling::{Interest, Poll};

pub struct RepoPoll<'a> {
    pub github: &'a GitHub,
    pub poll: &'a Poll<'a>,
    pub repo: &'a Repo,
    pub cursor: Cursor,
    /// At first sight the lists only set the baseline.
    pub first_sight: bool,
    /// Items as this cycle read them.
    pub issues: BTreeMap<u64, Issue>,
    /// GitHub's clock when the items were listed.
    pub listed_at: Time,
    pub found: Vec<Activity>,
    /// A step that fails leaves its part of the cursor where it was, and stops no other.
    pub failures: Vec<Error>,
    pub answered: bool,
}

impl<'a> RepoPoll<'a> {
    pub fn begin(
        github: &'a GitHub,
        poll: &'a Poll<'a>,
        repo: &'a Repo,
        cursor: Option<Cursor>,
    ) -> Result<Self> {
        let mut read = Self {
            github,
            poll,
            repo,
            first_sight: cursor.is_none(),
            cursor: cursor.unwrap_or_default(),
            issues: BTreeMap::new(),
            listed_at: Time::default(),
            found: Vec::new(),
            failures: Vec::new(),
            answered: false,
        };
        if read.first_sight {
            let repository = github
                .repository(repo)
                .map_err(|error| error.during(format!("issues of {repo}")))?;
            read.cursor = Cursor::starting_at(repository.read_at);
            read.learn(&repository);
        }
        Ok(read)
    }

    pub fn interest(&self) -> Interest<'a> {
        self.poll.interest(self.repo)
    }

    pub fn step(&mut self, work: impl FnOnce(&mut Self) -> Result<()>) {
        if let Err(error) = work(self) {
            self.failures.push(error);
        }
    }

    pub fn probe(&mut self) -> Result<()> {
        let repository = self.github.repository(self.repo)?;
        self.learn(&repository);
        Ok(())
    }

    fn learn(&mut self, repository: &Repository) {
        let renamed = !repository.full_name.eq_ignore_ascii_case(&self.repo.full_name());
        self.cursor.moved =
            renamed.then(|| Moved { id: repository.id, name: repository.full_name.clone() });
        if (self.cursor.issues_disabled && repository.has_issues)
            || (self.cursor.pulls_disabled && repository.has_pulls())
        {
            self.cursor.listed_for = None;
        }
        self.cursor.issues_disabled = !repository.has_issues;
        self.cursor.pulls_disabled = !repository.has_pulls();
        let interval = self.poll.config.polling.interval_seconds;
        self.cursor.probe_at =
            Time::now() + Duration::from_secs(interval.saturating_mul(REPROBE_CYCLES));
    }

    /// Whether items are read from the list of issues, and not that of pull requests.
    pub fn lists_issues(&self) -> bool {
        self.cursor.pulls_disabled
            || (self.interest().monitors_issues() && !self.cursor.issues_disabled)
    }

    pub fn reads_pulls(&self) -> bool {
        self.interest().monitors_pulls() && !self.cursor.pulls_disabled
    }

    pub fn pull_cursor(&mut self, number: u64, floor: Time) -> &mut PullCursor {
        let fresh = || PullCursor { reviews: Window::from(floor), ..PullCursor::default() };
        self.cursor.pulls.entry(number).or_insert_with(fresh)
    }

    /// The item as this cycle knows it, read if need be; `None` if it is gone.
    pub fn issue(&mut self, number: u64) -> Result<Option<Issue>> {
        if !self.issues.contains_key(&number) {
            let item = self.repo.item(number);
            let issue = self.github.issue(&item).map_err(|error| error.during(item.short()))?;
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
        let pull = self.github.pull(&item).map_err(|error| error.during(item.short()))?;
        let translator = self.translator(&pull);
        self.issues.insert(pull.number, pull);
        Ok(translator)
    }
}
