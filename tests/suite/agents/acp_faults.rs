//! Agents that speak the Agent Client Protocol badly, and the terminal that the host gives them.

use std::fs;

use serde_json::json;

use super::acp::{kinds_of_valid_messages, press, transcript};
use super::*;
use crate::confinement::confined_world;
use crate::support::services::assert_says;

fn faulty_world() -> World {
    let world = World::with("routing: {delivery: {retrySeconds: 0, maxAttempts: 9}}");
    let line = format!("{} {}", tool("faulty-acp-agent").display(), world.dir.display());
    let harness = json!({"name": "faulty", "default": true, "acp": line});
    world.configure(&json!({ "harnesses": [harness] }).to_string());
    world
}

/// The prompts that the agent has saved, for each of its sessions.
fn sessions(world: &World) -> Vec<String> {
    let paths = fs::read_dir(&world.dir).unwrap().map(|entry| entry.unwrap().path());
    let saved = paths.filter(|path| path.extension().is_some_and(|it| it == "session"));
    saved.map(|path| fs::read_to_string(path).unwrap()).collect()
}

/// Polls until a session has these words, and returns it.
#[track_caller]
fn hears(world: &World, words: &str) -> String {
    wait_for(words, || {
        world.poll_once();
        sessions(world).into_iter().find(|saved| saved.contains(words))
    })
}

#[track_caller]
fn await_death(world: &World, item: &Item, words: &str) {
    wait_for(words, || {
        let agent = session(world, item)["agent"].take();
        agent["state"] == "dead" && agent["detail"].as_str().unwrap().contains(words)
    });
}

/// Unlike a comment, it leaves no poll running that would resume the agent.
fn type_prompt(world: &World, item: &Item, words: &str) {
    await_state(world, item, "idle");
    press(world, item, &[words, "Enter"]);
}

#[test]
fn junk_is_ignored_and_a_hang_or_an_exit_has_a_state_and_loses_nothing() {
    let world = faulty_world();
    let item = started(&world);
    tell(&world, &item, "[acp:junk]");
    await_screen(&world, &pane(&item), "Refused with -32601.");
    await_screen(&world, &pane(&item), "not the protocol: Update available!");

    type_prompt(&world, &item, "Never saved. [acp:crash]");
    await_death(&world, &item, "The agent exited with status 1: out of cheese");
    let saved = hears(&world, GO_ON);
    assert!(saved.split_once("Never saved.").unwrap().1.contains(GO_ON), "{saved}");

    type_prompt(&world, &item, "[acp:endless]");
    await_death(&world, &item, "sent a line of over 32 MiB");
    tell(&world, &item, "After the flood.");
    hears(&world, "After the flood.");

    type_prompt(&world, &item, "[acp:hang]");
    hears(&world, "[acp:hang]");
    world.configure("routing: {limits: {silenceSeconds: 1}}");
    wait_for("its silence to be named", || observed(&world, "agent-silent"));
    world.configure("routing: {limits: {silenceSeconds: null}}");
    tell(&world, &item, "Behind the hang.");
    press(&world, &item, &["Escape"]);
    await_death(&world, &item, "ignored an interrupt");
    let saved = hears(&world, "Behind the hang.");
    for once in ["[acp:junk]", "Never saved.", "[acp:endless]", "Behind the hang."] {
        assert_eq!(saved.matches(once).count(), 1, "{once} in {saved}");
    }
    assert_eq!(sessions(&world).len(), 1);

    type_prompt(&world, &item, "[acp:limit]");
    world.poll_until("the limit", || session(&world, &item)["agent"]["state"] == "limited");
    assert!(transcript(&world, &item).contains("The turn failed: Too many requests"));
    assert!(kinds_of_valid_messages(&world).contains("Error"));
}

#[test]
fn a_start_that_fails_says_why_and_only_a_lost_conversation_is_replaced() {
    let world = faulty_world();
    let item = started(&world);
    let restart = |fault: &str, words: &str| {
        fs::write(world.dir.join("fault"), fault).unwrap();
        world.cli(&["sessions", "restart", "--all"]);
        await_death(&world, &item, words);
    };
    restart("closed", "The agent closed its output");
    restart("signed-out", "The agent must sign in: Authentication required");
    world.configure("routing: {limits: {silenceSeconds: 1}}");
    restart("mute", "did not answer initialize");
    world.configure("routing: {limits: {silenceSeconds: null}}");
    restart("unloadable", "did not load its conversation: Internal error");
    assert!(world.events("session.resume_failed").is_empty());

    tell(&world, &item, "Anybody there?");
    assert!(hears(&world, "Anybody there?").contains("octo/app#1"), "it is briefed again");
    assert_eq!((sessions(&world).len(), world.events("session.resume_failed").len()), (2, 1));

    await_state(&world, &item, "idle");
    run(world.command("sh").args(["-c", "rm *.session"])).ok();
    restart("", "No saved session found");
    tell(&world, &item, "Once more.");
    assert!(hears(&world, "Once more.").contains("octo/app#1"));

    await_state(&world, &item, "idle");
    press(&world, &item, &["C-d"]);
    await_state(&world, &item, "dead");
    for (entry, problem) in [
        ("{name: x, acp: a, start: b}", "`start` is set as well"),
        ("{name: x, acp: \"a 'b\"}", "not closed"),
    ] {
        world.configure(&format!("harnesses: [{entry}]"));
        world.cli(&["config", "check"]).says("harnesses[0].acp").says(problem);
    }
}

#[test]
fn only_a_key_or_a_persons_answer_settles_a_request() {
    let world = faulty_world();
    let item = started(&world);
    type_prompt(&world, &item, "[acp:ask]");
    await_screen(&world, &pane(&item), "title: make deploy");
    contract::await_request(&world, "make deploy");
    world.tmux(&["set-buffer", "1\r"]).ok();
    world.tmux(&["paste-buffer", "-p", "-t", &pane(&item)]).ok();
    press(&world, &item, &["C-u", "Enter", "2"]);
    await_screen(&world, &pane(&item), "Chosen: id of reject_once.");

    type_prompt(&world, &item, "[acp:ask]");
    let id = contract::await_request(&world, "make deploy");
    world.cli(&["deny", &id, "Not on a Friday."]).ok();
    hears(&world, "Not on a Friday.");

    type_prompt(&world, &item, "[acp:ask]");
    contract::await_request(&world, "make deploy");
    press(&world, &item, &["1"]);
    await_screen(&world, &pane(&item), "Chosen: id of allow_once.");
    await_state(&world, &item, "idle");

    press(&world, &item, &["Half a thought"]);
    await_screen(&world, &pane(&item), "Half a thought");
    tell(&world, &item, "Behind the draft.");
    await_state(&world, &item, "blocked");
    assert_says(&session(&world, &item)["agent"]["detail"], "not submitted");
    press(&world, &item, &["C-c"]);
    assert!(!hears(&world, "Behind the draft.").contains("Half a thought"));
}

#[test]
fn a_confined_agent_asks_a_person_only_if_the_config_says_so() {
    let world = confined_world();
    let line = format!("{} .git", tool("faulty-acp-agent").display());
    let mut harness = json!({"name": "faulty", "default": true, "acp": line});
    world.configure(&json!({ "harnesses": [harness] }).to_string());
    let item = started(&world);
    type_prompt(&world, &item, "[acp:ask]");
    await_screen(&world, &pane(&item), "Chosen: id of allow_once.");
    await_state(&world, &item, "idle");
    assert!(world.events("permission.requested").is_empty());

    harness["asks"] = true.into();
    world.configure(&json!({ "harnesses": [harness] }).to_string());
    world.cli(&["sessions", "restart", "--all"]).ok();
    type_prompt(&world, &item, "[acp:ask]");
    tell(&world, &item, &format!("the-loop deny {}", contract::await_request(&world, "deploy")));
    await_screen(&world, &pane(&item), "Chosen: id of reject_once.");
}
