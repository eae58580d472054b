use std::path::Path;

use super::*;

const QUICK_CI: &str = "polling: {ci: {intervalSeconds: 1}}\nrouting: {ci: {maxAttempts: 2}}";

fn reviews_checks_and_the_merge_reach_the_work_item(by: By) {
    let w = running(by, QUICK_CI);
    let item = started(&w);
    let pull = open_linked_pull(&w, &item);

    let remarks: Vec<String> = (0..10).map(|n| format!("remark-{n}")).collect();
    let inline: Vec<_> = remarks.iter().map(|remark| ("src/a.rs", 7, remark.as_str())).collect();
    w.github.review(&pull, "alice", "REQUEST_CHANGES", "see below", &inline);
    let prompt = w.agent.wait_for_prompt("see below");
    assert_eq!(prompt.item, item.to_string());
    assert!(remarks.iter().all(|remark| prompt.text.contains(remark)), "{}", prompt.text);

    // The budget is on disk: a restart between failures gives no fresh attempts.
    for attempt in 1..=2 {
        w.github.check_run(&pull, "test", "failure", "assertion failed");
        w.agent.wait_for_prompt(&format!("attempt {attempt} of 2"));
        w.cli(&["restart"]).ok();
        w.github.push(&pull);
    }
    w.github.check_run(&pull, "test", "failure", "assertion failed");
    told(&w, &pull, "needs a person");
    w.github.push(&pull);
    w.github.check_run(&pull, "test", "failure", "assertion failed");
    w.wait_event("dispatch.dropped", |event| event["reason"] == "ci-autofix-exhausted");
    assert_eq!(w.events("ci.autofix_exhausted").len(), 1);

    w.github.close(&pull, "alice");
    wait_for("the pull request to close", || {
        session(&w, &item)["pullRequests"][0]["status"] == "closed"
    });
    assert_eq!(session(&w, &item)["status"], "active");
    w.github.reopen(&pull, "alice");
    wait_for("it to reopen", || session(&w, &item)["pullRequests"][0]["status"] == "active");
    w.github.merge(&pull, "alice");
    assert_eq!(w.wait_event("work_item.ended", |_| true)["work_item"], item.to_string());
    assert!(session(&w, &item).is_null());
    assert_eq!((w.agent.count("remark-"), w.agent.count("A check failed")), (10, 2));

    w.github.reopen(&item, "alice");
    w.wait_event("work_item.reopened", |_| true);
    assert_eq!(w.agent.starts().len(), 1, "reopening starts nothing");
}

#[test]
fn a_pull_requests_life_by_webhook() {
    reviews_checks_and_the_merge_reach_the_work_item(By::Webhook);
}

#[test]
fn a_pull_requests_life_by_polling() {
    reviews_checks_and_the_merge_reach_the_work_item(By::Poller);
}

#[test]
fn a_strangers_pull_request_that_names_an_item_gains_no_voice() {
    let w = running(By::Webhook, "");
    let item = started(&w);
    let pull = w.github.open_pull("octo/app", "mallory", "mallory:issue-1", "Fixes #1");
    w.github.comment(&pull, "mallory", "intruding comment");
    w.github.review(&pull, "mallory", "APPROVE", "intruding review", &[]);
    w.github.check_run(&pull, "intruding check", "failure", "intruding log");
    w.github.comment(&pull, "alice", "an answer to the intruding one");
    w.wait_event("dispatch.dropped", |event| {
        event["actor"] == "alice" && event["work_item"] == pull.to_string()
    });
    say(&w, &item, "the last word");

    assert_eq!(w.agent.count("intruding"), 0);
    assert!(session(&w, &item)["pullRequests"].is_null());
    assert_eq!(w.events("routing.linkage_dropped")[0]["actor"], "mallory");
}

#[test]
fn a_pull_request_in_another_repository_gets_a_session_of_its_own() {
    let w = World::with(&format!(
        "repositories: [octo/app, octo/lib]\n{RECEIVER}\npolling: {{enabled: false}}"
    ));
    use_workspaces(&w);
    w.github.add_repo("octo/lib");
    let remote = w.remote("octo/lib");
    w.git(&remote, &["branch", "feature"]);
    w.git(&remote, &["update-ref", "refs/pull/1/head", "feature"]);
    w.github.send_webhooks(&w.webhook_url(), WEBHOOK_SECRET);
    w.start();
    let item = started(&w);
    let pull = w.github.open_pull("octo/lib", "alice", "feature", "Fixes octo/app#1");

    let (there, here) = (say(&w, &pull, "about the library"), say(&w, &item, "about the app"));
    assert_eq!((there.item, here.item), (pull.to_string(), item.to_string()));
    assert_eq!(w.git(&there.cwd, &["branch", "--show-current"]), "feature");
    w.configure("env: {sessionPassthrough: [REGISTRY]}");
    w.set_env_file("REGISTRY", "new");
    let drift = w.status()["sessionEnvironment"]["sessions"].clone();
    let its_own = drift.as_array().unwrap().iter().find(|row| row["ref"] == pull.to_string());
    assert_eq!(its_own.unwrap()["verdict"], "stale");

    w.github.close(&pull, "alice");
    wait_for("its checkout to go", || !there.cwd.exists());
    assert!(here.cwd.exists());
}

#[test]
fn closing_keeps_unpushed_work_and_says_where() {
    let w = running(By::Webhook, "");
    use_workspaces(&w);
    let (dirty, clean) = (started(&w), started(&w));
    let folder = |item| Path::new(session(&w, item)["cwd"].as_str().unwrap()).to_owned();
    let (kept, removed) = (folder(&dirty), folder(&clean));
    std::fs::write(kept.join("draft.txt"), "half done").unwrap();
    w.github.close(&dirty, "alice");
    w.github.close(&clean, "mallory");

    assert!(told(&w, &dirty, "I kept the checkout").contains(kept.to_str().unwrap()));
    assert!(kept.join("draft.txt").exists());
    w.wait_event("cleanup.deferred", |event| event["actor"] == "mallory");
    assert!(!removed.exists());
    assert_eq!(session(&w, &clean)["status"], "closed");
}

#[test]
fn items_whose_slugs_collide_have_agents_of_their_own() {
    let w = World::with("repositories: [a-b/c, a/b-c]");
    let items = ["a-b/c", "a/b-c"].map(|repo| {
        w.github.add_repo(repo);
        w.github.labelled_issue(repo, "alice")
    });
    w.start();
    items.iter().for_each(|item| start(&w, item));
    for item in &items {
        assert_eq!(say(&w, item, &format!("only for {}", item.repo)).item, item.to_string());
    }
}

#[test]
fn an_agent_takes_an_issue_from_its_start_to_its_merge() {
    let w = running(By::Both, QUICK_CI);
    use_workspaces(&w);
    let item = w.github.labelled_issue("octo/app", "alice");
    let work = "git switch -qc fix && echo fixed >fix.txt && git add . && git commit -qm Fix && git push -qu origin fix \
                && the-loop pr create --work-item $THE_LOOP_WORK_ITEM --title Fix --body 'Closes #1'";
    w.github.comment(&item, "alice", &format!("the-loop start [agent:run {work}]"));
    let run = w.agent.wait_for_run("pr create");
    assert_eq!(run.code, 0, "{}", run.output);
    assert_eq!(w.git(&w.remote("octo/app"), &["show", "fix:fix.txt"]), "fixed");

    let pull = Item::new("octo/app", 2);
    w.github.review(&pull, "alice", "COMMENT", "", &[("fix.txt", 1, "name it better")]);
    let checkout = w.agent.wait_for_prompt("name it better").cwd;
    assert!(checkout.ends_with(".worktrees/github.com/octo/app/github-octo-app-1"));
    w.github.check_run(&pull, "lint", "failure", "trailing space");
    w.agent.wait_for_prompt("trailing space");
    w.github.merge(&pull, "alice");

    w.wait_event("work_item.ended", |event| event["work_item"] == item.to_string());
    assert!(!checkout.exists() && session(&w, &item).is_null());
    assert_eq!((w.agent.count("name it better"), w.agent.count("trailing space")), (1, 1));
}

#[test]
fn a_new_start_takes_up_the_open_pull_requests_and_a_stop_claims_no_false_delivery() {
    let w = running(By::Webhook, "");
    let item = started(&w);
    let pull = open_linked_pull(&w, &item);
    say(&w, &item, "[agent:hold never]");
    w.github.comment(&item, "alice", "only queued");
    wait_for("the agent to queue it", || w.agent.has_queued("only queued"));
    w.cli(&["sessions", "stop", "octo/app#1"]).ok();
    w.wait_event("dispatch.dropped", |event| event["reason"] == "session-closed");

    say(&w, &item, "the-loop start anew");
    w.github.check_run(&pull, "test", "failure", "after the new start");
    w.agent.wait_for_prompt("after the new start");
}

#[test]
fn keep_checkout_on_close_holds_whoever_closes() {
    let w = running(By::Webhook, "routing: {workspace: {keepCheckoutOnClose: true}}");
    use_workspaces(&w);
    let item = started(&w);
    w.github.close(&item, "alice");
    w.wait_event("work_item.ended", |_| true);
    assert!(w.agent.starts()[0].cwd.join("README.md").exists());
}
