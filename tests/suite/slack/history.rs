//! Reading a channel and its threads.

use serde_json::json;

use super::*;
use crate::support::slack::{ALICE, AT_BOT, STRANGER};

#[test]
fn a_busy_channel_is_read_from_its_newest_end() {
    let (w, slack) = world("");
    started(&w, &slack);
    for _ in 0..10 {
        slack.say(STRANGER, "Chatter since the thread began.");
    }
    w.cli(&["channels", "poll"]).ok();
    slack.control("set", json!({ "page_size": 2 }));
    slack.say(ALICE, &format!("{AT_BOT} help"));
    w.cli(&["channels", "poll"]).ok().says("processed 1");
}

#[test]
fn the_bot_token_reads_a_private_channels_threads_and_a_refusal_has_its_fix() {
    let (w, slack) = world("channel: secret, userTokenEnv: A_TOKEN_THAT_IS_NOT_SET");
    let (item, root) = started(&w, &slack);
    slack.reply(&root, ALICE, "In private.");
    w.cli(&["channels", "poll"]).ok().says("delivered 1");
    w.cli(&["doctor", "slack"]).ok().says("threads can be read");

    slack.control("set", json!({ "scopes": ["chat:write", "channels:history"] }));
    w.cli(&["channels", "poll"]).exits(1);
    let fix = |kind| observed(&w, kind).unwrap()["fix"].to_string();
    assert!(fix("slack-unread").contains("reinstall the app"));

    slack.refuse("chat.postMessage", "org_login_required");
    ask(&w, &item, "During a migration?", &[]);
    assert!(fix("channel-backlog").contains("moving this workspace"));
}
