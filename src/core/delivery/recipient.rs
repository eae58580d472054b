//! The session that rows are for, and whether it may be sent anything now.

use std::time::Duration;

use crate::core::decide::{self, Effect, Input, Report};
use crate::core::engine::{Engine, OpenLane, retry, tasks};
use crate::core::graph::Disk;
use crate::core::standing;
use crate::model::{Agent, DropReason, Error, Outcome, Result, Row, RowState, Target, Time, Wait};
use crate::store::records::SessionStatus;

pub struct Recipient<'a> {
    pub engine: &'a Engine,
    pub lane: &'a Target,
    /// The lane's own session, or that of one of its pull requests.
    pub session: &'a Target,
    pub status: SessionStatus,
    /// `None` until it is first launched.
    pub agent: Option<Agent>,
    /// Its harness was switched, and no prompt is known to be in the new conversation.
    pub is_taking_over: bool,
}

impl<'a> Recipient<'a> {
    pub fn of(
        engine: &'a Engine,
        open: &OpenLane,
        lane: &'a Target,
        session: &'a Target,
    ) -> Result<Self> {
        let (status, agent) = match session {
            Target::Item(of) => match open.item().and_then(|item| item.sessions.session(of)) {
                Some(found) => (found.status, found.agent(of)),
                None => (SessionStatus::Closed, None),
            },
            Target::Reviewer(_) => (SessionStatus::Closed, None),
            Target::Standing(name) => match standing::agent(engine, name)? {
                Some(agent) => (SessionStatus::Active, Some(agent)),
                None => (SessionStatus::Closed, None),
            },
        };
        let is_taking_over = open
            .item()
            .zip(session.item())
            .is_some_and(|(item, of)| item.switches.contains_key(of));
        Ok(Self { engine, lane, session, status, agent, is_taking_over })
    }

    /// The lane, locked, if these rows may go out. If not, they have been left waiting for what
    /// holds them. A command may have come since they were read, so this is asked before each
    /// step that reaches the agent.
    pub fn clear(&mut self, rows: &mut [Row]) -> Result<Option<OpenLane<'a>>> {
        let mut open = OpenLane::open(self.engine, self.lane)?;
        *self = Self::of(self.engine, &open, self.lane, self.session)?;
        if self.status == SessionStatus::Closed || self.is_any_finished(rows)? {
            return Ok(None);
        }
        match self.obstacle(&mut open, rows)? {
            None => return Ok(Some(open)),
            Some(wait @ Wait::Ending) => rows.iter_mut().for_each(|row| {
                row.wait(row.state, wait.clone(), Duration::from_secs(1));
            }),
            // A prompt that is half typed is finished, so that it does not block the input line.
            Some(_) if rows[0].marker.is_some() => return Ok(Some(open)),
            Some(wait @ Wait::Handover) => rows.iter_mut().for_each(|row| {
                row.wait(RowState::Queued, wait.clone(), Duration::from_secs(2));
            }),
            // The queue lets these go at the reset, in its order. A standing session is in none.
            Some(Wait::Limit(limit)) => rows.iter_mut().for_each(|row| match self.lane {
                Target::Item(_) => row.hold(RowState::Waiting, Wait::Limit(limit.clone())),
                _ => row.wait(RowState::Queued, Wait::Limit(limit.clone()), Duration::from_secs(5)),
            }),
            Some(Wait::NextDay) => {
                rows.iter_mut().for_each(|row| row.hold(RowState::Waiting, Wait::NextDay));
            }
            Some(wait) => rows.iter_mut().for_each(|row| row.hold(RowState::Held, wait.clone())),
        }
        open.save(rows);
        open.commit().map(|()| None)
    }

    /// Whether a stop or the operator has finished one of them since they were read.
    pub fn is_any_finished(&self, rows: &[Row]) -> Result<bool> {
        let unfinished = self.engine.db().decided(self.lane)?;
        Ok(!rows.iter().all(|row| unfinished.iter().any(|other| other.id == row.id)))
    }

    fn obstacle(&self, open: &mut OpenLane, rows: &[Row]) -> Result<Option<Wait>> {
        let config = open.config.clone();
        let (Some(item), Some(of)) = (open.item(), self.session.item()) else {
            let limit = self.agent.as_ref().map(|it| self.engine.usage_limit(&it.harness, true));
            return Ok(limit.transpose()?.flatten().map(Wait::Limit));
        };
        if tasks::are_pending(self.engine, item.id())? {
            return Ok(Some(Wait::Ending));
        }
        if self.engine.is_handing_over(item.id())? {
            return Ok(Some(Wait::Handover));
        }
        if let Some(wait) = decide::hold(item, of, &config, &Disk(&config))? {
            return Ok(Some(wait));
        }
        // What came after a start must not overtake it.
        let is_parked =
            |row: &Row| row.state == RowState::Parked && !row.is_undecided() && row.id < rows[0].id;
        if self.agent.is_none() && self.engine.db().decided(self.lane)?.iter().any(is_parked) {
            return Ok(Some(Wait::ParkedStart));
        }
        if self.engine.is_day_spent()? {
            return Ok(Some(Wait::NextDay));
        }
        let harness = decide::harness_of(item, of, &config, &Disk(&config));
        if let Some(limit) = self.engine.usage_limit(&harness, self.agent.is_some())? {
            return Ok(Some(Wait::Limit(limit)));
        }
        let activities = rows.iter().map(|row| &row.activity);
        if rows[0].marker.is_none()
            && decide::looks_like_a_reply_loop(item, activities, &config, Time::now())
        {
            open.apply(&Input::Report(Report::ReplyLoop(rows[0].activity.at)))?;
            return Ok(Some(Wait::Resume));
        }
        Ok(None)
    }

    /// Saves rows together with what their change causes.
    pub fn save(&self, rows: &[Row], effects: Vec<Effect>) -> Result<()> {
        if effects.is_empty() {
            return self.engine.db().save(rows);
        }
        let mut open = OpenLane::open(self.engine, self.lane)?;
        open.save(rows);
        open.stage(effects)?;
        open.commit()
    }

    /// Counts a failure against the rows, unless it came of their being cancelled.
    pub fn fail(&self, rows: &mut [Row], error: &Error) -> Result<()> {
        if self.is_any_finished(rows)? {
            return Ok(());
        }
        for row in rows.iter_mut().filter(|row| row.marker.is_none()) {
            row.state = RowState::Queued;
        }
        let mut open = OpenLane::open(self.engine, self.lane)?;
        open.stage(retry::fail(&open.config, open.item(), rows, error))?;
        open.save(rows);
        open.commit()
    }

    /// Finishes rows that will never be delivered.
    pub fn give_up(&self, rows: &mut [Row], reason: DropReason) -> Vec<Effect> {
        rows.iter_mut().for_each(|row| row.finish(Outcome::Dropped(reason)));
        let event = |row: &Row| decide::dropped(self.lane, &row.activity, reason);
        rows.iter().map(event).map(Effect::Log).collect()
    }
}

/// The prompt is nowhere, so its rows are free to go into another.
pub fn release(rows: &mut [Row]) {
    for row in rows {
        row.marker = None;
        row.wait(RowState::Queued, Wait::Turn, Duration::ZERO);
    }
}

/// The longer something has not changed, the less often it is looked at.
pub fn patience(since: Time) -> Duration {
    (Time::now().since(since) / 4).clamp(Duration::from_millis(250), Duration::from_secs(10))
}
