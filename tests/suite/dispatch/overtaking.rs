//! A stop waits for nothing: not for GitHub, a clone or a setup.

use std::fs::{self, File};
use std::path::PathBuf;

use super::*;
use crate::support::slack::{ALICE, Slack};

const QUICK_RETRIES: &str = "routing: {delivery: {retrySeconds: 1}}";

fn stops_behind_a_review_that_fails(w: &World, stop: impl FnOnce(&Item)) {
    let item = started(w);
    let pull = open_linked_pull(w, &item);
    w.github.fail("/reviews/", 500);
    w.github.review(&pull, "alice", "COMMENT", "an unreadable review", &[]);
    w.wait_event("dispatch.failed", |_| true);
    // Within one second, a comment is taken to come before a review.
    w.github.set_clock(2);

    stop(&item);
    wait_for("the stop", || session(w, &item)["status"] == "closed");
    wait_for("the agent to end", || !w.agent.lives(&item.to_string()));
    wait_for("the inbox to empty", || inbox(w).is_empty());
    told(w, &item, "not delivered");
}

#[test]
fn a_stop_by_comment_overtakes_a_review_that_github_fails_to_give() {
    let w = running(By::Webhook, "");
    stops_behind_a_review_that_fails(&w, |item| {
        w.github.comment(item, "alice", "the-loop stop");
    });
}

#[test]
fn a_stop_from_slack_overtakes_a_review_that_github_fails_to_give() {
    let w = World::with(&format!("{RECEIVER}\npolling: {{enabled: false}}"));
    let slack = Slack::join(&w);
    w.configure(
        "channels: {slack: {read: {mode: socket, splitCheckBeats: 0}, publish: [control.command]}}",
    );
    w.github.send_webhooks(&w.webhook_url(), WEBHOOK_SECRET);
    w.start();
    wait_for("a socket", || slack.sockets().open == 1);
    stops_behind_a_review_that_fails(&w, |item| {
        slack.slash(ALICE, &format!("stop #{}", item.number));
    });
}

/// Once the inbox is empty and another item has come and gone through it, nothing can still start.
#[track_caller]
fn assert_never_started(w: &World, item: &Item) {
    wait_for("the inbox to empty", || inbox(w).is_empty());
    say(w, &w.github.labelled_issue("octo/app", "alice"), "the-loop do something else");
    assert!(w.agent.starts_for(&item.to_string()).is_empty(), "it started after its stop");
    assert_ne!(session(w, item)["status"], "active");
}

#[test]
fn a_stop_cancels_a_start_that_waits_for_github() {
    let w = running(By::Webhook, QUICK_RETRIES);
    let item = w.github.labelled_issue("octo/app", "alice");
    w.github.outage();
    control(&w, &item, "start");
    assert!(inbox(&w).iter().any(|row| row["attempts"] != 0), "the start waits in the inbox");
    let stop = control(&w, &item, "stop");
    w.github.heal();

    assert_never_started(&w, &item);
    assert_eq!(stop.ok().json()["effect"], "stopped");
}

/// A shell command that goes on until it is told to finish, and notes each time that it begins.
struct SlowJob {
    folder: PathBuf,
}

impl SlowJob {
    fn new(w: &World) -> Self {
        let folder = w.dir.join("job");
        fs::create_dir(&folder).unwrap();
        Self { folder }
    }

    /// The work is done by a child, as a package manager's is.
    fn script(&self) -> String {
        let work = "touch began; until test -e finish; do sleep 0.05; done";
        let folder = self.folder.display();
        format!("(cd {folder}; flock -nE 75 lock sh -c '{work}' || test $? != 75 || touch twice)")
    }

    fn as_setup(w: &World) -> Self {
        let job = Self::new(w);
        w.configure(&json!({"routing": {"workspace": {"setup": job.script()}}}).to_string());
        job
    }

    fn as_clone(w: &World) -> Self {
        let job = Self::new(w);
        w.intercept("git", &format!("case \" $* \" in *' clone '*) {};; esac", job.script()));
        job
    }

    /// Starts an item, and gives it once its start is in the middle of this job.
    fn holds_up_a_start(&self, w: &World) -> Item {
        let item = w.github.labelled_issue("octo/app", "alice");
        w.github.comment(&item, "alice", "the-loop do it slowly");
        wait_for("the job to begin", || self.folder.join("began").exists());
        item
    }

    fn is_running(&self) -> bool {
        let lock = File::open(self.folder.join("lock")).unwrap();
        let is_free = lock.try_lock().is_ok();
        // Another test's fork may have a copy of this descriptor.
        lock.unlock().unwrap();
        !is_free
    }

    fn finish(&self) {
        fs::write(self.folder.join("finish"), "").unwrap();
    }
}

fn a_stop_cancels(job: fn(&World) -> SlowJob, graph: &str, stop: fn(&World, &Item)) {
    let w = running(By::Webhook, graph);
    use_workspaces(&w);
    let job = job(&w);
    let item = job.holds_up_a_start(&w);
    stop(&w, &item);
    wait_for("the job to be killed", || !job.is_running());
    job.finish();
    assert_never_started(&w, &item);
}

fn by_comment(w: &World, item: &Item) {
    w.github.comment(item, "alice", "the-loop stop");
}

fn by_command(w: &World, item: &Item) {
    w.cli(&["sessions", "stop", &item.to_string()]).ok().says("stopped");
}

#[test]
fn a_stop_by_comment_kills_a_slow_setup_and_no_agent_starts() {
    a_stop_cancels(SlowJob::as_setup, "", by_comment);
    a_stop_cancels(SlowJob::as_setup, GRAPH, by_comment);
}

#[test]
fn a_stop_from_another_process_kills_a_slow_setup_and_no_agent_starts() {
    a_stop_cancels(SlowJob::as_setup, "", by_command);
}

#[test]
fn a_stop_cancels_a_slow_clone_and_no_agent_starts() {
    a_stop_cancels(SlowJob::as_clone, GRAPH, by_command);
}

#[test]
fn a_restart_during_a_setup_runs_no_second_one_beside_it() {
    let w = running(By::Poller, QUICK_RETRIES);
    use_workspaces(&w);
    let job = SlowJob::as_setup(&w);
    let item = job.holds_up_a_start(&w);
    w.cli(&["restart"]).ok();
    // The new daemon may end the old setup or wait for it. Either way it has taken the start up by now.
    await_cycles(&w, 2);
    job.finish();

    w.agent.wait_for_prompt("do it slowly");
    assert!(!job.folder.join("twice").exists(), "two setups ran in one checkout");
    assert_eq!(w.agent.starts_for(&item.to_string()).len(), 1);
}

#[test]
fn a_stop_whose_command_was_killed_still_ends_a_setup() {
    a_stop_cancels(SlowJob::as_setup, "", |w, item| {
        let mut stop = w.command("the-loop");
        stop.args(["sessions", "stop", &item.to_string()]).env("THE_LOOP_CRASH_AT", "decided");
        run(&mut stop).exits(KILLED);
    });
}

#[test]
fn a_stop_on_a_pull_request_cancels_its_review_and_spares_its_work_item() {
    let w = running(By::Webhook, "");
    use_workspaces(&w);
    let item = started(&w);
    let pull = open_linked_pull(&w, &item);
    w.github.add_label(&pull, "alice", github::LABEL);
    // The review is held up before it has a session.
    w.github.fail(&format!("/pulls/{}", pull.number), 503);
    w.github.comment(&pull, "alice", "the-loop review");
    w.wait_event("dispatch.failed", |_| true);
    w.github.comment(&pull, "alice", "the-loop stop");
    wait_for("the inbox to empty", || inbox(&w).is_empty());
    w.github.heal();

    say(&w, &item, "still there?");
    assert!(w.agent.starts_for(&pull.to_string()).is_empty(), "the review started");
}
