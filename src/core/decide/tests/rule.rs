//! Every started item is moving, waits for something named, or has asked a named person: after any
//! sequence of commands, mishaps and news of its pull request, once time has passed.

use std::sync::LazyLock;
use std::time::Duration;

use proptest::prelude::*;

use super::forge::{Forge, pull};
use super::lane::{Lane, ROUTING, item};
use crate::config::Config;
use crate::core::decide::*;
use crate::core::graph::Disk;
use crate::core::situation::{Call, Situation, situation};
use crate::model::{
    Activity, AgentState, AgentStatus, Failure, FailureKind, Kind, Outgoing, RowState, UsageLimit,
    Wait, seeded,
};

/// How an agent's turn ends, if it does.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Turn {
    GoesOn,
    Ends,
    Asks,
    Reports,
    Proposes { draft: bool },
    Dies,
    Leaves,
    Fails,
    MeetsLimit,
    StopsAtDialog,
}

#[derive(Clone, Copy, Debug)]
enum Move {
    Say(&'static str),
    Agent(Turn),
    Check(&'static str),
    BaseMoves {
        conflicts: bool,
    },
    PullEnds {
        merged: bool,
    },
    Reboot,
    /// The daemon does all that is due after this many seconds.
    Wait(u64),
}

struct World {
    lane: Lane,
    status: AgentStatus,
    limit: Option<UsageLimit>,
    has_pull: bool,
    /// The verb posts a question itself, with its mention.
    has_asked: bool,
    /// How many effects there had been when the agent last got a prompt.
    prompted: usize,
}

impl World {
    fn take(&mut self, next: Move) {
        self.lane.tick();
        let is_open = self.has_pull && !self.lane.forge.is_closed;
        match next {
            Move::Say(words) => drop(self.lane.take(self.lane.comment("alice", words))),
            Move::Agent(turn) => self.end_turn(turn),
            Move::Check(conclusion) if is_open => {
                self.lane.forge.conclusion = Some(conclusion);
                let check = self.lane.forge.checks().remove(0).check;
                self.news(if conclusion.is_empty() {
                    Kind::PullChanged
                } else {
                    Kind::Check(check)
                });
            }
            Move::BaseMoves { conflicts } if is_open => {
                self.lane.forge.base += 1;
                self.lane.forge.has_conflict |= conflicts;
                self.report(Report::PullChanged { pull: pull(), is_whole: false });
            }
            Move::PullEnds { merged } if is_open => {
                (self.lane.forge.is_closed, self.lane.forge.is_merged) = (true, merged);
                self.news(Kind::Closed { merged });
            }
            Move::Reboot if self.lane.is_agent_running => {
                let died_in_turn = self.status.state == AgentState::Working;
                self.status = AgentStatus { died_in_turn, ..AgentStatus::new(AgentState::Dead) };
                self.lane.is_agent_running = false;
            }
            Move::Wait(seconds) => self.pass(seconds),
            _ => {}
        }
    }

    fn news(&mut self, kind: Kind) {
        let happened = self.lane.happened("bob", kind);
        self.lane.take(Activity { target: pull().into(), subject: None, ..happened });
    }

    fn report(&mut self, report: Report) {
        assert!(self.lane.apply(&Input::Report(report)));
        self.lane.settle();
    }

    fn request(&mut self, request: Request) {
        assert!(self.lane.apply(&Input::Request(request)));
    }

    fn end_turn(&mut self, turn: Turn) {
        if !self.lane.is_agent_running || self.status.state != AgentState::Working {
            return;
        }
        let (status, now) = (AgentStatus::new, self.lane.now);
        let dead = AgentStatus { since: Some(now), ..status(AgentState::Dead) };
        let failed = |kind| AgentStatus {
            failure: Some(Failure { kind, error: "529".into(), at: now }),
            ..status(AgentState::Blocked)
        };
        self.status = match turn {
            Turn::GoesOn => return,
            Turn::Dies => AgentStatus { died_in_turn: true, ..dead },
            Turn::Leaves => AgentStatus { has_left: true, ..dead },
            Turn::Fails => failed(FailureKind::Error),
            Turn::MeetsLimit => failed(FailureKind::Limit { resets_at: None }),
            Turn::StopsAtDialog => {
                AgentStatus { is_at_dialog: true, ..status(AgentState::Blocked) }
            }
            _ => status(AgentState::Idle),
        };
        self.lane.is_agent_running = self.status.state != AgentState::Dead;
        match turn {
            Turn::Asks => {
                self.has_asked = true;
                self.request(Request::Ask { on: item(), question: "Which?".into(), default: None });
            }
            Turn::Reports => self.request(Request::Reported(item())),
            // No news of this push comes before the turn ends.
            Turn::Proposes { draft } if !self.lane.forge.is_closed => {
                let Forge { head, base, .. } = self.lane.forge;
                self.lane.forge =
                    Forge { head: head + 1, base, is_draft: draft, ..Forge::default() };
                self.has_pull = true;
                self.request(Request::Link(pull()));
            }
            Turn::MeetsLimit => {
                let until = now + Duration::from_secs(500);
                self.limit = Some(UsageLimit { harness: "claude".into(), until, is_guess: false });
            }
            _ => {}
        }
    }

    fn pass(&mut self, seconds: u64) {
        self.lane.now = self.lane.now + Duration::from_secs(seconds);
        self.limit.take_if(|limit| limit.until <= self.lane.now);
        if !self.lane.is_agent_running && self.status.state != AgentState::Dead {
            let failure = self.status.failure.take();
            self.status = AgentStatus {
                failure,
                since: Some(self.lane.now),
                ..AgentStatus::new(AgentState::Dead)
            };
        }
        let has_mail = self.lane.rows.iter().any(|row| row.state != RowState::Done);
        let (status, limit) = (self.status.clone(), self.limit.clone());
        if self.lane.item.sessions.agents().next().is_some() {
            self.report(Report::Looked(vec![AgentReading {
                of: item(),
                status,
                has_mail,
                limit,
                suspended: 0,
            }]));
        }
        self.look_at_pull();
        if self.limit.is_none() && !self.status.is_at_dialog {
            self.deliver();
        }
    }

    fn look_at_pull(&mut self) {
        let Some(following) = self.lane.item.pulls.get(&pull()).map(|it| &it.following) else {
            return;
        };
        let Some(look) = following.look.filter(|look| look.at <= self.lane.now) else { return };
        let (forge, news) = (&self.lane.forge, following.news);
        let details = Some((Some(forge.checks()), Vec::new()));
        let seen =
            Ok(PullSeen { state: forge.state(), base_commit: forge.base.to_string(), details });
        self.report(Report::PullLooked(Box::new(PullReading { pull: pull(), look, news, seen })));
    }

    fn deliver(&mut self) {
        let activities = Vec::from_iter(self.lane.deliver().into_iter().map(|row| row.activity));
        if !activities.is_empty() {
            self.prompted = self.lane.effects.len();
            self.status = AgentStatus::new(AgentState::Working);
            self.report(Report::Delivered { of: item(), activities });
        }
    }

    /// Whether a comment that mentions alice has held these words.
    fn has_called(&self, words: &str) -> bool {
        self.has_called_since(0, words)
    }

    fn has_called_since(&self, effects: usize, words: &str) -> bool {
        self.lane.effects[effects..].iter().any(|(_, effect)| {
            matches!(effect, Effect::Post { outgoing: Outgoing::Comment { body, .. }, .. }
                if body.contains("@Alice") && body.contains(words))
        })
    }

    /// Holds the situation against what the test knows by itself.
    fn check(&self) {
        let Lane { item, config, forge, rows, .. } = &self.lane;
        let unfinished = rows.iter().filter(|row| row.state != RowState::Done);
        let mail = Vec::from_iter(unfinished.map(|row| {
            let wait = self.limit.clone().map_or(Wait::Turn, Wait::Limit);
            (row.state, crate::model::Outcome::Queued(wait))
        }));
        let found = situation(item, &mail, config, &Disk(config)).unwrap();
        let has_just_called = |words: &str| self.has_called_since(self.prompted, words);
        let is_true = match &found {
            Situation::Stopped => !item.is_live(),
            Situation::Working => self.status.state == AgentState::Working,
            Situation::Limited(_) => self.limit.is_some() || self.status.failure.is_some(),
            Situation::Checking(_) => forge.conclusion == Some(""),
            Situation::Ready => {
                matches!(forge.conclusion, None | Some("success"))
                    && !(forge.has_conflict || forge.is_draft || forge.is_closed)
                    && (self.has_called(&format!("`{}`", forge.sha()))
                        || self.status.state == AgentState::Working)
            }
            Situation::Needs(Call::Paused) => item.is_paused(),
            Situation::Needs(Call::Question(_)) => self.has_asked,
            Situation::Needs(Call::Gate(_)) => self.has_called("the-loop execute"),
            Situation::Needs(Call::GaveUp(_)) => has_just_called("times in a row"),
            Situation::Needs(Call::Dialog(_)) => has_just_called("stuck in its terminal"),
            Situation::Needs(Call::Stalled(_)) => has_just_called("To set it going again"),
            Situation::Needs(Call::Checks(_)) => self.has_called("still fails"),
            Situation::Needs(call) => {
                call.is_handed_back() && has_just_called(&call.summary(config))
            }
            _ => false,
        };
        assert!(is_true, "{found:?}, with {:?} and {:?}", self.status, item.supervision);
    }
}

fn play(config: &Config, moves: &[Move], habit: Turn) {
    let (lane, status) = (Lane::with(config.clone()), AgentStatus::new(AgentState::Dead));
    let mut world =
        World { lane, status, limit: None, has_pull: false, has_asked: false, prompted: 0 };
    let opening = [Move::Say("the-loop start"), Move::Wait(1)];
    opening.iter().chain(moves).for_each(|next| world.take(*next));
    for _ in 0..16 {
        world.take(Move::Agent(habit));
        world.take(Move::Wait(700));
    }
    world.take(Move::Agent(habit));
    world.take(Move::Wait(0));
    world.check();
}

fn turn() -> impl Strategy<Value = Turn> {
    use Turn::*;
    let mishaps = [GoesOn, Ends, Asks, Reports, Dies, Leaves, Fails, MeetsLimit, StopsAtDialog];
    prop_oneof![
        2 => prop::sample::select(mishaps.to_vec()),
        1 => prop::bool::weighted(0.2).prop_map(|draft| Proposes { draft }),
    ]
}

fn moves() -> impl Strategy<Value = Vec<Move>> {
    let words = [
        "the-loop start",
        "the-loop execute",
        "the-loop pause",
        "the-loop resume",
        "the-loop stop",
        "Go on.",
        "Go on.",
    ];
    let conclusions = ["", "success", "failure", "failure", "cancelled"];
    let one = prop_oneof![
        3 => prop::sample::select(words.to_vec()).prop_map(Move::Say),
        6 => turn().prop_map(Move::Agent),
        4 => prop::sample::select(conclusions.to_vec()).prop_map(Move::Check),
        2 => any::<bool>().prop_map(|conflicts| Move::BaseMoves { conflicts }),
        1 => any::<bool>().prop_map(|merged| Move::PullEnds { merged }),
        1 => Just(Move::Reboot),
        7 => prop::sample::select(vec![1, 3, 130, 2000]).prop_map(Move::Wait),
    ];
    prop::collection::vec(one, 0..40)
}

static CONFIGS: LazyLock<[Config; 2]> = LazyLock::new(|| {
    ["false", "true"].map(|graph| {
        let keys = format!("limits: {{sleepAfterSeconds: 1800}}, ci: {{maxAttempts: 1}}, graph: {{enabled: {graph}}}");
        Lane::new(&ROUTING.replace("graph: {enabled: false}", &keys)).config
    })
});

proptest! {
    #![proptest_config(ProptestConfig { cases: 1500, ..seeded() })]

    #[test]
    fn every_started_item_moves_waits_for_something_named_or_has_asked_a_person(
        moves in moves(),
        habit in turn(),
        is_on_graph in prop::bool::weighted(0.2),
    ) {
        play(&CONFIGS[usize::from(is_on_graph)], &moves, habit);
    }
}
