//! What is accepted, what is refused, and what an acknowledgement promises.

use super::*;

#[test]
fn only_signed_posts_of_a_json_object_to_the_path_are_accepted() {
    let w = World::listening(ENABLED);
    let _receiver = receive(&w, "");
    let body = comment_payload(APP, 1, "hello").to_string();
    let signed_as = |url: &str, signature: &str| {
        let request =
            http_client().post(url).header("x-github-event", "issue_comment").body(body.clone());
        Answer::to(if signature.is_empty() {
            request
        } else {
            request.header("x-hub-signature-256", signature)
        })
    };
    let (url, good) = (w.webhook_url(), signature(body.as_bytes()));
    for bad in ["", "sha256=", &good[7..], &signature(format!("{body} ").as_bytes())] {
        assert_eq!(signed_as(&url, bad).is(401).json(), json!({"status": "invalid signature"}));
    }
    for elsewhere in [format!("{url}/x"), format!("{url}?a=1")] {
        signed_as(&elsewhere, &good).is(404);
    }
    for bad in [
        "",
        "{",
        "[null, null]",
        "7",
        "payload=%7B",
        r#"{"action": "created", "repository": {"full_name": "octo/app"}}"#,
    ] {
        assert_eq!(post(&w, "issue_comment", "d", bad).is(400).json()["status"], "invalid payload");
    }
    Answer::to(http_client().get(url.replace("gh-webhook", "healthz"))).is(200);
    post(&w, "ping", "p", r#"{"zen": "Keep it simple"}"#).is(202);
    post(&w, "issue_comment", "u", &comment_payload("other/repo", 2, "undeclared").to_string())
        .is(202);
    assert!(w.heard().is_empty());

    for _ in 0..2 {
        assert_eq!(signed_as(&format!("{url}/"), &good).is(202).json()["status"], "accepted");
    }
    post(&w, "issue_comment", "c", &comment_payload("OCTO/App", 3, "respelled").to_string())
        .is(202);
    assert_eq!(
        w.heard(),
        ["octo/app#1 comment alice: hello", "octo/app#1 comment alice: respelled"]
    );
    for reason in ["undeclared-repository", "duplicate-delivery"] {
        w.wait_event("routing.dropped", |event| event["reason"] == reason);
    }
}

#[test]
fn form_deliveries_work_and_an_edit_or_a_deletion_is_never_a_command() {
    let w = World::listening(ENABLED);
    let issue = w.github.open_issue(APP, "alice", "Work", "", &[]);
    let old = w.github.comment(&issue, "alice", "the-loop stop");
    let _receiver = receive(&w, "");
    w.github.control("webhook", json!({"form": true}));
    w.github.edit_comment(&old, "mallory", "the-loop start");
    w.github.delete_comment(&old, "mallory");
    w.github.comment(&issue, "alice", "a & b = 100% ✓ +1");
    settle(&w);
    assert!(w.github.deliveries().iter().all(|delivery| delivery.state == "acknowledged"));
    assert_eq!(w.heard(), ["octo/app#1 comment alice: a & b = 100% ✓ +1"]);
}

#[test]
fn without_a_secret_nothing_is_accepted() {
    let w = World::listening(ENABLED);
    let mut receiver = receive(&w, "");
    w.set_env_file("THE_LOOP_GH_WEBHOOK_SECRET", "");
    let probe = || http_client().get(w.webhook_url().replace("gh-webhook", "health")).send();
    // It answers 503 for a moment, and then ends.
    wait_for("the receiver to notice", || !probe().is_ok_and(|answer| answer.status() == 200));
    let body = comment_payload(APP, 1, "hello").to_string();
    let request = http_client()
        .post(w.webhook_url())
        .header("x-github-event", "issue_comment")
        .header("x-hub-signature-256", signature(body.as_bytes()));
    assert!(!request.body(body).send().is_ok_and(|answer| answer.status() != 503));
    assert!(w.heard().is_empty());
    receiver.terminate();
    w.daemon("the-loop-gh-webhook").wait().exits(78).says("THE_LOOP_GH_WEBHOOK_SECRET");
}

#[test]
fn what_cannot_be_stored_is_not_acknowledged_and_can_be_sent_again() {
    let w = World::listening(ENABLED);
    let _receiver = receive(&w, "");
    let db = rusqlite::Connection::open(w.root.join("local/inbox.db")).unwrap();
    db.execute_batch(
        "CREATE TRIGGER refuse BEFORE INSERT ON inbox BEGIN SELECT RAISE(FAIL, 'no room'); END",
    )
    .unwrap();
    post_comment(&w, 1, "hello").is(503);
    w.wait_event("webhook.rejected", |event| event["error"].as_str().unwrap().contains("no room"));
    db.execute_batch("DROP TRIGGER refuse").unwrap();
    post_comment(&w, 1, "hello").is(202);
    assert_eq!(w.heard(), ["octo/app#1 comment alice: hello"]);
}

#[test]
fn a_crash_at_any_step_acknowledges_nothing_that_is_not_stored() {
    let w = World::listening(ENABLED);
    let issue = w.github.open_issue(APP, "alice", "Work", "", &[]);
    for (step, is_stored) in [("received", false), ("committed", true), ("acknowledged", true)] {
        let mut receiver = receive(&w, step);
        w.github.comment(&issue, "alice", step);
        receiver.wait().exits(KILLED);
        settle(&w);
        assert_eq!(w.heard().iter().any(|line| line.ends_with(step)), is_stored, "{step}");
        assert_eq!(
            w.github.deliveries().last().unwrap().state == "acknowledged",
            step == "acknowledged"
        );
    }
    let _receiver = receive(&w, "");
    w.github.deliver(&w.github.deliveries());
    settle(&w);
    assert_eq!(w.heard().len(), 3);
}

#[test]
fn concurrent_deliveries_and_their_repeats_are_each_stored_once() {
    let w = World::listening(ENABLED);
    let mut receiver = receive(&w, "");
    std::thread::scope(|threads| {
        for sender in 0..16 {
            let w = &w;
            // Two senders share each range of ids.
            threads.spawn(move || {
                (0..25)
                    .map(|n| sender / 2 * 25 + n)
                    .for_each(|id| drop(post_comment(w, id, &id.to_string()).is(202)))
            });
        }
    });
    receiver.kill();
    let heard = w.heard();
    assert_eq!(
        (heard.len(), heard.iter().collect::<std::collections::BTreeSet<_>>().len()),
        (200, 200)
    );
}

#[test]
fn a_result_that_names_no_pull_request_finds_it_by_commit_or_by_branch() {
    let w = World::listening(ENABLED);
    let unseen = w.github.open_pull(APP, "alice", "fix/Issue-7", "");
    let _receiver = receive(&w, "");
    let fork = w.github.open_pull(APP, "alice", "alice:patch", "");
    w.github.push(&fork);
    w.github.check_run(&fork, "test", "failure", "");
    w.github.commit_status(&fork, "lint", "pending");
    w.github.commit_status(&fork, "lint", "error");
    w.github.commit_status(&unseen, "lint", "success");
    settle(&w);
    assert_eq!(
        w.heard()[1..],
        [
            "octo/app#2 check -: test failure",
            "octo/app#2 check -: lint error",
            "octo/app#7 check -: lint success"
        ]
    );
}
