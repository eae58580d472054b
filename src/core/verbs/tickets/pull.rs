//! `pr create`, `threads`, `resolve-thread` and `ready`. Each may be repeated safely.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::input::{self, PullName};
use super::trust::Trust;
use super::{bounds, proposal, scope};
use crate::core::access::{self, Right};
use crate::core::engine::Engine;
use crate::core::verbs::sessions::{self, Linked};
use crate::model::{Caller, Error, Event, ItemRef, Repo, Result};
use crate::ports::forge::{Forge, NewPull, PullState, Thread};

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
    /// The branch to merge into. Unset: that of the blocker which it builds on, or the default one.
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

pub fn create_pull(
    engine: &Engine,
    caller: &Caller,
    request: &NewPullRequest,
) -> Result<PullCreated> {
    access::require(&engine.config(), caller, Right::Verb)?;
    input::require_text("title", &request.title)?;
    input::require_text("head branch", &request.head)?;
    let named = input::declared_item(engine, &request.item)?;
    let item = bounds::owners(engine, caller, &named)?.swap_remove(0);
    bounds::require_work_items_agent(caller, &item)?;
    let repo = match &request.repository {
        Some(name) => input::declared_repo(&engine.config(), name)?,
        None => engine.config().code_of(&named.repo).clone(),
    };
    let forge = engine.forge(&repo)?;
    input::require_fit("title", &request.title, forge.longest_description())?;
    input::require_fit("body", &request.body, forge.longest_description())?;
    let texts = [request.title.as_str(), &request.body];
    bounds::require_closing_own(engine, caller, &repo, &texts)?;
    engine.admit_words(caller, &item.clone().into(), &texts)?;
    bounds::require_own_branch(engine, caller, &repo, &request.head)?;
    let known = engine.items().get(&item)?;
    let body = bounds::description(
        caller,
        &proposal::body(&engine.config(), &known, &repo, &request.body),
    )?;
    let base = request
        .base
        .clone()
        .map_or_else(|| proposal::base(&engine.config(), &*forge, &known, &repo), Ok)?;
    let request = &NewPullRequest { body, ..request.clone() };
    let (PullState { pull_request, url, base, .. }, created) =
        open_or_find(&*forge, &repo, request, &base)?;
    if created {
        engine.emit(Event::info("pr.created").item(&item).with("pull_request", &pull_request));
    } else {
        bounds::require_adoptable(engine, caller, &pull_request, &request.head)?;
    }
    let Linked { labels, .. } = sessions::link_known_pr(engine, caller, &item, &pull_request)
        .map_err(|error| {
            error.during(format!("{url} is open but not linked; run the same command again"))
        })?;
    Ok(PullCreated {
        work_item: item,
        pull_request,
        url,
        base,
        head: request.head.clone(),
        created,
        linked: true,
        labels,
    })
}

/// A branch has at most one open pull request into a base, which makes a retry harmless.
fn open_or_find(
    forge: &dyn Forge,
    repo: &Repo,
    request: &NewPullRequest,
    base: &str,
) -> Result<(PullState, bool)> {
    let NewPullRequest { title, body, head, draft, .. } = request;
    let new = NewPull { title, body, head, base, draft: *draft };
    let refusal = match forge.create_pull(repo, &new) {
        Ok(pull) => return Ok((pull, true)),
        Err(error) => error,
    };
    let (owner, branch) = head.split_once(':').unwrap_or((repo.owner(), head));
    // If the search fails too, the first error is the one that explains.
    let open = forge.pulls_for_branch(repo, owner, branch).unwrap_or_default();
    let mut found = open.iter().filter_map(|item| forge.pull_state(item).ok());
    Ok((found.find(|pull| pull.base == base).ok_or(refusal)?, false))
}

pub fn pull_threads(
    engine: &Engine,
    caller: &Caller,
    request: &ThreadsRequest,
) -> Result<PullThreads> {
    access::require(&engine.config(), caller, Right::Verb)?;
    let item = input::relative_pull(engine, &request.pull_request, request.work_item.as_deref())?;
    let (mut threads, mut trust) =
        (engine.forge(&item.repo)?.threads(&item)?, Trust::on(engine, &item)?);
    threads.retain(|thread| request.all || !thread.is_resolved);
    let author_of = |login: &Option<String>| login.as_deref().map(|login| item.person(login));
    let comments = threads.iter().flat_map(|thread| &thread.comments);
    trust.learn_edits(engine, &item, comments.map(|it| (&*it.id, author_of(&it.author))))?;
    for comment in threads.iter_mut().flat_map(|thread| &mut thread.comments) {
        let author = author_of(&comment.author);
        comment.body = trust.present(trust.writer(&comment.id, author.as_ref()), &comment.body);
    }
    Ok(PullThreads { pull_request: item, threads })
}

pub fn resolve_thread(
    engine: &Engine,
    caller: &Caller,
    request: &ResolveRequest,
) -> Result<Resolved> {
    access::require(&engine.config(), caller, Right::Verb)?;
    let item = input::relative_pull(engine, &request.pull_request, request.work_item.as_deref())?;
    bounds::owners(engine, caller, &item)?;
    let forge = engine.forge(&item.repo)?;
    let thread = thread_of(&*forge, &item, &request.thread)?;
    if !thread.is_resolved {
        forge.resolve_thread(&item, &thread.id)?;
    }
    Ok(Resolved { pull_request: item, thread: thread.id, resolved: true })
}

/// A forge may act on a thread of any pull request by its id alone.
pub(super) fn thread_of(forge: &dyn Forge, pull: &ItemRef, id: &str) -> Result<Thread> {
    forge.threads(pull)?.into_iter().find(|thread| thread.id == id).ok_or_else(|| {
        Error::not_found(format!(
            "{} has no thread {id:?}; `the-loop pr threads` lists them",
            pull.short()
        ))
    })
}

pub fn mark_ready(engine: &Engine, caller: &Caller, name: &PullName) -> Result<Readied> {
    access::require(&engine.config(), caller, Right::Verb)?;
    let item = name.declared(engine)?;
    let owners = bounds::owners(engine, caller, &item)?;
    let changed = engine.forge(&item.repo)?.mark_ready(&item)?;
    scope::note_change(engine, &owners, &item)?;
    Ok(Readied { pull_request: item, ready: true, changed })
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
