//! What makes a well-formed graph unusable.

use std::path::{Component, Path};

use super::gate::GateKind;
use super::graph::{Actor, Graph, Node, PASS, SKIPPED};
use super::hook::Hook;
use crate::config::LONGEST_HOOK_SECONDS;

/// Safe as one path component, a label or a word in a shell command.
pub fn is_plain_name(name: &str) -> bool {
    name.len() <= 100
        && name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
}

pub fn faults(graph: &Graph) -> Vec<String> {
    let mut faults = Vec::new();
    for (index, node) in graph.nodes.iter().enumerate() {
        let found = [shape_faults(graph, node, index), hook_faults(graph, node)].concat();
        faults.extend(found.iter().map(|why| format!("node `{}`: {why}", node.id)));
    }
    let ends = graph.edges.iter().flat_map(|edge| {
        let place = format!("the edge from `{}` to `{}`", edge.from, edge.to);
        [(place.clone(), &edge.from), (place, &edge.to)]
    });
    let former = (graph.former_nodes.values()).map(|id| ("`formerNodes`".to_owned(), id));
    for (place, id) in ends.chain(former).chain([("`start`".to_owned(), &graph.start)]) {
        if graph.node(id).is_none() {
            faults.push(format!("{place} names `{id}`, which is no node"));
        }
    }
    for (name, ids) in &graph.skip_sets {
        let fits = |id: &&String| graph.node(id).is_some_and(|node| node.skippable && !node.opt_in);
        for id in ids.iter().filter(|id| !fits(id)) {
            faults.push(format!("skip set `{name}`: `{id}` is not a skippable node, or is opt-in"));
        }
    }
    faults
}

fn shape_faults(graph: &Graph, node: &Node, index: usize) -> Vec<String> {
    let may_be_skipped = node.skippable || node.opt_in || node.requires_handoff;
    let after_skip = graph.successor(&node.id, SKIPPED);
    let after_pass = graph.successor(&node.id, PASS);
    let passes_ahead = after_pass.is_some_and(|next| graph.position(&next.id) > Some(index));
    let mut outcomes: Vec<&str> = (graph.edges.iter())
        .filter_map(|edge| (edge.from == node.id).then_some(edge.on.as_str()))
        .collect();
    outcomes.sort_unstable();
    broken([
        (!is_plain_name(&node.id), "its id may hold only letters, digits, `.`, `_` and `-`"),
        (graph.position(&node.id) != Some(index), "its id is used twice"),
        (
            !node.phase.is_empty() && !is_plain_name(&node.phase),
            "its phase may hold only letters, digits, `.`, `_` and `-`",
        ),
        (node.required && may_be_skipped, "it is required, so it can't be skippable or opt-in"),
        (
            may_be_skipped && after_skip.is_none(),
            "it may be skipped, so it needs an edge on `skipped`",
        ),
        (
            after_skip.is_some_and(|next| graph.position(&next.id) <= Some(index)),
            "its `skipped` edge must lead ahead",
        ),
        (node.runs_once && node.required, "it is required, so it can't have `runsOnce`"),
        (
            node.runs_once && (node.actor == Actor::Human || !passes_ahead),
            "`runsOnce` is not for a gate, and needs an edge on `pass` that leads ahead",
        ),
        (!node.terminal && outcomes.is_empty(), "no edge leaves it; add one, or make it terminal"),
        (outcomes.windows(2).any(|pair| pair[0] == pair[1]), "two edges leave it on one outcome"),
    ])
}

fn hook_faults(graph: &Graph, node: &Node) -> Vec<String> {
    let hooks = || node.entry.iter().chain(&node.exit);
    let answers = node.exit.iter().filter_map(Hook::gate).count();
    let is_human = node.actor == Actor::Human && !node.terminal;
    let fits_entry = |hook: &Hook| hook.is_entry_only() || matches!(hook, Hook::Command(_));
    let mut timeouts = hooks().filter_map(Hook::timeout_seconds);
    let mut faults = broken([
        (is_human && answers != 1, "a human node needs exactly one `classify-…` hook under `exit`"),
        (!is_human && answers > 0, "only a human node can have a `classify-…` hook"),
        (
            node.approves_merge && node.gate() != Some(GateKind::Approval),
            "`approvesMerge` needs the hook `classify-feedback`",
        ),
        (!node.entry.iter().all(fits_entry), "an exit hook is listed under `entry`"),
        (node.exit.iter().any(Hook::is_entry_only), "an entry hook is listed under `exit`"),
        (
            timeouts.any(|seconds| !(1..=LONGEST_HOOK_SECONDS).contains(&seconds)),
            "`timeoutSeconds` must be between a second and a day",
        ),
    ]);
    let needed = node.gate().filter(|_| is_human).map_or(&[][..], GateKind::outcomes);
    for outcome in needed.iter().filter(|on| graph.successor(&node.id, on).is_none()) {
        faults.push(format!("it needs an edge on `{outcome}`"));
    }
    let files = node.produces.iter().chain(hooks().flat_map(Hook::files));
    for file in files.flat_map(|file| file.split('|')) {
        let is_name = |part| matches!(part, Component::Normal(_));
        if file.is_empty() || !Path::new(file).components().all(is_name) {
            faults.push(format!("`{file}` leads out of the spec folder"));
        }
    }
    for hook in &node.exit {
        if let Hook::ValidateArtifacts(rules) = hook
            && let Some(id) = &rules.only_when_skipped
            && graph.node(id).is_none()
        {
            faults.push(format!("`onlyWhenSkipped` names `{id}`, which is no node"));
        }
    }
    faults
}

fn broken<const N: usize>(rules: [(bool, &str); N]) -> Vec<String> {
    let broken = rules.into_iter().filter(|(broken, _)| *broken);
    broken.map(|(_, why)| why.to_owned()).collect()
}
