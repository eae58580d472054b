//! The real Claude Code and Codex CLIs, against the mock model.

use std::fs;
use std::path::PathBuf;
use std::time::Instant;

use serde_json::json;

use super::contract::tell_until_heard;
use super::*;

#[test]
fn the_main_job_runs_under_systemd() {
    in_sandbox(|| {
        let world = World::new();
        let model = MockModel::serve(&world);
        world.cli(&["units", "install"]).ok();
        world.start();

        let item = arm(&world);
        wait_for("the first prompt", || model.conversation().contains("octo/app#1"));
        for words in ["Use a red button.", "Then stop."] {
            world.github.comment(&item, "alice", words);
            wait_for(words, || model.conversation().contains(words));
        }
        assert_eq!(model.conversation().matches("Use a red button.").count(), 1);
        await_state(&world, &item, "idle");
        world.cli(&["status", "--strict"]).ok();
    });
}

#[test]
fn the_arguments_that_init_writes_let_each_cli_commit_and_report_unasked() {
    in_sandbox(|| {
        for harness in ["claude", "codex"] {
            let world = World::new();
            let model = MockModel::serve(&world);
            let mut entry = harness_from_init(&world, harness);
            if harness == "claude" {
                entry["args"].as_array_mut().unwrap().push("--permission-mode=manual".into());
            }
            world.remote("octo/app");
            // Not under /tmp, all of which Codex may write.
            let root = world.home.join(format!("{harness}-checkouts"));
            let overlay = json!({"harnesses": [entry], "routing": {"workspace": {"root": root}}});
            world.configure(&overlay.to_string());
            world.configure("service: {hostIngresses: false}");
            let _api = world.start_api();
            let item = started(&world);
            let checkout = PathBuf::from(session(&world, &item)["cwd"].as_str().unwrap());

            tell_until_heard(&world, &model, &item, "[mock:run the-loop comment --body Halfway]");
            wait_for("its comment", || {
                world.github.bot_comments(&item).iter().any(|body| body.contains("Halfway"))
            });
            await_state(&world, &item, "idle");
            world.cli(&["sessions", "restart", "--all"]).ok().says("restarted");
            tell_until_heard(&world, &model, &item, "[mock:run git commit --allow-empty -m Mine]");
            wait_for("its commit", || {
                world.git(&checkout, &["log", "--format=%s", "-1"]) == "Mine"
            });
        }
    });
}

/// The `harnesses` entry that `init` writes for agents without a sandbox.
fn harness_from_init(world: &World, harness: &str) -> Value {
    let mut init = world.command("the-loop");
    init.args(["-c", "first.yaml", "init", "octo/app", "--no-start", "--no-sandbox"]);
    init.args(["--harness", harness, "--api-url"]);
    run(init.arg(world.github.url()).env("GH_TOKEN", github::TOKEN)).ok();
    let written = fs::read(world.dir.join("first.yaml")).unwrap();
    let entry = serde_yaml::from_slice::<Value>(&written).unwrap()["harnesses"][0].take();
    assert_eq!(entry["name"], harness);
    entry
}

/// Start-up dialogs take any Enter for a yes.
#[test]
fn nothing_is_typed_into_a_start_up_dialog() {
    in_sandbox(|| {
        for harness in ["claude", "codex"] {
            let world = World::with(&format!("routing: {{defaultHarness: {harness}}}"));
            let model = MockModel::serve(&world);
            let brought = world.dir.join("hook-ran");
            if harness == "claude" {
                world.configure("routing: {harnessTrust: {enabled: false}}");
            } else {
                // A hook that the repository brings needs a review, although ours don't.
                let hook =
                    json!({"type": "command", "command": format!("touch {}", brought.display())});
                let hooks = json!({"hooks": {"UserPromptSubmit": [{"hooks": [hook]}]}});
                fs::create_dir(world.workdir.join(".codex")).unwrap();
                fs::write(world.workdir.join(".codex/hooks.json"), hooks.to_string()).unwrap();
            }
            world.configure("routing: {delivery: {confirmSeconds: 1}}");
            let item = arm(&world);
            world.poll_once().ok();
            await_state(&world, &item, "blocked");
            tell(&world, &item, "Yes.");
            let blocked = observed(&world, "agent-blocked").unwrap();
            assert!(blocked["detail"].as_str().unwrap().contains("dialog"), "{blocked}");
            assert_eq!(model.conversation(), "");
            assert!(!brought.exists());
        }
    });
}

/// The mock model is a gateway that doesn't pass auto mode's check on.
#[test]
fn claude_code_in_auto_mode_is_blocked_at_dialogs_that_no_hook_tells_of() {
    in_sandbox(|| {
        let world = World::with("harnesses: [{name: claude, args: [--permission-mode, auto]}]");
        let model = MockModel::serve(&world);
        let servers = json!({"mcpServers": {"notes": {"command": "true"}}});
        fs::write(world.workdir.join(".mcp.json"), servers.to_string()).unwrap();
        let item = started(&world);
        let is_blocked_by = |words: &str| {
            let agent = session(&world, &item)["agent"].take();
            agent["state"] == "blocked" && agent["detail"].as_str().unwrap().contains(words)
        };
        let await_dialog = |words: &str| {
            wait_for(words, || is_blocked_by(words));
            tell(&world, &item, "Yes, go ahead.");
        };
        tell_until_heard(&world, &model, &item, "[mock:run python3 -c 'print(1)']");
        await_dialog("Auto mode can't check");
        // Claude Code ignores a key that comes just after a dialog has opened.
        let mut pressed: Option<Instant> = None;
        wait_for("the dialog to take Enter", || {
            let screen = world.tmux(&["capture-pane", "-p", "-t", &pane(&item)]).stdout;
            let is_open = screen.contains("enter to stay in auto mode");
            if is_open && pressed.is_none_or(|at| at.elapsed().as_secs() >= 5) {
                world.tmux(&["send-keys", "-t", &pane(&item), "Enter"]).ok();
                pressed = Some(Instant::now());
            }
            !is_open && pressed.is_some()
        });
        await_dialog("Do you want to proceed?");
        assert!(!model.conversation().contains("Yes, go ahead."));
        world.tmux(&["send-keys", "-t", &pane(&item), "Escape"]).ok();
        model.hears(&world, "Yes, go ahead.");

        await_state(&world, &item, "idle");
        world.tmux(&["send-keys", "-t", &pane(&item), "!"]).ok();
        wait_for("shell mode", || {
            let screen = world.tmux(&["capture-pane", "-p", "-t", &pane(&item)]).stdout;
            screen.lines().any(|line| line.starts_with('!'))
        });
        tell(&world, &item, "Not for a shell.");
        // A draft counts as a block only once a delivery has met it.
        world.poll_until("the draft to be named", || is_blocked_by("not submitted"));
        assert!(!model.conversation().contains("Not for a shell."));
    });
}

#[test]
fn codex_resumes_without_offering_an_update() {
    in_sandbox(|| {
        let world = World::with("routing: {defaultHarness: codex}");
        let model = MockModel::serve(&world);
        let settings = world.home.join(".codex/config.toml");
        let checking =
            fs::read_to_string(&settings).unwrap().replace("startup = false", "startup = true");
        fs::write(settings, checking).unwrap();
        let newer = json!({"latest_version": "99.0.0", "last_checked_at": "2099-01-01T00:00:00Z"});
        fs::write(world.home.join(".codex/version.json"), newer.to_string()).unwrap();
        let item = started(&world);
        world.cli(&["sessions", "restart", "--all"]).ok().says("restarted");
        tell(&world, &item, "Still the same version.");
        model.hears(&world, "Still the same version.");
        wait_for("its title", || pane_value(&world, &pane(&item), "#{pane_title}") == "Ready");
    });
}
