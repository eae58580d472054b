//! `pr create`, `threads`, `resolve-thread`, `ready` and `merge`. Each may be repeated safely.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::trust::Trust;
use super::{PullName, scope};
use crate::adapters::github::{MergeMethod, NewPull, PullRequest, Thread};
use crate::core::engine::Engine;
use crate::core::{graph, sessions};
use crate::model::{Error, Event, ItemRef, Repo, Result};

/// Opens a pull request for a managed work item, links the two and adds the arming labels.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct NewPullRequest {
    /// The work item.
    #[serde(rename = "ref")]
    pub item: String,
    pub title: String,
    /// A branch that has been pushed, or `owner:branch` for one in a fork.
    pub head: String,
    #[serde(default)]
    pub body: String,
    /// The branch to merge into. Unset: the repository's default.
    pub base: Option<String>,
    /// A declared repository. Unset: the work item's.
    pub repository: Option<String>,
    #[serde(default)]
    pub draft: bool,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PullCreated {
    pub work_item: ItemRef,
    pub pull_request: ItemRef,
    pub url: String,
    pub base: String,
    pub head: String,
    /// False if the branch already had an open pull request, which is the one returned.
    pub created: bool,
    pub linked: bool,
    pub labels: Vec<String>,
}

/// Lists a pull request's review threads.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ThreadsRequest {
    /// The pull request: a ref, `owner/repo#N`, a URL, or a number in the repository of `workItem`.
    #[serde(rename = "ref")]
    pub pull_request: String,
    /// The work item that a bare number is relative to.
    pub work_item: Option<String>,
    /// Include those that are resolved.
    #[serde(default)]
    pub all: bool,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PullThreads {
    pub pull_request: ItemRef,
    pub threads: Vec<Thread>,
}

/// Marks one review thread as resolved.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ResolveRequest {
    /// The pull request: a ref, `owner/repo#N`, a URL, or a number in the repository of `workItem`.
    #[serde(rename = "ref")]
    pub pull_request: String,
    /// The work item that a bare number is relative to.
    pub work_item: Option<String>,
    /// The thread's id, from the list of threads.
    pub thread: String,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Resolved {
    pub pull_request: ItemRef,
    pub thread: String,
    pub resolved: bool,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Readied {
    pub pull_request: ItemRef,
    pub ready: bool,
    /// False if it was not a draft.
    pub changed: bool,
}

/// Merges a pull request of a managed work item. Needs `routing.mergeOnApproval`.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct MergeRequest {
    /// The pull request: a ref, `owner/repo#N`, a URL, or a number in the repository of `workItem`.
    #[serde(rename = "ref")]
    pub pull_request: String,
    /// The work item that a bare number is relative to.
    pub work_item: Option<String>,
    #[serde(default)]
    pub method: MergeMethod,
    /// Merge only if the head is still this commit.
    pub sha: Option<String>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Merged {
    pub pull_request: ItemRef,
    pub merged: bool,
    /// The merge commit.
    pub sha: String,
}

pub fn create_pull(engine: &Engine, request: &NewPullRequest) -> Result<PullCreated> {
    scope::require_text("title", &request.title)?;
    scope::require_text("head branch", &request.head)?;
    scope::require_fit("body", &request.body)?;
    let named = scope::declared_item(engine, &request.item)?;
    let item = scope::managers(engine, &named)?.swap_remove(0);
    let repo = request
        .repository
        .as_deref()
        .map_or(Ok(named.repo), |name| scope::declared_repo(engine, name))?;
    let (pull, created) = open_or_find(engine, &repo, request)?;
    let pull_request = repo.item(pull.number);
    if created {
        engine.emit(Event::info("pr.created").item(&item).with("pull_request", &pull_request));
    }
    let linked = sessions::link_pr(engine, &item, &pull_request, true).map_err(|error| {
        error
            .during(format!("{} is open but not linked; run the same command again", pull.html_url))
    })?;
    Ok(PullCreated {
        work_item: item,
        pull_request,
        url: pull.html_url,
        base: pull.base.map(|base| base.name).unwrap_or_default(),
        head: request.head.clone(),
        created,
        linked: true,
        labels: linked.labels,
    })
}

/// A branch has at most one open pull request into a base, which makes a retry harmless.
fn open_or_find(
    engine: &Engine,
    repo: &Repo,
    request: &NewPullRequest,
) -> Result<(PullRequest, bool)> {
    let github = engine.github();
    let base = match &request.base {
        Some(base) => base.clone(),
        None => github.repository(repo)?.default_branch,
    };
    let NewPullRequest { title, body, head, draft, .. } = request;
    let refusal = match github
        .create_pull(repo, &NewPull { title, body, head, base: &base, draft: *draft })
    {
        Ok(pull) => return Ok((pull, true)),
        Err(error) => error,
    };
    let (owner, branch) = head.split_once(':').unwrap_or((repo.owner(), head));
    // If the search fails too, the first error is the one that explains.
    let open = github.pulls_for_branch(repo, owner, branch).unwrap_or_default();
    let mut found = open.iter().filter_map(|item| github.pull(item).ok());
    match found.find(|pull| pull.base.as_ref().is_some_and(|into| into.name == base)) {
        Some(pull) => Ok((pull, false)),
        None if refusal.message.contains("head invalid") => {
            Err(Error::new(refusal.kind, format!("{refusal}; push the branch {head} first")))
        }
        None => Err(refusal),
    }
}

pub fn pull_threads(engine: &Engine, request: &ThreadsRequest) -> Result<PullThreads> {
    let item = scope::relative_item(engine, &request.pull_request, request.work_item.as_deref())?;
    let (mut threads, trust) = (engine.github().threads(&item)?, Trust::on(engine, &item)?);
    threads.retain(|thread| request.all || !thread.is_resolved);
    for comment in threads.iter_mut().flat_map(|thread| &mut thread.comments) {
        comment.body = trust.present(comment.author.as_deref(), &comment.body);
    }
    Ok(PullThreads { pull_request: item, threads })
}

pub fn resolve_thread(engine: &Engine, request: &ResolveRequest) -> Result<Resolved> {
    let item = scope::relative_item(engine, &request.pull_request, request.work_item.as_deref())?;
    scope::managers(engine, &item)?;
    // GitHub would resolve a thread of any pull request by its id alone.
    let Some(thread) =
        engine.github().threads(&item)?.into_iter().find(|thread| thread.id == request.thread)
    else {
        return Err(Error::not_found(format!(
            "{} has no thread {:?}; `the-loop pr threads` lists them",
            item.short(),
            request.thread
        )));
    };
    if !thread.is_resolved {
        engine.github().resolve_thread(&item.repo, &thread.id)?;
    }
    Ok(Resolved { pull_request: item, thread: thread.id, resolved: true })
}

pub fn mark_ready(engine: &Engine, name: &PullName) -> Result<Readied> {
    let item = name.declared(engine)?;
    scope::managers(engine, &item)?;
    let pull = engine.github().pull(&item)?;
    if pull.draft {
        engine.github().mark_ready(&item.repo, &pull)?;
    }
    Ok(Readied { pull_request: item, ready: true, changed: pull.draft })
}

pub fn merge(engine: &Engine, request: &MergeRequest) -> Result<Merged> {
    let item = scope::relative_item(engine, &request.pull_request, request.work_item.as_deref())?;
    if !engine.config().routing.merge_on_approval {
        return Err(Error::refused(
            "routing.mergeOnApproval is off, so a person merges; say on the ticket that it is ready",
        ));
    }
    // First, so that a retry still succeeds once the merge has ended the item here.
    let pull = engine.github().pull(&item)?;
    if pull.is_merged() {
        return Ok(Merged {
            pull_request: item,
            merged: true,
            sha: pull.merge_commit_sha.unwrap_or_default(),
        });
    }
    let owners = scope::managers(engine, &item)?;
    // GitHub merges only this commit, so a push after the approval was checked gets no ride.
    let mut head = request.sha.clone();
    for owner in &owners {
        let Some(approved) = graph::merge_approved(engine, owner, &item)? else {
            continue;
        };
        if let Some(other) = head.filter(|head| *head != approved) {
            return Err(Error::refused(format!("the approved commit is {approved}, not {other}")));
        }
        head = Some(approved);
    }
    let sha =
        engine.github().merge(&item, request.method, head.as_deref().unwrap_or(pull.head_sha()))?;
    engine.emit(
        Event::info("pr.merged").item(&owners[0]).with("pull_request", &item).with("sha", &sha),
    );
    Ok(Merged { pull_request: item, merged: true, sha })
}

impl fmt::Display for PullCreated {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let how = if self.created { "opened" } else { "already open:" };
        write!(
            f,
            "{how} {} ({} into {}), linked to {}\n{}",
            self.pull_request, self.head, self.base, self.work_item, self.url
        )
    }
}

impl fmt::Display for Resolved {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "thread {} of {} is resolved", self.thread, self.pull_request)
    }
}

impl fmt::Display for Readied {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{} {} ready for review",
            self.pull_request,
            if self.changed { "is now" } else { "was already" }
        )
    }
}

impl fmt::Display for Merged {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} is merged as {}", self.pull_request, self.sha)
    }
}
