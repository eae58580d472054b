//! Answers of GitHub's that read as final, and are not.

use super::*;

#[test]
fn a_limit_on_new_content_pauses_the_outbox_and_abandons_nothing() {
    let w = running(By::Webhook, "");
    let refusal = json!({"method": "POST", "path": "/issues/1/comments", "status": 422, "message": "was submitted too quickly"});
    w.github.control("fault", refusal);
    started(&w);
    let failed = w.wait_event("outbox.failed", |_| true);
    assert!(failed["error"].as_str().unwrap().contains("secondary rate limit"), "{failed}");
}

#[test]
fn a_review_that_the_api_does_not_show_yet_is_asked_for_again() {
    let w = running(By::Webhook, "routing: {delivery: {retrySeconds: 1}}");
    let pull = open_linked_pull(&w, &started(&w));
    w.github.control("fault", json!({"path": "/reviews/", "status": 404, "times": 1}));
    w.github.review(&pull, "alice", "COMMENT", "a slow review", &[]);
    w.agent.wait_for_prompt("a slow review");
    assert_eq!(w.events("dispatch.failed").len(), 1);
}
