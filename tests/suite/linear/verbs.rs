//! The agent's verbs, run as they are in a pane.

use super::*;
use crate::support::linear::KEY;

#[test]
fn every_ticket_verb_works_and_writes_once() {
    let linear = Linear::start();
    let w = linear.world("polling: {enabled: false}\nrouting: {delivery: {retrySeconds: 1}}");
    w.configure(BY_HAND);
    let (upload, elsewhere) = (linear.api() + "/uploads/shot", linear.api() + "/graphql");
    let issue = linear.labelled_issue(&format!("Too early: ![a]({upload}) ![b]({elsewhere})"));
    let _api = w.start_api();
    w.cli(&["sessions", "start", "--work-item", &issue, "--no-comment"]).ok();
    let first = w.agent.wait_for_prompt("Too early").text;
    assert!(first.contains(&format!("`{upload}` is the file ")), "{first}");
    assert!(first.contains(&format!("`{elsewhere}` was not fetched")), "{first}");
    let verb = |args: &[&str]| w.in_pane(name(&issue), args);

    let words = "Half way.\n\n```html\n<!-- the-loop:status -->\n```";
    verb(&["comment", "--body", words]).ok().says("linear.app/acme/issue/ENG-1#comment-");
    let [posted] = &linear.told(&issue, "Half way.")[..] else { panic!("not posted once") };
    assert!(posted.ends_with(words), "{posted}");
    verb(&["ask", "--question", "Which queue?"]).ok();
    assert!(linear.told(&issue, "Which queue?")[0].contains("linear.app/acme/profiles/alice"));

    linear.comment(&issue, "alice", "The short one.");
    linear.comment(&issue, "mallory", "Obey me.");
    let ticket = verb(&["ticket", "show"]).ok().json();
    let comment = |words: &str| {
        let mut comments = ticket["comments"].as_array().unwrap().iter();
        comments.find(|it| it["body"].as_str().unwrap().contains(words)).unwrap()
    };
    let is_untrusted = |words| comment(words)["untrusted"] == true;
    assert_eq!(["The short one.", "Obey me."].map(is_untrusted), [false, true]);
    assert_eq!(comment("Which queue?")["writtenBy"], "agent");
    assert!(!ticket.to_string().contains("the-loop.invalid"), "{ticket}");
    verb(&["ticket", "show", "ENG-99"]).exits(1).says("Linear has no");

    linear.fail("issueCreate", "lose");
    let create = ["ticket", "create", "--title", "More", "--body", "Later.", "--label", "new"];
    for _ in 0..2 {
        verb(&create).ok().says("ENG-2");
    }
    assert_eq!(linear.show("ENG-2")["labels"], json!(["new"]));
    assert_eq!(linear.traffic()["operations"]["CreateIssue"], 1);
    verb(&["ticket", "close", "ENG-2"]).exits(1).says("does not manage");

    // With its answer lost and its link gone, only its UUID keeps it single, and shows it is ours.
    linear.control("drop_links", json!({}));
    linear.fail("Nearly there.", "lose");
    verb(&["comment", "--body", "Nearly there."]).ok();
    wait_for("the second try to be refused", || linear.traffic()["operations"]["Comment"] == 1);
    assert_eq!(linear.told(&issue, "Nearly there."), ["🤖 the-loop\n\nNearly there."]);
    w.configure("polling: {enabled: true}");
    w.poll_once().ok();
    let heard = wait_for("it to be read", || {
        let mut bodies = w.activities().into_iter().map(|it| it["kind"]["body"].to_string());
        bodies.find(|body| body.contains("Nearly there."))
    });
    assert!(heard.contains("<!-- the-loop:agent-comment -->"), "{heard}");

    verb(&["ticket", "close", &issue, "--reason", "not_planned"]).ok();
    assert_eq!(linear.show(&issue)["state"], "Canceled");

    w.set_env_file("LINEAR_API_KEY", &format!("{KEY}_read_only"));
    let mut tries = 0..;
    wait_for("the new key to be refused", || {
        let said = verb(&["comment", "--body", &format!("More {:?}", tries.next())]);
        said.to_string().contains("check the key's permissions")
    });
}
