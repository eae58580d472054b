//! GitHub as a [`Source`].

use super::cursor::{Cursor, REPROBE_CYCLES, SPACE};
use super::repository::RepoPoll;
use crate::adapters::github::GitHub;
use crate::adapters::github::wire::Issue;
use crate::model::{Repo, Result};
use crate::ports::polling::{Listed, Poll, Reading, Source};

impl Source for GitHub {
    fn read(&self, poll: &Poll, repo: &Repo) -> Result<Reading> {
        let before: Option<Cursor> = poll.cursor(SPACE, repo)?;
        let mut read = RepoPoll::begin(self, poll, repo, before.clone())?;
        read.run();
        let RepoPoll { cursor, found, failures, answered, .. } = read;
        let skips_issues = cursor.issues_disabled && poll.interest(repo).monitors_issues();
        Ok(Reading {
            found,
            failures,
            answered,
            labelled: cursor.labelled.len() as u64,
            skipped: skips_issues.then(|| format!(
                "issues are disabled on this repository; its issues are skipped and re-probed every {REPROBE_CYCLES} cycles, its pull requests are still polled"
            )),
            ..Reading::between(SPACE, repo, before.as_ref(), &cursor)?
        })
    }

    fn finish(&self) -> Result<()> {
        self.shared.limits.save()
    }
}

impl Listed for Issue {
    fn number(&self) -> u64 {
        self.number
    }

    fn is_closed(&self) -> bool {
        self.is_closed()
    }

    fn is_pull_request(&self) -> bool {
        self.is_pull_request()
    }

    fn has_labels(&self, names: &[String]) -> bool {
        self.has_labels(names)
    }
}
