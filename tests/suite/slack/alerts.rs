//! An outage tells someone: once, and once more when it is over.

use std::fs;
use std::time::Duration;

use super::*;
use crate::support::services::{drop_in, row, systemctl};

const MINUTE: Duration = Duration::from_secs(60);

fn alerting(settings: &str) -> (World, Slack) {
    let (w, slack) = world("");
    w.configure(&format!("alerts: {{url: '{}', {settings}}}", slack.hook_url("alerts")));
    (w, slack)
}

/// What `alerts.url` has been told, such as `firing ingress-down poller`.
fn told(slack: &Slack) -> Vec<String> {
    let brief = |alert: Value| {
        let words = ["state", "kind", "subject"].map(|name| alert[name].as_str().unwrap());
        words.join(" ")
    };
    slack.hook("alerts").into_iter().map(brief).collect()
}

#[track_caller]
fn wait_told(slack: &Slack, count: usize) {
    wait_within(MINUTE, "an alert", || told(slack).len() >= count);
}

/// With the poller as the only service, no process is left to notice that it is down.
fn lone_poller() -> (World, Slack) {
    let (w, slack) = alerting("");
    w.configure("service: {enabled: false}");
    w.cli(&["units", "install"]).ok();
    (w, slack)
}

#[test]
fn under_systemd_a_poller_that_cannot_start_gives_one_alert_within_a_minute() {
    in_sandbox(|| {
        let (w, slack) = lone_poller();
        let unit = "the-loop-poller.service";
        drop_in(&w, unit, "ExecStart=\nExecStart=/nonexistent/poller");
        systemctl(&w, &["start", "--no-block", "the-loop.target"]).ok();
        wait_told(&slack, 1);
        let deaths = || w.events("ingress.hosted_failed").len();
        let before = deaths();
        wait_for("three more failed starts", || deaths() >= before + 3);
        assert_eq!(told(&slack), ["firing ingress-down poller"]);
        assert_eq!(slack.posts("poller: it keeps crashing").len(), 1);

        drop_in(&w, unit, "");
        wait_for("the poller", || w.cli(&["status"]).code == 0);
        w.configure("alerts: {afterSeconds: 1}");
        wait_told(&slack, 2);
        slack.wait_post("poller has recovered");
        assert_eq!(told(&slack), ["firing ingress-down poller", "resolved ingress-down poller"]);
        let ids: Vec<Value> = slack.hook("alerts").iter().map(|a| a["id"].clone()).collect();
        assert_eq!(ids[0], ids[1]);
    });
}

#[test]
fn under_systemd_a_stop_is_no_alert_and_a_config_that_no_longer_loads_is() {
    in_sandbox(|| {
        let (w, slack) = lone_poller();
        w.start();
        w.cli(&["stop"]).ok();
        assert_eq!(told(&slack), [""; 0]);

        fs::write(&w.config, "polling: [unclosed\n").unwrap();
        systemctl(&w, &["start", "--no-block", "the-loop.target"]).ok();
        wait_told(&slack, 1);
        assert!(slack.wait_post("poller: it cannot start").text.contains("cli-config.yaml"));
        assert_eq!(told(&slack), ["firing ingress-down poller"]);
    });
}

#[test]
fn a_dead_ingress_is_told_by_another_and_silences_the_heartbeat() {
    let (w, slack) = alerting("afterSeconds: 3");
    let beats = || slack.hook("monitor").len();
    let last_cycle = || row(&w, "poller")["lastCycleAt"].clone();
    w.configure(&format!(
        "alerts: {{heartbeatUrl: '{}'}}\nwebhooks: {{ghWebhook: {{enabled: true}}}}",
        slack.hook_url("monitor")
    ));
    let mut receiver = w.daemon("the-loop-gh-webhook");
    let _poller = w.daemon("the-loop-poller");
    wait_for("two heartbeats", || beats() >= 2);

    slack.refuse("alerts", "down");
    receiver.kill();
    slack.wait_post("gh-webhook: it is not running");
    wait_for("the refusal to show", || observed(&w, "alert-undelivered"));
    let silent = beats();
    slack.heal();
    wait_told(&slack, 1);
    for _ in 0..2 {
        let before = last_cycle();
        wait_for("another cycle", || last_cycle() != before);
    }
    assert_eq!(beats(), silent);

    let _receiver = w.daemon("the-loop-gh-webhook");
    slack.wait_post("gh-webhook has recovered");
    wait_for("a heartbeat", || beats() > silent);
    assert_eq!(
        told(&slack),
        ["firing ingress-down gh-webhook", "resolved ingress-down gh-webhook"]
    );
    assert_eq!(slack.posts("gh-webhook").len(), 2);
}

#[test]
fn cron_pings_the_monitor_after_a_good_cycle_only() {
    let (w, slack) = world("enabled: false");
    let monitor = slack.hook_url("monitor");
    w.configure(&format!("alerts: {{heartbeatUrl: '{monitor}'}}\npolling: {{mode: once}}"));
    w.poll_once().ok();
    w.github.outage();
    w.poll_once().exits(1);
    assert_eq!(slack.hook("monitor").len(), 1);

    w.github.heal();
    slack.refuse("monitor", "down");
    w.poll_once().ok();
    let failing = observed(&w, "heartbeat-undelivered").unwrap().to_string();
    assert!(failing.contains("503") && !failing.contains(&monitor), "the address may be a secret");
}

#[test]
fn a_blocked_agent_is_told() {
    let (w, slack) = alerting("afterSeconds: 1");
    let (item, _) = started(&w, &slack);
    let _poller = w.daemon("the-loop-poller");
    w.github.comment(&item, "alice", "[agent:dialog]");
    slack.wait_post("sessions attach");
    crate::agents::answer_dialog(&w, &crate::agents::pane(&item), "Enter");
    slack.wait_post("has recovered");
    assert_eq!(told(&slack), ["firing", "resolved"].map(|s| format!("{s} agent-blocked {item}")));
}

#[test]
fn a_parked_delivery_is_told() {
    let (w, slack) = alerting("afterSeconds: 1");
    w.configure("routing: {delivery: {maxAttempts: 1}}");
    let hidden = w.dir.join("claude");
    fs::rename(w.bin.join("claude"), &hidden).unwrap();
    let item = w.github.labelled_issue("octo/app", "alice");
    w.github.comment(&item, "alice", "the-loop start");
    let _poller = w.daemon("the-loop-poller");
    let alert = slack.wait_post("parked");

    fs::rename(&hidden, w.bin.join("claude")).unwrap();
    let fix = alert.text.split_once("Fix: the-loop ").unwrap().1;
    w.cli(&fix.split(' ').collect::<Vec<_>>()).ok();
    slack.wait_post("has recovered");
    assert_eq!(told(&slack), ["firing", "resolved"].map(|s| format!("{s} delivery-parked {item}")));
}

#[test]
fn a_poller_that_runs_but_hears_nothing_is_told() {
    let (w, slack) = alerting("afterSeconds: 1");
    set(&w, "read: {intervalSeconds: 1}");
    w.github.outage();
    slack.refuse("conversations.history", "token_revoked");
    let _poller = w.daemon("the-loop-poller");
    wait_told(&slack, 2);
    w.github.heal();
    slack.heal();
    wait_told(&slack, 4);
    let mut all = told(&slack);
    all.sort();
    let expected = [
        "firing ingress-deaf poller",
        "firing slack-unread slack",
        "resolved ingress-deaf poller",
        "resolved slack-unread slack",
    ];
    assert_eq!(all, expected);
}

#[test]
fn a_listener_that_never_connects_reads_history_and_silences_the_heartbeat() {
    let (w, slack) = alerting("afterSeconds: 1");
    set(&w, "read: {mode: socket, splitCheckBeats: 0}");
    w.configure("polling: {enabled: false}\nservice: {enabled: false}");
    let monitor = slack.hook_url("monitor");
    w.configure(&format!("alerts: {{heartbeatUrl: '{monitor}'}}"));
    slack.refuse("apps.connections.open", "internal_error");
    let _listener = w.daemon("the-loop-slack-listener");
    wait_told(&slack, 1);
    assert_eq!(told(&slack), ["firing slack-disconnected slack-listener"]);
    assert_eq!(slack.hook("monitor").len(), 0);
    assert!(!slack.calls("conversations.history").is_empty());

    slack.heal();
    wait_within(MINUTE, "a heartbeat", || !slack.hook("monitor").is_empty());
}
