//! `channels/undelivered.json`.

use std::fs;
use std::path::PathBuf;

use serde_json::json;

use super::*;

fn file(w: &World) -> PathBuf {
    w.root.join("channels/undelivered.json")
}

fn pending(w: &World) -> u64 {
    w.status()["channelDelivery"]["pending"].as_u64().unwrap()
}

fn questions(slack: &Slack) -> Vec<String> {
    let last_line = |post: Message| post.text.lines().last().unwrap().to_owned();
    slack.posts("The agent asks").into_iter().map(last_line).collect()
}

#[test]
fn all_144_refused_questions_arrive_in_order_across_a_sigkill() {
    let (w, slack) = world("retrySeconds: 1");
    let (item, _) = started(&w, &slack);
    w.configure("service: {hostIngresses: false}");
    let _api = w.start_api();
    let mut command = w.command("the-loop-poller");
    let mut doomed = Process::spawn(command.env("THE_LOOP_CRASH_AT", "slack-posted:70"));

    slack.refuse("chat.postMessage", "channel_not_found");
    let asked: Vec<String> = (1..=144).map(|n| format!("Question {n}?")).collect();
    asked.iter().for_each(|question| ask(&w, &item, question, &[]));
    wait_for("all of them in the backlog", || pending(&w) == 144);
    let status = w.cli(&["status"]).ok().says("channels    144 event(s) undelivered, oldest ");
    status.says(" ago (slack: channel_not_found) — retried every 1s");
    assert_eq!(w.events("channel.undelivered").len(), 144);

    // It dies between Slack taking the 70th and the file saying so.
    slack.heal();
    doomed.wait().exits(KILLED);
    assert_eq!((questions(&slack).len(), pending(&w)), (70, 75));
    w.cli(&["status"]).says("nothing drains them");
    let _poller = w.daemon("the-loop-poller");
    wait_for("an empty backlog", || pending(&w) == 0);
    assert_eq!(questions(&slack), asked);
    assert!(!w.cli(&["status"]).stdout.contains("undelivered"));
}

#[test]
fn the_python_releases_backlog_is_read_and_the_receiver_drains_it() {
    let (w, slack) = world("");
    w.configure("polling: {enabled: false}\nservice: {enabled: false}\nwebhooks: {ghWebhook: {enabled: true}}");
    let entry = json!({
        "at": "2020-12-25T08:56:45Z", "attempts": 0, "lastAttemptAt": "", "lastError": "slack: is_archived",
        "channels": ["slack"], "event": {
            "eventType": "session.awaiting_input", "workItem": "github:octo/app#8", "text": "Inherited?",
            "url": "", "detail": {}, "source": "cli", "summary": "", "actor": {},
        },
    });
    fs::create_dir_all(w.root.join("channels")).unwrap();
    let stored = json!({ "version": 1, "pending": { "20201225T085645.934889Z-7a238062": entry } });
    fs::write(file(&w), stored.to_string()).unwrap();
    let mut reading = w.status()["channelDelivery"].clone();
    assert!(reading["waitedSeconds"].take().as_u64().unwrap() > 86_400);
    let expected = json!({
        "pending": 1, "oldest": "2020-12-25T08:56:45Z", "waitedSeconds": null,
        "lastError": "slack: is_archived", "channels": ["slack"],
    });
    assert_eq!(reading, expected);

    slack.refuse("chat.postMessage", "token_revoked");
    let mut receiver = w.daemon("the-loop-gh-webhook");
    let line = "(slack: token_revoked) — retried every 60s";
    wait_for("a retry", || w.cli(&["status"]).stdout.contains(line));
    w.cli(&["status"]).ok();
    w.cli(&["status", "--strict"]).exits(1);
    receiver.terminate();

    slack.heal();
    let _receiver = w.daemon("the-loop-gh-webhook");
    w.wait_event("channel.delivered_late", |e| e["work_item"] == "github:octo/app#8");
    assert_eq!(questions(&slack), ["Inherited?"]);
    let empty = json!({ "pending": 0, "oldest": "", "waitedSeconds": 0, "lastError": "" });
    assert_eq!(w.status()["channelDelivery"], empty);
}

#[test]
fn only_deleting_the_file_abandons_it_and_a_lost_answer_posts_once() {
    let (w, slack) = world("");
    let (item, _) = started(&w, &slack);
    slack.refuse("chat.postMessage", "not_in_channel");
    ask(&w, &item, "Abandoned?", &[]);
    assert!(observed(&w, "channel-backlog").unwrap()["fix"].to_string().contains("invite the app"));
    fs::remove_file(file(&w)).unwrap();

    slack.heal();
    slack.control("lose_answer", json!({ "method": "chat.postMessage" }));
    ask(&w, &item, "Once?", &[]);
    assert_eq!(pending(&w), 1);
    w.poll_once().ok();
    assert_eq!((questions(&slack), pending(&w)), (vec!["Once?".to_owned()], 0));

    fs::write(file(&w), "{\"pending\": {torn").unwrap();
    assert!(observed(&w, "channel-backlog-unreadable").is_some());
    ask(&w, &item, "After the damage?", &[]);
    slack.wait_post("After the damage?");
    w.cli(&["status"]).says("undelivered.json.corrupt-");
}

#[test]
fn a_refused_thread_holds_up_only_its_own_item() {
    let (w, slack) = world("");
    let ((one, _), (other, _)) = (started(&w, &slack), started(&w, &slack));
    let refuse_threads = || slack.refuse("chat.postMessage", "cannot_reply_to_message");
    refuse_threads();
    ask(&w, &one, "First?", &[]);
    ask(&w, &one, "Second?", &[]);
    slack.heal();
    ask(&w, &other, "Unhindered?", &[]);
    assert_eq!(questions(&slack), ["Unhindered?"]);
    assert_eq!(pending(&w), 2);

    refuse_threads();
    ask(&w, &other, "Third?", &[]);
    let tries = || slack.calls("chat.postMessage").len();
    let before = tries();
    w.poll_once().ok();
    assert_eq!(tries() - before, 2, "one try for each item");
    slack.heal();
    w.poll_once().ok();
    assert_eq!(questions(&slack)[1..], ["First?", "Second?", "Third?"]);
}

#[test]
fn an_alert_does_not_queue_behind_the_backlog() {
    let (w, slack) = world("");
    let (item, _) = started(&w, &slack);
    slack.refuse("chat.postMessage", "not_in_channel");
    ask(&w, &item, "Waiting?", &[]);
    slack.heal();
    w.configure("service: {hostIngresses: false}\nalerts: {afterSeconds: 1}");
    let _api = w.start_api();
    slack.wait_post("poller: it is not running");
    assert_eq!(pending(&w), 1);
}
