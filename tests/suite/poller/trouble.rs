//! Repositories that fail, move or have no issues, and GitHub's rate limits.

use super::*;

fn with_repos(names: &[&str]) -> World {
    let w = World::listening(&format!("repositories: {names:?}"));
    names.iter().for_each(|name| w.github.add_repo(name));
    w
}

#[test]
fn a_failing_repository_stops_no_other_and_catches_up_later() {
    let w = with_repos(&["octo/flaky", APP]);
    let items = ["octo/flaky", APP].map(|repo| w.github.open_issue(repo, "alice", "Work", "", &[]));
    w.poll_once().ok();
    w.configure("repositories: [octo/flaky, octo/app, octo/typo]");
    w.github.fail("/octo/flaky", 502);
    items.iter().for_each(|item| drop(w.github.comment(item, "alice", "hello")));
    assert_eq!(w.poll_news(), ["octo/app#1 comment alice: hello"]);
    w.cli(&["status"])
        .says("octo/flaky — listing failed, retried next cycle: issues of octo/flaky: GitHub 502: Bad Gateway")
        .says("octo/typo — listing failed, permanent");
    assert_eq!(observed(&w, "repository-failing").unwrap()["subject"], "octo/flaky");

    w.github.heal();
    assert_eq!(w.poll_news(), ["octo/flaky#1 comment alice: hello"]);
    assert_eq!(w.events("poll.scope_recovered")[0]["scope"], "octo/flaky");

    w.github.outage();
    w.poll_once().exits(1).says("no repository answered");
    w.cli(&["status"]).says("no repository was polled");
}

#[test]
fn a_page_that_fails_is_read_again() {
    let w = with_repos(&[APP]);
    let issue = w.github.open_issue(APP, "alice", "Work", "", &[]);
    w.poll_once().ok();
    (0..60).for_each(|n| drop(w.github.comment(&issue, "alice", &format!("remark {n}"))));
    w.github.control("fault", json!({"path": "&page=2", "status": 500, "times": 1}));
    assert_eq!(w.poll_news(), NOTHING);
    assert_eq!(w.poll_news().len(), 60);
}

#[test]
fn disabled_issues_are_skipped_while_pull_requests_are_still_polled() {
    let w = with_repos(&["octo/mirror", APP]);
    let pulls = ["octo/mirror", APP].map(|repo| w.github.open_pull(repo, "alice", "fix", ""));
    w.github.control("repo", json!({"name": "octo/mirror", "has_issues": false}));
    w.poll_once().ok();
    // Disabled later, and on a GitHub whose list answers 410 for it.
    w.github.control("repo", json!({"name": APP, "has_issues": false}));
    w.github.fail("/octo/app/issues?", 410);
    pulls.iter().for_each(|pull| drop(w.github.comment(pull, "alice", "hello")));
    assert_eq!(w.poll_news().len(), 2);
    let cycle = last_cycle(&w);
    assert_eq!((&cycle["scopesPolled"], &cycle["scopesFailed"]), (&json!(2), &json!([])));
    assert_eq!(cycle["scopesSkipped"].as_array().unwrap().len(), 2);
    w.cli(&["status"]).says("octo/mirror — issues are disabled on this repository; its issues are skipped and re-probed every 60 cycles, its pull requests are still polled");
}

#[test]
fn a_410_alone_does_not_mean_that_issues_are_disabled() {
    let w = with_repos(&[APP]);
    w.poll_once().ok();
    w.github.fail("/issues?", 410);
    w.poll_once();
    let cycle = last_cycle(&w);
    assert_eq!(
        (&cycle["scopesSkipped"], &cycle["scopesFailed"][0]["scope"]),
        (&json!([]), &json!(APP))
    );
}

#[test]
fn a_renamed_repository_is_followed_and_keeps_its_refs() {
    let w = with_repos(&[APP]);
    let issue = w.github.open_issue(APP, "alice", "Work", "", &[]);
    w.poll_once().ok();
    w.github.comment(&issue, "alice", "hello");
    w.github.control("repo", json!({"name": APP, "rename": "acme/product"}));
    assert_eq!(w.poll_news(), ["octo/app#1 comment alice: hello"]);
    assert!(
        observed(&w, "repository-renamed").unwrap()["detail"]
            .as_str()
            .unwrap()
            .contains("acme/product")
    );
    w.github.take_requests();
    w.poll_once().ok();
    assert_eq!(
        w.github.requests().iter().map(|request| request.status).collect::<Vec<_>>(),
        [304; 4]
    );
}

#[test]
fn both_rate_limits_silence_later_runs_until_they_end() {
    let limits = [
        ("throttle", json!({"seconds": 3600})),
        ("throttle", json!({"seconds": 3600, "retry_after": false})),
        ("quota", json!({"remaining": 0, "reset_in": 3600})),
    ];
    for (verb, arguments) in limits {
        let w = with_repos(&[APP]);
        w.poll_once().ok();
        w.github.take_requests();
        w.github.control(verb, arguments);
        w.poll_once().exits(1).says("rate limit");
        w.github.heal();
        w.poll_once().exits(1).says("requests resume at");
        assert_eq!(w.github.requests().len(), 1, "{verb}");
        assert_eq!(observed(&w, "github-throttled").unwrap()["subject"], "github.com");
    }
}

#[test]
fn polling_resumes_after_retry_after_and_loses_nothing() {
    let w = with_repos(&[APP]);
    let issue = w.github.open_issue(APP, "alice", "Work", "", &[]);
    let _poller = w.daemon("the-loop-poller");
    w.wait_event("poll.cycle", |_| true);
    w.github.control("throttle", json!({"seconds": 2}));
    w.github.comment(&issue, "alice", "during the pause");
    wait_for("the comment", || w.heard() == ["octo/app#1 comment alice: during the pause"]);
    assert!(w.github.requests().iter().filter(|request| request.status == 403).count() <= 1);
}

#[test]
fn a_bad_token_is_named_and_never_printed() {
    let w = with_repos(&[APP]);
    w.set_env_file("GH_TOKEN", "expired-made-up-token");
    let output = w.poll_once().exits(1).says("the token is wrong or has expired");
    let log = std::fs::read_to_string(w.event_log()).unwrap();
    assert!(!(output.stderr + &log).contains("expired-made-up-token"));
}
