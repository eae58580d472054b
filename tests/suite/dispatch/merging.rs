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

    /// With no daemon but the API, so that GitHub is heard only when the test polls.
    fn polled() -> (Self, Process) {
        let w = World::with("service: {hostIngresses: false}");
        let item = w.github.labelled_issue("octo/app", "alice");
        tell(&w, &item, "the-loop start");
        let pull = w.github.open_pull("octo/app", "alice", "feature", "Closes #1");
        settle(&w);
        let api = w.start_api();
        (Self { w, item, pull }, api)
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
    assert!(it.w.events("pr.dequeued").is_empty());
    it.merge(&[]).ok().says("is merged as");
}

#[test]
fn a_comment_approves_no_later_push_whenever_it_is_heard() {
    let (it, _api) = Candidate::polled();
    let (w, pull) = (&it.w, &it.pull);
    tell(w, pull, "approved");
    w.github.push(pull);
    it.is_refused("pushed to after alice approved");

    w.github.set_clock(2);
    w.github.comment(pull, "alice", "approved");
    w.github.set_clock(4);
    w.github.push(pull);
    settle(w);
    it.is_refused("pushed to after alice approved");

    w.github.set_clock(6);
    tell(w, pull, "approved");
    w.github.fail("/activity", 403);
    it.is_refused("does not tell when its head was pushed");
    w.github.heal();
    it.merge(&[]).ok().says("is merged as");
}

#[test]
fn a_request_for_changes_stands_however_it_came_and_an_edit_approves_nothing() {
    let (it, _api) = Candidate::polled();
    let (w, pull) = (&it.w, &it.pull);
    let edited = |words| {
        let comment = w.github.comment(pull, "alice", "a draft");
        let node_id = format!("IC_{}", comment.id);
        w.github.control("amend", json!({"node_id": node_id, "editor": "alice", "body": words}));
        settle(w);
        comment
    };
    edited("approved");
    it.is_refused("no approval is on record");
    it.review("alice", "APPROVE");
    w.github.delete_comment(&edited("changes requested"), "mallory");
    it.is_refused("alice has requested changes");

    w.github.set_clock(2);
    it.review("alice", "APPROVE");
    tell(w, &it.item, "the-loop stop");
    tell(w, pull, "changes requested: name it better");
    tell(w, &it.item, "the-loop start");
    it.is_refused("alice has requested changes");

    w.github.set_clock(4);
    it.review("alice", "APPROVE");
    w.github.comment(pull, "alice", "changes requested: no poll has seen this");
    it.is_refused("alice has requested changes");
    w.github.set_clock(6);
    it.review("alice", "APPROVE");
    w.github.comment(pull, "mallory", "changes requested");
    it.merge(&[]).ok().says("is merged as");
}

#[test]
fn a_comment_whose_webhook_was_lost_counts_on_a_pull_request_that_is_the_item() {
    let w = running(By::Webhook, "");
    let pull = w.github.open_pull("octo/app", "alice", "feature", "");
    w.github.add_label(&pull, "alice", github::LABEL);
    start(&w, &pull);
    let it = Candidate { w, item: pull.clone(), pull };
    let lose = |words| {
        it.w.github.set_webhook_mode("drop");
        it.w.github.comment(&it.pull, "alice", words);
        it.w.github.set_webhook_mode("send");
        say(&it.w, &it.pull, &format!("after {words}"));
    };
    lose("changes requested");
    it.is_refused("alice has requested changes");
    it.w.github.set_clock(2);
    lose("approved");
    it.merge(&[]).ok().says("is merged as");
}

#[test]
fn a_token_that_may_not_read_check_runs_merges_only_past_green_jobs() {
    let it = Candidate::approved();
    it.w.github.fail("/check-runs", 403);
    it.w.github.job(&it.pull, "CI", "test", "failure");
    it.is_refused("have not passed: test");
    it.w.github.job(&it.pull, "CI", "test", "success");
    it.merge(&[]).ok().says("is merged as");
}

#[test]
fn long_after_a_merge_of_ours_only_our_own_close_erases_the_session() {
    for (closer, is_erased) in [("mallory", false), (github::BOT, true)] {
        let it = Candidate::approved();
        it.w.github.edit(&it.pull, "alice", json!({"body": "A first part."}));
        it.merge(&[]).ok().says("is merged as");
        it.w.wait_event("session.pr_closed", |_| true);
        it.w.github.set_clock(600);
        it.w.github.close(&it.item, closer);
        it.w.wait_event("session.autoclosed", |_| true);
        assert_eq!(session(&it.w, &it.item).is_null(), is_erased, "{closer}");
    }
}

#[test]
fn the_agent_hears_once_of_a_removal_from_the_merge_queue_and_a_person_of_too_many() {
    for by in [By::Webhook, By::Poller, By::Both] {
        let w = running(by, "routing: {ci: {maxAttempts: 1}}");
        let item = started(&w);
        let it = Candidate { pull: open_linked_pull(&w, &item), w, item };
        it.review("alice", "APPROVE");
        it.w.github.control("repo", json!({"name": "octo/app", "merge_queue": []}));
        let throw_out = || {
            it.merge(&[]).ok().says("is in the merge queue");
            it.w.github.control("dequeue", json!({"name": "octo/app", "number": it.pull.number}));
        };
        throw_out();
        it.w.agent.wait_for_prompt("octo/app#2 was taken out of the merge queue (`failed_checks`)");
        if by == By::Both {
            it.w.wait_event("dispatch.dropped", |event| event["action"] == "dequeued");
        }
        assert_eq!(times_told(&it.w, &it.pull, "merge queue"), 0);
        it.w.github.set_clock(2);
        throw_out();
        told(&it.w, &it.pull, "is not merged. It needs a person");
        assert_eq!(it.w.agent.count("merge queue"), 1);
    }
}
