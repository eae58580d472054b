use super::*;
use crate::core::graph::definition::gate::*;
use crate::model::ReviewState;

const ORDINARY: [&str; 68] = [
    // Negations.
    "this is not approved",
    "not approved",
    "Not approved.",
    "approved: no",
    "I don't approve",
    "I can't approve this yet",
    "never approved",
    "unapproved",
    "disapprove",
    "not lgtm",
    "not done",
    "not done yet",
    "undone",
    "no changes requested",
    "~~approved~~",
    "approved 👎",
    // Conditions and other subjects.
    "once that is done, also add tests",
    "approved once the tests pass",
    "approved, but only if you drop the cache",
    "approved\n\n...is what I'll say when the migration is in",
    "LGTM except for the retry logic",
    "lgtm so far, still reading",
    "looks good to me, but wait for Bob",
    "I will approve tomorrow",
    "Bob approved the budget",
    "the approved design uses Postgres",
    "almost done",
    "well done",
    "done with the first file",
    "done: 3 of 9",
    "when you're done, ping me",
    "that's all wrong",
    "don't ship it",
    "please approve my other PR",
    "you approve",
    "approved...",
    "the request was rejected by the server",
    // Questions.
    "approved?",
    "Is this approved?",
    "lgtm?",
    "done?",
    "Done？",
    "are you done",
    "should I write approved or lgtm?",
    "changes requested?",
    // Quotations.
    "> approved",
    "> approved\n\nWho wrote that?",
    "> lgtm\n\nI disagree",
    "> Shall I drop the table?\n\napproved",
    "> Can you rotate the key?\n\ndone",
    "> Waiting for you: design-approval\napproved",
    "> changes requested: use a map\n\nAlready fixed.",
    "\"approved\"",
    "Bob said \"lgtm\"",
    // Code and hidden text.
    "`approved`",
    "```\napproved\n```",
    "~~~\ndone\n~~~",
    "    done",
    "\tapproved",
    "for f in *; do echo $f\ndone",
    "<!-- approved -->",
    "<!--\nchanges requested: x\n-->",
    "Goal: <!-- yours -->\n\nSuccess criteria:\n- it <!-- one -->\n\nQuestions:\n- ? <!-- ask -->",
    "- [ ] approved",
    "[approved](https://example.org)",
    // Nothing at all.
    "",
    "👍",
    "thanks!",
];

#[test]
fn no_ordinary_reply_approves_completes_or_sends_back() {
    for body in ORDINARY {
        for gate in [GateKind::Approval, GateKind::Reply, GateKind::Goal, GateKind::Brief] {
            for review in [None, Some(ReviewState::Commented)] {
                assert_eq!(read(gate, body, review), None, "{gate:?}: {body:?}");
            }
        }
    }
}

#[test]
fn a_plain_answer_is_heard() {
    let quoting_us =
        "> **Waiting for you: design-approval**\r\n> \r\n> Reply `approved`\r\n\r\napproved";
    for (body, at_approval, at_reply) in [
        ("approved", Some(APPROVED), DONE),
        (" Approve.\r\n", Some(APPROVED), DONE),
        ("**LGTM**, thanks! 🚀", Some(APPROVED), DONE),
        ("<!-- Reply below. -->\napproved ✅\u{fe0f}", Some(APPROVED), DONE),
        ("I approve", Some(APPROVED), DONE),
        (quoting_us, Some(APPROVED), DONE),
        ("Approved with comments: rename it", Some(APPROVED_WITH_COMMENTS), DONE),
        ("changes requested", Some(CHANGES_REQUESTED), MORE_WORK),
        ("**Changes requested:**\n- it says approved", Some(CHANGES_REQUESTED), MORE_WORK),
        ("Rework: use a queue", Some(REWORK), MORE_WORK),
        ("more work: add tests", None, MORE_WORK),
        ("Done, thank you.", None, DONE),
    ] {
        assert_eq!(read(GateKind::Approval, body, None), at_approval, "{body}");
        assert_eq!(read(GateKind::Reply, body, None), Some(at_reply), "{body}");
    }
}

#[test]
fn a_reviews_state_outranks_its_words() {
    let review = |state, body| read(GateKind::Approval, body, Some(state));
    assert_eq!(review(ReviewState::ChangesRequested, "lgtm"), Some(CHANGES_REQUESTED));
    assert_eq!(review(ReviewState::ChangesRequested, "rework: all of it"), Some(REWORK));
    assert_eq!(review(ReviewState::Approved, ""), Some(APPROVED));
    assert_eq!(review(ReviewState::Approved, "one nit"), Some(APPROVED_WITH_COMMENTS));
}

#[test]
fn a_goal_and_a_brief_must_be_filled_in() {
    let goal = |body| read(GateKind::Goal, body, None).is_some();
    assert!(goal("**Goal:** faster start\n\n### Success criteria\n1. under a second"));
    assert!(!goal("Goal: faster start"));
    assert!(!goal("Goal: …\nSuccess criteria:\n- …"));
    assert!(!goal("```\nGoal: a\nSuccess criteria:\n- b\n```"));
    let brief = |body| read(GateKind::Brief, body, None).is_some();
    assert!(brief("Questions:\nAngles:\n- locking"));
    assert!(brief("Questions:\n- …\nAngles:\n• locking"));
    assert!(!brief("Questions:\nnone\n- see above"));
}
