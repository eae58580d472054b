//! Fetches the fact that a decision has asked for.

use std::time::Duration;

use super::handle::Engine;
use crate::config::Config;
use crate::core::decide::{Fact, Need};
use crate::core::graph::{self, Disk, Inputs};
use crate::core::item::Mark;
use crate::core::{usage, workspaces};
use crate::model::{Done, ItemRef, Outcome, Result, RowState, Target, Time};

/// How far back a command looks for what overtook it.
const HISTORY: u32 = 200;
/// How long another member may take to decide on what it was passed, and to say so.
const ON_ITS_WAY: Duration = Duration::from_secs(30);

/// A clone or a setup ends as soon as `is_cancelled` says so.
pub fn fetch(
    engine: &Engine,
    config: &Config,
    lane: &Target,
    need: &Need,
    is_cancelled: &dyn Fn() -> bool,
) -> Result<Fact> {
    let (db, disk) = (engine.db(), Disk(config));
    Ok(match need {
        Need::Backlog {} => Fact::Backlog(db.rows(Some(lane), false, u32::MAX)?),
        Need::History {} => Fact::History(db.rows(Some(lane), true, HISTORY)?),
        Need::Delivered {} => Fact::Delivered(db.delivered(lane)?),
        Need::Begun {} => Fact::Begun(db.created_at()?),
        Need::AnyLive {} => {
            Fact::AnyLive(config.cluster.is_on() || db.has_marked(Mark::any(&[Mark::LiveSession]))?)
        }
        Need::Other { item } => Fact::Other(Box::new(engine.items().anywhere(item)?)),
        Need::Owners { pull } => {
            // In this order, since an item is the one until its commit makes it the other.
            let mut owners = [db.owners_to_be(pull)?, db.linked_to(pull, true)?].concat();
            owners.extend(lately_routed_to(engine, config, pull)?);
            owners.sort();
            owners.dedup();
            Fact::Owners(owners)
        }
        Need::LinkedTo { pull } => Fact::LinkedTo(db.linked_to(pull, false)?),
        Need::Waiters { ticket } => Fact::Waiters(db.waiters(ticket)?),
        Need::HeldBackBy { ticket } => Fact::HeldBackBy(db.held_back_by(ticket)?),
        Need::BlockedBy { item } => Fact::BlockedBy(engine.tracker(&item.repo).blocked_by(item)?),
        Need::PresetLabels { repo } => {
            Fact::PresetLabels(engine.tracker(repo).preset_labels(repo)?)
        }
        Need::NameTaken { name } => Fact::NameTaken(db.is_agent_name_taken(name)?),
        Need::Statuses { agents } => Fact::Statuses(engine.driver().statuses(agents)?),
        Need::StatusesOrUnknown { agents } => {
            Fact::StatusesOrUnknown(engine.statuses_or_unknown(agents)?)
        }
        Need::Tokens { agent, created_at } => Fact::Tokens(engine.tokens(agent, *created_at)?),
        Need::Used { item } => Fact::Used(usage::of_item(db, config, item)?.amounts()),
        Need::Trace { agent, marker } => Fact::Trace(engine.driver().trace(agent, marker)?),
        Need::Graph { name } => Fact::Graph(disk.graph(name)?),
        Need::File { folder, name } => Fact::File(disk.file(folder, name)?),
        Need::StateFile { folder } => Fact::StateFile(disk.state_file(folder)?),
        Need::MissingHarnesses { folder } => {
            Fact::MissingHarnesses(disk.missing_harnesses(folder)?)
        }
        Need::HarnessesLacking {} => Fact::HarnessesLacking(disk.harnesses_lacking()?),
        Need::Verdict { invocation } => Fact::Verdict(disk.verdict(invocation)?),
        Need::Subject { item } => Fact::Subject(engine.tracker(&item.repo).subject(item)?),
        Need::Changes { on, remarks } => {
            Fact::Changes(engine.tracker(&on.repo).changes(on, remarks)?)
        }
        Need::Threads { pull } => Fact::Threads(engine.forge(&pull.repo)?.threads(pull)?),
        Need::Editors { item, since } => {
            Fact::Editors(engine.tracker(&item.repo).editors(item, *since)?)
        }
        Need::Comments { item, since } => {
            Fact::Comments(engine.tracker(&item.repo).comments_since(item, *since)?)
        }
        Need::OwnAccount { repo } => Fact::OwnAccount(engine.tracker(repo).own_account(repo)?),
        Need::PullRequest { pull } => {
            Fact::PullRequest(engine.forge(&pull.repo)?.pull_request(pull)?)
        }
        Need::PullState { pull } => Fact::PullState(engine.forge(&pull.repo)?.pull_state(pull)?),
        Need::Dequeued { pull } => Fact::Dequeued(engine.forge(&pull.repo)?.dequeued(pull)?),
        Need::Checks { repo, sha } => Fact::Checks(engine.forge(repo)?.checks(repo, sha)?),
        Need::Review { pull, id } => Fact::Review(engine.forge(&pull.repo)?.review(pull, id)?),
        Need::ClosingReferences { pull } => {
            Fact::ClosingReferences(engine.forge(&pull.repo)?.closing_references(pull)?)
        }
        Need::Checkout { item, head } => {
            let checkout = workspaces::prepare(config, engine, item, head.as_ref(), is_cancelled)?;
            let specs = graph::place(config, item, &checkout)?;
            Fact::Checkout((checkout, specs))
        }
    })
}

/// The work items that have yet to decide on what this pull request has passed on to them, as far as
/// is known here. In a cluster that may be in no inbox at all.
fn lately_routed_to(engine: &Engine, config: &Config, pull: &ItemRef) -> Result<Vec<ItemRef>> {
    if !config.cluster.is_on() {
        return Ok(Vec::new());
    }
    let (db, mut owners) = (engine.db(), Vec::new());
    let rows = db.rows(Some(&pull.into()), true, HISTORY)?.into_iter();
    for row in rows.filter(|row| Time::now().since(row.changed_at) < ON_ITS_WAY) {
        let Outcome::Done(Done::Routed(routed_to)) = row.outcome else { continue };
        for owner in routed_to {
            let here = db.rows(Some(&(&owner).into()), true, HISTORY)?.into_iter();
            let elsewhere = db.mail_elsewhere(&owner)?.into_iter().map(|it| (it.key, it.state));
            let mut known = here.map(|it| (it.activity.key, it.state)).chain(elsewhere);
            owners.retain(|earlier| *earlier != owner);
            if !known.any(|(key, state)| key == row.activity.key && state != RowState::New) {
                owners.push(owner);
            }
        }
    }
    Ok(owners)
}
