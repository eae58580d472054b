//! Items that wait for a place cost nothing. `make bench ONLY=queue` measures it with 1,000.

use std::collections::HashSet;
use std::fs;

use super::*;
use crate::support::services::pid_of;

const QUEUED: usize = 60;
const CYCLES: usize = 3;
/// In all those cycles: the daemon's own, and a few that come and go. None is for an item that waits.
const MOST_THREADS: usize = 40;
/// Enough to see whether the two agents at work still are.
const MOST_TMUX_CALLS_A_CYCLE: usize = 10;

#[test]
fn queued_items_are_not_looked_at_until_a_place_frees() {
    let w = World::with(
        "routing: {maxSessions: 2, reactions: {enabled: false}, announce: {enabled: false}}",
    );
    let calls = w.dir.join("tmux-calls");
    w.intercept("tmux", &format!("echo >>{}", calls.display()));
    w.poll_once().ok();
    let items: Vec<Item> =
        (0..QUEUED + 2).map(|_| w.github.labelled_issue("octo/app", "alice")).collect();
    for item in &items {
        w.github.comment(item, "alice", &format!("the-loop start [agent:hold {}]", item.number));
    }
    w.start();
    await_rows(&w, "waiting", QUEUED);
    wait_for("the first prompts to be recorded", || inbox(&w).len() == QUEUED);
    let tasks = format!("/proc/{}/task", pid_of(&w, "poller"));
    await_cycles(&w, 1);

    let rows = inbox(&w);
    let count_calls = || fs::metadata(&calls).unwrap().len() as usize;
    let count_cycles = || w.events("poll.cycle").len();
    let (calls_before, cycles_before) = (count_calls(), count_cycles());
    let mut threads = HashSet::new();
    wait_for("a few cycles", || {
        threads.extend(fs::read_dir(&tasks).unwrap().flatten().map(|task| task.file_name()));
        count_cycles() >= cycles_before + CYCLES
    });
    let (threads, calls) = (threads.len(), (count_calls() - calls_before) / CYCLES);
    assert!(
        threads <= MOST_THREADS && calls <= MOST_TMUX_CALLS_A_CYCLE,
        "{threads} threads, and {calls} calls of tmux a cycle"
    );
    assert!(inbox(&w) == rows, "a waiting row has changed");

    w.github.comment(&items[0], "alice", "past the queue");
    wait_for("a working agent to get its comment", || w.agent.has_queued("past the queue"));
    w.agent.release("2");
    w.agent.wait_for_prompt("[agent:hold 3]");
    assert_eq!(w.agent.starts().len(), 3);
}
