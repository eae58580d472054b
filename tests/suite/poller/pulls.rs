//! Reviews and CI.

use super::*;
use crate::support::github::Item;

fn tracked_pull(overlay: &str) -> (World, Item) {
    let w = World::listening(overlay);
    w.github.set_clock(-3600);
    let (issue, pull) = (
        w.github.labelled_issue(APP, "alice"),
        w.github.open_pull(APP, "alice", "fix", "Closes #1"),
    );
    w.record_session(&issue, &[&pull], LONG_AGO);
    w.github.set_clock(-1800);
    assert_eq!(w.poll_news(), NOTHING);
    w.github.set_clock(0);
    (w, pull)
}

fn next_news(w: &World) -> Vec<String> {
    wait_for("a sweep to find something", || Some(w.poll_news()).filter(|news| !news.is_empty()))
}

#[test]
fn a_review_is_one_activity_with_every_inline_comment_however_old_its_draft() {
    let (w, pull) = tracked_pull("");
    w.github.set_clock(-3000);
    let inline: Vec<Value> = (1..=10)
        .map(|line| json!({"path": "a.rs", "line": line, "body": format!("nit {line}")}))
        .collect();
    let draft = w.github.call(
        "alice",
        "POST",
        "/repos/octo/app/pulls/2/reviews",
        json!({"comments": inline}),
    );
    w.github.set_clock(0);
    assert_eq!(w.poll_news(), NOTHING);

    let submit = format!("/repos/octo/app/pulls/2/reviews/{}/events", draft["id"]);
    w.github.call(
        "alice",
        "POST",
        &submit,
        json!({"event": "REQUEST_CHANGES", "body": "see inline"}),
    );
    assert_eq!(w.poll_news(), ["octo/app#2 review alice: see inline [10 inline]"]);
    let review = &w.activities()[0];
    assert_eq!(
        (&review["kind"]["state"], &review["kind"]["comments"][9]["line"]),
        (&json!("changes_requested"), &json!(10))
    );
    assert_eq!(review["subject"]["head"]["branch"], "fix");

    // Most likely within the same second, which changes no list.
    w.github.review(&pull, "alice", "APPROVE", "better", &[]);
    assert_eq!(w.poll_news(), ["octo/app#2 review alice: better [0 inline]"]);
    w.github.merge(&pull, "alice");
    assert_eq!(w.poll_news(), ["octo/app#2 closed alice: merged", "octo/app#1 closed alice"]);
}

#[test]
fn a_review_in_the_second_of_the_last_change_is_found_though_no_list_changes() {
    let w = World::listening("");
    w.github.control("settings", json!({"stopped_at": jiff::Timestamp::now().as_second()}));
    let (issue, pull) =
        (w.github.labelled_issue(APP, "alice"), w.github.open_pull(APP, "alice", "fix", ""));
    w.record_session(&issue, &[&pull], LONG_AGO);
    w.poll_once().ok();
    for words in ["one", "two", "three"] {
        w.github.review(&pull, "alice", "COMMENT", words, &[]);
        assert_eq!(w.poll_news(), [format!("octo/app#2 review alice: {words} [0 inline]")]);
    }
}

#[test]
fn reviews_arrive_even_if_github_does_not_touch_the_pull_request() {
    let (w, pull) = tracked_pull("");
    w.github.control("settings", json!({"reviews_touch_pulls": false}));
    w.github.review(&pull, "alice", "COMMENT", "", &[("a.rs", 1, "why?")]);
    assert_eq!(w.poll_news(), ["octo/app#2 review alice:  [1 inline]"]);

    w.configure("polling: {ci: {enabled: false, intervalSeconds: 1}}");
    w.github.review(&pull, "alice", "APPROVE", "fine", &[]);
    w.github.check_run(&pull, "test", "failure", "unseen while CI polling is off");
    assert_eq!(next_news(&w), ["octo/app#2 review alice: fine [0 inline]"]);
}

#[test]
fn both_ci_systems_are_read_for_tracked_pull_requests_only() {
    let (w, pull) = tracked_pull("polling: {ci: {intervalSeconds: 1}}");
    let other = w.github.open_pull(APP, "mallory", "mallory:patch", "");
    assert_eq!(w.poll_news(), ["octo/app#3 opened mallory"]);
    assert_eq!(w.activities()[0]["subject"]["head"]["repo"], "mallory/app");

    w.github.check_run(&other, "test", "failure", "not ours");
    w.github.check_run(&pull, "test", "failure", "1 failed");
    w.github.commit_status(&pull, "slow", "pending");
    w.github.commit_status(&pull, "lint", "error");
    assert_eq!(
        next_news(&w),
        ["octo/app#2 check -: test failure", "octo/app#2 check -: lint error"]
    );

    let sha = w.github.push(&pull);
    w.github.check_run(&pull, "test", "success", "");
    assert_eq!(next_news(&w), ["octo/app#2 check -: test success"]);
    assert_eq!(w.activities().last().unwrap()["kind"]["sha"], sha);
}

#[test]
fn a_token_that_cannot_read_checks_still_hears_everything_else() {
    let (w, pull) = tracked_pull("");
    w.github.fail("/check-runs", 403);
    w.github.fail("/actions/runs", 403);
    w.github.commit_status(&pull, "lint", "failure");
    w.github.comment(&pull, "alice", "hello");
    let mut news = w.poll_news();
    news.sort();
    assert_eq!(news, ["octo/app#2 check -: lint failure", "octo/app#2 comment alice: hello"]);
    assert!(
        observed(&w, "repository-failing").unwrap()["detail"]
            .as_str()
            .unwrap()
            .contains("token's rights")
    );
}
