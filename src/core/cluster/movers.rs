//! A thread for each lane that is coming or going, since that takes git and tmux.

use std::collections::HashMap;
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use super::troubles::Troubles;
use super::{arriving, leaving};
use crate::core::engine::Engine;
use crate::model::{ItemRef, Result};
use crate::ports::cluster::Cluster;
use crate::store::db::Holding;
use crate::store::lock::Lock;
use crate::store::pipe;

const MOST_THREADS: usize = 8;
/// Before a lane that has stayed at its stage is tried again.
const PAUSE: Duration = Duration::from_secs(1);

pub struct Movers {
    engine: Engine,
    cluster: Arc<dyn Cluster>,
    troubles: Arc<Troubles>,
    /// The stage at which each lane was last taken up, when, and by which thread.
    tries: HashMap<ItemRef, (Holding, Instant, JoinHandle<()>)>,
    /// The busy lanes that this member wants to be rid of, as last searched for.
    unwanted: Vec<ItemRef>,
}

impl Movers {
    pub fn new(engine: &Engine, cluster: &Arc<dyn Cluster>, troubles: &Arc<Troubles>) -> Self {
        let (engine, cluster, troubles) = (engine.clone(), cluster.clone(), troubles.clone());
        Self { engine, cluster, troubles, tries: HashMap::new(), unwanted: Vec::new() }
    }

    pub fn find_unwanted(&mut self) -> Result<()> {
        self.unwanted.clear();
        for taken in self.engine.db().busy_claims(Some(&self.engine.config().instance.name))? {
            self.unwanted.extend(self.engine.is_handing_over(&taken.lane)?.then_some(taken.lane));
        }
        Ok(())
    }

    pub fn is_busy(&self) -> bool {
        !self.tries.is_empty()
    }

    pub fn round(&mut self) -> Result<()> {
        self.tries.retain(|_, (_, at, thread)| !thread.is_finished() || at.elapsed() < PAUSE);
        let moving =
            self.engine.db().moving_lanes()?.into_iter().map(|held| (held.lane, held.stage));
        let mut due = Vec::from_iter(moving.filter(|(_, stage)| *stage != Holding::Packed));
        let at_work = self.unwanted.iter().filter(|lane| due.iter().all(|it| it.0 != **lane));
        due.extend(Vec::from_iter(at_work.map(|lane| (lane.clone(), Holding::Working))));
        let mut running = self.tries.values().filter(|(.., thread)| !thread.is_finished()).count();
        for (lane, stage) in due {
            let is_free = self
                .tries
                .get(&lane)
                .is_none_or(|(last, _, it)| *last != stage && it.is_finished());
            // An agent that has lost its item is ended without delay.
            if is_free
                && (running < MOST_THREADS || (stage.is_gone() && running < 8 * MOST_THREADS))
            {
                running += 1;
                self.tries.insert(lane.clone(), (stage, Instant::now(), self.start(lane)));
            }
        }
        Ok(())
    }

    fn start(&self, lane: ItemRef) -> JoinHandle<()> {
        let (engine, cluster, troubles) =
            (self.engine.clone(), self.cluster.clone(), self.troubles.clone());
        thread::spawn(move || {
            troubles.note(&format!("moving {}", lane.short()), step(&engine, &*cluster, &lane));
            pipe::wake(&engine.layout().cluster_pipe());
        })
    }
}

fn step(engine: &Engine, cluster: &dyn Cluster, lane: &ItemRef) -> Result<()> {
    let lock = Lock::try_acquire(&engine.layout().lane_lock("move", &lane.into()), Duration::ZERO)?;
    let (Some(_alone), Some(held)) = (lock, engine.db().held(lane)?) else { return Ok(()) };
    match held.stage {
        Holding::Arriving => arriving::arrive(engine, cluster, &held),
        Holding::Working if engine.is_handing_over(lane)? => leaving::stop_work(engine, lane),
        Holding::Packing => leaving::pack(engine, cluster, &held),
        Holding::HandedOver | Holding::Lost => leaving::clear_away(engine, &held),
        Holding::Working | Holding::Packed => Ok(()),
    }
}
