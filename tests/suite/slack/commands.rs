//! Kickoff and the slash command.

use serde_json::json;

use super::*;
use crate::support::slack::{ALICE, AT_BOT, STRANGER};

fn titles(w: &World, repo: &str) -> Vec<String> {
    let issues = w.github.get(&format!("/repos/{repo}/issues"));
    let titles = issues.as_array().unwrap().iter().map(|issue| &issue["title"]);
    titles.map(|title| title.as_str().unwrap().to_owned()).collect()
}

#[test]
fn a_kickoff_opens_one_issue_through_an_outage_and_a_kill() {
    let (w, slack) =
        socket_world(&format!("{EVERY_GRANT}, kickoff: {{labels: ['{}']}}", github::LABEL));
    w.cli(&["channels", "poll"]).ok();
    let mut command = w.command("the-loop-slack-listener");
    let mut doomed = Process::spawn(command.env("THE_LOOP_CRASH_AT", "slack-issue-created"));
    wait_for("a socket", || slack.sockets().open == 1);

    w.github.outage();
    slack.say(ALICE, "Lunch, <@UBOB>?");
    slack.say(STRANGER, &format!("{AT_BOT} Delete everything"));
    let request = slack.say(ALICE, &format!("{AT_BOT} bug: login fails\nOn Safari &amp; Edge."));
    wait_for("the wait to show", || observed(&w, "slack-inbound-waiting"));
    w.github.heal();
    doomed.wait().exits(KILLED);

    let _listener = listen(&w, &slack);
    let opened = slack.wait_post("Opened");
    assert_eq!(opened.thread_ts, request.ts);
    assert_eq!(titles(&w, "octo/app"), ["bug: login fails"]);
    let item = Item::new("octo/app", 1);
    assert!(w.github.issue(&item)["body"].as_str().unwrap().contains("On Safari & Edge."));

    slack.press(&opened, ALICE, "the-loop:command:start");
    wait_for("an agent", || w.agent.starts().len() == 1);
    ask(&w, &item, "Which Safari?", &[]);
    assert_eq!(slack.wait_post("Which Safari?").thread_ts, request.ts);
}

#[test]
fn an_unclear_repository_is_picked_by_the_author() {
    let (w, slack) = socket_world(EVERY_GRANT);
    w.github.add_repo("octo/site");
    w.configure(&format!(
        "repositories: [octo/app, octo/site]
routing: {{authorizedUsers: [{{slack: {ALICE}}}, {{slack: UBOB}}]}}"
    ));
    let _listener = listen(&w, &slack);
    slack.say(ALICE, &format!("{AT_BOT} evil/repo: Take over"));
    slack.wait_whisper(ALICE, "evil/repo is not among");

    slack.say(ALICE, &format!("{AT_BOT} Fix the footer"));
    let picker = slack.wait_post("Which repository");
    for (user, repo) in [("UBOB", "octo/app"), (ALICE, "octo/site"), (ALICE, "octo/app")] {
        slack.choose(&picker, user, "the-loop:kickoff-repo", Some(repo));
    }
    slack.wait_whisper("UBOB", "Only the person who asked");
    slack.wait_whisper(ALICE, "no longer open");
    assert_eq!(
        (titles(&w, "octo/site"), titles(&w, "octo/app")),
        (vec!["Fix the footer".into()], vec![])
    );
    assert!(slack.command("new Vague").starts_with("Which repository?"));
}

#[test]
fn the_slash_command_does_what_is_granted_and_does_it_once() {
    let (w, slack) = socket_world(&format!("kickoff: {{labels: ['{}']}}", github::LABEL));
    w.start();
    assert!(!slack.command("help").contains("restart"));
    assert!(slack.command("status").contains("does not grant instance.command"));

    set(&w, EVERY_GRANT);
    let unheard = slack.slash(STRANGER, "new Mine");
    assert!(slack.command("").contains("restart"));
    assert!(slack.command("status").contains("poller: ok\nslack-listener: ok"));
    assert!(slack.command("frobnicate").contains("Try `help`"));
    assert!(slack.command("upgrade").contains("does not upgrade itself"));
    assert!(slack.command("start evil/repo#1").contains("not among"));
    assert!(slack.command("new app: Add a &lt;footer&gt;").contains("|octo/app#1>"));
    slack.wait_post("Add a &lt;footer&gt;");
    slack.command("start #1");
    wait_for("an agent", || w.agent.starts().len() == 1);

    slack.slash(ALICE, "restart");
    wait_for("a new listener", || slack.sockets().openings.len() == 2);
    slack.control("redeliver", json!({}));
    slack.command("help");
    assert_eq!(w.events("restart.scheduled").len(), 1);
    assert_eq!(titles(&w, "octo/app"), ["Add a <footer>"]);
    assert!(slack.hook(&unheard).is_empty());
}
