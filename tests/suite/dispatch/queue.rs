use super::*;

#[test]
fn forty_items_under_a_cap_of_three_all_finish_in_order_across_a_restart() {
    let w = World::with(
        "routing: {maxSessions: 3, reactions: {enabled: false}, announce: {enabled: false}}",
    );
    w.poll_once().ok();
    let items: Vec<Item> = (0..40).map(|_| w.github.labelled_issue("octo/app", "alice")).collect();
    for item in &items {
        w.github.comment(item, "alice", "the-loop start [agent:hold all] [agent:sleep 0.2]");
    }
    w.start();
    wait_for("37 to wait", || session(&w, &items[39])["queuePosition"] == 37);

    let queued = observed(&w, "sessions-queued").unwrap();
    assert!(queued["detail"].as_str().unwrap().starts_with("37 item(s) wait"), "{queued}");
    told(&w, &items[3], "This is queued");

    w.agent.release("all");
    wait_for("some to finish", || w.agent.turns().len() >= 10);
    w.cli(&["restart"]).ok();
    wait_within(std::time::Duration::from_secs(240), "all to finish", || {
        w.agent.turns().len() == 40
    });

    let (starts, turns) = (w.agent.starts(), w.agent.turns());
    let spans: Vec<(f64, f64)> = items
        .iter()
        .map(|item| {
            let started = starts.iter().find(|start| start.item == item.to_string()).unwrap().at;
            (started, turns.iter().find(|turn| turn.item == item.to_string()).unwrap().ended_at)
        })
        .collect();
    let running_at =
        |time: f64| spans.iter().filter(|(began, ended)| (*began..*ended).contains(&time)).count();
    assert_eq!(spans.iter().map(|(began, _)| running_at(*began)).max(), Some(3));
    assert_eq!(starts.len(), 40);
    // Places that free up together are filled together, so an item may pass two others at most.
    for (index, (began, _)) in spans.iter().enumerate() {
        let passed = spans[..index].iter().filter(|(other, _)| other > began).count();
        assert!(passed < 3, "item {} passed {passed} others", index + 1);
    }
}

#[test]
fn a_turn_that_has_failed_gives_up_its_place() {
    let w = running(By::Webhook, "routing: {maxSessions: 1}");
    let failed = started(&w);
    say(&w, &failed, "[agent:error]");
    wait_for("the failure", || session(&w, &failed)["agent"]["state"] == "blocked");
    started(&w);
    assert_eq!(w.agent.starts().len(), 2);
}
