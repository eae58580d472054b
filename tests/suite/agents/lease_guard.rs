//! The guard kills the agents when the machine's lease runs out. No daemon runs in these tests.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rustix::time::{ClockId, clock_gettime};
use serde_json::json;

use super::*;
use crate::confinement::{confined_world, standing_agent};

const LONG: Duration = Duration::from_secs(3600);

fn lease_file(world: &World) -> PathBuf {
    world.root.join("local/run/lease.json")
}

fn write_lease(world: &World, text: &str) {
    let (path, draft) = (lease_file(world), world.dir.join("lease"));
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(&draft, text).unwrap();
    fs::rename(draft, path).unwrap();
}

fn lease_for(world: &World, length: Duration) {
    let boot = fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap();
    let until = Duration::try_from(clock_gettime(ClockId::Boottime)).unwrap() + length;
    let lease = json!({"version": 1, "boot": boot.trim(), "until": until.as_millis() as u64});
    write_lease(world, &lease.to_string());
}

/// The processes whose command line begins with `start` after the program's name.
fn running(start: &[&str]) -> Vec<PathBuf> {
    let wanted = start.join("\0") + "\0";
    let matches = |process: &PathBuf| {
        let line = fs::read_to_string(process.join("cmdline")).unwrap_or_default();
        line.split_once('\0').is_some_and(|(_, arguments)| arguments.starts_with(&wanted))
    };
    fs::read_dir("/proc").unwrap().flatten().map(|entry| entry.path()).filter(matches).collect()
}

fn guards(world: &World) -> Vec<PathBuf> {
    running(&["hook", "lease-guard", world.root.canonicalize().unwrap().to_str().unwrap()])
}

#[test]
fn a_lapse_kills_an_items_sandbox_in_its_turn_and_spares_a_standing_session() {
    let world = confined_world();
    lease_for(&world, LONG);
    standing_agent(&world, "watch");
    let standing = "=loop-standing-watch:";
    let item = started(&world);
    let seconds = format!("600.{}", pane_pid(&world, &pane(&item)));
    tell(&world, &item, &format!("[agent:run setsid -w sleep {seconds}]"));
    wait_for("the agent's tool", || !running(&[&seconds]).is_empty());
    let first = guards(&world);
    assert_eq!(first.len(), 1);
    assert_eq!(world.tmux(&["list-sessions"]).ok().stdout.lines().count(), 2);

    let config = fs::read_to_string(&world.config).unwrap();
    world.write_config("routing: [");
    lease_for(&world, Duration::from_millis(300));
    wait_for("the tool's death", || running(&[&seconds]).is_empty());
    wait_for("the event", || !world.events("cluster.agents_ended").is_empty());
    assert_eq!(world.events("cluster.agents_ended")[0]["agents"], json!([tmux_name(&item)]));
    assert_eq!(pane_value(&world, standing, "#{pane_dead}"), "0");

    // Another event log makes the guard outdated, as an upgrade does.
    world.write_config(&config);
    world.configure("eventLog: {enabled: false}");
    lease_for(&world, LONG);
    poll_until_taken(&world, "Check how far you had come");
    assert!(world.agent.starts_for(&item.to_string())[1].resumed);
    wait_for("a new guard, alone", || guards(&world).len() == 1 && guards(&world) != first);

    write_lease(&world, "{");
    wait_for("the second death", || pane_value(&world, &pane(&item), "#{pane_dead}") == "1");
    assert_eq!(pane_value(&world, standing, "#{pane_dead}#{pane_in_mode}"), "00");

    // This machine is in no cluster, so its next launch does away with the lease.
    tell(&world, &item, "Once more.");
    poll_until_taken(&world, "Once more.");
    assert!(!lease_file(&world).exists());
    wait_for("the guard to end", || guards(&world).is_empty());
}

#[test]
fn a_guard_ends_with_its_server_and_the_next_kills_all_in_a_scope() {
    in_sandbox(|| {
        let world = World::new();
        world.cli(&["units", "install"]).ok();
        lease_for(&world, LONG);
        let item = started(&world);
        assert_eq!(guards(&world).len(), 1);
        world.tmux(&["kill-server"]).ok();
        wait_for("the guard to end", || guards(&world).is_empty());
        let is_active = || services::systemctl(&world, &["is-active", "the-loop-tmux"]).stdout;
        wait_for("the unit to end", || is_active().trim() == "inactive");

        tell(&world, &item, "[agent:run setsid sleep 600 >/dev/null 2>&1 & echo $!]");
        let leftover = format!("/proc/{}/cwd", world.agent.wait_for_run("setsid").output.trim());
        assert!(Path::new(&leftover).exists());
        lease_for(&world, Duration::ZERO);
        wait_for("what the agent set loose to end", || !Path::new(&leftover).exists());
        await_state(&world, &item, "dead");
    });
}
