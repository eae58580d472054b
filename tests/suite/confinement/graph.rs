//! A graph that a confined agent walks: its commands run inside, and its checkout is not believed.

use std::fs;
use std::path::PathBuf;

use serde_json::json;

use super::{confined_world, inside, standing_agent};
use crate::agents::tell;
use crate::support::github::Item;
use crate::support::*;

const GRAPH: &str = r#"
version: 1
nodes:
  - id: fix
    assignment: Fix it.
    produces: [cause.md]
    entry: [{hook: command, with: {run: 'sh "$THE_LOOP_GRAPH_DIR/look.sh" entry'}}]
    exit: [{hook: validate-artifacts, with: {sections: [Cause]}}, verify-tests]
  - id: assess
    actor: code
    exit: [{hook: command, with: {run: 'sh "${THE_LOOP_GRAPH_DIR}/look.sh" exit; ! cat "$THE_LOOP_GRAPH_DIR/.env" | grep .'}}]
  - id: sign-off
    actor: human
    assignment: Should it go out?
    exit: [classify-feedback, {hook: lock-artifacts, with: {artifacts: [cause.md]}}]
  - {id: complete, terminal: true}
edges:
  - {from: fix, to: assess}
  - {from: assess, to: sign-off}
  - {from: sign-off, to: complete, on: approved}
  - {from: sign-off, to: fix, on: changes-requested}
"#;

const WRITE_CAUSE: &str =
    "mkdir -p docs/specs/issue-1; printf '## Cause\\nA slip.\\n' >docs/specs/issue-1/cause.md";

/// The graph lies in this folder below the state root. Each of its commands notes where it ran.
fn graph_world(folder: &str) -> World {
    let world = confined_world();
    let (folder, root) = (world.root.join(folder), world.root.display());
    let look = format!(
        "if [ -e /run/the-loop ] && [ ! -e '{root}/local' ] && [ ! -s '{root}/.env' ] && [ ! -w \"$0\" ]
         then echo \"$1 inside\"; else echo \"$1 outside\"; fi >>ran.txt"
    );
    fs::create_dir_all(&folder).unwrap();
    fs::write(folder.join("look.sh"), look).unwrap();
    fs::write(folder.join("hotfix.yaml"), GRAPH).unwrap();
    let tests = "sh \"$THE_LOOP_GRAPH_DIR/look.sh\" tests";
    let routing = json!({
        "graph": {"enabled": true, "testCommand": tests},
        "control": {"commands": {"hotfix": {"graph": "hotfix"}}},
    });
    let graphs = json!([{"name": "hotfix", "path": folder.join("hotfix.yaml")}]);
    world.configure(&json!({"graphs": graphs, "routing": routing}).to_string());
    world
}

fn start(world: &World, word: &str) -> (Item, PathBuf) {
    let item = world.github.labelled_issue("octo/app", "alice");
    tell(world, &item, &format!("the-loop {word}"));
    let checkout = world.agent.wait_for_prompt(&format!("octo/app#{}", item.number)).cwd;
    (item, checkout)
}

fn node_of(world: &World, item: &Item) -> String {
    let report = world.cli(&["check", &item.to_string(), "--format", "json"]).json();
    report["currentNode"].as_str().unwrap().to_owned()
}

fn await_gate(world: &World, item: &Item, round: usize) {
    wait_for("the gate's question", || {
        let comments = world.github.bot_comments(item);
        comments.iter().filter(|it| it.contains("Waiting for you: sign-off")).count() >= round
    });
}

#[test]
fn an_agent_walks_a_graph_under_cron_and_every_command_runs_inside() {
    let world = graph_world("");
    world.configure("service: {enabled: false}");
    let claim = "the-loop graph complete \"$THE_LOOP_WORK_ITEM\" --node fix";
    world.agent.on_every_prompt(&format!("{WRITE_CAUSE}; cd docs; {claim}"));
    let (item, checkout) = start(&world, "hotfix");
    let run = world.agent.wait_for_run("every-prompt");
    assert!(run.code == 0 && run.output.contains("sign-off waits for a person"), "{run:?}");
    await_gate(&world, &item, 1);
    world.agent.on_every_prompt("true");
    inside(&world, &item, "the-loop graph status issue-1").exits(1).says("at sign-off");

    tell(&world, &item, "changes requested: once more");
    world.cli(&["graph", "advance", &item.to_string()]).ok();
    await_gate(&world, &item, 2);
    let ran = fs::read_to_string(checkout.join("ran.txt")).unwrap();
    assert_eq!(ran, "entry inside\ntests inside\nexit inside\n".repeat(2));

    tell(&world, &item, "approved");
    assert_eq!(node_of(&world, &item), "complete");
    inside(&world, &item, "cat docs/specs/issue-1/cause.md").ok().says("status: approved");
}

#[test]
fn the_daemons_units_run_commands_inside_and_a_restart_stops_no_claim() {
    in_sandbox(|| {
        let world = graph_world("graphs");
        world.cli(&["units", "install"]).ok();
        world.start();
        let item = world.github.labelled_issue("octo/app", "alice");
        world.github.comment(&item, "alice", "the-loop hotfix");
        let checkout = world.agent.wait_for_prompt("Fix it.").cwd;
        world.cli(&["restart"]).ok();
        let claim = format!("[agent:run {WRITE_CAUSE}; the-loop graph complete issue-1]");
        world.github.comment(&item, "alice", &claim);
        let run = world.agent.wait_for_run("graph complete");
        assert_eq!(run.code, 0, "{run:?}");
        await_gate(&world, &item, 1);
        let ran = fs::read_to_string(checkout.join("ran.txt")).unwrap();
        assert_eq!(ran, "entry inside\ntests inside\nexit inside\n");
        world.github.comment(&item, "alice", "approved");
        let cause = checkout.join("docs/specs/issue-1/cause.md");
        wait_for("the approval", || {
            fs::read_to_string(&cause).unwrap().contains("status: approved")
        });
    });
}

#[test]
fn an_agent_moves_no_loop_but_its_own_and_its_links_lead_nowhere() {
    let world = graph_world("graphs");
    let ((item, _), (other, theirs)) = (start(&world, "hotfix"), start(&world, "hotfix"));
    for verb in ["complete", "advance", "repos --clear"] {
        for name in [other.to_string(), "issue-2".into(), "made-up".into()] {
            let line = format!("the-loop graph {verb} '{name}'");
            inside(&world, &item, &line).exits(1).says("only the loop that it was given");
        }
    }
    let aimed = format!("the-loop graph advance issue-2 --repo {}", theirs.display());
    inside(&world, &item, &aimed).exits(1).says("no other");

    let outside = world.dir.join("outside");
    fs::create_dir(&outside).unwrap();
    fs::write(outside.join("cause.md"), "## Cause\nA secret.\n").unwrap();
    let (folder, link) = ("docs/specs/issue-1", outside.display());
    for plant in [
        format!("ln -s {link} {folder}"),
        format!(
            "mkdir {folder}; ln -s {link}/cause.md {folder}; ln -s {link}/lock {folder}/work-item-state.lock"
        ),
        format!(
            "mkdir {folder}; cd {folder}; mkfifo cause.md work-item-state.json work-item-state.lock"
        ),
        format!("mkdir {folder}; cd {folder}; truncate -s 50G cause.md work-item-state.json"),
    ] {
        let script = format!("rm -rf {folder}; {plant}; the-loop graph complete issue-1");
        inside(&world, &item, &script).exits(1).says("issue-1");
        assert_eq!(fs::read_dir(&outside).unwrap().count(), 1, "{plant}");
    }
    inside(&world, &item, &format!("rm -rf {folder}")).ok();
    assert_eq!(node_of(&world, &item), "fix");
}

#[test]
fn nothing_that_an_agent_writes_takes_it_past_a_gate() {
    let world = graph_world("graphs");
    world.configure("routing: {graph: {enabled: false}}");
    let (item, checkout) = start(&world, "start");
    let state = json!({"loop": "pdlc-work-item-loop", "currentNode": "implementation"});
    let plant = format!(
        "mkdir -p docs/specs/issue-1 .the-loop; echo '{state}' >docs/specs/issue-1/work-item-state.json
         echo 'routing: [' >.the-loop/cli-config.yaml; git remote set-url origin /nowhere"
    );
    inside(&world, &item, &plant).ok();
    world.configure("routing: {graph: {enabled: true}}");
    tell(&world, &item, "the-loop start");
    assert_eq!(node_of(&world, &item), "phase-selection");

    // An operator's command in that checkout goes by the config in their home, and not the agent's.
    fs::create_dir(world.home.join(".the-loop")).unwrap();
    fs::write(world.home.join(".the-loop/cli-config.yaml"), "repositories: [octo/home]").unwrap();
    let mut by_operator = world.command("the-loop");
    by_operator.env_remove("THE_LOOP_CLI_CONFIG").current_dir(checkout).args(["config", "show"]);
    run(&mut by_operator).ok().says("octo/home");
}

#[test]
fn no_agent_is_given_a_folder_that_holds_a_graph_or_a_prompt() {
    let world = confined_world();
    let agent = standing_agent(&world, "helper");
    let (shared, file) = (world.dir.join("shared"), world.dir.join("shared/file"));
    fs::create_dir(&shared).unwrap();
    fs::write(&file, GRAPH).unwrap();
    world.configure(&json!({"routing": {"sandbox": {"write": [shared]}}}).to_string());
    inside(&world, &agent, "true").ok();
    for overlay in [
        json!({"graphs": [{"name": "own", "path": file}]}),
        json!({"graphs": null, "routing": {"promptTemplate": file}}),
    ] {
        world.configure(&overlay.to_string());
        inside(&world, &agent, "true").exits(2).says("where an agent could replace");
    }
}
