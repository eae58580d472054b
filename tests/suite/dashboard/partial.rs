//! What the page says when something is missing, skipped or switched off.

use serde_json::json;

use super::*;

#[test]
fn a_missing_base_skipped_checks_a_pause_and_a_failing_repository_are_told() {
    in_sandbox(|| {
        let world = world_with_checkouts("polling: {ci: {intervalSeconds: 1}}");
        world.github.add_repo("octo/lib");
        world.configure("repositories: [octo/app, octo/lib]");
        let item = begin(&world, "Tidy the logs", "the-loop start");
        let page = served_page(&world);
        show(&page, &item, "idle");
        propose_for_a_release(&world, &page, &item);
        pause_with_a_draft(&world, &page, &item);

        world.github.open_issue("octo/app", "alice", "Dark mode", "", &[LABEL]);
        world.github.fail("/repos/octo/lib", 404);
        page.visit("overview");
        page.sees("[aria-label='Labelled, not started']", "Dark mode");
        page.sees("main .note", "Labelled issues of octo/lib cannot be listed");
        assert_eq!(page.complaints(), NONE);
    });
}

fn propose_for_a_release(world: &World, page: &Browser, item: &Item) {
    let fields = json!({"title": "Tidy", "body": "Closes #1", "head": "tidy", "base": "release"});
    let pull = world.github.call("alice", "POST", "/repos/octo/app/pulls", fields);
    let pull = Item::new("octo/app", pull["number"].as_u64().unwrap());
    world.github.check_run(&pull, "deploy", "skipped", "");
    page.sees(".pull", "1 check skipped");

    let base =
        || world.get("/api/v1/work-items/diff?ref=octo/app#1").ok().json()["diff"]["base"].take();
    assert_eq!(base(), "origin/main");
    let checkout = world.agent.starts_for(&item.to_string()).remove(0).cwd;
    world.git(&checkout, &["update-ref", "refs/remotes/origin/release", "HEAD"]);
    assert_eq!(base(), "origin/release");
}

fn pause_with_a_draft(world: &World, page: &Browser, item: &Item) {
    page.fill("textarea", "Keep the dates.");
    world.github.comment(item, "alice", "the-loop pause");
    page.sees("form button:disabled", "Send");
    page.sees("[aria-label=Conversation] .note", "Comments on its ticket are held");
    page.click("textarea", "");
    page.press("Control+Enter");
    page.holds("textarea", "Keep the dates.");
    world.github.comment(item, "alice", "the-loop resume");
    page.click("form button:enabled", "Send");
    world.agent.wait_for_prompt("Keep the dates.");
    page.holds("textarea", "");
}
