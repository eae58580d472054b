//! What a pane's environment holds, and the `sessions` line of `status`.

use serde_json::json;

use super::*;

#[test]
fn a_pane_gets_what_is_passed_through_and_no_credential() {
    let world = World::with(
        "{env: {sessionPassthrough: [REGISTRY, GH_TOKEN]}, service: {tokenEnv: API_KEY}, instance: {name: laptop}}",
    );
    world.set_env_file("REGISTRY", "from-the-file");
    world.set_env_file("DATABASE_URL", "private");
    let item = arm(&world);
    let held = ["GITHUB_TOKEN", "API_KEY", "DATABASE_URL", "NOTIFY_SOCKET"];
    let mut poller = world.command(binary("the-loop-poller"));
    poller.env("PATH", format!("{}:/usr/local/bin:/usr/bin:/bin", world.bin.display()));
    run(poller.arg("--once").envs(held.map(|name| (name, "private"))).env("REGISTRY", "inherited"))
        .ok();
    await_state(&world, &item, "idle");

    let start = &world.agent.starts()[0];
    for name in held.iter().chain(&["GH_TOKEN", "THE_LOOP_GH_WEBHOOK_SECRET", "TMUX"]) {
        assert!(!start.env_names.contains(&name.to_string()), "the agent holds {name}");
    }
    assert_eq!(variable_of(start.pid, "REGISTRY").unwrap(), "from-the-file");
    assert_eq!(variable_of(start.pid, "THE_LOOP_INSTANCE").unwrap(), "laptop");
    let known_to_tmux = world.tmux(&["show-environment", "-g"]).ok().stdout;
    assert!(!known_to_tmux.contains("private") && !known_to_tmux.contains("from-the-file"));

    tell(&world, &item, "[agent:run the-loop --version]");
    assert_eq!(world.agent.wait_for_run("the-loop --version").code, 0, "it is on the pane's PATH");
}

#[test]
fn a_rotated_value_shows_as_stale_until_the_sessions_restart() {
    let world = World::with("{env: {sessionPassthrough: [REGISTRY]}}");
    world.set_env_file("REGISTRY", "old-value");
    let paused = started(&world);
    tell(&world, &paused, "the-loop pause");
    world.cli(&["standing", "create", "triage"]).ok();
    world.agent.wait_for_prompt("triage");
    let before = world.cli(&["status"]);
    assert!(!before.stdout.contains("stale"), "{before}");

    world.set_env_file("REGISTRY", "new-value");
    started(&world);
    let line =
        "sessions    2 of 3 running with a stale environment — `the-loop sessions restart --all`";
    world.cli(&["status"]).exits(before.code).says(line);
    let status = world.status();
    let expected = json!({
        "ref": paused.to_string(),
        "tmuxTarget": tmux_name(&paused),
        "verdict": "stale",
        "stale": ["REGISTRY"],
        "pids": [pane_pid(&world, &pane(&paused))],
    });
    assert!(
        status["sessionEnvironment"]["sessions"].as_array().unwrap().contains(&expected),
        "{status}"
    );
    assert!(!status.to_string().contains("-value"), "names, never values");

    world.cli(&["sessions", "restart", "--all"]).ok();
    wait_for("three fresh environments", || {
        let report = &world.status()["sessionEnvironment"];
        report["running"] == 3 && report["stale"] == 0 && report["unverified"] == 0
    });
    assert_eq!(variable_of(pane_pid(&world, &pane(&paused)), "REGISTRY").unwrap(), "new-value");
}

#[test]
fn a_token_that_a_sandboxs_host_was_launched_with_shows_as_stale_once_another_is_known() {
    let world = crate::confinement::confined_world();
    world.set_env_file("GH_TOKEN", "");
    let item = arm(&world);
    run(world.command("the-loop-poller").arg("--once").env("GH_TOKEN", github::TOKEN)).ok();
    await_state(&world, &item, "idle");
    let stale = |token: &str| {
        let mut status = world.command("the-loop");
        let status = run(status.args(["status", "--format", "json"]).env("GH_TOKEN", token));
        assert!(!status.stdout.contains(github::TOKEN), "names, never values");
        status.json()["sessionEnvironment"]["sessions"][0]["stale"].take()
    };
    assert_eq!([stale(""), stale(github::TOKEN)], [json!([]), json!([])]);
    assert_eq!(stale("made-up-new-token"), json!(["GH_TOKEN"]));
}

/// As any user but root, the environment of a process that forbids dumps can't be read.
#[test]
fn an_unreadable_environment_claims_no_drift() {
    in_sandbox(|| {
        let world = World::with(
            "{env: {sessionPassthrough: [REGISTRY]}, harnesses: [{name: shy, start: shy}]}",
        );
        let program = "#!/usr/bin/env python3\nimport ctypes, signal\nctypes.CDLL(None).prctl(4, 0)\n\
                       print('hidden', flush=True)\nsignal.pause()\n";
        world.install("shy", program);
        world.set_env_file("REGISTRY", "old");
        world.cli(&["standing", "create", "shy", "--harness", "shy"]).ok();
        let screen = || world.tmux(&["capture-pane", "-p", "-t", "=loop-standing-shy:"]).stdout;
        wait_for("the agent to hide", || screen().contains("hidden"));
        world.set_env_file("REGISTRY", "new");

        assert_eq!(world.status()["sessionEnvironment"]["sessions"][0]["verdict"], "unverified");
        assert!(!world.cli(&["status"]).stdout.contains("stale"));
    });
}

#[test]
fn proxy_and_certificate_variables_reach_an_agent_unasked() {
    let world = World::new();
    // The server is now older than the variables.
    started(&world);
    world.set_env_file("NODE_EXTRA_CA_CERTS", "/etc/company.pem");
    let item = arm(&world);
    let proxy = format!("http://127.0.0.1:{}", free_port());
    run(world.command("the-loop-poller").arg("--once").env("https_proxy", &proxy)).ok();
    await_state(&world, &item, "idle");

    let pid = pane_pid(&world, &pane(&item));
    assert_eq!(variable_of(pid, "https_proxy"), Some(proxy));
    assert_eq!(variable_of(pid, "NODE_EXTRA_CA_CERTS").unwrap(), "/etc/company.pem");
    let rows = world.status()["sessionEnvironment"]["sessions"].take();
    assert_eq!(
        [&rows[0]["stale"], &rows[1]["stale"]],
        [&json!(["NODE_EXTRA_CA_CERTS"]), &json!([])]
    );
}
