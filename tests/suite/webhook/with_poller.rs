//! Both ingresses at once.

use super::*;
use crate::support::github::LABEL;

/// One of everything, each followed by `look`.
fn busy_day(w: &World, look: impl Fn()) {
    let issue = w.github.open_issue(APP, "alice", "Work", "", &[]);
    let pull = w.github.open_pull(APP, "alice", "fix/issue-1", "Closes #1");
    w.github.add_label(&issue, "alice", LABEL);
    w.github.comment(&issue, "alice", "hello");
    look();
    w.record_session(&issue, &[&pull], "2020-01-01T00:00:00Z");
    w.github.review(
        &pull,
        "alice",
        "COMMENT",
        "two things",
        &[("a.rs", 1, "one"), ("a.rs", 2, "two")],
    );
    w.github.check_run(&pull, "test", "failure", "1 failed");
    w.github.commit_status(&pull, "lint", "failure");
    look();
    w.github.merge(&pull, "alice");
    look();
    w.github.reopen(&issue, "alice");
    look();
}

#[test]
fn each_thing_is_stored_once_whichever_ingress_sees_it_first() {
    let keys_by = |first: &str, second: &str| {
        let w = World::listening(ENABLED);
        w.poll_once().ok();
        let _receiver = receive(&w, "");
        w.github.set_webhook_mode("hold");
        let look = |ingress| match ingress {
            "poll" => drop(w.poll_once().ok()),
            _ => {
                // Backwards, as GitHub promises no order.
                w.github.deliver(
                    w.github.deliveries().iter().rev().filter(|delivery| delivery.state == "held"),
                );
                settle(&w);
            }
        };
        busy_day(&w, || [first, second].into_iter().for_each(look));
        assert!(
            w.activities().iter().all(|activity| activity["origin"] == first),
            "{:#?}",
            w.heard()
        );
        let mut kinds: Vec<String> = w
            .activities()
            .iter()
            .map(|activity| activity["kind"]["type"].as_str().unwrap().to_owned())
            .collect();
        kinds.sort();
        kinds.join(" ")
    };
    let everything = "check check closed closed comment labeled opened opened reopened review";
    assert_eq!(keys_by("poll", "webhook"), everything);
    assert_eq!(keys_by("webhook", "poll"), everything);
}

#[test]
fn a_renamed_repository_is_heard_under_its_declared_name() {
    let w = World::listening(ENABLED);
    w.github.control("repo", json!({"name": APP, "rename": "acme/product"}));
    let issue = w.github.open_issue("acme/product", "alice", "Work", "", &[]);
    w.poll_once().ok();
    let _receiver = receive(&w, "");
    w.github.comment(&issue, "alice", "hello");
    settle(&w);
    assert_eq!(w.heard(), ["octo/app#1 comment alice: hello"]);
}

#[test]
fn an_agent_gets_a_review_as_one_prompt_and_a_missed_comment_from_the_poller() {
    let w = World::with(ENABLED);
    let issue = w.github.labelled_issue(APP, "alice");
    w.poll_once().ok();
    let _receiver = receive(&w, "");
    w.github.comment(&issue, "alice", "the-loop start");
    w.agent.wait_for_prompt("Retry failed uploads");
    let pull = w.github.open_pull(APP, "alice", "fix", "Closes #1");
    w.wait_event("session.pr_linked", |_| true);

    // The inline comments' deliveries overtake the review's own.
    w.github.set_webhook_mode("hold");
    let nits: Vec<String> = (0..10).map(|n| format!("nit-{n}")).collect();
    let inline: Vec<_> = nits.iter().map(|nit| ("a.rs", 1, nit.as_str())).collect();
    w.github.review(&pull, "alice", "REQUEST_CHANGES", "ten things", &inline);
    w.github
        .deliver(w.github.deliveries().iter().rev().filter(|delivery| delivery.state == "held"));
    assert_eq!(
        w.github
            .deliveries()
            .iter()
            .filter(|delivery| delivery.event.starts_with("pull_request_review"))
            .count(),
        11
    );
    let prompt = w.agent.wait_for_prompt("ten things");
    assert!(nits.iter().all(|nit| prompt.text.contains(nit)), "{}", prompt.text);

    w.github.set_webhook_mode("drop");
    w.github.comment(&issue, "alice", "never pushed");
    settle(&w);
    w.poll_once().ok();
    w.agent.wait_for_prompt("never pushed");
    assert_eq!(["never pushed", "ten things", "nit-3"].map(|text| w.agent.count(text)), [1; 3]);
}
