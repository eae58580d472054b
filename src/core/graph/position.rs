//! Where an item stands, for those who only ask.

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use super::answer::selection::SESSIONS_PER_PR;
use super::choices::Choices;
use super::definition::{CLEANUP, GateKind, Node};
use super::inputs::{Env, Inputs};
use super::loops::Loops;
use super::progress::Progress;
use super::run::Run;
use super::wording;
use crate::config::Config;
use crate::model::{Context, ErrorKind, ItemRef, Result, Time};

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
    /// Why the last answer was not taken.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub refused: Option<String>,
}

/// While the graph is turned off, it answers as for an item without loops.
pub struct Position<'a> {
    loops: &'a Loops,
    env: Env<'a>,
    item: &'a ItemRef,
}

impl Loops {
    pub fn read<'a>(
        &'a self,
        config: &'a Config,
        inputs: &'a dyn Inputs,
        item: &'a ItemRef,
    ) -> Position<'a> {
        // Nothing moves, so no time is recorded.
        Position { loops: self, env: Env { config, inputs, now: Time::default() }, item }
    }
}

impl<'a> Position<'a> {
    pub fn gate(&self) -> Result<Option<Gate>> {
        Ok(self.loadable_runs()?.iter().find_map(|run| {
            let (kind, node) = (run.gate()?, run.state.current_node.clone());
            let visit = run.state.visit(&node);
            Some(Gate {
                since: visit.entered_at.0.unwrap_or_default(),
                refused: Some(visit.refused).filter(|why| !why.is_empty()),
                answer: wording::how_to_answer(self.env.config, kind),
                pull_request: run.pull().cloned(),
                node,
                kind,
            })
        }))
    }

    /// Whether an opening gate is unanswered, so that an agent would have nothing to do.
    pub fn holds_spawn(&self) -> Result<bool> {
        Ok(self.runs()?.first().is_some_and(Run::is_at_opening_gate))
    }

    /// Whether the loop has ended, and its agent may be wrapping up.
    pub fn on_last_node(&self) -> Result<bool> {
        let is_wrapping_up = |run: &Run| run.is_finished() && run.state.current_node != CLEANUP;
        Ok(self.loadable_runs()?.first().is_some_and(is_wrapping_up))
    }

    /// Whether the loop reached its end, even if it has been cleaned up since.
    pub fn is_complete(&self) -> Result<bool> {
        let is_end = |node: &&Node| node.terminal && node.id != CLEANUP;
        Ok(self.loadable_runs()?.first().is_some_and(|run| {
            run.graph.nodes.iter().filter(is_end).any(|end| run.state.visit(&end.id).attempts > 0)
        }))
    }

    /// Whether the item's own loop is at a code node whose hooks have yet to run.
    pub fn is_due(&self) -> Result<bool> {
        Ok(self.loadable_runs()?.first().is_some_and(Run::is_due))
    }

    /// The ticket whose loop has a phase to be completed: the item, or a pull request that it awaits.
    pub fn unfinished(&self) -> Result<Option<ItemRef>> {
        let runs = self.loadable_runs()?;
        let mut runs = runs.iter().skip(runs.first().is_some_and(Run::awaits_pulls).into());
        let is_open = |run: &&Run| !run.is_finished();
        Ok(runs.find(is_open).and_then(Run::ticket).cloned())
    }

    /// Whether the item's loop or a pull request's needs a person.
    pub fn is_escalated(&self) -> bool {
        let mut states = self.loops.pulls.iter().map(|it| &it.state).chain([&self.loops.state]);
        self.env.is_on() && states.any(|state| state.escalation().is_some())
    }

    pub fn choices(&self) -> Choices {
        if !self.env.is_on() {
            return Choices::default();
        }
        let (config, state) = (self.env.config, &self.loops.state);
        let mut models = config.models.iter().map(|model| model.name.clone());
        let mut efforts = config.effort.iter().map(ToString::to_string);
        Choices {
            harness: config.harness(&state.harness).map(|harness| harness.name.clone()),
            model: models.find(|name| *name == state.model),
            effort: efforts.find(|name| *name == state.effort),
            session_per_pr: SESSIONS_PER_PR
                .into_iter()
                .find(|it| it.to_string() == state.session_per_pr),
        }
    }

    /// For the first prompt of the agent that works for `session`: the item, or one of its pull requests.
    pub fn context(&self, session: &ItemRef) -> Result<Option<String>> {
        Ok(self.runs()?.iter().find(|run| run.ticket() == Some(session)).map(wording::context))
    }

    /// The `graph` section of the portable record. It is there whether the graph is on or off.
    pub fn progress(&self) -> Result<Value> {
        let run = self.loops.run(self.env, self.item, None)?.previewed();
        serde_json::to_value(Progress::of(&run)).context(|| "describe the loop's progress")
    }

    /// The item's own loop first. A loop at a former node is shown where it will go on.
    fn runs(&self) -> Result<Vec<Run<'a>>> {
        if !self.env.is_on() {
            return Ok(Vec::new());
        }
        Ok(self.loops.runs(self.env, self.item)?.into_iter().map(Run::previewed).collect())
    }

    /// A graph that doesn't load is an observation. It must not stop a listing or a close.
    fn loadable_runs(&self) -> Result<Vec<Run<'a>>> {
        match self.runs() {
            Err(error) if error.kind == ErrorKind::Config => Ok(Vec::new()),
            runs => runs,
        }
    }
}
