//! One comment on each item says how it stands.

use super::*;

#[test]
fn it_is_edited_in_place_from_the_queue_to_the_merge() {
    let w = running(By::Webhook, "routing: {maxSessions: 1}");
    let [busy, item] = [(); 2].map(|()| w.github.labelled_issue("octo/app", "alice"));
    w.github.comment(&busy, "alice", "the-loop start [agent:hold busy]");
    w.github.await_status(&busy, "is working on octo/app#1");
    // The answer to its creation is lost.
    w.github.lose_next_answer("POST", "/issues/2/comments");
    w.github.comment(&item, "alice", "the-loop start");
    w.github.await_status(&item, "**Queued.**");
    let first = w.github.status_comment(&item).unwrap();
    w.agent.release("busy");
    w.github.await_status(&item, "**Working.**");
    w.github.comment(&item, "alice", "the-loop pause");
    assert!(
        w.github
            .await_status(&item, "**Paused.**")
            .contains("For alice: Comment `the-loop resume`")
    );
    assert_eq!(w.github.status_comment(&item).unwrap().id, first.id);

    w.github.delete_comment(&first, "alice");
    w.github.comment(&item, "alice", "the-loop resume");
    let pull = open_linked_pull(&w, &item);
    w.github.await_status(&item, "**Waiting.** This waits for the checks of octo/app#3");
    w.github.check_run(&pull, "@everyone | `x`", "success", "");
    let status = w.github.await_status(&item, "| Receipt |");
    assert!(
        status.contains("**Ready for review.**") && status.contains("`@everyone \\| 'x'`"),
        "{status}"
    );
    w.github.merge(&pull, "alice");
    assert!(w.github.await_status(&item, "**Merged.**").contains("octo/app#3: merged"));
    assert_eq!(w.github.bot_comments(&item), [""; 0]);

    w.github.comment(&busy, "alice", "the-loop stop");
    w.github.await_status(&busy, "**Stopped.**");
}
