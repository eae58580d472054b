//! Looks at every work item's agents, and takes a step for each item about which there is news.
//!
//! Items and statuses are kept from one look to the next, and read again only when they may have
//! changed. The step reads both afresh under the item's lock, so any number may look at once.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use super::budgets::Meters;
use super::decide::{self, Act, AgentReading, Input, Report};
use super::engine::{Engine, OpenLane};
use super::item::{Item, Mark};
use crate::model::{Agent, AgentStatus, ItemRef, Result, Time, UsageLimit};
use crate::store::Job;
use crate::sys::clock;

/// A dialog that blinks, or a start that takes too long, changes no sign.
const READ_AGAIN: Duration = Duration::from_secs(45);
/// Ending an agent takes a while, and a crowd that falls asleep must not delay a resume.
const SLEEP_BUDGET: Duration = Duration::from_secs(2);
const LANE_PATIENCE: Duration = Duration::from_millis(250);

#[derive(Default)]
pub struct Watcher {
    /// Each with its revision and its agents.
    items: HashMap<ItemRef, (i64, Item, Vec<Agent>)>,
    /// By the agent's name.
    seen: HashMap<String, Seen>,
    meters: Meters,
}

struct Seen {
    sign: u64,
    at: Instant,
    status: AgentStatus,
}

impl Watcher {
    /// A fault of one item keeps no other from being looked at.
    pub fn look(&mut self, engine: &Engine) -> Result<()> {
        let mut outcome = self.read_items(engine);
        self.read_statuses(engine)?;
        outcome = outcome.and(self.meter(engine));
        let (config, limits) = (engine.config(), engine.usage_limits(true)?);
        let (began, suspended) = (Instant::now(), clock::suspended());
        let mut due = Vec::new();
        for (id, (_, item, agents)) in &self.items {
            for agent in agents {
                let (Some(seen), Some(of)) = (self.seen.get(&agent.name), agent.owner.item())
                else {
                    continue;
                };
                let mut reading = reading(of, agent, seen.status.clone(), &limits, suspended);
                let news = |reading: &AgentReading| {
                    let (watch, act) = decide::next(item, reading, &config, Time::now());
                    let known = item.supervision.get(of).cloned().unwrap_or_default();
                    (act.is_some() || watch != known).then_some(act == Some(Act::Sleep))
                };
                // The inbox is asked only where its answer may matter.
                if news(&reading).is_some() {
                    reading.has_mail = engine.db().has_mail(id, of)?;
                    due.extend(news(&reading).map(|can_wait| (can_wait, id.clone())));
                }
            }
        }
        due.sort();
        due.dedup();
        for (can_wait, id) in due {
            if !can_wait || began.elapsed() < SLEEP_BUDGET {
                outcome = outcome.and(self.step(engine, &id));
            }
        }
        outcome
    }

    fn meter(&mut self, engine: &Engine) -> Result<()> {
        let items = Vec::from_iter(self.items.values().map(|(_, item, agents)| {
            let looked = agents.iter().filter_map(|agent| {
                self.seen.get(&agent.name).map(|seen| (agent, seen.sign, &seen.status))
            });
            (item, looked.collect())
        }));
        self.meters.look(engine, &items)
    }

    fn read_items(&mut self, engine: &Engine) -> Result<()> {
        let (mut known, mut outcome) = (std::mem::take(&mut self.items), Ok(()));
        for (id, revision) in engine.db().revisions(Mark::any(&[Mark::Agent]))? {
            if let Some(same) = known.remove(&id).filter(|(own, ..)| *own == revision) {
                self.items.insert(id, same);
                continue;
            }
            match engine.db().item::<Item>(&id) {
                Ok(stored) => self.items.extend(stored.map(|stored| {
                    let agents = stored.value.sessions.agents().collect();
                    (id, (revision, stored.value, agents))
                })),
                Err(error) => outcome = Err(error),
            }
        }
        outcome
    }

    fn read_statuses(&mut self, engine: &Engine) -> Result<()> {
        let agents = Vec::from_iter(self.items.values().flat_map(|(.., it)| it.iter().cloned()));
        // Before the statuses, so that a change between the two shows at the next look.
        let signs = engine.driver().signs(&agents)?;
        let (mut known, mut changed) = (std::mem::take(&mut self.seen), Vec::new());
        for (agent, sign) in agents.into_iter().zip(signs) {
            let is_current = |seen: &&Seen| {
                seen.sign == sign && (!seen.status.in_turn || seen.at.elapsed() < READ_AGAIN)
            };
            match known.get(&agent.name).filter(is_current) {
                Some(_) => self.seen.extend(known.remove_entry(&agent.name)),
                None => changed.push((agent, sign)),
            }
        }
        let (agents, signs): (Vec<Agent>, Vec<u64>) = changed.into_iter().unzip();
        let statuses = engine.statuses_noting_limits(&agents)?;
        for ((agent, sign), status) in agents.into_iter().zip(signs).zip(statuses) {
            // It may have held a place.
            if !status.in_turn {
                engine.wake(Job::Admit);
            }
            self.seen.insert(agent.name, Seen { sign, at: Instant::now(), status });
        }
        Ok(())
    }

    fn step(&mut self, engine: &Engine, id: &ItemRef) -> Result<()> {
        let Some(mut lane) = OpenLane::try_open(engine, &id.into(), LANE_PATIENCE)? else {
            return Ok(());
        };
        let agents = Vec::from_iter(lane.item().into_iter().flat_map(|it| it.sessions.agents()));
        let sessions = Vec::from_iter(agents.iter().filter_map(|agent| agent.owner.item()));
        // First, so that a message which has left the inbox shows in the status.
        let mail = sessions.iter().map(|of| engine.db().has_mail(id, of));
        let mail = mail.collect::<Result<Vec<bool>>>()?;
        let statuses = engine.statuses_noting_limits(&agents)?;
        let (limits, mut readings) = (engine.usage_limits(true)?, Vec::new());
        for (((agent, of), has_mail), status) in agents.iter().zip(sessions).zip(mail).zip(statuses)
        {
            self.seen.get_mut(&agent.name).into_iter().for_each(|it| it.status = status.clone());
            readings.push(AgentReading {
                has_mail,
                ..reading(of, agent, status, &limits, clock::suspended())
            });
        }
        let has_rested = readings.iter().any(|reading| !reading.status.in_turn);
        lane.apply(&Input::Report(Report::Looked(readings)))?;
        lane.commit()?;
        if has_rested {
            engine.wake(Job::Admit);
        }
        Ok(())
    }
}

fn reading(
    of: &ItemRef,
    agent: &Agent,
    status: AgentStatus,
    limits: &[UsageLimit],
    suspended: u64,
) -> AgentReading {
    let limit = limits.iter().find(|limit| limit.harness == agent.harness).cloned();
    AgentReading { of: of.clone(), status, has_mail: false, limit, suspended }
}
