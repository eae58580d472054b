//! Agents that the Python release left on the user's default tmux server.

use std::fs;

use serde_json::json;

use super::*;

const CONVERSATION: &str = "6c06f5af-114d-4d21-a992-47719522b6f1";

/// In the sandbox, whose default tmux server is not the developer's.
#[test]
fn an_agent_of_the_python_release_is_used_where_it_is_until_it_dies() {
    in_sandbox(|| {
        let world = World::new();
        let item = world.github.labelled_issue("octo/app", "alice");
        world.poll_once().ok();
        leave_session(&world, &item);

        tell(&world, &item, "Are you there?");
        poll_until_taken(&world, "Are you there?");
        await_state(&world, &item, "idle");
        assert_eq!(world.agent.starts().len(), 1);
        assert!(!world.tmux_socket().exists());
        let report = &world.status()["sessionEnvironment"]["sessions"][0];
        assert_eq!(report["stale"], json!(["GH_TOKEN"]), "it holds a token: {report}");

        tell(&world, &item, "[agent:exit]");
        await_state(&world, &item, "dead");
        tell(&world, &item, "Come back.");
        poll_until_taken(&world, "Come back.");
        let resumed = world.agent.starts().remove(1);
        assert!(resumed.resumed && resumed.conversation == CONVERSATION);
        assert_eq!(resumed.pid, pane_pid(&world, &pane(&item)));
        assert_eq!(world.agent.count("Are you there?"), 1);
    });
}

fn leave_session(world: &World, item: &Item) {
    let (name, folder) = (tmux_name(item), world.workdir.to_str().unwrap());
    let trusted = json!({ "projects": { folder: { "hasTrustDialogAccepted": true } } });
    fs::write(world.home.join(".claude.json"), trusted.to_string()).unwrap();
    let mut tmux = world.command("tmux");
    tmux.args(["new-session", "-d", "-s", &name, "-c", folder, "-e", "GH_TOKEN=old"]);
    run(tmux.args(["claude", "--session-id", CONVERSATION, "--", "Begin."])).ok();
    world.agent.wait_for_prompt("Begin.");

    let endpoint = json!({
        "harness": "claude",
        "harnessSessionId": CONVERSATION,
        "cwd": folder,
        "status": "active",
        "createdAt": "2026-01-05T08:52:28Z",
        "lastEventAt": null,
        "tmuxTarget": name,
        "recentDeliveries": [],
    });
    let record = json!({ "version": 2, "workItem": item.to_string(), "sessions": { item.to_string(): endpoint } });
    let path = world.root.join(format!("local/github-octo-app-{}.json", item.number));
    fs::write(path, record.to_string()).unwrap();
}
