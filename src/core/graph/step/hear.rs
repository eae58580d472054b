//! What a person's words do to a loop. They can answer an open gate, and never move any other node.

use super::gate;
use super::plan::Step;
use super::statement::Statement;
use crate::core::graph::loops::Loops;
use crate::core::graph::run::Run;
use crate::model::{Activity, ItemRef, Result};

impl<'a> Step<'a> {
    /// Tries an activity as the answer to an open gate. Returns a line to deliver with it.
    pub fn hear(&mut self, loops: &mut Loops, activity: &Activity) -> Result<Option<String>> {
        let ticket = activity.target.item().unwrap_or(self.item);
        let said = Statement::of(self.env.config, self.item, activity);
        let Some(said) = said.filter(|_| !loops.has_closed(ticket)) else {
            return Ok(None);
        };
        let mut run = self.addressed(loops, ticket)?;
        run.settle();
        self.weigh_for_merge(loops, &run, &said)?;
        let line = gate::try_answer(&mut run, &said)?;
        self.keep(loops, run).map(|()| line)
    }

    /// A pull request's own loop hears what is said on it, even once it has finished. It also hears
    /// what is said on the item, while its gate is the only one that is open.
    fn addressed(&self, loops: &Loops, ticket: &ItemRef) -> Result<Run<'a>> {
        if ticket != self.item {
            return loops.run_for(self.env, self.item, ticket);
        }
        let mut at_gates = loops.runs(self.env, self.item)?;
        at_gates.retain(|run| run.gate().is_some());
        <[Run; 1]>::try_from(at_gates).map_or_else(|_| self.own_run(loops), |[only]| Ok(only))
    }
}
