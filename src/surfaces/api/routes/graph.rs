//! The process graph. These name a checkout by its path, so a manager passes them on only when told where.
//! In a cluster they go to the item's owner, which takes the item's own checkout.

use crate::core::loops;
use crate::surfaces::api::operation::{Across, Operation, get, post};

pub fn operations() -> Vec<Operation> {
    let show = get("/graph", "graph_show", "Show the nodes and edges of a loop.")
        .answers(|engine, request| loops::show(&engine.config(), &request))
        .tool();
    let of_one = [
        post("/graph/check", "check_work_item", "Say where a work item stands. A checkout that is gone is a 200 with `repoResolved: false`.")
            .answers(|engine, request| loops::check(engine, &request))
            .read_only()
            .tool(),
        post("/graph/complete", "graph_complete", "Claim that the current node is done.")
            .acts(|engine, caller, request| loops::complete(engine, caller, &request))
            .tool(),
        post("/graph/advance", "graph_advance", "Check the current node, and move on if it passes.")
            .acts(|engine, caller, request| loops::advance(engine, caller, &request))
            .tool(),
        post("/graph/force", "graph_force", "Move a work item to a node, with a reason for the record.")
            .acts(|engine, caller, request| loops::force(engine, caller, &request)),
        post("/graph/skip", "graph_skip", "Skip nodes, with a reason for the record.")
            .acts(|engine, caller, request| loops::skip(engine, caller, &request)),
        post("/graph/repos", "graph_repos", "Declare the repositories that a work item spans.")
            .acts(|engine, caller, request| loops::repos(engine, caller, &request)),
    ];
    [show].into_iter().chain(of_one.map(|it| it.across(Across::Loop))).collect()
}
