//! Taking over from the real Python release, which runs as a black box with no network.

use serde_json::Value;

use crate::support::github::Item;
use crate::support::services::{observed, session, signal};
use crate::support::*;

/// The Python release sends these three kinds of post to `baseUrl` only if their blocks exist.
const CONFIG: &str = "
webhooks: {ghWebhook: {enabled: true}}
standingSessions: {enabled: true, sessions: [{name: supervisor, prompt: keep watch}]}
routing: {announce: {enabled: true}, reactions: {enabled: true}, control: {enabled: true}}";

#[track_caller]
fn python(w: &World, args: &[&str]) -> Output {
    let program = pip_bin("the-loop");
    let (bin, own) = (w.bin.display(), program.parent().unwrap().display());
    let path = format!("{bin}:{own}:/usr/bin:/bin");
    run(w.command(&program).env("PATH", path).args(args))
}

fn started(w: &World) -> Item {
    let issue = w.github.labelled_issue("octo/app", "alice");
    start(w, &issue);
    issue
}

fn start(w: &World, item: &Item) {
    w.github.comment(item, "alice", "the-loop start");
    w.wait_event("session.spawned", |event| is_about(event, item));
    w.agent.wait_for_prompt(&item.to_string());
}

fn is_about(event: &Value, item: &Item) -> bool {
    event["work_item"] == item.to_string()
}

#[track_caller]
fn say(w: &World, item: &Item, words: &str) -> i32 {
    w.github.comment(item, "alice", words);
    w.agent.wait_for_prompt(words).pid
}

/// What the Python release was doing when it was stopped.
struct Work {
    active: Item,
    pull: Item,
    paused: Item,
    stopped: Item,
    unstarted: Item,
    agent: i32,
}

fn work_under_python(w: &World) -> Work {
    python(w, &["start"]).ok().says("20.10.2");
    let unstarted = w.github.labelled_issue("octo/app", "alice");
    w.github.comment(&unstarted, "alice", "never-meant-for-an-agent");
    let (active, paused, stopped) = (started(w), started(w), started(w));
    let agent = say(w, &active, "old-comment");

    let pull = w.github.open_pull("octo/app", "alice", "fix", &format!("Fixes #{}", active.number));
    let link = ["--work-item", &active.to_string(), "--pull-request", &pull.number.to_string()];
    python(w, &[&["sessions", "link-pr"], &link[..]].concat()).ok();
    w.wait_event("poll.cycle", |cycle| cycle["items_seen"] == 5);
    w.github.review(&pull, "alice", "COMMENT", "old-review", &[]);
    w.agent.wait_for_prompt("old-review");

    w.github.comment(&paused, "alice", "the-loop pause");
    w.wait_event("session.paused", |event| is_about(event, &paused));
    w.github.comment(&stopped, "alice", "the-loop stop");
    w.wait_event("session.closed", |event| is_about(event, &stopped));
    Work { active, pull, paused, stopped, unstarted, agent }
}

fn we_refuse_to_start(w: &World) {
    w.cli(&["start"]).exits(1).says("the Python release (pid ").says("the-loop stop");
    w.cli(&["restart"]).exits(1).says("the Python release");
    run(&mut w.command("the-loop-poller")).exits(1).says("the Python release");
    assert!(observed(w, "foreign-daemon").is_some());
    w.poll_once().exits(1).says("the Python release");
    w.cli(&["doctor"]).exits(1).says("fix: the-loop stop && the-loop start");
    python(w, &["status"]).ok();
}

fn take_over(stop_python: impl Fn(&World), start_ours: impl Fn(&World)) {
    let w = &World::with(CONFIG);
    let Work { active, pull, paused, stopped, unstarted, agent } = &work_under_python(w);
    we_refuse_to_start(w);
    stop_python(w);
    let posts = |item| w.github.bot_comments(item).len();
    let (prompts_before, posts_before) = (w.agent.prompts().len(), [active, stopped].map(posts));

    w.github.comment(active, "alice", "in-between-comment");
    w.github.comment(active, "mallory", "in-between-stranger");
    w.github.review(pull, "alice", "COMMENT", "in-between-review", &[]);
    w.github.comment(paused, "alice", "in-between-held");
    w.github.comment(stopped, "alice", "in-between-too-late");
    let fresh = w.github.labelled_issue("octo/app", "alice");
    w.github.comment(&fresh, "alice", "the-loop start");
    w.github.comment(&fresh, "alice", "in-between-detail");
    start_ours(w);

    // What was written in between arrives, at the agent that was there already.
    assert_eq!(w.agent.wait_for_prompt("in-between-comment").pid, *agent);
    assert_eq!(w.agent.wait_for_prompt("in-between-review").pid, *agent);
    assert_eq!(w.agent.wait_for_prompt("in-between-detail").item, fresh.to_string());
    assert_eq!(say(w, active, "new-comment"), *agent);
    run(w.command("tmux").args(["has-session", "-t", "=loop-github-octo-app-2"])).ok();

    // Paused stays paused, and stopped stays stopped.
    wait_for("the comment to be held", || {
        w.cli(&["why", &paused.to_string()]).ok().stdout.contains("1 message(s) held")
    });
    assert_eq!(session(w, paused)["status"], "paused");
    assert_eq!(session(w, stopped)["status"], "closed");
    assert_eq!(w.agent.count("in-between-held"), 0);
    w.github.comment(paused, "alice", "the-loop resume");
    w.agent.wait_for_prompt("in-between-held");

    // Nothing is replayed, and no agent is started again.
    let prompts = w.agent.prompts().split_off(prompts_before);
    let heard: String = prompts.into_iter().map(|prompt| prompt.text).collect();
    for words in ["old-comment", "old-review", "never-meant", "between-stranger", "too-late"] {
        assert!(!heard.contains(words), "{words} in {heard}");
    }
    for words in ["in-between-comment", "in-between-review", "in-between-held"] {
        assert_eq!(w.agent.count(words), 1, "{words}");
    }
    let starts =
        [active, paused, stopped, unstarted].map(|it| w.agent.starts_for(&it.to_string()).len());
    assert_eq!(starts, [1, 1, 1, 0]);
    assert_eq!([active, stopped].map(posts), posts_before);
    w.cli(&["status", "--strict"]).ok();
    let failures = w.events("ingress.hosted_failed");
    assert!(failures.iter().all(|it| it["ingress"] != "service"), "its stop was no crash");

    // An adopted agent can use our verbs.
    let ours = binary("the-loop");
    say(w, active, &format!("[agent:run {} comment --body pong]", ours.display()));
    assert_eq!(w.agent.wait_for_run("pong").code, 0);
    assert!(w.github.bot_comments(active).iter().any(|body| body.starts_with("pong")));

    // The standing session was ended by the stop, and goes on with its conversation.
    let standing = wait_for("the standing session", || {
        Some(w.agent.starts_for("")).filter(|it| it.len() == 2)
    });
    assert!(standing[1].resumed && standing[1].conversation == standing[0].conversation);

    // An adopted agent that dies is resumed on our own server.
    signal(*agent, Signal::KILL);
    assert_ne!(say(w, active, "after-its-death"), *agent);
    let starts = w.agent.starts_for(&active.to_string());
    assert!(starts[1].resumed && starts[1].conversation == starts[0].conversation);
    w.tmux(&["has-session", "-t", "=loop-github-octo-app-2"]).ok();
    assert_eq!(w.agent.count("new-comment"), 1);

    // Stopping an adopted agent ends it where it is.
    let adopted = w.agent.starts_for(&paused.to_string())[0].pid;
    w.cli(&["sessions", "stop", &paused.to_string()]).ok();
    wait_for("the adopted agent to end", || {
        std::fs::read_link(format!("/proc/{adopted}/exe")).is_err()
    });
}

#[test]
fn our_units_take_over_once_the_python_release_has_stopped_itself() {
    in_sandbox(|| {
        take_over(
            |w| drop(python(w, &["stop"]).ok()),
            |w| {
                w.cli(&["units", "install"]).ok();
                w.start().says("systemd supervises these");
            },
        );
    });
}

#[test]
fn our_stop_ends_the_python_release_and_a_direct_start_takes_over() {
    in_sandbox(|| take_over(|w| drop(w.cli(&["stop"]).ok()), |w| drop(w.start())));
}

#[test]
fn an_item_that_the_python_release_left_at_a_gate_goes_on_from_there() {
    in_sandbox(|| {
        let w = &World::with(CONFIG);
        w.remote("octo/app");
        let root = w.dir.join("checkouts");
        w.configure(&format!(
            "{{standingSessions: null, routing: {{graph: {{enabled: true}}, workspace: {{root: {root:?}}}}}}}"
        ));
        python(w, &["start"]).ok();
        let item = w.github.labelled_issue("octo/app", "alice");
        w.github.comment(&item, "alice", "the-loop start");
        w.wait_event("session.spawn_deferred", |event| is_about(event, &item));
        python(w, &["stop"]).ok();

        let is_seen_at_its_gate = || {
            w.cli(&["sessions", "list"]).ok().says("phase-selection");
            let why = w.cli(&["why", &item.to_string()]).ok().says("the-loop execute");
            assert!(!why.stdout.contains("a start by"), "{why}");
        };
        is_seen_at_its_gate();
        w.start();
        w.wait_event("poll.cycle", |cycle| cycle["pid"] == services::pid_of(w, "poller"));
        is_seen_at_its_gate();

        w.github.comment(&item, "alice", "in-between-remark");
        let node = || {
            w.cli(&["check", &item.to_string(), "--format", "json"]).json()["currentNode"].take()
        };
        wait_for("the remark to be held", || {
            w.cli(&["why", &item.to_string()]).stdout.contains("\"in-between-remark\" is held")
        });
        assert_eq!(node(), "phase-selection");
        assert!(w.agent.starts().is_empty(), "a remark answers no gate");

        w.github.comment(&item, "alice", "the-loop execute");
        w.agent.wait_for_prompt("in-between-remark");
        assert_ne!(node(), "phase-selection");
        assert_eq!(w.agent.starts().len(), 1);
    });
}

#[test]
fn its_client_works_against_our_api_and_doctor_names_its_plugin() {
    in_sandbox(|| {
        let w = &World::new();
        w.start();
        let item = started(w);
        let item = item.to_string();
        let create = ["pr", "create", "--work-item", &item, "--title", "Fix", "--head", "fix"];
        python(w, &[&create[..], &["--body", "Done."]].concat()).ok().says("octo/app");
        assert_eq!(w.github.get("/repos/octo/app/pulls/2")["base"]["ref"], "main");
        for verb in ["status", "checks", "threads"] {
            python(w, &["pr", verb, "github:octo/app#2"]).ok();
        }
        python(w, &["comment", "--work-item", &item, "--body", "A word."]).ok();
        python(w, &["ask", "--work-item", &item, "--question", "Which?"]).ok();

        assert!(!w.cli(&["doctor"]).stdout.contains("plugin"));
        // With no `claude` to ask, it writes the settings itself.
        let mut install = w.command(pip_bin("the-loop"));
        run(install.env("PATH", &w.workdir).args(["install", "claude"])).ok();
        w.cli(&["doctor"]).says("fix: claude plugin disable the-loop@the-loop");
    });
}

/// Stops the Python release as soon as its agent has `last-heard`, then writes `in-between`.
fn stop_right_after_a_delivery(w: &World, item: &Item) {
    start(w, item);
    say(w, item, "last-heard");
    w.wait_event("dispatch.succeeded", |event| is_about(event, item));
    python(w, &["stop"]).ok();
    w.github.set_clock(2);
    w.github.comment(item, "alice", "in-between");
    wait_for("its webhook to fail", || w.github.webhooks_settled());
}

#[track_caller]
fn assert_each_heard_once(w: &World, item: &Item, last: &str) {
    say(w, item, last);
    w.agent.wait_for_prompt("in-between");
    assert_eq!(["last-heard", "in-between"].map(|words| w.agent.count(words)), [1, 1]);
    assert_eq!(w.agent.starts().len(), 1);
}

/// It marks a comment as seen only in the cycle after the one that delivered it.
#[test]
fn what_its_last_poll_delivered_is_not_replayed() {
    in_sandbox(|| {
        let w = &World::with(CONFIG);
        w.configure("standingSessions: null\npolling: {intervalSeconds: 4}");
        let item = w.github.labelled_issue("octo/app", "alice");
        python(w, &["start"]).ok();
        stop_right_after_a_delivery(w, &item);
        w.start();
        assert_each_heard_once(w, &item, "new-comment");
    });
}

#[test]
fn what_its_receiver_delivered_since_its_last_poll_is_not_replayed() {
    in_sandbox(|| {
        let w = &World::with(CONFIG);
        w.configure("standingSessions: null\npolling: {intervalSeconds: 3600}");
        let item = w.github.labelled_issue("octo/app", "alice");
        python(w, &["start"]).ok();
        w.wait_event("poll.cycle", |_| true);
        w.github.send_webhooks(&w.webhook_url(), WEBHOOK_SECRET);
        stop_right_after_a_delivery(w, &item);
        w.start();
        assert_each_heard_once(w, &item, "new-comment");
    });
}

#[test]
fn with_only_the_receiver_the_next_comment_brings_what_was_missed_and_polling_replays_nothing() {
    in_sandbox(|| {
        let w = &World::with(CONFIG);
        w.configure("standingSessions: null\npolling: {enabled: false}");
        let item = w.github.labelled_issue("octo/app", "alice");
        python(w, &["start"]).ok();
        w.github.send_webhooks(&w.webhook_url(), WEBHOOK_SECRET);
        stop_right_after_a_delivery(w, &item);
        w.start();
        assert_each_heard_once(w, &item, "new-comment");

        w.configure("polling: {enabled: true}");
        w.wait_event("poll.cycle", |_| true);
        assert_each_heard_once(w, &item, "with-polling");
    });
}
