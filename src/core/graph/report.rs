//! `check`: every node's verdict, worked out again. It writes nothing and runs no command.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::address::{Address, request};
use super::definition::{Node, SKIPPED};
use super::folder::Checkout;
use super::hooks::{self, Occasion};
use super::run::Run;
use super::state::Parked;
use super::step::{Status, Verdict};
use super::wording;
use crate::core::engine::Engine;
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
    let home = address.home(engine, checkout)?;
    let mut run = home.read(engine)?;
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
    run.settle();
    report.nodes = run.graph.nodes.iter().map(|node| row(&run, node)).collect();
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

fn row(run: &Run, node: &Node) -> NodeReport {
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
    let verdict = match skipped {
        Some(why) => {
            Verdict { outcome: Some(SKIPPED.into()), ..Verdict::saying(Status::Skip, why) }
        }
        None => {
            let passed = Some(visit.outcome.as_str()).filter(|_| was_left && !visit.forced);
            hooks::judge(run, node, Occasion::Check { passed }).0
        }
    };
    NodeReport::new(run, &node.id, verdict.status, verdict)
}

/// Whether the loop took an edge from a node before this one to a node after it.
fn is_bypassed(run: &Run, node: &Node) -> bool {
    let here = run.graph.position(&node.id);
    run.graph.nodes.iter().take(here.unwrap_or(0)).any(|earlier| {
        let next = run.graph.successor(&earlier.id, &run.state.visit(&earlier.id).outcome);
        next.is_some_and(|next| run.graph.position(&next.id) > here)
    })
}

fn archived(engine: &Engine, item: &ItemRef) -> Result<Option<Archived>> {
    Ok(engine.items().get(item)?.ended.map(|ended| Archived {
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
    let home = request.address(engine)?.home(engine, &Checkout::require(&request.repo)?)?;
    let mut run = home.read(engine)?;
    if !run.state.has_begun() {
        return Err(Error::not_found(format!("{} has not been started", run.state.work_item)));
    }
    run.settle();
    Ok(wording::next(&run, run.node()?))
}
