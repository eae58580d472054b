//! How a loop moves. Each function takes a graph, a state and the time, and touches nothing else.

use super::definition::gate::CHANGES_REQUESTED;
use super::definition::{Actor, Graph, Node, PASS, SKIPPED};
use super::state::{Declaration, Force, Parked, Reason, State, Visit};
use super::verdict::{Status, Verdict};
use crate::model::Time;

/// Something that a step did, for its caller to announce and act on.
#[derive(Clone, Debug, PartialEq)]
pub enum Move {
    Left { node: String, outcome: String },
    Skipped { node: String },
    Entered { node: String },
    Parked { node: String, reason: String },
    Blocked { node: String, reason: String },
    Escalated { node: String, reason: String },
    NoEdge { node: String, outcome: String },
}

/// Applies the verdict of the current node's exit chain.
pub fn step(graph: &Graph, state: &mut State, verdict: &Verdict, now: Time) -> (Status, Vec<Move>) {
    let Some(node) = graph.node(&state.current_node) else {
        return (Status::Refused, Vec::new());
    };
    let (id, reason) = (node.id.clone(), verdict.reason());
    match verdict.status {
        Status::Pass | Status::Skip => leave(graph, state, node, verdict.label(), now),
        Status::Wait => {
            let is_news = park(state, Reason::waiting(&reason), now);
            let moves = is_news.then_some(Move::Parked { node: id, reason });
            (Status::Wait, moves.into_iter().collect())
        }
        _ => {
            let visit = state.visit_mut(&id);
            // Nobody would try a code node again.
            let is_stuck = visit.last_block == reason
                || visit.attempts >= node.max_attempts
                || node.actor == Actor::Code;
            visit.last_block.clone_from(&reason);
            if is_stuck {
                return escalate(state, reason, now);
            }
            state.parked.take_if(|parked| !parked.is_escalated());
            (Status::Block, vec![Move::Blocked { node: id, reason }])
        }
    }
}

fn leave(
    graph: &Graph,
    state: &mut State,
    node: &Node,
    outcome: &str,
    now: Time,
) -> (Status, Vec<Move>) {
    let (id, outcome) = (node.id.clone(), outcome.to_owned());
    let next = graph.successor(&id, &outcome);
    if next.is_none() && !node.terminal {
        let (status, mut moves) = escalate(state, format!("no edge leaves it on `{outcome}`"), now);
        moves.push(Move::NoEdge { node: id, outcome });
        return (status, moves);
    }
    let visit = state.visit_mut(&id);
    visit.outcome.clone_from(&outcome);
    visit.exited_at = now.into();
    visit.last_block.clear();
    state.parked = None;
    let mut moves = Vec::new();
    if let Some(next) = next {
        moves.push(Move::Left { node: id, outcome });
        moves.extend(arrive(graph, state, next, now));
    }
    (Status::Pass, moves)
}

/// Whether its earlier pass holds for the changes that a gate after it has requested.
pub fn still_holds(graph: &Graph, state: &State, node: &Node) -> bool {
    let mut later = graph.nodes.iter().skip_while(|other| other.id != node.id);
    node.runs_once
        && state.visit(&node.id).outcome == PASS
        && later.any(|gate| state.visit(&gate.id).outcome == CHANGES_REQUESTED)
}

/// Enters `node`, or the first one after it that is neither skipped nor still holds.
pub fn arrive<'a>(graph: &'a Graph, state: &mut State, mut node: &'a Node, now: Time) -> Vec<Move> {
    let mut moves = Vec::new();
    // This ends because in a valid graph both kinds of edge lead ahead.
    loop {
        let along = |outcome, applies: bool| graph.successor(&node.id, outcome).filter(|_| applies);
        let next = if let Some(next) = along(SKIPPED, state.is_skipped(node)) {
            let visit = state.visit_mut(&node.id);
            visit.outcome = SKIPPED.to_owned();
            (visit.entered_at, visit.exited_at) = (now.into(), now.into());
            next
        } else if let Some(next) = along(PASS, still_holds(graph, state, node)) {
            next
        } else {
            break;
        };
        moves.push(Move::Skipped { node: node.id.clone() });
        node = next;
    }
    moves.push(enter(state, node, now));
    moves
}

pub fn enter(state: &mut State, node: &Node, now: Time) -> Move {
    let visit = state.visit_mut(&node.id);
    *visit = Visit {
        attempts: visit.attempts.saturating_add(1),
        entered_at: now.into(),
        ..Default::default()
    };
    state.current_node.clone_from(&node.id);
    state.parked = None;
    if !node.phase.is_empty() {
        state.phase.clone_from(&node.phase);
    }
    Move::Entered { node: node.id.clone() }
}

/// Begins a loop that hasn't, and moves on from a node that the graph no longer has.
pub fn settle(graph: &Graph, state: &mut State, now: Time) -> Vec<Move> {
    let next = match state.has_begun() {
        false => Some(&graph.start),
        true if graph.node(&state.current_node).is_some() => None,
        true => graph.former_nodes.get(&state.current_node),
    };
    let next = next.and_then(|id| graph.node(id));
    next.map_or_else(Vec::new, |node| arrive(graph, state, node, now))
}

/// Puts the loop at `to`, whatever stands between. Returns what was left unmet on the way.
pub fn force(
    graph: &Graph,
    state: &mut State,
    to: &Node,
    mut audit: Force,
    now: Time,
) -> (Force, Move) {
    let from = graph.position(&state.current_node).unwrap_or(0);
    let target = graph.position(&to.id).unwrap_or(0);
    for node in graph.nodes.get(from..target).unwrap_or_default() {
        if !state.is_skipped(node) && !node.terminal {
            state.visit_mut(&node.id).forced = true;
            if node.gate().is_some() {
                audit.warnings.push(format!("nobody answered the gate {}", node.id));
            } else if node.required {
                audit.warnings.push(format!("{} is required and was not done", node.id));
            }
        }
    }
    (audit.from, audit.to, audit.at) = (state.current_node.clone(), to.id.clone(), now.into());
    state.forced.push(audit.clone());
    (audit, enter(state, to, now))
}

/// Why a node can't be skipped from where the loop stands, if it can't.
pub fn unskippable(graph: &Graph, state: &State, node: &Node) -> Option<String> {
    if !node.is_selectable() {
        return Some(format!("{} cannot be skipped", node.id));
    }
    let is_ahead = graph.position(&node.id) > graph.position(&state.current_node);
    (!is_ahead).then(|| format!("{} is not ahead of {}", node.id, state.current_node))
}

/// Skips each gate ahead whose files would all come from skipped nodes, and returns their ids.
pub fn skip_empty_gates(
    graph: &Graph,
    state: &mut State,
    declaration: &Declaration,
) -> Vec<String> {
    let is_unwritten = |file: &String| {
        let mut producers =
            graph.nodes.iter().filter(|node| node.produces.contains(file)).peekable();
        producers.peek().is_some() && producers.all(|node| state.is_skipped(node))
    };
    let is_empty = |gate: &&Node| {
        let is_open = gate.gate().is_some()
            && !state.is_skipped(gate)
            && unskippable(graph, state, gate).is_none();
        is_open
            && !gate.approves_merge
            && gate.subjects().next().is_some()
            && gate.subjects().all(is_unwritten)
    };
    let ids: Vec<String> =
        graph.nodes.iter().filter(is_empty).map(|gate| gate.id.clone()).collect();
    let reason = "nothing is written for it to approve".to_owned();
    let skip = |id: &String| {
        (
            id.clone(),
            Declaration { token: id.clone(), reason: reason.clone(), ..declaration.clone() },
        )
    };
    state.skips.extend(ids.iter().map(skip));
    ids
}

/// Returns whether the loop wasn't waiting for this already.
pub fn park(state: &mut State, reason: Reason, now: Time) -> bool {
    let is_news = (state.parked.as_ref()).is_none_or(|parked| parked.reason != reason);
    if is_news {
        state.parked = Some(Parked { node: state.current_node.clone(), reason, since: now.into() });
    }
    is_news
}

/// A person is told once each time that a node is entered.
pub fn escalate(state: &mut State, reason: String, now: Time) -> (Status, Vec<Move>) {
    let node = state.current_node.clone();
    let was_told = state.escalation().is_some();
    park(state, Reason::Escalated(reason.clone()), now);
    let moved = match was_told {
        true => Move::Blocked { node, reason },
        false => Move::Escalated { node, reason },
    };
    (Status::Escalated, vec![moved])
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::core::graph::definition::gate::REWORK;
    use crate::core::graph::definition::{WORK_ITEM_LOOP, shipped};

    fn at(node: &str) -> (Arc<Graph>, State) {
        let graph = shipped(WORK_ITEM_LOOP).unwrap();
        let mut state = State::new("issue-7", WORK_ITEM_LOOP);
        enter(&mut state, graph.node(node).unwrap(), Time::default());
        (graph, state)
    }

    fn apply(graph: &Graph, state: &mut State, verdict: Verdict) -> (Status, Vec<Move>) {
        step(graph, state, &verdict, Time::default())
    }

    #[test]
    fn a_pass_hops_over_skipped_and_unchosen_nodes_and_keeps_the_phase() {
        let (graph, mut state) = at("design");
        state.skips.insert("test-planning".into(), Declaration::default());
        let (status, moves) = apply(&graph, &mut state, Verdict::pass());
        assert_eq!((status, moves.len()), (Status::Pass, 4));
        assert_eq!((&*state.current_node, &*state.phase), ("design-approval", "design"));
        assert_eq!(state.visit("design-critic-review").outcome, SKIPPED);
    }

    #[test]
    fn a_change_request_goes_back_and_counts_the_attempt() {
        let (graph, mut state) = at("requirements-definition");
        apply(&graph, &mut state, Verdict::pass());
        apply(&graph, &mut state, Verdict::outcome("changes-requested"));
        assert_eq!(state.current_node, "requirements-definition");
        assert_eq!(state.visit("requirements-definition").attempts, 2);
    }

    #[test]
    fn requested_changes_leave_the_reviews_passed_and_a_rework_repeats_them() {
        let (graph, mut state) = at("implementation");
        let mut nodes_until_the_gate = |answer: Option<&str>| {
            answer.map(|answer| apply(&graph, &mut state, Verdict::outcome(answer)));
            let mut nodes = Vec::new();
            while state.current_node != "human-approval" {
                nodes.push(state.current_node.clone());
                apply(&graph, &mut state, Verdict::pass());
            }
            assert_eq!(state.visit("security-review").outcome, PASS);
            nodes
        };
        let (all, few) =
            (nodes_until_the_gate(None), ["implementation", "verification", "reviewer-briefing"]);
        assert_eq!(all.len(), 8);
        assert_eq!(nodes_until_the_gate(Some(CHANGES_REQUESTED)), few);
        assert_eq!(nodes_until_the_gate(Some(REWORK)), all);
        assert_eq!(nodes_until_the_gate(Some(CHANGES_REQUESTED)), few);
    }

    #[test]
    fn the_same_block_twice_escalates_and_tells_a_person_once() {
        let (graph, mut state) = at("design");
        let mut block = |why| apply(&graph, &mut state, Verdict::saying(Status::Block, why));
        assert_eq!(block("a").0, Status::Block);
        assert_eq!(block("b").0, Status::Block);
        assert!(matches!(block("b").1[..], [Move::Escalated { .. }]));
        assert!(matches!(block("b").1[..], [Move::Blocked { .. }]));
        apply(&graph, &mut state, Verdict::pass());
        assert_eq!(state.parked, None);
    }

    #[test]
    fn an_outcome_without_an_edge_escalates_and_stays() {
        let (graph, mut state) = at("design");
        let (status, _) = apply(&graph, &mut state, Verdict::outcome("sideways"));
        assert_eq!((status, &*state.current_node), (Status::Escalated, "design"));
    }

    #[test]
    fn each_former_node_moves_on_to_the_next_that_we_have() {
        for (former, next) in [
            ("import-handoff", "brainstorming"),
            ("spec-explainer", "tasks-breakdown"),
            ("spec-quiz", "tasks-breakdown"),
            ("code-explainer", "evidence"),
            ("code-quiz", "human-approval"),
        ] {
            let (graph, mut state) = at("design");
            state.current_node = former.into();
            settle(&graph, &mut state, Time::default());
            assert_eq!(state.current_node, next);
        }
    }
}
