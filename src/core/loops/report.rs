//! `check`: every node's verdict, worked out again. It writes nothing and runs no command.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::address::{Address, request};
use super::stored;
use crate::core::engine::Engine;
use crate::core::graph::definition::Node;
use crate::core::graph::{Checkout, Disk, Parked, Run, Status, Verdict, recheck, wording};
use crate::model::{Error, ItemRef, Result, Time};

request! {
    pub struct CheckRequest {
        /// Report the first unmet node as the current one, whatever the state says.
        #[serde(default)]
        pub recompute: bool,
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "GraphReport")]
pub struct Report {
    pub work_item: String,
    pub current_node: String,
    /// Whether every node up to and including the current one is met.
    pub ok: bool,
    pub parked: Option<Parked>,
    pub nodes: Vec<NodeReport>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub state_path: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub state_found: Option<bool>,
    /// The stored position.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pointer: Option<String>,
    /// Present, and false, only when `repo` is not a directory. The position is then unknown.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub repo_resolved: Option<bool>,
    /// How the item ended, when that is all that is left of it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub archived: Option<Archived>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct NodeReport {
    pub node: String,
    pub status: Status,
    pub outcome: String,
    pub messages: Vec<String>,
    pub forced: bool,
    pub attempts: u32,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Archived {
    #[serde(rename = "ref")]
    pub item: ItemRef,
    pub outcome: String,
    pub detail: String,
    pub state: String,
    pub reason: String,
    pub at: Time,
    pub actor: Option<String>,
}

impl Report {
    /// The nodes up to and including the current one.
    pub fn reached(&self) -> &[NodeReport] {
        let current = self.nodes.iter().position(|row| row.node == self.current_node);
        &self.nodes[..current.map_or(self.nodes.len(), |index| index + 1)]
    }
}

impl NodeReport {
    pub(super) fn new(run: &Run, node: &str, status: Status, verdict: Verdict) -> Self {
        let visit = run.state.visit(node);
        Self {
            node: node.to_owned(),
            status,
            outcome: verdict.label().to_owned(),
            messages: verdict.messages,
            forced: visit.forced,
            attempts: visit.attempts,
        }
    }
}

/// A checkout that is gone is an ordinary answer here, because this is polled.
pub fn check(engine: &Engine, request: &CheckRequest) -> Result<Report> {
    let address = request.address(engine)?;
    let unresolved = Report {
        work_item: address.id.as_str().to_owned(),
        repo_resolved: Some(false),
        ..Report::default()
    };
    let Some(checkout) = Checkout::resolve(&request.repo)? else {
        return Ok(unresolved);
    };
    let report = report_on(engine, &address, &checkout, request.recompute);
    // It may have gone while it was being read.
    if checkout.path().is_dir() { report } else { Ok(unresolved) }
}

fn report_on(
    engine: &Engine,
    address: &Address,
    checkout: &Checkout,
    recompute: bool,
) -> Result<Report> {
    let config = engine.config();
    let disk = Disk(&config);
    let run = address.locate(engine, checkout)?.read(engine, &disk)?;
    let pointer = run.state.current_node.clone();
    let mut report = Report {
        work_item: address.id.as_str().to_owned(),
        state_path: Some(run.state_path.display().to_string()),
        state_found: Some(run.state.has_begun()),
        pointer: Some(pointer),
        ..Report::default()
    };
    if let Some(item) = address.item.as_ref().filter(|_| !run.state.has_begun())
        && let Some(archived) = archived(engine, item)?
    {
        return Ok(Report {
            ok: archived.outcome == "completed",
            archived: Some(archived),
            ..report
        });
    }
    let has_begun = run.state.has_begun();
    let run = run.previewed();
    let row = |node: &Node| {
        let verdict = recheck(&run, node);
        NodeReport::new(&run, &node.id, verdict.status, verdict)
    };
    report.nodes = run.graph.nodes.iter().map(row).collect();
    let first_unmet = report.nodes.iter().find(|row| !row.status.is_met());
    let end = run.graph.nodes.iter().find(|node| node.terminal);
    report.current_node = match (recompute, first_unmet, end) {
        (true, Some(unmet), _) => unmet.node.clone(),
        (true, None, Some(end)) => end.id.clone(),
        _ => run.state.current_node.clone(),
    };
    report.ok = run.current().is_some() && report.reached().iter().all(|row| row.status.is_met());
    report.parked = run.state.parked.filter(|_| has_begun);
    Ok(report)
}

fn archived(engine: &Engine, item: &ItemRef) -> Result<Option<Archived>> {
    Ok(stored::ended(engine, item)?.map(|ended| Archived {
        item: item.clone(),
        detail: format!("ended {} ({}); no state file is left", ended.at, ended.reason),
        outcome: ended.outcome,
        state: ended.state,
        reason: ended.reason,
        at: ended.at,
        actor: ended.actor,
    }))
}

/// The current node's assignment, or what its gate waits for.
pub fn assignment(engine: &Engine, request: &CheckRequest) -> Result<String> {
    let location = request.address(engine)?.locate(engine, &Checkout::require(&request.repo)?)?;
    let config = engine.config();
    let disk = Disk(&config);
    let run = location.read(engine, &disk)?;
    if !run.state.has_begun() {
        return Err(Error::not_found(format!("{} has not been started", run.state.work_item)));
    }
    let run = run.previewed();
    Ok(wording::next(&run, run.node()?))
}
