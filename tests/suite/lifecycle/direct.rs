//! `start`, `stop` and `restart` where no units are installed.

use std::fs;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use serde_json::Value;

use crate::support::services::*;
use crate::support::*;

fn outcomes(output: &Output) -> Vec<String> {
    let rows = output.stdout.lines().filter(|line| line.contains("abled]"));
    rows.map(|row| row.split_whitespace().take(2).collect::<Vec<_>>().join(" ")).collect()
}

#[test]
fn start_and_stop_report_each_service_and_can_be_repeated() {
    let w = World::with("webhooks: {ghWebhook: {enabled: true}}");
    assert_eq!(
        outcomes(&w.start()),
        ["service started", "gh-webhook hosted", "poller hosted", "slack-listener disabled"]
    );
    w.cli(&["status"]).ok();
    let pid = pid_of(&w, "service");
    assert_eq!(
        outcomes(&w.start())[..3],
        ["service already-running", "gh-webhook already-running", "poller already-running"]
    );

    w.cli(&["restart"])
        .ok()
        .says("stopping:\npoller          stopped ")
        .says("starting:\nservice         started ");
    assert_ne!(pid_of(&w, "service"), pid);

    let stopped = outcomes(&w.cli(&["stop"]).ok());
    assert_eq!(
        stopped,
        ["poller stopped", "gh-webhook stopped", "slack-listener not-running", "service stopped"]
    );
    assert!(!w.root.join("poll.pid").exists());
    assert!(outcomes(&w.cli(&["stop"]).ok()).iter().all(|row| row.ends_with("not-running")));
    assert_eq!(w.events("poller.stopped").len(), 2);
    assert_eq!(w.events("ingress.hosted_failed"), [Value::Null; 0]);
}

#[test]
fn a_killed_daemon_is_recorded_by_its_successor_and_three_are_a_crash_loop() {
    let w = World::with("service: {hostIngresses: false}");
    w.start();
    for deaths in 1..=3 {
        assert_eq!(observed(&w, "crash-loop"), None);
        let pid = pid_of(&w, "poller");
        signal(pid, Signal::KILL);
        wait_for("status to fail", || w.cli(&["status"]).code == 1);
        assert_eq!(
            outcomes(&w.start())[..3],
            ["service already-running", "gh-webhook disabled", "poller started"]
        );
        wait_failure(&w, "poller", &format!("pid {pid} was killed"));
        assert_eq!(row(&w, "poller")["restarts"], deaths);
    }
    assert_says(&observed(&w, "crash-loop").unwrap()["detail"], "died 3 times");
}

#[test]
fn the_service_starts_and_stops_what_it_hosts_as_the_config_changes() {
    let w = World::new();
    w.start();
    let api = pid_of(&w, "service");
    let runs = |service| row(&w, service)["running"] == true;
    w.configure("webhooks: {ghWebhook: {enabled: true}}\npolling: {enabled: false}");
    wait_for("the receiver to replace the poller", || runs("gh-webhook") && !runs("poller"));

    w.set_env_file("THE_LOOP_GH_WEBHOOK_SECRET", "");
    wait_failure(&w, "gh-webhook", "no webhook secret");
    wait_for("the receiver to count as down", || w.cli(&["status"]).code == 1);
    w.set_env_file("THE_LOOP_GH_WEBHOOK_SECRET", WEBHOOK_SECRET);
    signal(api, Signal::HUP);
    assert_eq!(pid_of(&w, "gh-webhook"), api);

    fs::remove_file(w.root.join("gh-webhook.pid")).unwrap();
    assert_eq!(pid_of(&w, "gh-webhook"), api, "it takes its lock again");
}

#[test]
fn stop_does_not_wait_for_a_request_to_github() {
    let w = World::new();
    w.github.set_latency(Duration::from_secs(600));
    w.start();
    wait_for("a request to GitHub", || !w.github.requests().is_empty());
    let began = Instant::now();
    w.cli(&["stop"]).ok();
    assert!(began.elapsed() < Duration::from_secs(10), "it waited for the request's deadline");
    assert_eq!(w.events("poller.stopped").len(), 1);
    assert_eq!(w.events("poll.cycle"), [Value::Null; 0]);
}

#[test]
fn start_refuses_while_the_python_release_holds_a_lock() {
    let w = World::new();
    let mut python = python_holding_the_lock(&w);
    for verb in ["start", "restart"] {
        w.cli(&[verb]).exits(1).says(&format!("the Python release (pid {}) holds", python.pid()));
    }
    assert_eq!(row(&w, "service")["running"], false);
    assert!(python.is_running() && observed(&w, "foreign-daemon").is_some());
    w.cli(&["stop"]).ok();
    assert!(!python.is_running());
    w.start();
}

#[test]
fn a_tight_loop_of_status_never_makes_a_start_fail() {
    let w = World::with("service: {hostIngresses: false}");
    let done = AtomicBool::new(false);
    let failed = std::thread::scope(|scope| {
        for _ in 0..2 {
            scope.spawn(|| {
                while !done.load(Ordering::Relaxed) {
                    w.command("the-loop").arg("status").output().unwrap();
                }
            });
        }
        let round = |_| {
            // A probe can only take a lock whose file exists.
            fs::write(w.root.join("poll.pid"), "").unwrap();
            [w.cli(&["start"]), w.cli(&["stop"])]
        };
        // On a thread, so that a panic still ends the loops above.
        let failed = scope.spawn(move || (0..15).flat_map(round).find(|it| it.code != 0)).join();
        done.store(true, Ordering::Relaxed);
        failed.unwrap()
    });
    failed.map(Output::ok);
    assert_eq!(w.events("ingress.hosted_failed"), [Value::Null; 0]);
}

#[test]
fn starts_at_the_same_moment_make_one_set_of_daemons() {
    let w = World::new();
    let starts = [(); 4].map(|()| Process::spawn(w.command("the-loop").arg("start")));
    for mut start in starts {
        start.wait().ok();
    }
    assert_eq!(w.events("service.started").len(), 1);
    assert_eq!(w.events("ingress.hosted_failed"), [Value::Null; 0]);
}

#[test]
fn a_daemon_exits_78_on_a_faulty_config_and_start_needs_a_config() {
    let w = World::with("repositories: []");
    run(&mut w.command("the-loop-poller")).exits(78).says("repositories is empty");
    fs::write(&w.config, "polling: {enabled: maybe}").unwrap();
    run(&mut w.command("the-loop-poller")).exits(78).says("polling.enabled");
    w.cli(&["start"]).exits(2).says("polling.enabled");
    run(w.command("the-loop").arg("start").env_remove("THE_LOOP_CLI_CONFIG"))
        .exits(2)
        .says("the-loop init");
}
