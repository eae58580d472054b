//! A node's verdict, worked out again from the files and the state. No command runs.

use super::definition::{Node, SKIPPED};
use super::hooks::{self, Occasion};
use super::run::Run;
use super::verdict::{Status, Verdict};

pub fn recheck(run: &Run, node: &Node) -> Verdict {
    let (graph, state) = (&run.graph, &run.state);
    let visit = state.visit(&node.id);
    let is_behind = graph.position(&node.id) < graph.position(&state.current_node);
    let was_left = is_behind && visit.exited_at.0.is_some();
    // An edge may lead past a node, as an empty brainstorm leads past its approval.
    let is_off_path = is_behind && visit.attempts == 0 && !visit.forced;
    let skipped = match state.skips.get(&node.id) {
        Some(skip) if state.is_skipped(node) => {
            Some(format!("skipped by {} ({})", skip.by, skip.via))
        }
        _ if state.is_skipped(node) => Some("not chosen".to_owned()),
        _ if is_off_path && is_bypassed(run, node) => Some("the loop went another way".to_owned()),
        _ => None,
    };
    match skipped {
        Some(why) => {
            Verdict { outcome: Some(SKIPPED.into()), ..Verdict::saying(Status::Skip, why) }
        }
        None => {
            let passed = Some(visit.outcome.as_str()).filter(|_| was_left && !visit.forced);
            hooks::judge(run, node, Occasion::Check { passed })
        }
    }
}

/// Whether the loop took an edge from a node before this one to a node after it.
fn is_bypassed(run: &Run, node: &Node) -> bool {
    let here = run.graph.position(&node.id);
    run.graph.nodes.iter().take(here.unwrap_or(0)).any(|earlier| {
        let next = run.graph.successor(&earlier.id, &run.state.visit(&earlier.id).outcome);
        next.is_some_and(|next| run.graph.position(&next.id) > here)
    })
}
