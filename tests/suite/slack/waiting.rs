//! What a sender is told while their message or command waits, and when it ends.

use std::time::{SystemTime, UNIX_EPOCH};

use serde_json::json;

use super::*;
use crate::support::slack::{ALICE, AT_BOT};

const ALICES_DIRECT_MESSAGES: &str = "DALICE001";

#[test]
fn a_command_that_is_retried_says_so_and_then_how_it_ended() {
    let (w, slack) = socket_world(EVERY_GRANT);
    w.configure("routing: {delivery: {retrySeconds: 1}}");
    let (item, other) = [(); 2].map(|()| w.github.labelled_issue("octo/app", "alice")).into();
    let _listener = listen(&w, &slack);

    w.github.outage();
    let start = slack.slash(ALICE, &format!("start #{}", item.number));
    let forgotten = slack.slash(ALICE, &format!("start #{}", other.number));
    let missing = slack.slash(ALICE, "start #99");
    let new = slack.slash(ALICE, "new Make Vec<T> faster");
    let mention = slack.say(ALICE, &format!("{AT_BOT} Fix the footer"));
    for hook in [&start, &forgotten, &missing, &new] {
        let answers = slack.wait_answer(hook, "I keep trying");
        assert!(!answers.concat().contains("Done"), "{answers:?}");
    }
    slack.wait_whisper(ALICE, "Fix the footer\nNot done yet: ");
    assert_eq!(slack.reactions(&mention), ["eyes"]);

    slack.control("expire", json!({ "name": forgotten }));
    w.github.heal();
    assert_eq!(slack.wait_answer(&start, "Done: ").len(), 3, "received, waits, done");
    slack.wait_answer(&missing, "This was dropped: work-item-not-found");
    slack.wait_answer(&new, "Opened ");
    slack.wait_post("Make Vec&lt;T&gt; faster");
    slack.wait_reaction(&mention, "white_check_mark");
    slack.wait_whisper(ALICE, "Fix the footer\nDone.");
    let late = slack.wait_post(&format!("start #{}\nDone: ", other.number));
    assert_eq!(late.channel, ALICES_DIRECT_MESSAGES);
}

#[test]
fn a_parked_start_is_followed_to_its_end() {
    let (w, slack) = socket_world(EVERY_GRANT);
    w.configure("routing: {delivery: {maxAttempts: 1}}");
    let item = w.github.labelled_issue("octo/app", "alice");
    let working = std::fs::read(w.bin.join("claude")).unwrap();
    std::fs::write(w.bin.join("claude"), "#!/bin/sh\necho 'no licence'; exit 3\n").unwrap();
    let _listener = listen(&w, &slack);
    let start = slack.slash(ALICE, "start #1");
    assert!(!slack.wait_answer(&start, "This was parked").concat().contains("Done"));

    std::fs::write(w.bin.join("claude"), working).unwrap();
    w.cli(&["inbox", "retry", &item.to_string()]).ok();
    slack.wait_answer(&start, "Done: ");
}

#[test]
fn a_held_message_is_not_shown_as_done_after_a_kill_and_late_news_is_a_direct_message() {
    let (w, slack) = socket_world("");
    let (item, root) = started(&w, &slack);
    let name = item.to_string();
    w.cli(&["sessions", "pause", "--work-item", &name]).ok();
    let mut command = w.command("the-loop-slack-listener");
    let mut doomed = Process::spawn(command.env("THE_LOOP_CRASH_AT", "slack-applied"));
    wait_for("a socket", || slack.sockets().open == 1);
    let held = slack.reply(&root, ALICE, "During the pause.");
    doomed.wait().exits(KILLED);

    let _listener = listen(&w, &slack);
    let hour_ago = SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs() - 3600;
    let old = json!({ "text": "An hour ago.", "ts": format!("{hour_ago}.000100") });
    slack.reply_with(&root, ALICE, old);
    let late = slack.wait_post("An hour ago.\nNot done yet: the session is paused");
    assert_eq!(late.channel, ALICES_DIRECT_MESSAGES);
    slack.wait_whisper(ALICE, "During the pause.\nNot done yet: the session is paused");
    wait_for("the second try", || w.events("channel.accepted").len() == 3);
    assert_eq!(slack.reactions(&held), ["eyes"]);

    // A reaction that must be tried again repeats no words.
    slack.refuse("reactions.add", "ratelimited");
    w.cli(&["sessions", "resume", "--work-item", &name]).ok();
    wait_for("a refusal", || slack.calls("reactions.add").contains(&"ratelimited".to_owned()));
    slack.wait_whisper(ALICE, "Done: delivered");
    slack.heal();
    slack.wait_reaction(&held, "white_check_mark");
    assert_eq!(slack.whispers(ALICE).iter().filter(|text| text.contains("Done")).count(), 1);
}
