//! Writes a lane that this member holds to its record.

use std::time::Duration;

use super::record::{Checkout, Checkouts, ITEMS_ENTRIES, Notes, Origin, Record, encode, key_of};
use crate::config::Config;
use crate::core::decide::{self, MoveCause};
use crate::core::engine::Engine;
use crate::core::graph::Disk;
use crate::core::item::{Doing, Item};
use crate::core::workspaces;
use crate::model::cluster::Claim;
use crate::model::{
    Agent, Event, ItemRef, Outcome, Outgoing, Result, RowState, Time, Wait, digest,
};
use crate::ports::cluster::{Bucket, Cluster, Over};
use crate::store::db::{Held, Holding, Snapshot};

/// How much working time is worth a write of its own.
const USAGE_STEP: Duration = Duration::from_secs(60);

/// Says whether the record was as this member had left it.
pub fn save(engine: &Engine, cluster: &dyn Cluster, lane: &ItemRef) -> Result<bool> {
    let (config, db) = (engine.config(), engine.db());
    let Some(snapshot) = db.snapshot::<Item>(lane, ITEMS_ENTRIES)? else { return Ok(true) };
    let (held, mut notes) = (snapshot.held.clone(), Notes::of(&snapshot.held)?);
    let mut record = record_of(engine, &config, snapshot, &notes)?;
    let used_here = db.used_here(&lane.into())?;
    let worked = used_here.iter().map(|turns| u128::from(turns.millis)).sum::<u128>();
    let digest = digest(&format!("{} {}", encode(&record)?, worked / USAGE_STEP.as_millis()));
    let mut saved = Held { digest, term: record.claim.term, ..held.clone() };
    if (&saved.digest, saved.term) == (&held.digest, held.term) {
        return db.note_saved(&saved).map(|()| true);
    }
    record.used = db.used_elsewhere(&lane.into())?;
    record.used.extend((!used_here.is_empty()).then(|| (config.instance.name.clone(), used_here)));
    let (value, over) = (encode(&record)?, Over::Revision(held.revision));
    let Some(revision) = cluster.write(Bucket::Items, &key_of(lane), value.as_bytes(), over)?
    else {
        return db.doubt(lane).map(|()| false);
    };
    saved.revision = revision;
    db.note_saved(&saved)?;
    let named = record.files();
    let unused = Vec::from_iter(notes.files.extract_if(.., |file| !named.contains(file)));
    for file in &unused {
        engine.report(cluster.remove_file(file), || Event::warning("state.untidy").item(lane));
    }
    if !unused.is_empty() {
        notes.checkouts = record.checkouts;
        db.advance_held(lane, held.stage, held.stage, Some(&encode(&notes)?))?;
    }
    Ok(true)
}

/// Without what it has used.
fn record_of(
    engine: &Engine,
    config: &Config,
    snapshot: Snapshot<Item>,
    notes: &Notes,
) -> Result<Record> {
    let (name, is_packed) = (&config.instance.name, snapshot.held.stage == Holding::Packed);
    let mut claim = Claim { term: engine.db().term()?, ..claim_of(config, &snapshot) };
    let checkouts = match &snapshot.item {
        Some(item) if !is_packed => checkouts(engine, config, item, &notes.checkouts),
        _ => notes.checkouts.clone(),
    };
    claim.branches = checkouts.values().flat_map(|it| it.whereabouts.branches()).collect();
    if is_packed {
        (claim.owner, claim.is_offered, claim.spot) = (None, false, None);
    }
    let origin = is_packed.then(|| Origin { from: name.clone(), cause: MoveCause::Drained });
    let Snapshot { held, item, carried, .. } = snapshot;
    Ok(Record { claim, origin, item, carried, checkouts, ..Record::blank(&held.lane) })
}

fn claim_of(config: &Config, snapshot: &Snapshot<Item>) -> Claim {
    let Snapshot { held, marks, carried, is_posting, .. } = snapshot;
    let item = &snapshot.item.clone().unwrap_or_else(|| Item::blank(&held.lane));
    let open = || carried.rows.iter().filter(|row| row.state != RowState::Done);
    let has_agent = item.sessions.all.iter().any(|(_, session)| session.was_launched());
    // A row that has not been told to wait may be about to get a place here.
    let rests = |state: RowState, outcome: &Outcome| match state {
        RowState::Waiting => *outcome != Outcome::Queued(Wait::Turn),
        other => other == RowState::Held,
    };
    let is_rootless = !has_agent
        && held.stage == Holding::Working
        && item.kept.is_empty()
        && !item.queue.has_changed_checkout
        && carried.tasks.is_empty()
        && open().all(|row| rests(row.state, &row.outcome));
    let since =
        open().filter(|row| row.state == RowState::Waiting).map(|row| row.accepted_at).min();
    let is_at_work = |doing: &Doing| matches!(doing, Doing::Working | Doing::Resuming);
    Claim {
        owner: Some(config.instance.name.clone()),
        through: held.through,
        is_busy: item.is_live()
            || open().next().is_some()
            || !(carried.tasks.is_empty() && carried.relayed.is_empty())
            || carried.posts.iter().any(|post| !matches!(post.outgoing, Outgoing::Reaction { .. })),
        is_active: open().any(|row| !matches!(row.state, RowState::Held | RowState::Parked))
            || item.supervision.values().any(|watch| is_at_work(&watch.doing)),
        is_offered: is_rootless && !is_posting,
        harness: harness_wanted(config, item),
        spot: since.filter(|_| is_rootless).map(|since| item.spot(Time::from_millis(since))),
        marks: *marks,
        ..Claim::default()
    }
}

/// `None` if any worker's default will do.
fn harness_wanted(config: &Config, item: &Item) -> Option<String> {
    let launched =
        item.sessions.own().filter(|own| own.was_launched()).map(|own| own.harness.clone());
    let ticked = || item.loops(config)?.read(config, &Disk(config), item.id()).choices().harness;
    launched
        .or_else(|| item.switches.get(item.id()).map(|switch| switch.harness.clone()))
        .or_else(ticked)
        .or_else(|| decide::harness_named(&item.queue.labels))
}

/// What came with the item holds until an agent has been launched here.
fn checkouts(engine: &Engine, config: &Config, item: &Item, as_they_came: &Checkouts) -> Checkouts {
    let all = item.sessions.all.iter();
    let worked_in = all.filter(|(of, it)| it.was_launched() || as_they_came.contains_key(of));
    let each = worked_in.map(|(of, session)| {
        let is_untouched =
            !session.was_launched() || session.harness_session_id.starts_with(Agent::PLACEHOLDER);
        let came = as_they_came.get(of).filter(|_| is_untouched).cloned().unwrap_or_default();
        let unread = || Event::debug("cluster.branch_unread").item(of);
        let whereabouts = engine.report(workspaces::whereabouts(config, of), unread);
        (
            of.clone(),
            Checkout { whereabouts: whereabouts.unwrap_or(came.whereabouts.clone()), ..came },
        )
    });
    each.collect()
}
