//! A state root that is full, read-only or damaged.

use std::fs;
use std::path::{Path, PathBuf};

use super::*;

fn was_acknowledged(w: &World, item: &Item, words: &str) -> bool {
    w.github.comment(item, "alice", words);
    wait_for("the webhook's answer", || w.github.webhooks_settled());
    w.github
        .deliveries()
        .iter()
        .any(|sent| sent.text.as_deref() == Some(words) && sent.state == "acknowledged")
}

fn set_aside_in(folder: &Path) -> Vec<u8> {
    let is_kept = |path: &PathBuf| {
        path.extension().is_some_and(|end| {
            end.to_str()
                .unwrap()
                .strip_prefix("corrupt-")
                .is_some_and(|time| time.parse::<u64>().is_ok())
        })
    };
    fs::read(
        fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).find(is_kept).unwrap(),
    )
    .unwrap()
}

#[test]
fn on_a_full_disk_nothing_is_acknowledged_that_was_not_stored() {
    let (w, root) = receiving();
    let root = root.display();
    let mounts = Mounts::new(&w, &format!("mount -t tmpfs -o size=4m tmpfs {root}"));
    let receiver = Process::spawn(&mut mounts.command(&w, "the-loop-gh-webhook"));
    wait_for("the receiver", || mounts.status(&w)["ok"] == true);
    let item = started(&w);

    run(mounts.command(&w, "sh").args(["-c", &format!("cat /dev/zero >{root}/filler")]))
        .says("No space");
    let mut acknowledged = Vec::new();
    let refused = (0..200).map(|n| format!("filling<{n}> {}", "x".repeat(8000))).find(|words| {
        let stored = was_acknowledged(&w, &item, words);
        acknowledged.extend(stored.then(|| words.clone()));
        !stored
    });
    assert!(refused.is_some());
    wait_for("the receiver to name the cause", || receiver.log().contains("free space"));
    let observations = mounts.status(&w)["observations"].to_string();
    assert!(observations.contains("disk-full"), "{observations}");
    run(mounts.command(&w, "the-loop").arg("doctor")).exits(1).says("problem  disk        0 MiB");

    run(mounts.command(&w, "rm").arg(format!("{root}/filler"))).ok();
    say(&w, &item, "space again");
    assert!(acknowledged.iter().all(|words| w.agent.count(words) == 1));
}

#[test]
fn on_a_read_only_root_the_receiver_takes_nothing_and_everything_says_why() {
    let (w, root) = receiving();
    let root = root.display();
    let mounts = Mounts::new(&w, &format!("mount -t tmpfs -o ro tmpfs {root}"));
    let died = run(&mut mounts.command(&w, "the-loop-gh-webhook")).says("Read-only file system");
    assert_ne!(died.code, 0);
    let item = w.github.labelled_issue("octo/app", "alice");
    assert!(!was_acknowledged(&w, &item, "the-loop start"));
    run(mounts.command(&w, "the-loop").args(["sessions", "start", "octo/app#1"]))
        .exits(1)
        .says("remount it writable");
    let status = mounts.status(&w);
    assert_eq!(status["ok"], false);
    assert!(observed_in(&status, "root-unwritable").is_some(), "{status}");
}

#[test]
fn a_damaged_record_is_named_then_set_aside_and_the_agent_is_still_reached() {
    let w = running(By::Webhook, "");
    let item = started(&w);
    w.github.await_status(&item, "is working on");
    wait_for("the inbox to empty", || w.github.webhooks_settled() && inbox(&w).is_empty());
    fs::write(w.root.join("local/github-octo-app-1.json"), "{\"version\": 2, \"work").unwrap();
    assert!(
        observed(&w, "record-unreadable").unwrap()["detail"]
            .as_str()
            .unwrap()
            .contains("is damaged")
    );

    say(&w, &item, "still heard");
    assert_eq!(set_aside_in(&w.root.join("local")), b"{\"version\": 2, \"work");
    assert!(observed(&w, "file-set-aside").is_some());
    assert_eq!(w.events("state.set_aside")[0]["level"], "error");
}

#[test]
fn a_damaged_database_is_named_then_set_aside_and_nothing_is_replayed() {
    let w = running(By::Both, "");
    let item = started(&w);
    say(&w, &item, "before the damage");
    wait_for("the inbox to empty", || inbox(&w).is_empty());
    w.cli(&["stop"]).ok();
    let garbage = "not a database. ".repeat(4096);
    fs::write(w.root.join("local/inbox.db"), &garbage).unwrap();
    fs::write(w.root.join("local/inbox.db-wal"), "").unwrap();
    w.cli(&["inbox", "list"]).exits(1).says("inbox.db").says("damaged");
    assert!(w.status()["observations"].to_string().contains("damaged"));

    w.start();
    wait_for("a poll", || w.status()["services"][2]["lastCycleAt"] != "");
    say(&w, &item, "after the damage");
    assert_eq!((w.agent.count("before the damage"), w.agent.count("the-loop start")), (1, 1));
    assert_eq!(set_aside_in(&w.root.join("local")), garbage.as_bytes());
    assert!(observed(&w, "file-set-aside").is_some());
}

/// Stops the suite and removes its database. What follows is dated well after it.
fn lose_the_database(w: &World) {
    wait_for("the inbox to empty", || inbox(w).is_empty());
    w.cli(&["stop"]).ok();
    run(w.command("sh").args(["-c", "rm local/inbox.db*"]).current_dir(&w.root)).ok();
    w.github.set_clock(60);
    w.start();
}

#[test]
fn after_a_lost_database_reopening_an_item_starts_nothing() {
    let w = running(By::Both, "");
    let (item, other) = (started(&w), started(&w));
    say(&w, &item, "old words");
    lose_the_database(&w);
    w.github.close(&item, "alice");
    w.wait_event("work_item.ended", |_| true);
    await_cycles(&w, 1);
    w.github.reopen(&item, "alice");
    w.wait_event("work_item.reopened", |_| true);
    await_cycles(&w, 1);
    say(&w, &other, "all settled");
    assert_eq!((w.agent.starts().len(), w.agent.count("old words")), (2, 1));
}

#[test]
fn after_a_lost_database_a_revoked_collaborator_is_not_granted_again() {
    let w = running(By::Webhook, "");
    let item = started(&w);
    // GitHub dates comments in whole seconds.
    let next_second = || {
        let began = jiff::Timestamp::now().as_second();
        wait_for("the next second", || jiff::Timestamp::now().as_second() > began);
    };
    wait_for("the delivery to be recorded", || inbox(&w).is_empty());
    next_second();
    w.github.comment(&item, "alice", "the-loop add-collaborator @bob");
    w.wait_event("control.command", |event| event["effect"] == "granted");
    w.cli(&["remove-collaborator", "bob", "--work-item", "octo/app#1"]).ok();
    next_second();
    lose_the_database(&w);

    w.github.comment(&item, "bob", "words of bob's");
    told(&w, &item, "may have been revoked");
    say(&w, &item, "words of alice's");
    assert_eq!(w.agent.count("words of bob's"), 0);
}
