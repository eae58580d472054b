//! What a person does on the page.

use std::fs;

use serde_json::json;

use super::{NONE, asking, begin, world_with_graphs};
use crate::support::browser::Browser;
use crate::support::*;

const MARKUP: &str = "<img src=x onerror=alert(1)><script>alert(2)</script>";

#[test]
fn a_person_follows_and_steers_a_work_item() {
    in_sandbox(|| {
        let world = World::new();
        world.start();
        let page = Browser::open(&world);
        page.sees("h1", "Everything is working");
        page.sees(".link", "Live");
        assert_eq!(
            page.evaluate("document.querySelector('.words p').textContent"),
            "Nothing in progress"
        );

        let item = begin(&world, MARKUP, "the-loop start");
        page.click("a.item", MARKUP);
        page.sees("h1", MARKUP);
        page.sees(".turn.agent", "scripted reply");

        page.press("/");
        page.fill("textarea:focus", "A draft.");
        world.github.comment(&item, "alice", &format!("Again {MARKUP}"));
        page.sees(".turn.prompt", &format!("Again {MARKUP}"));
        page.press("Control+Enter");
        world.agent.wait_for_prompt("A draft.");
        page.sees(".turn.prompt", "A draft.");
        assert_eq!(page.evaluate("document.querySelector('textarea').value"), "");
        assert_eq!(page.evaluate("document.querySelectorAll('#app :is(img, script)').length"), 0);

        page.click("button", "Pause");
        page.sees(".heading .pill", "paused");
        world.github.comment(&item, "alice", &asking("Which database?"));
        page.sees(".need .pill", "held");
        page.click("button", "Resume");
        page.click(".places a", "Overview");
        page.sees("h1", "1 thing needs you");
        page.sees(".need", "Which database?");
        assert_eq!(page.evaluate("document.title"), "(1) 1 thing needs you · the-loop");
        page.fill(".need textarea", "SQLite, please.");
        page.click(".need button", "Send");
        world.agent.wait_for_prompt("SQLite, please.");
        page.sees("h1", "Everything is working");

        page.click("a.item", MARKUP);
        page.click("button", "Stop");
        page.sees(".heading .pill", "stopped");
        filter_lists(&page);
        assert_eq!(page.complaints(), NONE);

        let forged = "try { document.body.innerHTML = '<b>'; 'drawn' } catch { 'refused' }";
        assert_eq!(page.evaluate(forged), "refused");
    });
}

fn filter_lists(page: &Browser) {
    page.press("2");
    page.sees("h1", "Work");
    page.fill("input[type=search]", "no such title");
    page.sees(".empty", "Nothing matches");
    page.fill("input[type=search]", "app#1");
    page.sees("a.item", "stopped");

    page.click(".places a", "Events");
    page.sees(".event", "session.paused");
    page.fill("input[name=type]", "spawned");
    page.press("Enter");
    page.sees_no(".event", "session.paused");
    page.click(".event", "session.spawned");
    page.sees("details[open] pre", "\"harness\": \"claude\"");
}

#[test]
fn a_deleted_checkout_keeps_its_rail_and_causes_no_error() {
    in_sandbox(|| {
        let world = world_with_graphs();
        world.start();
        begin(&world, "Tidy the logs", "the-loop do");
        let page = Browser::open(&world);
        page.sees(".railbar", "Work · 1 of");
        page.click("a.item", "Tidy the logs");
        page.sees(".turn.agent", "scripted reply");
        let rail = || page.evaluate("document.querySelector('.rail').outerHTML");
        let before = rail();

        fs::remove_dir_all(&world.agent.starts()[0].cwd).unwrap();
        for place in ["item/github:octo%2Fapp%231", "overview", "work"].repeat(4) {
            let ticks = page.answered("/api/v1/health");
            page.visit(place);
            wait_for("a refresh", || page.answered("/api/v1/health") > ticks);
        }
        page.sees(".railbar", "Work · 1 of");
        page.click("a.item", "Tidy the logs");
        let ticks = page.answered("/api/v1/health");
        wait_for("unprompted refreshes", || page.answered("/api/v1/health") > ticks + 3);
        assert_eq!(rail(), before);

        // A long history is read only in part, which must not cost a live item its rail either.
        for number in 1..=520 {
            let record = json!({"ref": format!("github:octo/zoo#{number}"), "ended": {"reason": "issue-closed"}});
            let file = world.root.join(format!("portable/github-octo-zoo-{number}.json"));
            fs::write(file, record.to_string()).unwrap();
        }
        page.visit("work");
        page.sees(".heading", "20 more, none in progress");
        page.sees(".railbar", "Work · 1 of");
        assert_eq!(page.complaints(), NONE);
    });
}

#[test]
fn a_person_mends_a_stuck_delivery_and_a_dead_agent() {
    in_sandbox(|| {
        let world = world_with_graphs();
        world.configure("routing: {graph: {enabled: false}, delivery: {maxAttempts: 1}}");
        world.configure("routing: {workspace: {setup: 'test -e ~/mended'}}");
        let item = begin(&world, "Needs a set-up", "the-loop start wanted");
        world.start();
        let page = Browser::open(&world);
        page.click(".problem a", "octo/app#1");
        page.sees(".heading .pill", "stuck");
        world.github.comment(&item, "alice", "unwanted");
        page.click(".need:has-text('unwanted') button", "Drop");
        page.sees_no(".need", "unwanted");
        fs::write(world.home.join("mended"), "").unwrap();
        page.click(".need button", "Retry");
        page.sees(".turn.agent", "scripted reply");
        assert_eq!(world.agent.count("start wanted"), 1);
        assert_eq!(world.agent.count("unwanted"), 0);

        page.sees(".heading .pill", "idle");
        world.tmux(&["kill-session", "-t", "=loop-github-octo-app-1"]).ok();
        page.click("button", "Restart");
        page.sees(".heading .pill", "idle");
        assert!(world.agent.starts()[1].resumed);
        assert_eq!(page.complaints(), NONE);
    });
}

#[test]
fn a_person_runs_standing_sessions_and_a_fleet() {
    in_sandbox(|| {
        let world = World::with("instance: {name: hq, role: manager}");
        let member = World::with("instance: {name: ci}");
        world.start();
        member.start();
        begin(&member, "Work elsewhere", "the-loop start");
        let page = Browser::open(&world);

        page.click(".places a", "Standing");
        page.fill("input[name=name]", "triage");
        page.click("button", "Create and start");
        page.click("a.item", "triage");
        page.fill("textarea", "Look at the queue.");
        page.click("button", "Send");
        page.sees(".turn.prompt", "Look at the queue.");
        page.click("button", "Stop");
        page.sees(".empty", "Not running");
        page.click("button", "Delete");
        page.sees(".empty", "No standing session");

        page.click(".places a", "Fleet");
        page.fill("input[name=name]", "ci");
        page.fill("input[name=url]", &member.url(""));
        page.click("form button", "Register");
        page.sees(".heading", "2 of 2 instances live");
        page.click(".places a", "Overview");
        page.click("a.item", "on ci");
        page.fill("textarea", "Said through the manager.");
        page.click("button", "Send");
        page.sees(".turn.prompt", "Said through the manager.");
        assert_eq!(page.complaints(), NONE);

        page.click(".places a", "Fleet");
        page.fill("input[name=name]", "Not A Name");
        page.fill("input[name=url]", "http://127.0.0.1:1");
        page.click("form button", "Register");
        page.sees(".toast.failed", "Not A Name");
        assert_eq!(page.evaluate("document.querySelector('[name=name]').value"), "Not A Name");
    });
}

#[test]
fn the_page_says_when_it_has_lost_the_service_or_needs_a_token() {
    in_sandbox(|| {
        let world = World::with("service: {tokenEnv: API_TOKEN}");
        world.set_env_file("API_TOKEN", "made-up-api-token-of-some-length");
        let mut api = world.start_api();
        let page = Browser::open(&world);
        page.sees("h1", "Everything is working");

        api.kill();
        page.sees("[role=alert]", "The service is not answering");
        assert_eq!(page.evaluate("document.title"), "Disconnected · the-loop");
        let _api = world.start_api();
        page.sees(".link", "Live");
        page.sees_no("[role=alert]", "not answering");

        // Behind a proxy, the caller's uid proves nothing.
        page.call("set_extra_http_headers", json!([{"x-forwarded-for": "127.0.0.2"}]), json!({}));
        page.sees("h1", "needs its token");
        page.fill("input[name=token]", "made-up-api-token-of-some-length");
        page.press("Enter");
        page.sees("h1", "Everything is working");
    });
}
