//! The shipped cron lines, under cron's bare environment. What they detach has left the world's
//! care, so they run in the sandbox, which ends it.

use std::fs;
use std::time::Duration;

use serde_json::json;

use crate::support::services::*;
use crate::support::*;

fn stop_the_manager(w: &World) {
    systemctl(w, &["exit"]);
    wait_for("the manager to exit", || {
        systemctl(w, &["is-system-running"]).stderr.contains("Failed to connect")
    });
}

#[test]
fn once_spawns_an_agent_and_the_next_run_delivers_to_it() {
    in_sandbox(|| {
        let mut w =
            World::with("polling: {mode: once, intervalSeconds: 60}\nservice: {enabled: false}");
        install_in_home(&mut w);
        stop_the_manager(&w);
        w.cli(&["status"]).exits(1).says("no cycle has run yet");

        let issue = w.github.labelled_issue("octo/app", "alice");
        w.github.comment(&issue, "alice", "the-loop start");
        let first = as_cron(&w, "poller.crontab").ok();
        assert_eq!(first.stdout + &first.stderr, "", "cron would mail this");
        wait_for("the agent", || w.agent.prompts().len() == 1);

        w.github.comment(&issue, "alice", "Also rename the flag.");
        as_cron(&w, "poller.crontab").ok();
        w.agent.wait_for_prompt("Also rename the flag.");
        assert_eq!(w.agent.starts().len(), 1);
        w.cli(&["status"]).ok().says("poller      scheduled [enabled]");
        w.start().says("poller          manual ");
    });
}

#[test]
fn an_overlapping_run_leaves_at_once_and_a_blind_or_late_one_is_a_failure() {
    let w = World::with("polling: {mode: once, intervalSeconds: 60}\nservice: {enabled: false}");
    w.github.outage();
    w.poll_once().exits(1).says("no repository answered");
    w.github.heal();

    w.github.set_latency(Duration::from_secs(600));
    let mut slow = Process::spawn(w.command("the-loop-poller").arg("--once"));
    wait_for("the slow run to begin", || w.events("poller.started").len() == 2);
    w.poll_once().ok();
    assert!(slow.is_running());
    assert_eq!(w.events("poller.blocked").len(), 1);
    let row = row(&w, "poller");
    assert_eq!((&row["state"], &row["running"]), (&json!("scheduled"), &json!(false)));
    slow.kill();

    let old = "2020-01-01T00:00:00Z";
    fs::write(
        w.root.join("poll-status.json"),
        json!({"startedAt": old, "lastCycleAt": old}).to_string(),
    )
    .unwrap();
    w.cli(&["status"])
        .exits(1)
        .says("poller      not running [enabled]")
        .says("no cycle has run for");
    let _api = w.start_api();
    assert_eq!(w.get("/api/v1/health").json()["status"], "degraded");
}

#[test]
fn the_keepalive_goes_through_systemd_when_units_are_installed_and_never_around_it() {
    in_sandbox(|| {
        let mut w = World::new();
        install_in_home(&mut w);
        as_cron(&w, "keepalive.crontab").ok().says("nothing supervises these");
        assert_eq!(as_cron(&w, "keepalive.crontab").ok().stdout, "");
        w.cli(&["stop"]).ok();

        w.cli(&["units", "install"]).ok();
        as_cron(&w, "keepalive.crontab").ok().says("systemd supervises these");
        assert_eq!(
            property(&w, "the-loop-poller.service", "MainPID"),
            pid_of(&w, "poller").to_string()
        );

        stop_the_manager(&w);
        wait_for("the poller to end", || row(&w, "poller")["running"] == false);
        as_cron(&w, "keepalive.crontab").exits(1).says("loginctl enable-linger");
        assert_eq!(row(&w, "poller")["running"], false);
        w.cli(&["units", "uninstall"]).ok();
        w.start().says("nothing supervises these");
    });
}
