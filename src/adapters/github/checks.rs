//! Calls about a commit's check runs and statuses, GitHub's two systems for CI.

use std::collections::VecDeque;
use std::io::{BufRead, BufReader};
use std::rc::Rc;

use reqwest::Method;
use serde::Deserialize;

use super::client::GitHub;
use super::transport::Tagged;
use super::wire::{CheckRun, CommitStatus};
use crate::model::{Context, Error, ErrorKind, Repo, Result, text};

const LONGEST_LOG_LINE: usize = 1000;

/// Whether a token lacks the right to a list, or the repository the feature.
pub fn is_barred(error: &Error) -> bool {
    matches!(error.kind, ErrorKind::Refused | ErrorKind::NotFound)
}

impl GitHub {
    /// The check runs that count, and each workflow run that says more than its jobs do.
    pub(super) fn current_runs(&self, repo: &Repo, sha: &str) -> Result<Vec<CheckRun>> {
        fn whole<T>(list: Option<Tagged<Vec<T>>>) -> Vec<T> {
            list.map(|list| list.value).unwrap_or_default()
        }
        let lists = (
            self.check_runs(repo, sha, None).map(whole),
            self.workflow_runs(repo, sha, None).map(whole),
        );
        let (mut checks, workflows) = match lists {
            (Ok(checks), Err(error)) if is_barred(&error) => (checks, Vec::new()),
            (Err(error), Ok(workflows)) if is_barred(&error) => {
                (self.jobs(repo, &workflows)?, workflows)
            }
            (checks, workflows) => (checks?, workflows?),
        };
        for workflow in &workflows {
            let suite = workflow.check_suite_id;
            let is_its_job = |check: &CheckRun| {
                suite.is_some() && check.check_suite.as_ref().and_then(|it| it.id) == suite
            };
            if workflow.is_replaced(&workflows) {
                checks.retain(|check| !is_its_job(check));
                continue;
            }
            let jobs = checks.iter_mut().filter(|check| is_its_job(check));
            jobs.for_each(|job| job.workflow_run = Some(workflow.id));
            let run = workflow.as_check(checks.iter().any(is_its_job));
            let is_shown = |job: &CheckRun| is_its_job(job) && !job.check().is_green();
            if !run.check().is_green() && !checks.iter().any(is_shown) {
                checks.push(run);
            }
        }
        Ok(checks)
    }

    /// The latest run of each check; `None` if the list still has that ETag.
    pub fn check_runs(
        &self,
        repo: &Repo,
        sha: &str,
        etag: Option<&str>,
    ) -> Result<Option<Tagged<Vec<CheckRun>>>> {
        #[derive(Deserialize)]
        struct Page {
            check_runs: Vec<CheckRun>,
        }
        let request = self.on_repo(Method::GET, repo, &["commits", sha, "check-runs"])?;
        request.unless(etag).all_changed(|page: Page| page.check_runs)
    }

    /// The latest status of each context; `None` if the list still has that ETag.
    pub fn statuses(
        &self,
        repo: &Repo,
        sha: &str,
        etag: Option<&str>,
    ) -> Result<Option<Tagged<Vec<CommitStatus>>>> {
        #[derive(Deserialize)]
        struct Page {
            statuses: Vec<CommitStatus>,
        }
        let request = self.on_repo(Method::GET, repo, &["commits", sha, "status"])?;
        request.unless(etag).all_changed(|page: Page| page.statuses)
    }

    /// The lines of an Actions job's log up to its last error, cleaned. Its clean-up follows that.
    pub(super) fn job_log_tail(&self, repo: &Repo, job: &str, lines: usize) -> Result<String> {
        let log = self.on_repo(Method::GET, repo, &["actions", "jobs", job, "logs"])?.download()?;
        let (mut tail, mut at_error) = (VecDeque::new(), None);
        for line in BufReader::new(log).split(b'\n') {
            let line =
                String::from_utf8_lossy(&line.context(|| "reading the job's log")?).into_owned();
            let is_error = line.contains("##[error]");
            tail.push_back(Rc::<str>::from(line));
            if tail.len() > lines {
                tail.pop_front();
            }
            if is_error {
                at_error = Some(tail.clone());
            }
        }
        let cleaned =
            |line: &Rc<str>| text::shorten(&text::clean(line.trim_end()), LONGEST_LOG_LINE);
        Ok(at_error.unwrap_or(tail).iter().map(cleaned).collect::<Vec<_>>().join("\n"))
    }
}
