//! A config that stops loading, or that names what is not there.

use std::fs;

use super::*;
use crate::support::services::{observed_in, property, row};

const TYPO: &str = "polling: [unclosed\n";

#[test]
fn after_a_typo_verbs_and_reports_go_by_the_last_good_config() {
    let w = World::new();
    // Only the config that is about to break says where this is.
    let root = w.dir.join("elsewhere");
    w.configure(&format!("state: {{root: {root:?}}}"));
    let item = started(&w);
    let name = item.to_string();
    w.start();
    wait_for("the note of the root", || {
        fs::read_dir(w.home.join(".local/state/the-loop/roots")).is_ok_and(|it| it.count() > 0)
    });
    wait_for("a poll", || row(&w, "poller")["lastCycleAt"] != "");
    fs::write(&w.config, TYPO).unwrap();

    // This also takes the hooks, which confirm the prompt and end the turn.
    w.github.comment(&item, "alice", "[agent:run the-loop ask --question Which-one?]");
    let asked = w.agent.wait_for_run("the-loop ask");
    assert!(asked.code == 0 && !asked.output.contains("cli-config.yaml"), "{}", asked.output);
    w.in_pane(&item, &["comment", "--body", "Still here"]).ok();
    assert_eq!(["Which-one?", "Still here"].map(|text| times_told(&w, &item, text)), [1, 1]);
    assert_eq!(w.in_pane(&item, &["ticket", "show"]).ok().json()["number"], 1);

    for command in [&["why", &name][..], &["sessions", "list"], &["events"]] {
        w.cli(command).ok().says("octo/app#1").says("warning: going by the last good config");
    }
    w.cli(&["status"]).exits(2).says("cli-config.yaml:2").says("poller      running");
    let status = w.cli(&["status", "--format", "json"]).exits(2).json();
    assert_eq!((&status["ok"], &status["stateRoot"]), (&json!(true), &json!(root)));
    assert_says(&observed_in(&status, "config-invalid").unwrap()["detail"], "cli-config.yaml:2");

    for command in [&["start"][..], &["restart"], &["config", "check"], &["config", "show"]] {
        w.cli(command).exits(2).says("cli-config.yaml:2");
    }
    let other = w.root.join("other.yaml");
    fs::write(&other, TYPO).unwrap();
    w.cli(&["-c", other.to_str().unwrap(), "sessions", "list"]).exits(2);

    w.cli(&["stop"]).ok();
    assert_eq!(w.status()["ok"], false);
}

#[test]
fn a_moved_root_or_a_garbled_env_file_stops_no_verb() {
    let w = World::new();
    w.configure(&format!("state: {{root: {:?}}}", w.dir.join("elsewhere")));
    let item = started(&w);
    w.start();
    wait_for("the note of the root", || {
        fs::read_dir(w.home.join(".local/state/the-loop/roots")).is_ok_and(|it| it.count() > 0)
    });
    let speak = |text| {
        w.in_pane(&item, &["ask", "--question", text]).ok();
        wait_for("the question", || times_told(&w, &item, text) == 1);
    };

    let saved = fs::read(w.env_file()).unwrap();
    fs::write(w.env_file(), b"NAME=caf\xe9\n").unwrap();
    speak("Garbled?");
    w.cli(&["status"]).exits(2).says(".env:1");
    fs::write(w.env_file(), saved).unwrap();

    // This still loads, and means the default root.
    w.configure(&format!("state: {{root: null, rot: {:?}}}", w.dir.join("elsewhere")));
    speak("Moved?");
    w.cli(&["status"]).exits(2).says("but the daemons run on");
    w.cli(&["stop"]).ok();
    assert_eq!(w.status()["stateRoot"], json!(w.root));
}

#[test]
fn under_systemd_an_api_that_slept_through_a_typo_serves_the_agents() {
    in_sandbox(|| {
        let w = World::with("service: {idleSeconds: 1}");
        let item = w.github.labelled_issue("octo/app", "alice");
        w.cli(&["units", "install"]).ok();
        w.start();
        wait_for("the API to sleep", || {
            property(&w, "the-loop-api.service", "ActiveState") == "inactive"
        });
        fs::write(&w.config, TYPO).unwrap();
        assert_eq!(w.in_pane(&item, &["ticket", "show"]).ok().json()["number"], 1);
        wait_for("the fault in /health", || w.get("/api/v1/health").body.contains("reload-failed"));
    });
}

#[test]
fn check_fails_on_every_named_file_that_cannot_be_used_and_the_config_still_loads() {
    let w = World::new();
    fs::write(w.dir.join("project/latin-1.md"), b"caf\xe9").unwrap();
    fs::write(w.root.join("empty.yaml"), "nodes: []").unwrap();
    w.configure(
        "routing:
  promptTemplate: missing.md
  spawnPromptTemplate: latin-1.md
  workspace: {root: checkouts, gitBinary: /nonexistent/git}
graphs: [{name: gone, path: gone.yaml}, {name: empty, path: empty.yaml}]
standingSessions: {enabled: true, sessions: [{name: triage, promptFile: ., cwd: nowhere}]}",
    );
    let problems = |code| {
        let report = w.cli(&["config", "check", "--format", "json"]).exits(code).json();
        let brief =
            |it: &Value| ["severity", "key"].map(|name| it[name].as_str().unwrap()).join(" ");
        Vec::from_iter(report["problems"].as_array().unwrap().iter().map(brief))
    };
    let expected = [
        "error routing.promptTemplate",
        "error routing.spawnPromptTemplate",
        "error routing.workspace.gitBinary",
        "error standingSessions.sessions[0].promptFile",
        "warning standingSessions.sessions[0].cwd",
        "error graphs[0].path",
        "error graphs[1].path",
    ];
    assert_eq!(problems(2), expected);
    w.cli(&["sessions", "list"]).ok();
    assert_says(&observed(&w, "path-unusable").unwrap()["detail"], "missing.md");

    fs::write(w.dir.join("project/missing.md"), "$payload_excerpt").unwrap();
    w.configure(
        "routing: {spawnPromptTemplate: null, workspace: null, spawnWorkdir: nowhere}
graphs: null
standingSessions: null",
    );
    assert_eq!(problems(0), ["warning routing.spawnWorkdir"]);
}
