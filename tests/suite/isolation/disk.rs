//! A state root that fills up, loses its database or is littered.

use std::fs::{self, File};
use std::time::{Duration, SystemTime};

use super::*;

/// A state root on a small disk of its own, and how to fill and empty it.
struct Disk<'a>(&'a World, Mounts);

impl<'a> Disk<'a> {
    fn new(w: &'a World) -> Self {
        fs::create_dir(w.dir.join("state")).unwrap();
        w.configure(&format!("state: {{root: {:?}}}", w.dir.join("state")));
        // Few inodes run out at once, with no warning from the free space.
        Self(w, Mounts::new(w, "mount -t tmpfs -o size=80m,nr_inodes=200 tmpfs state"))
    }

    fn sh(&self, script: &str) -> Output {
        run(self.1.command(self.0, "sh").args(["-c", &format!("cd {:?}; {script}", self.0.dir)]))
    }

    /// Leaves no room for a byte, or for an empty file.
    fn fill(&self) {
        let files = "i=0; while touch state/filler$i; do i=$((i+1)); done";
        self.sh(&format!("fallocate -l 1m state/filler; {files}; cat /dev/zero >>state/filler"))
            .says("No space");
    }
}

#[test]
fn a_full_disk_is_told_once_although_nothing_can_be_written() {
    let w = World::with("polling: {enabled: false}\nwebhooks: {ghWebhook: {enabled: true}}");
    w.configure("service: {hostIngresses: false}");
    let (slack, disk) = (alerting(&w), Disk::new(&w));
    let spawn = |program| Process::spawn(&mut disk.1.command(&w, program));
    let _receiver = spawn("the-loop-gh-webhook");
    wait_for("the receiver", || disk.1.status(&w)["services"][1]["running"] == true);
    let _api = spawn("the-loop-api");
    wait_for("the API", || disk.1.status(&w)["ok"] == true);

    let item = w.github.labelled_issue("octo/app", "alice");
    w.github.send_webhooks(&w.webhook_url(), WEBHOOK_SECRET);

    disk.fill();
    // The first ones may fit in the room that the database and its reserve hold.
    wait_for("a webhook to get 503", || {
        w.github.comment(&item, "alice", &format!("the-loop pause {}", "x".repeat(60_000)));
        wait_for("its answer", || w.github.webhooks_settled());
        w.github.control("deliveries", json!({})).as_array().unwrap().last().unwrap()["status"]
            == 503
    });
    wait_for("the alert", || !told(&slack, "disk").is_empty());
    slack.wait_post("free some space");
    assert_eq!(disk.1.status(&w)["ok"], true);
    assert_eq!(w.get("/api/v1/health").json()["status"], "ok");

    disk.sh("rm state/filler*").ok();
    slack.wait_post("has recovered from disk-full");
    assert_eq!(told(&slack, "disk"), ["firing disk-full", "resolved disk-full"]);
    assert_eq!(slack.posts("free some space").len(), 1);
}

#[test]
fn cron_runs_that_cannot_start_on_a_full_disk_tell_it_once() {
    let w = World::with("polling: {mode: once}");
    let (slack, disk) = (alerting(&w), Disk::new(&w));
    disk.sh("the-loop-poller --once").ok();
    disk.fill();
    for _ in 0..3 {
        disk.sh("the-loop-poller --once").exits(1);
    }
    assert_eq!(told(&slack, "disk"), ["firing disk-full"]);
    assert_eq!(slack.posts("free some space").len(), 1);
}

#[test]
fn a_database_deleted_under_the_daemons_is_told_and_work_goes_on() {
    let w = World::with("service: {hostIngresses: false}");
    let slack = alerting(&w);
    let item = started(&w);
    w.start();
    w.wait_event("poll.cycle", |_| true);
    w.github.comment(&item, "alice", "before the loss");
    w.agent.wait_for_prompt("before the loss");
    wait_for("the inbox to empty", || {
        w.cli(&["inbox", "list", "--format", "json"]).json() == json!([])
    });

    // Its side files stay, and both daemons have them open.
    fs::remove_file(w.root.join("local/inbox.db")).unwrap();
    assert_eq!(w.wait_event("state.database_lost", |_| true)["level"], "error");
    let alert = slack.wait_post("deleted, replaced or damaged");
    w.cli(&["status"]).ok().says("database-lost");

    let cycles = w.events("poll.cycle").len();
    wait_for("two more cycles", || w.events("poll.cycle").len() > cycles + 1);
    w.github.comment(&item, "alice", "after the loss");
    w.agent.wait_for_prompt("after the loss");
    assert_eq!((w.agent.starts().len(), w.agent.count("before the loss")), (1, 1));

    let note = w.root.join("local/database-lost");
    assert!(alert.text.contains(note.to_str().unwrap()), "{}", alert.text);
    fs::remove_file(note).unwrap();
    slack.wait_post("has recovered from database-lost");
    assert_eq!(told(&slack, "database"), ["firing database-lost", "resolved database-lost"]);
}

#[test]
fn what_a_killed_writer_left_is_removed_and_nothing_else() {
    let w = World::new();
    let litter = |name: &str, age| {
        let path = w.root.join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        let at = SystemTime::now() - Duration::from_secs(age);
        File::create(&path).unwrap().set_modified(at).unwrap();
        path
    };
    let runtime = w.dir.join("run").display().to_string();
    let abandoned = || {
        let variables = &format!("{runtime}/the-loop-env-Ab3dE9");
        let names =
            [".tmp-Ab3dE9", "portable/.tmp-000000", "local/agents/a/paste-xY12zZ", variables];
        names.map(|name| litter(name, 3600))
    };
    let kept = [
        litter("local/.tmp-InUse1", 0),
        litter(&format!("{runtime}/the-loop-env-InUse1"), 0),
        litter(&format!("{runtime}/.tmp-Theirs"), 3600),
        litter(".tmp-notes.txt", 3600),
        litter("worktrees/a/.tmp-Theirs", 3600),
    ];
    let left = abandoned();
    w.poll_once().ok();
    assert!(!left.iter().any(|path| path.exists()));
    let left = abandoned();
    let _poller = w.daemon("the-loop-poller");
    wait_for("the daemon to tidy", || !left.iter().any(|path| path.exists()));
    assert!(kept.iter().all(|path| path.exists()));
}
