//! Every screen, empty, busy and degraded: it fits its window and causes no error.
//! The screenshots are for a person to look at.

use std::fs::File;
use std::io::Write;

use serde_json::json;

use super::*;

const LOOKS: [(&str, &str, u32); 3] =
    [("light", "light", 1360), ("dark", "dark", 1360), ("phone", "light", 390)];
const LISTS: [&str; 5] = ["overview", "work", "events", "standing", "fleet"];

fn photograph(page: &Browser, scene: &str, places: &[&str]) {
    for place in places {
        page.visit(place);
        let screen = place.split('/').next().unwrap();
        page.sees(&format!("main[data-key^={screen}] h1"), "");
        page.sees_no("main", "Loading…");
        let screen = if place.starts_with("standing/") { "session" } else { screen };
        for (look, scheme, width) in LOOKS {
            page.call("emulate_media", json!([]), json!({"color_scheme": scheme}));
            page.call("set_viewport_size", json!([{"width": width, "height": 820}]), json!({}));
            page.screenshot(&format!("{scene}-{screen}-{look}"));
            let needed = page.evaluate("document.documentElement.scrollWidth");
            assert_eq!(needed, width, "{scene} {place} ({look}) scrolls sideways");
        }
    }
}

fn start_work(world: &World) {
    let working = [
        ("Retry failed uploads with backoff", "[agent:hold work]".to_owned()),
        (
            "Move the session cache out of process",
            asking("Redis or SQLite for the cache? Redis needs one more service in production."),
        ),
        ("Stream large exports instead of buffering them", "[agent:hold work]".to_owned()),
        ("Fix the flaky timezone test", "Thanks.".to_owned()),
    ];
    for (index, (title, comment)) in working.iter().enumerate() {
        let item = begin(world, title, if index < 2 { "the-loop start" } else { "the-loop do" });
        if index < 2 {
            world.wait_event("graph.parked", |event| event["work_item"] == item.to_string());
            world.github.comment(&item, "alice", "the-loop execute");
        }
        world.wait_event("session.spawned", |event| event["work_item"] == item.to_string());
        world.github.comment(&item, "alice", comment);
    }
    begin(world, "Add rate limits to the public API", "the-loop start");
    let triage = json!({"name": "triage", "harness": "codex", "prompt": "Watch the queue."});
    world.post("/api/v1/standing-sessions/create", triage).ok();
}

/// The kinds of line that the real CLI writes and the scripted agent doesn't.
fn add_tool_calls(world: &World) {
    let transcript = world.get("/api/v1/sessions/transcript?ref=octo/app#1").ok().json();
    let mut file = File::options().append(true).open(transcript["path"].as_str().unwrap()).unwrap();
    for (role, block) in [
        (
            "assistant",
            json!({"type": "text", "text": "The uploader gives up after one try. I'll run its tests first."}),
        ),
        (
            "assistant",
            json!({"type": "tool_use", "name": "Bash", "input": {"command": "cargo test upload"}}),
        ),
        (
            "user",
            json!({"type": "tool_result", "content": "test result: ok. 12 passed\nfinished in 0.4s"}),
        ),
    ] {
        writeln!(file, "{}", json!({"type": role, "message": {"role": role, "content": [block]}}))
            .unwrap();
    }
}

#[test]
fn every_screen_fits_when_empty_busy_and_degraded() {
    in_sandbox(|| {
        let world = world_with_checkouts("routing: {graph: {enabled: true}}");
        let page = served_page(&world);
        photograph(&page, "empty", &LISTS);

        start_work(&world);
        page.visit("overview");
        page.sees("h1", "2 things need you");
        page.sees(".need", "Redis or SQLite");
        page.sees(".hero", "2 agents working");
        add_tool_calls(&world);
        photograph(&page, "busy", &LISTS);
        photograph(&page, "busy", &["standing/triage", "item/github:octo%2Fapp%231"]);
        page.sees(".tool", "cargo test upload");
        page.visit("standing/triage");
        page.sees(".turn.prompt", "Watch the queue.");

        let absent = format!("{{name: ci, url: 'http://127.0.0.1:{}'}}", free_port());
        world.configure(&format!(
            "instance: {{name: hq, role: manager, manager: {{instances: [{absent}]}}}}"
        ));
        world.configure("webhooks: {ghWebhook: {enabled: true, secretEnv: UNSET_SECRET}}");
        world.tmux(&["kill-session", "-t", "=loop-github-octo-app-4"]).ok();
        world.github.fail("/repos/octo/app", 502);
        page.visit("overview");
        page.sees(".problem", "Webhook receiver is down");
        page.sees(".problem", "ci is unreachable");
        page.sees(".problem", "Repository failing");
        photograph(
            &page,
            "degraded",
            &["overview", "events", "fleet", "item/github:octo%2Fapp%234"],
        );
        let mut complaints = page.complaints();
        // While the tracker is down, its labelled issues can't be listed.
        complaints.retain(|complaint| !complaint.contains("503"));
        assert_eq!(complaints, NONE);

        page.visit("overview");
        page.sees("h2", "Latest");
        page.sees_no("main", "Loading…");
        world.cli(&["stop"]).ok();
        page.sees("[role=alert]", "not answering");
        photograph(&page, "lost", &["overview"]);
    });
}
