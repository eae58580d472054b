//! Where an item's loops stand. The state files in the checkout, which the agent can write, are
//! copies of this.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::approval::Approval;
use super::definition::{PULL_REQUEST_LOOP, WORK_ITEM_LOOP};
use super::folder::{Folder, SpecId};
use super::inputs::{Env, Inputs};
use super::run::{Owner, Run};
use super::state::State;
use crate::config::ConfinedFolders;
use crate::model::{Error, ItemRef, Result};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Loops {
    pub folder: Folder,
    /// The item's own loop.
    pub state: State,
    pub pulls: Vec<PullLoop>,
    #[serde(default)]
    pub approvals: Vec<Approval>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PullLoop {
    pub pull: ItemRef,
    /// In the checkout of the pull request's own agent.
    pub folder: Folder,
    pub state: State,
}

impl Loops {
    pub(super) fn new(folder: Folder, state: State) -> Self {
        Self { folder, state, pulls: Vec::new(), approvals: Vec::new() }
    }

    /// Goes on from `state`, which was found in `folder`, and from the state files of `pulls` below
    /// it. No approval comes with them.
    pub(super) fn of_state_files(
        inputs: &dyn Inputs,
        item: &ItemRef,
        folder: Folder,
        mut state: State,
        pulls: &[(ItemRef, PathBuf)],
    ) -> Result<Self> {
        SpecId::of(item).as_str().clone_into(&mut state.work_item);
        // Whoever wrote the file must not be able to put words in a person's mouth.
        state.decisions.values_mut().for_each(|decision| decision.text.clear());
        let mut loops = Self::new(folder, state);
        for (pull, cwd) in pulls.iter().filter(|(_, cwd)| cwd.is_absolute()) {
            let folder = loops.pull_folder(item, pull);
            if let Some(state) = inputs.state_file(&folder)? {
                loops.pulls.push(PullLoop {
                    pull: pull.clone(),
                    folder: folder.within(cwd),
                    state,
                });
            }
        }
        Ok(loops)
    }

    pub fn is_in(&self, checkout: &Path) -> bool {
        let mut folders = self.pulls.iter().map(|it| &it.folder).chain([&self.folder]);
        folders.any(|folder| folder.checkout() == checkout)
    }

    /// Goes along when `of` gets another checkout, as the sandbox is turned on or off or its root moves.
    pub fn follow(&mut self, item: &ItemRef, of: &ItemRef, checkout: &Path) {
        let own = self.pulls.iter().find(|it| it.pull == *of).map(|it| &it.folder);
        let own = own.filter(|own| own.checkout() != self.folder.checkout());
        let Some(old) = (of == item).then_some(&self.folder).or(own) else { return };
        let old = old.checkout().to_owned();
        if old != checkout
            && (ConfinedFolders::is_agents(&old) || ConfinedFolders::is_agents(checkout))
        {
            let folders = self.pulls.iter_mut().map(|it| &mut it.folder).chain([&mut self.folder]);
            folders.filter(|it| it.checkout() == old).for_each(|it| *it = it.within(checkout));
        }
    }

    /// Moves every loop to the checkout that its session has on this machine.
    pub fn rehome(&mut self, item: &ItemRef, checkout_of: impl Fn(&ItemRef) -> Option<PathBuf>) {
        let pulls = self.pulls.iter_mut().map(|it| (&it.pull, &mut it.folder));
        for (of, folder) in pulls.chain([(item, &mut self.folder)]) {
            if let Some(checkout) = checkout_of(of) {
                *folder = folder.within(&checkout);
            }
        }
    }

    pub fn has_loop_for(&self, pull: &ItemRef) -> bool {
        self.pulls.iter().any(|it| it.pull == *pull)
    }

    /// Whether this is a linked pull request that was merged or closed.
    pub(super) fn has_closed(&self, pull: &ItemRef) -> bool {
        let mut linked = self.state.pull_requests.iter();
        linked.any(|linked| linked.pull == *pull && !linked.is_open())
    }

    /// A pull request's folder in the item's checkout.
    pub(super) fn pull_folder(&self, item: &ItemRef, pull: &ItemRef) -> Folder {
        let foreign = Some(&pull.repo).filter(|repo| **repo != item.repo);
        self.folder.pull(pull.number, foreign)
    }

    /// The item's own loop or, with `pull`, that pull request's.
    pub fn run<'a>(&self, env: Env<'a>, item: &ItemRef, pull: Option<&ItemRef>) -> Result<Run<'a>> {
        if let Some(pull) = pull {
            let absent = || Error::not_found(format!("{pull} has no loop of its own"));
            let found = self.pulls.iter().find(|it| it.pull == *pull).ok_or_else(absent)?;
            return self.open_pull(env, item, found);
        }
        let mut run = Run::open(env, self.state.clone(), WORK_ITEM_LOOP, self.folder.clone())?;
        run.owner = Some(Owner::item(item));
        for pull in &self.pulls {
            if !self.open_pull(env, item, pull)?.is_finished() {
                run.unfinished_pulls.push(pull.pull.short());
            }
        }
        Ok(run)
    }

    /// The loop that a ticket follows: its own if it has one, else the item's.
    pub fn run_for<'a>(&self, env: Env<'a>, item: &ItemRef, ticket: &ItemRef) -> Result<Run<'a>> {
        self.run(env, item, Some(ticket).filter(|ticket| self.has_loop_for(ticket)))
    }

    /// The item's own loop, then its pull requests'.
    pub fn runs<'a>(&self, env: Env<'a>, item: &ItemRef) -> Result<Vec<Run<'a>>> {
        let pulls = self.pulls.iter().map(|pull| self.open_pull(env, item, pull));
        [self.run(env, item, None)].into_iter().chain(pulls).collect()
    }

    fn open_pull<'a>(&self, env: Env<'a>, item: &ItemRef, it: &PullLoop) -> Result<Run<'a>> {
        let mut run = Run::open(env, it.state.clone(), PULL_REQUEST_LOOP, it.folder.clone())?;
        run.owner = Some(Owner { item: item.clone(), pull: Some(it.pull.clone()) });
        run.state_path = self.pull_folder(item, &it.pull).state_path();
        Ok(run)
    }
}
