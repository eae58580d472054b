//! The operator's say over what is stuck in the inbox.

use crate::core::access::{self, Right};
use crate::core::decide::{self, Effect, Input, Request};
use crate::core::engine::{Engine, OpenLane};
use crate::core::views::inbox::InboxRow;
use crate::model::{
    Caller, DropReason, Error, Event, Outcome, Result, Row, RowState, Target, Time,
};
use crate::store::Job;

/// Which rows a command means.
pub enum Chosen {
    Row(i64),
    /// The parked rows of one work item or standing session.
    Lane(Target),
    /// Every parked row.
    All,
}

/// Tries rows again now. An unconfirmed row is typed again, so it is retried only by its id.
pub fn retry(engine: &Engine, caller: &Caller, chosen: &Chosen) -> Result<Vec<InboxRow>> {
    change(engine, caller, chosen, |_, row| {
        match row.state {
            RowState::Unconfirmed => row.marker = None,
            RowState::Parked | RowState::New | RowState::Queued => {}
            other => {
                let why = format!("row {} is {}, and needs no retry", row.id, other.name());
                return Err(Error::refused(why));
            }
        }
        row.retry_at(Time::now());
        Ok(Event::info("inbox.retried"))
    })
}

/// Gives rows up for good.
pub fn discard(engine: &Engine, caller: &Caller, chosen: &Chosen) -> Result<Vec<InboxRow>> {
    change(engine, caller, chosen, |lane, row| {
        if row.state == RowState::Done {
            return Err(Error::refused(format!("row {} is finished already", row.id)));
        }
        if lane.item().is_some() {
            lane.apply(&Input::Request(Request::Abandon(Box::new(row.clone()))))?;
        }
        row.finish(Outcome::Dropped(DropReason::ByOperator));
        Ok(Event::info("inbox.dropped"))
    })
}

fn change(
    engine: &Engine,
    caller: &Caller,
    chosen: &Chosen,
    each: impl Fn(&mut OpenLane, &mut Row) -> Result<Event>,
) -> Result<Vec<InboxRow>> {
    access::require(&engine.config(), caller, Right::Work)?;
    let db = engine.db();
    let missing =
        |id| Error::not_found(format!("the inbox has no row {id}; see `the-loop inbox list`"));
    let lanes = match chosen {
        Chosen::Row(id) => vec![db.row(*id)?.ok_or_else(|| missing(id))?.lane],
        Chosen::Lane(lane) => vec![lane.clone()],
        Chosen::All => {
            let parked = db.summary()?.into_iter().filter(|rows| rows.state == RowState::Parked);
            parked.map(|rows| rows.lane).collect()
        }
    };
    let mut changed = Vec::new();
    for target in lanes {
        let mut lane = OpenLane::open(engine, &target)?;
        let mut rows = match chosen {
            Chosen::Row(id) => Vec::from_iter(db.row(*id)?),
            _ => db.decided(&target)?,
        };
        rows.retain(|row| matches!(chosen, Chosen::Row(_)) || row.state == RowState::Parked);
        for row in &mut rows {
            let event = decide::about(each(&mut lane, row)?, &target, &row.activity);
            lane.stage([Effect::Log(event)])?;
            lane.save(std::slice::from_ref(row));
        }
        lane.commit()?;
        engine.wake(Job::Decide(target));
        changed.extend(rows.iter().map(InboxRow::from));
    }
    Ok(changed)
}
