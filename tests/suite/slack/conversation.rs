//! Questions, replies and buttons in an item's thread.

use serde_json::json;

use super::*;
use crate::support::slack::{ALICE, AT_BOT, STRANGER};

/// Sends one more reply and waits for it everywhere, so that all before it have had their effect.
#[track_caller]
fn flush(w: &World, slack: &Slack, item: &Item, root: &Message, word: &str) {
    slack.reply(root, ALICE, word);
    w.agent.wait_for_prompt(word);
    wait_for("the reply on the ticket", || times_told(w, item, word) == 1);
}

#[test]
fn a_question_reaches_the_thread_and_its_answer_the_agent_and_the_ticket_once() {
    let (w, slack) = socket_world("");
    let (item, root) = started(&w, &slack);
    w.start();
    w.github.comment(&item, "alice", "[agent:run the-loop ask --question 'Which database?']");
    let question = slack.wait_post("Which database?");
    assert_eq!(question.thread_ts, root.ts);

    slack.reply(&root, STRANGER, "Use Mongo");
    let answer = slack.reply(&root, ALICE, "Postgres &gt;= 16, see <https://pg.example/d|docs>");
    let words = "Postgres >= 16, see docs (https://pg.example/d)";
    w.agent.wait_for_prompt(words);
    slack.wait_reaction(&answer, "white_check_mark");
    assert_eq!(slack.reactions(&answer), ["eyes", "white_check_mark"]);

    // A mention arrives as two events; then come an edit, a retry of everything, and a restart.
    slack.reply(&root, ALICE, &format!("{AT_BOT} and add an index"));
    w.agent.wait_for_prompt("and add an index");
    let edit = json!({ "channel": answer.channel, "ts": answer.ts, "text": "Postgres 17" });
    slack.control("edit", edit);
    slack.control("redeliver", json!({}));
    wait_for("every ack", || slack.sockets().unacked == 0);
    assert!(slack.sockets().slowest_ack < 3.0);
    w.cli(&["restart"]).ok();
    flush(&w, &slack, &item, &root, "That is all.");
    // The poller has read the mirrored comments once it has read a later one.
    w.github.comment(&item, "alice", "Seen on GitHub.");
    w.agent.wait_for_prompt("Seen on GitHub.");

    for (text, times) in [("Postgres", 1), ("and add an index", 1), ("Mongo", 0)] {
        assert_eq!((w.agent.count(text), times_told(&w, &item, text)), (times, times), "{text}");
    }
    assert_eq!(times_told(&w, &item, &format!("**Alice** wrote in Slack:\n\n> {words}")), 1);
    assert_eq!((slack.posts("Which database?").len(), slack.posts("octo/app#").len()), (1, 1));
    assert_eq!(dropped(&w, "unauthorized-actor"), 1);
    assert_eq!(slack.whispers(STRANGER), [""; 0]);
    let log = std::fs::read_to_string(w.event_log()).unwrap();
    assert!(!log.contains("xoxb-") && !log.contains("xapp-") && !log.contains("ticket="));
}

#[test]
fn a_kill_at_any_step_and_a_downtime_lose_and_repeat_nothing() {
    let (w, slack) = socket_world("");
    let (item, root) = started(&w, &slack);
    for step in ["slack-acknowledged", "slack-applied"] {
        let mut command = w.command("the-loop-slack-listener");
        let mut doomed = Process::spawn(command.env("THE_LOOP_CRASH_AT", step));
        // Only the socket may bring this one, and nothing may bring it again.
        slack.refuse("conversations.history", "internal_error");
        wait_for("a socket", || slack.sockets().open == 1);
        slack.reply(&root, ALICE, &format!("Killed at {step}."));
        doomed.wait().exits(KILLED);
        // At the later step, the handler may have got there before the acknowledgement.
        if step == "slack-acknowledged" {
            wait_for("the acknowledgement", || slack.sockets().unacked == 0);
        }
        let mut survivor = w.daemon("the-loop-slack-listener");
        w.agent.wait_for_prompt(step);
        survivor.terminate();
        wait_for("no socket", || slack.sockets().open == 0);
    }
    assert!(observed(&w, "slack-unread").is_some());

    slack.heal();
    slack.control("set", json!({ "page_size": 2 }));
    let missed = [1, 2, 3, 4, 5].map(|n| slack.reply(&root, ALICE, &format!("Missed {n}.")).text);
    let _listener = listen(&w, &slack);
    w.agent.wait_for_prompt("Missed 5.");
    flush(&w, &slack, &item, &root, "That is all.");
    let heard: String = w.agent.prompts().into_iter().map(|p| p.text).collect();
    assert!(missed.iter().map(|text| heard.find(text).unwrap()).is_sorted());
    for text in missed.iter().map(String::as_str).chain(["slack-acknowledged", "slack-applied"]) {
        assert_eq!((w.agent.count(text), times_told(&w, &item, text)), (1, 1), "{text}");
    }
    assert_eq!(observed(&w, "slack-unread"), None);
}

#[test]
fn a_button_answers_once_however_often_it_arrives() {
    let (w, slack) = socket_world("");
    let (item, root) = started(&w, &slack);
    let _listener = listen(&w, &slack);
    ask(&w, &item, "Which port?", &["--default", "port 8080"]);
    let question = slack.wait_post("Which port?");
    assert_eq!(question.buttons(), ["the-loop:default"]);

    for user in [STRANGER, ALICE, ALICE] {
        slack.press(&question, user, "the-loop:default");
    }
    wait_for("the buttons to go", || slack.wait_post("Which port?").buttons().is_empty());
    slack.control("redeliver", json!({}));
    flush(&w, &slack, &item, &root, "That is all.");
    assert_eq!((w.agent.count("port 8080"), times_told(&w, &item, "> port 8080")), (1, 1));
    assert_eq!((dropped(&w, "unauthorized-actor"), dropped(&w, "duplicate")), (1, 1));
    slack.wait_whisper(ALICE, "already answered");
}

#[test]
fn control_words_need_their_grant_and_an_authorized_member() {
    let (w, slack) = socket_world("");
    let (item, root) = started(&w, &slack);
    let _listener = listen(&w, &slack);
    let status = || w.cli(&["sessions", "list", "--format", "json"]).stdout;

    let ungranted = slack.reply(&root, ALICE, "pause");
    slack.wait_whisper(ALICE, "does not grant control.command");
    slack.wait_reaction(&ungranted, "warning");

    set(&w, EVERY_GRANT);
    let record = w.root.join(format!("portable/github-octo-app-{}.json", item.number));
    let mut stored: Value = serde_json::from_slice(&std::fs::read(&record).unwrap()).unwrap();
    stored["collaborators"] = json!({ "users": [{ "login": "bob", "slack": "UBOB" }] });
    std::fs::write(&record, stored.to_string()).unwrap();
    slack.reply(&root, "UBOB", "the-loop stop");
    slack.wait_whisper("UBOB", "may talk to the agent, and no more");
    slack.reply(&root, "UBOB", "stop using the old API");
    w.agent.wait_for_prompt("stop using the old API");

    let pause = slack.reply(&root, ALICE, &format!("{AT_BOT} pause"));
    slack.wait_reaction(&pause, "white_check_mark");
    assert!(status().contains("\"paused\""));
    let held = slack.reply(&root, ALICE, "Said during the pause.");
    slack.wait_reaction(&held, "eyes");
    assert_eq!(w.agent.count("during the pause"), 0);
    slack.reply(&root, ALICE, "the-loop resume");
    w.agent.wait_for_prompt("Said during the pause.");
    slack.wait_reaction(&held, "white_check_mark");
    wait_for("both commands on the ticket", || times_told(&w, &item, "gave a command") == 2);

    slack.reply(&root, ALICE, "stop");
    let unheard = slack.reply(&root, ALICE, "Anyone there?");
    slack.wait_reaction(&unheard, "warning");

    w.configure("routing: {authorizedUsers: [alice]}");
    slack.reply(&root, ALICE, "start");
    wait_for("a removed member to be refused", || dropped(&w, "unauthorized-actor") == 1);
}

#[test]
fn poll_mode_hears_an_ordinary_channel_and_is_cheap_when_idle() {
    let (w, slack) = world(&format!("channel: '#loop', {EVERY_GRANT}"));
    slack.say(ALICE, &format!("{AT_BOT} from before the-loop was here"));
    let (item, root) = started(&w, &slack);
    ask(&w, &item, "Which port?", &["--default", "8080"]);
    assert!(slack.wait_post("Which port?").buttons().is_empty(), "a press could not be heard");

    slack.reply(&root, ALICE, "By command.");
    slack.reply(&root, STRANGER, "Not allowed.");
    w.cli(&["channels", "poll"]).ok().says("processed 2, delivered 1, created 0, dropped 1");
    w.agent.wait_for_prompt("By command.");
    slack.reply(&root, ALICE, "By cron.");
    w.poll_once().ok();
    w.agent.wait_for_prompt("By cron.");

    set(&w, "read: {intervalSeconds: 1}");
    let _poller = w.daemon("the-loop-poller");
    flush(&w, &slack, &item, &root, "By the daemon.");
    let calls = |method| slack.calls(&format!("conversations.{method}")).len();
    let (history, replies) = (calls("history"), calls("replies"));
    wait_for("two idle reads", || calls("history") >= history + 2);
    assert_eq!((calls("replies"), calls("list")), (replies, 1));
    assert_eq!((w.agent.count("By command."), w.agent.count("By cron.")), (1, 1));
    assert_eq!(w.events("channel.created").len(), 0);
}

/// Starts the suite with the graph on, and an agent on the ad-hoc loop.
fn start_in_graph(w: &World, commands: &[&str]) -> Item {
    w.remote("octo/app");
    let checkouts = w.dir.join("checkouts");
    w.configure(&format!(
        "routing: {{graph: {{enabled: true}}, workspace: {{root: '{}'}}}}",
        checkouts.display()
    ));
    let item = w.github.labelled_issue("octo/app", "alice");
    w.start();
    for (round, command) in commands.iter().enumerate() {
        let asked = || times_told(w, &item, "**Waiting for you:") >= round;
        wait_for("a gate", asked);
        w.github.comment(&item, "alice", command);
    }
    wait_for("an agent", || !w.agent.prompts().is_empty());
    item
}

#[test]
fn a_gate_moves_only_by_its_grant_and_its_own_buttons() {
    let (w, slack) = socket_world("subscribe: [decision-pending, work-item-complete]");
    let item = start_in_graph(&w, &["the-loop do"]);
    let gate = |round: usize| {
        let complete = format!("[agent:run the-loop graph complete {item}]");
        w.github.comment(&item, "alice", &complete);
        wait_for("the gate", || slack.posts("A decision is needed").into_iter().nth(round))
    };
    let node =
        || w.cli(&["check", &item.to_string(), "--format", "json"]).json()["currentNode"].clone();

    set(&w, EVERY_GRANT);
    w.wait_event("config.reloaded", |_| true);
    let first = gate(0);
    assert_eq!(first.buttons(), ["the-loop:approve", "the-loop:changes"]);
    set(&w, "publish: [work-item.reply]");
    let ungranted = slack.reply(&first, ALICE, "done");
    slack.wait_reaction(&ungranted, "white_check_mark");
    assert_eq!(node(), "review");

    set(&w, EVERY_GRANT);
    slack.reply(&first, ALICE, "changes requested: add tests");
    wait_for("more work", || node() == "work");
    let second = gate(1);
    slack.press(&first, ALICE, "the-loop:approve");
    slack.wait_whisper(ALICE, "no longer open");
    assert_eq!(node(), "review");
    slack.press(&second, ALICE, "the-loop:approve");
    slack.wait_post("Complete");
}

#[test]
fn a_pull_requests_gate_is_answered_by_its_button_in_the_items_thread() {
    let (w, slack) = socket_world(&format!("subscribe: [pr-review-pending], {EVERY_GRANT}"));
    w.configure("routing: {tmux: {sessionPerPr: always}}");
    let item = start_in_graph(&w, &["the-loop start", "the-loop execute"]);
    // Only there does a pull request get a loop of its own.
    let skip = ["graph", "force", "octo/app#1", "--to", "implementation"];
    w.cli(&[&skip[..], &["--reason", "Skip the specs"]].concat()).ok();
    let propose = "git switch -qc fix && git commit -qm fix --allow-empty && git push -q origin HEAD \
                   && the-loop pr create --title Fix --body Fix --base main";
    w.github.comment(&item, "alice", &format!("[agent:run {propose}]"));
    let pull = Item::new("octo/app", item.number + 1);
    w.agent.wait_for_prompt(&format!("Assignment for {pull}"));
    let force = ["graph", "force", "octo/app#1", "--pr", "2", "--to", "pr-approval"];
    w.cli(&[&force[..], &["--reason", "Skip to the gate"]].concat()).ok();

    slack.press(&slack.wait_post("A review is needed"), ALICE, "the-loop:approve");
    w.agent.wait_for_prompt(&format!("Assignment for {pull}: complete"));
    wait_for("the approval on the pull request", || times_told(&w, &pull, "> approved") == 1);
}
