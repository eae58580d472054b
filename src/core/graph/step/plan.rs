//! One step of an item, and all that it has caused so far.

use crate::config::Config;
use crate::core::graph::change::{Change, Changed};
use crate::core::graph::choices::Choices;
use crate::core::graph::definition::CLEANUP;
use crate::core::graph::effect::Effect;
use crate::core::graph::inputs::{Env, Inputs};
use crate::core::graph::loops::Loops;
use crate::core::graph::run::Run;
use crate::core::graph::{moves, wording};
use crate::model::{ErrorKind, Event, ItemRef, Result, Time};

/// After an error, the step and the loops that it was given are to be dropped. While the graph is
/// turned off, its caller asks it nothing but [`Self::check_word`].
pub struct Step<'a> {
    pub effects: Vec<Effect>,
    pub events: Vec<Event>,
    /// What a new loop's checklist comes with ticked.
    pub suggested: Choices,
    pub(super) env: Env<'a>,
    pub(super) item: &'a ItemRef,
}

impl<'a> Step<'a> {
    pub fn new(config: &'a Config, inputs: &'a dyn Inputs, item: &'a ItemRef, now: Time) -> Self {
        let (env, suggested) = (Env { config, inputs, now }, Choices::default());
        Self { effects: Vec::new(), events: Vec::new(), suggested, env, item }
    }

    /// Changes the item's own loop or, with `pull`, that pull request's.
    pub fn change(
        &mut self,
        loops: &mut Loops,
        pull: Option<&ItemRef>,
        change: &Change,
    ) -> Result<Changed> {
        let mut run = loops.run(self.env, self.item, pull)?;
        let changed = run.change(change)?;
        self.keep(loops, run).map(|()| changed)
    }

    /// Ends the item's loop, and withdraws every approval.
    pub fn cleanup(&mut self, loops: &mut Loops) -> Result<()> {
        loops.approvals.clear();
        let mut run = match self.own_run(loops) {
            // A graph that can no longer be loaded must not make its item impossible to clean up.
            Err(error) if error.kind == ErrorKind::Config => {
                self.note(Event::warning("graph.hook_degraded").because(&error));
                return Ok(());
            }
            run => run?,
        };
        let graph = run.graph.clone();
        if let Some(node) = graph.node(CLEANUP).filter(|_| run.state.current_node != CLEANUP) {
            let moved = moves::enter(&mut run.state, node, self.env.now);
            run.react(vec![moved]);
        }
        run.note(Event::info("graph.cleaned"));
        self.keep(loops, run)
    }

    pub(super) fn own_run(&self, loops: &Loops) -> Result<Run<'a>> {
        loops.run(self.env, self.item, None)
    }

    pub(super) fn note(&mut self, event: Event) {
        self.events.push(event.item(self.item));
    }

    /// Takes back a run with all that it caused. The item's agent is told when the last pull
    /// request that it waits for is through.
    pub(super) fn keep(&mut self, loops: &mut Loops, run: Run) -> Result<()> {
        let inner = loops.pulls.iter_mut().find(|it| Some(&it.pull) == run.pull());
        let is_finished_pull = inner.is_some() && run.is_finished();
        let state = inner.map_or(&mut loops.state, |inner| &mut inner.state);
        let is_changed = *state != run.state || !run.effects.is_empty();
        *state = run.state;
        self.effects.extend(run.effects);
        self.events.extend(run.events);
        if is_finished_pull && is_changed {
            self.release_waiting_agent(loops)?;
        }
        Ok(())
    }

    /// Tells an agent whose claim waited for pull requests to make it again.
    pub(super) fn release_waiting_agent(&mut self, loops: &mut Loops) -> Result<()> {
        let mut run = self.own_run(loops)?;
        if run.awaits_pulls() && run.unfinished_pulls.is_empty() {
            run.state.parked = None;
            let claim = wording::verb(&run, "complete");
            let node = &run.state.current_node;
            run.tell(format!(
                "No pull request's loop is open any more. Run: {claim} --node {node}"
            ));
        }
        self.keep(loops, run)
    }
}
