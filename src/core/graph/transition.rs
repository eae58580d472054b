//! Moves an opened loop, and plans what each move causes.

use super::definition::CLEANUP;
use super::effect::Effect;
use super::moves::{self, Move};
use super::run::Run;
use super::state::Reason;
use super::verdict::{Status, Verdict};
use super::{hooks, wording};
use crate::model::{Event, text};

impl Run<'_> {
    /// For those who only look: puts the loop where [`Self::settle`] will, and causes nothing.
    pub fn previewed(mut self) -> Self {
        let since = self.state.visit(&self.state.current_node).entered_at.0.unwrap_or_default();
        let has_moved = !moves::settle(&self.graph, &mut self.state, since).is_empty();
        if let Some(gate) = self.gate().filter(|_| has_moved) {
            let reason = Reason::waiting(&wording::waiting_for(self.env.config, gate));
            moves::park(&mut self.state, reason, since);
        }
        self
    }

    /// Begins the loop, or moves on from a node that the graph no longer has.
    pub fn settle(&mut self) {
        if !self.state.has_begun() {
            self.note(Event::info("graph.started"));
        }
        let moves = moves::settle(&self.graph, &mut self.state, self.env.now);
        self.react(moves);
    }

    /// Takes one step on the verdict of the current node's exit chain. `effects` are due if it is left.
    pub fn apply(&mut self, verdict: &Verdict, effects: Vec<Effect>) -> Status {
        let (status, moves) = moves::step(&self.graph, &mut self.state, verdict, self.env.now);
        if status == Status::Pass {
            self.effects.extend(effects);
        }
        self.react(moves);
        status
    }

    pub fn react(&mut self, moves: Vec<Move>) {
        for moved in moves {
            match moved {
                Move::Entered { node } => self.enter(&node),
                Move::Left { node, outcome } => {
                    let event =
                        Event::info("graph.advanced").with("node", node).with("outcome", outcome);
                    self.note(event.with("to", &self.state.current_node));
                }
                Move::Skipped { node } => {
                    self.note(Event::info("graph.node_skipped").with("node", node))
                }
                Move::Parked { node, reason } => {
                    self.note(
                        Event::info("graph.parked").with("node", node).with("reason", reason),
                    );
                }
                Move::Blocked { node, reason } => {
                    self.note(
                        Event::info("graph.blocked").with("node", node).with("reason", reason),
                    );
                }
                Move::NoEdge { node, outcome } => {
                    self.note(
                        Event::warning("graph.no_edge").with("node", node).with("outcome", outcome),
                    );
                }
                Move::Escalated { node, reason } => {
                    self.ask_person(wording::escalation(self, &reason));
                    let reason = text::one_line(&reason, 600);
                    self.notify("conflict-escalated", format!("Stuck at {node}: {reason}"));
                    self.note(
                        Event::warning("graph.escalated").with("node", node).with("reason", reason),
                    );
                }
            }
        }
    }

    fn enter(&mut self, id: &str) {
        let graph = self.graph.clone();
        let Some(node) = graph.node(id) else { return };
        if let Some(gate) = node.gate() {
            let reason = wording::waiting_for(self.env.config, gate);
            moves::park(&mut self.state, Reason::waiting(&reason), self.env.now);
            self.note(Event::info("graph.parked").with("node", id).with("reason", reason));
        }
        hooks::enter(self, node);
        if node.terminal && id != CLEANUP {
            self.note(Event::info("graph.completed").with("node", id));
        }
    }
}
