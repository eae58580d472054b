//! What becomes of an agent, look by look, on a clock that the test moves.

use std::time::Duration;

use super::lane::{Lane, ROUTING, item};
use crate::core::decide::*;
use crate::core::item::{Doing, Watch};
use crate::model::{
    AgentState, AgentStatus, Failure, FailureKind, Outcome, Outgoing, RowState, Time, UsageLimit,
};

struct Night {
    lane: Lane,
    limit: Option<UsageLimit>,
    suspended: u64,
}

impl Night {
    /// An item whose agent is in its first turn.
    fn new() -> Self {
        let lane =
            Lane::new(&ROUTING.replace("graph:", "limits: {sleepAfterSeconds: 1800}, graph:"));
        let mut night = Self { lane, limit: None, suspended: 0 };
        night.say("the-loop start");
        night.deliver();
        night
    }

    fn say(&mut self, words: &str) -> Outcome {
        self.lane.tick();
        self.lane.take(self.lane.comment("alice", words))
    }

    /// Returns the texts that the agent got, joined.
    fn deliver(&mut self) -> String {
        let rows = self.lane.deliver();
        let activities = Vec::from_iter(rows.iter().map(|row| row.activity.clone()));
        let texts = format!("{:?}", Vec::from_iter(activities.iter().map(|it| &it.kind)));
        if !rows.is_empty() {
            assert!(self.lane.apply(&Input::Report(Report::Delivered { of: item(), activities })));
            self.look(0, AgentStatus::new(AgentState::Working));
        }
        texts
    }

    fn mail(&self) -> usize {
        self.lane.rows.iter().filter(|row| row.state != RowState::Done).count()
    }

    /// Two daemons look after this many seconds, and the second must find nothing to do.
    fn look(&mut self, seconds: u64, status: AgentStatus) -> Doing {
        self.lane.now = self.lane.now + Duration::from_secs(seconds);
        let [first, second] = [(); 2].map(|()| {
            let (has_mail, limit, suspended) =
                (self.mail() > 0, self.limit.clone(), self.suspended);
            let reading =
                AgentReading { of: item(), status: status.clone(), has_mail, limit, suspended };
            assert!(self.lane.apply(&Input::Report(Report::Looked(vec![reading]))));
            self.lane.settle();
            (self.watch().doing, self.mail(), self.asked(""))
        });
        assert_eq!(first, second);
        first.0
    }

    fn watch(&self) -> Watch {
        self.lane.item.supervision[&item()].clone()
    }

    /// How many comments that say how to reach the agent have held these words.
    fn asked(&self, words: &str) -> usize {
        let is_one = |effect: &Effect| {
            matches!(effect, Effect::Post { outgoing: Outgoing::Comment { body, .. }, .. }
                if body.contains("The agent ") && body.contains('@') && body.contains(words))
        };
        self.lane.effects.iter().filter(|(_, effect)| is_one(effect)).count()
    }
}

fn idle() -> AgentStatus {
    AgentStatus::new(AgentState::Idle)
}

fn dead() -> AgentStatus {
    AgentStatus { since: Some(Time::default()), ..AgentStatus::new(AgentState::Dead) }
}

fn killed() -> AgentStatus {
    AgentStatus { died_in_turn: true, detail: "killed".into(), ..dead() }
}

fn failure(kind: FailureKind, at: i64) -> Failure {
    Failure { kind, error: "529".into(), at: Time::from_seconds(at) }
}

fn failed(kind: FailureKind) -> AgentStatus {
    AgentStatus { failure: Some(failure(kind, 0)), ..AgentStatus::new(AgentState::Blocked) }
}

#[test]
fn two_deaths_are_resumed_and_the_third_asks_a_person_who_starts_it_afresh() {
    for answer in ["Try again.", "the-loop resume"] {
        let mut night = Night::new();
        for _ in 0..2 {
            for _ in 0..2 {
                assert!(keeps_place(&night.lane.item, &item(), &killed(), &night.lane.config));
                assert_eq!((night.look(5, killed()), night.mail()), (Doing::Resuming, 1));
                assert!(night.deliver().contains("go on"));
            }
            assert_eq!(night.look(5, killed()), Doing::GaveUp { error: "killed".into() });
            assert!(!keeps_place(&night.lane.item, &item(), &killed(), &night.lane.config));
            night.look(9999, killed());
            assert_eq!(night.mail(), 0);
            night.say(answer);
            assert_eq!(night.mail(), 1);
            night.deliver();
        }
        assert_eq!(night.asked("3 times in a row"), 2);
    }
}

#[test]
fn an_api_error_is_retried_after_longer_and_longer_waits() {
    let mut night = Night::new();
    for wait in [30, 120] {
        night.look(1, failed(FailureKind::Error));
        night.look(wait - 1, failed(FailureKind::Error));
        assert_eq!(night.mail(), 0);
        night.look(1, failed(FailureKind::Error));
        assert!(night.deliver().contains("go on"));
    }
    night.look(1, failed(FailureKind::Error));
    assert_eq!(night.asked("`529`"), 1);
}

#[test]
fn failures_with_a_good_turn_or_much_work_between_them_are_not_in_a_row() {
    let mut night = Night::new();
    for _ in 0..4 {
        assert_eq!(night.look(1800, killed()), Doing::Resuming);
        night.deliver();
    }
    night.look(1, idle());
    assert_eq!(night.watch().failures, 0);
}

#[test]
fn a_limit_counts_as_no_failure_and_a_cli_that_goes_on_by_itself_is_not_told_to() {
    let (mut night, at_limit) = (Night::new(), failed(FailureKind::Limit { resets_at: None }));
    let limit = UsageLimit { harness: "claude".into(), until: Time::default(), is_guess: false };
    for _ in 0..4 {
        night.limit = Some(limit.clone());
        assert_eq!(night.look(1, at_limit.clone()), Doing::Limited(limit.clone()));
        night.limit = None;
        assert_eq!((night.look(60, at_limit.clone()), night.mail()), (Doing::Resuming, 1));
        night.deliver();
    }
    night.limit = Some(limit);
    night.look(1, at_limit);
    let typed_at = Some(night.lane.now);
    night.look(60, AgentStatus { typed_at, ..AgentStatus::new(AgentState::Working) });
    assert_eq!((night.mail(), night.asked("")), (0, 0));
}

#[test]
fn an_agent_with_nothing_to_show_is_nudged_once_and_a_suspended_machine_is_no_stall() {
    let mut night = Night::new();
    night.look(1, idle());
    night.suspended = 30_000;
    night.look(30_119, idle());
    night.look(1680, AgentStatus { is_attached: true, ..idle() });
    assert_eq!((night.mail(), night.watch().is_asleep), (0, false));
    night.look(1, AgentStatus { is_attached: true, ..idle() });
    assert!(night.deliver().contains("no pull request"));
    night.look(1, idle());
    assert_eq!(night.look(120, idle()), Doing::Stalled);
    night.look(999, idle());
    assert_eq!((night.mail(), night.asked("even after a reminder")), (0, 1));
}

#[test]
fn a_question_a_report_or_a_pull_request_is_something_to_show() {
    let ask = Request::Ask { on: item(), question: "Which?".into(), default: None };
    for request in [ask, Request::Reported(item()), Request::Link("octo/app#2".parse().unwrap())] {
        let mut night = Night::new();
        assert!(night.lane.apply(&Input::Request(request)));
        night.lane.rows.iter_mut().for_each(|row| row.state = RowState::Done);
        night.look(1, idle());
        assert_eq!((night.look(999, idle()), night.mail()), (Doing::Idle, 0));
    }
}

#[test]
fn each_giving_up_asks_a_person_and_a_note_on_progress_excuses_nothing() {
    let mut night = Night::new();
    for nth in 1..=2 {
        assert!(night.lane.apply(&Input::Request(Request::Reported(item()))));
        [1, 120, 120].into_iter().for_each(|seconds| drop(night.look(seconds, idle())));
        assert_eq!((night.mail(), night.asked("its last comment")), (0, nth));
        night.say("Try the other way.");
        night.deliver();
    }
    assert!(night.lane.apply(&Input::Request(Request::Reported(item()))));
    [301, 120].into_iter().for_each(|seconds| drop(night.look(seconds, idle())));
    assert!(night.deliver().contains("no pull request"));
}

#[test]
fn a_turn_that_hangs_is_raised_once() {
    let mut night = Night::new();
    let hung = AgentStatus { is_silent: true, ..AgentStatus::new(AgentState::Working) };
    [1, 120, 999].into_iter().for_each(|seconds| drop(night.look(seconds, hung.clone())));
    assert_eq!(night.asked("no progress"), 1);
    assert_eq!(night.look(1, AgentStatus::new(AgentState::Working)), Doing::Working);
}

#[test]
fn an_agent_that_was_ended_on_purpose_is_flagged_and_not_resumed() {
    for status in [dead(), killed()].map(|status| AgentStatus { has_left: true, ..status }) {
        let mut night = Night::new();
        night.look(1, status.clone());
        assert_eq!(night.look(120, status), Doing::Stalled);
        assert_eq!((night.mail(), night.asked("has ended")), (0, 1));
    }
}

#[test]
fn paused_and_registered_sessions_are_left_alone() {
    let mut paused = Night::new();
    paused.say("the-loop pause");
    let mut by_hand = Night::new();
    let (harness, conversation) = ("claude".into(), "mine".into());
    let registration = Registration { harness, conversation, cwd: "/".into(), force: true };
    assert!(by_hand.lane.apply(&Input::Request(Request::Register(registration))));
    for night in [&mut paused, &mut by_hand] {
        for status in [killed(), failed(FailureKind::Error), idle()] {
            night.look(1, status.clone());
            night.look(9999, status);
        }
        assert_eq!((night.mail(), night.asked(""), night.watch().is_asleep), (0, 0, false));
    }
    paused.say("the-loop resume");
    assert_eq!(paused.look(1, killed()), Doing::Resuming);
}

#[test]
fn a_waiting_agent_sleeps_unless_someone_is_attached() {
    let mut night = Night::new();
    assert!(night.lane.apply(&Input::Request(Request::Reported(item()))));
    for seconds in [1, 1799] {
        night.look(seconds, idle());
    }
    night.look(1, AgentStatus { is_attached: true, ..idle() });
    assert!(night.lane.is_agent_running);
    let (status, now) = (idle(), night.lane.now);
    let reading = AgentReading { of: item(), status, has_mail: true, limit: None, suspended: 0 };
    assert_eq!(next(&night.lane.item, &reading, &night.lane.config, now).1, None);
    let readings = vec![AgentReading { has_mail: false, ..reading }];
    assert!(night.lane.apply(&Input::Report(Report::Looked(readings))));
    assert!(!night.lane.is_agent_running);
    // No hook tells of an interrupted turn, so its end looks like a death in one.
    assert_eq!((night.look(1, killed()), night.mail()), (Doing::Idle, 0));
}

#[test]
fn a_dialog_that_stays_is_raised_once() {
    let mut night = Night::new();
    let stuck = AgentStatus { detail: "Trust?".into(), ..AgentStatus::new(AgentState::Blocked) };
    for seconds in [1, 999] {
        night.look(seconds, AgentStatus { asks: vec!["k3".into()], ..stuck.clone() });
    }
    assert_eq!(night.asked(""), 0);
    for seconds in [1, 999] {
        night.look(seconds, stuck.clone());
    }
    assert_eq!(night.asked("Trust?"), 1);
}

#[test]
fn a_hold_lasts_until_the_reset_or_for_longer_and_longer_guesses() {
    let config = Lane::new(ROUTING).config;
    let hit = |known: Option<&Hold>, at, reset: Option<i64>| {
        let kind = FailureKind::Limit { resets_at: reset.map(Time::from_seconds) };
        Hold::after(known, "claude", &failure(kind, at), &config)
    };
    let until = |hold: &Hold| hold.limit.until.seconds();

    let guess = hit(None, 100, None).unwrap();
    assert_eq!((until(&guess), hit(Some(&guess), 100, None)), (400, None));
    let at_400 = |is_launched| guess.holds(is_launched, &config, Time::from_seconds(400));
    assert_eq!((at_400(true), at_400(false)), (false, true));
    assert_eq!(until(&hit(Some(&guess), 400, None).unwrap()), 1000);

    let known = hit(Some(&guess), 100, Some(9000)).unwrap();
    assert_eq!((until(&known), until(&hit(Some(&known), 200, None).unwrap())), (9000, 9000));
    assert_eq!(until(&hit(Some(&known), 9001, Some(9000)).unwrap()), 9301);
    assert_eq!(until(&hit(None, 0, Some(i64::MAX)).unwrap()), 8 * 86_400);
    assert_eq!(hit(Some(&Hold::lifted("claude", 500_000)), 100, Some(9000)), None);
}
