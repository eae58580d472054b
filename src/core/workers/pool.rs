//! At most one thread for each job. One that is woken while it runs is run again afterwards.

use std::collections::{HashMap, HashSet, VecDeque};
use std::mem::discriminant;
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use super::jobs;
use super::pauses::Pauses;
use crate::core::engine::Engine;
use crate::model::Event;
use crate::store::Job;

/// When a job fails, its rows could not even be put off, so holding the thread is their backoff.
const REST_AFTER_FAILURE: Duration = Duration::from_secs(2);

#[derive(Default)]
pub struct Pool {
    /// A thread holds the other reference until it ends, even by a panic.
    running: HashMap<Job, Arc<()>>,
    waiting: VecDeque<Job>,
    is_waiting: HashSet<Job>,
    /// A process that is about to exit takes none.
    pauses: Option<Pauses>,
}

/// Each kind has threads of its own, so that no number of clones delays a stop.
fn most_threads(job: &Job) -> usize {
    match job {
        Job::Work(_) => 64,
        _ => 16,
    }
}

impl Pool {
    pub fn pausing() -> Self {
        Self { pauses: Some(Pauses::default()), ..Self::default() }
    }

    fn end_of_pause(&self, job: &Job, now: Instant) -> Option<Instant> {
        self.pauses.as_ref()?.end_of(job, now)
    }

    pub fn add(&mut self, jobs: impl IntoIterator<Item = Job>) {
        for job in jobs {
            if self.is_waiting.insert(job.clone()) {
                self.waiting.push_back(job);
            }
        }
    }

    pub fn is_running(&mut self) -> bool {
        self.running.retain(|_, token| Arc::strong_count(token) > 1);
        !self.running.is_empty()
    }

    pub fn has(&self, job: &Job) -> bool {
        self.running.contains_key(job) || self.is_waiting.contains(job)
    }

    pub fn is_anything_waiting(&self) -> bool {
        !self.waiting.is_empty()
    }

    /// Starts what has waited longest, as far as there are threads. Says when the first pause ends
    /// for which a job waits.
    pub fn run(&mut self, engine: &Engine) -> Option<Instant> {
        let now = Instant::now();
        self.is_running();
        self.pauses.iter_mut().for_each(|pauses| pauses.forget_old(now));
        let mut threads = HashMap::<_, usize>::new();
        self.running.keys().for_each(|job| *threads.entry(discriminant(job)).or_default() += 1);
        for job in std::mem::take(&mut self.waiting) {
            let busy = threads.entry(discriminant(&job)).or_default();
            if *busy >= most_threads(&job)
                || self.running.contains_key(&job)
                || self.end_of_pause(&job, now).is_some()
            {
                self.waiting.push_back(job);
            } else {
                *busy += 1;
                self.pauses.iter_mut().for_each(|pauses| pauses.begin(&job, now));
                self.start(engine.clone(), job);
            }
        }
        self.waiting.iter().filter_map(|job| self.end_of_pause(job, now)).min()
    }

    fn start(&mut self, engine: Engine, job: Job) {
        let token = Arc::new(());
        self.is_waiting.remove(&job);
        self.running.insert(job.clone(), token.clone());
        thread::spawn(move || {
            let done = engine.report(jobs::run(&engine, &job), || match &job {
                Job::Decide(lane) | Job::Work(lane) => Event::error("dispatch.stalled").item(lane),
                Job::Drive(item) => Event::error("graph.resume_failed").item(item),
                Job::Admit | Job::FollowPulls(_) | Job::Compare(_) | Job::Review(_) => {
                    Event::error("dispatch.stalled")
                }
            });
            if done.is_none() {
                thread::sleep(REST_AFTER_FAILURE);
            }
            drop(token);
            engine.nudge();
        });
    }
}
