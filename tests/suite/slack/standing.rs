//! A standing session's thread, in both directions.

use serde_json::json;

use super::*;
use crate::support::slack::ALICE;

const SESSIONS: &str = "standingSessions: {enabled: true, sessions: [{name: quiet, autoStart: false}, \
    {name: triage, prompt: Triage., autoStart: false, slack: {enabled: true, channel: other}}]}";

#[test]
fn a_standing_session_hears_and_answers_in_a_thread_of_its_own() {
    let (w, slack) = socket_world(EVERY_GRANT);
    w.configure(SESSIONS);
    w.configure("service: {hostIngresses: false}");
    let _listener = listen(&w, &slack);
    assert!(slack.command("standing start triage").starts_with("triage: started"));
    let root = slack.wait_post("Standing session triage");
    assert_eq!(root.channel, "C0OTHER01");
    w.wait_event("channel.thread_opened", |_| true);
    let answer = |words: &str| {
        let run = format!("[agent:run the-loop standing reply triage --text '{words}']");
        slack.reply(&root, ALICE, &format!("What is open? {run}"));
        assert_eq!(slack.wait_post(words).thread_ts, root.ts);
    };
    answer("Two issues, without an API.");
    let prompt = w.agent.wait_for_prompt("What is open?").text;
    assert!(prompt.contains("Send your answer with `the-loop standing reply triage"), "{prompt}");
    let _api = w.start_api();
    answer("Three issues, through the API.");
    w.wait_event("api.request", |event| event["path"] == "/standing-sessions/reply");

    slack.command("standing say triage And what is late?");
    w.agent.wait_for_prompt("And what is late?");
    assert!(slack.command("standing list").contains("• triage: "));
    slack.command("standing start quiet");
    slack.wait_answer(&slack.slash(ALICE, "standing say quiet Hello"), "stays in its pane");
    let reply = |name, text| w.cli(&["standing", "reply", name, "--text", text]);
    reply("quiet", "Hello").exits(1).says("has no thread");
    reply("triage", " ").exits(2).says("empty");
    reply("nobody", "Hello").exits(1).says("no standing session");

    assert!(slack.command("standing stop triage").starts_with("triage: stopped"));
    slack.reply(&root, ALICE, "Still there?");
    slack.wait_whisper(ALICE, "triage is not running");
}

#[test]
fn a_long_answer_arrives_whole_and_once() {
    let (w, slack) = world("");
    w.configure(SESSIONS);
    w.cli(&["standing", "start", "triage"]).ok();
    slack.wait_post("Standing session triage");
    let lines = Vec::from_iter((0..1500).map(|n| format!("Finding <{n}>.")));
    slack.control("lose_answer", json!({ "method": "chat.postMessage" }));
    w.cli(&["standing", "reply", "triage", "--text", &lines.join("\n")]).ok();
    w.poll_once().ok();

    let posts = slack.posts("The agent wrote");
    let sections = posts.iter().flat_map(|post| &post.blocks[1..]);
    let shown = sections.flat_map(|block| block["text"]["text"].as_str().unwrap().lines());
    let shown = shown.map(|line| line.replace("&lt;", "<").replace("&gt;", ">"));
    assert_eq!(Vec::from_iter(shown), lines);
    assert!(posts.len() > 1 && posts[1].text.contains("(2/"));
}
