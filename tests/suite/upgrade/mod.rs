//! The upgrade from release 21.0.0, in the middle of `tests/tools/previous-release/scenario.py`.
//!
//! What that release left is restored from `tests/samples/release-21`. With
//! `THE_LOOP_PREVIOUS_RELEASE=FOLDER`, as in `make test-upgrade`, its binaries play the scenario
//! instead, and are replaced while they run.

use std::fs;
use std::path::Path;

use rusqlite::{Connection, OpenFlags};

use crate::agents::await_state;
use crate::support::github::Item;
use crate::support::services::{inbox, open_questions, session, systemctl};
use crate::support::*;

const PROGRAMS: [&str; 5] = [
    "the-loop",
    "the-loop-api",
    "the-loop-gh-webhook",
    "the-loop-poller",
    "the-loop-slack-listener",
];

#[test]
fn the_main_job_runs_across_the_upgrade() {
    in_sandbox(|| {
        let w = configured();
        let before = match previous_release() {
            Some(previous) => upgrade_running_programs(&w, &previous),
            None => upgrade_the_sample(&w),
        };
        everything_is_kept(&w, &before);

        let model = MockModel::serve(&w);
        w.cli(&["restart"]).ok();
        let item = w.github.labelled_issue("octo/app", "alice");
        for words in ["the-loop do it well", "Use a red button.", "Then stop."] {
            w.github.comment(&item, "alice", words);
            wait_for(words, || model.conversation().contains(words));
        }
        assert_eq!(model.conversation().matches("Use a red button.").count(), 1);
        w.cli(&["status"]).ok().says("the-loop-poller.service active");
    });
}

#[test]
fn reading_migrates_nothing_and_a_kill_during_the_migration_loses_nothing() {
    let w = configured();
    previous_release_does(&w, "restore");
    let before = Before::note(&w);
    let is_unmigrated = || {
        assert!(w.status()["services"].is_array());
        w.cli(&["inbox", "list"]).ok().says("held-second").says("stuck-comment");
        assert_eq!(session(&w, &issue(3))["status"], "paused");
        assert_eq!(database_version(&w), 1);
    };
    let kill_at = |point| {
        run(w.command("the-loop-poller").arg("--once").env("THE_LOOP_CRASH_AT", point))
            .exits(KILLED);
    };

    is_unmigrated();
    kill_at("migrating");
    is_unmigrated();
    kill_at("migrated");
    assert_eq!(database_version(&w), 4);
    w.github.send_webhooks(&w.webhook_url(), WEBHOOK_SECRET);
    w.start();
    everything_is_kept(&w, &before);
}

fn configured() -> World {
    let w = World::new();
    let settings = fs::read_to_string(sample("release-21/settings.json")).unwrap();
    w.configure(&settings.replace("@FOLDER@", w.dir.to_str().unwrap()));
    w.remote("octo/app");
    w
}

#[track_caller]
fn previous_release_does(w: &World, verb: &str) {
    let mut python = w.command("python3");
    run(python.arg("-B").arg(tool("previous-release")).args([verb, w.github.url()])).ok();
}

fn upgrade_the_sample(w: &World) -> Before {
    w.cli(&["units", "install"]).ok();
    systemctl(w, &["start", "the-loop-tmux.service"]).ok();
    wait_for("tmux", || w.tmux(&["show-options", "-s", "exit-empty"]).code == 0);
    previous_release_does(w, "restore");
    let before = Before::note(w);
    w.github.send_webhooks(&w.webhook_url(), WEBHOOK_SECRET);
    w.start();
    before
}

fn upgrade_running_programs(w: &World, previous: &Path) -> Before {
    let install = |from: &Path| {
        for name in PROGRAMS {
            let draft = w.bin.join("draft");
            run(w.command("install").arg(from.join(name)).arg(&draft)).ok();
            fs::rename(draft, w.bin.join(name)).unwrap();
        }
    };
    install(previous);
    w.cli(&["units", "install"]).ok();
    w.github.send_webhooks(&w.webhook_url(), WEBHOOK_SECRET);
    w.start();
    previous_release_does(w, "play");
    let before = Before::note(w);
    install(&binary(""));
    w.cli(&["restart"]).ok();
    w.github.heal();
    before
}

fn database_version(w: &World) -> u32 {
    let path = w.root.join("local/inbox.db");
    let db = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY).unwrap();
    db.pragma_query_value(None, "user_version", |row| row.get(0)).unwrap()
}

fn issue(number: u64) -> Item {
    Item::new("octo/app", number)
}

/// What had happened by the time of the upgrade, none of which may happen again.
struct Before {
    agents: Vec<i32>,
    prompts: usize,
    /// How many comments of ours each of the five items had.
    comments: [usize; 5],
}

impl Before {
    fn note(w: &World) -> Self {
        Self {
            agents: agents(w),
            prompts: w.agent.prompts().len(),
            comments: [1, 2, 3, 4, 5].map(|number| w.github.bot_comments(&issue(number)).len()),
        }
    }

    fn times_prompted_since(&self, w: &World, needle: &str) -> usize {
        let prompts = w.agent.prompts().split_off(self.prompts);
        prompts.iter().map(|prompt| prompt.text.matches(needle).count()).sum()
    }

    fn comments_since(&self, w: &World, number: u64) -> Vec<String> {
        w.github.bot_comments(&issue(number)).split_off(self.comments[number as usize - 1])
    }
}

fn agents(w: &World) -> Vec<i32> {
    w.agent.starts().iter().map(|start| start.pid).collect()
}

fn everything_is_kept(w: &World, before: &Before) {
    what_was_undelivered_goes_out(w, before);
    the_old_hooks_report(w);
    the_approved_text_and_the_spent_budget_hold(w);
    the_question_is_open_until_it_is_answered(w);
    the_held_messages_wait_for_a_resume(w);
    assert_eq!(agents(w), before.agents, "no agent was started again");
    let commented = [1, 2, 3, 4, 5].map(|number| before.comments_since(w, number).len());
    assert_eq!(commented, [0, 0, 0, 1, 0], "nothing was posted again");
    the_gate_waits_for_its_answer(w);

    wait_for("the inbox to empty", || inbox(w).is_empty());
    for words in ["stuck-review", "stuck-comment", "held-first", "held-second", "held-at-the-gate"]
    {
        assert_eq!(before.times_prompted_since(w, words), 1, "{words}");
    }
    for words in ["old-", "Which database?", "nobody approved", "new-failure", ": work ("] {
        assert_eq!(before.times_prompted_since(w, words), 0, "{words}");
    }
}

#[track_caller]
fn say(w: &World, item: &Item, words: &str) {
    w.github.comment(item, "alice", words);
    assert_eq!(w.agent.wait_for_prompt(words).item, item.to_string());
}

fn what_was_undelivered_goes_out(w: &World, before: &Before) {
    for words in ["stuck-review", "stuck-comment"] {
        assert_eq!(w.agent.wait_for_prompt(words).item, issue(1).to_string());
    }
    let reply = wait_for("our reply", || before.comments_since(w, 4).pop());
    assert!(reply.contains("not paused"), "{reply}");
}

/// A busy agent has not yet written a prompt to its transcript, so only a hook can confirm it.
fn the_old_hooks_report(w: &World) {
    let item = issue(1);
    say(w, &item, "[agent:hold hooks]");
    await_state(w, &item, "working");
    w.github.comment(&item, "alice", "while it works");
    wait_for("a hook to confirm the comment", || {
        inbox(w).iter().any(|row| row["excerpt"] == "while it works" && row["state"] == "confirmed")
    });
    w.agent.release("hooks");
    w.agent.wait_for_prompt("while it works");
    await_state(w, &item, "idle");
}

fn the_approved_text_and_the_spent_budget_hold(w: &World) {
    let shown = w.cli(&["ticket", "show", "octo/app#1"]).ok().says("The approved text.");
    assert!(!shown.stdout.contains("nobody approved"), "{shown}");

    let pull = issue(5);
    w.github.push(&pull);
    w.github.check_run(&pull, "test", "failure", "new-failure");
    w.wait_event("dispatch.dropped", |event| event["reason"] == "ci-autofix-exhausted");
}

fn the_question_is_open_until_it_is_answered(w: &World) {
    let item = issue(2);
    assert_eq!(open_questions(w, &item), ["Which database?"]);
    assert_eq!(session(w, &item)["agent"]["state"], "waiting");
    say(w, &item, "Postgres.");
    await_state(w, &item, "idle");
    assert_eq!(open_questions(w, &item), [""; 0]);
}

fn the_held_messages_wait_for_a_resume(w: &World) {
    w.cli(&["sessions", "list"]).ok().says("resume (2 held)");
    assert_eq!(w.agent.count("held-"), 0);
    w.github.comment(&issue(3), "alice", "the-loop resume");
    let prompt = w.agent.wait_for_prompt("held-second").text;
    assert!(prompt.find("held-first").unwrap() < prompt.find("held-second").unwrap());
}

fn the_gate_waits_for_its_answer(w: &World) {
    let item = issue(4);
    assert_eq!(session(w, &item)["gate"]["node"], "phase-selection");
    w.github.comment(&item, "alice", "the-loop execute");
    for words in [": requirements-definition (", "held-at-the-gate"] {
        assert_eq!(w.agent.wait_for_prompt(words).item, item.to_string());
    }
}
