use super::*;
use crate::support::github::LABEL;

#[test]
fn forty_items_under_a_cap_of_three_all_finish_in_order_across_a_restart() {
    let w = World::with("routing: {maxSessions: 3, reactions: {enabled: false}}");
    w.poll_once().ok();
    let items: Vec<Item> = (0..40).map(|_| w.github.labelled_issue("octo/app", "alice")).collect();
    for item in &items {
        w.github.comment(item, "alice", "the-loop start [agent:hold all] [agent:sleep 0.2]");
    }
    w.start();
    // Until the first three have their places, 37 may wait for a moment and then 38.
    wait_for("three agents", || w.agent.starts().len() == 3);
    wait_for("37 to wait", || session(&w, &items[39])["queuePosition"] == 37);

    let queued = observed(&w, "sessions-queued").unwrap();
    assert!(queued["detail"].as_str().unwrap().starts_with("37 item(s) wait"), "{queued}");
    w.github.await_status(&items[3], "This is queued");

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

/// A world whose one place is taken until `w.agent.release("first")`.
fn full(by: By, overlay: &str) -> (World, Item) {
    let w = running(by, "routing: {maxSessions: 1, queue: {priorityLabels: [P0, P1]}}");
    w.configure(overlay);
    let first = w.github.labelled_issue("octo/app", "alice");
    say(&w, &first, "the-loop start [agent:hold first]");
    (w, first)
}

fn queued(w: &World, labels: &[&str]) -> Item {
    let item = w.github.open_issue("octo/app", "alice", "Task", "", &[&[LABEL], labels].concat());
    w.github.comment(&item, "alice", "the-loop start");
    w.github.await_status(&item, "This is queued");
    item
}

fn order_of_starts(w: &World, count: usize) -> Vec<String> {
    wait_for("every start", || w.agent.starts().len() == count);
    w.agent.starts().into_iter().map(|start| start.item).collect()
}

#[test]
fn the_queue_goes_by_bump_then_by_label_as_it_is_now_then_by_age() {
    for by in [By::Poller, By::Webhook] {
        let (w, first) = full(by, "{}");
        let [old, demoted, soon, promoted, bumped] =
            [&[][..], &["P0"], &["p1"], &[], &[]].map(|labels| queued(&w, labels));
        assert_eq!(session(&w, &demoted)["queuePosition"], 1);
        w.github.remove_label(&demoted, "alice", "P0");
        w.github.add_label(&promoted, "alice", "P0");
        wait_for("the new order", || session(&w, &demoted)["queuePosition"] == 4);
        if by == By::Poller {
            w.cli(&["sessions", "start", "--next", &bumped.to_string()]);
        } else {
            let next = json!({"ref": bumped.to_string(), "verb": "start", "next": true});
            w.post("/api/v1/sessions/control", next);
        }
        assert_eq!(session(&w, &bumped)["queuePosition"], 1);

        w.agent.release("first");
        let expected = [first, bumped, promoted, soon, old, demoted].map(|it| it.to_string());
        assert_eq!(order_of_starts(&w, 6), expected);
    }
}

#[test]
fn of_the_starts_that_one_poll_brings_the_urgent_one_goes_first() {
    let w = World::with("routing: {maxSessions: 1, queue: {priorityLabels: [P0]}}");
    w.poll_once().ok();
    let mut items = Vec::from_iter((0..4).map(|_| w.github.labelled_issue("octo/app", "alice")));
    items.push(w.github.open_issue("octo/app", "alice", "Outage", "", &[LABEL, "P0"]));
    for item in &items {
        w.github.comment(item, "alice", "the-loop start [agent:hold all]");
    }
    w.poll_once().ok();
    assert_eq!(order_of_starts(&w, 1), [items[4].to_string()]);
}

#[test]
fn losing_its_label_withdraws_a_queued_item_and_leaves_a_running_one() {
    for by in [By::Poller, By::Webhook] {
        let (w, first) = full(by, "{}");
        let (withdrawn, other) = (queued(&w, &[]), queued(&w, &[]));
        w.github.remove_label(&first, "alice", LABEL);
        w.github.remove_label(&withdrawn, "alice", LABEL);
        told(&w, &withdrawn, "withdrawn from the queue");
        w.agent.release("first");
        assert_eq!(order_of_starts(&w, 2), [first.to_string(), other.to_string()]);
        say(&w, &first, "Still there?");

        w.github.add_label(&withdrawn, "alice", LABEL);
        start(&w, &withdrawn);
    }
}

const CHOICES: &str = "{models: [small, large], effort: [low, high]}";

#[test]
fn labels_choose_the_model_and_the_effort_and_an_unknown_choice_is_named() {
    let (w, _) = full(By::Webhook, CHOICES);
    let item = queued(&w, &["the-loop: model Large", "the-loop: harness nope"]);
    told(&w, &item, "The harness `nope` is not on offer");
    w.github.add_label(&item, "alice", "the-loop: effort-high");
    wait_for("the label", || w.github.webhooks_settled());
    await_rows(&w, "new", 0);
    w.agent.release("first");
    order_of_starts(&w, 2);
    let flags = w.agent.starts_for(&item.to_string())[0].argv.join(" ");
    assert!(flags.contains("--model large") && flags.contains("high"), "{flags}");
}

#[test]
fn the_first_gate_comes_with_the_labels_choices_ticked_and_has_the_last_word() {
    let w = running(By::Webhook, GRAPH);
    w.configure(CHOICES);
    use_workspaces(&w);
    let labels = [LABEL, "the-loop: model large", "the-loop: harness codex"];
    let item = w.github.open_issue("octo/app", "alice", "Task", "", &labels);
    w.github.comment(&item, "alice", "the-loop start");
    let checklist = told(&w, &item, "Phases:");
    for row in ["[x] `model-large`", "[x] `harness-codex`", "[ ] `harness-claude`"] {
        assert!(checklist.contains(row), "{checklist}");
    }
    w.github.comment(&item, "alice", "the-loop execute\n- [x] model-small\n- [x] harness-claude");
    order_of_starts(&w, 1);
    assert!(w.agent.starts()[0].argv.join(" ").contains("--model small"));
}
