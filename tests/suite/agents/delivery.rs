//! From a prompt to the right pane, once.

use std::fs;

use super::*;

#[track_caller]
fn kill_a_poll_at(world: &World, step: &str) {
    let mut poll = world.command("the-loop-poller");
    Process::spawn(poll.arg("--once").env("THE_LOOP_CRASH_AT", step)).wait().exits(KILLED);
}

#[test]
fn a_delivery_killed_at_any_step_is_finished_once() {
    let world = World::new();
    let item = arm(&world);
    kill_a_poll_at(&world, "launched");
    world.poll_once().ok();
    await_state(&world, &item, "idle");
    for step in ["pasted", "submitted"] {
        let words = format!("Killed when {step}.");
        world.github.comment(&item, "alice", &words);
        kill_a_poll_at(&world, step);
        poll_until_taken(&world, &words);
        await_state(&world, &item, "idle");
    }
    tell(&world, &item, "The last word.");
    poll_until_taken(&world, "The last word.");
    assert_eq!(world.agent.starts().len(), 1);
    assert_eq!(world.agent.prompts().len(), 4);
    assert_eq!(world.agent.count("Killed when"), 2);
}

#[test]
fn an_agent_that_dies_between_paste_and_enter_gets_the_prompt_on_resuming() {
    let world = World::new();
    let [item, other] = [(); 2].map(|()| started(&world));
    let bystander = pane_pid(&world, &pane(&other));
    world.github.comment(&item, "alice", "Half typed.");
    kill_a_poll_at(&world, "pasted");
    kill_agent(&world, &pane(&item));

    poll_until_taken(&world, "Half typed.");
    assert_eq!(world.agent.count("Half typed."), 1);
    assert!(world.agent.starts().last().unwrap().resumed);
    assert_eq!(pane_pid(&world, &pane(&other)), bystander);
}

#[test]
fn a_dialog_that_opens_between_paste_and_enter_is_not_answered() {
    let world = World::new();
    let item = started(&world);
    tell(&world, &item, "[agent:hold a] [agent:dialog]");
    world.agent.wait_for_prompt("[agent:dialog]");
    world.github.comment(&item, "alice", "Half typed.");
    kill_a_poll_at(&world, "pasted");
    world.agent.release("a");
    await_state(&world, &item, "blocked");
    world.poll_once().ok();

    answer_dialog(&world, &pane(&item), "Escape");
    poll_until_taken(&world, "Half typed.");
    assert_eq!(world.agent.dialog_answers(), [false]);
    assert_eq!(world.agent.count("Half typed."), 1);
}

/// A paste into a dead pane crashes tmux. This `tmux` lets the agent die after it was seen alive.
#[test]
fn an_agent_that_dies_just_before_the_paste_takes_no_other_with_it() {
    let world = World::new();
    let [item, other] = [(); 2].map(|()| started(&world));
    let (victim, bystander) = (pane_pid(&world, &pane(&item)), pane_pid(&world, &pane(&other)));
    let (socket, target) = (world.tmux_socket(), pane(&item));
    let wrapper = format!(
        "#!/bin/sh\nPATH=${{PATH#*:}}\ncase $* in *load-buffer*)\n  kill -KILL {victim}\n  \
         until [ \"$(tmux -S {} list-panes -t {target} -F '#{{pane_dead}}')\" = 1 ]; do sleep 0.01; done\n  \
         rm \"$0\"\nesac\nexec tmux \"$@\"\n",
        socket.display()
    );
    world.install("tmux", &wrapper);

    tell(&world, &item, "Into the void.");
    assert!(!world.bin.join("tmux").exists(), "the agent was killed at the paste");
    poll_until_taken(&world, "Into the void.");
    assert_eq!(world.agent.count("Into the void."), 1);
    assert_eq!(pane_pid(&world, &pane(&other)), bystander);
}

#[test]
fn a_prompt_reaches_neither_a_longer_name_nor_the_operators_own_window() {
    let world = World::new();
    let item = started(&world);
    let (overheard, lookalike) = (world.dir.join("overheard"), format!("{}2", tmux_name(&item)));
    let listen = format!("cat >> {}", overheard.display());
    world.tmux(&["new-session", "-d", "-s", &lookalike, &listen]).ok();
    world.tmux(&["copy-mode", "-t", &pane(&item)]).ok();
    world.tmux(&["new-window", "-t", &pane(&item), &listen]).ok();
    tell(&world, &item, "Behind\nthe\nwindow.");
    assert!(world.agent.wait_for_prompt("Behind").text.contains("window."));

    world.tmux(&["kill-session", "-t", &pane(&item)]).ok();
    tell(&world, &item, "For number one.");
    assert_eq!(world.agent.wait_for_prompt("For number one.").item, item.to_string());
    assert_eq!(fs::read_to_string(overheard).unwrap(), "");
}

#[test]
fn a_queued_prompt_survives_a_kill_and_a_reboot_resumes_the_conversation() {
    let world = World::new();
    let item = started(&world);
    tell(&world, &item, "[agent:hold never]");
    world.agent.wait_for_prompt("[agent:hold never]");
    tell(&world, &item, "Only queued.");
    wait_for("the prompt to be queued", || world.agent.has_queued("Only queued."));
    kill_agent(&world, &pane(&item));
    poll_until_taken(&world, "Only queued.");
    await_state(&world, &item, "idle");

    world.tmux(&["kill-server"]).ok();
    await_state(&world, &item, "dead");
    tell(&world, &item, "After the reboot.");
    poll_until_taken(&world, "After the reboot.");
    for needle in ["[agent:hold never]", "Only queued.", "After the reboot."] {
        assert_eq!(world.agent.count(needle), 1, "{needle}");
    }
    let starts = world.agent.starts();
    assert_eq!(starts.iter().map(|start| start.resumed).collect::<Vec<_>>(), [false, true, true]);
    assert!(starts.iter().all(|start| start.conversation == starts[0].conversation));
}

#[test]
fn a_conversation_that_cannot_be_resumed_gives_way_to_a_new_one() {
    let world =
        World::with("routing: {delivery: {retrySeconds: 0}, tmux: {resumeProbeSeconds: 60}}");
    let item = started(&world);
    kill_agent(&world, &pane(&item));
    fs::rename(world.bin.join("claude"), world.bin.join("scripted")).unwrap();
    let refusing =
        "#!/bin/sh\ncase \" $* \" in *' --resume '*) exit 1;; esac\nexec scripted \"$@\"\n";
    world.install("claude", refusing);

    tell(&world, &item, "Still there?");
    poll_until_taken(&world, "Still there?");
    let starts = world.agent.starts();
    assert_ne!(starts[0].conversation, starts[1].conversation);
    assert_eq!(world.events("session.resume_failed").len(), 1);
}

#[test]
fn what_tmux_would_expand_in_a_path_stays_as_it_is() {
    let world = World::new();
    let folder = world.dir.join("C#Projects/#{pid}##[x]#");
    fs::create_dir_all(&folder).unwrap();
    let overlay = serde_json::json!({"state": {"root": folder.join("s")}, "routing": {"spawnWorkdir": folder}});
    world.configure(&overlay.to_string());
    let item = started(&world);
    tell(&world, &item, "Sharp.");
    assert_eq!(world.agent.wait_for_prompt("Sharp.").cwd, folder);
}

#[test]
fn an_at_sign_is_guarded_only_where_the_harness_would_fetch_a_file() {
    for (harness, mention) in [("claude", "\\@notes.txt"), ("codex", "@notes.txt")] {
        let world = World::with(&format!("routing: {{defaultHarness: {harness}}}"));
        fs::write(world.workdir.join("notes.txt"), "").unwrap();
        let item = started(&world);
        for way in ["Pasted", "Launched"] {
            let words = format!("{way}: add @Override, run npm i @types/node, read");
            tell(&world, &item, &format!("{words} @notes.txt"));
            let text = world.agent.wait_for_prompt(way).text;
            assert!(text.contains(&format!("{words} {mention}")), "{text}");
            kill_agent(&world, &pane(&item));
        }
    }
}

#[test]
fn a_declared_harness_is_started_typed_to_and_resumed() {
    let world = World::with(
        "harnesses: [{name: plain, default: true, args: [--fast], ready: '^plain>', \
         start: 'plain new {conversation} --model={model} {prompt}', resume: 'plain again {conversation}'}]",
    );
    let log = world.dir.join("plain.log");
    let program = "#!/bin/sh\necho \"argv: $*\" >> LOG\n\
                   while printf '\\nplain> ' && read -r line; do echo \"read: $line\" >> LOG; done\n";
    world.install("plain", &program.replace("LOG", log.to_str().unwrap()));
    let heard = |needle: &str| {
        world
            .poll_until(needle, || fs::read_to_string(&log).ok().filter(|log| log.contains(needle)))
    };
    let item = arm(&world);
    heard("argv: --fast new ");
    let id = session(&world, &item)["harnessSessionId"].as_str().unwrap().to_owned();
    heard(&format!("new {id} Message from the-loop"));
    tell(&world, &item, "Typed in.");
    heard("read: End of message");

    kill_agent(&world, &pane(&item));
    tell(&world, &item, "Literal {conversation}.");
    let log = heard("Literal {conversation}.");
    assert!(log.contains(&format!("argv: --fast again {id} Message from the-loop")), "{log}");
    assert_eq!(log.matches("Typed in.").count(), 1);
}
