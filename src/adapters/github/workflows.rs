//! Calls about Actions' workflow runs. They tell what check runs don't: that a workflow never
//! started, has jobs yet to come, or was run again. A fine-grained token can read only these.

use reqwest::Method;
use serde::Deserialize;

use super::client::GitHub;
use super::transport::Tagged;
use super::wire::{CheckApp, CheckRun, CheckSuite, CheckedPull};
use crate::model::{Repo, Result, Time};

#[derive(Deserialize)]
pub struct WorkflowRun {
    pub(super) id: u64,
    workflow_id: u64,
    event: String,
    name: Option<String>,
    path: Option<String>,
    pub(super) check_suite_id: Option<u64>,
    head_sha: String,
    head_branch: Option<String>,
    status: Option<String>,
    conclusion: Option<String>,
    updated_at: Time,
    html_url: String,
    pull_requests: Option<Vec<CheckedPull>>,
}

impl WorkflowRun {
    /// Whether the same event has since run the same workflow again.
    pub fn is_replaced(&self, all: &[Self]) -> bool {
        let is_same =
            |other: &Self| other.workflow_id == self.workflow_id && other.event == self.event;
        all.iter().any(|other| is_same(other) && other.id > self.id)
    }

    /// The whole run as one check. `has_jobs` is a guess where it is not known.
    pub fn as_check(&self, has_jobs: bool) -> CheckRun {
        let conclusion = match self.conclusion.as_deref() {
            Some("failure") if !has_jobs => Some("startup_failure"),
            other => other,
        };
        CheckRun {
            id: self.id,
            name: self.name.clone().or(self.path.clone()).unwrap_or_default(),
            head_sha: self.head_sha.clone(),
            status: self.status.clone().unwrap_or_default(),
            conclusion: conclusion.map(str::to_owned),
            completed_at: Some(self.updated_at),
            html_url: self.html_url.clone(),
            output: Default::default(),
            app: None,
            workflow_run: None,
            check_suite: Some(CheckSuite {
                id: self.check_suite_id,
                head_branch: self.head_branch.clone(),
            }),
            pull_requests: self.pull_requests.clone().unwrap_or_default(),
        }
    }

    /// The run as a check, if it seems to have ended without a job to report that. A workflow
    /// whose file can't be read goes by its path.
    pub fn if_never_started(&self) -> Option<CheckRun> {
        Some(self.as_check(self.name != self.path)).filter(|run| run.check().needs_a_person())
    }
}

impl GitHub {
    /// `None` if the list still has that ETag.
    pub fn workflow_runs(
        &self,
        repo: &Repo,
        sha: &str,
        etag: Option<&str>,
    ) -> Result<Option<Tagged<Vec<WorkflowRun>>>> {
        #[derive(Deserialize)]
        struct Page {
            workflow_runs: Vec<WorkflowRun>,
        }
        let request = self.on_repo(Method::GET, repo, &["actions", "runs"])?;
        request
            .query(&[("head_sha", sha)])
            .unless(etag)
            .all_changed(|page: Page| page.workflow_runs)
    }

    /// The jobs of each run's latest attempt. A job has the id and the fields of its check run.
    pub fn jobs(&self, repo: &Repo, runs: &[WorkflowRun]) -> Result<Vec<CheckRun>> {
        #[derive(Deserialize)]
        struct Page {
            jobs: Vec<CheckRun>,
        }
        let mut all = Vec::new();
        for run in runs.iter().filter(|run| !run.is_replaced(runs)) {
            let request =
                self.on_repo(Method::GET, repo, &["actions", "runs", &run.id.to_string(), "jobs"])?;
            let jobs =
                request.all_changed(|page: Page| page.jobs)?.into_iter().flat_map(|all| all.value);
            all.extend(jobs.map(|job| CheckRun {
                app: Some(CheckApp { slug: Some(CheckApp::ACTIONS.to_owned()) }),
                check_suite: Some(CheckSuite { id: run.check_suite_id, head_branch: None }),
                ..job
            }));
        }
        Ok(all)
    }
}
