//! The end of a block is a recovery only if the agent got well.

use super::*;

#[test]
fn a_blocked_agent_that_dies_or_is_stopped_has_not_recovered() {
    let w = World::with("service: {enabled: false}");
    let slack = alerting(&w);
    let item = started(&w);
    let name = item.to_string();
    let _poller = w.daemon("the-loop-poller");
    w.wait_event("poll.cycle", |_| true);
    let block = |nth| {
        w.github.comment(&item, "alice", "[agent:dialog]");
        wait_for("the block to be told", || slack.posts("sessions attach").len() == nth);
    };

    block(1);
    // Or it would be resumed at once.
    w.cli(&["sessions", "pause", &name]).ok();
    let pane = w.tmux(&["list-panes", "-a", "-F", "#{pane_id}"]).ok().stdout;
    w.tmux(&["kill-pane", "-t", pane.trim()]).ok();
    slack.wait_post("sessions restart");
    await_checks(&w, &slack);
    assert_eq!(told(&slack, "agent"), ["firing agent-blocked", "firing agent-dead"]);

    w.github.comment(&item, "alice", "the-loop resume, and carry on");
    w.agent.wait_for_prompt("carry on");
    slack.wait_post("has recovered from agent-dead");

    block(2);
    w.cli(&["sessions", "stop", &name]).ok();
    slack.wait_post("has ended, and agent-blocked with it");
    assert_eq!(slack.posts("has recovered from agent-blocked").len(), 1);
}
