//! What a second launch of an agent keeps, and what it takes anew.

use std::fs;

use super::*;

/// Makes `claude` run this before it becomes the scripted agent.
fn wrap_claude(world: &World, script: &str) {
    fs::rename(world.bin.join("claude"), world.bin.join("scripted")).unwrap();
    world.install("claude", &format!("#!/bin/sh\n{script}\nexec scripted \"$@\"\n"));
}

#[test]
fn only_a_fault_of_the_conversation_itself_ends_it() {
    let world =
        World::with("routing: {delivery: {retrySeconds: 0}, tmux: {resumeProbeSeconds: 60}}");
    let item = started(&world);
    let fault = world.dir.join("fault");
    wrap_claude(&world, &format!("cat {0} 2>/dev/null && rm {0} && exit 1", fault.display()));
    for (nth, (words, resumes)) in [
        ("Invalid API key · Please run /login\n", true),
        ("", true),
        ("No conversation found with session ID: 1\n", false),
    ]
    .into_iter()
    .enumerate()
    {
        kill_agent(&world, &pane(&item));
        fs::write(&fault, words).unwrap();
        tell(&world, &item, &format!("Message {nth}."));
        poll_until_taken(&world, &format!("Message {nth}."));
        assert!(!fault.exists());
        assert_eq!(world.agent.starts().last().unwrap().resumed, resumes, "after {words:?}");
    }
}

#[test]
fn it_takes_three_exits_in_a_row_without_a_sure_cause_to_end_a_conversation() {
    let world = World::with(
        "routing: {delivery: {retrySeconds: 0, maxAttempts: 9}, tmux: {resumeProbeSeconds: 60}}",
    );
    let item = started(&world);
    // Each launch takes one line of it as its last words.
    let faults = world.dir.join("faults");
    let fail = format!("test -s {0} && head -n1 {0} && sed -i 1d {0} && exit 1", faults.display());
    wrap_claude(&world, &fail);
    for (nth, (lines, resumes)) in [
        ("Failed to resume session 1\n\n", true),
        ("\n\nInvalid API key\n\n", true),
        ("\n\n\n", false),
        (&"Failed to resume session 1\n".repeat(3), false),
    ]
    .into_iter()
    .enumerate()
    {
        kill_agent(&world, &pane(&item));
        fs::write(&faults, lines).unwrap();
        tell(&world, &item, &format!("Message {nth}."));
        poll_until_taken(&world, &format!("Message {nth}."));
        assert_eq!(fs::read_to_string(&faults).unwrap(), "");
        assert_eq!(world.agent.starts().last().unwrap().resumed, resumes, "after {lines:?}");
    }
}

#[test]
fn edited_arguments_reach_every_launch() {
    let world = World::with("standingSessions: {sessions: [{name: declared}]}");
    let item = started(&world);
    world.cli(&["standing", "start", "declared"]).ok();
    world.cli(&["standing", "create", "by-hand"]).ok();
    wait_for("three turns", || world.agent.turns().len() == 3);
    let started_with = |flag: &str| {
        let starts = world.agent.starts();
        starts.iter().filter(|start| start.resumed && start.argv.contains(&flag.into())).count()
    };

    world.configure("harnesses: [{name: claude, args: [--second]}]");
    world.cli(&["sessions", "restart", "--all"]).ok();
    assert_eq!(started_with("--second"), 3);

    world.configure("harnesses: [{name: claude, args: [--third]}]");
    kill_agent(&world, &pane(&item));
    tell(&world, &item, "Again.");
    world.agent.wait_for_prompt("Again.");
    assert_eq!(started_with("--third"), 1);
}

#[test]
fn restarting_all_revives_the_dead_and_heals_their_checkouts() {
    let world = World::with("routing: {workspace: {root: checkouts}}");
    world.remote("octo/app");
    let [idle, busy] = [(); 2].map(|()| started(&world));
    tell(&world, &busy, "[agent:hold never]");
    let checkout = world.agent.wait_for_prompt("[agent:hold never]").cwd;
    world.tmux(&["kill-server"]).ok();
    await_state(&world, &busy, "dead");
    fs::remove_dir_all(&checkout).unwrap();

    world.cli(&["sessions", "restart", "--all"]).ok();
    assert!(checkout.join("README.md").exists());
    poll_until_taken(&world, "in the middle of a turn");
    assert_eq!(world.agent.wait_for_prompt("in the middle of a turn").item, busy.to_string());
    await_state(&world, &idle, "idle");
    assert_eq!(world.agent.prompts_for(&idle.to_string()).len(), 1);
    assert_eq!(world.agent.starts().iter().filter(|start| start.resumed).count(), 2);
}

/// This `tmux` restarts the agent after a delivery, under the typing lock, has found it dead.
#[test]
fn a_message_reaches_an_agent_that_was_revived_just_before_its_launch() {
    let world = World::with("routing: {delivery: {maxAttempts: 1}}");
    let item = started(&world);
    kill_agent(&world, &pane(&item));
    let lock = world.root.join(format!("local/agents/{}/typing.lock", tmux_name(&item)));
    let (lock, seen) = (lock.display(), world.dir.join("seen"));
    let script = format!(
        "if ! flock -n {lock} true; then touch {0}; elif [ -e {0} ]; then\n\
         rm \"$0\"; the-loop sessions restart --all >{0} 2>&1\nfi",
        seen.display()
    );
    world.intercept("tmux", &script);

    tell(&world, &item, "Just in time.");
    poll_until_taken(&world, "Just in time.");
    assert!(fs::read_to_string(seen).unwrap().contains("restarted"));
    assert_eq!((world.agent.starts().len(), world.events("dispatch.failed").len()), (2, 0));
}
