//! What the graph spares people and agents.

use super::*;

#[test]
fn a_small_change_repeats_no_review_and_the_state_stays_out_of_the_pull_request() {
    let world = graph_world("routing: {graph: {testCommand: 'false'}}");
    world.configure("repositories: [{name: octo/app, testCommand: 'echo >>\"$HOME/tests\"'}]");
    world.employ_worker("reviewer-briefing");
    let _api = world.start_api();
    let item = world.started_with("the-loop start");
    world.say_and_poll(&item, "the-loop execute without spec-chain critic-review evidence");
    let asked = world.await_gate(&item, "human-approval", 1);
    let row = "also repeat self-review, security-review, capability-docs | `rework: …` |";
    assert!(asked.contains(row), "{asked}");
    let git = |args: &[&str]| {
        run(world.command("git").current_dir(world.checkout_of(&item)).args(args)).ok().stdout
    };
    let pushed = git(&["ls-tree", "-r", "--name-only", "origin/reviewer-briefing"]);
    assert!(pushed.contains("issue-1/evidence/self-review.md"), "{pushed}");
    assert!(!pushed.contains("work-item-state") && !pushed.contains("issue-1/.git"), "{pushed}");
    assert_eq!(git(&["status", "--porcelain"]), "");

    world.configure("routing: {graph: {commitState: true}}");
    wait_for("the API to reload", || world.get("/api/v1/config").body.contains("commitState"));
    world.say_and_poll(&item, "changes requested: rename it");
    world.await_gate(&item, "human-approval", 2);
    let told = world.agent.wait_for_prompt("not repeated for the requested changes: self-review");
    assert!(told.text.contains("> changes requested: rename it"), "{}", told.text);
    let times = |node| world.agent.count(&format!("Assignment for {item}: {node} ("));
    assert_eq!(["implementation", "security-review", "reviewer-briefing"].map(times), [2, 1, 2]);
    assert_eq!(fs::read_to_string(world.home.join("tests")).unwrap(), "\n\n");
    assert_eq!(super::row(&world.graph_report(&item), "security-review")["status"], "pass");
    assert_eq!(git(&["status", "--porcelain"]), "?? docs/specs/issue-1/work-item-state.json\n");

    world.say_and_poll(&item, "rework: use a queue");
    world.await_gate(&item, "human-approval", 3);
    assert_eq!(["implementation", "security-review"].map(times), [3, 2]);
}

#[test]
fn the_checklist_offers_only_installed_harnesses() {
    let world = graph_world(
        "harnesses: [{name: here, start: claude --x}, {name: absent, start: no-such-agent go}]
models: [large, {name: theirs, harnesses: [absent]}]",
    );
    let item = world.started_with("the-loop start");
    let checklist = world.await_gate(&item, "phase-selection", 1);
    let offered =
        ["harness-claude", "harness-here", "model-large", "harness-absent", "model-theirs"];
    assert_eq!(offered.map(|row| checklist.contains(row)), [true, true, true, false, false]);
    world.say_and_poll(&item, "the-loop execute\n- [x] harness-absent");
    world.await_comment(&item, "absent is not installed", 1);
    assert_eq!(world.node_of(&item), "phase-selection");
}
