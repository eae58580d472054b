//! All that is true of one work item. Only `decide` makes the next value from this one.
//!
//! It is stored as JSON: a new field needs a default.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::allowance::Allowance;
use super::approval::ApprovedText;
use super::check_budget::CheckBudget;
use super::handover::Handover;
use super::permissions::Permissions;
use super::pulls::Pull;
use super::queueing::Queueing;
use super::second_opinion::{Brief, SecondOpinions};
use super::supervision::Supervision;
use crate::config::Config;
use crate::core::graph::{Inputs, Loops, Position};
use crate::model::{Activity, Agent, AgentStatus, ItemRef, Kept, Moment, Person, Time};
use crate::ports::forge::Opinion;
use crate::store::records::{ItemRecord, Record, Session, SessionRecord, SessionStatus};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Item {
    /// Its last command, its collaborators and how it ended: what holds on any machine.
    pub record: ItemRecord,
    /// Its own session, and those of its pull requests.
    pub sessions: SessionRecord,
    /// Where it stands on its graph, and who has approved what.
    pub loops: Option<Loops>,
    pub approval: Option<ApprovedText>,
    /// Who gave its last start, unless the operator did.
    pub starter: Option<Person>,
    /// When its last command was given, within that second too.
    pub commanded: Option<Moment>,
    /// All that a reset leaves, so that nothing from before it comes back.
    pub reset_at: Option<Time>,
    pub comments: Option<CommentCount>,
    /// The keys of the earlier comments that its last start passed on, in case one arrives late.
    #[serde(default)]
    pub recapped: Vec<String>,
    pub handover: Option<Handover>,
    /// Its linked pull requests, and itself if it is one. They outlast its close.
    #[serde(default)]
    pub pulls: BTreeMap<ItemRef, Pull>,
    /// By pull request, then by check.
    #[serde(default)]
    pub check_budgets: BTreeMap<ItemRef, BTreeMap<String, CheckBudget>>,
    /// What comments have said about merging each pull request, the last of each person.
    #[serde(default)]
    pub opinions: BTreeMap<ItemRef, Vec<Opinion>>,
    /// The pull requests that `pr merge` has asked the forge to merge.
    #[serde(default)]
    pub approved_merges: BTreeSet<ItemRef>,
    /// When its agents lately took comments, for the breaker.
    #[serde(default)]
    pub recent_prompts: Vec<Time>,
    #[serde(default)]
    pub questions: Vec<Question>,
    /// How often questions have been answered, which tells asking again from a retry.
    #[serde(default)]
    pub answers: u32,
    #[serde(default)]
    pub permissions: Permissions,
    #[serde(default)]
    pub queue: Queueing,
    #[serde(default)]
    pub supervision: Supervision,
    #[serde(default)]
    pub allowance: Allowance,
    /// By session, until the new agent has taken its first message.
    #[serde(default)]
    pub switches: BTreeMap<ItemRef, Switch>,
    /// By the pull request, or the ticket, whose work they are on.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub second_opinions: BTreeMap<ItemRef, SecondOpinions>,
    /// Whether its ticket is to have a status comment. One that an earlier release started gets
    /// that with its next message.
    #[serde(default)]
    pub has_status: bool,
    /// The checkouts that an ending left in place, by whose they are.
    #[serde(default)]
    pub kept: BTreeMap<ItemRef, Kept>,
    /// It has come from another member. Only a halt is decided until it has settled here.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_arriving: bool,
}

/// A change to another harness, or to another machine.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Switch {
    pub harness: String,
    /// What the new agent is told of the work, if one has gone before it.
    pub brief: Option<String>,
}

/// How far the item's comments have been decided, so that a missing one is noticed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CommentCount {
    pub count: Option<u64>,
    pub last_id: u64,
    pub last_at: Time,
}

/// What an agent has asked, and no person has answered.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Question {
    /// Whose agent asks: the item's, or a pull request's own.
    pub session: ItemRef,
    pub text: String,
    /// The answer that it suggests.
    #[serde(default)]
    pub default: Option<String>,
    pub at: Time,
}

impl Question {
    /// False once someone has typed to that agent in its own terminal. `at` is stored to the second.
    pub fn is_open(&self, agent: &AgentStatus) -> bool {
        self.outlasts(agent.typed_at)
    }

    /// The same, by when someone last typed there.
    pub fn outlasts(&self, typed_at: Option<Time>) -> bool {
        typed_at.is_none_or(|typed| typed.seconds() <= self.at.seconds())
    }
}

/// What an agent is called in its driver, where a name holds no dot.
pub fn agent_name(slug: &str) -> String {
    format!("loop-{}", slug.replace('.', "_"))
}

impl Item {
    pub fn blank(item: &ItemRef) -> Self {
        Self {
            record: ItemRecord::blank(item),
            sessions: SessionRecord::blank(item),
            loops: None,
            approval: None,
            starter: None,
            commanded: None,
            reset_at: None,
            comments: None,
            recapped: Vec::new(),
            handover: None,
            pulls: BTreeMap::new(),
            check_budgets: BTreeMap::new(),
            opinions: BTreeMap::new(),
            approved_merges: BTreeSet::new(),
            recent_prompts: Vec::new(),
            questions: Vec::new(),
            answers: 0,
            permissions: Permissions::default(),
            queue: Queueing::default(),
            supervision: Supervision::new(),
            second_opinions: BTreeMap::new(),
            allowance: Allowance::default(),
            switches: BTreeMap::new(),
            has_status: false,
            kept: BTreeMap::new(),
            is_arriving: false,
        }
    }

    pub fn awaited_opinions(&self) -> impl Iterator<Item = (&ItemRef, &Brief)> {
        self.second_opinions.iter().filter_map(|(of, it)| Some((of, it.asked.as_ref()?)))
    }

    pub fn id(&self) -> &ItemRef {
        &self.record.item
    }

    pub fn is_blank(&self) -> bool {
        *self == Self::blank(self.id())
    }

    /// Whether nothing is known of it, except perhaps that it was reset.
    pub fn is_forgotten(&self) -> bool {
        *self == Self { reset_at: self.reset_at, ..Self::blank(self.id()) }
    }

    /// Whether it was started and has not been stopped or closed. It may be paused.
    pub fn is_live(&self) -> bool {
        self.sessions.is_live() || self.record.is_started()
    }

    pub fn is_paused(&self) -> bool {
        self.sessions.own().is_some_and(|own| own.status == SessionStatus::Paused)
    }

    /// Whether it is live and not paused.
    pub fn is_active(&self) -> bool {
        self.is_live() && !self.is_paused()
    }

    /// Whether this instance answers for it: it is declared, live, or has had a command.
    pub fn is_managed(&self, config: &Config) -> bool {
        self.is_live()
            || self.record.control.is_some()
            || config.instance.scope.work_items.contains(self.id())
    }

    /// While the graph is turned off, no item has any.
    pub fn loops(&self, config: &Config) -> Option<&Loops> {
        self.loops.as_ref().filter(|_| config.routing.graph.enabled)
    }

    /// Where it stands on its graph, if it is on one.
    pub fn position<'a>(
        &'a self,
        config: &'a Config,
        inputs: &'a dyn Inputs,
    ) -> Option<Position<'a>> {
        self.loops(config).map(|loops| loops.read(config, inputs, self.id()))
    }

    /// Whether it was started as a pull request, and not as an issue.
    pub fn is_pull_request(&self) -> bool {
        self.approval.as_ref().is_some_and(|it| it.subject.is_pull_request)
    }

    /// Whether its own agent has ever taken a prompt.
    pub fn has_had_prompt(&self) -> bool {
        self.sessions.own().is_some_and(|own| own.last_event_at.is_some())
    }

    /// Its own agent, if that has ever been launched.
    pub fn agent(&self) -> Option<Agent> {
        self.agent_of(self.id())
    }

    /// The same for any of its sessions. A pull request that shares the item's agent has none.
    pub fn agent_of(&self, session: &ItemRef) -> Option<Agent> {
        self.sessions.session(session)?.agent(session)
    }

    /// Its live agents, each with the last question that it has open.
    pub fn agents_with_questions(&self) -> impl Iterator<Item = (Agent, Option<&Question>)> {
        self.sessions.agents().map(|agent| {
            let question =
                self.questions.iter().rfind(|it| agent.owner.item() == Some(&it.session));
            (agent, question)
        })
    }

    /// Whose agent hears what is said on `ticket`: a pull request's own, if it has one.
    pub fn listener(&self, ticket: Option<&ItemRef>) -> ItemRef {
        let has_own_agent = |ticket: &&ItemRef| {
            self.sessions.session(ticket).is_some_and(|it| it.is_live() && it.has_own_agent())
        };
        ticket.filter(has_own_agent).unwrap_or(self.id()).clone()
    }

    /// Its open pull requests, each with the folder that it is worked on in.
    pub fn open_pulls(&self) -> Vec<(ItemRef, PathBuf)> {
        let open = self.sessions.pull_requests().filter(|(_, session)| session.is_live());
        open.map(|(pull, session)| (pull.clone(), session.cwd.clone())).collect()
    }

    /// Whether a live session sees this pull request through.
    pub fn follows(&self, pull: &ItemRef) -> bool {
        self.sessions.is_live()
            && self.pulls.contains_key(pull)
            && self.sessions.session(pull).is_some_and(Session::is_live)
    }

    /// Those of them that are open.
    pub fn followed_pulls(&self) -> impl Iterator<Item = (&ItemRef, &Pull)> {
        self.pulls.iter().filter(|(id, pull)| pull.is_open() && self.follows(id))
    }

    /// When the last of its pull requests was merged.
    pub fn merged_at(&self) -> Option<Time> {
        let itself = self.record.ended.as_ref().filter(|it| it.is_merged()).map(|it| it.at);
        self.pulls.values().filter_map(|pull| pull.merged_at).chain(itself).max()
    }

    /// Whether its last command came from this activity.
    pub fn was_commanded_by(&self, activity: &Activity) -> bool {
        self.record.control.as_ref().is_some_and(|control| control.note == activity.cause())
    }

    /// Records that were made elsewhere say only when the item was last heard of. That is noted
    /// before a delivery changes them, and its comments are counted from then.
    pub fn note_handover(&mut self) {
        if self.comments.is_some() {
            return;
        }
        self.handover = Handover::of(&self.record, &self.sessions);
        self.comments = self.handover.as_ref().map(|handover| CommentCount {
            count: None,
            last_id: 0,
            last_at: Time::from_seconds(handover.at.seconds() + 1),
        });
    }
}
