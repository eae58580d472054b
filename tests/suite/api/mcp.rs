use serde_json::{Value, json};

use super::{column, start_item, without_poller};
use crate::support::*;

/// The Python release's, but for those of its `repo` routes.
const INHERITED: &str = "list_work_items get_work_item check_work_item graph_show graph_advance graph_complete list_sessions \
    session_transcript control_session register_session link_pull_request close_session post_comment get_ticket \
    create_ticket close_ticket create_pull_request pull_request_status pull_request_checks pull_request_threads \
    resolve_review_thread mark_pull_request_ready merge_pull_request list_standing_sessions get_standing_session \
    say_to_standing_session query_events daemon_status control_daemon get_instance list_instances list_attention";

const ADDED: &str = "get_health get_session list_inbox get_report get_usage reply_in_review_thread \
    rerun_failed_checks get_cluster";

#[test]
fn the_official_client_lists_and_calls_tools() {
    let world = without_poller("");
    let _api = world.start_api();
    let item = start_item(&world);
    let calls = json!([
        ["list_sessions", {}],
        ["post_comment", {"ref": item.to_string(), "body": "said over MCP"}],
        ["query_events", {"type": ["session.spawned"], "work_item": "octo/app#404"}],
        ["query_events", {"type": ["session.spawned"], "work_item": item.to_string()}],
        ["get_session", {"ref": "octo/app#404"}],
        ["get_session", {}],
    ]);
    let mut client = world.command(pip_bin("python"));
    let seen = run(client.arg(tool("mcp-client")).args([world.url("/mcp"), calls.to_string()]))
        .ok()
        .json();

    assert_eq!(seen["name"], "the-loop");
    let mut names = column(&seen["tools"], "name");
    let mut expected: Vec<_> =
        INHERITED.split_whitespace().chain(ADDED.split_whitespace()).collect();
    names.sort();
    expected.sort();
    assert_eq!(names, expected, "none forces, skips, edits the config, restarts, asks or replies");
    let register = seen["tools"]
        .as_array()
        .unwrap()
        .iter()
        .find(|tool| tool["name"] == "register_session")
        .unwrap();
    assert_eq!(
        register["inputSchema"]["required"],
        json!(["ref", "harness", "harness_session_id"])
    );
    assert_eq!(register["annotations"]["readOnlyHint"], false);

    let results = &seen["results"];
    let content = |index: usize| &results[index]["structuredContent"];
    assert_eq!(
        (column(&content(0)["result"], "ref"), &content(0)["total"]),
        (vec![item.to_string()], &json!(1))
    );
    assert!(world.github.bot_comments(&item).concat().contains("said over MCP"));
    assert_eq!([2, 3].map(|index| column(&content(index)["result"], "event").len()), [0, 1]);
    for (index, said) in [(4, "has no session"), (5, "ref is required")] {
        assert!(
            results[index]["isError"] == true && results[index].to_string().contains(said),
            "{}",
            results[index]
        );
    }
    assert_eq!(column(&world.events("mcp.call").into(), "tool"), ["post_comment"]);
}

#[test]
fn a_route_that_is_no_tool_cannot_be_called_and_mcp_can_be_switched_off() {
    let world = without_poller("");
    let _api = world.start_api();
    let patch = json!({"patch": {"polling": {"intervalSeconds": 77}}});
    let call = || world.call_tool("save_config", patch.clone());
    assert_eq!(call().json()["error"]["message"], "there is no tool save_config");
    assert!(world.events("config.updated").is_empty());
    world.configure("service: {mcp: {enabled: false}}");
    call().is(404);
}

#[test]
fn the_python_releases_arguments_work_and_an_ignored_one_is_named() {
    let world = without_poller("");
    let _api = world.start_api();
    let pull = world.github.open_pull("octo/app", "alice", "fix", "");
    world.github.review(&pull, "alice", "COMMENT", "", &[("a.rs", 1, "Why?")]);
    let call =
        |name: &str, arguments: Value| world.call_tool(name, arguments).json()["result"].take();
    let content = |name, arguments| call(name, arguments)["structuredContent"].take();
    // Each is checked as the field that it stands for.
    for (tool, argument, field) in [
        ("pull_request_checks", "failing_only", "failing"),
        ("pull_request_threads", "include_resolved", "all"),
    ] {
        let answer = content(tool, json!({"ref": "octo/app#1", argument: true, "work_item": ""}));
        assert!(answer.is_object() && answer["ignored"].is_null(), "{answer}");
        let refusal = call(tool, json!({"ref": "octo/app#1", argument: 3})).to_string();
        assert!(refusal.contains(&format!("{field} must be true or false")), "{refusal}");
    }
    let threads = content("pull_request_threads", json!({"ref": "octo/app#1", "resolved": true}));
    assert_eq!(threads["ignored"], json!(["resolved"]));
    let list = content("list_sessions", json!({"stats": "paused", "project": "", "status": ""}));
    assert_eq!(list["ignored"], json!(["stats"]));
    let refusal = call("get_session", json!({"item": "octo/app#1"}))["content"][0]["text"].take();
    assert_eq!(refusal, r#"ref is required; ignored arguments: ["item"]"#);

    assert_eq!(
        world.get("/api/v1/sessions?stats=paused").ok().headers["the-loop-ignored"],
        "stats"
    );
    let misspelt = world.post("/api/v1/sessions/control", json!({"ref": "", "werb": "stop"}));
    assert_eq!(misspelt.is(422).json()["ignored"], json!(["werb"]));
}
