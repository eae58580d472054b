//! Reads what each agent has used at every look, and takes a step for an item that is at a limit.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use super::decide::{Input, Metered, Report};
use super::engine::{Engine, OpenLane};
use super::item::Item;
use super::standing;
use super::usage::{self, Clues};
use crate::model::usage::Share;
use crate::model::{Agent, AgentState, AgentStatus, ErrorKind, Event, Result, Time};

/// What an agent has started in the background may change no sign of it.
const READ_AGAIN: Duration = Duration::from_secs(30);
/// A turn's last answer may be written down after its end.
const AFTER_A_TURN: Duration = Duration::from_secs(10);
const LANE_PATIENCE: Duration = Duration::from_millis(250);
const SPACE: &str = "budget-1";

/// An agent, its sign and its status.
pub type Looked<'a> = (&'a Agent, u64, &'a AgentStatus);

#[derive(Default)]
pub struct Meters {
    /// By name, the agents that had nothing more to read, each with its sign then.
    settled: HashMap<String, (u64, Instant)>,
    looked_at: Option<Time>,
}

impl Meters {
    /// A fault of one item keeps no other from being stopped.
    pub fn look(&mut self, engine: &Engine, items: &[(&Item, Vec<Looked>)]) -> Result<()> {
        let (config, mut outcome, mut read) = (engine.config(), Ok(()), Vec::new());
        let (mut settled, began) = (std::mem::take(&mut self.settled), Time::now());
        for (item, agents) in items {
            let allowance = &item.allowance;
            let mut is_due = allowance.overrun.is_some() || !allowance.interrupted.is_empty();
            let mut busy = Vec::new();
            for &(agent, sign, status) in agents {
                let is_same = |(known, at): &(u64, Instant)| {
                    *known == sign && at.elapsed() < READ_AGAIN && !usage::is_working(status)
                };
                if let Some(same) = settled.remove(&agent.name).filter(is_same) {
                    self.settled.insert(agent.name.clone(), same);
                    continue;
                }
                is_due = true;
                let goes_on = self.read(engine, item, (agent, sign, status));
                if usage::is_working(status) || matches!(goes_on, Ok(true)) {
                    busy.extend(agent.owner.item().cloned());
                }
                outcome = outcome.and(goes_on.map(drop));
            }
            read.extend(is_due.then_some((*item, busy)));
        }
        self.looked_at = Some(began);
        if read.is_empty() {
            return outcome;
        }
        let share = usage::day_share(engine.db(), &config)?;
        let day = share.filter(Share::is_spent).map(|share| (Time::now().day(), share));
        let has_limit = config.routing.budget.of_item(Default::default()).is_some();
        let mut due = Vec::new();
        for (item, busy) in read {
            let used = has_limit.then(|| usage::of_item(engine.db(), &config, item.id()));
            let used = used.transpose()?.unwrap_or_default().amounts();
            let metered = Metered { used, day: day.clone(), busy };
            due.extend(metered.is_news(item, &config, Time::now()).then_some((item, metered)));
        }
        // An interruption is quick, and an ending may not be.
        due.sort_by_key(|(item, _)| !item.allowance.interrupted.is_empty());
        for (item, metered) in due {
            item.sessions.agents().for_each(|agent| _ = self.settled.remove(&agent.name));
            outcome = outcome.and(step(engine, item, metered));
        }
        outcome.and(note_day(engine, share))
    }

    /// Says whether it has used more although it seems to rest.
    fn read(&mut self, engine: &Engine, item: &Item, looked: Looked) -> Result<bool> {
        let (agent, sign, status) = looked;
        let session = agent.owner.item().and_then(|of| item.sessions.session(of));
        let prompted_at = session.and_then(|session| session.last_event_at);
        let clues = Clues { status: Some(status), prompted_at, looked_at: self.looked_at };
        let read = engine.meter(&item.id().into(), agent, clues)?;
        if !read.has_more && !usage::is_working(status) {
            self.settled.insert(agent.name.clone(), (sign, Instant::now()));
        }
        let rested_for = read.answered_at.zip(status.since).map(|(at, since)| at.since(since));
        let is_recent = read.answered_at.is_some_and(|at| Time::now().since(at) < 2 * READ_AGAIN);
        Ok(status.state != AgentState::Dead && is_recent && rested_for > Some(AFTER_A_TURN))
    }
}

/// A lane that is busy is tried again at the next look.
fn step(engine: &Engine, item: &Item, metered: Metered) -> Result<()> {
    let Some(mut lane) = OpenLane::try_open(engine, &item.id().into(), LANE_PATIENCE)? else {
        return Ok(());
    };
    lane.apply(&Input::Report(Report::Metered(metered)))?;
    lane.commit()
}

/// Logs once that the day's budget is low, and once that it is spent.
fn note_day(engine: &Engine, share: Option<Share>) -> Result<()> {
    let Some(share) = share.filter(Share::is_low) else { return Ok(()) };
    let told = (Time::now().day(), share.limit, share.is_spent());
    if engine.db().get(SPACE, "told")?.as_ref() != Some(&told) {
        engine.db().put(SPACE, "told", &told)?;
        let event = match share.is_spent() {
            true => Event::warning("budget.spent"),
            false => Event::warning("budget.low"),
        };
        engine.emit(event.with("limit", share.key("day")).with("detail", share.to_string()));
    }
    Ok(())
}

/// Standing sessions count towards the day, and no budget stops them.
pub fn meter_standing(engine: &Engine) -> Result<()> {
    let agents = standing::agents(engine)?;
    let statuses = match engine.driver().statuses(&agents) {
        // Health says so.
        Err(error) if error.kind == ErrorKind::Unavailable => return Ok(()),
        statuses => statuses?,
    };
    let mut outcome = Ok(());
    for (agent, status) in agents.iter().zip(&statuses) {
        let clues = Clues { status: Some(status), ..Clues::default() };
        outcome = outcome.and(engine.meter(&agent.owner, agent, clues).map(drop));
    }
    outcome
}
