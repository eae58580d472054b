//! Requests that are far too large, or that name the wrong thing.

use std::fs;

use super::*;

#[test]
fn a_huge_patch_is_refused_and_no_error_echoes_a_huge_input() {
    let w = World::with("polling: {enabled: false}");
    let _api = w.start_api();
    let before = fs::read(&w.config).unwrap();
    let keys: Value = (0..3000).map(|n| (format!("x-{n}"), 1)).collect();
    let refusal = w.post("/api/v1/config", json!({"patch": keys})).is(400).json();
    assert_says(&refusal["detail"], "changes 3000 keys, and at most 250");
    assert_eq!(fs::read(&w.config).unwrap(), before);

    let huge = "é".repeat(400_000);
    for (body, status, says) in [
        (json!({"summary": huge}), 422, "Field required"),
        (json!({"ref": [huge], "question": "Why?"}), 422, "ref must be text"),
        (json!({"ref": huge, "question": "Why?"}), 400, "is not a work item"),
    ] {
        let answer = w.post("/api/v1/sessions/ask", body).is(status).body;
        assert!(answer.len() < 40_000 && answer.contains(says), "{} bytes", answer.len());
    }
    let small = w.post("/api/v1/sessions/ask", json!({"ref": 7, "question": "Why?"})).is(422);
    assert_eq!(small.json()["detail"][0]["input"], 7);
}

#[test]
fn link_pr_takes_only_a_pull_request_that_exists() {
    let w = World::with("polling: {enabled: false}");
    let item = started(&w);
    let issue = w.github.open_issue("octo/app", "bob", "Another", "", &[]);
    let pull = w.github.open_pull("octo/app", "alice", "fix", "");
    let link =
        |number| w.cli(&["sessions", "link-pr", &item.to_string(), "--pull-request", number]);
    link("2").exits(1).says("octo/app#2 is an issue");
    link("99").exits(1).says("there is no pull request octo/app#99");
    w.github.outage();
    link("3").exits(1).says("octo/app#3 was not linked");
    w.github.heal();
    assert!(w.events("session.pr_linked").is_empty() && w.github.labels(&issue).is_empty());

    // Only the API has the token.
    w.set_env_file("GH_TOKEN", "");
    let _api = Process::spawn(w.command("the-loop-api").env("GH_TOKEN", github::TOKEN));
    wait_for("the API", || w.status()["ok"] == true);
    link("2").exits(1).says("octo/app#2 is an issue");
    link("3").ok().says("#3 is now linked");
    wait_for("its label", || w.github.labels(&pull) == [github::LABEL]);
}
