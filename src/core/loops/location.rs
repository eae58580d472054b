//! Where a loop's state lives, and how it is read and changed there.

use super::stored;
use crate::core::engine::Engine;
use crate::core::graph::definition::{PULL_REQUEST_LOOP, WORK_ITEM_LOOP};
use crate::core::graph::{
    Change, Changed, Disk, Effect, Env, Folder, Loops, Owner, PULL_LOOPS, Run, SpecId, State,
};
use crate::model::{Error, Event, ItemRef, Result, nonce};

pub enum Location {
    /// In an item of this instance. The state file is only a copy.
    Item(Owner),
    /// In any other checkout, such as CI's, the state file is all there is.
    File { id: SpecId, folder: Folder, is_pull: bool },
}

/// While the graph is turned off, no item has any.
pub fn loops_of(engine: &Engine, item: &ItemRef) -> Result<Option<Loops>> {
    if engine.config().routing.graph.enabled { stored::loops(engine, item) } else { Ok(None) }
}

impl Location {
    /// The loop as it is stored. It may not have begun.
    pub fn read<'a>(&self, engine: &Engine, disk: &'a Disk) -> Result<Run<'a>> {
        match self {
            Self::Item(owner) => {
                let absent =
                    || Error::not_found(format!("{} has no loop of its own", owner.ticket()));
                let loops = loops_of(engine, &owner.item)?.ok_or_else(absent)?;
                loops.run(disk.env(), &owner.item, owner.pull.as_ref())
            }
            Self::File { id, folder, is_pull } => {
                let state = folder.read_state()?.unwrap_or_else(|| State::new("", ""));
                let state = State { work_item: id.as_str().to_owned(), ..state };
                let usual = if *is_pull { PULL_REQUEST_LOOP } else { WORK_ITEM_LOOP };
                let mut run = Run::open(disk.env(), state, usual, folder.clone())?;
                run.unfinished_pulls = unfinished_below(run.env, &folder.below(PULL_LOOPS), true)?;
                Ok(run)
            }
        }
    }

    /// Whether its item is paused or stopped, so that no code node is to run.
    pub fn stands_still(&self, engine: &Engine) -> Result<bool> {
        match self {
            Self::Item(owner) => Ok(!engine.items().get(&owner.item)?.is_active()),
            Self::File { .. } => Ok(false),
        }
    }

    pub fn change(&self, engine: &Engine, change: Change) -> Result<Changed> {
        let (id, folder) = match self {
            Self::Item(owner) => {
                return stored::change(engine, &owner.item, owner.pull.as_ref(), change);
            }
            Self::File { id, folder, .. } => (id.as_str(), folder),
        };
        let gone = || Error::invalid("the checkout was removed meanwhile");
        let file = folder.lock_state()?.ok_or_else(gone)?;
        let config = engine.config();
        let disk = Disk(&config);
        let mut run = self.read(engine, &disk)?;
        let changed = run.change(&change)?;
        file.write(&run.state)?;
        drop(file);
        run.events.into_iter().for_each(|event| engine.emit(event));
        // A loop without an item has nobody to tell and nowhere to post.
        for effect in run.effects {
            if let Effect::Checkout(effect) = effect {
                let done = effect.carry_out(&config, &nonce());
                engine.report(done, || Event::warning("graph.hook_degraded").item(&id));
            }
        }
        Ok(changed)
    }
}

/// For a change that is answered as another kind of change is.
pub fn unexpected(changed: &Changed) -> Error {
    Error::failed(format!("the loop gave an answer that does not fit the change: {changed:?}"))
}

/// The unfinished loops in `pr-N` folders here and, at the `top`, in each repository's folder.
fn unfinished_below(env: Env, folder: &Folder, top: bool) -> Result<Vec<String>> {
    let mut unfinished = Vec::new();
    for name in folder.names()? {
        let below = folder.below(&name);
        if let Some(state) = below.read_state()? {
            if !Run::open(env, state, PULL_REQUEST_LOOP, below)?.is_finished() {
                unfinished.push(name);
            }
        } else if top {
            unfinished.extend(unfinished_below(env, &below, false)?);
        }
    }
    Ok(unfinished)
}
