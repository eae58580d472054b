//! Where a loop's state lives, and how a node is tried there.

use std::time::{Duration, Instant};

use super::definition::{PULL_REQUEST_LOOP, WORK_ITEM_LOOP};
use super::effect::Pending;
use super::folder::{Folder, PULL_LOOPS, SpecId};
use super::hooks::{self, Occasion};
use super::record::Record;
use super::run::{Owner, Run};
use super::state::{Completion, State};
use super::step::{self, Status, Verdict};
use super::wording;
use crate::core::engine::Engine;
use crate::model::{Error, Result, Time, digest};
use crate::store::lock::Lock;

/// Code nodes that follow each other more often than this are going round in a circle.
const MOST_CODE_STEPS: usize = 100;
/// An agent's shell may give up on a claim that takes this long, so its verdict is sent as well.
const SHORTEST_PATIENCE: Duration = Duration::from_secs(3);

pub enum Home {
    /// An item of this instance: the trusted record counts, and the state file is its copy.
    Record(Owner),
    /// Any other checkout, such as CI's: the state file is all there is.
    File { id: SpecId, folder: Folder, is_pull: bool },
}

/// What came of running a node's exit chain.
pub struct Attempt {
    pub node: String,
    pub status: Status,
    pub verdict: Verdict,
}

impl Home {
    /// The loop as it is stored. It may not have begun.
    pub fn read(&self, engine: &Engine) -> Result<Run> {
        match self {
            Self::Record(owner) => {
                run_in(engine, Record::read(engine, &owner.item)?.as_ref(), owner)
            }
            Self::File { id, folder, is_pull } => {
                let state = folder.read_state()?.unwrap_or_else(|| State::new("", ""));
                let state = State { work_item: id.as_str().to_owned(), ..state };
                let usual = if *is_pull { PULL_REQUEST_LOOP } else { WORK_ITEM_LOOP };
                let mut run = Run::open(engine.config(), state, usual, folder.clone())?;
                run.unfinished_pulls = unfinished_below(engine, &folder.below(PULL_LOOPS), true)?;
                Ok(run)
            }
        }
    }

    /// Changes the loop under its lock, beginning it if need be.
    pub fn change<T>(
        &self,
        engine: &Engine,
        change: impl FnOnce(&mut Run) -> Result<T>,
    ) -> Result<T> {
        match self {
            Self::Record(owner) => Record::change(engine, &owner.item, |record| {
                let mut run = run_in(engine, record.as_ref(), owner)?;
                run.settle();
                let value = change(&mut run)?;
                record.as_mut().map_or(Ok(()), |record| record.keep(engine, run))?;
                Ok(value)
            }),
            Self::File { id, folder, .. } => {
                let gone = || Error::invalid("the checkout was removed meanwhile");
                let file = folder.lock_state()?.ok_or_else(gone)?;
                let mut run = self.read(engine)?;
                run.settle();
                let value = change(&mut run)?;
                file.write(&run.state)?;
                drop(file);
                run.events.into_iter().for_each(|event| engine.emit(event));
                let mut effects = run.effects.into_iter().map(Pending::from);
                effects.try_for_each(|pending| pending.carry_out(engine, id.as_str()))?;
                Ok(value)
            }
        }
    }

    /// Runs the exit chain of the node at which `seen` stands, and steps on its verdict. Tests
    /// take long, so the loop isn't locked meanwhile: a verdict that comes too late is dropped.
    pub fn attempt(&self, engine: &Engine, seen: &Run, claimant: Option<&str>) -> Result<Attempt> {
        let node = seen.node()?;
        let attempt = |status, verdict| Attempt { node: node.id.clone(), status, verdict };
        let busy = |why| attempt(Status::Busy, Verdict::saying(Status::Busy, why));
        let name = digest(&seen.folder.state_path().to_string_lossy());
        let lock = engine.layout().lock(&format!("graph-attempt-{name}"));
        let Some(_alone) = Lock::try_acquire(&lock, Lock::OUTLAST_PROBES)? else {
            return Ok(busy("this node's checks are running already; wait for their result"));
        };
        let began = Instant::now();
        let (verdict, effects) = hooks::judge(seen, node, Occasion::Claim);
        let may_have_left = began.elapsed() >= SHORTEST_PATIENCE;
        self.change(engine, |run| {
            let entries = |run: &Run| run.state.visit(&node.id).attempts;
            if run.state.current_node != node.id
                || entries(run) != entries(seen)
                || run.unfinished_pulls != seen.unfinished_pulls
            {
                return Ok(busy(
                    "the loop moved while this node was being checked; look at it, then try again",
                ));
            }
            if let Some(by) = claimant.filter(|_| node.gate().is_none()) {
                let claim = Completion { at: Time::now().into(), by: by.to_owned() };
                run.state.completions.insert(node.id.clone(), claim);
                if may_have_left && !verdict.status.is_met() {
                    run.tell(wording::late_verdict(node, &verdict));
                }
            }
            Ok(attempt(run.apply((verdict.clone(), effects)), verdict))
        })
    }

    /// Runs code nodes for as long as the loop is at one, and returns the loop as it then stands.
    pub fn drive(&self, engine: &Engine) -> Result<Run> {
        for _ in 0..MOST_CODE_STEPS {
            let run = self.read(engine)?;
            if !run.is_due() || self.attempt(engine, &run, None)?.status == Status::Busy {
                return Ok(run);
            }
        }
        self.change(engine, |run| {
            let reason =
                format!("{MOST_CODE_STEPS} code nodes ran in a row; the graph has a circle");
            let (_, moves) = step::escalate(&mut run.state, reason, Time::now());
            run.react(moves);
            Ok(())
        })?;
        self.read(engine)
    }
}

fn run_in(engine: &Engine, record: Option<&Record>, owner: &Owner) -> Result<Run> {
    let run = match (record, &owner.pull) {
        (Some(record), Some(pull)) => record.pull_run(engine, pull)?,
        (Some(record), None) => Some(record.own_run(engine)?),
        (None, _) => None,
    };
    run.ok_or_else(|| Error::not_found(format!("{} has no loop of its own", owner.ticket())))
}

/// The unfinished loops in `pr-N` folders here and, at the `top`, in each repository's folder.
fn unfinished_below(engine: &Engine, folder: &Folder, top: bool) -> Result<Vec<String>> {
    let mut unfinished = Vec::new();
    for name in folder.names()? {
        let below = folder.below(&name);
        if let Some(state) = below.read_state()? {
            if !Run::open(engine.config(), state, PULL_REQUEST_LOOP, below)?.is_finished() {
                unfinished.push(name);
            }
        } else if top {
            unfinished.extend(unfinished_below(engine, &below, false)?);
        }
    }
    Ok(unfinished)
}
