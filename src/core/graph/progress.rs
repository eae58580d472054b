//! The `graph` section of the portable record, from which a loop is drawn without a checkout.

use serde::Serialize;
use serde_json::Value;

use super::definition::{GateKind, Node};
use super::run::Run;
use super::state::Parked;
use crate::model::text;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Progress {
    #[serde(rename = "loop")]
    graph: String,
    current_node: String,
    parked: Option<Parked>,
    answer: Option<GateKind>,
    nodes: Vec<NodeProgress>,
}

#[derive(Serialize)]
struct NodeProgress {
    node: String,
    status: Stage,
    human: bool,
}

#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
enum Stage {
    Done,
    Skipped,
    Current,
    Ahead,
}

/// For an item without loops: only those that were cleaned up leave their progress behind.
pub fn was_cleaned_up(section: Option<&Value>) -> bool {
    section.is_some_and(|section| section.get("currentNode").is_some())
}

impl Progress {
    pub fn of(run: &Run) -> Self {
        let (graph, state) = (&run.graph, &run.state);
        let status = |node: &Node| {
            let visit = state.visit(&node.id);
            let is_behind = graph.position(&node.id) < graph.position(&state.current_node);
            let was_done = visit.attempts > 0 && (visit.exited_at.0.is_some() || node.terminal);
            if node.id == state.current_node {
                Stage::Current
            } else if is_behind && was_done {
                Stage::Done
            } else if is_behind || state.is_skipped(node) {
                Stage::Skipped
            } else {
                Stage::Ahead
            }
        };
        let is_on_a_path = |node: &&Node| {
            node.id == graph.start || graph.edges.iter().any(|edge| edge.to == node.id)
        };
        let nodes = graph.nodes.iter().filter(is_on_a_path).map(|node| NodeProgress {
            node: node.id.clone(),
            status: status(node),
            human: node.gate().is_some(),
        });
        Self {
            graph: graph.name.clone(),
            current_node: state.current_node.clone(),
            parked: (state.parked.clone()).map(|parked| Parked {
                reason: text::one_line(&parked.reason.to_string(), 200).into(),
                ..parked
            }),
            answer: run.gate(),
            nodes: nodes.collect(),
        }
    }
}
