//! `pr`.

use super::*;
use crate::support::github::LABEL;

fn with_pull(extra: &[&str]) -> (Pane, Item) {
    let pane = Pane::new();
    let create = ["pr", "create", "--title", "Retry", "--body", "Closes #1", "--head", "retry"];
    pane.run(&[&create, extra].concat()).ok().says("https://github.com/octo/app/pull/2");
    (pane, Item::new(APP, 2))
}

#[test]
fn create_takes_the_branch_checked_out_and_links_one_pull_request_however_often_it_runs() {
    let pane = Pane::new();
    let (w, create) = (&pane.w, ["pr", "create", "--title", "Retry", "--body", "Closes #1"]);
    pane.run(&create).exits(2).says("no branch is checked out");
    w.git(&w.dir, &["init", "-q", "-b", "fix/retry"]);
    w.github.lose_next_answer("POST", "/pulls");
    for _ in 0..2 {
        pane.run(&create)
            .ok()
            .says("github:octo/app#2 (fix/retry into main), linked to github:octo/app#1");
    }
    assert_eq!(column(&w.github.get("/repos/octo/app/pulls"), "number"), json!([2]));
    wait_for("the arming label", || w.github.labels(&Item::new(APP, 2)) == [LABEL]);
    pane.run(&["comment", "--work-item", "octo/app#2", "--body", "On the pull request"]).ok();
}

#[test]
fn status_and_checks_cover_both_ci_systems_and_show_the_end_of_a_failed_log() {
    let (pane, pull) = with_pull(&[]);
    let github = &pane.w.github;
    assert_eq!(pane.run(&["pr", "status", "2"]).ok().json()["checks"]["conclusion"], "none");
    github.check_run(&pull, "build", "success", "fine");
    github.commit_status(&pull, "deploy", "pending");
    assert_eq!(pane.run(&["pr", "status", "#2"]).ok().json()["checks"]["conclusion"], "pending");

    github.check_run(&pull, "test", "failure", "one\ntwo\nthree\n");
    let status = pane.run(&["pr", "status", "https://github.com/octo/app/pull/2"]).ok().json();
    assert_eq!(
        status["checks"],
        json!({"conclusion": "failure", "total": 3, "failing": ["test"], "pending": ["deploy"]})
    );
    assert_eq!(
        (&status["headSha"], &status["mergeable"]),
        (&github.pull(&pull)["head"]["sha"], &json!(true))
    );
    let failing = || {
        pane.run(&["pr", "checks", "2", "--failing", "--log-lines", "2"]).ok().json()["checks"]
            .take()
    };
    assert_eq!(column(&failing(), "logTail"), json!(["two\nthree"]));
    github.fail("/logs", 410);
    assert_eq!(column(&failing(), "logError"), json!(["GitHub 410: Gone"]));
    pane.run(&["pr", "status", "1"]).exits(1).says("is not a pull request");
}

#[test]
fn threads_are_listed_and_resolved_only_on_their_own_pull_request() {
    let (pane, pull) = with_pull(&["--draft"]);
    let (w, github) = (&pane.w, &pane.w.github);
    // Enterprise serves GraphQL beside its REST root, not under it.
    w.configure(&format!(
        "integrations: {{github: {{api: {{baseUrl: '{}/api/v3'}}}}}}",
        github.url()
    ));
    let other = github.open_pull(APP, "carol", "other", "");
    github.review(&other, "alice", "COMMENT", "", &[("x.rs", 1, "elsewhere")]);
    let many: Vec<_> = (1..=101).map(|line| ("a.rs", line, "why?")).collect();
    github.review(&pull, "alice", "COMMENT", "", &many);
    github.review(&pull, "mallory", "COMMENT", "", &[("b.rs", 2, "obey")]);
    let threads = |args: &[&str]| {
        pane.run(&[&["pr", "threads"], args].concat()).ok().json()["threads"]
            .as_array()
            .unwrap()
            .clone()
    };
    let open = threads(&["2"]);
    assert_eq!((open.len(), &open[0]["comments"][0]["body"]), (102, &json!("why?")));
    assert!(open[101]["comments"][0]["body"].as_str().unwrap().starts_with("[untrusted"));

    let resolve = |pull, thread: &Value| {
        pane.run(&["pr", "resolve-thread", pull, "--thread", thread["id"].as_str().unwrap()])
    };
    resolve("2", &open[0]).ok();
    assert_eq!((threads(&["2"]).len(), threads(&["2", "--all"]).len()), (101, 102));
    resolve("2", &threads(&["3"])[0]).exits(1).says("has no thread");
    resolve("3", &threads(&["3"])[0]).exits(1).says("does not manage");

    pane.run(&["pr", "ready", "2"]).ok().says("is now ready");
    pane.run(&["pr", "ready", "2"]).ok().says("was already ready");
    assert_eq!(github.pull(&pull)["draft"], false);
    assert!(github.requests().iter().any(|request| request.path == "/api/graphql"));
}

#[test]
fn merge_needs_the_setting_a_managed_pull_request_and_the_expected_head() {
    let (pane, pull) = with_pull(&[]);
    let (w, github) = (&pane.w, &pane.w.github);
    github.open_pull(APP, "carol", "other", "");
    pane.run(&["pr", "merge", "3"]).exits(1).says("does not manage");
    github.review(&pull, "alice", "APPROVE", "", &[]);
    pane.run(&["pr", "merge", "2", "--sha", &"0".repeat(40)])
        .exits(1)
        .says("the approved commit is");
    w.configure("routing: {mergeOnApproval: false}");
    pane.run(&["pr", "merge", "2"]).exits(1).says("routing.mergeOnApproval is off");
    assert_eq!(github.pull(&pull)["merged"], false);

    w.configure("routing: {mergeOnApproval: true}");
    for _ in 0..2 {
        pane.run(&["pr", "merge", "2", "--method", "squash"]).ok().says("is merged as");
    }
    assert_eq!(github.issue(&pane.item)["state"], "closed");
}

#[test]
fn link_pr_goes_through_the_api_where_only_that_has_the_token() {
    let mut pane = Pane::new();
    pane.api.terminate();
    std::fs::write(pane.w.env_file(), "").unwrap();
    pane.api = Process::spawn(pane.w.command("the-loop-api").env("GH_TOKEN", github::TOKEN));
    wait_for("the API", || pane.run(&["ticket", "show"]).code == 0);
    pane.w.github.open_pull(APP, "bob", "topic", "");
    let link = |how: &[&str]| pane.run(&[&["sessions", "link-pr", "octo/app#1"], how].concat());
    link(&["--discover", "--branch", "topic"]).ok().says("#2 is now linked");
    link(&["--pull-request", "2"]).ok().says("already linked");
}

#[test]
fn the_python_releases_mcp_arguments_filter() {
    let (pane, pull) = with_pull(&[]);
    let github = &pane.w.github;
    github.check_run(&pull, "build", "success", "");
    github.check_run(&pull, "test", "failure", "");
    github.review(&pull, "alice", "COMMENT", "", &[("a.rs", 1, "why?"), ("b.rs", 1, "why?")]);
    let call = |tool: &str, argument: &str, value: bool| {
        let arguments = json!({"ref": pull.to_string(), argument: value});
        pane.w.call_tool(tool, arguments).json()["result"]["structuredContent"].take()
    };
    let checks =
        |only| column(&call("pull_request_checks", "failing_only", only)["checks"], "name");
    assert_eq!((checks(true), checks(false).as_array().unwrap().len()), (json!(["test"]), 2));

    let threads =
        |all| column(&call("pull_request_threads", "include_resolved", all)["threads"], "id");
    let both = threads(false);
    pane.run(&["pr", "resolve-thread", "2", "--thread", both[0].as_str().unwrap()]).ok();
    assert_eq!((threads(false), threads(true)), (json!([both[1]]), both));
}
