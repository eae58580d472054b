//! The agent's verbs: `ask`, `comment`, `ticket` and `pr`. A pane holds no token, so they go
//! through the API or, from a sandbox, over the agent's socket.

mod runner;

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, Subcommand};
use serde::de::DeserializeOwned;

use self::runner::{DEADLINE, Runner};
use super::input::variable;
use super::side::Side;
use super::{Cli, current_branch, text_argument};
use crate::config::WORK_ITEM_VARIABLE;
use crate::core::verbs::tickets::{self, PullName};
use crate::model::{Error, Result};
use crate::ports::forge::MergeMethod;
use crate::ports::tracker::CloseReason;

/// Words that can be queued don't wait long for an API that gives no sign of life.
const PATIENCE_BEFORE_QUEUEING: Duration = Duration::from_secs(10);

#[derive(Subcommand)]
pub enum Verb {
    /// Post a question on the work item; the answer arrives as a later prompt
    Ask(Ask),
    /// Post a comment on the work item or one of its pull requests
    Comment {
        #[command(flatten)]
        item: WorkItem,
        #[command(flatten)]
        body: Body,
    },
    /// Read, open or close a ticket
    #[command(subcommand)]
    Ticket(Ticket),
    /// Open, inspect or finish a pull request
    #[command(subcommand)]
    Pr(Pr),
}

#[derive(Args)]
pub struct WorkItem {
    /// A ref, owner/repo#N or a URL [default: $THE_LOOP_WORK_ITEM]
    #[arg(long, value_name = "REF")]
    work_item: Option<String>,
}

#[derive(Args)]
#[group(required = true, multiple = false)]
pub struct Body {
    /// The text, in Markdown
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    body: Option<String>,
    /// A file that holds the text; - is standard input
    #[arg(long, value_name = "FILE")]
    body_file: Option<PathBuf>,
}

#[derive(Args)]
pub struct Ask {
    #[command(flatten)]
    item: WorkItem,
    /// The question, in Markdown
    #[arg(
        long,
        value_name = "TEXT",
        allow_hyphen_values = true,
        required_unless_present = "question_file"
    )]
    question: Option<String>,
    /// A file that holds the question; - is standard input
    #[arg(long, value_name = "FILE", conflicts_with = "question")]
    question_file: Option<PathBuf>,
    /// One line that stands for it in a channel
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    summary: Option<String>,
    /// The answer that you suggest
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    default: Option<String>,
}

#[derive(Subcommand)]
pub enum Ticket {
    /// Print a ticket and its comments as JSON
    Show {
        /// A ref, owner/repo#N or a URL [default: $THE_LOOP_WORK_ITEM]
        #[arg(value_name = "REF")]
        ticket: Option<String>,
    },
    /// Open an issue
    Create {
        /// A declared repository [default: the only one]
        #[arg(long, value_name = "OWNER/REPO")]
        repository: Option<String>,
        /// Its title
        #[arg(long, allow_hyphen_values = true)]
        title: String,
        #[command(flatten)]
        body: Body,
        /// A label to add; repeat for more
        #[arg(long = "label", value_name = "LABEL")]
        labels: Vec<String>,
    },
    /// Close a managed work item, or a pull request linked to one
    Close {
        /// A ref, owner/repo#N, a URL, or a number in the work item's repository
        #[arg(value_name = "REF")]
        ticket: String,
        /// Why it is closed
        #[arg(long, value_parser = one_of::<CloseReason>(&["completed", "not_planned"]), default_value = "completed")]
        reason: CloseReason,
        #[command(flatten)]
        item: WorkItem,
    },
}

#[derive(Subcommand)]
pub enum Pr {
    /// Open a pull request from a pushed branch, and link it to the work item
    Create(CreatePull),
    /// Print its state and a summary of its checks as JSON
    Status(Pull),
    /// Print its checks as JSON, with the end of each failed job's log
    Checks {
        #[command(flatten)]
        pull: Pull,
        /// Only those that failed
        #[arg(long)]
        failing: bool,
        /// Lines of each log; 0 for none
        #[arg(long, value_name = "N", default_value_t = 80)]
        log_lines: usize,
    },
    /// Print its unresolved review threads as JSON
    Threads {
        #[command(flatten)]
        pull: Pull,
        /// The resolved ones too
        #[arg(long)]
        all: bool,
    },
    /// Take it out of draft
    Ready(Pull),
    /// Mark a review thread as resolved
    ResolveThread {
        #[command(flatten)]
        pull: Pull,
        /// The thread's id, from `pr threads`
        #[arg(long, value_name = "ID")]
        thread: String,
    },
    /// Answer in a review thread
    Reply {
        #[command(flatten)]
        pull: Pull,
        /// The thread's id, from `pr threads`
        #[arg(long, value_name = "ID")]
        thread: String,
        #[command(flatten)]
        body: Body,
    },
    /// Run its failed checks again; that is one of their attempts
    Rerun {
        #[command(flatten)]
        pull: Pull,
        /// Only the workflow run of this check
        #[arg(long, value_name = "NAME")]
        check: Option<String>,
    },
    /// Merge it, once it is approved and its checks have passed
    Merge {
        #[command(flatten)]
        pull: Pull,
        /// How to merge [default: the first that the repository allows]
        #[arg(long, value_parser = one_of::<MergeMethod>(&["merge", "squash", "rebase"]))]
        method: Option<MergeMethod>,
        /// Merge only if the head is still this commit
        #[arg(long)]
        sha: Option<String>,
    },
}

#[derive(Args)]
pub struct Pull {
    /// A ref, owner/repo#N, a URL, or a number in the work item's repository
    #[arg(value_name = "PR")]
    pull_request: String,
    #[command(flatten)]
    item: WorkItem,
}

#[derive(Args)]
pub struct CreatePull {
    #[command(flatten)]
    item: WorkItem,
    /// Its title
    #[arg(long, allow_hyphen_values = true)]
    title: String,
    #[command(flatten)]
    body: Body,
    /// The branch to propose, or OWNER:BRANCH [default: the one checked out here]
    #[arg(long, value_name = "BRANCH")]
    head: Option<String>,
    /// The branch to merge into [default: the repository's, or that of a blocker it builds on]
    #[arg(long, value_name = "BRANCH")]
    base: Option<String>,
    /// A declared repository [default: the work item's]
    #[arg(long, value_name = "OWNER/REPO")]
    repository: Option<String>,
    /// Open it as a draft
    #[arg(long)]
    draft: bool,
}

/// Reads one of `words` as the API reads it.
fn one_of<T: DeserializeOwned + Clone + Send + Sync + 'static>(
    words: &'static [&'static str],
) -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(words).try_map(|word| serde_json::from_value(word.into()))
}

impl WorkItem {
    fn named(self) -> Option<String> {
        self.work_item.or_else(|| variable(WORK_ITEM_VARIABLE))
    }

    fn required(self) -> Result<String> {
        self.named().ok_or_else(|| {
            Error::invalid(format!("{WORK_ITEM_VARIABLE} is not set here, so name the work item"))
        })
    }
}

impl Body {
    fn read(self) -> Result<String> {
        text_argument(self.body, self.body_file.as_deref())
    }
}

impl Pull {
    fn name(self) -> PullName {
        PullName { pull_request: self.pull_request, work_item: self.item.named() }
    }
}

impl Verb {
    pub fn fill_in(&mut self, side: &mut Side) -> Result<()> {
        let (item, body) = match self {
            Self::Ask(Ask { item, question, question_file, summary: _, default: _ }) => {
                side.text(question, question_file)?;
                (Some(&mut item.work_item), None)
            }
            Self::Comment { item, body } => (Some(&mut item.work_item), Some(body)),
            Self::Ticket(Ticket::Show { ticket }) => (Some(ticket), None),
            Self::Ticket(Ticket::Create { body, repository: _, title: _, labels: _ }) => {
                (None, Some(body))
            }
            Self::Ticket(Ticket::Close { item, ticket: _, reason: _ }) => {
                (Some(&mut item.work_item), None)
            }
            Self::Pr(Pr::Create(CreatePull {
                item,
                body,
                head,
                title: _,
                base: _,
                repository: _,
                draft: _,
            })) => {
                side.branch(head)?;
                (Some(&mut item.work_item), Some(body))
            }
            Self::Pr(Pr::Reply { pull, body, thread: _ }) => {
                (Some(&mut pull.item.work_item), Some(body))
            }
            Self::Pr(
                Pr::Status(pull)
                | Pr::Rerun { pull, check: _ }
                | Pr::Ready(pull)
                | Pr::Checks { pull, failing: _, log_lines: _ }
                | Pr::Threads { pull, all: _ }
                | Pr::ResolveThread { pull, thread: _ }
                | Pr::Merge { pull, method: _, sha: _ },
            ) => (Some(&mut pull.item.work_item), None),
        };
        item.into_iter().for_each(|item| side.work_item(item));
        body.map_or(Ok(()), |Body { body, body_file }| side.text(body, body_file))
    }

    pub fn run(self, cli: &Cli) -> Result<ExitCode> {
        let patience = match self {
            Self::Ask(_) | Self::Comment { .. } => PATIENCE_BEFORE_QUEUEING,
            _ => DEADLINE,
        };
        let runner = Runner::new(cli.engine()?, cli.caller()?, patience)?;
        match self {
            Self::Ask(Ask { item, question, question_file, summary, default }) => {
                let question = text_argument(question, question_file.as_deref())?;
                let request = tickets::AskRequest {
                    item: item.required()?,
                    question,
                    summary,
                    default,
                    // The API cannot tell an agent from the operator.
                    actor: Some(runner.caller.name().to_owned()),
                    idempotency_key: None,
                };
                runner.post_or_queue("/sessions/ask", [tickets::ask, tickets::queue_ask], request)
            }
            Self::Comment { item, body } => {
                let request = tickets::CommentRequest {
                    item: item.required()?,
                    body: body.read()?,
                    idempotency_key: None,
                };
                runner.post_or_queue(
                    "/work-items/comments",
                    [tickets::comment, tickets::queue_comment],
                    request,
                )
            }
            Self::Ticket(verb) => verb.run(&runner),
            Self::Pr(verb) => verb.run(&runner),
        }
        .map(|()| ExitCode::SUCCESS)
    }
}

impl Ticket {
    fn run(self, runner: &Runner) -> Result<()> {
        match self {
            Self::Show { ticket } => {
                let request =
                    tickets::TicketRequest { item: WorkItem { work_item: ticket }.required()? };
                runner.get("/work-items/ticket", tickets::show, request)
            }
            Self::Create { repository, title, body, labels } => {
                let request = tickets::NewTicket {
                    repository,
                    title,
                    body: body.read()?,
                    labels,
                    idempotency_key: None,
                };
                runner.post("/work-items/tickets", tickets::create, request)
            }
            Self::Close { ticket, reason, item } => {
                let request =
                    tickets::CloseRequest { item: ticket, reason, work_item: item.named() };
                runner.post("/work-items/tickets/close", tickets::close, request)
            }
        }
    }
}

impl Pr {
    fn run(self, runner: &Runner) -> Result<()> {
        match self {
            Self::Create(CreatePull { item, title, body, head, base, repository, draft }) => {
                let head = head.map_or_else(current_branch, Ok)?;
                let request = tickets::NewPullRequest {
                    item: item.required()?,
                    title,
                    head,
                    body: body.read()?,
                    base,
                    repository,
                    draft,
                };
                runner.post("/work-items/pull-requests", tickets::create_pull, request)
            }
            Self::Status(pull) => {
                runner.get("/pull-requests/status", tickets::pull_status, pull.name())
            }
            Self::Ready(pull) => {
                runner.post("/pull-requests/ready", tickets::mark_ready, pull.name())
            }
            Self::Checks { pull: Pull { pull_request, item }, failing, log_lines } => {
                let request = tickets::ChecksRequest {
                    pull_request,
                    work_item: item.named(),
                    failing,
                    log_lines: Some(log_lines),
                };
                runner.get("/pull-requests/checks", tickets::pull_checks, request)
            }
            Self::Threads { pull: Pull { pull_request, item }, all } => {
                let request =
                    tickets::ThreadsRequest { pull_request, work_item: item.named(), all };
                runner.get("/pull-requests/threads", tickets::pull_threads, request)
            }
            Self::ResolveThread { pull: Pull { pull_request, item }, thread } => {
                let request =
                    tickets::ResolveRequest { pull_request, work_item: item.named(), thread };
                runner.post("/pull-requests/threads/resolve", tickets::resolve_thread, request)
            }
            Self::Reply { pull: Pull { pull_request, item }, thread, body } => {
                let (work_item, body) = (item.named(), body.read()?);
                let request = tickets::ReplyRequest {
                    pull_request,
                    work_item,
                    thread,
                    body,
                    idempotency_key: None,
                };
                runner.post("/pull-requests/threads/reply", tickets::reply, request)
            }
            Self::Rerun { pull: Pull { pull_request, item }, check } => {
                let request =
                    tickets::RerunRequest { pull_request, work_item: item.named(), check };
                runner.post("/pull-requests/checks/rerun", tickets::rerun, request)
            }
            Self::Merge { pull: Pull { pull_request, item }, method, sha } => {
                let request =
                    tickets::MergeRequest { pull_request, work_item: item.named(), method, sha };
                runner.post("/pull-requests/merge", tickets::merge, request)
            }
        }
    }
}
