//! An agent's question stays open until a person replies.

use std::time::{SystemTime, UNIX_EPOCH};

use super::*;
use crate::agents::await_state;
use crate::support::services::open_questions;

fn asking() -> (World, Item) {
    let w = running(By::Webhook, "");
    let item = started(&w);
    await_state(&w, &item, "idle");
    (w, item)
}

#[track_caller]
fn ask(w: &World, item: &Item, question: &str) {
    w.cli(&["ask", "--work-item", &item.to_string(), "--question", question]).ok();
}

#[track_caller]
fn answer(w: &World, item: &Item, words: &str) {
    say(w, item, words);
    await_state(w, item, "idle");
    assert_eq!(open_questions(w, item), [""; 0]);
}

#[test]
fn the_same_question_is_asked_again_once_it_has_been_answered() {
    let (w, item) = asking();
    ask(&w, &item, "Shall I go on?");
    ask(&w, &item, "Shall I go on?");
    assert_eq!(times_told(&w, &item, "Shall I go on?"), 1, "before an answer, it is a retry");
    assert_eq!(open_questions(&w, &item), ["Shall I go on?"]);
    answer(&w, &item, "Yes, one more step.");

    ask(&w, &item, "Shall I go on?");
    assert_eq!(times_told(&w, &item, "Shall I go on?"), 2);
    assert_eq!(open_questions(&w, &item), ["Shall I go on?"]);
    await_state(&w, &item, "waiting");
}

#[test]
fn a_question_outlives_a_restart_of_its_agent() {
    let (w, item) = asking();
    ask(&w, &item, "Which database?");
    w.cli(&["sessions", "restart", &item.to_string()]).ok().says("restarted");
    assert_eq!(open_questions(&w, &item), ["Which database?"]);
    await_state(&w, &item, "waiting");
    answer(&w, &item, "Postgres.");
}

#[test]
fn a_second_question_leaves_the_first_one_open() {
    let (w, item) = asking();
    ask(&w, &item, "Which database?");
    ask(&w, &item, "Which port?");
    assert_eq!(open_questions(&w, &item), ["Which database?", "Which port?"]);
    answer(&w, &item, "Postgres, on its usual port.");
}

#[test]
fn a_question_outlives_a_strangers_words_and_a_turn_that_no_person_began() {
    let (w, item) = asking();
    let pull = open_linked_pull(&w, &item);
    ask(&w, &item, "Which database?");
    w.github.comment(&item, "mallory", "Mongo.");
    w.github.check_run(&pull, "test", "failure", "[agent:hold mending]");
    await_state(&w, &item, "working");
    assert_eq!(open_questions(&w, &item), ["Which database?"]);

    w.agent.release("mending");
    await_state(&w, &item, "waiting");
    let reply = json!({"ref": item.to_string(), "text": "Postgres."});
    w.post("/api/v1/sessions/reply", reply).ok();
    assert_eq!(open_questions(&w, &item), [""; 0]);
}

#[test]
fn an_answer_that_is_typed_into_the_pane_counts() {
    let (w, item) = asking();
    ask(&w, &item, "Shall I go on?");
    let second = || SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs();
    let asked = second();
    wait_for("the next second", || second() > asked);
    let pane = format!("={}:", session(&w, &item)["tmuxTarget"].as_str().unwrap());
    w.tmux(&["send-keys", "-t", &pane, "-l", "Yes, by hand."]).ok();
    wait_for("the answer to be taken", || {
        w.tmux(&["send-keys", "-t", &pane, "Enter"]).ok();
        open_questions(&w, &item).is_empty()
    });
    await_state(&w, &item, "idle");

    ask(&w, &item, "Shall I go on?");
    assert_eq!(times_told(&w, &item, "Shall I go on?"), 2);
    assert_eq!(open_questions(&w, &item), ["Shall I go on?"]);
}
