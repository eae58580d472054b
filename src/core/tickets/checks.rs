//! `pr status` and `pr checks`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::PullName;
use crate::adapters::github::CheckRun;
use crate::core::engine::Engine;
use crate::model::{Check, CheckKind, ItemRef, Result, text};

const MOST_LOG_LINES: usize = 2000;
/// Each log is a download, and the caller is waiting.
const MOST_LOGS: usize = 5;

/// Lists the checks of a pull request's head commit.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ChecksRequest {
    /// The pull request: a ref, `owner/repo#N`, a URL, or a number in the repository of `workItem`.
    #[serde(rename = "ref")]
    pub pull_request: String,
    /// The work item that a bare number is relative to.
    pub work_item: Option<String>,
    /// Leave out the checks that have not failed.
    #[serde(default)]
    pub failing: bool,
    /// How much of a failed GitHub Actions job's log to include. 80 if unset; 0 for none.
    pub log_lines: Option<usize>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PullStatus {
    pub pull_request: ItemRef,
    pub url: String,
    pub state: String,
    pub merged: bool,
    /// Null while GitHub is still working it out.
    pub mergeable: Option<bool>,
    pub mergeable_state: String,
    pub draft: bool,
    pub head_sha: String,
    pub checks: Rollup,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Rollup {
    /// `failure`, `pending`, `success`, or `none` when there are no checks.
    pub conclusion: String,
    pub total: usize,
    /// The names of those that failed, and of those still running.
    pub failing: Vec<String>,
    pub pending: Vec<String>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PullChecks {
    pub pull_request: ItemRef,
    pub url: String,
    pub head_sha: String,
    pub rollup: Rollup,
    pub checks: Vec<CheckRow>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CheckRow {
    pub name: String,
    /// `check-run` or `status`.
    pub kind: String,
    pub status: String,
    /// Empty until it has finished.
    pub conclusion: String,
    pub failing: bool,
    pub url: String,
    pub summary: String,
    /// The end of a failed job's log.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub log_tail: Option<String>,
    /// Why there is no log.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub log_error: Option<String>,
}

impl CheckRow {
    fn new(check: Check, status: &str) -> Self {
        Self {
            failing: check.failed(),
            name: text::clean(&check.name),
            kind: if check.kind == CheckKind::Status { "status" } else { "check-run" }.to_owned(),
            status: status.to_owned(),
            conclusion: if status == "completed" { check.conclusion } else { String::new() },
            url: check.url,
            summary: text::clean(&check.summary),
            log_tail: None,
            log_error: None,
        }
    }
}

impl Rollup {
    fn of(rows: &[CheckRow]) -> Self {
        let names = |wanted: fn(&CheckRow) -> bool| {
            rows.iter().filter(|row| wanted(row)).map(|row| row.name.clone()).collect::<Vec<_>>()
        };
        let (failing, pending) = (names(|row| row.failing), names(|row| row.status != "completed"));
        let conclusion = match (rows.len(), failing.len(), pending.len()) {
            (0, ..) => "none",
            (_, 1.., _) => "failure",
            (_, _, 1..) => "pending",
            _ => "success",
        };
        Self { conclusion: conclusion.to_owned(), total: rows.len(), failing, pending }
    }
}

/// The check runs, and a row for each of them followed by one for each status.
fn read(engine: &Engine, pull: &ItemRef, sha: &str) -> Result<(Vec<CheckRun>, Vec<CheckRow>)> {
    let github = engine.github();
    let runs = github.check_runs(&pull.repo, sha, None)?.map(|runs| runs.value).unwrap_or_default();
    let mut rows: Vec<CheckRow> =
        runs.iter().map(|run| CheckRow::new(run.check(), &run.status)).collect();
    for status in
        github.statuses(&pull.repo, sha, None)?.into_iter().flat_map(|statuses| statuses.value)
    {
        rows.push(CheckRow::new(
            status.check(sha),
            if status.state == "pending" { "pending" } else { "completed" },
        ));
    }
    Ok((runs, rows))
}

pub fn pull_status(engine: &Engine, name: &PullName) -> Result<PullStatus> {
    let item = name.declared(engine)?;
    let pull = engine.github().pull(&item)?;
    Ok(PullStatus {
        checks: Rollup::of(&read(engine, &item, pull.head_sha())?.1),
        pull_request: item,
        merged: pull.is_merged(),
        head_sha: pull.head_sha().to_owned(),
        url: pull.html_url,
        state: pull.state,
        mergeable: pull.mergeable,
        mergeable_state: pull.mergeable_state.unwrap_or_default(),
        draft: pull.draft,
    })
}

pub fn pull_checks(engine: &Engine, request: &ChecksRequest) -> Result<PullChecks> {
    let item =
        super::scope::relative_item(engine, &request.pull_request, request.work_item.as_deref())?;
    let pull = engine.github().pull(&item)?;
    let (runs, mut checks) = read(engine, &item, pull.head_sha())?;
    let lines = request.log_lines.unwrap_or(80).min(MOST_LOG_LINES);
    let failed = runs.iter().zip(&mut checks).filter(|(_, row)| row.failing && lines > 0);
    for (nth, (run, row)) in failed.enumerate() {
        match (nth < MOST_LOGS).then(|| engine.github().log_tail(&item.repo, run, lines)) {
            Some(Ok(tail)) => row.log_tail = tail,
            Some(Err(error)) => row.log_error = Some(error.message),
            None => {
                row.log_error =
                    Some(format!("only the first {MOST_LOGS} failing jobs' logs are read"))
            }
        }
    }
    let rollup = Rollup::of(&checks);
    checks.retain(|row| row.failing || !request.failing);
    Ok(PullChecks {
        pull_request: item,
        head_sha: pull.head_sha().to_owned(),
        url: pull.html_url,
        rollup,
        checks,
    })
}
