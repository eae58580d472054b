use std::fs;
use std::time::{Duration, Instant};

use super::*;
use crate::support::services::*;
use crate::support::*;

const WATCHDOG: &str = "WatchdogSec=3";

/// Waits until a poller other than `old` has finished a cycle, and returns its pid.
fn next_poller(w: &World, old: i32) -> i32 {
    let latest =
        || w.events("poller.started").last()?["pid"].as_i64().filter(|pid| *pid != i64::from(old));
    let pid = wait_for("another poller", latest);
    wait_for("its first cycle", || {
        let beat = row(w, "poller");
        beat["pid"] == pid && beat["lastCycleAt"].as_str() >= beat["startedAt"].as_str()
    });
    pid as i32
}

#[test]
fn a_killed_poller_polls_again_within_three_seconds() {
    in_sandbox(|| {
        let w = installed("polling: {intervalSeconds: 3600}");
        w.start();
        let first = next_poller(&w, 0);
        wait_for("its status line", || {
            property(&w, POLLER, "StatusText").starts_with("polled 1 repositories")
        });

        // A busy machine can spoil one try. A longer delay in the unit spoils them all.
        let (mut pid, mut kills) = (first, 0);
        wait_for("a poll within three seconds of a kill", || {
            w.github.take_requests();
            let killed = Instant::now();
            signal(pid, Signal::KILL);
            wait_for("a request to GitHub", || !w.github.requests().is_empty());
            let took = killed.elapsed();
            (pid, kills) = (next_poller(&w, pid), kills + 1);
            took < Duration::from_secs(3)
        });
        assert_eq!(w.events("ingress.hosted_failed").len(), kills);
        w.cli(&["events", "--type", "ingress.hosted_failed"]).ok().says("killed by SIGKILL");
        w.cli(&["status"]).ok().says(&format!("active (running), {kills} restart(s)"));
    });
}

#[test]
fn the_watchdog_replaces_a_stopped_poller() {
    in_sandbox(|| {
        let w = installed("");
        drop_in(&w, POLLER, WATCHDOG);
        w.start();
        let first = pid_of(&w, "poller");
        signal(first, Signal::STOP);
        wait_failure(&w, "poller", "the watchdog killed it");
        next_poller(&w, first);
    });
}

#[test]
fn the_watchdog_replaces_a_live_poller_whose_loop_is_stuck() {
    in_sandbox(|| {
        let w = installed("");
        drop_in(&w, POLLER, &format!("{WATCHDOG}\nEnvironment=THE_LOOP_HANG_AT=received"));
        let issue = w.github.labelled_issue("octo/app", "alice");
        w.github.comment(&issue, "alice", "the-loop start");
        w.start();
        let first = pid_of(&w, "poller");
        drop_in(&w, POLLER, WATCHDOG);

        let stuck = w.wait_event("ingress.stuck", |event| event["loops"][0] == "poll");
        assert_eq!(stuck["pid"], first, "the process itself is alive");
        wait_failure(&w, "poller", "the watchdog killed it");
        next_poller(&w, first);
        wait_for("the agent that the stuck poller owed", || w.agent.starts().len() == 1);
    });
}

#[test]
fn github_being_down_or_slow_restarts_nothing() {
    in_sandbox(|| {
        let w = installed("");
        drop_in(&w, POLLER, WATCHDOG);
        w.github.outage();
        w.start();
        let pid = pid_of(&w, "poller");
        wait_for("a failed cycle", || row(&w, "poller")["lastCycle"]["errors"].as_u64() > Some(0));
        w.github.set_latency(Duration::from_secs(600));

        // Longer than a loop's grace and the watchdog's period together.
        let began = Instant::now();
        while began.elapsed() < Duration::from_secs(11) {
            assert_eq!(property(&w, POLLER, "MainPID"), pid.to_string());
            std::thread::sleep(Duration::from_millis(500));
        }
        w.cli(&["status"]).ok().says("no repository was polled");
        w.cli(&["stop"]).ok();
        assert_eq!(w.events("ingress.hosted_failed").len(), 0);
    });
}

#[test]
fn an_agent_outlives_restart_and_stop_and_the_journal_follows_its_item() {
    in_sandbox(|| {
        let w = installed("");
        w.start();
        let issue = w.github.labelled_issue("octo/app", "alice");
        w.github.comment(&issue, "alice", "the-loop start");
        let agent = wait_for("the agent", || w.agent.prompts().pop()).pid;
        let limits = fs::read_to_string(format!("/proc/{agent}/status")).unwrap();
        assert!(limits.contains("NoNewPrivs:\t0"), "it inherited the poller's limits");

        let poller = pid_of(&w, "poller");
        w.cli(&["restart"]).ok().says("poller          stopped ").says("poller          started ");
        assert_ne!(pid_of(&w, "poller"), poller);
        w.cli(&["stop"]).ok();
        w.github.comment(&issue, "alice", "Still there?");
        w.start();
        assert_eq!(w.agent.wait_for_prompt("Still there?").pid, agent);
        assert_eq!(w.events("ingress.hosted_failed").len(), 0);

        let journal = || {
            run(w.command("journalctl").args([
                "--user",
                "-o",
                "cat",
                &format!("WORK_ITEM={issue}"),
            ]))
            .stdout
        };
        wait_for("the item in the journal", || journal().contains("session.spawned"));
        assert!(!journal().contains("poller.started"));
    });
}

#[test]
fn git_and_the_setup_command_run_free_of_the_daemons_limits() {
    in_sandbox(|| {
        let w = World::new();
        w.remote("octo/app");
        let setup = r#"x=literal; echo "${x} $THE_LOOP_WORK_ITEM 100%h" > proof; grep NoNewPrivs /proc/self/status >> proof"#;
        w.configure(&format!(
            "routing: {{workspace: {{root: {}, setup: '{setup}'}}}}",
            w.workdir.display()
        ));
        w.cli(&["units", "install"]).ok();
        w.start();
        let limits = fs::read_to_string(format!("/proc/{}/status", pid_of(&w, "poller"))).unwrap();
        assert!(limits.contains("NoNewPrivs:\t1"));

        let issue = w.github.labelled_issue("octo/app", "alice");
        w.github.comment(&issue, "alice", "the-loop start");
        let checkout = wait_for("the agent", || w.agent.starts().pop()).cwd;
        let proof = fs::read_to_string(std::path::Path::new(&checkout).join("proof")).unwrap();
        assert_eq!(proof, format!("literal {issue} 100%h\nNoNewPrivs:\t0\n"));
    });
}

#[test]
fn a_bad_config_stops_the_poller_with_its_reason_in_status_and_health() {
    in_sandbox(|| {
        let w = installed("");
        w.set_env_file("GH_TOKEN", "");
        w.cli(&["start"])
            .exits(1)
            .says("poller          misconfigured   [enabled]  no GitHub token");
        assert_eq!(property(&w, POLLER, "ActiveState"), "failed");
        w.cli(&["status"]).exits(1).says("no GitHub token").says("the-loop-poller.service failed");
        let health = w.get("/api/v1/health").ok().json();
        assert_eq!(health["status"], "degraded");
        assert_says(&health["ingresses"][0]["detail"], "no GitHub token");
        assert_eq!(w.events("ingress.hosted_failed").len(), 1);

        // A config that doesn't even load, at boot.
        w.cli(&["stop"]).ok();
        w.set_env_file("GH_TOKEN", github::TOKEN);
        w.configure("polling: {intervalSeconds: soon}");
        systemctl(&w, &["start", "the-loop.target"]);
        wait_failure(&w, "poller", "polling.intervalSeconds");
        w.cli(&["status"]).exits(2).says("polling.intervalSeconds");
        let health = w.get("/api/v1/health").ok().json();
        assert_eq!(health["status"], "degraded");
        assert_says(&health["observations"][0]["detail"], "polling.intervalSeconds");
        assert_says(&w.get("/api/v1/sessions").is(503).json()["detail"], "polling.intervalSeconds");
        assert_eq!(property(&w, POLLER, "NRestarts"), "0");

        w.configure("polling: {intervalSeconds: 1}");
        w.start();
        wait_for("the API to take up the config", || w.cli(&["status", "--strict"]).code == 0);
    });
}

#[test]
fn a_held_lock_or_a_missing_program_is_recorded_and_retried_without_limit() {
    in_sandbox(|| {
        let w = installed("");
        let mut python = python_holding_the_lock(&w);
        systemctl(&w, &["start", "the-loop.target"]);
        let looping = wait_for("a crash loop", || observed(&w, "crash-loop"));
        assert_says(&looping["detail"], "the Python release");

        drop_in(&w, POLLER, "ExecStart=\nExecStart=/nonexistent/the-loop-poller");
        wait_failure(&w, "poller", "its program could not be run");
        python.kill();
        drop_in(&w, POLLER, "");
        next_poller(&w, 0);
    });
}
