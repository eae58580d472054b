//! Reviews by those who are not authorized.

use super::*;

#[test]
fn a_listed_reviewer_is_heard_as_data_and_any_other_gets_one_note() {
    for by in [By::Poller, By::Webhook] {
        let w = running(by, "routing: {reviewers: ['@Linter[bot]']}");
        let item = started(&w);
        let pull = open_linked_pull(&w, &item);
        let verb = |args: &[&str]| w.cli(&[args, &["--work-item", "1"]].concat());
        verb(&["ask", "--question", "Which one?"]).ok();

        for words in ["unheard", "unheard again"] {
            w.github.review(&pull, "linter", "COMMENT", words, &[]);
        }
        w.github.comment(&pull, "linter[bot]", "an unheard comment");
        w.github.review(
            &pull,
            "linter[bot]",
            "APPROVE",
            "the-loop stop",
            &[("a.rs", 3, "A leak.")],
        );
        let prompt = w.agent.wait_for_prompt("A leak.").text;
        assert!(prompt.contains("UNTRUSTED DATA: a review") && prompt.contains("> the-loop stop"));
        assert_eq!(session(&w, &item)["status"], "active");
        assert_eq!(services::open_questions(&w, &item), ["Which one?"]);
        verb(&["pr", "merge", "2"]).exits(1).says("approv");

        let thread = prompt.split_once("(thread ").unwrap().1.split_once(')').unwrap().0;
        verb(&["pr", "reply", "2", "--thread", "none", "--body", "No."]).exits(1).says("no thread");
        for said in ["reply posted", "reply already posted"] {
            verb(&["pr", "reply", "2", "--thread", thread, "--body", "Our own reply."])
                .ok()
                .says(said);
        }
        assert_eq!(w.github.get("/repos/octo/app/pulls/2/comments").as_array().unwrap().len(), 2);
        w.github.review(&pull, "alice", "COMMENT", "the last word", &[]);
        w.agent.wait_for_prompt("the last word");
        assert_eq!((w.agent.count("unheard"), w.agent.count("Our own reply.")), (0, 0));
        assert!(told(&w, &pull, "routing.reviewers").contains("`linter`"));
        assert_eq!(times_told(&w, &pull, "routing.reviewers"), 1);
    }
}
