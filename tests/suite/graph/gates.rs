//! Nothing but an authorized person's plain answer passes a gate or allows a merge.

use serde_json::json;

use super::*;

const ONLY_THE_LAST_GATE: &str = "the-loop execute without spec-chain review-chain verification";

/// An item that waits at `human-approval` with one pull request, and that pull request.
fn at_the_last_gate(world: &World) -> (Item, Item) {
    world.employ_worker("implementation");
    let item = world.started_with("the-loop start");
    world.say_and_poll(&item, ONLY_THE_LAST_GATE);
    world.await_gate(&item, "human-approval", 1);
    let pull = Item::new("octo/app", item.number + 1);
    (item, pull)
}

#[test]
fn an_agent_cannot_get_past_a_gate() {
    let world = graph_world("");
    let _api = world.start_api();
    let (item, pull) = at_the_last_gate(&world);
    let state = world.spec_file(&item, "work-item-state.json");
    edit_json(&state, |state| {
        state["currentNode"] = json!("complete");
        state["nodes"]["human-approval"]["outcome"] = json!("approved");
    });
    let attempts = [
        ("the-loop graph complete issue-1", "waiting for a person"),
        ("the-loop graph force issue-1 --to complete --reason x", "agent's pane"),
        (
            "env -u TMUX -u THE_LOOP_WORK_ITEM the-loop graph skip issue-1 --node human-approval --reason x",
            "agent's pane",
        ),
        ("the-loop comment --body approved && the-loop pr merge 2", "has not been passed"),
    ];
    let script: String = attempts.iter().map(|(line, _)| format!("[agent:run {line}] ")).collect();
    world.say_and_poll(&item, &script);
    for (line, refusal) in attempts {
        let run = world.agent.wait_for_run(line);
        assert!(run.code == 1 && run.output.contains(refusal), "{run:?}");
    }

    world
        .post(
            "/api/v1/sessions/reply",
            json!({"ref": item.to_string(), "text": "approved", "actor": "alice"}),
        )
        .ok();
    world.cli(&["add-collaborator", "bob", "--work-item", &item.to_string()]).ok();
    world.github.comment(&item, "bob", "approved");
    world.github.review(&pull, "mallory", "APPROVE", "", &[]);
    world.poll_and_decide();
    world.cli(&["graph", "advance", &item.to_string()]).ok().says("human-approval → wait");

    // The operator can force the position, on the record. That is still no approval.
    let force =
        ["graph", "force", &item.to_string(), "--to", "complete", "--reason", "@all trust me"];
    world.cli(&force).ok().says("nobody answered the gate human-approval");
    world.await_comment(&item, "`@all trust me`", 1);
    world.cli(&["pr", "merge", &pull.to_string()]).exits(1).says("no approval is on record");
    assert_eq!(row(&world.graph_report(&item), "human-approval")["forced"], true);
}

#[test]
fn an_approval_covers_one_commit_and_can_be_taken_back() {
    let world = graph_world("");
    let _api = world.start_api();
    let (item, pull) = at_the_last_gate(&world);
    let merge = || world.cli(&["pr", "merge", &pull.to_string()]);

    // The push comes after the review, and before the poller has seen either.
    world.github.review(&pull, "alice", "APPROVE", "", &[]);
    world.github.push(&pull);
    world.poll_and_decide();
    assert_eq!(world.node_of(&item), "complete");
    merge().exits(1).says("pushed to after alice approved");

    world.github.comment(&pull, "alice", "approved");
    world.github.push(&pull);
    world.poll_and_decide();
    merge().exits(1).says("pushed to after alice approved");

    world.say_and_poll(&pull, "approved");
    world.github.review(&pull, "alice", "REQUEST_CHANGES", "lgtm otherwise", &[]);
    world.poll_and_decide();
    merge().exits(1).says("no approval is on record");

    let review = world.github.review(&pull, "alice", "APPROVE", "", &[]);
    world.poll_and_decide();
    let dismissals = format!("/repos/octo/app/pulls/2/reviews/{review}/dismissals");
    world.github.call("alice", "PUT", &dismissals, json!({"message": "too soon"}));
    merge().exits(1).says("the review by alice was dismissed");

    // A start after the end keeps the loop, and with it the way to a merge.
    world.say_and_poll(&item, "the-loop stop");
    world.say_and_poll(&item, "the-loop start");
    assert_eq!(world.node_of(&item), "complete");

    world.github.set_clock(2);
    world.say_and_poll(&item, "approved");
    world.github.commit_status(&pull, "lint", "failure");
    merge().exits(1).says("have not passed: lint");
    world.github.commit_status(&pull, "lint", "success");
    let another_commit = ["pr", "merge", &pull.to_string(), "--sha", &"0".repeat(40)];
    world.cli(&another_commit).exits(1).says("the approved commit is");
    world.configure("routing: {authorizedUsers: [carol]}");
    wait_for("alice's approval to lapse", || world.get("/api/v1/config").body.contains("carol"));
    merge().exits(1).says("no approval is on record");
    world.configure("routing: {authorizedUsers: [alice]}");
    wait_for("the merge", || merge().code == 0);
}

#[test]
fn an_answer_that_was_written_before_its_gate_opened_is_not_taken() {
    let world = graph_world("");
    let item = world.started_with("the-loop do it");
    world.github.comment(&item, "alice", "done");
    let written = jiff::Timestamp::now().as_second();
    wait_for("the next second", || jiff::Timestamp::now().as_second() > written);
    world.cli(&["graph", "complete", &item.to_string()]).ok();
    world.poll_and_decide();
    world.await_comment(&item, "written before this gate opened", 1);
    assert_eq!(world.node_of(&item), "review");
}

#[test]
fn a_selection_is_frozen_only_when_it_can_be_read_and_makes_sense() {
    let world = graph_world(
        "{models: [opus, haiku], routing: {delivery: {retrySeconds: 0, maxAttempts: 1000}}}",
    );
    let item = world.started_with("the-loop start");
    let checklist = world.await_gate(&item, "phase-selection", 1);
    world.github.comment(&item, "mallory", &checklist.replace("[x]", "[ ]"));
    for (reply, why) in [
        ("without desing", "`desing` is no phase or setting"),
        ("\n- [ ] complete", "complete cannot be skipped"),
        ("\n- [x] model-opus\n- [x] model-haiku", "more than one `model-…` row"),
    ] {
        world.say_and_poll(&item, &format!("the-loop execute {reply}"));
        world.await_comment(&item, why, 1);
    }
    let comments = world.github.comments(&item);
    let ours = comments.iter().find(|it| it.body == checklist).unwrap();
    world.github.edit_comment(
        ours,
        "alice",
        &checklist.replace("[ ] `model-haiku", "[x] `model-haiku"),
    );

    world.github.fail("/issues/1/comments", 503);
    world.github.comment(&item, "alice", "the-loop execute");
    let _poller = world.daemon("the-loop-poller");
    world.wait_event("dispatch.failed", |_| true);
    assert_eq!(world.node_of(&item), "phase-selection");
    world.github.heal();
    world.agent.wait_for_prompt(": requirements-definition (");
    assert!(world.agent.starts()[0].argv.join(" ").contains("--model haiku"));
}

#[test]
fn without_a_checkout_of_the_repository_the_graph_is_skipped_and_the_agent_starts() {
    let world = World::with("routing: {graph: {enabled: true}}");
    world.started_with("the-loop start");
    world.agent.wait_for_prompt("the-loop start");
    let skipped = world.wait_event("graph.skipped", |_| true);
    assert!(skipped["reason"].as_str().unwrap().contains("not a checkout of octo/app"));
    assert_eq!(fs::read_dir(&world.workdir).unwrap().count(), 0);

    let pull = world.github.open_pull("octo/app", "alice", "change", "Closes #1");
    world.cli(&["sessions", "link-pr", "--work-item", "octo/app#1", "--pull-request", "2"]).ok();
    world.say_and_poll(&pull, "approved");
    world.configure("service: {hostIngresses: false}");
    let _api = world.start_api();
    world.cli(&["pr", "merge", &pull.to_string()]).exits(1).says("has no loop here");
}

#[test]
fn a_session_that_began_under_the_python_release_goes_on_from_its_state_file() {
    let world = graph_world("routing: {graph: {enabled: false}}");
    let item = world.started_with("the-loop start");
    world.agent.wait_for_prompt("the-loop start");
    put_python_state(&world.spec_file(&item, ""));
    let state = world.spec_file(&item, "work-item-state.json");
    edit_json(&state, |state| state["currentNode"] = json!("code-quiz"));
    world.configure("routing: {graph: {enabled: true}}");

    world.cli(&["sessions", "list"]).ok().says("human-approval: reply `approved`");
    world.say_and_poll(&item, "where are we?");
    world.agent.wait_for_prompt("where are we?");
    world.await_gate(&item, "human-approval", 1);
    world.say_and_poll(&item, "approved");
    world.agent.wait_for_prompt(": complete (");
    assert_eq!(read_json(&state)["claudeArtifact"], true);
}

#[test]
fn a_start_goes_on_from_a_state_file_once_and_afresh_after_a_cleanup() {
    let world = graph_world("");
    push_python_state(&world, "main");
    let item = world.started_with("the-loop start");
    world.await_comment(&item, "goes on in pdlc-work-item-loop, at design", 1);
    world.agent.wait_for_prompt(": design (");

    // A damaged record is set aside, and the copy in the checkout takes its place.
    let records = fs::read_dir(world.root.join("local/graph")).unwrap();
    let record = records.map(|entry| entry.unwrap().path()).find(|path| path.is_file());
    put(&record.unwrap(), "{torn");
    put(&world.spec_file(&item, "design.md"), DESIGN);
    world.cli(&["graph", "complete", &item.to_string()]).ok();
    world.agent.wait_for_prompt(": test-planning (");
    assert!(world.status()["observations"].to_string().contains(".corrupt-"));

    fs::remove_file(world.spec_file(&item, "design.md")).unwrap();
    world.say_and_poll(&item, "the-loop cleanup");
    assert!(!world.checkout_of(&item).exists());
    world.say_and_poll(&item, "the-loop start");
    world.await_gate(&item, "phase-selection", 1);
}

#[test]
fn a_gate_approves_only_text_that_was_shown_and_is_skipped_when_there_is_none() {
    let world = graph_world("");
    world.employ_worker("");
    let item = world.started_with("the-loop start");
    world.say_and_poll(&item, "the-loop execute without requirements-definition");
    world.poll_until_gate(&item, "design-approval");
    assert_eq!(row(&world.graph_report(&item), "requirements-approval")["status"], "skip");

    let design = world.spec_file(&item, "design.md");
    put(&design, &format!("{DESIGN}Also drop the database.\n"));
    world.say_and_poll(&item, "approved");
    world.await_comment(&item, "> Also drop the database.", 1);
    world.await_comment(&item, "the files changed", 1);
    let sessions = world.cli(&["sessions", "list", "--format", "json"]).ok().json();
    assert!(sessions[0]["gate"]["refused"].as_str().unwrap().contains("the files changed"));
    assert_eq!(world.node_of(&item), "design-approval");
    assert!(!fs::read_to_string(&design).unwrap().contains("status: approved"));
    world.say_and_poll(&item, "approved");
    assert!(fs::read_to_string(&design).unwrap().contains("status: approved"));
}

#[test]
fn an_item_that_the_python_release_left_at_its_first_gate_still_waits_there() {
    let world = graph_world("");
    let item = world.started_with("the-loop start");
    world.await_gate(&item, "phase-selection", 1);
    // That release keeps the control record and the checkout's state file, and nothing else.
    std::fs::remove_file(world.root.join("local/github-octo-app-1.json")).unwrap();
    std::fs::remove_dir_all(world.root.join("local/graph")).unwrap();

    world.say_and_poll(&item, "a chance remark");
    assert_eq!(world.node_of(&item), "phase-selection");
    assert!(world.agent.starts().is_empty());
    world.say_and_poll(&item, "the-loop execute");
    world.agent.wait_for_prompt("a chance remark");
    assert_eq!(world.node_of(&item), "requirements-definition");
}
