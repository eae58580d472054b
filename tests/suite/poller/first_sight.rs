//! What of the past is delivered when a repository or an item is first seen.

use super::*;
use crate::support::github::{Comment, LABEL};

#[test]
fn a_labelled_items_past_counts_from_its_first_authorized_command() {
    let w = World::listening("");
    let (labelled, plain) = (
        w.github.labelled_issue(APP, "carol"),
        w.github.open_issue(APP, "alice", "Later", "", &[]),
    );
    for (login, text) in [
        ("mallory", "the-loop start"),
        ("alice", "chatter"),
        ("Alice", "the-loop start"),
        ("alice", "a detail"),
        ("alice", "the-loop pause"),
    ] {
        w.github.comment(&labelled, login, text);
    }
    // More than a page of history, in about one second.
    (0..70).for_each(|_| drop(w.github.comment(&plain, "alice", "chatter")));
    w.github.comment(&plain, "alice", "the-loop start");
    assert_eq!(
        w.poll_news(),
        [
            "octo/app#1 labeled carol",
            "octo/app#1 comment Alice: the-loop start",
            "octo/app#1 comment alice: a detail",
            "octo/app#1 comment alice: the-loop pause"
        ]
    );

    w.github.set_clock(10);
    w.github.add_label(&plain, "alice", LABEL);
    w.github.comment(&labelled, "alice", "new");
    assert_eq!(
        w.poll_news(),
        [
            "octo/app#2 comment alice: the-loop start",
            "octo/app#2 labeled alice",
            "octo/app#1 comment alice: new"
        ]
    );
}

#[test]
fn a_session_from_before_the_first_poll_gets_what_was_said_and_done_since() {
    let w = World::listening("");
    w.github.set_clock(-600);
    let (open, closed) =
        (w.github.open_issue(APP, "alice", "A", "", &[]), w.github.labelled_issue(APP, "alice"));
    w.github.comment(&open, "alice", "before the session");
    w.github.set_clock(-300);
    let started =
        w.github.issue(&w.github.open_issue(APP, "alice", "A clock", "", &[]))["created_at"].take();
    for item in [&open, &closed] {
        w.record_session(item, &[], started.as_str().unwrap());
    }
    w.github.set_clock(-100);
    w.github.comment(&open, "alice", "since");
    w.github.close(&closed, "alice");
    w.github.set_clock(0);
    assert_eq!(w.poll_news(), ["octo/app#1 comment alice: since", "octo/app#2 closed alice"]);
}

#[test]
fn a_state_root_of_the_python_release_replays_nothing_and_misses_nothing() {
    let w = World::listening("");
    let node = |comment: Comment| format!("IC_{}", comment.id);
    w.github.set_clock(-7200);
    let (issue, pull) =
        (w.github.labelled_issue(APP, "alice"), w.github.open_pull(APP, "alice", "fix", ""));
    let (waiting, stopped) =
        (w.github.labelled_issue(APP, "alice"), w.github.labelled_issue(APP, "alice"));
    w.github.comment(&issue, "alice", "fell off its list");
    let failed = node(w.github.comment(&issue, "alice", "failed there"));
    w.github.comment(&stopped, "alice", "the-loop start");
    w.github.set_clock(-7000);
    let seen = node(w.github.comment(&issue, "alice", "delivered there"));
    let refused = node(w.github.comment(&waiting, "alice", "the-loop start"));
    let reviewed = w.github.review(&pull, "alice", "COMMENT", "reviewed there", &[]);
    w.github.review(&pull, "alice", "APPROVE", "", &[]);
    w.github.check_run(&pull, "test", "failure", "reported there");
    let polled = w.github.issue(&pull)["updated_at"].take();
    let ci_seen = json!({"check-run:test": format!("{}:failure", w.github.pull(&pull)["head"]["sha"].as_str().unwrap())});

    w.record_session(&issue, &[&pull], LONG_AGO);
    let control = |command| json!({"command": command, "actor": "alice", "requestedAt": polled});
    w.write_record("portable", &issue, json!({
        "ref": issue.to_string(), "control": control("start"),
        "poll": {"seenComments": [seen], "commentAttempts": {failed: 1}},
        "pullRequests": {pull.to_string(): {"seenComments": [format!("PRR_{reviewed}")], "ciSeen": ci_seen}},
    }));
    w.write_record(
        "portable",
        &waiting,
        json!({"ref": waiting.to_string(), "poll": {"seenComments": [refused]}}),
    );
    w.write_record(
        "portable",
        &stopped,
        json!({"ref": stopped.to_string(), "control": control("stop"), "poll": null}),
    );
    let clocks: Value = [&issue, &pull, &waiting]
        .iter()
        .map(|item| (item.to_string(), json!({"lastPolledAt": polled})))
        .collect();
    std::fs::write(w.root.join("local/poll-clocks.json"), json!({"clocks": clocks}).to_string())
        .unwrap();
    std::fs::copy(sample("state-root/poll-status.json"), w.root.join("poll-status.json")).unwrap();

    w.github.set_clock(-3000);
    w.github.comment(&issue, "alice", "written since");
    w.github.review(&pull, "alice", "COMMENT", "", &[("a.rs", 1, "inline since")]);
    w.github.set_clock(0);
    let mut news = w.poll_news();
    news.retain(|line| !line.contains(" labeled "));
    assert_eq!(
        news,
        [
            "octo/app#1 comment alice: failed there",
            "octo/app#1 comment alice: written since",
            "octo/app#2 review alice:  [1 inline]"
        ]
    );
    assert_eq!(w.poll_news(), NOTHING);
}
