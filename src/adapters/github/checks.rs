//! Calls about a commit's check runs and statuses, GitHub's two systems for CI.

use std::collections::VecDeque;
use std::io::{BufRead, BufReader};

use reqwest::Method;
use serde::Deserialize;

use super::client::GitHub;
use super::transport::Tagged;
use super::wire::{CheckRun, CommitStatus};
use crate::model::{Context, Repo, Result, text};

const LONGEST_LOG_LINE: usize = 1000;

impl GitHub {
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

    /// The last lines of an Actions job's log, cleaned.
    pub(super) fn job_log_tail(&self, repo: &Repo, job: &str, lines: usize) -> Result<String> {
        let log = self.on_repo(Method::GET, repo, &["actions", "jobs", job, "logs"])?.download()?;
        let mut tail = VecDeque::new();
        for line in BufReader::new(log).split(b'\n') {
            tail.push_back(line.context(|| "reading the job's log")?);
            if tail.len() > lines {
                tail.pop_front();
            }
        }
        let cleaned = |line: &Vec<u8>| {
            text::shorten(&text::clean(String::from_utf8_lossy(line).trim_end()), LONGEST_LOG_LINE)
        };
        Ok(tail.iter().map(cleaned).collect::<Vec<_>>().join("\n"))
    }
}
