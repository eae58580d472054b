//! With the graph off too, a merge needs people's approval and green checks.

use super::*;

struct Candidate {
    w: World,
    item: Item,
    pull: Item,
}

impl Candidate {
    fn new() -> Self {
        let w = running(By::Webhook, "");
        let item = started(&w);
        let pull = open_linked_pull(&w, &item);
        Self { w, item, pull }
    }

    fn approved() -> Self {
        let candidate = Self::new();
        candidate.review("alice", "APPROVE");
        candidate
    }

    fn review(&self, login: &str, verdict: &str) -> u64 {
        self.w.github.review(&self.pull, login, verdict, "", &[])
    }

    fn merge(&self, flags: &[&str]) -> Output {
        self.w.cli(&[&["pr", "merge", &self.pull.to_string()], flags].concat())
    }

    #[track_caller]
    fn is_refused(&self, why: &str) {
        self.merge(&[]).exits(1).says(why);
        assert_eq!(self.w.github.pull(&self.pull)["merged"], false);
    }
}

#[test]
fn a_merge_needs_an_authorized_approval_of_the_head_and_no_request_for_changes() {
    let it = Candidate::new();
    let (w, pull) = (&it.w, &it.pull);
    it.is_refused("no approval is on record");
    it.review("mallory", "APPROVE");
    w.github.comment(pull, "mallory", "approved");
    w.cli(&["comment", "--work-item", &pull.to_string(), "--body", "approved"]).ok();
    say(w, pull, "it is not approved yet");
    it.is_refused("no approval is on record");

    it.review("alice", "APPROVE");
    w.github.push(pull);
    it.is_refused("pushed to after alice approved");
    w.github.control("push", json!({"name": "octo/app", "number": pull.number, "rebase": true}));
    it.is_refused("pushed to after alice approved");
    w.github.set_clock(2);
    say(w, pull, "changes requested: name it better");
    it.is_refused("alice has requested changes");
    w.github.set_clock(4);
    say(w, pull, "Approved, thanks!");
    let review = it.review("carol", "REQUEST_CHANGES");
    it.review("carol", "COMMENT");
    it.is_refused("carol has requested changes");

    let dismissals = format!("/repos/octo/app/pulls/{}/reviews/{review}/dismissals", pull.number);
    w.github.call("alice", "PUT", &dismissals, json!({"message": "done"}));
    it.merge(&[]).ok().says("is merged as");
    // The token's account closed the issue, and is not authorized.
    assert_eq!(w.wait_event("work_item.ended", |_| true)["outcome"], "completed");
    assert!(session(w, &it.item).is_null());
    assert!(w.events("cleanup.deferred").is_empty());
}

#[test]
fn a_merge_needs_every_check_to_have_passed() {
    let it = Candidate::approved();
    let (github, pull) = (&it.w.github, &it.pull);
    for conclusion in ["failure", "cancelled", "stale", "timed_out", "action_required"] {
        github.job(pull, "CI", "test", conclusion);
        it.is_refused("have not passed: test");
        let status = it.w.cli(&["pr", "status", &pull.to_string()]).ok().json();
        assert_eq!(status["checks"]["conclusion"], "failure", "{conclusion}");
    }
    // A second run of the workflow stands for the first.
    github.job(pull, "CI#2", "test", "success");
    github.job(pull, "CI#2", "docs", "skipped");
    github.commit_status(pull, "slow", "pending");
    it.is_refused("have not finished: slow");
    github.commit_status(pull, "slow", "success");
    // A job that waits for another has no check run yet.
    github.workflow_run(pull, "CI#2", "in_progress", None);
    it.is_refused("have not finished: CI");
    github.workflow_run(pull, "CI#2", "completed", Some("success"));
    it.merge(&[]).ok().says("is merged as");
}

#[test]
fn a_merge_takes_the_method_that_the_repository_allows() {
    let it = Candidate::approved();
    it.w.github.control("repo", json!({"name": "octo/app", "merge_methods": ["squash"]}));
    it.merge(&["--method", "rebase"]).exits(1).says("Rebase merges are not allowed");
    it.merge(&[]).ok().says("is merged as");
}

#[test]
fn a_merge_joins_the_repositorys_queue_once() {
    let it = Candidate::approved();
    it.w.github.control("repo", json!({"name": "octo/app", "merge_queue": []}));
    for _ in 0..2 {
        it.merge(&[]).ok().says("is in the merge queue, and not merged yet");
    }
    assert_eq!(it.w.github.pull(&it.pull)["merged"], false);

    it.w.github.merge(&it.pull, "github-merge-queue[bot]");
    assert_eq!(it.w.wait_event("work_item.ended", |_| true)["outcome"], "completed");
    it.merge(&[]).ok().says("is merged as");
}
