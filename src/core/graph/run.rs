//! One loop of one work item, opened: its state, and what its steps have caused so far.

use std::path::PathBuf;
use std::sync::Arc;

use super::answer::GateKind;
use super::definition::{self, Actor, Graph, Node};
use super::effect::Effect;
use super::folder::Folder;
use super::state::State;
use super::step::{self, Move, Status, Verdict};
use super::{hooks, wording};
use crate::config::Config;
use crate::model::{Error, Event, ItemRef, Notice, Outgoing, Result, Time, text};

pub struct Run {
    pub config: Arc<Config>,
    pub graph: Arc<Graph>,
    pub state: State,
    /// Where its artifacts are.
    pub folder: Folder,
    /// A pull request's state file is in its item's checkout, not beside its artifacts.
    pub state_path: PathBuf,
    /// `None` for a state file that belongs to no item of this instance. Nobody is told of its steps.
    pub owner: Option<Owner>,
    /// The pull requests whose own loops are unfinished.
    pub unfinished_pulls: Vec<String>,
    pub effects: Vec<Effect>,
    pub events: Vec<Event>,
}

#[derive(Clone, Debug)]
pub struct Owner {
    pub item: ItemRef,
    /// Set for a pull request's own loop.
    pub pull: Option<ItemRef>,
}

impl Owner {
    pub fn item(item: &ItemRef) -> Self {
        Self { item: item.clone(), pull: None }
    }

    /// Where its comments go, and whose agent gets its assignments.
    pub fn ticket(&self) -> &ItemRef {
        self.pull.as_ref().unwrap_or(&self.item)
    }
}

impl Run {
    /// A state that names no loop is of the `usual` one.
    pub fn open(
        config: Arc<Config>,
        mut state: State,
        usual: &str,
        folder: Folder,
    ) -> Result<Self> {
        if state.graph.is_empty() {
            usual.clone_into(&mut state.graph);
        }
        Ok(Self {
            graph: definition::named(&config, &state.graph)?,
            state_path: folder.state_path(),
            config,
            state,
            folder,
            owner: None,
            unfinished_pulls: Vec::new(),
            effects: Vec::new(),
            events: Vec::new(),
        })
    }

    pub fn current(&self) -> Option<&Node> {
        self.graph.node(&self.state.current_node)
    }

    pub fn node(&self) -> Result<&Node> {
        self.current().ok_or_else(|| {
            Error::refused(format!(
                "{} is at {}, which {} does not have; move it with `the-loop graph force`",
                self.state.work_item,
                text::code_span(&self.state.current_node, 60),
                self.graph.name
            ))
        })
    }

    pub fn gate(&self) -> Option<GateKind> {
        self.current()?.gate()
    }

    /// Whether it waits at a gate that comes before any agent's work.
    pub fn is_at_opening_gate(&self) -> bool {
        let was_assigned =
            |node: &Node| node.actor == Actor::Agent && self.state.visit(&node.id).attempts > 0;
        self.gate().is_some() && !self.graph.nodes.iter().any(was_assigned)
    }

    pub fn is_finished(&self) -> bool {
        self.current().is_some_and(|node| node.terminal)
    }

    /// Whether the agent has claimed a node that waits for pull requests.
    pub fn awaits_pulls(&self) -> bool {
        let is_waiting = self.state.parked.is_some() && self.state.escalation().is_none();
        is_waiting && self.gate().is_none() && self.current().is_some_and(Node::awaits_pulls)
    }

    /// Whether it is at a code node whose hooks have not run yet.
    pub fn is_due(&self) -> bool {
        let is_code = |node: &Node| node.actor == Actor::Code && !node.terminal;
        self.current().is_some_and(is_code) && self.state.parked.is_none()
    }

    /// Begins the loop, or moves on from a node that the graph no longer has.
    pub fn settle(&mut self) {
        if !self.state.has_begun() {
            self.note(Event::info("graph.started"));
        }
        let moves = step::settle(&self.graph, &mut self.state, Time::now());
        self.react(moves);
    }

    /// Takes one step on the verdict of the current node's exit chain.
    pub fn apply(&mut self, (verdict, effects): (Verdict, Vec<Effect>)) -> Status {
        let (status, moves) = step::step(&self.graph, &mut self.state, &verdict, Time::now());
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
                    self.comment(wording::escalation(self, &reason));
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
            let reason = wording::waiting_for(&self.config, gate);
            step::park(&mut self.state, &reason, Time::now());
            self.note(Event::info("graph.parked").with("node", id).with("reason", reason));
        }
        hooks::enter(self, node);
        if node.terminal && id != definition::CLEANUP {
            self.note(Event::info("graph.completed").with("node", id));
        }
    }

    /// Emitted once the step is committed.
    pub fn note(&mut self, event: Event) {
        let event = match &self.owner {
            Some(owner) => event.item(&owner.item).with("pull_request", &owner.pull),
            None => event.item(&self.state.work_item),
        };
        self.events.push(event.with("loop", &self.graph.name));
    }

    pub fn comment(&mut self, body: String) {
        let item = self.owner.as_ref().map(|owner| owner.ticket().clone());
        self.effects.extend(item.map(|item| Effect::Post(Outgoing::Comment { item, body })));
    }

    pub fn tell(&mut self, text: String) {
        let to = self.owner.as_ref().map(|owner| owner.ticket().clone());
        self.effects.extend(to.map(|to| Effect::Tell { to, text }));
    }

    pub fn notify(&mut self, event_type: &str, text: String) {
        let Some(owner) = &self.owner else { return };
        let mut notice = Notice::new(event_type, &owner.item, text);
        notice.url = owner.ticket().url();
        let detail = &mut notice.detail;
        detail.insert("node".into(), self.state.current_node.clone().into());
        if let Some((gate, parked)) = self.gate().zip(self.state.parked.as_ref()) {
            detail.insert("answer".into(), serde_json::json!(gate));
            detail.insert("opened".into(), serde_json::json!(parked.since.0));
            if gate == GateKind::Selection {
                detail.insert("command".into(), "execute".into());
            }
        }
        self.effects.push(Effect::Post(Outgoing::Notice(notice)));
    }
}
