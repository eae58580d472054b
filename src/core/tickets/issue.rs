//! `ticket show`, `ticket create` and `ticket close`.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::once::Write;
use super::scope;
use super::trust::Trust;
use crate::adapters::github::Issue;
use crate::core::engine::Engine;
use crate::core::sessions;
use crate::model::{Error, Event, ItemRef, Result, Time, marker, text};

/// Reads an issue or a pull request with all that was said on it.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct TicketRequest {
    /// A ref, `owner/repo#N` or a URL.
    #[serde(rename = "ref")]
    pub item: String,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Ticket {
    #[serde(rename = "ref")]
    pub item: ItemRef,
    pub number: u64,
    pub title: String,
    pub body: String,
    pub state: String,
    pub is_pull_request: bool,
    pub labels: Vec<String>,
    pub author: Option<String>,
    /// Whether the title and body are an outsider's.
    pub untrusted: bool,
    /// Whether they were edited after the start, and are shown as they stood then.
    pub edit_withheld: bool,
    pub url: String,
    pub comments: Vec<TicketComment>,
    /// The addresses of uploaded files that trusted text refers to.
    pub attachments: Vec<String>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TicketComment {
    pub id: String,
    /// `comment`, `review` or `review-comment`.
    pub kind: String,
    pub author: Option<String>,
    pub untrusted: bool,
    pub body: String,
    pub created_at: Time,
    pub url: String,
}

/// Opens an issue in a declared repository.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct NewTicket {
    /// `[host/]owner/repo`. May be left out when only one is declared.
    pub repository: Option<String>,
    pub title: String,
    #[serde(default)]
    pub body: String,
    #[serde(default)]
    pub labels: Vec<String>,
    /// Calls with the same key and words open one issue. Without a key, so do those within five minutes.
    pub idempotency_key: Option<String>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Created {
    #[serde(rename = "ref")]
    pub item: ItemRef,
    pub url: String,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum CloseReason {
    #[default]
    Completed,
    NotPlanned,
}

/// Closes a managed work item, or a pull request linked to one.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CloseRequest {
    /// A ref, `owner/repo#N`, a URL, or a number in the repository of `workItem`.
    #[serde(rename = "ref")]
    pub item: String,
    #[serde(default)]
    pub reason: CloseReason,
    /// The work item that a bare number is relative to.
    pub work_item: Option<String>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Closed {
    #[serde(rename = "ref")]
    pub item: ItemRef,
    pub closed: bool,
}

fn existing(engine: &Engine, item: &ItemRef) -> Result<Issue> {
    engine.github().issue(item)?.ok_or_else(|| {
        Error::not_found(format!("GitHub has no {}, or the token can't read it", item.short()))
    })
}

pub fn show(engine: &Engine, request: &TicketRequest) -> Result<Ticket> {
    let item = scope::declared_item(engine, &request.item)?;
    let (issue, trust) = (existing(engine, &item)?, Trust::on(engine, &item)?);
    let mut subject = issue.subject(&item.repo);
    let edit_withheld = sessions::approved_text(engine, &item, &mut subject)?;
    let comments = conversation(engine, &item, &issue, &trust)?;
    let author = issue.author.as_deref();
    let trusted_comments =
        comments.iter().filter(|comment| !comment.untrusted).map(|comment| &comment.body);
    let trusted = trust.covers(author).then_some(&subject.body).into_iter().chain(trusted_comments);
    Ok(Ticket {
        number: item.number,
        item,
        attachments: trusted.flat_map(|words| attachments(words)).collect(),
        title: text::clean(&subject.title),
        body: trust.present(author, &subject.body),
        untrusted: !trust.covers(author),
        edit_withheld,
        is_pull_request: subject.is_pull_request,
        labels: subject.labels,
        url: subject.url,
        state: issue.state,
        author: issue.author,
        comments,
    })
}

fn conversation(
    engine: &Engine,
    item: &ItemRef,
    issue: &Issue,
    trust: &Trust,
) -> Result<Vec<TicketComment>> {
    let github = engine.github();
    let said =
        |kind: &str, id, author: Option<String>, body: String, created_at, url| TicketComment {
            id,
            kind: kind.to_owned(),
            untrusted: !trust.covers(author.as_deref()),
            body: trust.present(author.as_deref(), &marker::unsigned(&body)),
            author,
            created_at,
            url,
        };
    let comments = github.comments(item, None)?.into_iter();
    let mut all: Vec<_> = comments
        .map(|c| said("comment", c.node_id, c.author, c.body, c.created_at, c.html_url))
        .collect();
    if issue.is_pull_request() {
        let reviews = github.reviews(item)?.into_iter().filter(|review| !review.body.is_empty());
        all.extend(reviews.map(|r| {
            said(
                "review",
                r.node_id,
                r.author,
                r.body,
                r.submitted_at.unwrap_or_default(),
                r.html_url,
            )
        }));
        let inline = github.inline_comments(item)?.into_iter();
        all.extend(inline.map(|c| {
            said("review-comment", c.node_id, c.author, c.body, c.created_at, c.html_url)
        }));
    }
    all.sort_by_key(|comment| comment.created_at);
    Ok(all)
}

fn attachments(words: &str) -> impl Iterator<Item = String> {
    let is_upload = |url: &&str| {
        url.contains("/user-attachments/") || url.contains("user-images.githubusercontent.com/")
    };
    let pieces = words.split(|c: char| c.is_whitespace() || "()<>\"'".contains(c));
    pieces.filter(|piece| piece.starts_with("https://")).filter(is_upload).map(str::to_owned)
}

pub fn create(engine: &Engine, request: &NewTicket) -> Result<Created> {
    let NewTicket { title, body, labels, .. } = request;
    scope::require_text("title", title)?;
    scope::require_fit("body", body)?;
    let repo = match (request.repository.as_deref(), &engine.config().repositories[..]) {
        (Some(name), _) => scope::declared_repo(engine, name)?,
        (None, [only]) => only.clone(),
        (None, _) => return Err(Error::invalid("say which repository the ticket is for")),
    };
    let github = engine.github();
    let write = Write {
        place: repo.key(),
        content: format!("{title}\n{labels:?}\n{body}"),
        key: request.idempotency_key.as_deref(),
    };
    let written = write.once(
        engine,
        |receipt, since| Ok(github.find_issue(&repo, receipt, since)?.map(|item| item.to_string())),
        |id| {
            Ok(github
                .create_issue(
                    &repo,
                    title,
                    &format!("{}{}\n", marker::sign(body), marker::receipt(id)),
                    labels,
                )?
                .to_string())
        },
    )?;
    let item: ItemRef = written.result.parse()?;
    if !written.repeated {
        engine.emit(Event::info("ticket.created").item(&item));
    }
    Ok(Created { url: item.url(), item })
}

pub fn close(engine: &Engine, request: &CloseRequest) -> Result<Closed> {
    let item = scope::relative_item(engine, &request.item, request.work_item.as_deref())?;
    // First, so that a retry still succeeds once the close has ended the item here.
    if !existing(engine, &item)?.is_closed() {
        scope::managers(engine, &item)?;
        let reason = match request.reason {
            CloseReason::Completed => "completed",
            CloseReason::NotPlanned => "not_planned",
        };
        engine.github().close_issue(&item, reason)?;
        engine.emit(Event::info("ticket.closed").item(&item).with("reason", reason));
    }
    Ok(Closed { item, closed: true })
}

impl fmt::Display for Created {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "opened {}: {}", self.item, self.url)
    }
}

impl fmt::Display for Closed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} is closed", self.item)
    }
}
