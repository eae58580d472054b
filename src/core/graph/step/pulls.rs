//! An item's pull requests come and go.

use std::path::Path;

use super::plan::Step;
use crate::core::graph::definition::{Node, PULL_REQUEST_LOOP};
use crate::core::graph::loops::{Loops, PullLoop};
use crate::core::graph::moves;
use crate::core::graph::state::{Force, LinkedPull, PullState, State};
use crate::model::{Event, ItemRef, Result};

impl Step<'_> {
    /// Lists a pull request in its item's state. One that has an agent of its own gets a loop of its
    /// own, if the item is at a node that waits for such loops: an earlier one holds only specs, and
    /// a later one is judged at the item's own gate. `own_checkout` must be canonical.
    pub fn pull_linked(
        &mut self,
        loops: &mut Loops,
        pull: &ItemRef,
        has_agent: bool,
        own_checkout: Option<&Path>,
    ) -> Result<()> {
        if pull == self.item {
            return Ok(());
        }
        self.list(loops, pull, PullState::Open);
        if has_agent
            && !loops.has_loop_for(pull)
            && self.own_run(loops)?.current().is_some_and(Node::awaits_pulls)
        {
            loops.pulls.push(PullLoop {
                pull: pull.clone(),
                folder: loops.pull_folder(self.item, pull),
                state: State::new(&loops.state.work_item, PULL_REQUEST_LOOP),
            });
        }
        let Some(inner) = loops.pulls.iter_mut().find(|it| it.pull == *pull) else {
            return Ok(());
        };
        // The first assignment starts that agent, and only then does it have a checkout.
        if let Some(own) = own_checkout {
            inner.folder = inner.folder.within(own);
        }
        let mut run = loops.run(self.env, self.item, Some(pull))?;
        run.settle();
        self.keep(loops, run)
    }

    /// A merge completes the pull request's loop. Closing it unmerged drops that loop.
    pub fn pull_closed(&mut self, loops: &mut Loops, pull: &ItemRef, merged: bool) -> Result<()> {
        loops.approvals.retain(|approval| approval.pull_request != *pull);
        if pull == self.item {
            return Ok(());
        }
        self.list(loops, pull, if merged { PullState::Merged } else { PullState::Closed });
        if !loops.has_loop_for(pull) {
            return Ok(());
        }
        let mut run = loops.run(self.env, self.item, Some(pull))?;
        if run.is_finished() {
            return Ok(());
        }
        if !merged {
            loops.pulls.retain(|it| it.pull != *pull);
            return self.release_waiting_agent(loops);
        }
        let graph = run.graph.clone();
        if let Some(end) = graph.nodes.iter().find(|node| node.terminal) {
            let reason = "the pull request was merged".to_owned();
            let audit = Force { reason, actor: "the-loop".into(), ..Force::default() };
            moves::force(&graph, &mut run.state, end, audit, self.env.now);
            run.note(Event::info("graph.completed").with("node", &end.id));
        }
        self.keep(loops, run)
    }

    pub(super) fn list(&self, loops: &mut Loops, pull: &ItemRef, state: PullState) {
        let state_dir = loops.pull_folder(self.item, pull).relative().display().to_string();
        let linked = &mut loops.state.pull_requests;
        match linked.iter_mut().find(|linked| linked.pull == *pull) {
            Some(known) => known.state = state,
            None => linked.push(LinkedPull {
                pull: pull.clone(),
                repository: pull.repo.to_string(),
                number: pull.number,
                url: pull.pull_url(),
                state_dir,
                state,
                linked_at: self.env.now.into(),
                linked_by: "the-loop".into(),
            }),
        }
    }
}
