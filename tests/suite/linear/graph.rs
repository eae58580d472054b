//! Phases on a ticket whose comments lose their HTML and get their lists rewritten.

use super::*;

#[test]
fn a_start_in_the_first_minutes_leads_through_the_choice_of_phases() {
    let linear = Linear::start();
    let w = linear.world(BY_HAND);
    w.remote("octo/app");
    let root = w.dir.join("checkouts");
    w.configure(
        &json!({"routing": {"graph": {"enabled": true}, "workspace": {"root": root}}}).to_string(),
    );
    w.poll_once().ok();
    let issue = linear.open("alice", "Uploads give up too early.", json!({}));
    let why = || w.cli(&["why", &name(&issue)]).ok();
    why().says("a start by alice");
    linear.control("age", json!({"issue": issue, "seconds": 20}));
    linear.update(&issue, "alice", json!({"add": [LABEL], "at_once": true}));
    linear.comment(&issue, "alice", "the-loop start");
    w.poll_until("the list of phases", || !linear.told(&issue, "* [x] ").is_empty());
    w.poll_until("its label", || linear.show(&issue)["labels"][1] == "loop:phase-selection");

    linear.comment(&issue, "alice", "the-loop execute without brainstorming");
    w.poll_until("the next phase", || {
        linear.show(&issue)["labels"] == json!([LABEL, "loop:requirements-definition"])
            && !linear.told(&issue, "The phases are set").is_empty()
    });
    assert_eq!(linear.told(&issue, "did not start"), [""; 0]);
    for comment in linear.told(&issue, "") {
        assert!(!comment.contains(linear::ALICE), "{comment}");
    }
    let story = why().stdout;
    assert!(!story.contains(linear::ALICE), "{story}");
}
