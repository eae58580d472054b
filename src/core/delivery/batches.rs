//! Which rows go out next, and together.

use super::follow::{self, Followed};
use super::recipient::Recipient;
use super::{fallback, send};
use crate::core::decide::{self, Role};
use crate::core::engine::{Engine, OpenLane};
use crate::core::queue;
use crate::model::{Done, DropReason, Outcome, Result, Row, RowState, Target, Time, Wait};
use crate::ports::driver::Trace;
use crate::store::Job;
use crate::store::records::SessionStatus;

/// What waits goes out as one prompt, up to this many bytes of it.
const LARGEST_BATCH: usize = 96 << 10;

/// The caller holds the lane's work lock.
pub fn deliver(engine: &Engine, lane: &Target) -> Result<()> {
    let mut sessions: Vec<Target> =
        engine.db().decided(lane)?.into_iter().filter_map(|row| row.session).collect();
    sessions.sort();
    sessions.dedup();
    for session in &sessions {
        while advance(engine, lane, session)? {}
    }
    Ok(())
}

/// Takes one step, and says whether another may follow at once.
fn advance(engine: &Engine, lane: &Target, session: &Target) -> Result<bool> {
    let mut open = OpenLane::open_after(engine, lane, |open| fallback::due(engine, open, session))?;
    let mut to = Recipient::of(engine, &open, lane, session)?;
    let mut rows = engine.db().decided(lane)?;
    rows.retain(|row| row.session.as_ref() == Some(session));
    if to.status == SessionStatus::Closed {
        return abandon(&to, open, rows).map(|()| false);
    }
    take_up_parked(&mut open, &mut rows);
    drop_revoked(&to, &mut open, &mut rows)?;
    open.commit()?;
    drop(open);

    rows.retain(|row| row.state != RowState::Parked);
    let (mut under_way, mut queued): (Vec<Row>, Vec<Row>) =
        rows.into_iter().partition(|row| row.marker.is_some());
    under_way.sort_by(|one, other| one.marker.cmp(&other.marker));
    let mut blocked_until = None;
    for batch in under_way.chunk_by_mut(|one, other| one.marker == other.marker) {
        let followed = follow::follow(&to, batch).and_then(|followed| match followed {
            Followed::CutShort => send::send(&mut to, batch),
            Followed::Settled => Ok(()),
        });
        followed.or_else(|error| to.fail(batch, &error))?;
        if batch[0].marker.is_none() && batch[0].state != RowState::Done {
            return Ok(true);
        }
        if matches!(batch[0].state, RowState::Sending | RowState::Sent) {
            blocked_until = blocked_until.max(batch[0].due_at);
        }
    }
    let Some(first) = queued.first() else {
        return Ok(false);
    };
    let backoff = first.due_at.filter(|_| first.is_backing_off(Time::now()));
    if let Some(until) = blocked_until.or(backoff) {
        queued.iter_mut().for_each(|row| row.due_at = row.due_at.max(Some(until)));
        return engine.db().save(&queued).map(|()| false);
    }
    send_next(&mut to, &mut queued).or_else(|error| to.fail(&mut queued, &error).map(|()| false))
}

fn send_next(to: &mut Recipient, queued: &mut [Row]) -> Result<bool> {
    let engine = to.engine;
    if !queue::has_place(engine, to.agent.as_ref(), &queued[0])? {
        if let Some(mut open) = to.clear(queued)? {
            for row in queued.iter_mut() {
                let wait = if row.waits_for(&Wait::Place) { Wait::Place } else { Wait::Turn };
                row.hold(RowState::Waiting, wait);
            }
            open.save(queued);
            open.commit()?;
            engine.wake(Job::Admit);
        }
        return Ok(false);
    }
    let (batch, rest) = queued.split_at_mut(batch_size(queued));
    send::send(to, batch)?;
    let first = &batch[0];
    let is_held = first.state == RowState::Held || first.waits_for(&Wait::NextDay);
    if (is_held || first.limit().is_some()) && !rest.is_empty() {
        return to.clear(rest).map(|open| open.is_some());
    }
    for row in rest.iter_mut() {
        (row.state, row.outcome) = (RowState::Queued, Outcome::Queued(Wait::Turn));
        row.due_at = first.due_at.or(Some(Time::now()));
    }
    engine.db().save(rest)?;
    Ok(first.marker.is_some() && !rest.is_empty() && first.state != RowState::Sending)
}

/// New words must not overtake parked ones, so those get another try with them.
fn take_up_parked(open: &mut OpenLane, rows: &mut [Row]) {
    let is_new = |row: &&Row| row.state == RowState::Queued && row.attempts == 0;
    let Some(newest) = rows.iter().filter(is_new).map(|row| row.id).max() else {
        return;
    };
    for row in rows.iter_mut().filter(|row| row.state == RowState::Parked && row.id < newest) {
        row.retry_at(Time::now());
        open.save(std::slice::from_ref(row));
    }
}

/// Words that waited are judged by the config as it is now.
fn drop_revoked(to: &Recipient, open: &mut OpenLane, rows: &mut Vec<Row>) -> Result<()> {
    let is_revoked = |row: &mut Row| {
        row.marker.is_none()
            && row.activity.body().is_some()
            && !decide::is_reviewers(&open.config, &row.activity)
            && decide::role(&open.config, open.item(), &row.activity) == Role::Stranger
    };
    let mut revoked: Vec<Row> = rows.extract_if(.., is_revoked).collect();
    open.stage(to.give_up(&mut revoked, DropReason::UnauthorizedActor))?;
    open.save(&revoked);
    Ok(())
}

/// The session is closed. What a pull request's agent never got goes to its work item's.
fn abandon(to: &Recipient, mut open: OpenLane, mut rows: Vec<Row>) -> Result<()> {
    for row in &mut rows {
        let trace = match (&to.agent, &row.marker) {
            (Some(agent), Some(marker)) => to.engine.driver().trace(agent, marker)?,
            _ => Trace::Absent,
        };
        if trace >= Trace::Confirmed {
            row.finish(Outcome::Done(Done::Delivered));
        } else if to.session != to.lane && row.activity.body().is_some() {
            (row.session, row.marker) = (Some(to.lane.clone()), None);
            row.retry_at(Time::now());
            to.engine.wake(Job::Work(to.lane.clone()));
        } else {
            open.stage(to.give_up(std::slice::from_mut(row), DropReason::SessionClosed))?;
        }
    }
    open.save(&rows);
    open.commit()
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
