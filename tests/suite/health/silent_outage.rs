//! No surface may be green while an enabled ingress is down, and every process must resolve the
//! same state root from any folder.

use std::fs;
use std::net::TcpListener;
use std::path::Path;

use serde_json::{Value, json};

use crate::support::services::*;
use crate::support::*;

/// `the-loop --config CONFIG …` from a folder, with no variable to help it.
fn cli_in(w: &World, folder: &Path, config: &Path, args: &[&str]) -> Output {
    let mut command = w.command("the-loop");
    command.env_remove("THE_LOOP_CLI_CONFIG").current_dir(folder);
    run(command.arg("--config").arg(config).args(args))
}

fn root_seen(w: &World, folder: &Path, config: &Path) -> Value {
    cli_in(w, folder, config, &["status", "--format", "json"]).json()["stateRoot"].clone()
}

fn leave_stale_heartbeat(folder: &Path) {
    fs::create_dir_all(folder.join(".the-loop")).unwrap();
    let stale = json!({"startedAt": "2020-09-08T20:00:00Z", "lastCycleAt": "2020-09-08T23:54:01Z"});
    fs::write(folder.join(".the-loop/poll-status.json"), stale.to_string()).unwrap();
}

fn health(w: &World) -> Value {
    w.get("/api/v1/health").ok().json()
}

fn without_sources() -> World {
    World::with("polling: {sources: []}")
}

#[test]
fn every_surface_tells_the_truth_from_any_folder() {
    let w = World::new();
    leave_stale_heartbeat(&w.home);
    let relative = Path::new(".the-loop/cli-config.yaml");
    cli_in(&w, &w.dir.join("project"), relative, &["start"]).ok();
    wait_for("a cycle", || row(&w, "poller")["lastCycleAt"] != "");

    let status = cli_in(&w, &w.home, &w.config, &["status"]).ok();
    let status = status.says("poller      running (hosted in the service, pid ");
    assert!(!status.stdout.contains("2020-09-08"), "{status}");
    assert_eq!(health(&w)["status"], "ok");

    w.cli(&["stop"]).ok();
    w.configure("polling: {sources: []}");
    cli_in(&w, &w.home, &w.config, &["start"]).exits(1);
    assert_eq!(health(&w)["status"], "degraded");
    cli_in(&w, &w.home, &w.config, &["status"]).exits(1).says("poller      not running [enabled]");
    cli_in(&w, &w.home, &w.config, &["events"])
        .ok()
        .says("poller.stopped")
        .says("ingress.hosted_failed");
}

mod one_root {
    use super::*;

    #[test]
    fn the_root_is_absolute_even_when_the_config_is_named_relatively() {
        let w = World::new();
        assert_eq!(
            root_seen(&w, &w.workdir, Path::new("../project/.the-loop/cli-config.yaml")),
            json!(w.root)
        );
    }

    #[test]
    fn a_relative_root_hangs_from_the_configs_base_folder() {
        let w = World::with("state: {root: state}");
        assert_eq!(root_seen(&w, &w.workdir, &w.config), json!(w.dir.join("project/state")));
        let elsewhere = w.bin.join("loop.yaml");
        fs::write(&elsewhere, format!("service: {{port: {}}}", w.api_port)).unwrap();
        assert_eq!(root_seen(&w, &w.workdir, &elsewhere), json!(w.bin.join(".the-loop")));
    }

    #[test]
    fn an_absolute_or_tilde_root_is_used_as_written() {
        let w = World::with("state: {root: ~/state}");
        assert_eq!(root_seen(&w, &w.workdir, &w.config), json!(w.home.join("state")));
        w.configure(&format!("state: {{root: {}}}", w.bin.display()));
        assert_eq!(root_seen(&w, &w.workdir, &w.config), json!(w.bin));
    }

    #[test]
    fn processes_in_different_folders_use_the_same_files() {
        let w = World::new();
        run(w.command("the-loop-poller").arg("--once").current_dir(&w.bin)).ok();
        let seen = |folder| cli_in(&w, folder, &w.config, &["status", "--format", "json"]).json();
        let (here, there) = (seen(&w.workdir), seen(&w.home));
        assert_eq!(here["services"], there["services"]);
        assert_ne!(here["services"][2]["lastCycleAt"], "");
        cli_in(&w, &w.workdir, &w.config, &["events"]).ok().says("poller.started");
        for folder in [&w.bin, &w.workdir, &w.home] {
            assert!(!folder.join(".the-loop").exists(), "{folder:?}");
        }
    }

    #[test]
    fn every_spawned_daemon_is_told_the_config() {
        let w = World::with("service: {hostIngresses: false}");
        fs::create_dir(w.workdir.join(".the-loop")).unwrap();
        fs::write(w.workdir.join(".the-loop/cli-config.yaml"), "polling: {enabled: false}")
            .unwrap();
        cli_in(&w, &w.workdir, &w.config, &["start"]).ok();
        for service in ["service", "poller"] {
            let environment =
                fs::read_to_string(format!("/proc/{}/environ", pid_of(&w, service))).unwrap();
            let told = format!("THE_LOOP_CLI_CONFIG={}", w.config.display());
            assert!(environment.split('\0').any(|set| set == told), "{service}");
        }
    }
}

mod honest_health {
    use super::*;

    #[test]
    fn it_is_degraded_and_says_which_ingress_is_down_and_why() {
        let w =
            World::with("service: {hostIngresses: false}\nwebhooks: {ghWebhook: {enabled: true}}");
        w.start();
        signal(pid_of(&w, "poller"), Signal::KILL);
        let health = wait_for("degraded health", || {
            Some(health(&w)).filter(|health| health["status"] == "degraded")
        });
        let [poller, webhook, _] = &health["ingresses"].as_array().unwrap()[..] else {
            panic!("{health}")
        };
        assert_eq!((&poller["name"], &poller["running"]), (&json!("poller"), &json!(false)));
        assert_says(&poller["detail"], "polling.enabled is true but nothing holds");
        assert_says(&poller["detail"], "a process was killed");
        assert_eq!((&webhook["running"], &webhook["detail"]), (&json!(true), &json!("")));
    }

    #[test]
    fn it_is_ok_when_every_enabled_ingress_runs() {
        let w = World::with("webhooks: {ghWebhook: {enabled: true}}");
        w.start();
        let (ours, python) = (health(&w), fs::read(sample("health-ok.json")).unwrap());
        let python: Value = serde_json::from_slice(&python).unwrap();
        assert_eq!(ours["status"], python["status"]);
        for (index, ingress) in python["ingresses"].as_array().unwrap().iter().enumerate() {
            for (key, value) in ingress.as_object().unwrap() {
                assert_eq!(&ours["ingresses"][index][key], value, "{key} in {ours}");
            }
        }
    }

    #[test]
    fn it_names_the_config_and_the_root() {
        let w = World::new();
        w.start();
        let health = health(&w);
        assert_eq!(
            (&health["configPath"], &health["stateRoot"]),
            (&json!(w.config), &json!(w.root))
        );
    }

    #[test]
    fn degraded_is_still_http_200() {
        let w = without_sources();
        let _api = w.start_api();
        let answer = w.get("/api/v1/health");
        assert_eq!((answer.status, &answer.json()["status"]), (200, &json!("degraded")));
    }

    #[test]
    fn start_fails_while_an_enabled_ingress_is_down() {
        let w = without_sources();
        for _again in 0..2 {
            w.cli(&["start"])
                .exits(1)
                .says("poller          misconfigured   [enabled]  polling.sources is empty");
        }
    }

    #[test]
    fn a_hosted_loop_that_ends_by_itself_releases_its_lock_and_is_recorded() {
        let w = World::with("webhooks: {ghWebhook: {enabled: true}}");
        // The receiver takes its lock, and then its loop ends on this port.
        let _squatter = TcpListener::bind(("127.0.0.1", w.webhook_port)).unwrap();
        w.cli(&["start"]).exits(1).says("gh-webhook      failed ");
        wait_failure(&w, "gh-webhook", "cannot listen");
        assert_eq!(row(&w, "gh-webhook")["running"], false);
        assert_eq!(row(&w, "poller")["running"], true);
        assert_eq!(health(&w)["status"], "degraded");
    }
}

mod recorded_failures {
    use super::*;

    #[test]
    fn an_ingress_that_does_not_start_writes_one_error_event() {
        let w = without_sources();
        w.cli(&["start"]).exits(1);
        assert_eq!(wait_failure(&w, "poller", "polling.sources is empty")["level"], "error");
        assert_eq!(w.events("ingress.hosted_failed").len(), 1);
    }

    #[test]
    fn the_service_keeps_serving_the_reason() {
        let w = World::new();
        let _python = python_holding_the_lock(&w);
        let _api = w.start_api();
        wait_failure(&w, "poller", "the Python release");
        w.get("/api/v1/events").ok();
        assert_says(&health(&w)["observations"][0]["detail"], "the Python release holds its lock");
    }

    #[test]
    fn an_ingress_that_is_not_enabled_writes_no_failure() {
        let w = World::with("polling: {enabled: false, sources: []}");
        w.start();
        w.cli(&["stop"]).ok();
        assert_eq!(w.events("service.started").len(), 1);
        assert_eq!(w.events("ingress.*"), [Value::Null; 0]);
    }
}

mod named_sources {
    use super::*;

    #[test]
    fn status_prints_the_config_and_the_root() {
        let w = World::new();
        w.cli(&["status"]).says(&format!(
            "\nconfig      {}\nstate       {}\n",
            w.config.display(),
            w.root.display()
        ));
    }

    #[test]
    fn status_names_each_other_root_with_a_heartbeat() {
        let w = World::new();
        let folders = [&w.workdir, &w.home];
        folders.iter().for_each(|folder| leave_stale_heartbeat(folder));
        leave_stale_heartbeat(&w.dir.join("project"));
        let rivals = folders.map(|folder| folder.join(".the-loop"));
        let line = format!(
            "conflict    {} also holds a poller heartbeat — reporting on {}",
            rivals[1].display(),
            w.root.display()
        );
        cli_in(&w, &w.workdir, &w.config, &["status"]).says(&line);
        let seen =
            |folder: &Path| cli_in(&w, folder, &w.config, &["status", "--format", "json"]).json();
        assert_eq!(seen(&w.workdir)["conflictingRoots"], json!(rivals));
        assert_eq!(seen(&w.dir.join("project"))["conflictingRoots"], json!([rivals[1]]));
    }

    #[test]
    fn a_rival_root_moves_only_the_strict_exit_code() {
        let w = World::new();
        w.start();
        w.cli(&["status", "--strict"]).ok();
        leave_stale_heartbeat(&w.home);
        w.cli(&["status"]).ok().says("conflict ");
        w.cli(&["status", "--strict"]).exits(1).says("rival-root");
    }
}

mod documented_supervision {
    use super::*;

    fn manual(path: &str) -> String {
        fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join(path)).unwrap()
    }

    #[test]
    fn the_manual_and_start_itself_say_that_start_supervises_nothing() {
        assert!(manual("docs/running.md").contains("`the-loop start` alone supervises nothing"));
        World::new().start().says("nothing supervises these");
    }

    #[test]
    fn the_manual_gives_a_unit_the_shipped_cron_lines_and_the_health_check() {
        let running = manual("docs/running.md");
        for file in ["cron/poller.crontab", "cron/keepalive.crontab"] {
            assert!(running.contains(manual(file).lines().last().unwrap()), "{file}");
        }
        let unit = running.split("```ini\n").nth(1).unwrap().split("```").next().unwrap();
        let shipped = manual("units/the-loop-poller.service");
        for line in unit.lines().filter(|line| line.contains('=') && !line.starts_with("WantedBy"))
        {
            assert!(shipped.contains(line), "{line}");
        }
        assert!(running.contains("/api/v1/health"));
    }
}
