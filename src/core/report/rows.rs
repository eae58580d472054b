//! The report's rows. Nothing here writes.

use std::collections::{BTreeMap, HashMap};

use schemars::JsonSchema;
use serde::Serialize;

use crate::core::decide::{self, AgentReading};
use crate::core::engine::Engine;
use crate::core::graph::Disk;
use crate::core::item::{Item, Mark, Receipt};
use crate::core::situation::{self, Call, Situation};
use crate::core::usage::{self, Used};
use crate::core::views::PullRow;
use crate::core::views::cluster::{self, Owners, Ownership};
use crate::model::{ItemRef, Outcome, Result, RowState, Target, Time};
use crate::sys::clock;

pub const DEFAULT_SINCE: &str = "12h";

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[schemars(rename = "ReportSection")]
pub enum Section {
    Ready,
    NeedsYou,
    Working,
    Queued,
    Merged,
}

impl Section {
    pub fn heading(self) -> &'static str {
        match self {
            Self::Ready => "Ready for review",
            Self::NeedsYou => "Needs you",
            Self::Working => "Working",
            Self::Queued => "Queued",
            Self::Merged => "Merged",
        }
    }
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ReportRow {
    pub section: Section,
    #[serde(rename = "ref")]
    pub item: ItemRef,
    pub url: String,
    pub title: String,
    #[serde(flatten)]
    pub ownership: Ownership,
    /// What it does, what it waits for, or why it needs you. Outside text is in backticks.
    pub summary: String,
    /// What a person is to do.
    pub action: Option<String>,
    /// Who that person is.
    pub asked: Vec<String>,
    /// Its place in the queue, from 1.
    pub queue_position: Option<usize>,
    pub blocked_by: Vec<ItemRef>,
    /// Their addresses, in that order.
    pub blocker_urls: Vec<String>,
    pub pull_requests: Vec<PullRow>,
    /// That of its newest pull request whose head has one.
    pub receipt: Option<Receipt>,
    /// All that its agents have used.
    pub usage: Option<Used>,
}

type Mailboxes = BTreeMap<Target, Vec<(RowState, Outcome)>>;

/// In the order in which they are shown. `since` bounds only what was merged.
pub fn rows(engine: &Engine, since: Time) -> Result<Vec<ReportRow>> {
    let (config, mut mail) = (engine.config(), Mailboxes::new());
    for rows in engine.db().summary()? {
        mail.entry(rows.lane).or_default().push((rows.state, rows.outcome));
    }
    let wanted = [Mark::LiveSession, Mark::Started, Mark::Merged];
    let mut items = engine.items().marked(&wanted)?;
    // A start that was parked before it was decided has left no item.
    for (lane, _) in mail.iter().filter(|(_, all)| all.iter().any(|it| it.0 == RowState::Parked)) {
        if let Some(id) = lane.item().filter(|id| items.iter().all(|item| item.id() != *id)) {
            items.push(engine.items().get(id)?);
        }
    }
    look_afresh(engine, &mut items)?;
    for found in engine.items().elsewhere(&wanted)? {
        if items.iter().all(|item| item.id() != found.item.id()) {
            let open = found.mail.into_iter().filter(|row| row.state != RowState::Done);
            mail.insert(found.item.id().into(), open.map(|row| (row.state, row.outcome)).collect());
            items.push(found.item);
        }
    }
    let (positions, owners) = (cluster::queue_positions(engine)?, Owners::read(engine)?);
    let (disk, mut rows) = (Disk(&config), Vec::new());
    for item in &items {
        let (id, lane) = (item.id(), Target::from(item.id()));
        let mail = mail.get(&lane).map_or(&[][..], Vec::as_slice);
        let situation = situation::situation(item, mail, &config, &disk)?;
        let Some(section) = section(item, &situation, since) else { continue };
        let ownership = owners.of(id)?;
        let (section, summary) = match (&ownership.stranded, section) {
            (Some(why), Section::Working | Section::Queued) => {
                (Section::Queued, format!("Nothing happens to this for now: {why}."))
            }
            _ => {
                let instance = ownership.owner.as_ref().unwrap_or(&config.instance.name);
                (section, situation.summary_on(instance, item, &config))
            }
        };
        let action = situation.action(id, &config).filter(|_| section != Section::Merged);
        let (turns, mut pull_requests) = (engine.db().turns_of(&lane)?, PullRow::all(item));
        for (pull, _, used) in usage::of_merged(item, &turns, &config) {
            if let Some(row) = pull_requests.iter_mut().find(|row| row.pull == pull) {
                row.usage = used.if_any();
            }
        }
        rows.push(ReportRow {
            section,
            item: id.clone(),
            url: id.url(),
            title: item.record.title.clone(),
            ownership,
            summary,
            asked: if action.is_some() { item.people_to_ask(&config) } else { Vec::new() },
            action,
            queue_position: positions.get(&lane).copied(),
            blocker_urls: item.queue.blockers.iter().map(ItemRef::url).collect(),
            blocked_by: item.queue.blockers.clone(),
            pull_requests,
            usage: Used::of(&turns, &config).if_any(),
            receipt: item.pulls.values().rev().find_map(|pull| pull.receipt().cloned()),
        });
    }
    let place = |row: &ReportRow| row.queue_position.filter(|_| row.section == Section::Queued);
    rows.sort_by_key(|row| (row.section, place(row).unwrap_or(usize::MAX), row.item.clone()));
    Ok(rows)
}

/// No daemon may have looked at the agents lately.
fn look_afresh(engine: &Engine, items: &mut [Item]) -> Result<()> {
    let (config, limits, now) = (engine.config(), engine.usage_limits(true)?, Time::now());
    let agents = Vec::from_iter(items.iter().flat_map(|item| item.sessions.agents()));
    let names = agents.iter().map(|agent| agent.name.clone());
    // While the driver does not answer, the last look is the best that is known, and health says so.
    let statuses = engine.driver().statuses(&agents).unwrap_or_default();
    let mut statuses = HashMap::<_, _>::from_iter(names.zip(statuses));
    for item in items {
        for agent in Vec::from_iter(item.sessions.agents()) {
            let Some((of, status)) = agent.owner.item().zip(statuses.remove(&agent.name)) else {
                continue;
            };
            let limit = limits.iter().find(|limit| limit.harness == agent.harness).cloned();
            let has_mail = engine.db().has_mail(item.id(), of)?;
            let reading = AgentReading {
                of: of.clone(),
                status,
                has_mail,
                limit,
                suspended: clock::suspended(),
            };
            let (watch, _) = decide::next(item, &reading, &config, now);
            item.supervision.insert(of.clone(), watch);
        }
    }
    Ok(())
}

fn section(item: &Item, situation: &Situation, since: Time) -> Option<Section> {
    let merged = item.merged_at().filter(|at| *at >= since).map(|_| Section::Merged);
    let was_handed_back = item.supervision.values().any(|watch| watch.was_handed_back);
    match situation {
        Situation::Ready => Some(Section::Ready),
        // The close that follows a merge takes a moment.
        Situation::Needs(Call::Finished) if !was_handed_back => merged.or(Some(Section::NeedsYou)),
        Situation::Needs(_) => Some(Section::NeedsYou),
        Situation::Queued | Situation::Blocked(_) | Situation::Limited(_) | Situation::NextDay => {
            Some(Section::Queued)
        }
        Situation::Starting
        | Situation::Working
        | Situation::Resting(_)
        | Situation::Retrying { .. }
        | Situation::Reviewing(_)
        | Situation::Checking(_) => Some(Section::Working),
        Situation::Stopped | Situation::Closed | Situation::Merged => merged,
    }
}
