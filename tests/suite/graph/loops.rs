//! Each shipped loop from its start word to its end.

use super::*;

/// Starts a daemon that is killed at a step of the graph.
fn doomed(world: &World, binary: &str, step: &str) -> Process {
    Process::spawn(world.command(binary).env("THE_LOOP_CRASH_AT", step))
}

fn assignments(world: &World, item: &Item, node: &str) -> usize {
    world.agent.count(&format!("Assignment for {item}: {node} ("))
}

#[test]
fn an_item_goes_through_the_work_item_loop_across_a_kill() {
    let world = graph_world("routing: {graph: {testCommand: 'echo ran >> \"$HOME/tests\"'}}");
    world.employ_worker("implementation reviewer-briefing");
    let github = &world.github;
    let mut api = world.start_api();
    let mut poller = world.daemon("the-loop-poller");
    let item = github.labelled_issue("octo/app", "alice");
    github.comment(&item, "alice", "the-loop start");

    // No agent starts before the phases are chosen, and every surface says what to type.
    assert!(world.await_gate(&item, "phase-selection", 1).contains("`the-loop execute`"));
    world.cli(&["sessions", "list"]).ok().says("phase-selection: tick the phases");
    assert!(world.agent.starts().is_empty());
    let comments = github.comments(&item);
    let checklist = comments.iter().find(|it| it.body.contains("- [x] `design`")).unwrap();
    let ticked = (checklist.body.replace("[x] `pr-sessions-cross", "[ ] `pr-sessions-cross"))
        .replace("[ ] `pr-sessions-always", "[x] `pr-sessions-always")
        .replace("[ ] `design-critic-review", "[x] `design-critic-review");
    github.edit_comment(checklist, "alice", &ticked);
    github.comment(&item, "alice", "the-loop execute");

    world.await_gate(&item, "requirements-approval", 1);
    world.await_comment(&item, "> ## Security considerations", 1);
    github.comment(&item, "alice", "this is not approved");
    let prompt = world.agent.wait_for_prompt("this is not approved");
    assert!(prompt.text.contains("requirements-approval stays open"), "{}", prompt.text);
    github.comment(&item, "alice", "changes requested: cover the empty list");
    world.await_gate(&item, "requirements-approval", 2);

    // The poller dies after it has committed the approval, and before it has told anyone.
    poller.terminate();
    // A running API could decide the approval in the poller's place.
    api.terminate();
    let mut poller = doomed(&world, "the-loop-poller", "graph-committed");
    github.comment(&item, "alice", "approved");
    poller.wait().exits(KILLED);
    let _api = world.start_api();
    let _poller = world.daemon("the-loop-poller");
    world.await_gate(&item, "design-approval", 1);
    let requirements = fs::read_to_string(world.spec_file(&item, "requirements.md")).unwrap();
    assert!(requirements.starts_with("---\nstatus: approved\napprovedBy: [\"alice\"]\n---\n"));
    assert!(requirements.contains("> changes requested: cover the empty list"));
    assert_eq!(requirements.matches(" — approved").count(), 1);
    github.comment(&item, "alice", "LGTM");

    // The pull request's own agent takes it through its loop, while the item's waits.
    let inner = Item::new("octo/app", item.number + 1);
    world.wait_event("graph.parked", |event| event["node"] == "pr-approval");
    world.await_gate(&inner, "pr-approval", 1);
    assert_eq!(world.node_of(&item), "implementation");
    assert!(world.checkout_of(&inner).join("docs/specs/issue-1/pr-loops/pr-2/evidence").is_dir());
    let merge = |pull: &Item| world.cli(&["pr", "merge", &pull.to_string()]);
    merge(&inner).exits(1).says("the gate pr-approval has not been passed");
    github.review(&inner, "alice", "APPROVE", "", &[]);
    world.agent.wait_for_prompt(&format!("Assignment for {inner}: complete"));
    merge(&inner).ok();

    world.await_gate(&item, "human-approval", 1);
    let last = Item::new("octo/app", item.number + 2);
    merge(&last).exits(1).says("the gate human-approval has not been passed");
    github.comment(&item, "alice", "approve");
    world.agent.wait_for_prompt(&format!("Assignment for {item}: complete"));
    merge(&last).ok();

    world.cli(&["check", &item.to_string()]).ok().says("issue-1: ok (at complete)");
    wait_for("the last label alone", || github.labels(&item) == [github::LABEL, "loop:complete"]);
    for (node, times) in [
        ("requirements-definition", 2),
        ("design", 1),
        ("design-critic-review", 1),
        ("brainstorming", 0),
        ("verification", 1),
    ] {
        assert_eq!(assignments(&world, &item, node), times, "{node}");
    }
    assert_eq!(fs::read_to_string(world.home.join("tests")).unwrap(), "ran\nran\n");
    let state = read_json(&world.spec_file(&item, "work-item-state.json"));
    assert_eq!(state["pullRequests"][0]["stateDir"], "docs/specs/issue-1/pr-loops/pr-2");
    let inner_state = read_json(&world.spec_file(&item, "pr-loops/pr-2/work-item-state.json"));
    assert_eq!(inner_state["currentNode"], "complete");
}

#[test]
fn an_item_goes_through_the_ad_hoc_loop_across_a_kill() {
    let world = graph_world("");
    let github = &world.github;
    let item = world.started_with("the-loop do rename the flag");
    world.agent.wait_for_prompt(&format!("Assignment for {item}: work"));

    // While the agent works, not even an answer's own word moves its node.
    world.say_and_poll(&item, "done");
    assert_eq!(world.node_of(&item), "work");

    // The API dies in the agent's claim, which nobody repeats. The poller finishes the step.
    let mut api = doomed(&world, "the-loop-api", "graph-committed");
    wait_for("the API to listen", || {
        std::net::TcpStream::connect(("127.0.0.1", world.api_port)).is_ok()
    });
    world.say_and_poll(&item, "[agent:run the-loop graph complete issue-1]");
    api.wait().exits(KILLED);
    assert_ne!(world.agent.wait_for_run("graph complete").code, 0);
    let _poller = world.daemon("the-loop-poller");
    assert!(world.await_gate(&item, "review", 1).contains("`done`"));

    world.employ_worker("");
    github.comment(&item, "alice", "once that is done, also add tests");
    world.agent.wait_for_prompt("also add tests");
    world.await_comment(&item, "read as conversation", 1);
    assert_eq!(world.node_of(&item), "review");
    github.comment(&item, "alice", "changes requested: keep the old name too");
    world.await_gate(&item, "review", 2);
    github.comment(&item, "alice", "Done, thanks!");
    world.agent.wait_for_prompt(&format!("Assignment for {item}: complete"));
    assert_eq!(assignments(&world, &item, "work"), 2);

    // The state file is all that is new in the checkout, and doesn't keep it from being removed.
    github.close(&item, "alice");
    assert_eq!(world.wait_event("work_item.ended", |_| true)["outcome"], "completed");
    assert!(!world.checkout_of(&item).exists());
    assert_eq!(world.graph_report(&item)["archived"]["outcome"], "completed");
}

#[test]
fn a_contribution_takes_its_goal_from_the_start_comment_and_leaves_no_file_in_git() {
    let world = graph_world("");
    world.employ_worker("");
    let item = world.started_with(
        "the-loop contribute Goal: start faster\nSuccess criteria:\n- under a second",
    );
    world.await_gate(&item, "phase-selection", 1);
    assert!(world.our_comments_with(&item, "goal-definition").is_empty());

    world.say_and_poll(&item, "the-loop execute without review-chain");
    let first = world.agent.wait_for_prompt(": context-intake (");
    assert!(first.text.contains("> - under a second"), "{}", first.text);
    world.poll_until_gate(&item, "plan-approval");
    world.await_comment(&item, "> ## Approach", 1);
    world.say_and_poll(&item, "approved");
    world.poll_until_gate(&item, "human-approval");
    world.say_and_poll(&item, "approved");
    world.cli(&["check", &item.to_string()]).ok().says("ok (at complete)");
    assert_eq!(world.git(&world.checkout_of(&item), &["status", "--porcelain"]), "");
}

#[test]
fn a_review_waits_for_its_brief_whatever_state_the_branch_brings() {
    let world = graph_world("");
    world.employ_worker("");
    push_python_state(&world, "change");
    let pull = world.github.open_pull("octo/app", "bob", "change", "A change.");
    world.github.add_label(&pull, "alice", github::LABEL);

    world.say_and_poll(&pull, "the-loop start");
    world.await_gate(&pull, "phase-selection", 1);
    world.say_and_poll(&pull, "the-loop review");
    world.await_gate(&pull, "review-brief", 1);
    world.say_and_poll(&pull, "have a look, please");
    world.await_comment(&pull, "reply with a list under `Questions:`", 1);
    assert!(world.agent.starts().is_empty());
    world.say_and_poll(&pull, "Angles:\n- the locking");
    world.poll_until_gate(&pull, "follow-up");
    world.say_and_poll(&pull, "lgtm");
    assert_eq!(world.node_of(&pull), "complete");
    let _api = world.start_api();
    world.cli(&["pr", "merge", &pull.to_string()]).exits(1).says("leaves merging to");
}
