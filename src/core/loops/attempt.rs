//! Runs a node's exit chain. Tests take long, so the loop isn't locked meanwhile, and a verdict
//! that comes too late is dropped.

use std::time::{Duration, Instant};

use super::location::{Location, loops_of, unexpected};
use crate::core::engine::Engine;
use crate::core::graph::{Change, Changed, Disk, Owner, Run, Status, Verdict};
use crate::model::{ItemRef, Result, digest};
use crate::store::lock::Lock;

/// Code nodes that follow each other more often than this are going round in a circle.
const MOST_CODE_STEPS: usize = 100;
/// An agent's shell may give up on a claim that takes this long, so its verdict is sent as well.
const SHORTEST_PATIENCE: Duration = Duration::from_secs(3);

/// What came of running a node's exit chain.
pub struct Attempt {
    pub node: String,
    pub status: Status,
    pub verdict: Verdict,
}

/// Runs code nodes for as long as the item's own loop is at one. The caller must not hold the item.
pub fn drive(engine: &Engine, item: &ItemRef) -> Result<()> {
    if loops_of(engine, item)?.is_some() {
        Location::Item(Owner::item(item)).drive(engine, &Disk(&engine.config()))?;
    }
    Ok(())
}

impl Location {
    /// Judges the node at which `seen` stands, and steps on the verdict.
    pub fn attempt(
        &self,
        engine: &Engine,
        seen: &Run,
        claimant: Option<String>,
    ) -> Result<Attempt> {
        let node = seen.node()?;
        let attempt = |status, verdict| Attempt { node: node.id.clone(), status, verdict };
        let busy = |why| attempt(Status::Busy, Verdict::saying(Status::Busy, why));
        let name = digest(&seen.folder.state_path().to_string_lossy());
        let lock = engine.layout().lock(&format!("graph-attempt-{name}"));
        let Some(_alone) = Lock::try_acquire(&lock, Lock::OUTLAST_PROBES)? else {
            return Ok(busy("this node's checks are running already; wait for their result"));
        };
        let began = Instant::now();
        let mut judgement = seen.judge()?;
        judgement.is_late = began.elapsed() >= SHORTEST_PATIENCE;
        judgement.claimant = claimant;
        let verdict = judgement.verdict.clone();
        match self.change(engine, Change::Judged(judgement))? {
            Changed::Stepped(status) => Ok(attempt(status, verdict)),
            Changed::Outdated => Ok(busy(
                "the loop moved while this node was being checked; look at it, then try again",
            )),
            other => Err(unexpected(&other)),
        }
    }

    /// Runs code nodes for as long as the loop is at one, and returns the loop as it then stands.
    pub fn drive<'a>(&self, engine: &Engine, disk: &'a Disk) -> Result<Run<'a>> {
        for _ in 0..MOST_CODE_STEPS {
            let run = self.read(engine, disk)?.previewed();
            if !run.is_due()
                || self.stands_still(engine)?
                || self.attempt(engine, &run, None)?.status == Status::Busy
            {
                return Ok(run);
            }
        }
        self.change(engine, Change::Circle(MOST_CODE_STEPS))?;
        self.read(engine, disk)
    }
}
