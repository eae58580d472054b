//! What an entry of `repositories` sets for itself.

use std::net::TcpListener;

use super::*;
use crate::confinement::{confined_world, inside};

#[test]
fn a_repository_has_its_own_setup_tests_hosts_and_instructions() {
    let w = confined_world();
    w.github.add_repo("octo/lib");
    w.remote("octo/lib");
    let database = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = database.local_addr().unwrap().port();
    w.configure(&format!(
        "repositories:
           - octo/app
           - name: octo/lib
             setup: echo own >set-up
             testCommand: make check
             allowHosts: ['localhost:{port}']
             instructions: Costs $task nothing.
routing: {{workspace: {{setup: echo shared >set-up}}}}"
    ));
    let connect =
        format!("python3 -c 'import socket; socket.create_connection((\"127.0.0.1\", {port}))'");
    for (repo, setup, has_own) in [("octo/app", "shared", false), ("octo/lib", "own", true)] {
        let item = w.github.labelled_issue(repo, "alice");
        tell(&w, &item, &format!("the-loop start with {setup} settings"));
        let first = w.agent.wait_for_prompt(&format!("with {setup} settings")).text;
        for words in
            ["are run with:\nmake check", "instructions for octo/lib:\nCosts $task nothing."]
        {
            assert_eq!(first.contains(words), has_own, "{first}");
        }
        inside(&w, &item, "cat set-up").ok().says(setup);
        assert_eq!(inside(&w, &item, &connect).code == 0, has_own);
    }
}

#[test]
fn a_repository_at_its_cap_holds_only_its_own_items() {
    let w = running(By::Webhook, "repositories: [{name: octo/app, maxSessions: 1}, octo/lib]");
    w.github.add_repo("octo/lib");
    let begin = |repo: &str, name: &str| {
        let item = w.github.labelled_issue(repo, "alice");
        w.github.comment(&item, "alice", &format!("the-loop start [agent:hold {name}]"));
        item
    };
    let await_turn = |name: &str| w.agent.wait_for_prompt(&format!("[agent:hold {name}]"));
    let await_wait = |item: &Item| {
        w.wait_event("session.queued", |it| it["work_item"] == item.to_string());
        w.cli(&["why", &item.to_string()]).ok()
    };
    let full = "octo/app is at its cap of 1";
    begin("octo/app", "app-1");
    await_turn("app-1");
    let second = begin("octo/app", "app-2");
    await_wait(&second).says(full).says("raise maxSessions of octo/app");
    begin("octo/lib", "lib-1");
    await_turn("lib-1");

    // Under both caps, the place that the other repository frees goes past the one that is held.
    w.configure("routing: {maxSessions: 2}");
    w.cli(&["restart"]).ok();
    let other = await_wait(&begin("octo/lib", "lib-2")).says("raise routing.maxSessions");
    assert!(!other.stdout.contains("its cap"), "{other}");
    let listed = w.cli(&["sessions", "list"]).ok().stdout;
    let held = Vec::from_iter(listed.lines().filter(|line| line.contains(full)));
    assert!(held.len() == 1 && held[0].contains("octo/app#2"), "{listed}");
    w.agent.release("lib-1");
    await_turn("lib-2");
    assert!(w.agent.starts_for(&second.to_string()).is_empty());
    w.agent.release("app-1");
    await_turn("app-2");
}
