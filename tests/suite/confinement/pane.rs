//! A confined agent's pane works as any other.

use std::fs;

use super::*;

#[test]
fn a_standing_session_gets_a_folder_of_its_own_and_no_wider_one() {
    let world = confined_world();
    let agent = standing_agent(&world, "helper");
    let folder = inside(&world, &agent, "touch mine ~/mine; pwd").ok().stdout;
    assert!(std::path::Path::new(folder.trim()).join("mine").exists());
    assert!(!world.home.join("mine").exists() && !world.workdir.join("mine").exists());
    inside(&world, &agent, "exit 7").exits(7);
    inside(&world, &agent, &format!("cat {}", world.env_file().display())).exits(1);

    world.cli(&["standing", "say", "helper", "--text", "Second words."]).ok();
    world.agent.wait_for_prompt("Second words.");
    world.cli(&["standing", "stop", "helper"]).ok();
    world.cli(&["standing", "start", "helper"]).ok().says("resumed");

    for wide in [&world.home, world.root.parent().unwrap(), &world.dir.join("checkouts")] {
        let cwd = wide.to_str().unwrap();
        let refused = world.cli(&["standing", "create", "wide", "--cwd", cwd, "--prompt", "Hi."]);
        refused.says("name a folder apart from those");
        world.cli(&["standing", "delete", "wide"]);
    }
    assert_eq!(world.agent.count("Hi."), 0);
}

#[test]
fn no_agent_may_write_where_programs_are_run_from() {
    let world = confined_world();
    let agent = standing_agent(&world, "helper");
    for folder in [world.bin.clone(), binary("the-loop").parent().unwrap().to_owned()] {
        world.configure(&json!({"routing": {"sandbox": {"write": [folder]}}}).to_string());
        inside(&world, &agent, "true").exits(2).says("programs that run outside");
    }
}

#[test]
fn the_env_file_stays_hidden_in_a_readable_folder_when_it_is_replaced() {
    let world = confined_world();
    let (folder, shared) = (world.dir.join("etc"), world.home.join(".scripted-agent"));
    fs::create_dir(&folder).unwrap();
    fs::rename(world.env_file(), folder.join("tokens")).unwrap();
    fs::write(folder.join("public"), "for all").unwrap();
    let sandbox = json!({"read": [folder]});
    let config = json!({"env": {"file": folder.join("tokens")}, "routing": {"sandbox": sandbox}});
    world.configure(&config.to_string());
    standing_agent(&world, "helper");

    fs::copy(folder.join("tokens"), shared.join("draft")).unwrap();
    fs::rename(shared.join("draft"), folder.join("tokens")).unwrap();
    let words = format!("[agent:run cat {}/*]", folder.display());
    world.cli(&["standing", "say", "helper", "--text", &words]).ok();
    assert_eq!(world.agent.wait_for_run("cat").output, "for all");
}

#[test]
fn a_change_to_what_is_shared_waits_for_the_next_start() {
    let world = confined_world();
    let agent = standing_agent(&world, "helper");
    fs::create_dir_all(world.home.join("cache/operators")).unwrap();
    let list_after = |read: &str, is_restarted| {
        world.configure(&format!("routing: {{sandbox: {{read: [{read}]}}}}"));
        if is_restarted {
            world.cli(&["sessions", "restart", "--all"]).ok();
        }
        inside(&world, &agent, "mkdir -p ~/cache; ls ~/cache").ok().stdout
    };
    inside(&world, &agent, "mkdir -p ~/cache/agents").ok();
    assert_eq!(list_after("~/cache", false), "agents\n");
    assert_eq!(list_after("~/cache", true), "operators\n");
    assert_eq!(list_after("", true), "");
}

#[test]
fn a_conversation_is_confirmed_listed_and_resumed() {
    let world = confined_world();
    let item = started(&world);
    assert_eq!(session(&world, &item)["agent"]["confined"], true);
    world.cli(&["sessions", "list"]).ok().says("claude (confined)");
    assert!(!world.home.join(".claude.json").exists(), "the operator's CLI trusts nothing new");

    kill_agent(&world, &pane(&item));
    tell(&world, &item, "Back again.");
    world.agent.wait_for_prompt("Back again.");
    assert!(world.agent.starts()[1].resumed);
    await_state(&world, &item, "idle");

    world.set_env_file("ANTHROPIC_API_KEY", "another-made-up-key");
    world.cli(&["status"]).says("stale environment: ANTHROPIC_API_KEY");
    world.cli(&["sessions", "restart", "--all"]).ok().says("restarted");
    assert!(!world.cli(&["status"]).stdout.contains("stale"));
}

/// A CLI that leaves its terminal in cooked mode, and notes the signals that it gets.
const LISTENER: &str = r#"#!/bin/sh
trap 'echo "size $(stty size </dev/tty)" >>signals' WINCH
trap 'echo interrupted >>signals' INT
trap 'sleep 0.2; echo terminated >>signals; exit' TERM
setsid sleep 86399 &
echo ready >>signals
while :; do sleep 0.05; done
"#;

#[test]
fn resizing_ctrl_c_and_a_stop_reach_the_cli_and_nothing_outlives_it() {
    let world = confined_world();
    world.install("listener", LISTENER);
    world.configure("harnesses: [{name: own, default: true, start: listener}]");
    world.cli(&["standing", "create", "helper", "--prompt", "Hi."]).ok();
    let folder = inside(&world, "standing:helper", "pwd").ok().stdout;
    let hears = |signal: &str| {
        let notes = format!("{}/signals", folder.trim());
        wait_for(signal, || fs::read_to_string(&notes).is_ok_and(|notes| notes.contains(signal)));
    };
    let pane = "=loop-standing-helper:";
    hears("ready");
    world.tmux(&["resize-window", "-t", pane, "-x", "101", "-y", "33"]).ok();
    hears("size 33 101");
    world.tmux(&["send-keys", "-t", pane, "C-c"]).ok();
    hears("interrupted");
    assert_eq!(pane_value(&world, pane, "#{pane_dead}"), "0");

    let has_child = || !run(world.command("pgrep").args(["-fx", "sleep 86399"])).stdout.is_empty();
    assert!(has_child());
    world.cli(&["standing", "stop", "helper"]).ok();
    hears("terminated");
    wait_for("its detached child to end", || !has_child());
}

#[test]
fn sandbox_run_has_the_path_of_the_units_and_not_that_of_the_shell() {
    let world = confined_world();
    let agent = standing_agent(&world, "helper");
    let (settings, recorded) = (world.dir.join("xdg"), format!("/recorded:{}", world.path()));
    let unit = format!(
        "ExecStart=/usr/bin/the-loop\nEnvironment=THE_LOOP_CLI_CONFIG={}\nEnvironment=PATH={recorded}\n",
        world.config.display()
    );
    fs::create_dir_all(settings.join("systemd/user")).unwrap();
    fs::write(settings.join("systemd/user/the-loop-boot.service"), unit).unwrap();
    let words = ["sandbox", "run", &agent, "--", "printenv", "PATH"];
    let said = run(world.command("the-loop").env("XDG_CONFIG_HOME", settings).args(words)).ok();
    assert!(said.stdout.trim_end().ends_with(&recorded), "{}", said.stdout);
}
