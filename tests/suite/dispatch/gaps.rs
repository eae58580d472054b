//! With webhooks only, a lost one is made up for.

use super::*;

#[test]
fn a_gap_that_cannot_be_filled_holds_nothing_up_and_is_filled_later() {
    let w = running(By::Webhook, "routing: {delivery: {retrySeconds: 1}}");
    let item = started(&w);
    w.github.await_status(&item, "is working on");
    say(&w, &item, "before the gap");
    w.github.set_webhook_mode("drop");
    w.github.comment(&item, "alice", "the lost one");
    w.github.set_webhook_mode("send");
    w.github.control("fault", json!({"method": "GET", "path": "/comments", "status": 500}));
    say(&w, &item, "after the gap");
    say(&w, &item, "and another");
    assert_eq!(w.agent.count("the lost one"), 0);

    w.cli(&["restart"]).ok();
    w.github.heal();
    w.agent.wait_for_prompt("the lost one");
    say(&w, &item, "the last word");
    for words in ["before the gap", "the lost one", "after the gap", "and another"] {
        assert_eq!(w.agent.count(words), 1, "{words}");
    }
}
