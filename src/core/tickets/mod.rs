//! The agent's verbs: what it may say and do on GitHub through an instance that holds the token.
//!
//! Reading needs a declared repository. Writing to an item also needs this instance to manage it.
//! Each answer's `Display` is what the CLI prints.

mod checks;
mod issue;
mod once;
mod pull;
mod say;
mod scope;
mod trust;

pub use checks::{ChecksRequest, PullChecks, PullStatus, pull_checks, pull_status};
pub use issue::{CloseReason, CloseRequest, NewTicket, Ticket, TicketRequest, close, create, show};
pub use pull::{
    MergeRequest, NewPullRequest, PullThreads, ResolveRequest, ThreadsRequest, create_pull,
    mark_ready, merge, pull_threads, resolve_thread,
};
pub use say::{AskRequest, CommentRequest, ask, comment, queue_ask, queue_comment};
pub use scope::PullName;

/// Makes an answer print as its own JSON.
macro_rules! display_as_json {
    ($($answer:ty),+) => {$(
        impl std::fmt::Display for $answer {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str(&serde_json::to_string_pretty(self).map_err(|_| std::fmt::Error)?)
            }
        }
    )+};
}
display_as_json!(Ticket, PullStatus, PullChecks, PullThreads);
