//! `channels …` and `doctor slack`, and the check of the local Slack itself.

use serde_json::json;

use super::*;

#[test]
fn the_local_slack_and_our_posts_pass_slacks_own_client() {
    let (w, slack) = socket_world("");
    let item = w.github.labelled_issue("octo/app", "alice");
    w.cli(&["sessions", "start", "--work-item", &item.to_string()]).ok();
    ask(&w, &item, "Which port?", &["--default", "8080"]);
    slack.wait_post("Which port?");
    w.cli(&["channels", "manifest", "--format", "json", "--write"]).ok();
    let mut check = w.command(pip_bin("python"));
    check.arg("-B").arg(tool("slack/conformance.py"));
    let checked = run(check.args([&slack.url, "slack-app-manifest.json"]));
    checked.ok().says("agrees with slack_sdk");
}

#[test]
fn the_manifest_asks_for_socket_mode_under_the_given_name() {
    let w = World::new();
    let yaml = w.cli(&["channels", "manifest", "--name", "Loop B"]).ok().stdout;
    let manifest: Value = serde_yaml::from_str(&yaml).unwrap();
    assert_eq!(manifest["settings"]["socket_mode_enabled"], true);
    assert_eq!(manifest["features"]["slash_commands"][0]["command"], "/loop-b");

    let link = w.cli(&["channels", "manifest", "--name", "Loop B", "--link"]).ok().stdout;
    let link = url::Url::parse(link.trim()).unwrap();
    let (_, carried) = link.query_pairs().find(|(name, _)| name == "manifest_json").unwrap();
    assert_eq!(serde_json::from_str::<Value>(&carried).unwrap(), manifest);
    w.cli(&["channels", "manifest", "--name", "!"]).exits(2);
}

#[test]
fn the_doctor_names_each_fault_with_its_fix() {
    let (w, slack) = socket_world("");
    w.cli(&["doctor", "slack"])
        .ok()
        .says("app:\n  [ok] the bot token is @the-loop in Example")
        .says("channels:\n  [ok] the app is in #loop")
        .says("[?]  no listener is running")
        .says("[ok] 3/3 heartbeats");

    let mut listener = Process::spawn(w.command("the-loop").args(["channels", "listen"]));
    w.wait_event("channel.connected", |_| true);
    w.cli(&["channels", "listen"]).exits(1).says("already running");
    w.cli(&["doctor", "slack", "--beats", "2"]).ok().says("[ok] 2/2 heartbeats");
    assert_eq!(slack.sockets().openings.len(), 2, "it used the listener's socket");
    listener.terminate().ok();

    set(&w, "channel: random");
    w.configure("routing: {authorizedUsers: [alice]}");
    slack.control("set", json!({ "scopes": ["chat:write", "channels:read"] }));
    w.cli(&["doctor", "slack", "--no-heartbeat"])
        .exits(1)
        .says("[!]  the scope reactions:write is missing")
        .says("[!]  the app is not in #random")
        .says("[!]  nobody is heard");
    w.set_env_file("THE_LOOP_SLACK_BOT_TOKEN", "xoxb-revoked");
    let status = w.cli(&["channels", "status", "--probe"]).ok();
    assert!(!status.stdout.contains("xoxb"));
    status
        .says("[x] work-item.reply")
        .says("[ ] control.command")
        .says("slack: invalid_auth; put a valid");

    set(&w, "read: {mode: 'off'}, publish: [work-item.replay]");
    w.cli(&["channels", "poll"]).exits(1);
    w.cli(&["channels", "listen"]).exits(1);
    w.cli(&["config", "check"]).says("`work-item.replay` is not a grant");
}
