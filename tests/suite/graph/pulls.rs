//! Pull requests: their own loops, and what their branches may bring along.

use std::os::unix::fs::symlink;

use super::*;

#[test]
fn a_pull_request_in_another_repository_has_its_own_loop_and_answers_no_other_gate() {
    let world = graph_world("repositories: [octo/app, octo/lib]");
    world.github.add_repo("octo/lib");
    world.remote("octo/lib");
    world.employ_worker("");
    let item = world.started_with("the-loop start");
    let name = item.to_string();
    world.cli(&["graph", "repos", &name, "--repository", "octo/lib"]).ok();
    world.say_and_poll(&item, "the-loop execute without spec-chain review-chain verification");
    world.wait_event("graph.parked", |event| event["node"] == "implementation");

    push_branch(&world, "lib", "change", |clone| put(&clone.join("lib.txt"), "new"));
    let pull = world.github.open_pull("octo/lib", "alice", "change", "A change.");
    let link = ["sessions", "link-pr", "--work-item", &name, "--pull-request", &pull.to_string()];
    world.cli(&link).ok();
    world.poll_until_gate(&pull, "pr-approval");
    assert!(world.agent.count("--pr 1 --pr-repo octo/lib --node security-review") > 0);
    assert!(world.spec_file(&item, "pr-loops/octo__lib/pr-1/work-item-state.json").exists());
    world
        .cli(&["graph", "status", &name, "--pr", "1", "--pr-repo", "octo/lib"])
        .says("at pr-approval");

    world.say_and_poll(&pull, "approved");
    world.poll_until_gate(&item, "human-approval");
    world.say_and_poll(&pull, "lgtm");
    world.agent.wait_for_prompt("lgtm");
    assert_eq!(world.node_of(&item), "human-approval");
}

#[test]
fn words_on_a_closed_pull_request_answer_no_gate() {
    let world = graph_world("");
    let item = world.started_with("the-loop do it");
    let pull = world.github.open_pull("octo/app", "alice", "change", "Closes #1");
    let name = item.to_string();
    world.cli(&["sessions", "link-pr", "--work-item", &name, "--pull-request", "2"]).ok();
    world.cli(&["graph", "complete", &name]).ok();
    world.poll_and_decide();
    world.github.close(&pull, "alice");
    world.poll_and_decide();
    world.say_and_poll(&pull, "lgtm");
    assert_eq!(world.node_of(&item), "review");
}

#[test]
fn a_state_file_that_cannot_be_used_leaves_every_gate_in_place() {
    let world = graph_world("");
    let outside = world.dir.join("outside.json");
    put(&outside, "untouched");
    push_branch(&world, "app", "change", |clone| {
        let folder = clone.join("docs/specs/issue-1");
        fs::create_dir_all(&folder).unwrap();
        symlink(&outside, folder.join("work-item-state.json")).unwrap();
    });
    let newer = r#"{"version": 2, "currentNode": "complete"}"#;
    push_branch(&world, "app", "main", |clone| {
        put(&clone.join("docs/specs/issue-2/work-item-state.json"), newer)
    });

    let pull = world.github.open_pull("octo/app", "mallory", "change", "A change.");
    world.github.add_label(&pull, "alice", github::LABEL);
    world.say_and_poll(&pull, "the-loop review");
    world.await_gate(&pull, "review-brief", 1);
    let item = world.started_with("the-loop start");
    world.await_gate(&item, "phase-selection", 1);
    assert!(world.agent.starts().is_empty());
    assert_eq!(fs::read_to_string(outside).unwrap(), "untouched");
    assert_eq!(fs::read_to_string(world.spec_file(&item, "work-item-state.json")).unwrap(), newer);
}
