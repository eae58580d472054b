//! `the-loop standing`, and the section of `status`.

use std::fs;

use super::*;

const DECLARED: &str = "
polling: {enabled: false}
service: {enabled: false}
standingSessions:
  enabled: true
  sessions:
    - {name: supervisor, prompt: Watch the queue.}
    - {name: triage, autoStart: false}
";

fn standing(world: &World, args: &[&str]) -> Output {
    run(world.command("the-loop").arg("standing").args(args))
}

#[test]
fn only_sessions_that_start_would_start_decide_the_exit_code() {
    let world = World::with(DECLARED);
    world.cli(&["status"]).exits(1).says("supervisor  not running [declared]");
    world.start().says("standing sessions:").says("supervisor  started");
    world.agent.wait_for_prompt("Watch the queue.");
    world.cli(&["restart"]).ok().says("supervisor  already-running");
    let section = "standing sessions:\nsupervisor  running [declared]\n\
                   triage      not running [declared, not auto-started]\n";
    world.cli(&["status"]).ok().says(section);

    let python: Value = serde_json::from_slice(&fs::read(sample("status.json")).unwrap()).unwrap();
    let ours = &world.status()["standingSessions"];
    for key in python["standingSessions"][0].as_object().unwrap().keys() {
        assert!(ours[0].get(key).is_some(), "a row lacks {key}");
    }
    assert_eq!((&ours[0]["status"], &ours[1]["status"]), (&"running".into(), &"absent".into()));

    standing(&world, &["start", "triage"]).ok();
    standing(&world, &["stop", "triage"]).ok();
    world.cli(&["status"]).ok();
    kill_agent(&world, "=loop-standing-supervisor:");
    world.cli(&["status"]).exits(1);
    world.configure("standingSessions: {enabled: false}");
    world.cli(&["status"]).ok();

    world.configure("standingSessions: {enabled: true}");
    world.start().says("supervisor  resumed");
    standing(&world, &["stop", "supervisor"]).ok();
    world.cli(&["status"]).exits(1).says("supervisor  not running [declared]");
    world.start();
    world.configure("standingSessions: {sessions: []}");
    world.cli(&["status"]).ok().says("supervisor  running [recorded, no longer declared]");
    world.cli(&["stop"]).ok().says("supervisor  stopped");
    assert!(!world.start().stdout.contains("supervisor"));
}

#[test]
fn a_created_session_is_told_stopped_resumed_and_deleted() {
    let world = World::new();
    let create = [
        "create",
        "notes",
        "--cwd",
        "work",
        "--prompt",
        "Take notes.",
        "--harness-arg",
        "--verbose",
    ];
    standing(&world, &create).ok().says("notes  started");
    assert_eq!(world.agent.wait_for_prompt("Take notes.").cwd, world.workdir);
    let first = world.agent.starts().remove(0);
    assert!(first.argv.contains(&"--verbose".to_owned()) && first.item.is_empty());
    standing(&world, &["start", "notes"]).ok().says("already-running");
    standing(&world, &["say", "notes", "--text", "!Buy milk."]).ok();
    poll_until_taken(&world, "!Buy milk.");

    standing(&world, &["stop", "notes"]).ok().says("stopped");
    standing(&world, &["say", "notes", "--text", "Lost?"])
        .exits(1)
        .says("the-loop standing start notes");
    for (verb, starts) in [("start", 2), ("restart", 3)] {
        standing(&world, &[verb, "notes"]).ok().says("resumed");
        let start = wait_for(verb, || world.agent.starts().get(starts - 1).cloned());
        assert!(start.resumed && start.conversation == first.conversation);
    }
    standing(&world, &["list"]).ok().says("created by hand");

    standing(&world, &["delete", "notes"]).ok().says("deleted");
    assert_eq!(standing(&world, &["list", "--format", "json"]).json(), serde_json::json!([]));
    assert!(!world.root.join("local/agents/loop-standing-notes").exists());
    world.tmux(&["has-session", "-t", "=loop-standing-notes:"]).exits(1);
}

#[test]
fn a_message_that_was_only_queued_survives_a_restart() {
    let world = World::new();
    standing(&world, &["create", "busy", "--prompt", "[agent:hold never]"]).ok();
    world.agent.wait_for_prompt("[agent:hold never]");
    standing(&world, &["say", "busy", "--text", "Only queued."]).ok();
    wait_for("the message to be queued", || world.agent.has_queued("Only queued."));
    standing(&world, &["restart", "busy"]).ok();
    poll_until_taken(&world, "Only queued.");
    assert_eq!(world.agent.count("Only queued."), 1);
}

#[test]
fn racing_starts_start_one_agent() {
    let world = World::with(DECLARED);
    let start = |_| Process::spawn(world.command("the-loop").args(["standing", "start"]));
    let said = [(); 4].map(start).map(|mut racer| racer.wait().ok().stdout);
    assert_eq!(said.iter().filter(|said| said.contains("already-running")).count(), 3, "{said:?}");
    world.agent.wait_for_prompt("Watch the queue.");
    assert_eq!(world.agent.starts().len(), 1);
}

#[test]
fn bad_input_names_its_cause() {
    let world = World::with(DECLARED);
    standing(&world, &["create", "../up"]).exits(2).says("lower-case letters");
    standing(&world, &["create", "triage"]).exits(2).says("exists already");
    standing(&world, &["create", "a", "--harness", "emacs"]).exits(2).says("no harness `emacs`");
    standing(&world, &["create", "a", "--cwd", "nowhere"]).exits(2).says("nowhere is not a folder");
    standing(&world, &["delete", "triage"]).exits(2).says("declared in the config");
    standing(&world, &["start", "nobody"]).exits(1).says("no standing session nobody");
    standing(&world, &["say", "triage", "--text", " "]).exits(2).says("empty");

    fs::create_dir_all(world.root.join("local/standing")).unwrap();
    fs::write(world.root.join("local/standing/triage.json"), "{torn").unwrap();
    let damaged = observed(&world, "record-unreadable").unwrap();
    assert_eq!(damaged["subject"], "standing:triage");

    fs::remove_file(world.bin.join("claude")).unwrap();
    standing(&world, &["start"]).exits(1).says("`claude` is not on the PATH");
    fs::remove_dir(&world.workdir).unwrap();
    standing(&world, &["start"])
        .exits(1)
        .says("work, the folder of standing:supervisor, does not exist");
}

#[test]
fn odd_folders_and_very_long_prompts_start() {
    // The socket of a long state root is in /tmp, of which the sandbox has its own.
    in_sandbox(start_in_odd_folders);
}

fn start_in_odd_folders() {
    let world = World::new();
    let (folder, prompt) = (world.dir.join("it's #{a} $b;"), world.dir.join("prompt"));
    fs::create_dir(&folder).unwrap();
    fs::write(&prompt, "word ".repeat(40_000)).unwrap();
    let root = world.dir.join("a root's \"long\" name ".repeat(6).trim_end());
    world.configure(&format!("state: {{root: {root:?}}}"));
    let (folder_text, prompt) = (folder.to_str().unwrap(), prompt.to_str().unwrap());
    standing(&world, &["create", "odd", "--cwd", folder_text, "--prompt-file", prompt]).ok();

    assert_eq!(world.agent.wait_for_prompt("first-prompt.txt").cwd, folder);
    let whole =
        fs::read_to_string(root.join("local/agents/loop-standing-odd/first-prompt.txt")).unwrap();
    assert_eq!(whole.matches("word").count(), 40_000);
    wait_for("its hooks to report", || {
        standing(&world, &["list", "--format", "json"]).json()[0]["agentState"] == "idle"
    });
}
