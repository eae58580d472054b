//! Items that wait for other tickets.

use super::*;
use crate::support::github::LABEL;

fn issue(w: &World, body: &str) -> Item {
    w.github.open_issue("octo/app", "alice", "Use the new schema", body, &[LABEL])
}

/// Starts an issue with this text, and waits until it is told that it waits.
fn blocked(w: &World, body: &str) -> Item {
    let item = issue(w, body);
    w.github.comment(&item, "alice", "the-loop start");
    w.github.await_status(&item, "This waits for");
    item
}

fn first_prompt(w: &World, item: &Item) -> agent::TakenPrompt {
    wait_for("the first prompt", || w.agent.prompts_for(&item.to_string()).into_iter().next())
}

/// Adds GitHub's own dependency, and returns the path that removes it.
fn depend(w: &World, item: &Item, on: &Item) -> String {
    let path = format!("/repos/{}/issues/{}/dependencies/blocked_by", item.repo, item.number);
    let id = w.github.issue(on)["id"].clone();
    w.github.call("alice", "POST", &path, json!({"issue_id": id}));
    format!("{path}/{id}")
}

/// Pushes a commit that adds this file.
fn push(w: &World, branch: &str, file: &str) {
    let clone = tempfile::tempdir_in(&w.dir).unwrap();
    let dir = clone.path();
    w.git(dir, &["clone", "-q", w.remote("octo/app").to_str().unwrap(), "."]);
    std::fs::write(dir.join(file), file).unwrap();
    w.git(dir, &["add", "."]);
    w.git(dir, &["commit", "-qm", file]);
    w.git(dir, &["push", "-q", "origin", &format!("HEAD:refs/heads/{branch}")]);
}

#[test]
fn an_item_waits_for_its_blockers_without_a_place_and_starts_from_their_work() {
    for by in [By::Poller, By::Webhook] {
        let w = running(by, "routing: {maxSessions: 1}");
        use_workspaces(&w);
        let [one, two] =
            ["One", "Two"].map(|it| w.github.open_issue("octo/app", "bob", it, "", &[]));
        let item = blocked(&w, "Blocked by #1 and octo/app#2, #99\n`Depends on #4`");
        told(&w, &item, "names octo/app#99 as a blocker");
        started(&w);
        assert!(w.cli(&["sessions", "list"]).ok().stdout.contains("octo/app#1, octo/app#2"));

        w.github.close(&one, "bob");
        wait_for("one blocker", || session(&w, &item)["blockedBy"] == json!([two.to_string()]));
        let why = w.cli(&["why", &item.to_string()]).ok().stdout;
        assert!(why.contains("its blockers: octo/app#2"), "{why}");
        assert!(w.agent.starts_for(&item.to_string()).is_empty());

        push(&w, "main", "schema.sql");
        w.github.close(&two, "bob");
        assert!(first_prompt(&w, &item).cwd.join("schema.sql").exists());
        w.github.await_status(&item, "is working on");
        assert_eq!(times_told(&w, &item, "as a blocker"), 1);
    }
}

#[test]
fn githubs_own_dependencies_hold_an_item_until_they_are_removed() {
    for by in [By::Poller, By::Webhook] {
        let w = running(by, "{}");
        let (blocker, item) = (issue(&w, ""), issue(&w, ""));
        let dependency = depend(&w, &item, &blocker);
        w.github.comment(&item, "alice", "the-loop start");
        w.github.await_status(&item, "This waits for octo/app#1");
        await_rows(&w, "new", 0);
        assert!(w.agent.starts().is_empty());
        w.github.call("alice", "DELETE", &dependency, json!({}));
        first_prompt(&w, &item);
    }
}

#[test]
fn a_host_without_dependencies_still_reads_the_text() {
    let w = running(By::Webhook, "{}");
    w.github.fail("dependencies", 404);
    let blocker = issue(&w, "");
    let item = blocked(&w, "Depends on #1");
    w.github.close(&blocker, "alice");
    first_prompt(&w, &item);
    assert!(w.events("dispatch.failed").is_empty());
}

#[test]
fn an_item_builds_on_its_blockers_pull_request_once_that_is_green() {
    for by in [By::Poller, By::Webhook] {
        let w = running(by, "polling: {ci: {intervalSeconds: 1}}");
        use_workspaces(&w);
        let blocker = started(&w);
        let item = blocked(&w, "Blocked by #1");
        push(&w, "feature", "schema.sql");
        let pull = open_linked_pull(&w, &blocker);
        w.github.check_run(&pull, "test", "failure", "boom");
        wait_for("the failure", || !w.events("ci.check_failed").is_empty());
        await_rows(&w, "new", 0);
        assert_eq!(session(&w, &item)["blockedBy"], json!([blocker.to_string()]));

        w.github.push(&pull);
        w.github.check_run(&pull, "test", "success", "");
        let prompt = first_prompt(&w, &item);
        assert!(prompt.text.contains("origin's branch `feature`"), "{prompt:?}");
        assert!(prompt.cwd.join("schema.sql").exists());
        assert_eq!(w.git(&prompt.cwd, &["branch", "--show-current"]), "");
        w.github.await_status(&item, "This builds on octo/app#3");
    }
}

/// With no daemon running: a started item, its pull request from `feature`, and one that it blocks.
fn blocker_with_pull(w: &World, draft: bool) -> (Item, Item, Item) {
    w.configure("polling: {ci: {intervalSeconds: 1}}");
    w.poll_once().ok();
    let (blocker, item) = (issue(w, ""), issue(w, "Blocked by #1"));
    tell(w, &blocker, "the-loop start");
    tell(w, &item, "the-loop start");
    let pull = json!({"title": "Schema", "body": "Closes #1", "head": "feature", "base": "main", "draft": draft});
    w.github.call("alice", "POST", "/repos/octo/app/pulls", pull);
    settle(w);
    (blocker, Item::new("octo/app", 3), item)
}

fn poll_until_started(w: &World, item: &Item) -> agent::TakenPrompt {
    w.poll_until("the start", || w.agent.prompts_for(&item.to_string()).into_iter().next())
}

#[test]
fn a_green_draft_holds_an_item_until_it_is_ready() {
    let w = World::with("{}");
    let (blocker, pull, item) = blocker_with_pull(&w, true);
    w.github.check_run(&pull, "test", "success", "");
    wait_for("the check", || {
        settle(&w);
        w.events("dispatch.dropped").iter().any(|it| it["gh_event"] == "check_run")
    });
    assert_eq!(session(&w, &item)["blockedBy"], json!([blocker.to_string()]));
    w.start();
    w.cli(&["pr", "ready", &pull.to_string(), "--work-item", &blocker.to_string()]).ok();
    assert!(first_prompt(&w, &item).text.contains("origin's branch `feature`"));
}

#[test]
fn a_pull_request_without_checks_is_built_on_at_the_second_look() {
    let w = World::with("{}");
    let (blocker, _, item) = blocker_with_pull(&w, false);
    assert_eq!(session(&w, &item)["blockedBy"], json!([blocker.to_string()]));

    // Two minutes pass.
    let db = rusqlite::Connection::open(w.root.join("local/inbox.db")).unwrap();
    assert_eq!(db.execute("UPDATE items SET second_look = 1 WHERE second_look", []).unwrap(), 1);
    let mut sessions = record(&w, "local", &blocker);
    sessions["sessions"]["github:octo/app#3"]["createdAt"] = json!("2020-01-01T00:00:00Z");
    std::fs::write(record_path(&w, "local", &blocker), sessions.to_string()).unwrap();
    assert!(poll_until_started(&w, &item).text.contains("origin's branch `feature`"));
}

#[test]
fn a_confined_item_starts_on_top_of_its_blockers_branch_and_not_on_it() {
    let w = crate::confinement::confined_world();
    push(&w, "feature", "schema.sql");
    let (_, pull, item) = blocker_with_pull(&w, false);
    w.github.check_run(&pull, "test", "success", "");
    poll_until_started(&w, &item);
    let seen = crate::confinement::inside(&w, &item, "git status -sb; cat schema.sql").ok().stdout;
    assert_eq!(seen, "## HEAD (no branch)\nschema.sql");
}

#[test]
fn a_cycle_is_named_on_each_ticket_and_an_edit_breaks_it() {
    let w = running(By::Webhook, "{}");
    let (one, two) = (issue(&w, "Blocked by #2"), issue(&w, "Blocked by #1"));
    for item in [&one, &two] {
        w.github.comment(item, "alice", "the-loop start");
    }
    told(&w, &one, "cycle: octo/app#1 waits for octo/app#2 waits for octo/app#1");
    told(&w, &two, "cycle: octo/app#2 waits for octo/app#1 waits for octo/app#2");

    w.github.edit(&one, "alice", json!({"body": "It can go first."}));
    first_prompt(&w, &one);
    wait_for("the cycle to end", || session(&w, &two)["cycle"].is_null());
    assert_eq!(session(&w, &two)["blockedBy"], json!([one.to_string()]));
}

#[test]
fn under_cron_a_wait_costs_no_quota_and_a_close_in_an_undeclared_repository_ends_it() {
    let w = World::with("{}");
    w.github.add_repo("other/lib");
    w.poll_once().ok();
    let blocker = w.github.open_issue("other/lib", "bob", "Release", "", &[]);
    let item = issue(&w, "Depends on https://github.com/other/lib/issues/1");
    tell(&w, &item, "the-loop start");
    w.github.await_status(&item, "This waits for other/lib#1");
    wait_for("a poll that asks for the blocker, and is free", || {
        w.github.take_requests();
        w.poll_once().ok();
        let asked = w.github.take_requests();
        asked.iter().any(|it| it.path.contains("other/lib")) && asked.iter().all(|it| !it.charged)
    });
    w.github.close(&blocker, "bob");
    w.poll_until("the start", || !w.agent.starts().is_empty());
}

#[test]
fn on_the_graph_the_checkout_waits_too_and_a_kill_at_any_step_loses_nothing() {
    for point in ["decided", "stepped", "published"] {
        let w = World::with(GRAPH);
        w.configure("polling: {sources: [{provider: github, labels: ['the-loop: auto-execute']}]}");
        use_workspaces(&w);
        w.poll_once().ok();
        let blocker = w.github.open_issue("octo/app", "bob", "Schema", "", &[]);
        let item = issue(&w, "Blocked by #1");
        tell(&w, &item, "the-loop start");
        tell(&w, &item, "Mind the index.");
        assert!(w.events("workspace.prepared").is_empty());

        push(&w, "main", "schema.sql");
        w.github.close(&blocker, "bob");
        let mut poll = w.command("the-loop-poller");
        let killed = run(poll.arg("--once").env("THE_LOOP_CRASH_AT", point));
        assert_eq!(killed.code, KILLED, "{point}");
        settle(&w);
        assert_eq!(times_told(&w, &item, "Phases:"), 1, "{point}");
        w.github.comment(&item, "alice", "the-loop execute");
        w.poll_once().ok();
        let prompt = first_prompt(&w, &item);
        assert!(prompt.cwd.join("schema.sql").exists() && prompt.text.contains("Mind the index."));
    }
}
