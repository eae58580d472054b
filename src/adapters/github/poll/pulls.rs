//! Reviews and CI, which GitHub lists only by pull request.
//!
//! A pull request is read when a list shows a sign of news. Nothing promises such a sign for a
//! review or a check, so the tracked ones are also swept, as many in each cycle as is harmless.

use std::time::Duration;

use super::cursor::{CiCursor, PullCursor};
use super::repository::RepoPoll;
use crate::adapters::github::activity::Translator;
use crate::adapters::github::checks::is_barred;
use crate::adapters::github::wire::{Issue, PullReview};
use crate::adapters::github::workflows::WorkflowRun;
use crate::model::{Activity, Context, ErrorKind, ItemRef, Kind, Origin, Result, Time, digest};

/// A sweep is five requests. Unchanged they cost no quota, but GitHub also limits their rate.
const MOST_SWEPT_EARLY: usize = 10;

impl RepoPoll<'_> {
    pub fn follow_pulls(&mut self, floor: Time) {
        if !self.interest().monitors_pulls() {
            return;
        }
        for (number, _) in
            self.interest().tracked_in(self.repo).filter(|(_, tracked)| tracked.linked_to.is_some())
        {
            self.pull_cursor(number, floor);
        }
        let due = self.due_for_sweep();
        for (number, mut cursor) in self.cursor.pulls.clone() {
            let item = self.repo.item(number);
            let is_tracked = self.interest().tracked(&item).is_some();
            if (cursor.has_news || due.contains(&number)) && !self.poll.stop.is_requested() {
                let before = cursor.clone();
                let followed = self.follow_pull(&item, &mut cursor, is_tracked);
                if is_tracked && !cursor.closed && has_changed(&before, &cursor) {
                    self.found.push(Translator::bare(item.clone(), Origin::Poll).pull_changed());
                }
                match followed {
                    // Deleted or transferred; asking again would be charged and change nothing.
                    Err(error) if error.kind == ErrorKind::NotFound => {
                        (cursor.has_news, cursor.closed) = (false, true);
                        self.failures.push(error.during(item.short()));
                    }
                    Err(error) => self.failures.push(error.during(item.short())),
                    Ok(()) => {}
                }
            }
            if cursor.closed && !cursor.has_news && !is_tracked {
                self.cursor.pulls.remove(&number);
            } else {
                self.cursor.pulls.insert(number, cursor);
            }
        }
    }

    /// Those whose checks are awaited or whose time has come, and the few that have waited longest.
    fn due_for_sweep(&self) -> Vec<u64> {
        let ci = &self.poll.config.polling.ci;
        let overdue = Time::now() - Duration::from_secs(ci.interval_seconds);
        let (mut due, mut others) = (Vec::new(), Vec::new());
        for (number, cursor) in self.cursor.pulls.iter().filter(|(_, cursor)| !cursor.closed) {
            match self.interest().tracked(&self.repo.item(*number)) {
                Some(it) if cursor.swept_at <= overdue || (it.awaits_checks && ci.enabled) => {
                    due.push(*number);
                }
                Some(_) if ci.enabled => others.push((cursor.swept_at, *number)),
                _ => {}
            }
        }
        others.sort();
        due.extend(others.iter().take(MOST_SWEPT_EARLY).map(|(_, number)| number));
        due
    }

    fn follow_pull(
        &mut self,
        item: &ItemRef,
        cursor: &mut PullCursor,
        is_tracked: bool,
    ) -> Result<()> {
        self.take_reviews(item, cursor)?;
        if is_tracked {
            self.read_head(item, cursor)?;
        }
        let listed = self.issues.get(&item.number);
        cursor.closed = listed.map_or(cursor.closed, Issue::is_closed);
        cursor.updated_at = listed.map_or(cursor.updated_at, |pull| pull.updated_at);
        // Another change within that same second would leave the lists as they are.
        cursor.has_news = !cursor.closed && cursor.updated_at >= self.listed_at;
        if is_tracked {
            cursor.swept_at = Time::from_seconds(Time::now().seconds());
            if self.poll.config.polling.ci.enabled && !cursor.closed {
                self.step(|read| {
                    read.take_checks(item, &mut cursor.ci)
                        .context(|| format!("checks of {}", item.short()))
                });
            }
        }
        Ok(())
    }

    fn read_head(&mut self, item: &ItemRef, cursor: &mut PullCursor) -> Result<()> {
        let Some(pull) = self.github.pull_if_changed(item, cursor.etag.as_deref())? else {
            return Ok(());
        };
        if cursor.ci.sha != pull.value.head_sha() {
            cursor.ci = CiCursor { sha: pull.value.head_sha().to_owned(), ..CiCursor::default() };
        }
        let Issue { title, draft, mergeable, base, .. } = &pull.value;
        let base = base.as_ref().map(|base| &base.name);
        cursor.state = digest(&format!("{:?}", (title, draft, *mergeable == Some(false), base)));
        cursor.etag = pull.etag;
        self.issues.insert(item.number, pull.value);
        Ok(())
    }

    fn take_reviews(&mut self, item: &ItemRef, cursor: &mut PullCursor) -> Result<()> {
        let Some(mut listed) =
            self.github.reviews_if_changed(item, cursor.reviews.etag.as_deref())?
        else {
            return Ok(());
        };
        listed.value.retain(|review| cursor.reviews.is_new(mark(review)));
        // At first sight the survey has already picked the reviews that are owed.
        if !listed.value.is_empty() && !self.first_sight {
            let pull =
                self.issue(item.number)?.filter(|pull| self.interest().wants(self.repo, pull));
            if let Some(pull) = pull {
                let (translator, inline) =
                    (self.translator_with_head(&pull)?, self.github.inline_comments(item)?);
                let whole = |review: &PullReview| {
                    translator.review(review, Some(&review.own_comments(&inline)))
                };
                self.found.extend(listed.value.iter().map(whole));
            }
        }
        cursor.reviews.advance(listed.value.iter().map(mark));
        cursor.reviews.etag = listed.etag;
        Ok(())
    }

    fn take_checks(&mut self, item: &ItemRef, ci: &mut CiCursor) -> Result<()> {
        let (github, sha) = (self.github, ci.sha.clone());
        let translator = match self.issues.get(&item.number) {
            Some(pull) => self.translator(pull),
            None => Translator::bare(item.clone(), Origin::Poll),
        };
        let runs = self.take_runs(item, ci, &translator);
        // A token may be allowed one of the two systems and not the other.
        let statuses = github.statuses(self.repo, &sha, ci.statuses_etag.as_deref());
        if let Some(statuses) = statuses? {
            self.pass_on(
                item,
                ci,
                statuses.value.iter().filter_map(|status| translator.status(status, &sha)),
            );
            ci.statuses_etag = statuses.etag;
        }
        runs
    }

    /// Either list will do for a token that may read only one.
    fn take_runs(
        &mut self,
        item: &ItemRef,
        ci: &mut CiCursor,
        translator: &Translator,
    ) -> Result<()> {
        let (github, repo, mut found) = (self.github, self.repo, Vec::new());
        let checks = github.check_runs(repo, &ci.sha, ci.runs_etag.as_deref());
        let (checks, workflows) =
            match (checks, github.workflow_runs(repo, &ci.sha, ci.workflows_etag.as_deref())) {
                (Ok(checks), Err(error)) if is_barred(&error) => (checks, None),
                (Err(error), Ok(workflows)) if is_barred(&error) => {
                    found =
                        github.jobs(repo, workflows.as_ref().map_or(&[], |list| &list.value))?;
                    (None, workflows)
                }
                (checks, workflows) => (checks?, workflows?),
            };
        if let Some(checks) = checks {
            found.extend(checks.value);
            ci.runs_etag = checks.etag;
        }
        if let Some(workflows) = workflows {
            found.extend(workflows.value.iter().filter_map(WorkflowRun::if_never_started));
            ci.workflows_etag = workflows.etag;
        }
        self.pass_on(item, ci, found.iter().filter_map(|run| translator.check_run(run)));
        Ok(())
    }

    fn pass_on(
        &mut self,
        item: &ItemRef,
        ci: &mut CiCursor,
        results: impl Iterator<Item = Activity>,
    ) {
        let inherited = self.poll.watched.inherited.get(item);
        for result in results {
            let was_seen = matches!((inherited, &result.kind), (Some(memory), Kind::Check(check)) if memory.saw_check(check));
            if ci.passed_on.insert(result.key.clone()) && !was_seen {
                self.found.push(result);
            }
        }
    }
}

fn has_changed(before: &PullCursor, after: &PullCursor) -> bool {
    before.state != after.state || before.ci != after.ci || before.reviews != after.reviews
}

fn mark(review: &PullReview) -> (Time, u64) {
    (review.submitted_at.unwrap_or_default(), review.id)
}
