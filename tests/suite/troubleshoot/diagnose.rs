use std::fs;

use serde_json::{Value, json};

use crate::support::github::{LABEL, TOKEN};
use crate::support::*;

/// A log with three failures in two groups, and two lines that are no failure.
fn troubled(overlay: &str) -> World {
    let w = World::with(overlay);
    w.github.add_repo("octo/reports");
    let failed = |number: u32| {
        let error = format!(
            "git clone https://u:{TOKEN}@github.com/octo/app.git failed in /home/alice/w{number} with {TOKEN}"
        );
        json!({"event": "dispatch.failed", "level": "error", "error": error, "work_item": format!("github:octo/app#{number}")})
    };
    let records = [
        failed(7),
        failed(8),
        json!({"event": "outbox.abandoned", "level": "warning", "will_retry": false, "error": "GitHub 403: Forbidden", "body": "private words"}),
        json!({"event": "poll.scope_error", "level": "warning", "will_retry": true, "error": "later"}),
        json!({"event": "session.spawned", "level": "info"}),
    ];
    let line = |mut record: Value| {
        (record["ts"], record["source"]) = ("2020-01-31T09:00:00.000Z".into(), "poll".into());
        format!("{record}\n")
    };
    fs::create_dir_all(w.event_log().parent().unwrap()).unwrap();
    fs::write(w.event_log(), records.map(line).concat()).unwrap();
    w
}

fn reports(w: &World) -> Vec<Value> {
    w.github.get("/repos/octo/reports/issues?state=all").as_array().unwrap().clone()
}

#[track_caller]
fn assert_redacted(text: &str) {
    for private in [TOKEN, "alice", "octo/app", "/home", "private words"] {
        assert!(!text.contains(private), "{private} in {text}");
    }
}

#[test]
fn failures_are_grouped_and_redacted_and_nothing_is_filed_unasked() {
    let w = troubled("");
    let report = w.cli(&["diagnose"]).ok().says("3 failure(s) in 2 group(s)");
    let report = report.says("dispatch.failed  2 time(s), 2 work item(s)").says("GitHub 403");
    assert_redacted(&report.says("git clone <url> failed in <path> with <secret>").stdout);
    w.cli(&["diagnose", "--since", "1d"]).ok().says("0 failure(s)");
    for settings in ["{enabled: true}", "{enabled: false, repo: octo/reports}"] {
        w.configure(&format!("selfDiagnosis: {settings}"));
        w.cli(&["diagnose"]).ok().says("nothing was filed");
    }
    w.configure("selfDiagnosis: {enabled: true, model: big}");
    assert_redacted(&w.cli(&["diagnose", "--dry-run", "--format", "json"]).ok().stdout);
    assert_eq!(w.github.requests().len(), 0);
    w.cli(&["config", "check"]).ok().says("`diagnose` runs no agent");
}

#[test]
fn each_group_is_filed_once_and_is_never_armed() {
    let w = troubled(&format!(
        "selfDiagnosis: {{enabled: true, repo: octo/reports, label: '{LABEL}'}}"
    ));
    w.cli(&["diagnose"]).exits(2).says("sets an agent to work").says("2 group(s)");
    w.configure(
        "selfDiagnosis: {label: null}\nrepositories: [octo/app, octo/reports]\n\
         routing: {spawnOnUnmatched: always, control: {requireStartCommand: false}}",
    );
    w.cli(&["diagnose"]).exits(2).says("every new issue in octo/reports starts an agent");
    w.configure("routing: {control: {requireStartCommand: true, enabled: false}}");
    w.cli(&["diagnose"]).exits(2).says("every new issue in octo/reports starts an agent");
    assert_eq!(reports(&w).len(), 0);

    w.configure("routing: {spawnOnUnmatched: labeled}");
    w.github.lose_next_answer("POST", "/issues");
    w.cli(&["diagnose"]).exits(1);
    for _ in 0..2 {
        w.cli(&["diagnose"]).ok().says("filed as https://github.com/octo/reports/issues/2");
    }
    let issues = reports(&w);
    assert_eq!(issues.len(), 2);
    for issue in issues {
        assert!(issue["title"].as_str().unwrap().starts_with("[self-diagnosed] "));
        assert_redacted(&format!("{} {}", issue["title"], issue["body"]));
        assert_eq!(issue["labels"].as_array().unwrap().len(), 1);
        assert_eq!(issue["labels"][0]["name"], "the-loop: self-diagnosed");
    }
}

#[test]
fn a_repository_that_will_never_answer_is_a_failure() {
    let w = World::new();
    w.set_env_file("GH_TOKEN", "a-revoked-token");
    w.poll_once().exits(1);
    w.cli(&["diagnose"]).ok().says("poll.scope_error").says("GitHub 401");
}
