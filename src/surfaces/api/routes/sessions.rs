//! Work items and their sessions.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::core::decide::Registration;
use crate::core::engine::Engine;
use crate::core::verbs::control::{self, Controlled};
use crate::core::verbs::messages::{self, Message, Replied};
use crate::core::verbs::restart::{self, Restarts};
use crate::core::verbs::sessions::{self, Linked, Registered};
use crate::core::{standing, views};
use crate::model::keyword::Command;
use crate::model::{Caller, Error, ErrorKind, Result, Target};
use crate::ports::driver::Transcript;
use crate::store::records::SessionStatus;
use crate::surfaces::api::operation::{Across, Nothing, Operation, Reach, get, post};

const DEFAULT_TAIL: usize = 200;

pub fn operations() -> Vec<Operation> {
    let lists = [
        get(
            "/attention",
            "list_attention",
            "List what waits for a person: questions, gates, stuck agents and errors.",
        )
        .lists(|engine, Nothing {}| views::attention(engine))
        .across(Across::Named)
        .tool(),
        get("/work-items", "list_work_items", "List what is recorded of each work item.")
            .lists(|engine, Nothing {}| views::work_items(&engine.items()))
            .across(Across::Named)
            .tool(),
        get(
            "/sessions",
            "list_sessions",
            "List the sessions of work items, each with its agent's state.",
        )
        .paging(|engine, Wanted { status }, page| {
            views::list(engine, status, page.offset, page.limit)
        })
        .across(Across::Named)
        .tool(),
    ];
    let of_one = readings().into_iter().chain(commands());
    lists.into_iter().chain(of_one.map(|operation| operation.reach(Reach::ItemHolder))).collect()
}

fn readings() -> Vec<Operation> {
    vec![
        get("/work-items/one", "get_work_item", "Show what is recorded of one work item.")
            .answers(|engine, Named { item }| {
                views::work_item(&engine.items(), &engine.parse_item(&item)?)
            })
            .tool(),
        get(
            "/sessions/one",
            "get_session",
            "Show the session of a work item, or of one of its pull requests.",
        )
        .answers(|engine, Named { item }| views::one(engine, &engine.parse_item(&item)?))
        .tool(),
        get(
            "/sessions/transcript",
            "session_transcript",
            "Read the end of a session's conversation.",
        )
        .answers(|engine, Tail { session, tail }| {
            transcript(engine, &engine.parse_target(&session)?, tail.unwrap_or(DEFAULT_TAIL))
        })
        .tool(),
    ]
}

fn commands() -> Vec<Operation> {
    vec![
        post(
            "/sessions/control",
            "control_session",
            "Start, pause, resume, stop or clean up a work item.",
        )
        .acts_and_reports(control, |done| done.output.clone())
        .tool(),
        post(
            "/sessions/reply",
            "reply_to_session",
            "Say something to a work item's agent. It answers no gate.",
        )
        .acts_and_reports(reply, Replied::to_string),
        post(
            "/sessions/register",
            "register_session",
            "Record a conversation that was started by hand as a work item's.",
        )
        .acts_and_reports(register, |done| {
            format!("registered {} for {}", done.harness_session_id, done.work_item)
        })
        .across(Across::AtOwner)
        .tool(),
        post(
            "/sessions/link-pr",
            "link_pull_request",
            "Link a pull request to a work item, so that its activity reaches the agent.",
        )
        .acts_and_reports(link, |done| {
            format!("{} is linked to {}", done.pull_request, done.work_item)
        })
        .tool(),
        post(
            "/sessions/close",
            "close_session",
            "Close a work item's session, and keep its checkout.",
        )
        .acts_and_reports(
            |engine, caller, Close { item, keep_tmux }| {
                sessions::close(engine, caller, &engine.parse_item(&item)?, keep_tmux)
            },
            ToString::to_string,
        )
        .across(Across::Lane)
        .tool(),
        post(
            "/sessions/reset",
            "reset_session",
            "Forget a work item, so that its next start is a first one.",
        )
        .acts(|engine, caller, Rehearsable { item, dry_run }| {
            sessions::reset(engine, caller, &engine.parse_item(&item)?, dry_run)
        })
        .across(Across::Lane),
        post(
            "/sessions/restart",
            "restart_session",
            "Resume a session's conversations in new processes, with today's environment.",
        )
        .acts(restart),
    ]
}

#[derive(Deserialize, JsonSchema)]
struct Wanted {
    /// Only the sessions with this status.
    status: Option<SessionStatus>,
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct Named {
    /// A ref, `owner/repo#N` or a URL.
    #[serde(rename = "ref")]
    pub item: String,
}

#[derive(Deserialize, JsonSchema)]
struct Tail {
    /// A work item, one of its pull requests, or `standing:NAME`.
    #[serde(rename = "ref")]
    session: String,
    /// How many of the last lines to return; 0 means all. Default: 200.
    tail: Option<usize>,
}

/// A session whose agent has said nothing yet has an empty transcript; only an unknown one is an error.
pub fn transcript(engine: &Engine, session: &Target, tail: usize) -> Result<Transcript> {
    let agent = match session {
        Target::Item(item) => unless_absent(views::agent_of(&engine.items(), item))?,
        Target::Standing(name) => standing::agent(engine, name)?,
        Target::Reviewer(_) => None,
    };
    if let Some(agent) = agent
        && let Some(transcript) = unless_absent(engine.driver().transcript(&agent, tail))?
    {
        return Ok(transcript);
    }
    let (harness, harness_session_id) = match session {
        Target::Item(item) => views::one(engine, item)
            .map(|row| (row.own.session.harness, row.own.session.harness_session_id))?,
        Target::Reviewer(_) => return Err(session.only_reviews()),
        Target::Standing(name) => {
            standing::one(engine, name).map(|row| (row.harness, row.harness_session_id))?
        }
    };
    Ok(Transcript {
        work_item: session.clone(),
        harness,
        harness_session_id,
        path: PathBuf::new(),
        total_lines: 0,
        truncated: false,
        entries: Vec::new(),
    })
}

fn unless_absent<T>(found: Result<T>) -> Result<Option<T>> {
    match found {
        Err(error) if error.kind == ErrorKind::NotFound => Ok(None),
        found => found.map(Some),
    }
}

#[derive(Deserialize, JsonSchema)]
struct Control {
    /// A ref, `owner/repo#N` or a URL.
    #[serde(rename = "ref")]
    item: String,
    verb: Verb,
    /// With `start`: put the item first in the queue.
    next: Option<bool>,
    /// With `switch`: the harness to go on with.
    harness: Option<String>,
    /// Who is named in the record.
    #[expect(dead_code, reason = "it names the caller, which the route is given")]
    actor: Option<String>,
    /// Leave a record on the ticket. Default: true.
    comment: Option<bool>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Verb {
    Start,
    Pause,
    Resume,
    Switch,
    Stop,
    Cleanup,
}

fn control(engine: &Engine, caller: &Caller, control: Control) -> Result<Controlled> {
    let word = match control.verb {
        Verb::Start => "start",
        Verb::Pause => "pause",
        Verb::Resume => "resume",
        Verb::Switch => "switch",
        Verb::Stop => "stop",
        Verb::Cleanup => "cleanup",
    };
    let item = engine.parse_item(&control.item)?;
    let comment = control.comment.unwrap_or(true);
    if control.harness.is_some() && word != "switch" {
        return Err(Error::invalid(format!("`harness` goes with switch, not with {word}")));
    }
    let (rest, next) = (control.harness.unwrap_or_default(), control.next.unwrap_or(false));
    let command = Command { rest, next, ..Command::new(word) };
    let outcome = control::control(engine, caller, &item, command, comment)?;
    Controlled::new(word, &item, outcome)
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Reply {
    /// A ref, `owner/repo#N` or a URL.
    #[serde(rename = "ref")]
    item: String,
    text: String,
    /// Who says it.
    #[expect(dead_code, reason = "it names the caller, which the route is given")]
    actor: Option<String>,
    /// Leave a copy on the ticket, once the agent has it. Default: true.
    comment: Option<bool>,
    /// Calls with the same key and words deliver once. So do the same words while they wait.
    idempotency_key: Option<String>,
}

fn reply(engine: &Engine, caller: &Caller, reply: Reply) -> Result<Replied> {
    let item = engine.parse_item(&reply.item)?;
    let message = Message { text: &reply.text, key: reply.idempotency_key.as_deref() };
    messages::reply(engine, caller, &item, &message, reply.comment.unwrap_or(true))
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Register {
    /// A ref, `owner/repo#N` or a URL.
    #[serde(rename = "ref")]
    item: String,
    harness: String,
    /// The harness's id for the conversation.
    harness_session_id: String,
    /// The absolute path of the folder it was started in. Unset: `routing.spawnWorkdir`.
    cwd: Option<String>,
    /// Replace a live session.
    #[serde(default)]
    force: bool,
}

fn register(engine: &Engine, caller: &Caller, request: Register) -> Result<Registered> {
    let Register { item, harness, harness_session_id, cwd, force } = request;
    let cwd =
        cwd.as_deref().map_or_else(|| engine.config().routing.spawn_workdir.clone(), PathBuf::from);
    sessions::register(
        engine,
        caller,
        &engine.parse_item(&item)?,
        Registration { harness, conversation: harness_session_id, cwd, force },
    )
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Link {
    /// The work item.
    #[serde(rename = "ref")]
    item: String,
    /// A ref, `owner/repo#N`, a URL, or a number in `repository`.
    pull_request: Option<String>,
    /// Instead of `pullRequest`: the one open pull request from this branch.
    branch: Option<String>,
    /// `[host/]owner/repo`. Unset: the work item's.
    repository: Option<String>,
    /// The owner of the fork that has `branch`.
    head_owner: Option<String>,
}

fn link(engine: &Engine, caller: &Caller, link: Link) -> Result<Linked> {
    let item = engine.parse_item(&link.item)?;
    let repo = link
        .repository
        .as_deref()
        .map_or(Ok(engine.config().code_of(&item.repo).clone()), |text| {
            engine.parse_repo_near(&item.repo, text)
        })?;
    let pull = match (link.pull_request.as_deref(), link.branch.as_deref()) {
        (Some(text), _) => engine.parse_pull_in(&repo, text)?,
        (None, Some(branch)) => {
            sessions::discover_pr(engine, &repo, link.head_owner.as_deref(), branch)?
        }
        (None, None) => {
            return Err(Error::invalid("give pullRequest, or the branch to find it by"));
        }
    };
    sessions::link_pr(engine, caller, &item, &pull)
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Close {
    /// A ref, `owner/repo#N` or a URL.
    #[serde(rename = "ref")]
    item: String,
    /// Leave its pane for a look. Unset: as the config says.
    keep_tmux: Option<bool>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Rehearsable {
    /// A ref, `owner/repo#N` or a URL.
    #[serde(rename = "ref")]
    item: String,
    /// Say what would happen, and change nothing.
    #[serde(default)]
    dry_run: bool,
}

fn restart(engine: &Engine, caller: &Caller, request: Rehearsable) -> Result<Restarts> {
    let sessions =
        restart::restart(engine, caller, &[engine.parse_target(&request.item)?], request.dry_run)?;
    Ok(Restarts { sessions })
}
