//! The agent's verbs: what it says and does on tickets and pull requests with this instance's token.

use crate::core::verbs::tickets;
use crate::surfaces::api::operation::{Operation, Reach, get, post};

pub fn operations() -> Vec<Operation> {
    let create =
        post("/work-items/tickets", "create_ticket", "Open an issue in a declared repository.")
            .acts_and_reports(
                |engine, caller, request| tickets::create(engine, caller, &request),
                ToString::to_string,
            )
            .tool();
    let of_one = issues().into_iter().chain(pull_requests());
    of_one.map(|operation| operation.reach(Reach::ItemHolder)).chain([create]).collect()
}

fn issues() -> Vec<Operation> {
    vec![
        post("/sessions/ask", "ask", "Put an agent's question to the people of its work item.")
            .acts_and_reports(
                |engine, caller, request| tickets::ask(engine, caller, &request),
                ToString::to_string,
            ),
        get(
            "/work-items/ticket",
            "get_ticket",
            "Read an issue or a pull request, with its comments.",
        )
        .acts_and_reports(
            |engine, caller, request| tickets::show(engine, caller, &request),
            ToString::to_string,
        )
        .tool(),
        post(
            "/work-items/comments",
            "post_comment",
            "Comment on a managed work item or one of its pull requests.",
        )
        .acts_and_reports(
            |engine, caller, request| tickets::comment(engine, caller, &request),
            ToString::to_string,
        )
        .tool(),
        post(
            "/work-items/tickets/close",
            "close_ticket",
            "Close the issue of a managed work item.",
        )
        .acts_and_reports(
            |engine, caller, request| tickets::close(engine, caller, &request),
            ToString::to_string,
        )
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
        .acts_and_reports(
            |engine, caller, request| tickets::create_pull(engine, caller, &request),
            ToString::to_string,
        ),
        get(
            "/pull-requests/status",
            "pull_request_status",
            "Say whether a pull request can be merged.",
        )
        .acts_and_reports(
            |engine, caller, request| tickets::pull_status(engine, caller, &request),
            ToString::to_string,
        ),
        get(
            "/pull-requests/checks",
            "pull_request_checks",
            "List a pull request's checks, with the end of each failed job's log.",
        )
        .acts_and_reports(
            |engine, caller, request| tickets::pull_checks(engine, caller, &request),
            ToString::to_string,
        ),
        get(
            "/pull-requests/threads",
            "pull_request_threads",
            "List a pull request's review threads.",
        )
        .acts_and_reports(
            |engine, caller, request| tickets::pull_threads(engine, caller, &request),
            ToString::to_string,
        ),
        post(
            "/pull-requests/threads/resolve",
            "resolve_review_thread",
            "Mark a review thread as resolved.",
        )
        .acts_and_reports(
            |engine, caller, request| tickets::resolve_thread(engine, caller, &request),
            ToString::to_string,
        ),
        post(
            "/pull-requests/threads/reply",
            "reply_in_review_thread",
            "Answer in a review thread.",
        )
        .acts_and_reports(
            |engine, caller, request| tickets::reply(engine, caller, &request),
            ToString::to_string,
        ),
        post(
            "/pull-requests/checks/rerun",
            "rerun_failed_checks",
            "Run a pull request's failed checks again, within their budget.",
        )
        .acts_and_reports(
            |engine, caller, request| tickets::rerun(engine, caller, &request),
            ToString::to_string,
        ),
        post(
            "/pull-requests/ready",
            "mark_pull_request_ready",
            "Mark a draft as ready for review.",
        )
        .acts_and_reports(
            |engine, caller, request| tickets::mark_ready(engine, caller, &request),
            ToString::to_string,
        ),
        post(
            "/pull-requests/merge",
            "merge_pull_request",
            "Merge an approved pull request, if `routing.mergeOnApproval` allows it.",
        )
        .acts_and_reports(
            |engine, caller, request| tickets::merge(engine, caller, &request),
            ToString::to_string,
        ),
    ];
    operations.map(Operation::tool).into()
}
