//! What an item had before it was dropped, reset or closed does not come back.

use std::fs;

use super::*;

const ONE_TRY: &str = "routing: {delivery: {maxAttempts: 1}}";

fn reset(w: &World, item: &Item) {
    w.cli(&["sessions", "reset", &item.to_string()]).ok();
}

fn close_and_reopen(w: &World, item: &Item) {
    w.github.close(item, "alice");
    w.github.reopen(item, "alice");
    // A pause would overtake both.
    w.wait_event("work_item.reopened", |event| event["work_item"] == item.to_string());
    w.github.comment(item, "alice", "the-loop pause");
    told(w, item, "there is no session here");
}

/// An item whose start can't get a checkout, until `w.remote` makes the repository.
fn without_a_remote(overlay: &str) -> (World, Item) {
    let w = World::with(ONE_TRY);
    w.configure(&json!({"routing": {"workspace": {"root": w.dir.join("checkouts")}}}).to_string());
    w.configure(overlay);
    let item = w.github.labelled_issue("octo/app", "alice");
    w.github.comment(&item, "alice", "the-loop start");
    w.poll_once().ok();
    (w, item)
}

fn is_not_started_once_its_start_is_dropped(w: &World, item: &Item) {
    let rows = inbox(w);
    let start = rows.iter().find(|row| row["excerpt"] == "the-loop start").unwrap();
    w.cli(&["inbox", "drop", &start["id"].to_string()]).ok();
    w.remote("octo/app");
    tell(w, item, "a chance remark");

    assert!(w.agent.starts().is_empty(), "the remark started an agent");
    assert_ne!(session(w, item)["status"], "active");
    assert_eq!((times_told(w, item, "Waiting for you"), inbox(w).len()), (0, 0));
}

#[test]
fn with_the_graph_on_a_dropped_start_leaves_the_item_not_started() {
    let (w, item) = without_a_remote(GRAPH);
    let before = session(&w, &item);
    is_not_started_once_its_start_is_dropped(&w, &item);
    assert!(before.is_null(), "it had a session before it had a checkout: {before}");

    tell(&w, &item, "the-loop start");
    told(&w, &item, "Waiting for you: phase-selection");
    assert!(w.agent.starts().is_empty());
}

#[test]
fn with_the_graph_off_a_dropped_start_leaves_the_item_not_started() {
    let (w, item) = without_a_remote("");
    is_not_started_once_its_start_is_dropped(&w, &item);
}

fn forgets_a_parked_start(end: fn(&World, &Item)) {
    for graph in ["", GRAPH] {
        let w = running(By::Webhook, ONE_TRY);
        use_workspaces(&w);
        let mended = w.dir.join("mended");
        w.configure(&format!("routing: {{workspace: {{setup: 'test -e {}'}}}}", mended.display()));
        w.configure(graph);
        let item = w.github.labelled_issue("octo/app", "alice");
        w.github.comment(&item, "alice", "the-loop do it the old way");
        await_rows(&w, "parked", 1);

        end(&w, &item);
        fs::write(mended, "").unwrap();
        say(&w, &item, "the-loop do it the new way");
        say(&w, &item, "the last word");
        assert_eq!(w.agent.count("the old way"), 0, "the parked start came back ({graph})");
        wait_for("the inbox to empty", || inbox(&w).is_empty());
    }
}

#[test]
fn a_reset_forgets_a_parked_start() {
    forgets_a_parked_start(reset);
}

#[test]
fn a_close_forgets_a_parked_start() {
    forgets_a_parked_start(close_and_reopen);
}

fn forgets_a_spent_budget(end: fn(&World, &Item)) {
    let w = running(By::Webhook, "routing: {ci: {maxAttempts: 1}}");
    let item = started(&w);
    let pull = open_linked_pull(&w, &item);
    let fail = |log| {
        w.github.push(&pull);
        w.github.check_run(&pull, "test", "failure", log);
    };
    fail("the first failure");
    w.agent.wait_for_prompt("the first failure");
    fail("one too many");
    told(&w, &pull, "needs a person");

    end(&w, &item);
    say(&w, &item, "the-loop start afresh");
    w.cli(&["sessions", "link-pr", &item.to_string(), "--pull-request", &pull.to_string()]).ok();
    fail("a fresh failure");
    wait_for("the check to be judged", || {
        let dropped = w.events("dispatch.dropped");
        let is_spent = dropped.iter().any(|event| event["reason"] == "ci-autofix-exhausted");
        assert!(!is_spent, "the old budget came back");
        w.agent.count("a fresh failure") == 1
    });
    assert_eq!(w.agent.count("attempt 1 of 1"), 2);
}

#[test]
fn a_reset_forgets_a_spent_check_budget() {
    forgets_a_spent_budget(reset);
}

#[test]
fn a_close_forgets_a_spent_check_budget() {
    forgets_a_spent_budget(close_and_reopen);
}

#[test]
fn a_second_start_takes_over_what_was_said_to_a_parked_one() {
    let (w, item) = without_a_remote(GRAPH);
    tell(&w, &item, "the-loop start and use Postgres");
    tell(&w, &item, "a detail");
    w.remote("octo/app");
    tell(&w, &item, "the-loop do it now");

    let prompt = w.agent.wait_for_prompt("do it now");
    assert!(prompt.text.contains("a detail"), "{}", prompt.text);
    told(&w, &item, "whose words were not delivered");
}

#[test]
fn turning_the_graph_off_frees_a_start_that_waits_at_its_gate() {
    let w = running(By::Webhook, GRAPH);
    use_workspaces(&w);
    let item = w.github.labelled_issue("octo/app", "alice");
    w.github.comment(&item, "alice", "the-loop start");
    await_rows(&w, "held", 1);
    w.configure("routing: {graph: {enabled: false}}");
    w.agent.wait_for_prompt("the-loop start");
}
