//! What follows from one look at one agent. The watcher asks this too, to see whether an item
//! needs a step at all.

use std::mem::discriminant;
use std::time::Duration;

use crate::config::{Config, Harness};
use crate::core::item::{Doing, Item, Watch};
use crate::model::{AgentState, AgentStatus, FailureKind, ItemRef, Time, UsageLimit};
use crate::store::records::SessionStatus;

pub const MOST_FAILURES: u32 = 3;
/// A failure after this much work does not follow the one before it.
const LONG_RUN: Duration = Duration::from_secs(1800);

/// A comment from longer before the end of a turn was about progress, and not about that end.
const LAST_WORDS: Duration = Duration::from_secs(300);

/// One session's agent, as it is now.
#[derive(Clone, Debug)]
pub struct AgentReading {
    pub of: ItemRef,
    pub status: AgentStatus,
    /// Whether a message that it has not accepted yet is on its way.
    pub has_mail: bool,
    /// The limit that holds its harness.
    pub limit: Option<UsageLimit>,
    /// For how many seconds the machine has been suspended since it booted.
    pub suspended: u64,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Act {
    /// It died in a turn, in this way.
    Resume(String),
    /// Its turn has failed, and will be tried again.
    PutOff,
    Retry,
    GoOnAfter(UsageLimit),
    /// It was set going or ended in its own terminal, so the message for the reset is not needed.
    Withdraw,
    GiveUp(String),
    /// It has rested for a while, and owes a result.
    Examine,
    /// It has been stuck like this for a while.
    Raise(String),
    Sleep,
}

/// The session's next watch, and what to do. A paused session is not watched.
pub fn next(
    item: &Item,
    reading: &AgentReading,
    config: &Config,
    now: Time,
) -> (Watch, Option<Act>) {
    let watch = item.supervision.get(&reading.of).cloned().unwrap_or_default();
    if !is_active(item, &reading.of) {
        return (watch, None);
    }
    let has_died = died_in_turn(item, &reading.of, &reading.status, config);
    let mut look = Look { watch, reading, config, now };
    let act =
        look.follow(has_died).or_else(|| look.when_rested(can_sleep(item, &reading.of, config)));
    (look.watch, act)
}

/// Whether a dead agent is about to be resumed, although no look has found it dead yet.
pub fn keeps_place(item: &Item, of: &ItemRef, status: &AgentStatus, config: &Config) -> bool {
    let is_unnoticed = |watch: &Watch| {
        matches!(watch.doing, Doing::Unseen | Doing::Working | Doing::AtDialog { .. })
            && !watch.is_left_alone
    };
    is_active(item, of)
        && died_in_turn(item, of, status, config)
        && item.supervision.get(of).is_none_or(is_unnoticed)
}

fn is_active(item: &Item, of: &ItemRef) -> bool {
    item.sessions.session(of).is_some_and(|session| session.status == SessionStatus::Active)
}

fn declared<'a>(item: &Item, of: &ItemRef, config: &'a Config) -> Option<&'a Harness> {
    config.harness(&item.sessions.session(of)?.harness).filter(|harness| harness.start.is_some())
}

fn died_in_turn(item: &Item, of: &ItemRef, status: &AgentStatus, config: &Config) -> bool {
    let watch = item.supervision.get(of);
    // A declared harness has no hooks to say so.
    let was_working = watch.is_some_and(|watch| watch.doing == Doing::Working)
        && declared(item, of, config).is_some();
    status.state == AgentState::Dead
        && (status.died_in_turn || was_working)
        && !status.has_left
        && !watch.is_some_and(|watch| watch.is_asleep)
}

/// Only an agent that can get its conversation back.
pub fn can_sleep(item: &Item, of: &ItemRef, config: &Config) -> bool {
    config.routing.sessions.resume_on_respawn
        && declared(item, of, config).is_none_or(|harness| harness.resume.is_some())
}

struct Look<'a> {
    watch: Watch,
    reading: &'a AgentReading,
    config: &'a Config,
    now: Time,
}

impl Look<'_> {
    fn set(&mut self, doing: Doing) {
        if discriminant(&doing) != discriminant(&self.watch.doing) || self.watch.since.is_none() {
            (self.watch.since, self.watch.suspended) = (Some(self.now), self.reading.suspended);
        }
        self.watch.doing = doing;
    }

    fn stay(&mut self) {
        self.set(self.watch.doing.clone());
    }

    /// How long it has been doing this while the machine was awake.
    fn lasted(&self) -> Duration {
        let asleep = self.reading.suspended.saturating_sub(self.watch.suspended);
        let span = self.now.since(self.watch.since.unwrap_or(self.now));
        span.saturating_sub(Duration::from_secs(asleep))
    }

    fn follow(&mut self, has_died: bool) -> Option<Act> {
        let AgentReading { status, has_mail, .. } = self.reading;
        let typed_at = status.typed_at.map(Time::millis);
        let was_typed_to = typed_at > self.watch.typed_at;
        if was_typed_to {
            self.watch.typed_at = typed_at;
            self.watch.start_afresh();
        }
        self.watch.is_asleep &= status.state == AgentState::Dead;
        if self.watch.doing == Doing::Working && !status.in_turn && !self.watch.was_nudged {
            let ended = status.since.unwrap_or(self.now);
            self.watch.reported_at.take_if(|at| ended.since(*at) > LAST_WORDS);
        }
        let failure = status.failure.as_ref().filter(|_| !status.has_left || self.watch.is_asleep);
        let is_obstructed = *has_mail && status.is_at_dialog && self.reading.limit.is_none();
        match failure.filter(|_| !self.watch.is_left_alone && !is_obstructed) {
            Some(failure) if failure.kind == FailureKind::Error => {
                self.failed(&failure.error, false)
            }
            Some(_) => self.limited(),
            None if has_died && !self.watch.is_left_alone => self.failed(&status.detail, true),
            None => {
                let was_limited = matches!(self.watch.doing, Doing::Limited(_));
                self.as_it_is();
                (was_limited && (was_typed_to || status.has_left)).then_some(Act::Withdraw)
            }
        }
    }

    fn as_it_is(&mut self) {
        let AgentReading { status, has_mail, .. } = self.reading;
        match (status.state, &self.watch.doing) {
            (AgentState::Working, Doing::AtDialog { .. }) if status.is_silent => self.stay(),
            (AgentState::Working, _) if status.is_silent => {
                let what = "its turn has long shown no progress".to_owned();
                self.set(Doing::AtDialog { what, was_raised: false });
            }
            (AgentState::Starting | AgentState::Working, _) => self.set(Doing::Working),
            (AgentState::Blocked, Doing::AtDialog { .. }) => self.stay(),
            (AgentState::Blocked, _) => {
                self.set(Doing::AtDialog { what: status.detail.clone(), was_raised: false });
            }
            (AgentState::Dead, Doing::GaveUp { .. } | Doing::Dead { .. }) | (_, Doing::Stalled) => {
                self.stay();
            }
            (AgentState::Dead, _) if *has_mail => self.set(Doing::Resuming),
            (AgentState::Dead, Doing::Idle) if self.watch.is_asleep => self.stay(),
            (AgentState::Dead, _) => self.set(Doing::Dead { how: status.detail.clone() }),
            _ => {
                self.watch.failures *= u32::from(*has_mail);
                self.set(Doing::Idle);
            }
        }
    }

    /// Each failure is counted once: from then on it has a time, a message or a person.
    fn failed(&mut self, error: &str, is_death: bool) -> Option<Act> {
        match self.watch.doing {
            Doing::GaveUp { .. } => self.stay(),
            _ if self.reading.has_mail => self.set(Doing::Resuming),
            Doing::Retrying { at, .. } if self.now < at => self.stay(),
            Doing::Retrying { .. } => {
                self.set(Doing::Resuming);
                return Some(Act::Retry);
            }
            _ => return Some(self.count(error.to_owned(), is_death)),
        }
        None
    }

    fn count(&mut self, error: String, is_death: bool) -> Act {
        let has_run_long = self.watch.doing == Doing::Working && self.lasted() >= LONG_RUN;
        self.watch.failures = if has_run_long { 1 } else { self.watch.failures + 1 };
        if self.watch.failures >= MOST_FAILURES {
            self.set(Doing::GaveUp { error: error.clone() });
            return Act::GiveUp(error);
        }
        if is_death {
            self.set(Doing::Resuming);
            return Act::Resume(error);
        }
        let first = Duration::from_secs(self.config.routing.limits.retry_after_seconds);
        let at = self.now + first.saturating_mul(4_u32.pow(self.watch.failures - 1));
        self.set(Doing::Retrying { at, error });
        Act::PutOff
    }

    /// The message that sets it going is queued at once, and held like any other.
    fn limited(&mut self) -> Option<Act> {
        let AgentReading { has_mail, limit, .. } = self.reading;
        let is_told = *has_mail && matches!(self.watch.doing, Doing::Limited(_) | Doing::Resuming);
        self.set(limit.clone().map_or(Doing::Resuming, Doing::Limited));
        (!is_told).then(|| limit.clone().map_or(Act::Retry, Act::GoOnAfter))
    }

    fn when_rested(&mut self, can_sleep: bool) -> Option<Act> {
        let (AgentReading { status, has_mail, .. }, limits) =
            (self.reading, &self.config.routing.limits);
        if self.watch.is_left_alone {
            return None;
        }
        let lasted = self.lasted().as_secs();
        // Whoever is attached is probably dealing with it, or has left a terminal open overnight.
        let for_attached = if status.is_attached { limits.silence_seconds } else { 0 };
        let is_overdue = lasted >= limits.nudge_after_seconds.max(for_attached);
        match &mut self.watch.doing {
            // A permission request has been put to a person already.
            Doing::AtDialog { what, was_raised } if is_overdue && status.asks.is_empty() => {
                return (!std::mem::replace(was_raised, true)).then(|| Act::Raise(what.clone()));
            }
            Doing::Limited(_) => {}
            _ if *has_mail => return None,
            Doing::Idle | Doing::Dead { .. } if is_overdue && self.watch.owes_result => {
                return Some(Act::Examine);
            }
            doing if doing.is_at_rest() => {}
            _ => return None,
        }
        // What a reboot has ended between turns is as good as asleep.
        let is_gone = matches!(self.watch.doing, Doing::Dead { .. }) && status.since.is_none();
        let is_time = limits.sleep_after_seconds.is_some_and(|after| lasted >= after || is_gone);
        let falls_asleep = is_time && can_sleep && !self.watch.is_asleep && !status.is_attached;
        self.watch.is_asleep |= falls_asleep;
        falls_asleep.then_some(Act::Sleep)
    }
}
