//! The lines and observations of `status`.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use serde_json::{Value, json};

use crate::support::services::*;
use crate::support::*;

fn assert_has_keys(ours: &Value, python: &Value, place: &str) {
    match python {
        Value::Object(fields) => {
            for (key, value) in fields {
                assert!(ours.get(key).is_some(), "{place}.{key} is missing from {ours}");
                assert_has_keys(&ours[key], value, &format!("{place}.{key}"));
            }
        }
        Value::Array(items) => {
            for (ours, python) in ours.as_array().unwrap().iter().zip(items) {
                assert_has_keys(ours, python, place);
            }
        }
        _ => assert_eq!(std::mem::discriminant(ours), std::mem::discriminant(python), "{place}"),
    }
}

fn listing(folder: &Path) -> String {
    run(std::process::Command::new("find").arg(folder).args(["-printf", "%p %s %T@\n"])).ok().stdout
}

#[test]
fn a_running_suite_has_every_line_and_field_of_the_python_release() {
    let w = World::with(
        "instance: {name: laptop}\nwebhooks: {ghWebhook: {enabled: true}}\nrepositories: [octo/app, octo/flaky]\n\
         standingSessions: {enabled: true, sessions: [{name: supervisor}, {name: triage, autoStart: false}]}",
    );
    w.github.add_repo("octo/flaky");
    w.github.fail("/octo/flaky/", 502);
    w.start();
    wait_for("a cycle", || row(&w, "poller")["lastCycleAt"] != "");
    let pid = pid_of(&w, "service");
    w.cli(&["status"])
        .ok()
        .says("instance    laptop [open] — 0 declared, 0 managed\n")
        .says(&format!("service     running (pid {pid}) [enabled] — http://127.0.0.1:{}, healthy\n", w.api_port))
        .says(&format!("gh-webhook  running (hosted in the service, pid {pid}) [enabled]\n"))
        .says("\n            started:    20")
        .says(" ago) — 0 item(s), 0 spawn(s), 0 comment(s) forwarded, ")
        .says("\n            degraded:   octo/flaky — listing failed, retried next cycle: ")
        .says("slack-listener not running [disabled]\n")
        .says("standing sessions:\nsupervisor  running [declared]\ntriage      not running [declared, not auto-started]\n");
    w.cli(&["status", "--strict"]).exits(1);

    let mut python: Value =
        serde_json::from_slice(&fs::read(sample("status.json")).unwrap()).unwrap();
    python.as_object_mut().unwrap().remove("gateway");
    assert_has_keys(&w.status(), &python, "status");

    w.github.outage();
    wait_for("a blind cycle", || {
        w.cli(&["status"]).ok().stdout.contains("degraded:   no repository was polled")
    });
}

#[test]
fn with_everything_down_it_trusts_no_file_and_changes_none() {
    let w = World::new();
    w.cli(&["status"]).exits(1).says("last cycle: unknown — no heartbeat recorded");
    assert_eq!(fs::read_dir(&w.root).unwrap().count(), 2, "only the config and the env file");

    run(w.command("cp").arg("-rT").arg(sample("state-root")).arg(&w.root)).ok();
    fs::write(w.root.join("poll.pid"), format!("{}\n", std::process::id())).unwrap();
    let before = listing(&w.root);
    w.cli(&["status"])
        .exits(1)
        .says("service     not running [enabled]\n")
        .says("poller      not running [enabled]\n")
        .says("ago, before it stopped) — 3 item(s), 0 spawn(s), 0 comment(s) forwarded, 1 closed, 2 error(s)")
        .says("degraded:   octo/mirror — issues are disabled on this repository");
    assert_eq!(listing(&w.root), before);
}

#[test]
fn the_heartbeat_adds_detail_and_never_decides() {
    let w = World::with("polling: {intervalSeconds: 3600}");
    w.start();
    wait_for("a cycle", || row(&w, "poller")["lastCycleAt"] != "");
    let heartbeat = w.root.join("poll-status.json");
    fs::write(&heartbeat, "{torn").unwrap();
    w.cli(&["status"]).ok().says("last cycle: unknown");

    let old = "2020-01-01T00:00:00Z";
    fs::write(&heartbeat, json!({"startedAt": old, "lastCycleAt": old}).to_string()).unwrap();
    w.cli(&["status"]).ok().says("cycle-stalled poller: no cycle has finished for ");
    let health = w.get("/api/v1/health").json();
    assert_eq!(
        (&health["status"], &health["observations"][0]["kind"]),
        (&json!("ok"), &json!("cycle-stalled"))
    );
}

#[test]
fn a_config_that_cannot_be_taken_up_is_observed_and_the_last_good_one_stays() {
    let w = World::with("polling: {intervalSecond: 5}");
    w.start().says("intervalSeconds");
    assert_says(&observed(&w, "config-warning").unwrap()["fix"], "intervalSeconds");

    let good = fs::read_to_string(&w.config).unwrap();
    w.write_config("polling: [");
    w.cli(&["status"]).exits(2).says("cli-config.yaml:");
    let reload_failed = || w.get("/api/v1/health").body.contains("reload-failed");
    wait_for("the failed reload in /health", reload_failed);
    assert_eq!(w.get("/api/v1/health").json()["status"], "ok");
    w.write_config(&good);
    wait_for("the reload to succeed", || !reload_failed());

    w.set_env_file("GH_TOKEN", "");
    assert_says(
        &wait_for("the fault", || observed(&w, "config-fault"))["detail"],
        "no GitHub token",
    );
}

#[test]
fn a_daemon_on_a_replaced_binary_is_observed_until_restart() {
    let w = World::with("service: {enabled: false}");
    let install =
        |name: &str| run(w.command("install").arg(binary(name)).arg(w.bin.join(name))).ok();
    install("the-loop");
    install("the-loop-poller");
    w.start();
    assert_eq!(observed(&w, "old-binary"), None);
    install("the-loop-poller");
    assert_eq!(observed(&w, "old-binary").unwrap()["subject"], "poller");
    w.cli(&["restart"]).ok();
    assert_eq!(observed(&w, "old-binary"), None);
}

#[test]
fn an_api_with_another_root_on_our_port_is_named_and_not_counted() {
    let other = World::new();
    other.start();
    let w = World::with(&format!("service: {{port: {}}}", other.api_port));
    w.cli(&["status"])
        .exits(1)
        .says("service     not running")
        .says(&format!("someone else's: it serves {}", other.root.display()));
    w.cli(&["start"]).exits(1).says("cannot listen on");
    assert!(observed(&w, "foreign-api").is_some());
}

#[test]
fn an_unwritable_root_is_observed_and_fails_a_start_with_the_cause() {
    // Root may write anywhere, and the sandbox's user is not root.
    in_sandbox(|| {
        let w = World::new();
        let set_mode =
            |mode| fs::set_permissions(&w.root, fs::Permissions::from_mode(mode)).unwrap();
        set_mode(0o500);
        assert_eq!(observed(&w, "root-unwritable").unwrap()["subject"], json!(w.root));
        w.cli(&["start"]).exits(1).says("Permission denied");
        set_mode(0o700);
        w.start();
    });
}
