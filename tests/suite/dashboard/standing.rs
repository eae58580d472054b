//! Standing sessions and the fleet, also while a part is down.

use std::fs;

use serde_json::json;

use super::*;
use crate::support::services::systemctl;

const TOKEN: &str = "made-up-token-of-the-member";

#[test]
fn a_standing_session_is_created_held_up_and_dies() {
    in_sandbox(|| {
        let world = World::new();
        fs::create_dir(world.home.join("work")).unwrap();
        let page = served_page(&world);
        page.click(".places a", "Standing");
        for (name, value) in [("name", "triage"), ("cwd", "~/work"), ("harness", "codex")] {
            page.fill(&format!("input[name={name}]"), value);
        }
        page.click(".tick", "with the-loop");
        page.click("button", "Create");
        page.click("a.item", "triage");
        page.sees(".facts", "Auto-startoff");
        page.sees(".facts", world.home.join("work").to_str().unwrap());

        send(&page, "Look at the queue. [agent:dialog]");
        page.sees(".heading .pill", "blocked");
        send(&page, "Are you stuck?");
        page.sees(".toast.ask", "Held");
        page.sees("[aria-label='Not delivered yet']", "Are you stuck?");
        page.act("button", "Stop");
        page.sees(".toast.ask", "Dropped 1 undelivered message");
        let question = page.call("asked", json!([]), json!({}));
        services::assert_says(&question, "drops 1 undelivered message");
        page.sees_no(".need", "Are you stuck?");
        page.sees(".empty", "Not running");

        page.act("button", "Start");
        page.sees(".heading .pill", "idle");
        page.click("textarea", "");
        page.types("1");
        world.cli(&["standing", "say", "triage", "--text", "[agent:exit]"]).ok();
        page.sees(".heading .pill", "dead");
        page.types("2");
        page.holds("textarea:focus", "12");

        world.install("codex", "#!/bin/sh\necho 'unknown flag --fast'\nexit 1\n");
        page.act("button", "Start");
        page.sees(".toast.bad", "unknown flag --fast");
        page.sees(".heading:has(.pill.bad)", "unknown flag --fast");
        page.sees(".turn.prompt", "Look at the queue.");
        assert_eq!(world.agent.count("Are you stuck?"), 0);
        page.act("button", "Delete");
        page.sees(".empty", "No standing session");
        assert_eq!(complaints_after_a_removal(&page), NONE);
    });
}

#[test]
fn a_fleet_is_run_from_its_manager_and_each_screen_says_what_is_down() {
    in_sandbox(|| {
        let world = World::with("instance: {name: hq, role: manager}");
        let member = World::with("{instance: {name: ci}, service: {tokenEnv: API_TOKEN}}");
        member.set_env_file("API_TOKEN", TOKEN);
        world.set_env_file("CI_TOKEN", TOKEN);
        let mut api = member.start_api();
        // Through a proxy, the member takes no call without its token.
        let (_nginx, url) = access::behind_nginx(&member);
        begin(&member, "Work elsewhere", "the-loop start");
        member.post("/api/v1/standing-sessions/create", json!({"name": "triage"})).ok();
        let page = served_page(&world);

        page.click(".places a", "Fleet");
        for (name, value) in [("name", "Not A Name"), ("url", &url), ("tokenEnv", "CI_TOKEN")] {
            page.fill(&format!("input[name={name}]"), value);
        }
        page.click("form button", "Register");
        page.sees(".toast.bad", "Not A Name");
        page.holds("input[name=name]", "Not A Name");
        page.complaints();
        page.fill("input[name=name]", "ci");
        page.click("form button", "Register");
        page.sees(".heading", "2 of 2 instances live");
        page.click(".places a", "Work");
        page.click("a.item", "on ci");
        page.sees(".heading .pill", "idle");
        send(&page, "Said through the manager.");
        page.sees(".turn.prompt", "Said through the manager.");
        page.click(".places a", "Events");
        page.sees(".event:has-text('session.spawned') b", "ci");
        assert_eq!(page.complaints(), NONE);

        page.click(".places a", "Standing");
        page.fill("input[name=name]", "triage");
        page.click("button", "Create");
        page.sees(".toast.bad", "exists already on ci");
        page.holds("input[name=name]", "triage");

        api.kill();
        systemctl(&world, &["stop", "the-loop-hq-poller.service"]).ok();
        for screen in ["work", "standing", "events", "fleet"] {
            page.visit(screen);
            page.sees(
                &format!(".page:has([data-key^={screen}]) .outage"),
                "Poller is down · ci is",
            );
        }
        page.visit("work");
        page.sees(".empty", "No work that can be seen from here");
    });
}
