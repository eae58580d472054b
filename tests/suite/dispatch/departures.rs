//! Issues that leave their repository, and repositories that change their name or their features.

use super::*;

const TWO_REPOSITORIES: &str = "repositories: [octo/app, octo/lib]";

fn await_end(w: &World, item: &Item, state: &str) {
    let is_its = |event: &Value| event["work_item"] == item.to_string();
    assert_eq!(w.wait_event("work_item.ended", is_its)["state"], state);
    wait_for("its agent to end", || !w.agent.lives(&item.to_string()));
    assert_eq!(session(w, item)["status"], "closed");
    assert_eq!(record(w, "portable", item)["ended"]["reason"], format!("issue-{state}"));
}

fn departures_end_agents(by: By) {
    let w = World::with(TWO_REPOSITORIES);
    w.github.add_repo("octo/lib");
    let w = run_with(w, by);
    let [deleted, moved, stays] = [(); 3].map(|()| started(&w));
    for item in [&deleted, &moved] {
        w.github.await_status(item, "is working on");
    }
    w.github.control("delete_issue", json!({"name": "octo/app", "number": deleted.number}));
    let transfer = json!({"name": "octo/app", "number": moved.number, "to": "octo/lib"});
    w.github.control("transfer_issue", transfer);

    await_end(&w, &deleted, "deleted");
    await_end(&w, &moved, "transferred");
    told(&w, &Item::new("octo/lib", 1), "octo/app#2 was transferred to octo/lib#1");
    assert!(w.cli(&["why", &deleted.to_string()]).stdout.contains("deleted"));
    say(&w, &stays, "still here");
}

fn run_with(w: World, by: By) -> World {
    if by == By::Webhook {
        w.configure(&format!("{RECEIVER}\npolling: {{enabled: false}}"));
        w.github.send_webhooks(&w.webhook_url(), WEBHOOK_SECRET);
    }
    w.start();
    w
}

#[test]
fn the_poller_ends_the_agent_of_a_deleted_or_transferred_issue() {
    departures_end_agents(By::Poller);
}

#[test]
fn the_receiver_ends_the_agent_of_a_deleted_or_transferred_issue() {
    departures_end_agents(By::Webhook);
}

#[test]
fn an_issue_off_the_first_page_is_asked_for_rarely_and_one_404_ends_nothing() {
    let w = World::new();
    let [kept, hidden] = [(); 2].map(|()| w.github.labelled_issue("octo/app", "alice"));
    for item in [&kept, &hidden] {
        tell(&w, item, "the-loop start");
    }
    w.github.control("repo", json!({"name": "octo/app", "rename": "acme/product"}));
    w.github.set_clock(60);
    for _ in 0..50 {
        w.github.open_issue("acme/product", "carol", "Noise", "", &[]);
    }
    w.github.control("fault", json!({"method": "GET", "path": "/issues/2", "status": 404}));
    w.poll_once().ok();
    assert_eq!(session(&w, &hidden)["status"], "active");

    w.github.take_requests();
    settle(&w);
    await_end(&w, &hidden, "transferred");
    assert_eq!(session(&w, &kept)["status"], "active");
    assert!(!w.github.requests().iter().any(|request| request.path.ends_with("/issues/1")));
}

#[test]
fn the_receiver_alone_follows_a_renamed_repository() {
    let w = World::new();
    w.github.add_repo("octo/other");
    w.github.labelled_issue("octo/app", "alice");
    // Before any delivery, so only GitHub can say which repository this is.
    w.github.control("repo", json!({"name": "octo/app", "rename": "acme/product"}));
    let w = run_with(w, By::Webhook);
    w.github.comment(&Item::new("acme/product", 1), "alice", "the-loop start");
    w.agent.wait_for_prompt("octo/app#1");

    w.github.control("repo", json!({"name": "octo/app", "rename": "acme/again"}));
    let other = w.github.labelled_issue("octo/other", "alice");
    w.github.comment(&other, "alice", "the-loop start");
    say(&w, &Item::new("acme/again", 1), "under a third name");
    w.wait_event("routing.dropped", |event| event["reason"] == "undeclared-repository");
    assert_eq!(w.agent.starts().len(), 1);
    let renamed = observed(&w, "repository-renamed").unwrap();
    assert!(renamed["detail"].as_str().unwrap().contains("acme/again"), "{renamed}");
}

#[test]
fn a_repository_without_pull_requests_is_polled_for_its_issues() {
    let w = World::listening(TWO_REPOSITORIES);
    let switch_off =
        |name| w.github.control("repo", json!({"name": name, "has_pull_requests": false}));
    switch_off("octo/lib");
    let issues = ["octo/app", "octo/lib"].map(|repo| w.github.labelled_issue(repo, "alice"));
    w.poll_once().ok();
    switch_off("octo/app");
    issues.iter().for_each(|issue| drop(w.github.comment(issue, "alice", "hello")));
    assert_eq!(w.poll_news().iter().filter(|line| line.ends_with("hello")).count(), 2);
    assert_eq!(observed(&w, "repository-failing"), None);

    w.github.take_requests();
    w.poll_once().ok();
    assert!(!w.github.requests().iter().any(|request| request.path.contains("/pulls")));
}
