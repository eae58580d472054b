//! The agent's verbs: what it may say and do on tickets and pull requests, through an instance
//! that holds the token.
//!
//! Reading needs a declared repository. Writing to an item also needs this instance to manage it.
//! A confined agent writes only to its own. Each answer's `Display` is what the CLI prints.

mod bounds;
mod checks;
mod display;
mod input;
mod issue;
mod merge;
mod once;
mod proposal;
mod pull;
mod reply;
mod rerun;
mod say;
mod scope;
mod trust;

pub use checks::{ChecksRequest, pull_checks, pull_status};
pub use input::PullName;
pub use issue::{CloseRequest, NewTicket, TicketRequest, close, create, show};
pub use merge::{MergeRequest, merge};
pub use pull::{
    NewPullRequest, ResolveRequest, ThreadsRequest, create_pull, mark_ready, pull_threads,
    resolve_thread,
};
pub use reply::{ReplyRequest, reply};
pub use rerun::{RerunRequest, rerun};
pub use say::{AskRequest, CommentRequest, ask, comment, queue_ask, queue_comment};
