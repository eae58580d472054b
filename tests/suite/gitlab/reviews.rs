//! What lets a merge request be merged, where GitLab's own word is not enough.

use super::*;

#[test]
fn an_approval_and_a_pipeline_count_only_for_their_own_commit() {
    let gitlab = GitLab::start();
    let w = polled_by_hand(&gitlab);
    gitlab.labelled_issue("Uploads give up too early.");
    hears(&w, "Uploads give up");
    gitlab.push_file("theirs", "plans", "one");
    gitlab.push_file("fix/retry", "notes", "one");
    // It has the issue's number, and is nothing to its agent.
    let namesake = gitlab.open_pull("mallory", "theirs", "Closes #1");
    gitlab.control("from_fork", json!({"iid": namesake, "fork": gitlab::FORK}));
    gitlab.comment(&pull(namesake), "alice", "about another matter");
    gitlab.edit(&pull(namesake), "alice", json!({"state_event": "close"}));
    let own = gitlab.open_pull(BOT, "fix/retry", "Implements #1");
    w.poll_until("the link", || !w.events("session.pr_linked").is_empty());
    let _api = w.start_api();
    let name = gitlab.pull_name(own);
    let merge = || w.cli(&["pr", "merge", &name, "--method", "squash"]);
    let checks = || w.cli(&["pr", "status", &name]).ok().json()["checks"].take();

    gitlab.job(own, "test", "failed", json!({"trigger": "docs"}));
    assert_eq!(checks()["failing"], json!(["docs/test"]));
    gitlab.job(own, "test", "success", json!({"trigger": "docs"}));
    gitlab.approve(own, "alice");
    hears(&w, "alice approved");
    gitlab.push_file("fix/retry", "notes", "two");
    merge().exits(1).says("it was pushed to after alice approved it");
    assert_eq!(checks()["conclusion"], "none", "`head_pipeline` is still the one before");

    gitlab.control("pipeline", json!({"iid": own, "error": "jobs:test has no script"}));
    assert!(hears(&w, "has no script").contains("A check failed"));

    gitlab.push_file("fix/retry", "notes", "three");
    gitlab.control("pipeline", json!({"iid": own, "of_merged_result": true}));
    gitlab.job(own, "may-fail", "failed", json!({"allow_failure": true}));
    gitlab.job(own, "deploy", "manual", json!({"allow_failure": true}));
    gitlab.job(own, "slow", "running", json!({}));
    w.poll_once().ok();
    gitlab.job(own, "unit", "failed", json!({"trigger": "backend"}));
    gitlab.job(own, "scanner", "failed", json!({"kind": "external"}));
    hears(&w, "backend/unit");
    hears(&w, "scanner");
    let failing = ["backend/unit", "scanner"];
    assert_eq!(
        checks(),
        json!({"conclusion": "failure", "total": 5, "failing": failing, "pending": ["slow"]})
    );
    gitlab.job(own, "slow", "success", json!({}));
    gitlab.job(own, "unit", "success", json!({"trigger": "backend"}));
    gitlab.job(own, "scanner", "success", json!({"kind": "external"}));

    gitlab.approve(own, "alice");
    gitlab.call("alice", "POST", &(pull(own) + "/unapprove"), json!({}));
    merge().exits(1).says("no approval is on record");
    gitlab.approve(own, "alice");
    gitlab.request_changes(own, "bob");
    merge().exits(1).says("bob has requested changes");
    gitlab.control("remove_reviewer", json!({"iid": own, "login": "alice", "reviewer": "bob"}));

    gitlab.control("configure_project", json!({"access_level": 30}));
    merge().exits(1).says("may not merge into that branch");
    gitlab.control("configure_project", json!({"access_level": 40}));
    w.cli(&["pr", "merge", &name, "--method", "rebase"]).exits(1).says("can't rebase");
    // GitLab then has to check for conflicts again.
    gitlab.push_file("main", "news", "A colleague's");
    merge().ok().says("is merged as");
    assert!(gitlab.get(&pull(own))["squash_commit_sha"].is_string());
    w.poll_until("the end", || !w.events("work_item.ended").is_empty());
    assert_eq!(w.events("work_item.ended")[0]["outcome"], "completed");
    assert_eq!(["about another matter", "may-fail"].map(|words| w.agent.count(words)), [0, 0]);
}
