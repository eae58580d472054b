//! Taking over from the real Python release, which runs as a black box with no network.

use serde_json::Value;

use crate::support::github::Item;
use crate::support::services::{observed, signal};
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
    w.github.comment(&issue, "alice", "the-loop start");
    w.wait_event("session.spawned", |event| is_about(event, &issue));
    w.agent.wait_for_prompt(&issue.to_string());
    issue
}

fn is_about(event: &Value, item: &Item) -> bool {
    event["work_item"] == item.to_string()
}

#[track_caller]
fn say(w: &World, item: &Item, words: &str) -> i32 {
    w.github.comment(item, "alice", words);
    w.agent.wait_for_prompt(words).pid
}

fn session_status(w: &World, item: &Item) -> Value {
    let rows = w.cli(&["sessions", "list", "--format", "json"]).ok().json();
    let mut rows = rows.as_array().unwrap().iter();
    rows.find(|row| row["ref"] == item.to_string()).unwrap()["status"].clone()
}

fn starts_of(w: &World, item: &str) -> Vec<agent::Start> {
    let mut starts = w.agent.starts();
    starts.retain(|start| start.item == item);
    starts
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
    start_ours(w);

    // What was written in between arrives, at the agent that was there already.
    assert_eq!(w.agent.wait_for_prompt("in-between-comment").pid, *agent);
    assert_eq!(w.agent.wait_for_prompt("in-between-review").pid, *agent);
    w.agent.wait_for_prompt(&fresh.to_string());
    assert_eq!(say(w, active, "new-comment"), *agent);
    run(w.command("tmux").args(["has-session", "-t", "=loop-github-octo-app-2"])).ok();

    // Paused stays paused, and stopped stays stopped.
    w.cli(&["why", &paused.to_string()]).ok().says("1 message(s) held");
    assert_eq!(session_status(w, paused), "paused");
    assert_eq!(session_status(w, stopped), "closed");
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
    let starts = [active, paused, stopped, unstarted].map(|it| starts_of(w, &it.to_string()).len());
    assert_eq!(starts, [1, 1, 1, 0]);
    assert_eq!([active, stopped].map(posts), posts_before);
    w.cli(&["status", "--strict"]).ok();

    // An adopted agent can use our verbs.
    let ours = binary("the-loop");
    say(w, active, &format!("[agent:run {} comment --body pong]", ours.display()));
    assert_eq!(w.agent.wait_for_run("pong").code, 0);
    assert!(w.github.bot_comments(active).iter().any(|body| body.starts_with("pong")));

    // The standing session was ended by the stop, and goes on with its conversation.
    let standing =
        wait_for("the standing session", || Some(starts_of(w, "")).filter(|it| it.len() == 2));
    assert!(standing[1].resumed && standing[1].conversation == standing[0].conversation);

    // An adopted agent that dies is resumed on our own server.
    signal(*agent, Signal::KILL);
    assert_ne!(say(w, active, "after-its-death"), *agent);
    let starts = starts_of(w, &active.to_string());
    assert!(starts[1].resumed && starts[1].conversation == starts[0].conversation);
    w.tmux(&["has-session", "-t", "=loop-github-octo-app-2"]).ok();
    assert_eq!(w.agent.count("new-comment"), 1);

    // Stopping an adopted agent ends it where it is.
    let adopted = starts_of(w, &paused.to_string())[0].pid;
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
