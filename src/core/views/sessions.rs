//! Sessions as the CLI and the API list them.

use std::collections::{HashMap, HashSet};

use schemars::JsonSchema;
use serde::Serialize;

use super::cluster::{self, Owners, Ownership};
use super::permissions::OpenRequest;
use super::pulls::PullRow;
use super::{elsewhere, lookup, supervised};
use crate::core::engine::Engine;
use crate::core::graph::{Disk, Gate};
use crate::core::item::{Item, Mark, Question};
use crate::model::{
    Agent, AgentState, AgentStatus, ItemRef, Outcome, Result, RowState, Target, UsageLimit, Wait,
    text,
};
use crate::store::db::Mail;
use crate::store::records::{Control, Session, SessionStatus};

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SessionRow {
    #[serde(rename = "ref")]
    pub item: ItemRef,
    #[serde(flatten)]
    pub own: SessionState,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub pull_requests: Vec<SessionState>,
    #[serde(flatten)]
    pub ownership: Ownership,
    pub control: Option<Control>,
    pub title: String,
    /// The human gate that the item waits at.
    pub gate: Option<Gate>,
    /// Its place in the queue for `routing.maxSessions`, from 1.
    pub queue_position: Option<usize>,
    /// The open tickets that it waits for.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub blocked_by: Vec<ItemRef>,
    /// The items that block each other, from this one on, if it is one of them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub cycle: Vec<ItemRef>,
    /// How many messages its agents have not been given yet.
    pub undelivered: u32,
    /// The limit of its budget that holds it, in words.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub over_budget: Option<String>,
    /// Whether the day's budget holds its messages.
    #[serde(skip)]
    pub waits_for_next_day: bool,
    /// Whether its messages wait in another member's own queue.
    #[serde(skip)]
    pub waits_for_place: bool,
    /// The usage limit that holds its messages.
    #[serde(skip)]
    pub limit: Option<UsageLimit>,
    #[serde(skip)]
    pub questions: Vec<Question>,
}

impl SessionRow {
    /// Those of its own agent, and of its pull requests'.
    pub fn permission_requests(&self) -> impl Iterator<Item = &OpenRequest> {
        [&self.own].into_iter().chain(&self.pull_requests).flat_map(|it| &it.permission_requests)
    }

    /// Its blockers in a few words, or their cycle.
    pub fn blockers(&self) -> String {
        let names = |items: &[ItemRef]| Vec::from_iter(items.iter().map(ItemRef::short)).join(", ");
        match self.cycle.is_empty() {
            true => format!("its blockers: {}", names(&self.blocked_by)),
            false => format!("a cycle of blockers to be broken: {}", names(&self.cycle)),
        }
    }

    /// What holds the item up, in a few words; empty if nothing does.
    pub fn waits_for(&self) -> String {
        if let Some(why) = &self.ownership.stranded {
            return why.clone();
        }
        match (&self.gate, self.queue_position) {
            _ if self.own.session.status == SessionStatus::Paused => {
                format!("resume ({} held)", self.undelivered)
            }
            _ if !self.blocked_by.is_empty() => self.blockers(),
            _ if self.over_budget.is_some() => "resume, as its budget is used up".to_owned(),
            _ if self.waits_for_next_day => "the next day's budget".to_owned(),
            (Some(gate), _) => format!("{}: {}", gate.node, gate.answer),
            (None, Some(position)) => match &self.limit {
                Some(limit) => limit.to_string(),
                None => format!("a free place (number {position} in the queue)"),
            },
            (None, None) if self.waits_for_place => match &self.limit {
                Some(limit) => limit.to_string(),
                None => "a free place on its owner".to_owned(),
            },
            (None, None) => String::new(),
        }
    }
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "EndpointRow")]
pub struct SessionState {
    pub work_item: ItemParts,
    #[serde(flatten)]
    pub session: Session,
    pub url: String,
    /// Absent for a session that is closed, shared or not started yet.
    pub agent: Option<AgentStatus>,
    pub tokens: Option<u64>,
    /// How it stands, if it is a pull request.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pull_request: Option<PullRow>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub permission_requests: Vec<OpenRequest>,
}

#[derive(Serialize, JsonSchema)]
pub struct ItemParts {
    #[serde(rename = "ref")]
    pub item: ItemRef,
    pub provider: &'static str,
    pub owner: String,
    pub repo: String,
    pub number: u64,
}

/// An item to be listed.
pub(super) struct Listed {
    pub item: Item,
    /// The rows of its lane, if it is another member's.
    pub mail: Option<Vec<Mail>>,
}

impl Listed {
    fn here(item: Item) -> Self {
        Self { item, mail: None }
    }

    /// Those of every member that have any of these marks, in order.
    pub fn marked(engine: &Engine, wanted: &[Mark]) -> Result<Vec<Self>> {
        let items = engine.items();
        let mut all = Vec::from_iter(items.marked(wanted)?.into_iter().map(Self::here));
        let elsewhere = items.elsewhere(wanted)?.into_iter();
        all.extend(elsewhere.map(|found| Self { item: found.item, mail: Some(found.mail) }));
        all.sort_by(|one, other| one.item.id().cmp(other.item.id()));
        Ok(all)
    }

    pub fn is_here(&self) -> bool {
        self.mail.is_none()
    }
}

/// One page of the sessions, in the order of their items, and how many there are in all.
pub fn list(
    engine: &Engine,
    status: Option<SessionStatus>,
    offset: usize,
    limit: usize,
) -> Result<(Vec<SessionRow>, usize)> {
    let mut items = Listed::marked(engine, &[Mark::Session])?;
    items.retain(|Listed { item, .. }| {
        status.is_none() || item.sessions.own().map(|own| own.status) == status
    });
    let total = items.len();
    Ok((rows(engine, items.into_iter().skip(offset).take(limit).collect())?, total))
}

pub fn one(engine: &Engine, of: &ItemRef) -> Result<SessionRow> {
    let holder = lookup::holder_of(&engine.items(), of)?;
    rows(engine, vec![Listed::here(holder)])?.pop().ok_or_else(|| of.no_session())
}

pub(super) fn rows(engine: &Engine, items: Vec<Listed>) -> Result<Vec<SessionRow>> {
    let (config, owners) = (engine.config(), Owners::read(engine)?);
    let here = || items.iter().filter(|it| it.is_here()).map(|it| &it.item);
    let agents: Vec<Agent> = here().flat_map(|item| item.sessions.agents()).collect();
    let mut seen = HashMap::new();
    let sessions = here().flat_map(|item| &item.sessions.all);
    let created =
        HashMap::<_, _>::from_iter(sessions.map(|(_, it)| (&it.agent_name, it.created_at)));
    for (agent, status) in agents.iter().zip(engine.statuses_or_unknown(&agents)?) {
        seen.insert(agent.name.clone(), (status, engine.tokens(agent, created[&agent.name])?));
    }
    let (mut undelivered, mut limits) = (HashMap::<Target, u32>::new(), HashMap::new());
    let mut for_next_day = HashSet::new();
    let summary = engine.db().summary()?.into_iter();
    let mail = summary.map(|it| (it.lane, it.state, it.outcome, it.count)).chain(
        items.iter().flat_map(|Listed { item, mail }| {
            mail.iter().flatten().map(|it| (item.id().into(), it.state, it.outcome.clone(), 1))
        }),
    );
    for (lane, _, outcome, count) in mail.filter(|(_, state, ..)| state.is_undelivered()) {
        limits.extend(outcome.limit().map(|limit| (lane.clone(), limit.clone())));
        if outcome == Outcome::Queued(Wait::NextDay) {
            for_next_day.insert(lane.clone());
        }
        *undelivered.entry(lane).or_default() += count;
    }
    let positions = cluster::queue_positions(engine)?;
    let (disk, mut rows) = (Disk(&config), Vec::new());
    for Listed { item, mail } in items {
        let ownership = owners.of(item.id())?;
        for agent in item.sessions.agents().filter(|_| mail.is_some()) {
            let status = elsewhere::status(&item, &agent, ownership.stranded.as_ref());
            seen.insert(agent.name.clone(), (status, elsewhere::tokens(engine, &item, &agent)?));
        }
        let loops = item.loops(&config).filter(|_| item.sessions.is_live());
        let gate = loops.map(|loops| loops.read(&config, &disk, item.id()).gate()).transpose()?;
        let pulls = PullRow::all(&item);
        let overrun = item.allowance.overrun.filter(|_| item.is_live());
        let Item { record, sessions, mut questions, permissions, queue, supervision, .. } = item;
        questions.retain(|question| {
            let agent =
                sessions.session(&question.session).and_then(|it| seen.get(&*it.agent_name));
            agent.is_none_or(|(status, _)| question.is_open(status))
        });
        let mut states = sessions.all.into_iter().map(|(of, session)| {
            let (agent, tokens) = seen.remove(session.agent_name.as_str()).unzip();
            let question = questions.iter().rfind(|question| question.session == of);
            let asked = permissions.requests.iter();
            let open = asked.filter(|it| agent.as_ref().is_some_and(|of| of.asks.contains(&it.id)));
            let open = open.map(|it| OpenRequest::new(&config, (&record.item).into(), it));
            let permission_requests = Vec::from_iter(open);
            let agent = agent.map(|status| match permission_requests.first() {
                Some(request) => AgentStatus { detail: request.summary(), ..status },
                None => with_question(supervised::status(status, supervision.get(&of)), question),
            });
            SessionState {
                url: of.url(),
                pull_request: pulls.iter().find(|it| it.pull == of).cloned(),
                work_item: parts(of),
                session,
                agent,
                permission_requests,
                tokens: tokens.flatten(),
            }
        });
        let (Some(own), lane) = (states.next(), Target::from(&record.item)) else {
            continue;
        };
        let pull_requests = states.collect();
        rows.push(SessionRow {
            item: record.item,
            own,
            pull_requests,
            ownership,
            title: record.title,
            control: record.control,
            gate: gate.flatten(),
            queue_position: positions.get(&lane).copied(),
            blocked_by: queue.blockers,
            cycle: queue.cycle,
            undelivered: undelivered.get(&lane).copied().unwrap_or(0),
            over_budget: overrun.map(|share| share.to_string()),
            waits_for_next_day: for_next_day.contains(&lane),
            waits_for_place: mail.iter().flatten().any(|it| it.state == RowState::Waiting),
            limit: limits.remove(&lane),
            questions,
        });
    }
    Ok(rows)
}

/// Of the agents of live work items and their pull requests.
pub fn agent_statuses(engine: &Engine) -> Result<Vec<AgentStatus>> {
    let items = engine.items().marked(&[Mark::Agent])?;
    let (agents, questions): (Vec<Agent>, Vec<_>) =
        items.iter().flat_map(Item::agents_with_questions).unzip();
    let watches = HashMap::<_, _>::from_iter(items.iter().flat_map(|item| &item.supervision));
    let statuses = engine.statuses_or_unknown(&agents)?.into_iter().zip(&agents);
    let statuses = statuses.map(|(status, agent)| {
        supervised::status(status, agent.owner.item().and_then(|of| watches.get(of).copied()))
    });
    Ok(statuses.zip(questions).map(|(status, question)| with_question(status, question)).collect())
}

/// An idle agent with an open question is waiting for its answer.
fn with_question(status: AgentStatus, question: Option<&Question>) -> AgentStatus {
    match question.filter(|it| status.state == AgentState::Idle && it.is_open(&status)) {
        Some(open) => AgentStatus {
            state: AgentState::Waiting,
            detail: text::shorten(&open.text, 2000),
            ..status
        },
        None => status,
    }
}

fn parts(item: ItemRef) -> ItemParts {
    let (owner, repo) = (item.repo.owner().to_owned(), item.repo.name().to_owned());
    ItemParts { provider: item.system().name(), owner, repo, number: item.number, item }
}
