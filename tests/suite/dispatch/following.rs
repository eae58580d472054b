//! A pull request is seen through: its conflicts, its checks and its end.

use super::*;

const CONFLICT: &str = "has a conflict with its base";

/// A started item with a real branch that has one new file, and its linked pull request.
fn proposed(w: &World, branch: &str, file: &str) -> (Item, Item) {
    let item = started(w);
    w.push_file(branch, file, branch);
    let pull = w.github.open_pull("octo/app", "alice", branch, &format!("Closes #{}", item.number));
    w.github.await_status(&item, &format!("Pull request octo/app#{}: open", pull.number));
    (item, pull)
}

#[test]
fn a_conflict_is_told_once_for_each_base_commit_and_so_is_a_close() {
    for by in [By::Poller, By::Webhook] {
        let w = running(by, "");
        w.serve_remote("octo/app");
        let (item, pull) = proposed(&w, "feature", "notes");
        w.github.check_run(&pull, "test", "success", "");
        told(&w, &pull, "| Checks passed | `test` |");

        for (nth, text) in ["one", "two"].into_iter().enumerate() {
            let base = w.push_file("main", "notes", text);
            assert!(w.agent.wait_for_prompt(&base).text.contains(CONFLICT));
            w.github.await_status(&item, "conflicts with `main`");
            w.cli(&["restart"]).ok();
            // A new head that still conflicts is no news to the agent that pushed it.
            w.push_file("feature", "other", text);
            w.github.check_run(&pull, "test", "failure", "");
            w.agent.wait_for_prompt(&format!("attempt {} of", nth + 1));
            w.github.await_status(&item, "checks failed");
            assert_eq!(w.agent.count(CONFLICT), nth + 1);
        }
        w.cli(&["sessions", "list"])
            .ok()
            .says("Retry failed uploads")
            .says("conflicts with `main`");
        let state = "/pull/2: open, conflicts with `main`, checks failed (`test`)";
        wait_for(state, || w.cli(&["why", "1"]).stdout.contains(state));

        w.github.close(&pull, "alice");
        w.github.await_status(&item, "closed without a merge");
        w.agent.wait_for_prompt("was closed without being merged");
        say(&w, &item, "the last word");
        assert_eq!(
            (w.agent.count("without being merged"), times_told(&w, &pull, "Receipt")),
            (1, 1)
        );
    }
}

#[test]
fn one_poll_brings_a_finished_check_and_the_next_ones_cost_nothing() {
    let w = World::with("polling: {intervalSeconds: 300}");
    w.github.set_clock(-600);
    let item = w.github.labelled_issue("octo/app", "alice");
    tell(&w, &item, "the-loop start");
    let pull = w.github.open_pull("octo/app", "alice", "feature", "Closes #1");
    w.poll_once().ok();
    w.github.check_run(&pull, "test", "success", "");
    w.poll_until("the receipt", || times_told(&w, &pull, "Receipt") == 1);
    w.github.set_clock(0);
    wait_for("a poll that is not charged", || {
        w.github.take_requests();
        w.poll_once().ok();
        w.github.requests().iter().all(|request| !request.charged)
    });
    assert!(w.github.requests().iter().any(|request| request.path.contains("/check-runs")));

    w.github.check_run(&pull, "late", "failure", "");
    w.poll_once().ok();
    assert_eq!(w.events("ci.check_failed").len(), 1);
}

#[test]
fn two_pull_requests_that_will_conflict_are_named_until_one_is_gone() {
    let w = running(By::Webhook, "");
    w.serve_remote("octo/app");
    use_workspaces(&w);
    let [one, apart, other] = [("one", "notes"), ("apart", "else"), ("other", "notes")]
        .map(|(branch, file)| proposed(&w, branch, file));
    w.github.await_status(&one.0, "will conflict with octo/app#6 (`notes`)");
    w.github.await_status(&other.0, "will conflict with octo/app#2 (`notes`)");
    assert_eq!(reported(&w, &apart.0)["pullRequests"][0]["clashes"], json!([]));

    w.github.close(&one.1, "alice");
    wait_for("the clash to go", || {
        reported(&w, &other.0)["pullRequests"][0]["clashes"] == json!([])
    });
}

#[test]
fn a_rerun_is_one_of_the_checks_attempts() {
    let w = running(By::Webhook, "routing: {ci: {maxAttempts: 2}}");
    let item = started(&w);
    let pull = open_linked_pull(&w, &item);
    let rerun = || w.in_pane(&item, &["pr", "rerun", "2"]);
    rerun().exits(1).says("no check has failed");
    w.github.commit_status(&pull, "outside", "pending");
    for attempt in 1..=2 {
        w.github.check_run(&pull, "flaky", "failure", "");
        w.agent.wait_for_prompt(&format!("attempt {attempt} of 2"));
        w.in_pane(&item, &["pr", "rerun", "2", "--check", "other"])
            .exits(1)
            .says("named \"other\"");
        rerun().ok().says("running again").says("flaky");
        rerun().ok().says("already running");
    }
    w.github.check_run(&pull, "flaky", "failure", "");
    assert!(told(&w, &pull, "needs a person").contains("@alice"));
    rerun().exits(1).says("used up its 2 attempt(s)");
    let reruns = w.github.requests().into_iter().filter(|it| it.path.contains("rerun-failed-jobs"));
    assert_eq!(reruns.count(), 2);
    wait_for("it to need a person", || reported(&w, &item)["section"] == "needs-you");
}

#[test]
fn an_agent_that_leaves_its_pull_request_red_is_nudged_and_then_a_person_is_asked() {
    let w = running(By::Webhook, "");
    let item = started(&w);
    let pull = open_linked_pull(&w, &item);
    w.configure("routing: {limits: {nudgeAfterSeconds: 1}}");
    // Nobody is told of a check that was cancelled.
    w.github.check_run(&pull, "test", "cancelled", "");
    w.agent.wait_for_prompt("a check of octo/app#2 that has not passed");
    assert!(told(&w, &item, "even after a reminder").contains("@alice"));
    w.github.await_status(&item, "**Needs a person.**");

    w.github.check_run(&pull, "test", "success", "");
    w.github.await_status(&item, "**Ready for review.**");
    assert_eq!((observed(&w, "agent-stalled"), w.events("agent.nudged").len()), (None, 1));
}
