//! `the-loop sessions …`, with no daemon running.

use std::time::Duration;

use super::*;

fn sessions(w: &World, args: &[&str]) -> Output {
    run(w.command("the-loop").arg("sessions").args(args))
}

#[test]
fn every_verb_takes_any_spelling_of_an_item_and_starts_no_daemon() {
    let w = World::new();
    let item = w.github.open_issue("octo/app", "alice", "Needs no label", "", &[]);
    sessions(&w, &["list"]).ok().says("no sessions");
    sessions(&w, &["pause", "octo/app#1"]).exits(1).says("no session");
    sessions(&w, &["start", "octo/app#99"]).exits(1).says("not-found");
    sessions(&w, &["start", "octo/other#1"]).exits(1).says("repositories");
    sessions(&w, &["start", "nonsense"]).exits(2).says("owner/repo#7");

    sessions(&w, &["start", "--work-item", "OCTO/App#1"]).ok().says("started github:octo/app#1");
    w.agent.wait_for_prompt("Needs no label");
    told(&w, &item, "`the-loop start`, run by");
    wait_for("it to be idle", || session(&w, &item)["agent"]["state"] == "idle");
    assert!(session(&w, &item)["tokens"].as_u64().unwrap() > 0);

    sessions(&w, &["pause", "--no-comment", "https://github.com/Octo/app/issues/1"])
        .ok()
        .says("paused");
    sessions(&w, &["list", "--status", "paused"]).ok().says("github:octo/app#1");
    sessions(&w, &["list", "--status", "active"]).ok().says("no sessions");
    sessions(&w, &["resume", "GITHUB:octo/app#1"]).ok().says("resumed");
    assert!(!w.github.bot_comments(&item).concat().contains("the-loop pause"));

    let pull = w.github.open_pull("octo/app", "bob", "topic", "");
    sessions(&w, &["link-pr", "octo/app#1", "--discover", "--branch", "topic"])
        .ok()
        .says("#2 is now linked");
    sessions(&w, &["link-pr", "octo/app#1", "--pull-request", "2"]).ok().says("already linked");
    assert_eq!(w.github.labels(&pull), [github::LABEL]);
    sessions(&w, &["pause", "octo/app#2"]).ok();
    assert_eq!(session(&w, &item)["status"], "paused");

    sessions(&w, &["stop", "octo/app#1"]).ok().says("stopped");
    assert_eq!(session(&w, &item)["status"], "closed");
    sessions(&w, &["cleanup", "octo/app#1"]).ok().says("cleaned");
    assert!(session(&w, &item).is_null());
    w.tmux(&["has-session", "-t", "=loop-github-octo-app-1"]).exits(1);

    let portable = w.root.join("portable/github-octo-app-1.json");
    sessions(&w, &["reset", "--all", "--dry-run"]).ok().says("would reset github:octo/app#1");
    assert!(portable.exists());
    sessions(&w, &["reset", "octo/app#1"]).ok();
    assert!(!portable.exists());
    assert!(w.status()["services"].as_array().unwrap().iter().all(|row| row["running"] == false));
}

#[test]
fn a_registered_conversation_is_resumed_by_the_next_comment_and_can_be_watched() {
    let w = World::new();
    let item = w.github.labelled_issue("octo/app", "alice");
    w.poll_once().ok();
    sessions(&w, &["start", "octo/app#1"]).ok();
    w.agent.wait_for_prompt("Your work item");
    let conversation = w.agent.starts()[0].conversation.clone();
    let folder = w.workdir.to_str().unwrap();
    let register = [
        "register",
        "octo/app#1",
        "--harness",
        "claude",
        "--harness-session-id",
        &conversation,
        "--cwd",
        folder,
    ];
    sessions(&w, &register).exits(1).says("--force");
    sessions(&w, &["close", "octo/app#1", "--kill-tmux"]).ok();
    sessions(&w, &["reset", "octo/app#1"]).ok();
    sessions(&w, &["attach", "octo/app#1"]).exits(1).says("no session");
    sessions(&w, &register).ok();

    w.github.comment(&item, "alice", "where were we");
    w.poll_once().ok();
    assert_eq!(w.agent.wait_for_prompt("where were we").conversation, conversation);

    // A second session on the same server is the operator's terminal.
    let attach = format!(
        "env -u TMUX PATH={} THE_LOOP_CLI_CONFIG={} the-loop sessions attach octo/app#1 --read-only",
        w.path(),
        w.config.display()
    );
    w.tmux(&["new-session", "-d", "-s", "terminal", &attach]).ok();
    wait_within(Duration::from_secs(60), "a read-only client", || {
        w.tmux(&["list-clients", "-F", "#{client_session} #{client_readonly}"]).stdout.trim()
            == "loop-github-octo-app-1 1"
    });
}

#[test]
fn restart_resumes_each_conversation_on_the_new_values_and_sets_only_a_busy_agent_going() {
    let w = World::with("env: {sessionPassthrough: [REGISTRY]}");
    w.set_env_file("REGISTRY", "old");
    w.start();
    let (paused, busy) = (started(&w), started(&w));
    sessions(&w, &["pause", "octo/app#1"]).ok();
    say(&w, &busy, "[agent:hold never]");
    w.github.comment(&busy, "alice", "only queued");
    wait_for("the agent to queue it", || w.agent.has_queued("only queued"));
    w.set_env_file("REGISTRY", "new");
    w.cli(&["status"]).ok().says("2 of 2 running with a stale environment");

    sessions(&w, &["restart", "--all", "--dry-run"]).ok().says("would-restart");
    assert_eq!(w.agent.starts().len(), 2);
    let report = sessions(&w, &["restart", "--all", "--format", "json"]).ok().json();
    assert!(report.as_array().unwrap().iter().all(|row| row["outcome"] == "restarted"), "{report}");
    assert_eq!(w.status()["sessionEnvironment"]["stale"], 0);
    let starts = w.agent.starts();
    assert!(
        starts[2..]
            .iter()
            .zip(&starts[..2])
            .all(|(new, old)| new.resumed && new.conversation == old.conversation)
    );

    w.agent.wait_for_prompt("in the middle of a turn");
    assert_eq!(w.agent.count("only queued"), 1);
    assert_eq!(w.agent.prompts_for(&paused.to_string()).len(), 1);

    w.tmux(&["kill-session", "-t", "=loop-github-octo-app-1"]).ok();
    sessions(&w, &["restart", "--all", "--dry-run"]).ok().says("it is dead");
    sessions(&w, &["restart", "octo/app#1"]).ok().says("restarted");
}
