//! One member reads Slack, and another owns the item.

use crate::support::cluster::{Cluster, Role};
use crate::support::github::Item;
use crate::support::nats::Nats;
use crate::support::services::observed;
use crate::support::slack::{ALICE, AT_BOT, Slack};
use crate::support::*;

const DONE: &str = "white_check_mark";

/// `reader` listens and runs no agents. `worker` has a listener that stands by.
fn two_listeners() -> (Cluster, Slack) {
    let mut cluster = Cluster::new(Nats::one());
    let slack = Slack::join(cluster.add("reader", Role { works: false, lease: 6, ..Role::WORKER }));
    slack.serve(cluster.add("worker", Role::WORKER));
    for member in &cluster.members {
        member.configure(&format!(
            "alerts: {{slack: false}}
standingSessions: {{enabled: true, sessions: [{{name: triage, autoStart: false, slack: {{enabled: true}}}}]}}
channels: {{slack: {{read: {{mode: socket, splitCheckBeats: 0}}, kickoff: {{labels: ['{}']}},
  publish: [work-item.reply, control.command, work-item.create]}}}}",
            github::LABEL
        ));
        member.join();
        member.start();
        member.await_lease();
        wait_for("the reader to read", || !slack.calls("conversations.history").is_empty());
    }
    cluster["worker"]
        .wait_event("channel.standing_by", |it| it["reason"] == "the member reader reads it");
    (cluster, slack)
}

#[test]
fn what_is_said_reaches_the_owner_once_through_whichever_member_reads() {
    let (cluster, slack) = two_listeners();
    let (reader, worker) = (&cluster["reader"], &cluster["worker"]);
    let item = Item::new("octo/app", 1);

    // Nobody can note the new issue's thread yet, so what is said there has to wait.
    worker.freeze();
    let root = slack.say(ALICE, &format!("{AT_BOT} Fix the footer"));
    slack.press(&slack.wait_post("Opened"), ALICE, "the-loop:command:start");
    let early = slack.reply(&root, ALICE, "Early words. [agent:dialog echo risky]");
    slack.command("help");
    assert!(slack.reactions(&early).is_empty());
    worker.thaw();
    assert_eq!(cluster.wait_for_prompt(&item, "Early words.").0.name, "worker");
    slack.wait_reaction(&early, DONE);

    let asked = worker.wait_event("permission.requested", |_| true);
    let request = asked["request"].as_str().unwrap();
    assert_eq!(slack.wait_post(request).thread_ts, root.ts);
    for words in [&format!("allow {request}"), "pause", "resume"] {
        slack.wait_reaction(&slack.reply(&root, ALICE, words), DONE);
    }
    worker.wait_event("permission.answered", |it| it["answer"] == "allowed");
    slack.wait_reaction(&slack.reply(&root, ALICE, "resume"), "warning");

    worker.cli(&["channels", "poll"]).exits(1).says("the member reader reads it");
    worker.cli(&["doctor", "slack"]).ok().says("Slack is not read here");
    assert_eq!(observed(worker, "slack-disconnected"), None);
    worker.cli(&["standing", "start", "triage"]).ok();
    slack.reply(&slack.wait_post("Standing session triage"), ALICE, "Anyone there?");
    slack.wait_whisper(ALICE, "triage runs on the member worker");
    assert!(observed(worker, "slack-standing-unheard").is_some());
    assert_eq!(slack.sockets().openings, [0]);

    reader.kill();
    let meanwhile = slack.reply(&root, ALICE, "Written meanwhile.");
    slack.wait_reaction(&meanwhile, DONE);
    assert_eq!(observed(worker, "slack-standing-unheard"), None);

    let taken = worker.events("channel.accepted");
    let on_item = taken.iter().filter(|it| it["work_item"] == item.to_string());
    assert_eq!(on_item.count(), 1, "the next reader repeats nothing: {taken:?}");
    assert_eq!(worker.events("channel.created").len(), 0);
    assert_eq!(cluster.github.get("/repos/octo/app/issues").as_array().unwrap().len(), 1);
    let copies =
        |words| cluster.github.bot_comments(&item).iter().filter(|it| it.contains(words)).count();
    wait_for("the last copy", || copies("> Written meanwhile.") > 0);
    assert_eq!(copies("> pause"), 1);
    for words in ["> Early words.", "> Written meanwhile."] {
        let prompts = cluster.prompts_for(&item);
        let heard: usize = prompts.iter().map(|(_, it)| it.text.matches(words).count()).sum();
        assert_eq!((heard, copies(words)), (1, 1), "{words}");
    }
}
