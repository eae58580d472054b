//! Finds a graph by its name: one of the five that ship, or one that the config declares.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use serde::Deserialize;
use serde_json::Value;

use super::graph::{Edge, Graph, Node};
use super::validate;
use crate::config::{Config, GraphFile, text, yaml};
use crate::model::{Error, Result};

pub const WORK_ITEM_LOOP: &str = "pdlc-work-item-loop";
pub const PULL_REQUEST_LOOP: &str = "pdlc-pr-loop";

/// Each shipped loop's name, the control word that starts it, and its text.
const SHIPPED: [(&str, &str, &str); 5] = [
    (WORK_ITEM_LOOP, "start", include_str!("../loops/work-item.yaml")),
    (PULL_REQUEST_LOOP, "", include_str!("../loops/pull-request.yaml")),
    ("pdlc-contribution-loop", "contribute", include_str!("../loops/contribution.yaml")),
    ("pdlc-adhoc-loop", "do", include_str!("../loops/ad-hoc.yaml")),
    ("pdlc-review-loop", "review", include_str!("../loops/review.yaml")),
];

pub fn named(config: &Config, name: &str) -> Result<Arc<Graph>> {
    if let Some(graph) = shipped(name) {
        return Ok(graph);
    }
    match config.graphs.iter().find(|own| own.name == name) {
        Some(own) => load(own).map(Arc::new),
        None => Err(Error::config(format!(
            "there is no graph {name:?}; declare it under `graphs`, or use one of {}",
            loop_names(config).join(", ")
        ))),
    }
}

pub fn shipped(name: &str) -> Option<Arc<Graph>> {
    static PARSED: [OnceLock<Arc<Graph>>; 5] = [const { OnceLock::new() }; 5];
    let index = SHIPPED.iter().position(|(known, ..)| *known == name)?;
    let parsed = PARSED[index].get_or_init(|| {
        let graph = parse(Path::new(name), SHIPPED[index].2);
        Arc::new(graph.expect("a test validates each shipped loop"))
    });
    Some(parsed.clone())
}

pub fn loop_names(config: &Config) -> Vec<&str> {
    let own = config.graphs.iter().map(|graph| graph.name.as_str());
    SHIPPED.iter().map(|(name, ..)| *name).chain(own).collect()
}

/// The graph that a control word starts. An operator may point a built-in word at their own.
pub fn loop_for_word<'a>(config: &'a Config, word: &str) -> &'a str {
    if let Some(command) = config.routing.control.commands.get(word) {
        return &command.graph;
    }
    let shipped = SHIPPED.iter().find(|(_, starts, _)| *starts == word);
    shipped.filter(|_| !word.is_empty()).map_or(WORK_ITEM_LOOP, |(name, ..)| name)
}

/// What to type to start a graph.
pub fn words_for(config: &Config, name: &str) -> Vec<String> {
    let control = &config.routing.control;
    let starts = |word: &str| SHIPPED.iter().any(|(_, starts, _)| *starts == word);
    let built_in = (control.keywords.phrases())
        .filter(|(word, _)| starts(word) && !control.commands.contains_key(*word))
        .map(|(word, phrase)| (word, phrase.to_owned()));
    let own = control.commands.iter().map(|(word, command)| {
        let usual = || format!("the-loop {word}");
        (word.as_str(), command.keyword.clone().unwrap_or_else(usual))
    });
    (built_in.chain(own))
        .filter(|(word, _)| loop_for_word(config, word) == name)
        .map(|(_, phrase)| phrase)
        .collect()
}

fn load(own: &GraphFile) -> Result<Graph> {
    let fault = |why: String| Error::config(format!("{}: {why}", own.path.display()));
    let bytes = text::read(&own.path).map_err(|error| fault(error.to_string()))?;
    let absent = || fault(format!("no such file; correct the path of the graph {}", own.name));
    let text = text::decode(&bytes.ok_or_else(absent)?)
        .map_err(|why| fault(format!("{}; {}", why.message, why.fix)))?;
    let graph = parse(&own.path, &text)?;
    Ok(Graph {
        name: own.name.clone(),
        guest: own.guest || graph.guest,
        file: Some(own.path.clone()),
        ..graph
    })
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Written {
    version: Option<u32>,
    #[serde(default)]
    name: String,
    #[serde(default)]
    description: String,
    start: Option<String>,
    #[serde(default)]
    guest: bool,
    /// Read one by one, so that an error can name its node.
    nodes: Vec<Value>,
    #[serde(default)]
    edges: Vec<Edge>,
    #[serde(default)]
    skip_sets: BTreeMap<String, Vec<String>>,
    #[serde(default)]
    former_nodes: BTreeMap<String, String>,
}

fn parse(file: &Path, text: &str) -> Result<Graph> {
    let fault = |why: String| Error::config(format!("{}: {why}", file.display()));
    let tree = yaml::parse(file, text).map_err(|problem| Error::config(problem.to_string()))?;
    let written: Written = serde_path_to_error::deserialize(tree.to_json())
        .map_err(|error| fault(error.to_string()))?;
    if let Some(version) = written.version.filter(|version| *version != 1) {
        return Err(fault(format!("version {version} is unknown; write `version: 1`")));
    }
    let nodes = written.nodes.iter().enumerate().map(read_node);
    let nodes: Vec<Node> = nodes.collect::<Result<_, _>>().map_err(fault)?;
    let first = nodes.first().ok_or_else(|| fault("it has no nodes".into()))?;
    let graph = Graph {
        name: written.name,
        description: written.description,
        start: written.start.unwrap_or_else(|| first.id.clone()),
        nodes,
        edges: written.edges,
        skip_sets: written.skip_sets,
        former_nodes: written.former_nodes,
        guest: written.guest,
        file: None,
    };
    let faults = validate::faults(&graph);
    if faults.is_empty() { Ok(graph) } else { Err(fault(faults.join("; "))) }
}

fn read_node((index, written): (usize, &Value)) -> Result<Node, String> {
    serde_path_to_error::deserialize(written).map_err(|error| match written["id"].as_str() {
        Some(id) => format!("node `{id}`: {error}"),
        None => format!("node {}: {error}", index + 1),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_shipped_loops_are_valid_and_each_agent_node_has_an_assignment() {
        for (name, _, text) in SHIPPED {
            let graph = parse(Path::new(name), text).unwrap();
            assert_eq!(graph.name, name);
            for node in graph.nodes.iter().filter(|node| !node.terminal) {
                assert!(!node.assignment.is_empty(), "{name}: {}", node.id);
            }
        }
    }

    #[test]
    fn a_fault_names_its_node() {
        let end = "{id: end, terminal: true}";
        let on = "edges: [{from: a, to: end}]";
        for (node, rest, expected) in [
            ("{id: a}, {id: a}", on, "node `a`: its id is used twice"),
            ("{id: a, exit: [nope]}", on, "node `a`: exit: hook \"nope\": unknown variant"),
            (
                "{id: a, exit: [{hook: command}]}",
                on,
                "node `a`: exit: hook \"command\": missing field `run`",
            ),
            ("{id: a, skipable: true}", on, "node `a`: skipable: unknown field"),
            ("{id: a, required: true, skippable: true}", on, "node `a`: it is required"),
            ("{id: a, skippable: true}", on, "node `a`: it may be skipped"),
            ("{id: a, produces: [../x.md]}", on, "node `a`: `../x.md` leads out"),
            ("{id: a, actor: human}", on, "node `a`: a human node needs"),
            ("{id: a, exit: [classify-goal]}", on, "node `a`: only a human node"),
            (
                "{id: a, actor: human, exit: [classify-feedback]}",
                on,
                "node `a`: it needs an edge on `approved`",
            ),
            ("{id: a, entry: [verify-tests]}", on, "node `a`: an exit hook is listed"),
            ("{id: a}", "", "node `a`: no edge leaves it"),
            ("{id: a}", "edges: [{from: a, to: b}]", "names `b`, which is no node"),
            (
                "{id: a}",
                "edges: [{from: a, to: end}]\nskipSets: {s: [a]}",
                "skip set `s`: `a` is not",
            ),
            (
                "{id: a, skippable: true}",
                "edges: [{from: a, to: a, on: skipped}]",
                "node `a`: its `skipped` edge must lead ahead",
            ),
            ("{actor: agent}", on, "node 1: missing field `id`"),
        ] {
            let text = format!("nodes: [{node}, {end}]\n{rest}");
            let error = parse(Path::new("g.yaml"), &text).unwrap_err().message;
            assert!(error.starts_with("g.yaml: ") && error.contains(expected), "{text}\n{error}");
        }
    }
}
