//! Hands a lane over, and clears away one that is another member's.

use std::path::Path;
use std::thread;
use std::time::{Duration, Instant};

use super::record::{Bundle, Checkout, ITEMS_ENTRIES, Notes, encode};
use crate::core::decide::Unpushed;
use crate::core::engine::{Engine, OpenLane, tasks};
use crate::core::item::{Doing, Item};
use crate::core::workspaces::{self, Released};
use crate::model::{Error, Event, ItemRef, Result, RowState, digest};
use crate::ports::cluster::Cluster;
use crate::store::db::{Held, Holding};
use crate::store::lock::Lock;
use crate::store::{Job, file};

const LOCK_PATIENCE: Duration = Duration::from_millis(250);
/// It outlasts an election, but not a refusal that will never end.
const UPLOAD_PATIENCE: Duration = Duration::from_secs(30);
/// A request to a tracker has ended by then, one way or the other.
const POST_PATIENCE: Duration = Duration::from_secs(35);

/// Begins to hand the lane over, unless an agent of it is in a turn or about to be.
pub fn stop_work(engine: &Engine, lane: &ItemRef) -> Result<()> {
    let (target, ends_turns) = (lane.into(), engine.drain()? == Some(true));
    let work_lock = engine.layout().lane_lock("work", &target);
    let Some(_alone) = Lock::try_acquire(&work_lock, LOCK_PATIENCE)? else { return Ok(()) };
    if !engine.is_ours(&target)? {
        return Ok(());
    }
    let open = OpenLane::open(engine, &target)?;
    if ends_turns || open.item().map_or(Ok(true), |item| is_between_turns(engine, item))? {
        engine.db().advance_held(lane, Holding::Working, Holding::Packing, None)?;
    }
    Ok(())
}

fn is_between_turns(engine: &Engine, item: &Item) -> Result<bool> {
    let is_under_way =
        |state| matches!(state, RowState::Sending | RowState::Sent | RowState::Confirmed);
    // The item must have heard of a turn's end, or the next agent would be told to go on with it.
    let seems_working =
        item.is_active() && item.supervision.values().any(|it| it.doing == Doing::Working);
    Ok(!seems_working
        && !engine.db().decided(&item.id().into())?.iter().any(|row| is_under_way(row.state))
        && !tasks::are_pending(engine, item.id())?
        && !engine
            .driver()
            .statuses(&Vec::from_iter(item.sessions.agents()))?
            .iter()
            .any(|it| it.in_turn))
}

/// Ends its agents, and puts what they have not pushed into NATS.
pub fn pack(engine: &Engine, cluster: &dyn Cluster, held: &Held) -> Result<()> {
    let (lane, mut notes, began) = (&held.lane, Notes::of(held)?, Instant::now());
    notes.checkouts.clear();
    let item = engine.items().get(lane)?;
    item.sessions
        .all_agents()
        .try_for_each(|agent| engine.end_agent(&lane.into(), &agent, false))?;
    for (of, session) in item.sessions.all.iter().filter(|(_, session)| session.has_own_agent()) {
        if session.was_launched() || item.queue.has_changed_checkout {
            notes.checkouts.insert(of.clone(), pack_checkout(engine, cluster, of, &session.cwd)?);
        }
    }
    let is_posting =
        || engine.db().snapshot::<Item>(lane, &[]).map(|it| it.is_some_and(|it| it.is_posting));
    while began.elapsed() < POST_PATIENCE && is_posting()? {
        thread::sleep(Duration::from_millis(50));
    }
    engine
        .db()
        .advance_held(lane, Holding::Packing, Holding::Packed, Some(&encode(&notes)?))
        .map(drop)
}

fn pack_checkout(
    engine: &Engine,
    cluster: &dyn Cluster,
    of: &ItemRef,
    cwd: &Path,
) -> Result<Checkout> {
    let config = engine.config();
    let path = Bundle::path(engine.layout(), of);
    let packed = match config.routing.workspace.root.is_some()
        && workspaces::folder_of(&config, of) == cwd
    {
        true => workspaces::pack(&config, engine, of, &path),
        false => Err(Error::failed("it is in a folder that is not the item's own")),
    };
    // The same at every try, so that a failed one leaves nothing behind.
    let file = format!("work-{}", digest(&format!("{} {}", config.instance.name, of.key())));
    let sent = packed.and_then(|packed| {
        packed
            .map(|packed| upload(cluster, &file, &path).map(|()| Bundle { file, packed }))
            .transpose()
    });
    file::remove(&path)?;
    let (unpushed, bundle) = match sent {
        Ok(None) => (Unpushed::Nothing, None),
        Ok(bundle) => (Unpushed::Carried, bundle),
        // With NATS down it can't be handed over at all yet.
        Err(error) if !engine.has_lease()? => return Err(error),
        // The checkout then stays, and the ticket says so.
        Err(error) => (Unpushed::Left(config.without_home(&error.message)), None),
    };
    Ok(Checkout { whereabouts: workspaces::whereabouts(&config, of)?, unpushed, bundle })
}

fn upload(cluster: &dyn Cluster, file: &str, path: &Path) -> Result<()> {
    let began = Instant::now();
    loop {
        match cluster.upload(file, path) {
            Err(_) if began.elapsed() < UPLOAD_PATIENCE => thread::sleep(UPLOAD_PATIENCE / 10),
            uploaded => return uploaded,
        }
    }
}

/// Only a checkout with work that no other machine has is left.
pub fn clear_away(engine: &Engine, held: &Held) -> Result<()> {
    let (config, db, lane, notes) = (engine.config(), engine.db(), &held.lane, Notes::of(held)?);
    let mut open = OpenLane::open_moving(engine, &lane.into())?;
    let item = open.item().cloned().unwrap_or_else(|| Item::blank(lane));
    item.sessions.all_agents().try_for_each(|agent| engine.forget_agent(&lane.into(), &agent))?;
    // This also ends a clone that is under way for one of its rows.
    db.clear_lane(lane, ITEMS_ENTRIES, notes.is_unknown_to_owner)?;
    let mut kept = Vec::new();
    let others = item.sessions.pull_requests().filter(|(_, session)| session.has_own_agent());
    for of in others.map(|(of, _)| of).chain([lane]) {
        let has_gone = held.stage == Holding::HandedOver
            && notes.checkouts.get(of).is_some_and(|checkout| checkout.bundle.is_some());
        let left = workspaces::leave(&config, engine, of, has_gone);
        if let Some(Released::Kept { path, .. }) =
            engine.report(left, || Event::warning("workspace.kept").item(of))
        {
            kept.push(path);
        }
    }
    open.set_item(Item::blank(lane));
    open.commit()?;
    db.clear_lane(lane, ITEMS_ENTRIES, false)?;
    db.forget_held(lane)?;
    if !item.is_blank() {
        let owner = db.claim_of(lane)?.and_then(|taken| taken.claim.owner);
        engine.emit(Event::info("cluster.left").item(lane).with("to", owner).with("kept", kept));
    }
    engine.wake(Job::Admit);
    Ok(())
}
