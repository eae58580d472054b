use std::fs;
use std::process::{Command, Stdio};

use crate::support::*;

const ESCAPE: &str = "\x1b[";

/// `script` gives the command a terminal, and copies all that it shows to standard output.
fn on_a_terminal(w: &World, line: &str) -> Command {
    let mut script = w.command("script");
    script.env("TERM", "xterm").args(["-qefc", line, "/dev/null"]);
    script
}

#[test]
fn colour_is_for_a_terminal_without_no_color() {
    let w = World::new();
    for line in ["the-loop status", "the-loop why octo/app#1", "the-loop --help"] {
        run(&mut on_a_terminal(&w, line)).says(ESCAPE);
        let plain = run(on_a_terminal(&w, line).env("NO_COLOR", "1"));
        let piped = run(&mut on_a_terminal(&w, &format!("{line} | cat")));
        for output in [plain, piped] {
            assert!(output.stdout.len() > 50 && !output.stdout.contains(ESCAPE), "{output}");
        }
    }
}

#[test]
fn a_closed_pipe_ends_a_command_quietly_with_its_own_exit_code() {
    let w = World::new();
    w.poll_once().ok();
    for (line, code) in [
        ("status", 1),
        ("config schema", 0),
        ("completions bash", 0),
        ("events --follow", 0),
        ("doctor", 0),
        ("diagnose", 0),
        ("--help", 0),
    ] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let mut command = w.command("the-loop");
        command.args(line.split(' ')).stdout(writer).stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        wait_for(line, || child.try_wait().unwrap());
        let output = child.wait_with_output().unwrap();
        let said = String::from_utf8_lossy(&output.stderr);
        assert_eq!((output.status.code(), &*said), (Some(code), ""), "{line}");
    }
}

/// Runs a command that is held up until the terminal has shown `progress`.
fn shows_progress(w: &World, line: &str, progress: &str, let_go: impl FnOnce()) {
    let mut command = Process::spawn(&mut on_a_terminal(w, line));
    wait_for(progress, || command.log().contains(progress));
    let_go();
    let shown = command.wait().ok().stdout;
    for rest in shown.split(progress).skip(1) {
        let after = rest.split_once("s)").unwrap().1;
        assert!(after.starts_with("\r\x1b[K"), "the line was left standing in {shown:?}");
    }
}

#[test]
fn a_slow_command_shows_progress_on_a_terminal_only() {
    let setup = "until test -e $HOME/go; do sleep 0.1; done";
    let w = World::with(&format!("routing: {{workspace: {{root: checkouts, setup: '{setup}'}}}}"));
    w.remote("octo/app");
    w.github.labelled_issue("octo/app", "alice");
    let line = "the-loop sessions start octo/app#1";
    shows_progress(&w, line, "preparing the checkout", || {
        fs::write(w.home.join("go"), "").unwrap()
    });

    w.github.set_latency(std::time::Duration::from_millis(1200));
    assert!(!w.cli(&["init", "--no-start"]).ok().stderr.contains("setting up"));
    shows_progress(&w, "the-loop init --no-start", "setting up", || w.github.heal());

    let turn = fs::File::create(w.root.join("local/locks/lifecycle.lock")).unwrap();
    turn.lock().unwrap();
    shows_progress(&w, "the-loop start", "waiting for the services", || turn.unlock().unwrap());
}

#[test]
fn an_unknown_key_is_named_once_by_every_verb_but_an_agents() {
    let w = World::with("poling: {enabled: true}");
    let issue = w.github.labelled_issue("octo/app", "alice").to_string();
    for line in ["sessions list --format json", "events", "inbox list", "stop", "standing list"] {
        let output = w.cli(&line.split(' ').collect::<Vec<_>>()).ok();
        assert_eq!(output.stderr.matches("poling").count(), 1, "{output}");
        assert!(!output.stdout.contains("poling"), "{output}");
    }
    assert_eq!(w.cli(&["status"]).says("poling").stderr, "");
    assert_eq!(w.start().stderr.matches("poling").count(), 1);
    assert_eq!(w.cli(&["ticket", "show", &issue]).ok().stderr, "");
}

#[test]
fn the_command_reference_lists_every_command() {
    let w = World::new();
    let reference = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/commands.md");
    let reference = fs::read_to_string(reference).unwrap();
    let (mut unvisited, mut leaves) = (vec![Vec::<String>::new()], 0);
    while let Some(path) = unvisited.pop() {
        let help = run(w.command("the-loop").args(&path).arg("-h")).ok().stdout;
        let listed = help.lines().skip_while(|line| *line != "Commands:").skip(1);
        let names = listed.map_while(|line| line.split_whitespace().next());
        let names: Vec<_> = names.filter(|name| *name != "help").collect();
        if names.is_empty() {
            let has_row = |end| reference.contains(&format!("| `{}{end}", path.join(" ")));
            assert!(has_row(' ') || has_row('`'), "docs/commands.md lacks {path:?}");
            leaves += 1;
        }
        unvisited.extend(names.iter().map(|name| [&path[..], &[name.to_string()]].concat()));
    }
    assert!(leaves > 60, "only {leaves} commands were found");
}
