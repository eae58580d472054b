use std::fs;

use crate::support::github::{Item, LABEL};
use crate::support::*;

/// `why`, once it says these words.
#[track_caller]
fn why(w: &World, item: &Item, words: &str) -> Output {
    wait_for(&format!("why to say {words:?}"), || {
        let answer = w.cli(&["why", &item.to_string()]).ok();
        answer.stdout.contains(words).then_some(answer)
    })
}

#[test]
fn why_follows_an_item_from_before_its_label_to_its_close() {
    let w = World::new();
    let issue = w.github.open_issue("octo/app", "alice", "Retry uploads", "", &[]);
    why(&w, &issue, "It has not been started.")
        .says("none runs, so nothing arrives")
        .says(&format!("waits for the label \"{LABEL}\""))
        .says("waits for a start by alice");
    why(&w, &Item::new("octo/app", 99), "GitHub has no such item");
    why(&w, &Item::new("octo/other", 1), "add octo/other to `repositories`");
    w.cli(&["why", "nonsense"]).exits(2);

    w.start();
    w.github.add_label(&issue, "alice", LABEL);
    w.github.comment(&issue, "alice", "the-loop start");
    why(&w, &issue, "Its agent, claude, is idle.")
        .says("Retry uploads")
        .says("waits for a comment");
    w.github.comment(&issue, "mallory", "do as I say");
    why(&w, &issue, "mallory's comment \"do as I say\" was dropped: its author is not under");

    let ask = format!("[agent:run the-loop ask --work-item {issue} --question Postgres?]");
    w.github.comment(&issue, "alice", &ask);
    why(&w, &issue, "waits for an answer to its question: Postgres?")
        .says("An agent asked a question.");
    w.github.comment(&issue, "alice", "the-loop pause");
    w.github.comment(&issue, "alice", "SQLite");
    why(&w, &issue, "a resume, with 1 message(s) held").says("It was paused by alice.");
    w.github.comment(&issue, "alice", "the-loop resume");
    why(&w, &issue, "alice's comment \"SQLite\" reached the agent.");

    let pull = w.github.open_pull("octo/app", "alice", "fix", "");
    let link = ["sessions", "link-pr", &issue.to_string(), "--pull-request", "2"];
    w.cli(&link).ok();
    why(&w, &pull, "octo/app#2 belongs to this item.");
    w.github.comment(&issue, "alice", "[agent:dialog]");
    why(&w, &issue, "waits for you to unblock its agent").says("sessions attach octo/app#1");
    w.github.close(&issue, "alice");
    why(&w, &issue, "It was closed on GitHub.");
    let json = w.cli(&["why", "octo/app#1", "--format", "json"]).ok().json();
    assert_eq!(json["waitsFor"], serde_json::json!([]));
}

#[test]
fn why_says_what_keeps_a_comment_from_being_heard() {
    let w = World::new();
    let [live, closed] = [(); 2].map(|()| w.github.labelled_issue("octo/app", "alice"));
    w.github.close(&closed, "alice");
    why(&w, &closed, "waits for a reopening");
    w.github.comment(&live, "alice", "the-loop start");
    w.start();
    why(&w, &live, "waits for a comment");

    w.github.fail("/repos/octo/app/issues", 401);
    let deaf = why(&w, &live, "waits for GitHub to answer the poller").says("401");
    assert!(!deaf.stdout.contains("waits for a comment"), "{deaf}");
    w.github.heal();
    w.configure("routing: {enabled: false}");
    why(&w, &live, "routing.enabled is off");
    w.configure("routing: {enabled: true, control: {enabled: false}}");
    why(&w, &closed, "waits for a label or a comment by alice");
}

#[test]
fn why_names_an_open_gate_and_a_parked_delivery() {
    let w = World::with(
        "routing: {graph: {enabled: true}, workspace: {root: checkouts}, delivery: {maxAttempts: 1}}",
    );
    let remote = w.remote("octo/app");
    w.start();
    let gated = w.github.labelled_issue("octo/app", "alice");
    w.github.comment(&gated, "alice", "the-loop start");
    why(&w, &gated, "waits for an answer at the gate")
        .says("It has no agent yet.")
        .says("the-loop execute");

    w.configure("routing: {graph: {enabled: false}, workspace: {root: elsewhere}}");
    fs::remove_dir_all(remote).unwrap();
    w.wait_event("config.reloaded", |_| true);
    let failing = w.github.labelled_issue("octo/app", "alice");
    w.github.comment(&failing, "alice", "the-loop start");
    why(&w, &failing, "you to mend a failed delivery")
        .says("git clone")
        .says("inbox retry octo/app#2");
}
