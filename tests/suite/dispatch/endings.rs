//! What an ending leaves behind is said, and can be cleared up later.

use std::fs;

use super::*;

fn says_that_held_messages_were_not_delivered(end: fn(&World, &Item)) {
    let w = World::new();
    let [item, quiet] = [(); 2].map(|()| w.github.labelled_issue("octo/app", "alice"));
    w.github.comment(&quiet, "alice", "the-loop start");
    tell(&w, &item, "the-loop start");
    w.github.comment(&item, "alice", "the-loop pause");
    w.github.comment(&item, "alice", "held one");
    tell(&w, &item, "held two");
    end(&w, &item);
    end(&w, &quiet);
    settle(&w);

    assert_eq!(times_told(&w, &item, "not delivered"), 1);
    assert_eq!(times_told(&w, &quiet, "not delivered"), 0);
    assert_eq!((inbox(&w).len(), w.agent.count("held ")), (0, 0));
}

#[test]
fn a_stop_says_that_held_messages_were_not_delivered() {
    says_that_held_messages_were_not_delivered(|w, item| {
        w.github.comment(item, "alice", "the-loop stop");
    });
}

#[test]
fn closing_the_ticket_says_that_held_messages_were_not_delivered() {
    says_that_held_messages_were_not_delivered(|w, item| w.github.close(item, "alice"));
}

#[test]
fn closing_the_session_says_that_held_messages_were_not_delivered() {
    says_that_held_messages_were_not_delivered(|w, item| {
        w.cli(&["sessions", "close", &item.to_string()]).ok();
    });
}

#[test]
fn a_reset_says_that_held_messages_were_not_delivered() {
    says_that_held_messages_were_not_delivered(|w, item| {
        w.cli(&["sessions", "reset", &item.to_string()]).ok();
    });
}

#[test]
fn a_second_cleanup_removes_the_checkout_that_the_first_one_kept() {
    let w = World::new();
    use_workspaces(&w);
    let item = w.github.labelled_issue("octo/app", "alice");
    tell(&w, &item, "the-loop start");
    let checkout = w.agent.wait_for_prompt("the-loop start").cwd;
    fs::write(checkout.join("draft.txt"), "half done").unwrap();
    tell(&w, &item, "the-loop cleanup");
    told(&w, &item, "I kept the checkout");

    fs::remove_file(checkout.join("draft.txt")).unwrap();
    tell(&w, &item, "the-loop cleanup");
    assert!(!checkout.exists(), "the checkout is still there");
    assert_eq!(times_told(&w, &item, "I kept the checkout"), 1);
}
