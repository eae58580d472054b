//! Copies the buckets into this member's database.

use serde::Deserialize;

use super::record::{Notes, Record, decode, encode};
use super::relaying::SharedCursor;
use super::troubles::{Trouble, UNREADABLE};
use crate::core::decide::Task;
use crate::core::engine::Engine;
use crate::core::item::Item;
use crate::model::cluster::Member;
use crate::model::{Event, ItemRef, Result, Time};
use crate::ports::cluster::{Bucket, IDENTITY, Log, Stored};
use crate::store::Job;
use crate::store::db::{CLUSTER, Entry, Held, Holding, KnownMember, Mirrored, Taken};

fn cursor_name(log: Log) -> &'static str {
    match log {
        Log::Activities => "after-activity",
        Log::Bucket(Bucket::Members) => "after-member",
        Log::Bucket(Bucket::Items) => "after-item",
        Log::Bucket(Bucket::Cursors) => "after-cursor",
    }
}

/// The revision after which that log is to be followed.
pub fn cursor(engine: &Engine, log: Log) -> Result<u64> {
    Ok(engine.db().get(CLUSTER, cursor_name(log))?.unwrap_or(0))
}

pub fn cursor_at(log: Log, revision: u64) -> Result<Entry> {
    Entry::new(CLUSTER, cursor_name(log), &revision)
}

/// What can't be read must not keep all that follows it out.
pub fn readable<T: for<'a> Deserialize<'a>>(
    engine: &Engine,
    what: &str,
    stored: &Stored,
) -> Option<T> {
    let read = decode(what, &stored.value).or_else(|error| {
        let (part, since) = (format!("reading {what}"), Time::now());
        engine.db().put(
            CLUSTER,
            UNREADABLE,
            &Trouble { part, error: error.message.clone(), since },
        )?;
        Err(error)
    });
    engine.report(read, || Event::error("cluster.unreadable").with("revision", stored.revision))
}

/// What was passed over may be readable after an upgrade, or have been replaced.
pub fn rewind_if_any_was_unreadable(engine: &Engine) -> Result<()> {
    if engine.db().get::<Trouble>(CLUSTER, UNREADABLE)?.is_some() {
        for bucket in [Bucket::Members, Bucket::Items, Bucket::Cursors] {
            engine.db().delete(CLUSTER, cursor_name(Log::Bucket(bucket)))?;
        }
    }
    engine.db().delete(CLUSTER, UNREADABLE)
}

pub fn note_member(engine: &Engine, stored: &Stored) -> Result<()> {
    let cursor = cursor_at(Log::Bucket(Bucket::Members), stored.revision)?;
    let is_member = stored.key != IDENTITY;
    let Some(member) = is_member.then(|| readable::<Member>(engine, "a lease", stored)).flatten()
    else {
        return engine.db().put_entry(&cursor);
    };
    let known = KnownMember { member, revision: stored.revision, heard_at: Time::now() };
    engine.db().note_member(&known, &cursor)
}

pub fn note_cursor(engine: &Engine, stored: &Stored) -> Result<()> {
    let shared = readable::<SharedCursor>(engine, "a cursor", stored);
    if let Some(it) = shared.filter(|it| it.by != engine.config().instance.name) {
        engine.db().note_shared(&it.space, &it.key, &it.value)?;
    }
    engine.db().put_entry(&cursor_at(Log::Bucket(Bucket::Cursors), stored.revision)?)
}

/// This is also how a lane that this member has claimed gets here, and how it learns that it has
/// lost one. Returns the lane.
pub fn note_record(engine: &Engine, stored: &Stored) -> Result<Option<ItemRef>> {
    let cursor = cursor_at(Log::Bucket(Bucket::Items), stored.revision)?;
    let Some(mut record) = readable::<Record>(engine, "an item's record", stored) else {
        return engine.db().put_entry(&cursor).map(|()| None);
    };
    let (config, db, revision) = (engine.config(), engine.db(), stored.revision);
    let (name, lane) = (&config.instance.name, config.respelled(&record.lane));
    let is_ours = record.claim.owner.as_ref() == Some(name);
    let is_claimed = is_ours && record.claim.is_new && record.claim.term == db.term()?;
    let arrival = is_claimed.then(|| arrival(&lane, &record, revision)).transpose()?;
    // The others were about the last machine's agents and folders.
    let is_anyones =
        |task: &str| matches!(serde_json::from_str(task), Ok(Task::FetchComments { .. }));
    record.carried.tasks.retain(|(_, task)| is_anyones(task));
    record.used.remove(name);
    let was_in_line = db.claim_of(&lane)?.is_some_and(|before| before.claim.spot.is_some());
    let changes_line = !is_ours && (was_in_line || record.claim.spot.is_some());
    let is_overruled = record.item.is_none()
        && db.item::<Item>(&lane)?.is_some_and(|stored| stored.value.is_live());
    let Record { claim, item, carried, used, .. } = record;
    let item = item.map(|item| item.to_row(claim.marks)).transpose()?;
    let taken = Taken { lane: lane.clone(), revision, claim };
    let mirrored = Mirrored {
        taken,
        is_ours,
        is_overruled,
        item,
        carried: &carried,
        used_elsewhere: used,
        arrival,
    };
    if db.mirror(&mirrored, &cursor)? {
        engine.wake(Job::Decide((&lane).into()));
    }
    if changes_line {
        engine.wake(Job::Admit);
    }
    Ok(Some(lane))
}

fn arrival(lane: &ItemRef, record: &Record, revision: u64) -> Result<Held> {
    let arrival = record.origin.clone().zip(record.item.clone());
    let stage = if arrival.is_some() { Holding::Arriving } else { Holding::Working };
    let (checkouts, files) = (record.checkouts.clone(), record.files());
    let in_checkout = |(_, task): &(String, String)| match serde_json::from_str(task) {
        Ok(Task::InCheckout(effect)) => Some(effect),
        _ => None,
    };
    let undone = record.carried.tasks.iter().filter_map(in_checkout).collect();
    let notes = encode(&Notes { checkouts, files, arrival, undone, ..Notes::default() })?;
    Ok(Held {
        revision,
        term: record.claim.term,
        through: record.claim.through,
        ..Held::new(lane, stage, notes)
    })
}
