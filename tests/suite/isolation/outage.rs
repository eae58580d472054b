//! An agent's words while GitHub does not take them.

use super::*;

#[test]
fn with_github_down_words_are_queued_once_and_in_order_and_the_question_reaches_slack() {
    let w = World::with("polling: {enabled: false}\nrouting: {delivery: {retrySeconds: 1}}");
    let slack = Slack::join(&w);
    let item = started(&w);
    let _api = w.start_api();
    w.github.outage();
    let ask = || w.in_pane(&item, &["ask", "--question", "Which database?"]).ok();
    ask().says("queued");
    ask().says("already queued");
    slack.wait_post("Which database?");
    assert_eq!(services::open_questions(&w, &item).len(), 1);
    w.in_pane(&item, &["comment", "--body", "Meanwhile"]).ok().says("queued");

    w.github.heal();
    w.in_pane(&item, &["comment", "--body", "Afterwards"]).ok();
    wait_for("the last of them", || times_told(&w, &item, "Afterwards") > 0);
    let words = ["Which database?", "Meanwhile", "Afterwards"];
    let comments = w.github.bot_comments(&item);
    let said = comments.iter().filter_map(|body| words.into_iter().find(|it| body.contains(it)));
    assert_eq!(Vec::from_iter(said), words);
    assert_eq!(slack.posts("Which database?").len(), 1);

    // A token that has expired is waited out too, and a refusal is not.
    w.github.fail("/comments", 401);
    w.in_pane(&item, &["comment", "--body", "Rotating"]).ok().says("queued");
    w.github.heal();
    wait_for("the post", || times_told(&w, &item, "Rotating") == 1);
    let other = started(&w);
    w.github.await_status(&other, "is working on");
    w.github.fail("/comments", 422);
    w.in_pane(&other, &["comment", "--body", "Refused"]).exits(1).says("GitHub 422");
}
