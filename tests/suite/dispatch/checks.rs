//! Only the newest run of a check on the current head counts, whenever its news comes.

use super::*;

const TWO_TRIES: &str = "polling: {ci: {intervalSeconds: 1}}\n\
    routing: {ci: {maxAttempts: 2}, delivery: {retrySeconds: 1}}";

fn with_pull(by: By) -> (World, Item, Item) {
    let w = running(by, TWO_TRIES);
    let item = started(&w);
    let pull = open_linked_pull(&w, &item);
    (w, item, pull)
}

#[test]
fn the_failure_of_a_replaced_commit_or_of_an_earlier_try_wakes_nobody() {
    let (w, item, pull) = with_pull(By::Webhook);
    w.github.set_webhook_mode("hold");
    w.github.check_run(&pull, "test", "failure", "on the old commit");
    w.github.push(&pull);
    w.github.check_run(&pull, "lint", "failure", "a flake");
    w.github.check_run(&pull, "lint", "success", "");
    w.github.set_webhook_mode("send");
    w.github.deliver(w.github.deliveries().iter().filter(|it| it.state == "held"));
    let superseded =
        || w.events("dispatch.dropped").iter().filter(|it| it["reason"] == "superseded").count();
    wait_for("both to be dropped", || superseded() == 2);

    w.github.check_run(&pull, "test", "failure", "on the head");
    assert!(w.agent.wait_for_prompt("on the head").text.contains("attempt 1 of 2"));
    say(&w, &item, "the last word");
    assert_eq!(w.agent.count("A check failed"), 1);
}

/// Passes the job `test` of that workflow, and waits until that is decided.
fn pass(w: &World, pull: &Item, workflow: &str) {
    let passes = || {
        w.events("dispatch.dropped").iter().filter(|it| it["reason"] == "ci-not-actionable").count()
    };
    let before = passes();
    w.github.job(pull, workflow, "test", "success");
    wait_for("the pass to be decided", || passes() > before);
}

#[test]
fn a_pass_under_the_same_name_gives_no_fresh_attempts_even_if_it_comes_first() {
    let (w, _, pull) = with_pull(By::Webhook);
    w.github.job(&pull, "Linux", "test", "failure");
    w.agent.wait_for_prompt("attempt 1 of 2");
    pass(&w, &pull, "Windows");
    w.github.push(&pull);
    pass(&w, &pull, "Windows");
    w.github.job(&pull, "Linux", "test", "failure");
    w.agent.wait_for_prompt("attempt 2 of 2");
    // This commit is replaced before the failing workflow comes to its job.
    w.github.push(&pull);
    w.github.workflow_run(&pull, "Linux", "in_progress", None);
    pass(&w, &pull, "Windows");
    w.github.push(&pull);
    w.github.job(&pull, "Linux", "test", "failure");
    told(&w, &pull, "still fails after 2 attempt(s)");

    w.github.push(&pull);
    pass(&w, &pull, "Windows");
    pass(&w, &pull, "Linux");
    w.github.push(&pull);
    w.github.job(&pull, "Linux", "test", "failure");
    wait_for("fresh attempts", || w.agent.count("attempt 1 of 2") == 2);
}

#[test]
fn a_failure_that_the_api_does_not_list_yet_is_asked_for_again() {
    let (w, _, pull) = with_pull(By::Webhook);
    w.github.control("settings", json!({"lists_checks": false}));
    w.github.check_run(&pull, "test", "failure", "a real failure");
    w.wait_event("dispatch.failed", |_| true);
    w.github.control("settings", json!({"lists_checks": true}));
    w.agent.wait_for_prompt("a real failure");
}

#[test]
fn without_autofix_a_workflow_that_never_ran_still_needs_a_person() {
    let w = running(By::Webhook, "routing: {ci: {autofix: false}}");
    let pull = open_linked_pull(&w, &started(&w));
    w.github.check_run(&pull, "test", "failure", "");
    w.github.workflow_run(&pull, "Deploy", "completed", Some("action_required"));
    assert!(told(&w, &pull, "`Deploy`").contains("needs a person"));
    assert!(w.events("ci.check_failed").is_empty());
}

fn what_never_ran_needs_a_person(by: By) {
    let (w, item, pull) = with_pull(by);
    w.github.workflow_run(&pull, "Deploy", "completed", Some("action_required"));
    assert!(told(&w, &pull, "`Deploy`").contains("needs a person"));
    w.github.workflow_run(&pull, "Build", "completed", Some("startup_failure"));
    told(&w, &pull, "`Build`");
    w.github.workflow_run(&pull, ".github/workflows/typo.yml", "completed", Some("failure"));
    assert!(told(&w, &pull, "typo.yml").contains("startup_failure"));
    say(&w, &item, "the last word");
    assert_eq!(w.agent.count("A check failed"), 0);
}

#[test]
fn a_workflow_that_never_ran_needs_a_person_by_webhook() {
    what_never_ran_needs_a_person(By::Webhook);
}

#[test]
fn a_workflow_that_never_ran_needs_a_person_by_polling() {
    what_never_ran_needs_a_person(By::Poller);
}

#[test]
fn a_token_that_may_read_only_workflow_runs_hears_of_a_failed_job() {
    let (w, _, pull) = with_pull(By::Poller);
    w.github.fail("/check-runs", 403);
    w.github.check_run(&pull, "unit tests", "failure", "the log\n##[error]exit 1\nclean-up");
    w.agent.wait_for_prompt("unit tests: failure");
    let checks = w.cli(&["pr", "checks", &pull.to_string()]).ok().json();
    assert_eq!(checks["checks"][0]["logTail"], "the log\n##[error]exit 1");
    assert!(observed(&w, "repository-failing").is_none());
}
