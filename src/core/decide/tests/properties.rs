//! Random activity, arriving late and out of order, while the tracker comes and goes.

use std::collections::HashSet;
use std::sync::LazyLock;

use proptest::prelude::*;

use super::lane::{Lane, ROUTING};
use crate::config::Config;
use crate::core::decide::{Effect, Input, Request, Task};
use crate::model::keyword::Command;
use crate::model::{Activity, Comment, Kind, Origin, Review, Row, RowState, System, seeded};

const WORDS: [&str; 9] =
    ["start", "start", "pause", "resume", "stop", "cleanup", "execute", "approved", "just talking"];

#[derive(Clone, Copy, Debug)]
enum Act {
    Comment(&'static str, &'static str),
    /// One whose inline comments must be fetched.
    Review,
    /// The operator's commands never arrive late.
    Operator(&'static str),
    CloseSession,
    Reset,
    CloseAndReopen(&'static str),
}

#[derive(Clone, Copy, Debug)]
struct Move {
    act: Act,
    /// For how many moves its webhook is under way.
    delay: usize,
    is_next_second: bool,
    is_tracker_down: bool,
    /// Whether the row that the tracker holds up has failed too often after this move.
    parks: bool,
}

fn moves() -> impl Strategy<Value = Vec<Move>> {
    let who = || prop::sample::select(&["alice", "alice", "alice", "mallory"][..]);
    let act = prop_oneof![
        12 => (who(), prop::sample::select(&WORDS[..])).prop_map(|(who, what)| Act::Comment(who, what)),
        1 => Just(Act::Review),
        3 => prop::sample::select(&WORDS[1..6]).prop_map(Act::Operator),
        1 => Just(Act::CloseSession),
        1 => Just(Act::Reset),
        1 => who().prop_map(Act::CloseAndReopen),
    ];
    let delay = prop_oneof![3 => Just(0usize), 1 => 1..6usize];
    let one = (act, delay, any::<bool>(), prop::bool::weighted(0.25), any::<bool>());
    let one = one.prop_map(|(act, delay, is_next_second, is_tracker_down, parks)| Move {
        act,
        delay,
        is_next_second,
        is_tracker_down,
        parks,
    });
    prop::collection::vec(one, 1..25)
}

/// What the test knows by itself, without asking the item.
#[derive(Default)]
struct Watch {
    delivered: HashSet<i64>,
    /// The last command that an authorized person wrote, whenever it arrives.
    last_command: &'static str,
    /// Whether no stop, close or reset has been written since the last start.
    must_live: bool,
}

impl Watch {
    fn commanded(&mut self, word: &'static str) {
        self.last_command = word;
        self.must_live = word == "start" || (self.must_live && matches!(word, "pause" | "resume"));
    }

    fn deliver(&mut self, lane: &mut Lane) {
        for row in lane.deliver() {
            assert!(self.delivered.insert(row.id), "delivered twice: {row:?}");
            assert_ne!(row.activity.actor_id(), Some("mallory"), "a stranger was heard");
        }
        if !lane.is_agent_running {
            return;
        }
        let is_ending = |(_, effect): &(_, Effect)| matches!(effect, Effect::Task(Task::Log(event)) if event.name.starts_with("session."));
        let last_ending = lane.effects.iter().rposition(is_ending).unwrap_or(0);
        // A gate's answer counts back to where the item was last wiped, and a start to its last end.
        let said = |word: &str, since: usize| {
            lane.effects[since..].iter().any(|(cause, effect)| {
                matches!(effect, Effect::Deliver { .. })
                    && says(&lane.rows[cause.unwrap() as usize], word)
            })
        };
        assert!(lane.item.is_live() && said("start", last_ending), "an agent runs without a start");
        assert!(
            !lane.config.routing.graph.enabled || said("execute", 0),
            "it runs before its gate"
        );
    }
}

fn says(row: &Row, word: &str) -> bool {
    match &row.activity.kind {
        Kind::Command(command) => command.word == word,
        _ => row.activity.actor_id() == Some("alice") && row.activity.body() == Some(&phrase(word)),
    }
}

fn phrase(word: &str) -> String {
    if WORDS[..7].contains(&word) { format!("the-loop {word}") } else { word.to_owned() }
}

fn write(lane: &mut Lane, watch: &mut Watch, act: Act, id: usize) -> Vec<Activity> {
    let id = System::GitHub.comment(id + 1);
    // Only comments can be told apart within one second.
    let is_alone = !matches!(act, Act::Comment(..) | Act::Review);
    if is_alone {
        lane.tick();
    }
    let written = match act {
        Act::Comment(who, word) => {
            if who == "alice" && WORDS[..6].contains(&word) {
                watch.commanded(word);
            }
            let comment = Comment { id, body: phrase(word), ..Comment::default() };
            vec![lane.happened(who, Kind::Comment(comment))]
        }
        Act::Review => {
            vec![lane.happened("alice", Kind::Review(Review { id, ..Review::default() }))]
        }
        Act::Operator(word) => {
            let command = lane.happened("", Kind::Command(Command::new(word)));
            let outcome =
                lane.take(Activity { origin: Origin::Operator, subject: None, ..command });
            // The operator sees a refusal, and it overrules nothing.
            if !matches!(outcome, crate::model::Outcome::Refused(_)) {
                watch.commanded(if lane.is_tracker_down && word != "stop" { "" } else { word });
            }
            Vec::new()
        }
        Act::CloseSession => {
            if lane.apply(&Input::Request(Request::Close { keep_screen: None })) {
                watch.commanded("stop");
            }
            Vec::new()
        }
        Act::Reset => {
            let before = lane.item.clone();
            assert!(lane.apply(&Input::Request(Request::Reset)));
            if lane.item != before {
                watch.commanded("stop");
            }
            Vec::new()
        }
        Act::CloseAndReopen(who) => {
            watch.commanded("stop");
            [Kind::Closed { merged: false }, Kind::Reopened].map(|it| lane.happened(who, it)).into()
        }
    };
    if is_alone {
        lane.tick();
    }
    written
}

fn play(config: &Config, moves: &[Move]) {
    let (mut lane, mut watch) = (Lane::with(config.clone()), Watch::default());
    let mut under_way: Vec<(usize, Activity)> = Vec::new();
    for turn in 0..moves.len() + 6 {
        let next = moves.get(turn);
        lane.is_tracker_down = next.is_some_and(|next| next.is_tracker_down);
        lane.settle();
        if let Some(next) = next {
            let written = write(&mut lane, &mut watch, next.act, turn);
            under_way.extend(written.into_iter().map(|activity| (turn + next.delay, activity)));
            if next.is_next_second {
                lane.tick();
            }
        }
        for (_, activity) in Vec::from_iter(under_way.extract_if(.., |(due, _)| *due <= turn)) {
            lane.take(activity);
        }
        if next.is_some_and(|next| next.parks) {
            lane.park();
        } else if turn == moves.len() + 5 {
            lane.retry_parked();
        }
        forget_wiped_history(&mut lane);
        watch.deliver(&mut lane);
    }
    assert!(lane.rows.iter().all(|row| row.state != RowState::New), "a row is stranded");
    let mut queued = HashSet::new();
    for (cause, _) in lane.effects.iter().filter(|(_, it)| matches!(it, Effect::Deliver { .. })) {
        assert!(queued.insert(cause), "queued twice: row {cause:?}");
    }
    let (is_live, is_paused) = (lane.item.is_live(), lane.item.is_paused());
    assert!(is_live || !watch.must_live, "the last start did not hold");
    let has_won = match watch.last_command {
        "start" => is_live && !is_paused,
        "pause" => !is_live || is_paused,
        "resume" => !is_paused,
        "stop" | "cleanup" => !is_live && !lane.is_agent_running,
        _ => true,
    };
    assert!(has_won, "{} did not win: live {is_live}, paused {is_paused}", watch.last_command);
}

/// What was said before a cleanup counts for nothing after it.
fn forget_wiped_history(lane: &mut Lane) {
    let is_wipe = |(_, effect): &(_, Effect)| {
        matches!(effect, Effect::Task(Task::EndAgent { forget: true, .. }))
    };
    if let Some(last) = lane.effects.iter().rposition(is_wipe) {
        lane.effects.drain(..=last);
    }
}

static PLAIN: LazyLock<Config> = LazyLock::new(|| Lane::new(ROUTING).config);
static GATED: LazyLock<Config> = LazyLock::new(|| {
    Lane::new(&ROUTING.replace("graph: {enabled: false}", "graph: {enabled: true}")).config
});

proptest! {
    #![proptest_config(ProptestConfig { cases: 2000, ..seeded() })]

    #[test]
    fn agents_need_a_start_nothing_comes_twice_and_the_last_command_wins(moves in moves()) {
        play(&PLAIN, &moves);
    }

    #[test]
    fn with_the_graph_on_they_need_their_gate_too(moves in moves()) {
        play(&GATED, &moves);
    }
}
