//! What entering a node causes.

use super::invocation::{self, When};
use crate::core::graph::definition::{Actor, Hook, Node};
use crate::core::graph::effect::{CheckoutEffect, Effect};
use crate::core::graph::run::Run;
use crate::core::graph::state::State;
use crate::core::graph::{artifact, wording};
use crate::model::{Event, Outgoing, digest, text};

const LABEL_PREFIX: &str = "loop:";
/// With its quotation marks, this still fits in a comment.
const LONGEST_PUBLISHED: usize = 20_000;

/// An agent is always given its assignment and a person is always asked, whatever the node
/// lists: a loop that forgot either would wait for ever in silence.
pub fn enter(run: &mut Run, node: &Node) {
    set_label(run, node);
    let mut is_assigned =
        node.actor == Actor::Agent && (!node.terminal || !node.assignment.is_empty());
    for hook in &node.entry {
        match hook {
            Hook::DeliverAssignment {} => is_assigned |= node.actor == Actor::Agent,
            Hook::PublishArtifact { artifacts } => {
                artifacts.iter().for_each(|names| publish(run, names))
            }
            Hook::Notify { event } => run.notify(event, wording::notice(run, node)),
            Hook::Command(command) => {
                let invocation = invocation::of_hook(run, node, command, When::Entry);
                run.effects.push(Effect::Checkout(CheckoutEffect::Invoke(invocation)));
            }
            _ => {}
        }
    }
    if let Some(gate) = node.gate() {
        run.state.visit_mut(&node.id).shown = subjects_digest(run, node);
        run.ask_person(wording::request(run, node, gate));
    } else if is_assigned {
        run.tell(wording::assignment(run, node));
    }
}

/// Empty for a gate that is about no file. One that can't be read counts as its error.
pub fn subjects_digest(run: &Run, node: &Node) -> String {
    let read = |names: &String| format!("{:?}", run.read_any(names).map_err(|error| error.message));
    let contents: String = node.subjects().map(read).collect();
    if contents.is_empty() { contents } else { digest(&contents) }
}

fn set_label(run: &mut Run, node: &Node) {
    let own_loop = run.owner.as_ref().filter(|owner| owner.pull.is_none());
    let Some(owner) = own_loop.filter(|_| !node.phase.is_empty()) else {
        return;
    };
    run.effects.push(Effect::Post(Outgoing::Labels {
        item: owner.item.clone(),
        add: vec![format!("{LABEL_PREFIX}{}", node.phase)],
        replacing: Some(LABEL_PREFIX.into()),
    }));
    run.notify("phase.started", format!("Now in {}.", node.phase));
}

/// Shows an artifact on the ticket, so that whoever is asked about it can read it.
fn publish(run: &mut Run, names: &str) {
    if run.state.surface == State::ON_PULL_REQUEST && !run.graph.guest {
        return;
    }
    let found = run.read_any(names).unwrap_or_else(|error| {
        run.note(Event::warning("graph.hook_degraded").because(&error));
        Vec::new()
    });
    for (name, contents) in found {
        let body = artifact::body(&contents);
        let shown = text::shorten(body, LONGEST_PUBLISHED);
        let cut = if shown == body { "" } else { "\n\nThe rest is in the checkout." };
        run.comment(format!("**`{}`**\n\n{}{cut}", run.folder.shown(name), text::quote(&shown)));
    }
}
