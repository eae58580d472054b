//! Decides a lane's new rows, in the order that they happened.
//!
//! The lock is given up while a slow fact is fetched, so that a command can overtake that row.

use std::collections::HashMap;
use std::time::Duration;

use super::handle::Engine;
use super::lane::OpenLane;
use super::{fetch, retry, tasks, upkeep};
use crate::core::decide::{self, Effect, Facts, Input, Need, Priority};
use crate::model::{Error, Outcome, Outgoing, Result, Row, RowState, Target, Time, Wait};
use crate::store::Job;

/// After this many, others get a turn at the lock.
const ROWS_PER_PASS: u32 = 200;
/// How soon the sweep looks at rows that wait for a fetch, in case its process has died.
const LOOK_AGAIN: Duration = Duration::from_secs(2);

/// Decides what needs no slow fact, and says whether a row is left that does.
pub fn decide_quickly(engine: &Engine, lane: &Target) -> Result<bool> {
    Ok(decide_rows(engine, lane, &mut HashMap::new())?.is_some())
}

/// Decides all that is due. The caller holds the lane's work lock, so no fact is fetched twice.
pub fn decide_all(engine: &Engine, lane: &Target) -> Result<()> {
    let mut facts = HashMap::new();
    while let Some((row, need)) = decide_rows(engine, lane, &mut facts)? {
        // A row that can't be read is not known to be cancelled.
        let is_cancelled =
            || engine.db().row(row).is_ok_and(|row| row.is_none_or(|it| it.state != RowState::New));
        let fact = match &need {
            Need::Checkout { item, .. } if !tasks::run(engine, item)? => {
                Err(Error::unavailable(Wait::Ending.to_string()))
            }
            _ => fetch::fetch(engine, &engine.config(), lane, &need, &is_cancelled),
        };
        facts.entry(row).or_default().learn(need, fact);
    }
    Ok(())
}

/// Returns the first row that needs a slow fact, with that need. `facts` is by row.
fn decide_rows(
    engine: &Engine,
    lane: &Target,
    facts: &mut HashMap<i64, Facts>,
) -> Result<Option<(i64, Need)>> {
    if engine.db().undecided(lane, 1)?.is_empty() {
        return Ok(None);
    }
    upkeep::take_in_once(engine)?;
    loop {
        let mut pass =
            Pass { lane: OpenLane::open(engine, lane)?, facts, ahead: None, wanted: None };
        let rows = engine.db().undecided(lane, ROWS_PER_PASS)?;
        let mut has_more = rows.len() == ROWS_PER_PASS as usize;
        let mut is_stale = pass.take(rows)?;
        pass.lane.commit()?;
        // A command may be anywhere behind a row that is held up. Those seen before are not due.
        if has_more && !is_stale && pass.ahead.is_some() {
            (has_more, is_stale) = (false, pass.take(engine.db().undecided_and_due(lane)?)?);
            pass.lane.commit()?;
        }
        if let Some(item) = lane.item().filter(|_| pass.lane.is_due) {
            engine.wake(Job::Drive(item.clone()));
        }
        if !is_stale && !has_more {
            return Ok(pass.wanted);
        }
    }
}

struct Pass<'a> {
    lane: OpenLane<'a>,
    facts: &'a mut HashMap<i64, Facts>,
    /// The highest priority among the rows that are held up, and when to look at those again.
    ahead: Option<(Priority, Time)>,
    wanted: Option<(i64, Need)>,
}

enum Progress {
    Decided,
    /// Deciding it has added rows to the lane, or changed others.
    Rearranged,
    HeldUp,
}

impl Pass<'_> {
    /// Says whether it stopped because the lane must be read again.
    fn take(&mut self, rows: Vec<Row>) -> Result<bool> {
        for mut row in rows {
            let is_arriving = self.lane.item().is_some_and(|item| item.is_arriving);
            let ahead = if is_arriving { Some(Priority::Halt) } else { self.ahead.map(|it| it.0) };
            let may_go = ahead.is_none_or(|ahead| self.priority(&row).overtakes(ahead));
            let progress = match may_go && !row.is_backing_off(Time::now()) {
                true => self.decide(&mut row)?,
                false => Progress::HeldUp,
            };
            match progress {
                Progress::Decided => {}
                Progress::Rearranged => return Ok(true),
                Progress::HeldUp => self.hold_up(row),
            }
        }
        Ok(false)
    }

    fn priority(&self, row: &Row) -> Priority {
        let of = |item| decide::priority(&self.lane.config, item, &row.activity);
        self.lane.item().map_or(Priority::Talk, of)
    }

    /// What waits behind a row falls due with it, and not at every sweep.
    fn hold_up(&mut self, mut row: Row) {
        let (own, now) = (self.priority(&row), Time::now());
        let own_due = row.due_at.filter(|_| row.is_backing_off(now)).unwrap_or(now + LOOK_AGAIN);
        let (highest, due) = self.ahead.unwrap_or((own, own_due));
        self.ahead = Some((highest.max(own), due));
        if row.due_at <= Some(now) {
            row.due_at = Some(due);
            self.lane.save(&[row]);
        }
    }

    fn decide(&mut self, row: &mut Row) -> Result<Progress> {
        let lane = &mut self.lane;
        let (outcome, effects, is_changed) = if lane.item().is_none() {
            let (outcome, effects) = decide::decide_standing(row, &lane.config);
            (outcome, effects, false)
        } else {
            let mut facts = self.facts.remove(&row.id).unwrap_or_default();
            match lane.decide(&Input::Row(row), &mut facts) {
                Ok(Ok(decision)) => {
                    let is_changed = lane.item() != Some(&decision.item);
                    lane.set_item(decision.item);
                    (decision.outcome, decision.effects, is_changed)
                }
                Ok(Err(need)) => {
                    self.facts.insert(row.id, facts);
                    self.wanted.get_or_insert((row.id, need));
                    // Its backoff is over, and the time to look again must not read as another.
                    row.outcome = Outcome::Queued(Wait::Turn);
                    return Ok(Progress::HeldUp);
                }
                Err(error) => return fail(lane, row, &error),
            }
        };
        let rearranges = effects.iter().any(|effect| {
            use Effect::{Accept, Reopen, Tell, Update};
            matches!(effect, Accept(_) | Tell { .. } | Update(_) | Reopen(_))
        });
        // Dropping a row does nothing but log and react, so a run of dropped rows shares one commit.
        let is_slight = |effect: &Effect| {
            matches!(
                effect,
                Effect::Log(_) | Effect::Post { outgoing: Outgoing::Reaction { .. }, .. }
            )
        };
        let can_share = !is_changed && effects.iter().all(is_slight);
        let is_put_off = outcome == Outcome::Queued(Wait::LastPhase);
        lane.settle(row, outcome, effects)?;
        if !can_share {
            lane.commit()?;
        }
        Ok(match (rearranges, is_put_off) {
            (true, _) => Progress::Rearranged,
            (_, true) => Progress::HeldUp,
            _ => Progress::Decided,
        })
    }
}

fn fail(lane: &mut OpenLane, row: &mut Row, error: &Error) -> Result<Progress> {
    let rows = std::slice::from_mut(row);
    lane.stage(retry::fail(&lane.config, lane.item(), rows, error))?;
    lane.save(rows);
    Ok(if row.state == RowState::Parked { Progress::Decided } else { Progress::HeldUp })
}
