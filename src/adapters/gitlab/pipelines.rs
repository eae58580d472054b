//! A commit's checks: the jobs of its pipeline and of that one's children, and outside statuses.

use std::sync::LazyLock;

use regex_lite::Regex;
use reqwest::Method;
use serde::Deserialize;

use super::client::GitLab;
use super::lists::Lists;
use super::wire::{Item, Job, Pipeline};
use crate::model::{Check, CheckKind, Error, ErrorKind, Repo, Result, Time, text};
use crate::ports::forge::CheckState;
use crate::ports::polling::Listed;
use crate::sys::rest::Request;

/// GitLab nests child pipelines no deeper.
const DEEPEST_CHILD: usize = 2;
const LONGEST_LOG_LINE: usize = 1000;

/// One try of a check.
pub struct Try {
    pub id: String,
    pub finished_at: Option<Time>,
    pub state: CheckState,
}

/// The pipelines that judge a commit.
#[derive(Debug)]
pub struct Pipelines {
    sha: String,
    own: Option<Pipeline>,
    /// Made to hold the statuses that another service has set.
    external: Vec<Pipeline>,
}

impl Pipelines {
    pub fn is_running(&self) -> bool {
        self.own.iter().chain(&self.external).any(|it| conclusion(&it.status, false).is_none())
    }
}

impl GitLab {
    pub(super) fn checks_of(&self, repo: &Repo, sha: &str) -> Result<Vec<Try>> {
        let path = ["repository", "commits", sha, "merge_requests"];
        let pulls: Vec<Item> = self.on_repo(Method::GET, repo, &path)?.all()?;
        let pull =
            pulls.iter().filter(|it| it.proposal.head() == sha).min_by_key(|it| it.is_closed());
        let pull = pull.map(|it| self.merge_request(&it.name(repo))).transpose()?;
        let head = pull.and_then(|it| it.proposal.head_pipeline);
        self.tries(repo, &self.pipelines(repo, sha, head)?)
    }

    /// `head` is the `head_pipeline` of a merge request at that commit.
    pub(super) fn pipelines(
        &self,
        repo: &Repo,
        sha: &str,
        head: Option<Pipeline>,
    ) -> Result<Pipelines> {
        let request = self.on_repo(Method::GET, repo, &["pipelines"])?.query(&[("sha", sha)]);
        let listed: Vec<Pipeline> = match request.all() {
            Err(error)
                if error.kind == ErrorKind::Refused
                    && self.project(repo)?.jobs_enabled == Some(false) =>
            {
                Vec::new()
            }
            listed => listed?,
        };
        let is_external = |it: &Pipeline| it.source.as_deref() == Some("external");
        let (external, others): (Vec<_>, Vec<_>) = listed.into_iter().partition(is_external);
        let own = match head {
            Some(head) if !is_external(&head) && self.judges(repo, &head, sha)? => Some(head),
            _ => others.into_iter().max_by_key(|it| it.id),
        };
        Ok(Pipelines { sha: sha.to_owned(), own, external })
    }

    /// One for a merged result runs on a commit of its own, which has the head as a parent.
    fn judges(&self, repo: &Repo, pipeline: &Pipeline, sha: &str) -> Result<bool> {
        #[derive(Deserialize)]
        struct Commit {
            parent_ids: Vec<String>,
        }
        let is_merged_result = |it: &str| it.starts_with("refs/") && !it.ends_with("/head");
        if pipeline.sha == sha || !pipeline.branch.as_deref().is_some_and(is_merged_result) {
            return Ok(pipeline.sha == sha);
        }
        let request = self.on_repo(Method::GET, repo, &["repository", "commits", &pipeline.sha])?;
        Ok(request.optional::<Commit>()?.is_some_and(|it| it.parent_ids.iter().any(|it| it == sha)))
    }

    pub(super) fn tries(&self, repo: &Repo, of: &Pipelines) -> Result<Vec<Try>> {
        let (sha, all) = (of.sha.as_str(), || of.own.iter().chain(&of.external));
        if all().next().is_none() {
            return Ok(Vec::new());
        }
        // This list has the jobs too, and does not say which they are. So it is read before them,
        // and they are told by name, which a new try keeps.
        let request =
            self.on_repo(Method::GET, repo, &["repository", "commits", sha, "statuses"])?;
        let mut statuses: Vec<Job> = request.all()?;
        let mut found = Vec::new();
        if let Some(own) = &of.own {
            self.add_jobs(&mut found, (own, sha), "", 0)?;
            let is_job = |status: &Job| {
                let mut rests =
                    found.iter().filter_map(|it| it.state.check.name.strip_prefix(&status.name));
                rests.any(|rest| rest.is_empty() || rest.starts_with('/'))
            };
            statuses.retain(|it| !it.may_be_of(own) || !is_job(it));
        }
        statuses.retain(|status| all().any(|it| status.may_be_of(it)));
        found.extend(statuses.iter().map(|status| status.as_try(CheckKind::Status, "", sha)));
        let unexplained = of.own.as_ref().and_then(|own| own.as_try(sha, &found));
        found.extend(unexplained);
        Ok(found)
    }

    fn add_jobs(
        &self,
        found: &mut Vec<Try>,
        (pipeline, sha): (&Pipeline, &str),
        prefix: &str,
        depth: usize,
    ) -> Result<()> {
        // That of a fork's merge request is in the fork.
        let (project, id) = (pipeline.project_id.to_string(), pipeline.id.to_string());
        let list =
            |kind| self.on_project(Method::GET, &project, &["pipelines", &id, kind])?.all::<Job>();
        for job in list("jobs")? {
            let mut own = job.as_try(CheckKind::CheckRun, prefix, sha);
            own.state.log = job.finished_at.map(|_| format!("{project}/{}", job.id));
            own.state.run = Some(format!("{project}/{id}"));
            found.push(own);
        }
        for trigger in list("bridges")? {
            let (own, first) = (trigger.as_try(CheckKind::CheckRun, prefix, sha), found.len());
            let name = format!("{}/", own.state.check.name);
            // A child counts only as far as its trigger waits for it and mirrors it.
            let counts = !own.state.check.is_green() && trigger.allow_failure != Some(true);
            let child =
                trigger.downstream_pipeline.filter(|it| it.project_id == pipeline.project_id);
            if let Some(child) = child.filter(|_| counts && depth < DEEPEST_CHILD) {
                self.add_jobs(found, (&child, sha), &name, depth + 1)?;
            }
            // A failed job tells more than its trigger, and one failure is one prompt.
            if !found[first..].iter().any(|it| it.state.check.failed()) {
                found.push(own);
            }
        }
        Ok(())
    }

    /// `name` is a [`CheckState`]'s log or run: a project's number, and one within it.
    pub(super) fn on_numbered(
        &self,
        method: Method,
        name: &str,
        [kind, verb]: [&str; 2],
    ) -> Result<Request<'_>> {
        let unknown = || Error::invalid(format!("{name:?} names none of GitLab's {kind}"));
        let (project, id) = name.split_once('/').ok_or_else(unknown)?;
        self.on_project(method, project, &[kind, id, verb])
    }
}

/// In the words of [`Check`]. `None` until it has ended.
fn conclusion(status: &str, may_fail: bool) -> Option<&'static str> {
    Some(match status {
        "success" => "success",
        "skipped" => "skipped",
        "manual" if may_fail => "skipped",
        "failed" | "canceled" if may_fail => "neutral",
        "failed" => "failure",
        "canceled" => "cancelled",
        "manual" => "action_required",
        _ => return None,
    })
}

fn state(check: Check, status: &str, may_fail: bool) -> CheckState {
    let ending = conclusion(status, may_fail);
    let summary = text::shorten(&check.summary, Check::LONGEST_SUMMARY);
    CheckState {
        check: Check { conclusion: ending.unwrap_or_default().to_owned(), summary, ..check },
        unfinished: ending.is_none().then(|| status.to_owned()),
        log: None,
        run: None,
    }
}

impl Job {
    /// Older versions name no pipeline.
    fn may_be_of(&self, pipeline: &Pipeline) -> bool {
        self.pipeline_id.is_none_or(|id| id == pipeline.id)
    }

    fn as_try(&self, kind: CheckKind, prefix: &str, sha: &str) -> Try {
        let check = Check {
            kind,
            name: format!("{prefix}{}", self.name),
            sha: sha.to_owned(),
            url: self.web_url.clone().unwrap_or_default(),
            summary: self.description.clone().or(self.failure_reason.clone()).unwrap_or_default(),
            ..Check::default()
        };
        let state = state(check, &self.status, self.allow_failure == Some(true));
        Try { id: self.id.to_string(), finished_at: self.finished_at, state }
    }
}

impl Pipeline {
    /// The pipeline itself, if it has not passed and no job says why, as with a wrong file.
    fn as_try(&self, sha: &str, jobs: &[Try]) -> Option<Try> {
        let check = Check {
            name: "pipeline".into(),
            sha: sha.to_owned(),
            url: self.web_url.clone(),
            summary: self.yaml_errors.clone().unwrap_or_default(),
            ..Check::default()
        };
        let state = state(check, &self.status, false);
        let is_told = jobs.iter().any(|it| !it.state.check.is_green());
        let id = format!("pipeline-{}", self.id);
        (!state.check.is_green() && !is_told).then_some(Try {
            id,
            finished_at: self.updated_at,
            state,
        })
    }
}

/// The last lines as a terminal would show them, without colours and the marks of sections.
pub fn log_tail(log: &[u8], lines: usize) -> String {
    static CODES: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"\x1b\[[0-9;?]*[A-Za-z]|section_(?:start|end):\d+:[^\r]*").expect("it is valid")
    });
    let shown = |line: &[u8]| {
        let line = String::from_utf8_lossy(line);
        let last = line.trim_end().rsplit('\r').next().unwrap_or_default();
        let plain = CODES.replace_all(&text::shorten(last, 4 * LONGEST_LOG_LINE), "").into_owned();
        text::shorten(&text::clean(&plain), LONGEST_LOG_LINE)
    };
    let last = log.trim_ascii_end().rsplit(|byte| *byte == b'\n').take(lines);
    Vec::from_iter(Vec::from_iter(last).into_iter().rev().map(shown)).join("\n")
}
