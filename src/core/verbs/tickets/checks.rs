//! `pr status` and `pr checks`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::input::{self, PullName};
use crate::core::access::{self, Right};
use crate::core::engine::Engine;
use crate::model::{Caller, CheckKind, ItemRef, Result, text};
use crate::ports::forge::CheckState;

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
    /// How much of a failed job's log to include. 80 if unset; 0 for none.
    pub log_lines: Option<usize>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PullStatus {
    pub pull_request: ItemRef,
    pub url: String,
    pub state: String,
    pub merged: bool,
    /// Null while the forge is still working it out.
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
    /// The names of those that failed or were cancelled, and of those still running.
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
    fn of(state: &CheckState) -> Self {
        let CheckState { check, unfinished, .. } = state;
        Self {
            failing: state.has_failed(),
            name: text::clean(&check.name),
            kind: if check.kind == CheckKind::Status { "status" } else { "check-run" }.to_owned(),
            status: unfinished.as_deref().unwrap_or("completed").to_owned(),
            conclusion: if unfinished.is_none() { check.conclusion.clone() } else { String::new() },
            url: check.url.clone(),
            summary: text::clean(&check.summary),
            log_tail: None,
            log_error: None,
        }
    }
}

impl Rollup {
    pub(super) fn of(checks: &[CheckState]) -> Self {
        let names = |wanted: fn(&&CheckState) -> bool| -> Vec<String> {
            checks.iter().filter(wanted).map(|state| text::clean(&state.check.name)).collect()
        };
        let failing = names(|state| state.has_failed());
        let pending = names(|state| state.unfinished.is_some());
        let conclusion = match (checks.len(), failing.len(), pending.len()) {
            (0, ..) => "none",
            (_, 1.., _) => "failure",
            (_, _, 1..) => "pending",
            _ => "success",
        };
        Self { conclusion: conclusion.to_owned(), total: checks.len(), failing, pending }
    }
}

pub fn pull_status(engine: &Engine, caller: &Caller, name: &PullName) -> Result<PullStatus> {
    access::require(&engine.config(), caller, Right::Verb)?;
    let item = name.declared(engine)?;
    let forge = engine.forge(&item.repo)?;
    let pull = forge.pull_state(&item)?;
    Ok(PullStatus {
        checks: Rollup::of(&forge.checks(&item.repo, &pull.head_sha)?),
        pull_request: item,
        merged: pull.merged_as.is_some(),
        head_sha: pull.head_sha,
        url: pull.url,
        state: if pull.closed { "closed" } else { "open" }.to_owned(),
        mergeable: pull.mergeable,
        mergeable_state: pull.mergeable_state,
        draft: pull.draft,
    })
}

pub fn pull_checks(
    engine: &Engine,
    caller: &Caller,
    request: &ChecksRequest,
) -> Result<PullChecks> {
    access::require(&engine.config(), caller, Right::Verb)?;
    let item = input::relative_pull(engine, &request.pull_request, request.work_item.as_deref())?;
    let forge = engine.forge(&item.repo)?;
    let pull = forge.pull_state(&item)?;
    let states = forge.checks(&item.repo, &pull.head_sha)?;
    let mut checks: Vec<CheckRow> = states.iter().map(CheckRow::of).collect();
    let lines = request.log_lines.unwrap_or(80).min(MOST_LOG_LINES);
    let failed = states.iter().zip(&mut checks).filter(|(_, row)| row.failing && lines > 0);
    let logged = failed.filter_map(|(state, row)| Some((state.log.as_deref()?, row)));
    for (nth, (log, row)) in logged.enumerate() {
        match (nth < MOST_LOGS).then(|| forge.log_tail(&item.repo, log, lines)) {
            Some(Ok(tail)) => row.log_tail = Some(tail),
            Some(Err(error)) => row.log_error = Some(error.message),
            None => {
                row.log_error =
                    Some(format!("only the first {MOST_LOGS} failing jobs' logs are read"))
            }
        }
    }
    checks.retain(|row| row.failing || !request.failing);
    Ok(PullChecks {
        pull_request: item,
        head_sha: pull.head_sha,
        url: pull.url,
        rollup: Rollup::of(&states),
        checks,
    })
}
