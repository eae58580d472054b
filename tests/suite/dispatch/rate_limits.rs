//! GitHub has more ways to say "not so fast" than 403 and 429.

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
