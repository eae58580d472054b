//! The agent's verbs: what it says and does on GitHub with this instance's token.

use crate::api::operation::{Operation, Reach, get, post};
use crate::tickets;

pub fn operations() -> Vec<Operation> {
    let create =
        post("/work-items/tickets", "create_ticket", "Open an issue in a declared repository.")
            .reports(|app, request| tickets::create(app, &request), ToString::to_string)
            .tool();
    let of_one = issues().into_iter().chain(pull_requests());
    of_one.map(|operation| operation.reach(Reach::ItemHolder)).chain([create]).collect()
}

fn issues() -> Vec<Operation> {
    vec![
        post("/sessions/ask", "ask", "Put an agent's question to the people of its work item.")
            .reports(|app, request| tickets::ask(app, &request), ToString::to_string),
        get(
            "/work-items/ticket",
            "get_ticket",
            "Read an issue or a pull request, with its comments.",
        )
        .reports(|app, request| tickets::show(app, &request), ToString::to_string)
        .tool(),
        post(
            "/work-items/comments",
            "post_comment",
            "Comment on a managed work item or one of its pull requests.",
        )
        .reports(|app, request| tickets::comment(app, &request), ToString::to_string)
        .tool(),
        post(
            "/work-items/tickets/close",
            "close_ticket",
            "Close the issue of a managed work item.",
        )
        .reports(|app, request| tickets::close(app, &request), ToString::to_string)
        .tool(),
    ]
}

fn pull_requests() -> Vec<Operation> {
    let operations = [
        post(
            "/work-items/pull-requests",
            "create_pull_request",
            "Open a pull request for a managed work item, and link the two.",
        )
        .reports(|app, request| tickets::create_pull(app, &request), ToString::to_string),
        get(
            "/pull-requests/status",
            "pull_request_status",
            "Say whether a pull request can be merged.",
        )
        .reports(|app, request| tickets::pull_status(app, &request), ToString::to_string),
        get(
            "/pull-requests/checks",
            "pull_request_checks",
            "List a pull request's checks, with the end of each failed job's log.",
        )
        .reports(|app, request| tickets::pull_checks(app, &request), ToString::to_string),
        get(
            "/pull-requests/threads",
            "pull_request_threads",
            "List a pull request's review threads.",
        )
        .reports(|app, request| tickets::pull_threads(app, &request), ToString::to_string),
        post(
            "/pull-requests/threads/resolve",
            "resolve_review_thread",
            "Mark a review thread as resolved.",
        )
        .reports(|app, request| tickets::resolve_thread(app, &request), ToString::to_string),
        post(
            "/pull-requests/ready",
            "mark_pull_request_ready",
            "Mark a draft as ready for review.",
        )
        .reports(|app, request| tickets::mark_ready(app, &request), ToString::to_string),
        post(
            "/pull-requests/merge",
            "merge_pull_request",
            "Merge an approved pull request, if `routing.mergeOnApproval` allows it.",
        )
        .reports(|app, request| tickets::merge(app, &request), ToString::to_string),
    ];
    operations.map(Operation::tool).into()
}
