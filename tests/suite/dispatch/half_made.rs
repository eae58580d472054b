//! With the graph on, a kill anywhere inside a command leaves no item half made.
//!
//! Each command is killed at one crash point, which `THE_LOOP_FAULT_SEED` chooses. With
//! `THE_LOOP_FAULT_EVERY_POINT=1`, as in `make faults`, it is killed each time it passes each of them.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;
use std::time::Instant;

use super::*;

/// Brings a new item to its command, has [`Trial::doomed`] run that, and checks what follows.
type Scenario = fn(&mut Trial);

const SCENARIOS: [(&str, Scenario); 10] = [
    ("start", start_at_a_gate),
    ("do", start_at_once),
    ("execute", answer_the_first_gate),
    ("approved", answer_a_later_gate),
    ("pause", pause),
    ("resume", resume),
    ("stop", stop),
    ("close", close_the_ticket),
    ("sessions close", close_the_session),
    ("sessions reset", reset),
];

#[test]
fn killing_a_command_at_any_step_leaves_no_item_half_made() {
    let every_point = setting("THE_LOOP_FAULT_EVERY_POINT", 0) == 1;
    let seed = setting("THE_LOOP_FAULT_SEED", 1) as usize;
    let mut kills = Vec::new();
    for (index, (name, scenario)) in SCENARIOS.into_iter().enumerate() {
        let mut is_killed_at = |point: &'static str, nth: usize| {
            let mut trial = Trial::new(name, format!("{point}:{nth}"));
            scenario(&mut trial);
            kills.extend(trial.was_killed.then_some((name, point, nth)));
            trial.was_killed
        };
        if every_point {
            for point in STEP_POINTS {
                let spared = (1..=20).find(|&nth| !is_killed_at(point, nth));
                assert!(spared.is_some(), "{name} passes {point} without end");
            }
        } else if !is_killed_at(STEP_POINTS[(index + seed) % STEP_POINTS.len()], 1) {
            // It has no effect, or writes no record.
            is_killed_at("stepped", 1);
        }
    }
    let (names, points): (BTreeSet<&str>, BTreeSet<&str>) =
        kills.iter().map(|&(name, point, _)| (name, point)).unzip();
    let reached = (names.len(), points.len());
    assert_eq!(reached, (SCENARIOS.len(), STEP_POINTS.len()), "killed only in {kills:?}");
    println!("{} kills: {kills:?}", kills.len());
}

/// All that can be seen of an item. An empty text stands for none.
#[derive(Clone, Debug, PartialEq)]
struct Seen {
    /// The last command, in its portable record.
    command: String,
    /// Its status in `sessions list`, then in its session record.
    status: [String; 2],
    /// Where on its graph it is, while its session lives.
    node: String,
    agent_lives: bool,
    agent_starts: usize,
    has_checkout: bool,
}

impl Seen {
    fn live(command: &str, status: &str, node: &str, agent_starts: usize) -> Self {
        Self {
            command: command.to_owned(),
            status: [status; 2].map(str::to_owned),
            node: node.to_owned(),
            agent_lives: agent_starts > 0,
            agent_starts,
            has_checkout: true,
        }
    }

    fn ended(command: &str, status: &str, has_checkout: bool) -> Self {
        Self { agent_lives: false, has_checkout, ..Self::live(command, status, "", 1) }
    }
}

struct Trial {
    w: World,
    item: Item,
    name: &'static str,
    crash_at: String,
    was_killed: bool,
}

impl Trial {
    fn new(name: &'static str, crash_at: String) -> Self {
        let w = World::with(GRAPH);
        use_workspaces(&w);
        let item = w.github.labelled_issue("octo/app", "alice");
        Self { w, item, name, crash_at, was_killed: false }
    }

    fn doomed(&mut self, program: &str, args: &[&str]) {
        let ran = run(self.w.command(program).args(args).env("THE_LOOP_CRASH_AT", &self.crash_at));
        self.was_killed = ran.code == KILLED;
        assert!(self.was_killed || ran.code == 0, "{ran}");
        settle(&self.w);
    }

    fn doomed_comment(&mut self, words: &str) {
        self.w.github.comment(&self.item, "alice", words);
        self.doomed("the-loop-poller", &["--once"]);
    }

    /// A command that died before it was stored has not happened, and is given again.
    fn doomed_verb(&mut self, verb: &str) {
        let (item, before) = (self.item.to_string(), self.see());
        self.doomed("the-loop", &["sessions", verb, &item]);
        if self.crash_at == "decided:1" && self.see() == before {
            self.w.cli(&["sessions", verb, &item]).ok();
        }
    }

    fn tell(&self, words: &str) {
        tell(&self.w, &self.item, words);
    }

    fn pause_with_a_held_message(&self) {
        self.tell("the-loop do it");
        self.w.github.comment(&self.item, "alice", "the-loop pause");
        self.tell("a held message");
    }

    fn checkout(&self) -> PathBuf {
        self.w.dir.join("checkouts/.worktrees/github.com/octo/app/github-octo-app-1")
    }

    fn see(&self) -> Seen {
        let Self { w, item, .. } = self;
        let name = item.to_string();
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let listed = text(&session(w, item)["status"]);
        let node = match listed.as_str() {
            "" | "closed" => String::new(),
            _ => text(&w.cli(&["check", &name, "--format", "json"]).json()["currentNode"]),
        };
        Seen {
            command: text(&record(w, "portable", item)["control"]["command"]),
            status: [listed, text(&record(w, "local", item)["sessions"][&name]["status"])],
            node,
            agent_lives: w.agent.lives(&name),
            agent_starts: w.agent.starts().len(),
            has_checkout: self.checkout().exists(),
        }
    }

    /// Polls until the item is as expected. Then the agent must have taken each of `prompts`, and
    /// the ticket must hold each of `comments`, that many times.
    #[track_caller]
    fn expect(&self, expected: &Seen, prompts: &[(&str, usize)], comments: &[(&str, usize)]) {
        let Self { w, item, .. } = self;
        let began = Instant::now();
        let counts = |wanted: &[(&str, usize)]| Vec::from_iter(wanted.iter().map(|(_, n)| *n));
        let expected = (expected.clone(), counts(prompts), counts(comments));
        let found = loop {
            w.poll_once().ok();
            let found = (
                self.see(),
                Vec::from_iter(prompts.iter().map(|(text, _)| w.agent.count(text))),
                Vec::from_iter(comments.iter().map(|(text, _)| {
                    let all =
                        w.github.comments(item).into_iter().filter(|it| it.author == github::BOT);
                    all.filter(|it| it.body.contains(text)).count()
                })),
            );
            if found == expected || began.elapsed() > PATIENCE {
                break found;
            }
        };
        let (name, crash_at) = (self.name, &self.crash_at);
        assert_eq!(found, expected, "`{name}` at {crash_at}; counted {prompts:?} and {comments:?}");
    }

    /// An item that has ended stays so when someone comments.
    #[track_caller]
    fn expect_ended(&self, expected: &Seen) {
        let unheard = [("a held message", 0), ("a later remark", 0)];
        self.expect(expected, &unheard, &[("not delivered", 1)]);
        self.tell("a later remark");
        self.expect(expected, &unheard, &[("not delivered", 1)]);
        assert_eq!(inbox(&self.w), [Value::Null; 0]);
    }
}

/// A row of its checklist, which a reminder lacks.
const FIRST_GATE: &str = "- [x] `design`";
const ANNOUNCEMENT: &str = "is working on";

fn expect_past_the_first_gate(trial: &Trial) {
    trial.expect(
        &Seen::live("start", "active", "requirements-definition", 1),
        &[("start with care", 1), ("a held message", 1), (": requirements-definition (", 1)],
        &[(FIRST_GATE, 1), (ANNOUNCEMENT, 1)],
    );
}

fn start_at_a_gate(trial: &mut Trial) {
    trial.doomed_comment("the-loop start with care");
    trial.tell("a held message");
    trial.expect(&Seen::live("start", "active", "phase-selection", 0), &[], &[(FIRST_GATE, 1)]);
    trial.tell("the-loop execute");
    expect_past_the_first_gate(trial);
}

fn start_at_once(trial: &mut Trial) {
    trial.doomed_comment("the-loop do it once");
    let prompts = [("do it once", 1), (": work (", 1)];
    trial.expect(&Seen::live("do", "active", "work", 1), &prompts, &[(ANNOUNCEMENT, 1)]);
}

fn answer_the_first_gate(trial: &mut Trial) {
    trial.tell("the-loop start with care");
    trial.tell("a held message");
    assert!(trial.w.agent.starts().is_empty());
    trial.doomed_comment("the-loop execute");
    expect_past_the_first_gate(trial);
}

fn answer_a_later_gate(trial: &mut Trial) {
    trial.tell("the-loop start");
    trial.tell("the-loop execute");
    let requirements = trial.checkout().join("docs/specs/issue-1/requirements.md");
    fs::write(&requirements, "## Requirements\nFast.\n## Security considerations\nNone.\n")
        .unwrap();
    trial.w.cli(&["graph", "complete", &trial.item.to_string()]).ok();
    let gate = [("**Waiting for you: requirements-approval**", 1)];
    trial.expect(&Seen::live("start", "active", "requirements-approval", 1), &[], &gate);

    trial.doomed_comment("approved");
    trial.expect(&Seen::live("start", "active", "design", 1), &[(": design (", 1)], &gate);
    assert_eq!(fs::read_to_string(requirements).unwrap().matches("status: approved").count(), 1);
}

fn pause(trial: &mut Trial) {
    trial.tell("the-loop do it");
    trial.doomed_comment("the-loop pause");
    trial.tell("a held message");
    trial.expect(&Seen::live("pause", "paused", "work", 1), &[("a held message", 0)], &[]);
    trial.tell("the-loop resume");
    expect_resumed(trial);
}

fn resume(trial: &mut Trial) {
    trial.pause_with_a_held_message();
    trial.doomed_comment("the-loop resume");
    expect_resumed(trial);
}

fn expect_resumed(trial: &Trial) {
    let resumed = Seen::live("resume", "active", "work", 1);
    trial.expect(&resumed, &[("a held message", 1)], &[("I did not run", 0)]);
}

fn stop(trial: &mut Trial) {
    trial.pause_with_a_held_message();
    trial.doomed_comment("the-loop stop");
    trial.expect_ended(&Seen::ended("stop", "closed", false));
}

fn close_the_ticket(trial: &mut Trial) {
    trial.pause_with_a_held_message();
    trial.w.github.close(&trial.item, "alice");
    trial.doomed("the-loop-poller", &["--once"]);
    trial.expect_ended(&Seen::ended("", "", false));
    assert_eq!(record(&trial.w, "portable", &trial.item)["ended"]["state"], "closed");
}

fn close_the_session(trial: &mut Trial) {
    trial.pause_with_a_held_message();
    trial.doomed_verb("close");
    trial.expect_ended(&Seen::ended("stop", "closed", true));
}

fn reset(trial: &mut Trial) {
    trial.pause_with_a_held_message();
    trial.doomed_verb("reset");
    trial.expect_ended(&Seen::ended("", "", false));
}
