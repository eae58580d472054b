//! The graphs themselves, for reading.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::address::given;
use crate::config::Config;
use crate::core::graph::Checkout;
use crate::core::graph::definition::{
    self, Actor, Edge, Node, PASS, PULL_REQUEST_LOOP, SKIPPED, WORK_ITEM_LOOP,
};
use crate::model::{Error, Result};

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ShowRequest {
    /// The absolute path of a checkout on the server.
    pub repo: PathBuf,
    /// A graph's name. Unset: the work-item loop, or with `pr` the pull-request loop.
    #[serde(rename = "loop")]
    pub graph: Option<String>,
    pub pr: Option<u64>,
    pub pr_repo: Option<String>,
    pub spec_dir: Option<String>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "Graph")]
pub struct Shown {
    pub version: u32,
    pub name: String,
    pub start: String,
    pub spec_root: String,
    pub nodes: Vec<Node>,
    pub edges: Vec<Edge>,
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Loop {
    pub name: String,
    /// What to type to start it.
    pub keywords: Vec<String>,
    pub description: String,
    pub guest: bool,
    /// The file of an operator's own graph.
    pub path: Option<PathBuf>,
    /// Why it can't be used.
    pub error: Option<String>,
}

pub fn show(config: &Config, request: &ShowRequest) -> Result<Shown> {
    let spec_root = given(&request.spec_dir).unwrap_or(&config.routing.graph.spec_dir);
    Checkout::require(&request.repo)?.specs(spec_root)?;
    if request.pr.is_none() && given(&request.pr_repo).is_some() {
        return Err(Error::invalid("name the pull request by its number, with `pr`"));
    }
    let usual = if request.pr.is_some() { PULL_REQUEST_LOOP } else { WORK_ITEM_LOOP };
    let graph = definition::named(config, given(&request.graph).unwrap_or(usual))
        .map_err(|error| Error::invalid(error.message))?;
    Ok(Shown {
        version: 1,
        name: graph.name.clone(),
        start: graph.start.clone(),
        spec_root: spec_root.to_owned(),
        nodes: graph.nodes.clone(),
        edges: graph.edges.clone(),
    })
}

/// Every graph that ships, is declared or is named by a control word, each loaded and validated.
pub fn loops(config: &Config) -> Vec<Loop> {
    let describe = |name: &str| {
        let graph = definition::named(config, name);
        Loop {
            name: name.to_owned(),
            keywords: definition::words_for(config, name),
            description: graph.as_ref().map(|graph| graph.description.clone()).unwrap_or_default(),
            guest: graph.as_ref().is_ok_and(|graph| graph.guest),
            path: config.graphs.iter().find(|own| own.name == name).map(|own| own.path.clone()),
            error: graph.err().map(|error| error.message),
        }
    };
    let mut names = definition::loop_names(config);
    for command in config.routing.control.commands.values() {
        if !names.contains(&command.graph.as_str()) {
            names.push(&command.graph);
        }
    }
    names.into_iter().map(describe).collect()
}

impl Shown {
    /// A flowchart in which gates are hexagons. Skipping a node is drawn only where it leads
    /// somewhere else than doing it.
    pub fn mermaid(&self) -> String {
        let index = |id: &str| self.nodes.iter().position(|node| node.id == id).unwrap_or(0);
        let mut lines = vec!["flowchart TD".to_owned()];
        for (number, node) in self.nodes.iter().enumerate() {
            let (open, close) = match node.actor {
                _ if node.terminal => ("([", "])"),
                Actor::Human => ("{{", "}}"),
                Actor::Code => ("[[", "]]"),
                Actor::Agent => ("[", "]"),
            };
            if node.id == self.start || self.edges.iter().any(|edge| edge.to == node.id) {
                lines.push(format!("    n{number}{open}\"{}\"{close}", node.id));
            }
        }
        for edge in &self.edges {
            let is_beside = |other: &Edge| {
                other.on != SKIPPED && (&other.from, &other.to) == (&edge.from, &edge.to)
            };
            let arrow = match edge.on.as_str() {
                PASS => "-->".to_owned(),
                SKIPPED if self.edges.iter().any(is_beside) => continue,
                SKIPPED => "-.->|skipped|".to_owned(),
                outcome => format!("-->|\"{}\"|", outcome.replace('"', "#quot;")),
            };
            lines.push(format!("    n{} {arrow} n{}", index(&edge.from), index(&edge.to)));
        }
        lines.join("\n")
    }
}
