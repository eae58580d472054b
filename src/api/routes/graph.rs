//! The process graph. These name a checkout by its path, so a manager passes them on only when told where.

use crate::api::operation::{Operation, get, post};
use crate::graph;

pub fn operations() -> Vec<Operation> {
    vec![
        get("/graph", "graph_show", "Show the nodes and edges of a loop.")
            .answers(|app, request| graph::show(app, &request))
            .tool(),
        post("/graph/check", "check_work_item", "Say where a work item stands. A checkout that is gone is a 200 with `repoResolved: false`.")
            .answers(|app, request| graph::check(app, &request))
            .read_only()
            .tool(),
        post("/graph/complete", "graph_complete", "Claim that the current node is done.")
            .answers(|app, request| graph::complete(app, &request))
            .tool(),
        post("/graph/advance", "graph_advance", "Check the current node, and move on if it passes.")
            .answers(|app, request| graph::advance(app, &request))
            .tool(),
        post("/graph/force", "graph_force", "Move a work item to a node, with a reason for the record.")
            .answers(|app, request| graph::force(app, &request)),
        post("/graph/skip", "graph_skip", "Skip nodes, with a reason for the record.")
            .answers(|app, request| graph::skip(app, &request)),
        post("/graph/repos", "graph_repos", "Declare the repositories that a work item spans.")
            .answers(|app, request| graph::repos(app, &request)),
    ]
}
