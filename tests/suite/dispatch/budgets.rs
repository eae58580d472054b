//! An item's budget, and the day's.

use std::time::{SystemTime, UNIX_EPOCH};

use super::usage::usage;
use super::*;
use crate::agents;
use crate::support::services::assert_says;

const GO_ON: &str = "A budget cut your last turn short";

#[test]
fn a_runaway_agent_is_stopped_and_stays_so_until_a_person_allows_more() {
    let world = running(By::Poller, "routing: {budget: {itemTokens: 100000}}");
    let item = started(&world);
    say(&world, &item, "[agent:spend 80000]");
    told(&world, &item, "most of its budget: 80,");
    say(&world, &item, "[agent:run touch kept] [agent:runaway 5000]");
    let notice = told(&world, &item, "used up its budget");
    assert!(notice.contains("@alice") && notice.contains("`the-loop resume`"), "{notice}");
    wait_for("the agent to be ended", || !world.agent.lives(&item.to_string()));
    assert!(world.workdir.join("kept").exists());

    world.cli(&["restart"]).ok();
    world.github.comment(&item, "mallory", "the-loop resume");
    world.github.comment(&item, "alice", "Held words.");
    await_rows(&world, "held", 2);
    world.in_pane(&item, &["sessions", "resume", "1"]).exits(1).says("only a person");
    world.github.await_status(&item, "used up its budget");
    world
        .cli(&["why", "1"])
        .ok()
        .says("this item's budget")
        .says("of 100,000 tokens")
        .says("raise routing.budget.itemTokens");
    assert_says(&observed(&world, "budget-spent").unwrap()["fix"], "sessions resume");
    assert_eq!(observed(&world, "agent-dead"), None);
    assert_eq!(reported(&world, &item)["section"], "needs-you");
    assert_eq!(world.agent.starts().len(), 1);

    world.github.comment(&item, "alice", "the-loop resume");
    assert!(world.agent.wait_for_prompt("Held words.").text.contains(GO_ON));
    assert!(world.agent.starts()[1].resumed);
    assert_eq!(observed(&world, "budget-spent"), None);
    assert_eq!(times_told(&world, &item, "most of its budget"), 1);

    // One more allowance, and no more, even for an agent that can't be interrupted.
    let before = usage(&world, "item")[0]["tokens"].as_u64().unwrap();
    say(&world, &item, "[agent:runaway 50000 deaf]");
    wait_for("the agent to be ended again", || !world.agent.lives(&item.to_string()));
    assert!(session(&world, &item)["tokens"].as_u64().unwrap() >= before + 100_000);
    assert_eq!(world.events("budget.spent").len(), 2);
    assert_eq!(world.events("agent.died").len(), 0);
}

#[test]
fn time_and_money_stop_an_item_too_and_a_higher_limit_lets_it_go_on() {
    let mut world = World::with("routing: {budget: {itemDollars: 1}}");
    world.zone = Some(zone_with_midnight(12));
    let item = agents::arm(&world);
    let mut steering = vec![world.github.comment(&item, "alice", "[agent:hold work]")];
    agents::poll_until_taken(&world, "[agent:hold work]");
    world.configure("routing: {budget: {itemMinutes: 0.02}}");
    world.poll_until("the agent to be ended", || {
        session(&world, &item)["agent"]["state"] == "asleep"
    });
    told(&world, &item, "of 1s working time");

    world.configure("routing: {budget: {itemMinutes: null}}");
    agents::poll_until_taken(&world, GO_ON);
    steering.push(world.github.comment(&item, "alice", "[agent:spend 1000000]"));
    world.poll_until("its tokens to be recorded", || {
        usage(&world, "item")[0]["tokens"].as_u64() > Some(1_000_000)
    });
    assert_eq!(observed(&world, "model-unpriced").unwrap()["subject"], "scripted");
    assert_eq!(observed(&world, "budget-spent"), None);

    world.configure("routing: {prices: {scripted: {input: 3, output: 15}}}");
    world.poll_once().ok();
    assert_says(&observed(&world, "budget-spent").unwrap()["detail"], "$3.00 of $1.00");
    assert_eq!(observed(&world, "model-unpriced"), None);

    // What an earlier attempt has used stays recorded, and is not held against the next.
    world.cli(&["sessions", "reset", "1"]).ok();
    steering.iter().for_each(|comment| world.github.delete_comment(comment, "alice"));
    world.cli(&["sessions", "start", "1"]).ok();
    agents::tell(&world, &item, "Afresh.");
    agents::poll_until_taken(&world, "Afresh.");
    assert_eq!(observed(&world, "budget-spent"), None);
    let tokens = wait_for("its tokens", || session(&world, &item)["tokens"].as_u64());
    assert!(tokens < 1000, "{tokens}");

    world.cli(&["sessions", "reset", "1"]).ok();
    let (name, cwd) = (item.to_string(), world.workdir.to_str().unwrap());
    let by_hand = ["--harness", "claude", "--harness-session-id", "by-hand", "--cwd", cwd];
    world.cli(&[&["sessions", "register", &name], &by_hand[..]].concat()).ok();
    world.poll_once().ok();
    assert_eq!(observed(&world, "budget-spent"), None);
}

/// A time zone in which the day began at this second, or `hours` before it.
fn zone_with_midnight(hours: u64) -> String {
    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs();
    let behind = (now - hours * 3600) % 86_400;
    format!("XXX{}:{:02}:{:02}", behind / 3600, behind / 60 % 60, behind % 60)
}

#[test]
fn the_days_limit_holds_the_queue_until_the_next_day() {
    let world = World::with("routing: {maxSessions: 1, budget: {dayTokens: 10000}}");
    let zone = std::cell::RefCell::new(zone_with_midnight(12));
    let in_zone = |program: &str, args: &[&str]| {
        run(world.command(program).args(args).env("TZ", &*zone.borrow()))
    };
    let poll_until = |what: &str, holds: &dyn Fn() -> bool| {
        wait_for(what, || {
            in_zone("the-loop-poller", &["--once"]).ok();
            holds()
        });
    };
    let first = world.github.labelled_issue("octo/app", "alice");
    world.github.comment(&first, "alice", "the-loop start [agent:spend 9000] [agent:runaway 0]");
    poll_until("the warning", &|| world.events("budget.low").len() == 1);
    in_zone("the-loop", &["status"]).says("9,000 of 10,000 tokens");
    let second = agents::arm(&world);
    poll_until("the queue", &|| session(&world, &second)["queuePosition"] == 1);

    world.configure("routing: {budget: {dayTokens: 9000}}");
    poll_until("the interruption", &|| world.events("budget.interrupted").len() == 1);
    wait_for("it to give up its turn", || world.agent.turns().len() == 1);
    poll_until("the end", &|| session(&world, &first)["agent"]["state"] == "asleep");
    poll_until("the word", &|| times_told(&world, &first, "I have interrupted the agent") == 1);
    let third = agents::arm(&world);
    for item in [&second, &third] {
        let says = |it: github::Comment| it.body.contains("goes on by itself tomorrow");
        poll_until("its status", &|| world.github.status_comment(item).is_some_and(says));
    }
    in_zone("the-loop", &["why", "2"])
        .ok()
        .says("the next day")
        .says("raise routing.budget.dayTokens");
    in_zone("the-loop", &["status"]).says("so all work is held");
    assert_eq!(world.agent.starts().len(), 1);

    poll_until("the next day", &|| {
        zone.replace(zone_with_midnight(0));
        world.agent.prompts().len() == 4
    });
    let order = Vec::from_iter(world.agent.prompts().into_iter().map(|prompt| prompt.item));
    assert_eq!(order, [&first, &first, &second, &third].map(Item::to_string));
    assert_eq!(world.agent.count(GO_ON), 1);
}
