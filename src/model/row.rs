//! An activity in the inbox, and how far it has come.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::activity::{Activity, Origin};
use super::item::Target;
use super::outcome::{Outcome, Wait};
use super::time::Time;
use super::usage_limit::UsageLimit;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum RowState {
    /// Stored, not yet decided.
    New,
    /// Meant for an agent, and waiting its turn.
    Queued,
    /// Waiting for a free place under `routing.maxSessions`, or for a usage limit's reset.
    Waiting,
    /// Waiting for `resume`.
    Held,
    /// In a prompt that is being typed; tmux knows how far it came.
    Sending,
    Sent,
    /// The harness has taken the prompt; its transcript doesn't show it yet.
    Confirmed,
    /// Sent, but the harness never said so. Shown, never blindly repeated.
    Unconfirmed,
    /// Failed too often; waits for `inbox retry` or `inbox drop`.
    Parked,
    Done,
}

impl RowState {
    /// Whether no agent has been given it yet.
    pub fn is_undelivered(self) -> bool {
        !matches!(self, Self::Sent | Self::Confirmed | Self::Unconfirmed | Self::Done)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::New => "new",
            Self::Queued => "queued",
            Self::Waiting => "waiting",
            Self::Held => "held",
            Self::Sending => "sending",
            Self::Sent => "sent",
            Self::Confirmed => "confirmed",
            Self::Unconfirmed => "unconfirmed",
            Self::Parked => "parked",
            Self::Done => "done",
        }
    }
}

#[derive(Clone, Debug)]
pub struct Row {
    pub id: i64,
    /// The work item or standing session whose queue it is in.
    pub lane: Target,
    pub activity: Activity,
    pub state: RowState,
    pub outcome: Outcome,
    /// Whose agent gets it: the lane's own, or that of one of its pull requests.
    pub session: Option<Target>,
    /// The words for the agent.
    pub text: Option<String>,
    /// Shared by the rows that go out as one prompt.
    pub marker: Option<String>,
    pub attempts: u32,
    /// When the sweep is to look at it; `None` when only a command or a free place can move it.
    pub due_at: Option<Time>,
    pub accepted_at: Time,
    /// When it entered its state.
    pub changed_at: Time,
}

impl Row {
    /// The row that the activity would be, were it accepted now.
    pub fn unstored(activity: &Activity) -> Self {
        let now = Time::now();
        Self {
            id: i64::MAX,
            lane: activity.target.clone(),
            activity: activity.clone(),
            state: RowState::New,
            outcome: Outcome::Queued(Wait::Turn),
            session: None,
            text: None,
            marker: None,
            attempts: 0,
            due_at: Some(now),
            accepted_at: now,
            changed_at: now,
        }
    }

    pub fn finish(&mut self, outcome: Outcome) {
        (self.state, self.outcome, self.due_at, self.text) = (RowState::Done, outcome, None, None);
    }

    /// Leaves it in `state`, to be looked at again after `delay`.
    pub fn wait(&mut self, state: RowState, wait: Wait, delay: Duration) {
        (self.state, self.outcome) = (state, Outcome::Queued(wait));
        self.due_at = Some(Time::now() + delay);
    }

    /// Leaves it in `state` until something else moves it.
    pub fn hold(&mut self, state: RowState, wait: Wait) {
        (self.state, self.outcome, self.due_at) = (state, Outcome::Queued(wait), None);
    }

    /// Puts it back where it was before it was tried. With its marker it is first looked for in
    /// the agent's input, where a part of it may be.
    pub fn retry_at(&mut self, now: Time) {
        self.state = match (&self.marker, &self.session) {
            (Some(_), _) => RowState::Sending,
            (None, Some(_)) => RowState::Queued,
            (None, None) => RowState::New,
        };
        (self.outcome, self.due_at, self.attempts) = (Outcome::Queued(Wait::Turn), Some(now), 0);
    }

    pub fn waits_for(&self, wait: &Wait) -> bool {
        matches!(&self.outcome, Outcome::Queued(own) if own == wait)
    }

    /// The usage limit for which it is held.
    pub fn limit(&self) -> Option<&UsageLimit> {
        self.outcome.limit()
    }

    pub fn is_undecided(&self) -> bool {
        self.session.is_none() && self.state != RowState::Done
    }

    /// Whether it must not be tried again yet.
    pub fn is_backing_off(&self, now: Time) -> bool {
        let is_put_off = matches!(self.outcome, Outcome::Queued(Wait::Retry(_) | Wait::LastPhase));
        is_put_off && self.due_at > Some(now)
    }

    /// Whether it happened before `other`. A service's times are whole seconds, and its clock is
    /// not this machine's, so the operator's word follows all that was here when it was given.
    pub fn precedes(&self, other: &Self) -> bool {
        let (own, theirs) = (self.activity.moment(), other.activity.moment());
        match other.activity.origin {
            Origin::Operator => self.id < other.id,
            _ => own.precedes(theirs) || (!theirs.precedes(own) && self.id < other.id),
        }
    }
}
