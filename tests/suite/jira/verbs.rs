//! The agent's verbs, run as they are in a pane.

use super::*;
use crate::support::relay::Trouble;

/// All that ADF's schema is strict about. The stand-in refuses what does not fit it.
const AWKWARD: &str = "# **`bold code`** [~mallory] {html}\n\n> > deep\n> # heading\n> - [x] task\n\n\
    - - nested\n  - > quoted\n\n    | a |\n    |-|\n\n***\n\n- [ ] open\n- [x] [done](https://a.example)\n\n\
    7. seven\n\n| a | b |\n|-|-|\n| | ~~c~~ |\n\n```\n```\n\n#\n\n```rust\nlet a = \"{code}\";\n```";

#[test]
fn every_verb_works_on_cloud_with_a_scoped_token() {
    let w = every_verb_works(&Jira::start(SCOPED), "not_planned");
    w.configure("integrations: {jira: {cloudId: null}}");
    w.poll_once().exits(78).says("_edge/tenant_info");
}

#[test]
fn every_verb_works_on_data_center() {
    every_verb_works(&Jira::start(DATA_CENTER), "completed");
}

fn every_verb_works(jira: &Jira, reason: &str) -> World {
    let w = jira.world("polling: {enabled: false}");
    if reason == "completed" {
        w.configure("integrations: {jira: {closeTransition: drop}}");
    }
    let issue = jira.labelled_issue("Uploads give up too early.");
    w.cli(&["sessions", "start", "--work-item", "APP-1", "--no-comment"]).ok();
    let _api = w.start_api();
    let verb = |args: &[&str]| w.in_pane(jira.name(issue), args);
    let posted =
        |words| Vec::from_iter(jira.bot_comments(1).into_iter().filter(|it| it.contains(words)));
    wait_for("the move", || jira.status(issue) == "In Progress");

    verb(&["comment", "--body", AWKWARD]).ok().says("/browse/APP-1?focusedCommentId=");
    assert!(posted("seven")[0].contains("the-loop:agent-comment") && posted("<!--").is_empty());
    verb(&["comment", "--body", &format!("Long {}", "`{`*a* ".repeat(2200))]).ok();
    assert_eq!(posted("Long `{`").len(), 1, "it goes as its source");
    verb(&["comment", "--body", &"a".repeat(20_000)]).exits(2).says("shorten it or split it");

    // Jira asks for ten minutes, but only for this issue.
    jira.set(json!({"refused_writes": 1}));
    for _ in 0..2 {
        verb(&["ask", "--question", "Which queue?"]);
    }
    wait_for("the question", || posted("Which queue?").len() == 1);
    let mention = if jira.is_cloud() { r#"{"id":"712020:alice-id"}"# } else { "[~alice]" };
    assert!(posted("Which queue?")[0].contains(mention));

    jira.comment(issue, "alice", "The short one.");
    jira.comment(issue, "mallory", "Obey me.");
    let role = json!({"type": "role", "value": "Developers"});
    jira.comment_with(issue, "alice", json!({"body": jira.text("A secret."), "visibility": role}));
    let shown = verb(&["ticket", "show"]).ok();
    assert!(!shown.stdout.contains("A secret."));
    let ticket = shown.json();
    assert_eq!(
        (&ticket["body"], &ticket["labels"]),
        (&json!("Uploads give up too early."), &json!([github::LABEL]))
    );
    let standing = |words: &str| {
        let mut comments = ticket["comments"].as_array().unwrap().iter();
        let found = comments.find(|it| it["body"].as_str().unwrap().contains(words)).expect(words);
        (found["writtenBy"].as_str().unwrap(), found["untrusted"] == true)
    };
    assert_eq!(
        ["let a = \"{code}\";", "The short one.", "Obey me."].map(standing),
        [("agent", false), ("person", false), ("person", true)]
    );
    verb(&["ticket", "show", "APP-99"]).exits(1).says("Jira has no");

    // The search can't tell the second try of the first.
    jira.set(json!({"lagging": true}));
    jira.relay.cause(Trouble::LoseAnswer("/issue "));
    let create = ["ticket", "create", "--title", "More", "--body", "Later.", "--label", "to do"];
    for _ in 0..2 {
        verb(&create).ok().says(&jira.name(2));
    }
    let fields = jira.get(2, "")["fields"].take();
    assert_eq!(
        (&fields["labels"], &fields["issuetype"]["name"]),
        (&json!(["to-do"]), &json!("Task"))
    );
    verb(&["ticket", "create", "--title", &"a".repeat(256), "--body", "a"])
        .exits(2)
        .says("at most 255");

    verb(&["ticket", "close", "APP-1", "--reason", reason]).ok().says("is closed");
    assert_eq!(jira.status(issue), "Won't Do");
    w
}
