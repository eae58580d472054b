//! What reaches Slack, and in what form.

use serde_json::json;

use super::*;
use crate::support::slack::ALICE;

#[test]
fn relayed_text_mentions_nobody_and_fits() {
    let (w, slack) =
        world("subscribe: [comment.human, comment.agent, work-item.closed], maxChars: 9000");
    let (item, root) = started(&w, &slack);
    ask(&w, &item, "Not subscribed to.", &[]);
    let hostile = "Ping <!channel> <@UALICE001> @here [x](!everyone) **now**";
    w.github.comment(&item, "alice", hostile);
    w.github.comment(&item, "alice", &format!("Long {}\n\nThe end?", "<&>é ".repeat(8000)));
    w.poll_once().ok();
    let ping =
        slack.wait_post("Ping &lt;!channel&gt; &lt;@UALICE001&gt; @here [x](!everyone) *now*");
    assert!(ping.text.contains("alice commented"));
    let long = json!(slack.wait_post("Long ").blocks).to_string();
    assert!(long.contains("The end?") && long.contains("Read all of it on GitHub"));

    w.cli(&["comment", "--work-item", &item.to_string(), "--body", "Pushed."]).ok();
    assert!(slack.wait_post("Pushed.").text.ends_with("\nPushed."), "no signature or marker");
    slack.reply(&root, ALICE, "Said in Slack.");
    w.poll_once().ok();
    w.github.close(&item, "alice");
    w.poll_once().ok();
    slack.wait_post("Closed");

    let posts = slack.posts("");
    assert!(posts.iter().all(|post| post.mentions.is_empty() && post.thread_ts == root.ts));
    assert!(
        posts
            .iter()
            .all(|post| !post.text.contains("Not subscribed") && !post.text.contains("Said in"))
    );
    assert!(slack.calls("chat.postMessage").iter().all(String::is_empty));
}

#[test]
fn posts_keep_to_slacks_pace_and_obey_retry_after() {
    let (w, slack) = world("");
    let (item, _) = started(&w, &slack);
    let throttled =
        || slack.calls("chat.postMessage").iter().filter(|e| *e == "ratelimited").count();
    set(&w, "postIntervalMillis: null");
    slack.control("set", json!({ "post_interval": 1 }));
    (1..=8).for_each(|n| ask(&w, &item, &format!("Paced {n}"), &[]));
    assert_eq!((slack.posts("Paced").len(), throttled()), (8, 0));

    set(&w, "postIntervalMillis: 0");
    slack.refuse("chat.postMessage", "ratelimited");
    ask(&w, &item, "Throttled", &[]);
    assert_eq!(throttled(), 2, "one try, and one more after the wait");
    slack.heal();
    w.poll_once().ok();
    assert_eq!((slack.posts("Throttled").len(), throttled()), (1, 2));
}

#[test]
fn a_thread_outlives_a_deleted_root_and_follows_the_channel() {
    let (w, slack) = world("");
    let (item, root) = started(&w, &slack);
    slack.control("delete", json!({ "channel": root.channel, "ts": root.ts }));
    ask(&w, &item, "Orphaned?", &[]);
    slack.reply(&slack.wait_post("Orphaned?"), ALICE, "Heard all the same.");
    w.poll_once().ok();
    w.agent.wait_for_prompt("Heard all the same.");

    set(&w, "channel: other");
    ask(&w, &item, "Moved?", &[]);
    let moved = slack.wait_post("Moved?");
    let listed = w.cli(&["channels", "threads", "--json", "--work-item", "octo/app#1"]).ok().json();
    let link = format!(
        "https://example.slack.com/archives/C0OTHER01/p{}",
        moved.thread_ts.replace('.', "")
    );
    let expected = json!([{
        "workItem": "github:octo/app#1", "channel": "C0OTHER01", "thread": moved.thread_ts,
        "opened": listed[0]["opened"], "origin": "event", "permalink": link, "listen": "all",
    }]);
    assert_eq!(listed, expected);
    w.cli(&["channels", "threads", "--work-item", "octo/app#9"])
        .exits(1)
        .says("has no Slack thread");
}
