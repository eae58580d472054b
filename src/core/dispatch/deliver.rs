//! Sends a lane's queued rows to their agents, and follows each prompt until it is in the
//! conversation. The rows say which prompt holds what; tmux and the transcript say how far it came.

use std::time::{Duration, Instant};

use super::decide::{self, Voice};
use super::slots::{self, Slot};
use super::{act, breaker, launch, prompt, step};
use crate::adapters::agents::{self, Sending, Trace};
use crate::core::engine::Engine;
use crate::core::{graph, standing};
use crate::model::{Agent, AgentState, Error, Event, Prompt, Result, Target, Time, crash_point};
use crate::store::db::{Row, RowState};
use crate::store::records::SessionStatus;

/// What waits goes out as one prompt, up to this many bytes of it.
const LARGEST_BATCH: usize = 96 << 10;
/// How long the sender itself waits for the harness's word. After that the sweep looks.
const CONFIRMATION_WAIT: Duration = Duration::from_secs(3);
/// A prompt that a living agent accepted this long ago is delivered, whatever its transcript says.
const TRANSCRIPT_PATIENCE: Duration = Duration::from_secs(6 * 3600);
const SOON: Duration = Duration::from_millis(250);

pub fn deliver(engine: &Engine, lane: &Target) -> Result<()> {
    let mut sessions: Vec<Target> =
        engine.db().decided(lane)?.into_iter().filter_map(|row| row.session).collect();
    sessions.sort();
    sessions.dedup();
    for session in &sessions {
        while Delivery::load(engine, lane, session)?.advance()? {}
    }
    Ok(())
}

/// One session and its unfinished rows, at one moment.
struct Delivery<'a> {
    engine: &'a Engine,
    lane: &'a Target,
    session: &'a Target,
    status: SessionStatus,
    /// `None` until it is first started.
    agent: Option<Agent>,
    rows: Vec<Row>,
    /// A start is parked, and what came after must not overtake it.
    awaits_parked_start: bool,
}

impl<'a> Delivery<'a> {
    fn load(engine: &'a Engine, lane: &'a Target, session: &'a Target) -> Result<Self> {
        let (status, agent) = match (lane, session) {
            (Target::Item(item), Target::Item(of)) => {
                match engine.sessions().get(item)?.endpoint(of) {
                    Some(endpoint) => (endpoint.status, endpoint.agent(of)),
                    None => (SessionStatus::Closed, None),
                }
            }
            (Target::Standing(name), _) | (_, Target::Standing(name)) => {
                match standing::agent(engine, name)? {
                    Some(agent) => (SessionStatus::Active, Some(agent)),
                    None => (SessionStatus::Closed, None),
                }
            }
        };
        let mut rows = engine.db().decided(lane)?;
        let awaits_parked_start =
            agent.is_none() && rows.iter().any(|row| row.state == RowState::Parked);
        rows.retain(|row| row.session.as_ref() == Some(session));
        Ok(Self { engine, lane, session, status, agent, rows, awaits_parked_start })
    }

    /// Takes one step, and says whether another may follow at once.
    fn advance(mut self) -> Result<bool> {
        if self.status == SessionStatus::Closed {
            return self.abandon().map(|()| false);
        }
        let all =
            std::mem::take(&mut self.rows).into_iter().filter(|row| row.state != RowState::Parked);
        let (mut under_way, mut queued): (Vec<Row>, Vec<Row>) =
            all.partition(|row| row.marker.is_some());
        under_way.sort_by(|one, other| one.marker.cmp(&other.marker));
        let mut blocked_until = None;
        for batch in under_way.chunk_by_mut(|one, other| one.marker == other.marker) {
            self.attempt(batch, Self::follow)?;
            if batch[0].marker.is_none() && batch[0].state != RowState::Done {
                return Ok(true);
            }
            if matches!(batch[0].state, RowState::Sending | RowState::Sent) {
                blocked_until = blocked_until.max(batch[0].due_at);
            }
        }
        self.drop_revoked(&mut queued)?;
        let Some(first) = queued.first() else {
            return Ok(false);
        };
        let is_backing_off = first.attempts > 0 && first.due_at > Some(Time::now());
        if let Some(until) = blocked_until.or(first.due_at.filter(|_| is_backing_off)) {
            queued.iter_mut().for_each(|row| row.due_at = row.due_at.max(Some(until)));
            return self.engine.db().save(&queued).map(|()| false);
        }
        if let Some(why) = self.reason_to_hold(&queued)? {
            queued.retain(|row| row.state != RowState::Held || row.note != why);
            queued.iter_mut().for_each(|row| {
                (row.state, row.due_at, row.note) = (RowState::Held, None, why.to_owned())
            });
            return self.engine.db().save(&queued).map(|()| false);
        }
        let size = batch_size(&queued);
        let (batch, rest) = queued.split_at_mut(size);
        self.attempt(batch, Self::send)?;
        rest.iter_mut().for_each(|row| {
            (row.state, row.due_at) = (RowState::Queued, batch[0].due_at.or(Some(Time::now())))
        });
        self.engine.db().save(rest)?;
        Ok(batch[0].marker.is_some() && !rest.is_empty() && batch[0].state != RowState::Sending)
    }

    /// Runs a step on the rows of one prompt, counts a failure against them, and saves them.
    fn attempt(
        &mut self,
        batch: &mut [Row],
        step: fn(&mut Self, &mut [Row]) -> Result<()>,
    ) -> Result<()> {
        if let Err(error) = step(self, batch) {
            step::fail(self.engine, batch, &error)?;
        }
        self.engine.db().save(batch)
    }

    /// The session is closed. What a pull request's agent never got goes to its work item's.
    fn abandon(&mut self) -> Result<()> {
        for row in &mut self.rows {
            let trace = match (&self.agent, &row.marker) {
                (Some(agent), Some(marker)) => agents::trace(self.engine, agent, marker)?,
                _ => Trace::Absent,
            };
            if trace >= Trace::Confirmed {
                step::finish(row, "delivered");
            } else if self.session != self.lane && row.activity.body().is_some() {
                (row.session, row.marker) = (Some(self.lane.clone()), None);
                step::requeue(row);
            } else {
                act::ignore(self.engine, row, "session-closed");
            }
        }
        self.engine.db().save(&self.rows)
    }

    /// Words that waited are judged by the config as it is now.
    fn drop_revoked(&self, queued: &mut Vec<Row>) -> Result<()> {
        if queued.is_empty() {
            return Ok(());
        }
        let config = self.engine.config();
        let record = self.lane.item().map(|item| self.engine.items().get(item)).transpose()?;
        let is_revoked = |row: &mut Row| {
            let voice = decide::voice_of(&config, record.as_ref(), &row.activity);
            row.activity.body().is_some() && voice == Voice::Stranger
        };
        let mut revoked: Vec<Row> = queued.extract_if(.., is_revoked).collect();
        revoked.iter_mut().for_each(|row| act::ignore(self.engine, row, "unauthorized-actor"));
        self.engine.db().save(&revoked)
    }

    fn reason_to_hold(&self, queued: &[Row]) -> Result<Option<&'static str>> {
        Ok(match self.lane.item() {
            _ if self.status == SessionStatus::Paused => Some("the session is paused"),
            _ if self.awaits_parked_start => Some("the start is parked"),
            Some(item) if self.agent.is_none() && graph::holds_spawn(self.engine, item)? => {
                Some("the item waits at its first gate")
            }
            _ if breaker::trips(self.engine, queued)? => Some("the session is paused"),
            _ => None,
        })
    }

    /// Sends the rows as one prompt, starting the agent if need be.
    fn send(&mut self, batch: &mut [Row]) -> Result<()> {
        let engine = self.engine;
        let body = prompt::batch(&engine.config(), batch)?;
        let marker = batch[0].marker.clone().unwrap_or_else(Prompt::fresh_marker);
        if let Some(agent) = self.agent.clone() {
            let Some(slot) = self.slot(batch)? else {
                return Ok(());
            };
            self.commit(batch, &marker)?;
            match agents::send(engine, &agent, &Prompt::new(&marker, &body))? {
                Sending::Sent => {
                    drop(slot);
                    return self.sent(batch, &agent, &marker);
                }
                Sending::NotReady(why) => return self.put_off(batch, &agent, &marker, &why),
                Sending::Dead if self.has_prompts_at_stake(&marker)? => {
                    return self.put_off(batch, &agent, &marker, "");
                }
                Sending::Dead => {}
            }
        } else if self.slot(batch)?.is_none() {
            return Ok(());
        }
        // The place is given up while the checkout is made, and asked for again.
        batch.iter_mut().for_each(|row| {
            (row.state, row.marker, row.note) = (RowState::Queued, None, String::new())
        });
        engine.db().save(batch)?;
        let launch = launch::prepare(engine, self.lane, self.session, self.agent.clone())?;
        let Some(slot) = self.slot(batch)? else {
            return Ok(());
        };
        self.commit(batch, &marker)?;
        let agent = launch.start(engine, &batch[0], &marker, &body)?;
        drop(slot);
        self.agent = Some(agent.clone());
        self.sent(batch, &agent, &marker)
    }

    /// Whether the dead pane held earlier prompts. They must be settled before it is replaced.
    fn has_prompts_at_stake(&self, marker: &str) -> Result<bool> {
        let is_earlier = |row: &Row| {
            row.marker.as_deref().is_some_and(|other| other != marker)
                && row.state != RowState::Parked
        };
        Ok(self
            .engine
            .db()
            .decided(self.lane)?
            .iter()
            .any(|row| row.session.as_ref() == Some(self.session) && is_earlier(row)))
    }

    fn commit(&self, batch: &mut [Row], marker: &str) -> Result<()> {
        for row in batch.iter_mut() {
            row.marker = Some(marker.to_owned());
            step::wait(row, RowState::Sending, Duration::ZERO, "");
        }
        self.engine.db().save(batch)
    }

    /// `None` if the rows must wait in the queue for `routing.maxSessions`.
    fn slot(&self, batch: &mut [Row]) -> Result<Option<Slot>> {
        let ahead = match slots::take(self.engine, self.session, &batch[0])? {
            Slot::Taken { ahead } if batch[0].marker.is_none() => ahead,
            free => return Ok(Some(free)),
        };
        let cap = self.engine.config().routing.max_sessions.unwrap_or_default();
        // Only a second look tells a queue from a moment's crowding.
        if let (RowState::Waiting, Some(item)) = (batch[0].state, self.session.item()) {
            let notice = format!(
                "This is queued: {cap} agent(s) may work at once, and {ahead} item(s) come first. It goes on by itself."
            );
            step::comment(self.engine, &format!("queued:{}", batch[0].activity.key), item, notice)?;
        } else {
            self.engine
                .emit(step::about(Event::info("session.queued"), &batch[0]).with("ahead", ahead));
        }
        let delay = if ahead < 2 * cap { SOON } else { 8 * SOON };
        let why = format!("waits for one of {cap} place(s), behind {ahead} item(s)");
        batch.iter_mut().for_each(|row| step::wait(row, RowState::Waiting, delay, &why));
        Ok(None)
    }

    /// The agent can't take it now. Unless a part is typed already, the batch is free to grow.
    fn put_off(&self, batch: &mut [Row], agent: &Agent, marker: &str, why: &str) -> Result<()> {
        let is_begun = agents::trace(self.engine, agent, marker)? != Trace::Absent;
        let delay = patience(batch[0].accepted_at).min(Duration::from_secs(2));
        for row in batch {
            row.marker.take_if(|_| !is_begun);
            step::wait(
                row,
                if is_begun { RowState::Sending } else { RowState::Queued },
                delay,
                why,
            );
        }
        Ok(())
    }

    fn sent(&mut self, batch: &mut [Row], agent: &Agent, marker: &str) -> Result<()> {
        for row in batch.iter_mut() {
            step::wait(row, RowState::Sent, SOON, "");
            row.changed_at = Time::now();
        }
        self.engine.db().save(batch)?;
        crash_point("recorded");
        breaker::count(self.engine, batch)?;
        agents::await_confirmation(self.engine, agent, marker, Instant::now() + CONFIRMATION_WAIT)?;
        self.follow(batch)
    }

    /// Finds out what became of a prompt, and moves its rows on.
    fn follow(&mut self, batch: &mut [Row]) -> Result<()> {
        let engine = self.engine;
        let (state, since, marker) =
            (batch[0].state, batch[0].changed_at, batch[0].marker.clone().unwrap_or_default());
        if state == RowState::Sending
            && batch[0].attempts > 0
            && batch[0].due_at > Some(Time::now())
        {
            return Ok(());
        }
        let (trace, is_dead) = self.trace(&marker)?;
        if trace >= Trace::Confirmed && state != RowState::Confirmed {
            self.confirmed(batch)?;
        }
        let age = Time::now().since(since);
        let mut set = |state, note| {
            batch.iter_mut().for_each(|row| step::wait(row, state, patience(since), note))
        };
        match trace {
            Trace::Confirmed if age < TRANSCRIPT_PATIENCE => set(RowState::Confirmed, ""),
            Trace::Confirmed | Trace::Recorded => {
                batch.iter_mut().for_each(|row| step::finish(row, "delivered"))
            }
            Trace::Absent if is_dead && state == RowState::Sending => release(batch),
            Trace::Absent if is_dead => {
                release(batch);
                return Err(self.death()?);
            }
            Trace::Absent if state == RowState::Sending && self.status == SessionStatus::Paused => {
                release(batch)
            }
            Trace::Absent | Trace::Pasted if state == RowState::Sending => return self.send(batch),
            // The process that had it was replaced.
            Trace::Absent => release(batch),
            _ if state == RowState::Confirmed => set(RowState::Confirmed, ""),
            _ if state == RowState::Unconfirmed
                || age.as_secs() >= engine.config().routing.delivery.confirm_seconds =>
            {
                set(
                    RowState::Unconfirmed,
                    "it was typed, but the agent has not said that it took it",
                );
                if state != RowState::Unconfirmed {
                    engine.emit(step::about(Event::warning("dispatch.unconfirmed"), &batch[0]));
                }
            }
            _ => set(RowState::Sent, ""),
        }
        Ok(())
    }

    /// The prompt's trace, and whether the agent was already dead when it was taken.
    fn trace(&self, marker: &str) -> Result<(Trace, bool)> {
        let Some(agent) = &self.agent else {
            return Ok((Trace::Absent, true));
        };
        let trace = agents::trace(self.engine, agent, marker)?;
        if trace != Trace::Absent || agents::status(self.engine, agent)?.state != AgentState::Dead {
            return Ok((trace, false));
        }
        Ok((agents::trace(self.engine, agent, marker)?, true))
    }

    fn death(&self) -> Result<Error> {
        let status =
            self.agent.as_ref().map(|agent| agents::status(self.engine, agent)).transpose()?;
        let how = status.map(|status| status.detail).unwrap_or_default();
        Ok(Error::failed(format!(
            "the agent ended before the prompt entered its conversation ({how})"
        )))
    }

    fn confirmed(&self, batch: &[Row]) -> Result<()> {
        let engine = self.engine;
        for row in batch {
            step::react(engine, row, &engine.config().routing.reactions.completed)?;
            let harness = self.agent.as_ref().map(|agent| &agent.harness);
            engine
                .emit(step::about(Event::info("dispatch.succeeded"), row).with("harness", harness));
        }
        let (Some(item), Some(of)) = (self.lane.item(), self.session.item()) else {
            return Ok(());
        };
        engine.sessions().update(item, |record| {
            let Some(endpoint) = record.endpoint_mut(of) else {
                return Ok(());
            };
            if endpoint.last_event_at.is_none() {
                launch::announce(engine, item, of, endpoint)?;
            }
            endpoint.note_deliveries(batch.iter().map(|row| row.activity.delivery_id.clone()));
            Ok(())
        })
    }
}

/// The prompt is nowhere, so its rows are free to go into another.
fn release(batch: &mut [Row]) {
    for row in batch {
        row.marker = None;
        step::wait(row, RowState::Queued, Duration::ZERO, "");
    }
}

/// The longer something has not changed, the less often it is looked at.
fn patience(since: Time) -> Duration {
    (Time::now().since(since) / 4).clamp(SOON, Duration::from_secs(10))
}

/// How many rows fit in one prompt; at least one.
fn batch_size(queued: &[Row]) -> usize {
    let mut bytes = 0;
    let fits = |row: &&Row| {
        bytes += row.text.as_ref().map_or(0, String::len);
        bytes <= LARGEST_BATCH
    };
    queued.iter().take_while(fits).count().max(1)
}
