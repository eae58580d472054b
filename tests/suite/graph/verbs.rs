//! `check` and `graph …` on a checkout that no instance works in.

use std::os::unix::fs::symlink;

use serde_json::json;

use super::*;

fn in_folder(world: &World, folder: &Path, line: &str) -> Output {
    run(world.command("the-loop").current_dir(folder).args(line.split(' ')))
}

#[test]
fn the_python_releases_state_file_opens_and_continues() {
    let world = World::new();
    let repo = world.python_checkout();
    let folder = repo.join("docs/specs/issue-8");
    let cli = |line| in_folder(&world, &repo, line);
    let before = read_json(&folder.join("work-item-state.json"));

    cli("check issue-8").exits(1).says("issue-8: UNMET (at design)").says("design.md is missing");
    cli("graph assignment issue-8").ok().says("Architecture; Security design; Testing strategy");
    assert_eq!(cli("graph complete issue-8").exits(1).json()["status"], "block");
    assert_eq!(cli("graph complete issue-8").exits(1).json()["status"], "escalated");
    put(&folder.join("design.md"), &DESIGN.replace("The trust boundary", "None"));
    cli("graph advance issue-8").exits(1).says("speaks of \"trust boundary\"");
    put(&folder.join("design.md"), &format!("{DESIGN}```mermaid\na --> b\n```\n"));
    cli("graph status issue-8").exits(1).says("BLOCK  design").says("begin with its type");
    put(&folder.join("design.md"), DESIGN);

    // The gate that was passed stays passed.
    cli("check --all").ok().says("issue-8: ok (at design)");
    let report = cli("check issue-8 --recompute --format json").exits(1).json();
    assert_eq!(
        (&report["currentNode"], &report["pointer"]),
        (&json!("test-planning"), &json!("design"))
    );
    assert_eq!(
        cli("graph complete issue-8 --node verification").exits(1).json()["reason"],
        "not-current"
    );
    let claim = cli("graph complete issue-8 --node design").ok().json();
    assert_eq!((&claim["moved"], &claim["currentNode"]), (&json!(true), &json!("test-planning")));
    assert_eq!(cli("graph complete issue-8 --node design").ok().json()["reason"], "already-past");
    assert_eq!(cli("graph complete issue-9").exits(1).json()["reason"], "not-started");

    cli("graph skip issue-8 --node design complete --reason r")
        .exits(1)
        .says("design is not ahead")
        .says("cannot be skipped");
    cli("graph force issue-8 --to nowhere --reason r").exits(2).says("has no node \"nowhere\"");
    cli("graph force issue-8 --to design --reason=").exits(2).says("give a reason");
    cli("graph repos issue-8 --repository octo/other").exits(1).says("not under `repositories`");
    cli("graph repos issue-8 --repository octo/app").ok();
    cli("graph skip issue-8 --node design-approval --reason small").ok().says("nobody will answer");
    cli("graph force issue-8 --to implementation --reason hurry").ok();
    cli("graph complete issue-8").exits(1).says("octo/app is declared and has no pull request");
    cli("graph repos issue-8 --clear").ok();
    cli("graph force issue-8 --pr 9 --to verification --reason r").ok();
    cli("graph complete issue-8").exits(1).says("the loop of pr-9 is not complete");

    let after = read_json(&folder.join("work-item-state.json"));
    assert_eq!(after["decisions"], before["decisions"]);
    assert_eq!(after["forced"][0]["reason"], "hurry");
    assert!(after["nodes"]["design"]["exitedAt"].as_str().unwrap().ends_with("+00:00"));
}

#[test]
fn a_bare_number_is_the_item_unless_a_folder_has_that_name() {
    let world = World::new();
    let repo = world.python_checkout();
    let cli = |line| in_folder(&world, &repo, line);
    cli("graph status 8").exits(1).says("issue-8: at design");
    put(&repo.join("docs/specs/8/design.md"), DESIGN);
    cli("check 8").exits(1).says("8: UNMET (at phase-selection)");
}

#[test]
fn waiting_for_a_person_fails_a_check_only_if_asked_to() {
    let world = World::new();
    let repo = world.python_checkout();
    let cli = |line| in_folder(&world, &repo, line);
    cli("check issue-9").exits(1).says("UNMET (at phase-selection)").says("(not found)");
    cli("check issue-9 --fail-on block").ok();
    cli("check issue-8 --fail-on block").exits(1);
    cli("check issue-9 --fail-on block --repo gone").exits(1).says("issue-9: UNREAD — ");
    cli("graph --repo gone advance issue-9").exits(2).says("not a directory");
    assert!(!repo.join("docs/specs/issue-9").exists() && !repo.join("gone").exists());
}

#[test]
fn a_former_node_a_legacy_name_and_a_damaged_file_all_open() {
    let world = World::new();
    let repo = world.python_checkout();
    let folder = repo.join("docs/specs/issue-8");
    let (state, legacy) = (folder.join("work-item-state.json"), folder.join("graph-state.json"));
    let cli = |line| in_folder(&world, &repo, line);
    edit_json(&state, |state| state["currentNode"] = json!("spec-quiz"));
    fs::rename(&state, &legacy).unwrap();
    cli("graph status issue-8").says("issue-8: at tasks-breakdown");
    cli("graph complete issue-8").ok().says("already-past");
    assert_eq!(read_json(&state)["currentNode"], "tasks-breakdown");

    put(&state, "{torn");
    cli("graph force issue-8 --to design --reason r").ok();
    let kept = fs::read_dir(&folder).unwrap().map(|entry| fs::read(entry.unwrap().path()).unwrap());
    assert_eq!(kept.filter(|bytes| bytes == b"{torn").count(), 1);

    edit_json(&state, |state| state["version"] = json!(2));
    cli("graph advance issue-8").exits(1).says("from a newer the-loop");
}

#[test]
fn nothing_leaves_the_spec_folder() {
    let world = World::new();
    let repo = world.python_checkout();
    let outside = world.dir.join("outside");
    put(&outside.join("design.md"), DESIGN);
    let cli = |line: &str| in_folder(&world, &repo, line);
    for place in [
        "../../../outside",
        "/tmp/x",
        "..",
        ".",
        "a/b",
        "issue-8 --spec-dir ../outside",
        "issue-8 --pr 1 --pr-repo ../..",
    ] {
        cli(&format!("graph force {place} --to design --reason r")).exits(2);
        cli(&format!("check {place}")).exits(2);
    }
    symlink(&outside, repo.join("docs/specs/issue-9")).unwrap();
    cli("graph force issue-9 --to design --reason r").exits(1).says("leads out of the checkout");
    symlink(outside.join("design.md"), repo.join("docs/specs/issue-8/design.md")).unwrap();
    cli("graph complete issue-8").exits(1).says("leads out of the checkout");
    assert_eq!(fs::read_dir(&outside).unwrap().count(), 1);
}

#[test]
fn loops_are_listed_and_drawn() {
    let world = World::new();
    let loops = world.cli(&["graph", "loops", "--format", "json"]).ok().json();
    assert_eq!(loops.as_array().unwrap().len(), 5);
    assert_eq!(loops[3]["keywords"], json!(["the-loop do"]));
    let drawn = world.cli(&["graph", "show", "pdlc-adhoc-loop", "--format", "mermaid"]).ok();
    let manual =
        fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/docs/graphs.md")).unwrap();
    assert!(manual.contains(&format!("```mermaid\n{}```", drawn.stdout)), "{drawn}");
    world.cli(&["graph", "show"]).ok().says("changes-requested → design");
}
