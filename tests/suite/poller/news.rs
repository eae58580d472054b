//! What the poller finds on issues, once a repository is known.

use super::*;
use crate::support::github::{Item, LABEL};

fn known_issue(overlay: &str) -> (World, Item) {
    let w = World::listening(overlay);
    let issue = w.github.open_issue(APP, "alice", "Work", "", &[]);
    assert_eq!(w.poll_news(), NOTHING);
    (w, issue)
}

#[test]
fn comments_arrive_once_and_in_order_across_pages_and_within_a_second() {
    let (w, issue) = known_issue("");
    let mut count = 0;
    for burst in [1, 1, 130, 260, 1] {
        let texts: Vec<String> = (count..count + burst).map(|n| format!("remark {n}")).collect();
        texts.iter().for_each(|text| drop(w.github.comment(&issue, "alice", text)));
        let expected: Vec<String> =
            texts.iter().map(|text| format!("octo/app#1 comment alice: {text}")).collect();
        assert_eq!(w.poll_news(), expected);
        assert_eq!(last_cycle(&w)["commentsForwarded"], burst);
        count += burst;
    }
    assert_eq!(w.poll_news(), NOTHING);
}

#[test]
fn an_edit_brings_nothing_back_and_a_late_or_authorless_comment_still_arrives() {
    let w = World::listening("");
    let issue = w.github.open_issue(APP, "alice", "Work", "", &[]);
    let old = w.github.comment(&issue, "alice", "from before");
    w.poll_once().ok();
    w.github.set_clock(100);
    let seen = w.github.comment(&issue, "alice", "seen");
    assert_eq!(w.poll_news().len(), 1);

    w.github.edit_comment(&old, "alice", "the-loop start");
    w.github.delete_comment(&seen, "alice");
    w.github.set_clock(50);
    w.github.comment(&issue, "ghost", "dated before the last one seen");
    assert_eq!(w.poll_news(), ["octo/app#1 comment -: dated before the last one seen"]);
}

#[test]
fn openings_labels_closes_and_reopenings_name_who_did_them() {
    let (w, first) = known_issue("");
    let second = w.github.open_issue(APP, "carol", "More", "", &[]);
    w.github.add_label(&second, "alice", LABEL);
    w.github.comment(&second, "alice", "the-loop start");
    assert_eq!(
        w.poll_news(),
        [
            "octo/app#2 opened carol",
            "octo/app#2 labeled alice",
            "octo/app#2 comment alice: the-loop start"
        ]
    );
    assert_eq!(w.activities()[2]["subject"]["labels"], json!([LABEL]));
    assert_eq!(last_cycle(&w)["itemsSeen"], 1);

    w.github.close(&second, "mallory");
    assert_eq!(w.poll_news(), ["octo/app#2 closed mallory"]);
    assert_eq!((&last_cycle(&w)["closures"], &last_cycle(&w)["itemsSeen"]), (&json!(1), &json!(0)));
    w.github.reopen(&second, "alice");
    assert_eq!(w.poll_news(), ["octo/app#2 reopened alice"]);

    // A close that was taken back before anyone looked ends no session.
    w.github.close(&first, "alice");
    w.github.reopen(&first, "alice");
    assert_eq!(w.poll_news(), ["octo/app#1 reopened alice"]);
}

#[test]
fn a_source_hears_only_its_own_labels_and_kinds() {
    let (w, other) = known_issue(
        "polling: {sources: [{provider: github, labels: [team-a], monitor: {pullRequests: false}}]}",
    );
    let (ours, pull) = (
        w.github.open_issue(APP, "alice", "Ours", "", &["team-a"]),
        w.github.open_pull(APP, "alice", "b", ""),
    );
    w.github.add_label(&pull, "alice", "team-a");
    for item in [&other, &ours, &pull] {
        w.github.comment(item, "alice", "hello");
    }
    assert_eq!(
        w.poll_news(),
        ["octo/app#2 opened alice", "octo/app#2 labeled alice", "octo/app#2 comment alice: hello"]
    );
}

#[test]
fn enterprise_is_polled_under_its_own_paths_and_host() {
    let w = World::listening("");
    w.configure(&format!(
        "integrations: {{github: {{host: ghe.example, api: {{baseUrl: '{}/api/v3'}}}}}}",
        w.github.url()
    ));
    let issue = w.github.open_issue(APP, "alice", "Work", "", &[]);
    w.poll_once().ok();
    (0..60).for_each(|n| drop(w.github.comment(&issue, "alice", &format!("remark {n}"))));
    let news = w.poll_news();
    assert_eq!(
        (news.len(), news[0].as_str()),
        (60, "ghe.example/octo/app#1 comment alice: remark 0")
    );
    assert!(w.github.requests().iter().all(|request| request.path.starts_with("/api/v3/")));
}

#[test]
fn a_crash_before_or_after_the_commit_loses_and_repeats_nothing() {
    let (w, issue) = known_issue("");
    for step in ["received", "committed"] {
        w.github.comment(&issue, "alice", step);
        run(w.command("the-loop-poller").arg("--once").env("THE_LOOP_CRASH_AT", step))
            .exits(KILLED);
        w.poll_once().ok();
    }
    assert_eq!(
        w.heard(),
        ["octo/app#1 comment alice: received", "octo/app#1 comment alice: committed"]
    );
}
