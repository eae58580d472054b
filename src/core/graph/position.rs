//! Where an item stands, for those who only ask. Nothing here writes.

use schemars::JsonSchema;
use serde::Serialize;

use super::answer::GateKind;
use super::answer::selection::SESSIONS_PER_PR;
use super::definition::{self, Node};
use super::record::Record;
use super::run::Run;
use super::state::Parked;
use super::wording;
use crate::config::SessionPerPr;
use crate::core::engine::Engine;
use crate::model::{ErrorKind, ItemRef, Result, Time, text};
use crate::store::records::ItemRecord;

/// An open human gate.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Gate {
    pub node: String,
    pub since: Time,
    /// What to type.
    pub answer: String,
    pub kind: GateKind,
    /// Set when the gate is a pull request's own, which is best answered there.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pull_request: Option<ItemRef>,
}

/// What was chosen for an item at phase selection, as far as the config still offers it.
#[derive(Clone, Debug, Default)]
pub struct Choices {
    pub harness: Option<String>,
    pub model: Option<String>,
    pub effort: Option<String>,
    pub session_per_pr: Option<SessionPerPr>,
}

/// The item's own loop first. A loop at a former node is shown where it will go on.
fn runs(engine: &Engine, item: &ItemRef) -> Result<Vec<Run>> {
    let record = Record::read(engine, item)?;
    let mut runs = record.map(|record| record.runs(engine)).transpose()?.unwrap_or_default();
    runs.iter_mut().for_each(Run::settle);
    Ok(runs)
}

/// A graph that doesn't load is an observation. It must not stop a listing or a close.
fn loadable_runs(engine: &Engine, item: &ItemRef) -> Result<Vec<Run>> {
    match runs(engine, item) {
        Err(error) if error.kind == ErrorKind::Config => Ok(Vec::new()),
        runs => runs,
    }
}

pub fn waiting(engine: &Engine, item: &ItemRef) -> Result<Option<Gate>> {
    Ok(loadable_runs(engine, item)?.iter().find_map(|run| {
        let (kind, node) = (run.gate()?, run.state.current_node.clone());
        Some(Gate {
            since: run.state.visit(&node).entered_at.0.unwrap_or_default(),
            answer: wording::how_to_answer(&run.config, kind),
            pull_request: run.owner.as_ref()?.pull.clone(),
            node,
            kind,
        })
    }))
}

/// Whether an opening gate is unanswered, so that an agent would have nothing to do.
pub fn holds_spawn(engine: &Engine, item: &ItemRef) -> Result<bool> {
    Ok(runs(engine, item)?.first().is_some_and(Run::is_at_opening_gate))
}

/// Whether the loop has ended, and its agent may be wrapping up.
pub fn on_last_node(engine: &Engine, item: &ItemRef) -> Result<bool> {
    let is_wrapping_up =
        |run: &Run| run.is_finished() && run.state.current_node != definition::CLEANUP;
    Ok(loadable_runs(engine, item)?.first().is_some_and(is_wrapping_up))
}

/// Whether the loop reached its end, even if it has been cleaned up since.
pub fn is_complete(engine: &Engine, item: &ItemRef) -> Result<bool> {
    Ok(loadable_runs(engine, item)?.first().is_some_and(|run| {
        let mut ends =
            run.graph.nodes.iter().filter(|node| node.terminal && node.id != definition::CLEANUP);
        ends.any(|node| run.state.visit(&node.id).attempts > 0)
    }))
}

pub fn choices(engine: &Engine, item: &ItemRef) -> Result<Choices> {
    let Some(Record { state, .. }) = Record::read(engine, item)? else {
        return Ok(Choices::default());
    };
    let config = engine.config();
    Ok(Choices {
        harness: config.harness(&state.harness).map(|harness| harness.name.clone()),
        model: config
            .models
            .iter()
            .map(|model| model.name.clone())
            .find(|name| *name == state.model),
        effort: config.effort.iter().map(ToString::to_string).find(|name| *name == state.effort),
        session_per_pr: SESSIONS_PER_PR
            .into_iter()
            .find(|it| it.to_string() == state.session_per_pr),
    })
}

/// For the first prompt of the agent that works for `session`, which is `item` or one of its pull requests.
pub fn context(engine: &Engine, item: &ItemRef, session: &ItemRef) -> Result<Option<String>> {
    let is_theirs = |run: &Run| run.owner.as_ref().is_some_and(|owner| owner.ticket() == session);
    Ok(runs(engine, item)?.into_iter().find(is_theirs).map(|run| {
        format!(
            "This work follows {} and is at {}. Each step comes to you as an assignment: do that \
             and no more. Only a person can pass a gate. `{}` prints the current assignment again.",
            run.graph.name,
            run.state.current_node,
            wording::verb(&run, "assignment"),
        )
    }))
}

/// The `graph` section of the portable record, from which a rail is drawn without a checkout.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Rail {
    #[serde(rename = "loop")]
    graph: String,
    current_node: String,
    parked: Option<Parked>,
    answer: Option<GateKind>,
    nodes: Vec<Stop>,
}

#[derive(Serialize)]
struct Stop {
    node: String,
    status: &'static str,
    human: bool,
}

impl Rail {
    pub const SECTION: &str = "graph";

    /// Only a loop that was cleaned up leaves a rail and no record.
    pub fn was_cleaned_up(portable: &ItemRecord) -> bool {
        let section = portable.sections.get(Self::SECTION);
        section.is_some_and(|section| section.get("currentNode").is_some())
    }

    pub fn of(run: &Run) -> Self {
        let (graph, state) = (&run.graph, &run.state);
        let status = |node: &Node| {
            let visit = state.visit(&node.id);
            let is_behind = graph.position(&node.id) < graph.position(&state.current_node);
            let was_done = visit.attempts > 0 && (visit.exited_at.0.is_some() || node.terminal);
            if node.id == state.current_node {
                "current"
            } else if is_behind && was_done {
                "done"
            } else if is_behind || state.is_skipped(node) {
                "skipped"
            } else {
                "ahead"
            }
        };
        let is_on_a_path = |node: &&Node| {
            node.id == graph.start || graph.edges.iter().any(|edge| edge.to == node.id)
        };
        let stops = graph.nodes.iter().filter(is_on_a_path).map(|node| Stop {
            node: node.id.clone(),
            status: status(node),
            human: node.gate().is_some(),
        });
        Self {
            graph: graph.name.clone(),
            current_node: state.current_node.clone(),
            parked: (state.parked.clone())
                .map(|parked| Parked { reason: text::one_line(&parked.reason, 200), ..parked }),
            answer: run.gate(),
            nodes: stops.collect(),
        }
    }
}
