//! A CLI's next version, which draws, signals or reports otherwise than the tested one.

use super::*;

/// Sets the files that the scripted agent's own comment describes.
fn changed(files: &[(&str, &str)]) -> World {
    let world = World::new();
    for (name, contents) in files {
        std::fs::write(world.home.join(".scripted-agent").join(name), contents).unwrap();
    }
    world
}

/// It gets its messages, also after a restart, and none of them answers a dialog.
fn holds_a_conversation(world: &World) {
    let item = started(world);
    let dialogs = [("notice", "cannot be checked", "enter to stay"), ("dialog", "", "proceed?")];
    for (dialog, detail, drawn) in dialogs {
        tell(world, &item, &format!("[agent:{dialog}]"));
        poll_until_taken(world, &format!("[agent:{dialog}]"));
        await_screen(world, &pane(&item), drawn);
        await_state(world, &item, "blocked");
        let agent = session(world, &item)["agent"].take();
        assert!(agent["detail"].as_str().unwrap().contains(detail), "{agent}");
        let words = format!("After the {dialog}.");
        tell(world, &item, &words);
        assert_eq!(world.agent.count(&words), 0);
        world.tmux(&["send-keys", "-t", &pane(&item), "Enter"]).ok();
        poll_until_taken(world, &words);
        await_state(world, &item, "idle");
    }
    assert_eq!(world.agent.dialog_answers().len(), 2);
    world.cli(&["sessions", "restart", "--all"]).ok().says("restarted");
    tell(world, &item, "After the restart.");
    poll_until_taken(world, "After the restart.");
}

#[test]
fn an_input_line_without_its_rules_is_typed_to() {
    holds_a_conversation(&changed(&[("look", "no-rules")]));
}

#[test]
fn an_unknown_screen_is_typed_to_when_the_hooks_say_idle() {
    holds_a_conversation(&changed(&[("look", "boxed"), ("no-status", "")]));
}

#[test]
fn without_hooks_the_clis_own_status_is_enough() {
    holds_a_conversation(&changed(&[("look", "boxed"), ("no-hooks", "")]));
}

#[test]
fn doctor_names_an_untested_version() {
    let world = World::new();
    assert!(!world.cli(&["doctor"]).stdout.contains("untested"));
    world.install("claude", "#!/bin/sh\necho '9.0.1 (Claude Code)'\n");
    world.cli(&["doctor"]).says("claude 9.0.1 (Claude Code) is untested").says("claude-code@2.");
}
