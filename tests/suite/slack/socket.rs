//! The listener's link to Slack, and the split check.

use std::time::Duration;

use serde_json::json;

use super::*;
use crate::support::services::{drop_in, pid_of, property, signal};
use crate::support::slack::ALICE;

#[track_caller]
fn wait_openings(slack: &Slack, count: usize) -> Vec<usize> {
    let opened = || Some(slack.sockets().openings).filter(|all| all.len() >= count);
    wait_for("a new socket", opened)
}

#[test]
fn a_half_open_socket_is_replaced_within_a_minute() {
    let (w, slack) = socket_world("");
    let _listener = listen(&w, &slack);
    slack.control("freeze", json!({}));
    let is_replaced = || slack.sockets().openings.len() == 2;
    wait_within(Duration::from_secs(60), "a new socket", is_replaced);
    assert!(slack.command("help").contains("What you can do"));
}

#[test]
fn a_quiet_socket_is_left_alone_and_a_refresh_overlaps_two() {
    let (w, slack) = socket_world("read: {pingSeconds: 1}");
    let _listener = listen(&w, &slack);
    // Twice as long as an unanswered ping would be borne.
    wait_for("six pings", || slack.sockets().pings >= 6);
    assert_eq!(slack.sockets().openings, [0]);

    slack.disconnect("warning");
    assert_eq!(wait_openings(&slack, 2), [0, 1], "the old one is still open");
    slack.command("help");
    wait_for("the old socket to close", || slack.sockets().open == 1);
    assert_eq!(w.events("channel.disconnected").len(), 0);
    assert!(w.events("channel.connected").iter().all(|e| e["other_connections"] == 0));

    slack.disconnect("too_many_websockets");
    assert_eq!(wait_openings(&slack, 3), [0, 1, 0]);
    slack.command("help");
}

#[test]
fn a_listener_that_cannot_connect_says_so_and_a_revoked_token_stops_it() {
    let (w, slack) = socket_world("");
    w.configure("polling: {enabled: false}\nservice: {enabled: false}");
    slack.refuse("apps.connections.open", "internal_error");
    let mut listener = w.daemon("the-loop-slack-listener");
    let down = wait_for("an observation", || observed(&w, "slack-disconnected"));
    assert!(down["detail"].as_str().unwrap().contains("slack: internal_error"));
    w.cli(&["status"]).ok();
    w.cli(&["status", "--strict"]).exits(1);
    slack.heal();
    wait_for("it to clear", || observed(&w, "slack-disconnected").is_none());

    slack.control("set", json!({ "tokens": { "xoxb-local": "bot", "xapp-new": "app" } }));
    w.set_env_file("THE_LOOP_SLACK_APP_TOKEN", "xapp-new");
    assert_eq!(wait_openings(&slack, 2), [0, 1], "a rotated token needs no restart");

    slack.control("set", json!({ "tokens": { "xoxb-local": "bot" } }));
    slack.disconnect("refresh_requested");
    listener.wait().exits(78);
    let calls = slack.calls("apps.connections.open");
    assert_eq!(calls.iter().filter(|e| *e == "invalid_auth").count(), 1);
    let fault = "Slack refuses the app-level token (invalid_auth)";
    w.cli(&["status"]).exits(1).says(fault);
    w.cli(&["start"]).exits(1).says(fault);
}

#[test]
fn a_second_consumer_raises_the_warning_and_eight_clean_checks_clear_it() {
    let (w, slack) = world("read: {mode: socket, catchUpSeconds: 1, splitWindowSeconds: 2}");
    w.configure("polling: {enabled: false}\nservice: {enabled: false}");
    let rival = World::with(&std::fs::read_to_string(&w.config).unwrap());
    std::fs::copy(w.env_file(), rival.env_file()).unwrap();
    set(&rival, "read: {splitCheckBeats: 0, catchUpSeconds: 0}");
    assert_eq!(w.status()["slackSplit"], json!({}));

    let mut other = listen(&rival, &slack);
    let mut listener = listen(&w, &slack);
    w.wait_event("channel.split_suspected", |e| e["other_connections"] == 1);
    w.cli(&["status"])
        .ok()
        .says("inbound may be split across two Socket Mode consumers — 1/2 heartbeats reached the listener within 2s (")
        .says("Evidence, not proof: Slack exposes no API that lists an app's connections.")
        .says("Stop every other process connected with this app-level token");
    assert!(observed(&w, "slack-split").is_some());
    listener.terminate();
    // With no listener here, the doctor opens a socket of its own.
    let doctor = w.cli(&["doctor", "slack", "--window", "1"]);
    doctor.exits(1).says("there may be a second consumer");

    other.terminate();
    let mut listener = listen(&w, &slack);
    wait_for("the warning to clear", || {
        let split = w.status()["slackSplit"].clone();
        let count = |name: &str| split[name].as_u64().unwrap();
        let clean = count("checks") - count("short");
        assert_eq!(split["suspected"], clean < 8, "{split}");
        clean >= 8
    });
    assert!(!w.cli(&["status"]).stdout.contains("may be split"));
    assert_eq!(w.events("channel.split_cleared").len(), 1);
    listener.terminate();
    assert_eq!(slack.posts("heartbeat").len(), 0, "heartbeats are deleted");
}

#[test]
fn under_systemd_the_watchdog_replaces_a_hung_listener_and_spares_an_idle_one() {
    in_sandbox(|| {
        let (w, slack) = socket_world("read: {pingSeconds: 1}");
        w.configure(&format!("alerts: {{url: '{}'}}", slack.hook_url("alerts")));
        let unit = "the-loop-slack-listener.service";
        w.cli(&["units", "install"]).ok();
        drop_in(&w, unit, "WatchdogSec=4");
        w.start();
        assert_eq!(property(&w, unit, "StatusText"), "connected to Slack");
        let item = w.github.labelled_issue("octo/app", "alice");
        w.github.comment(&item, "alice", "the-loop start");
        let root = slack.wait_post("octo/app#1");
        wait_for("three watchdog periods", || slack.sockets().pings >= 12);
        assert_eq!(property(&w, unit, "NRestarts"), "0");

        signal(pid_of(&w, "slack-listener"), Signal::STOP);
        slack.reply(&root, ALICE, "Said to a hung listener.");
        w.agent.wait_for_prompt("Said to a hung listener.");
        assert_eq!(property(&w, unit, "NRestarts"), "1");
        assert_eq!(slack.hook("alerts").len(), 0, "one death is no alert");

        slack.control("set", json!({ "tokens": { "xoxb-local": "bot" } }));
        slack.disconnect("refresh_requested");
        let alert = wait_for("an alert", || slack.hook("alerts").pop());
        assert!(alert["detail"].to_string().contains("invalid_auth"));
        wait_for("the unit to fail", || property(&w, unit, "ActiveState") == "failed");
        assert_eq!(w.agent.count("Said to a hung listener."), 1);
    });
}

#[test]
fn a_token_that_is_blank_for_a_while_does_not_end_the_listener() {
    let (w, slack) = socket_world("read: {pingSeconds: 1}");
    let mut listener = listen(&w, &slack);
    w.set_env_file("THE_LOOP_SLACK_APP_TOKEN", "");
    let before = slack.sockets().pings;
    wait_for("eight pings", || slack.sockets().pings >= before + 8);
    slack.disconnect("too_many_websockets");
    wait_for("the link to drop", || observed(&w, "slack-disconnected"));

    w.set_env_file("THE_LOOP_SLACK_APP_TOKEN", "xapp-local");
    wait_openings(&slack, 2);
    assert!(slack.command("help").contains("What you can do"));
    assert!(listener.is_running());
}
