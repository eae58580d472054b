//! What a failing test prints about its world. Nothing here may panic.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use super::{World, sandbox};

const LINES: usize = 40;
const COLUMNS: usize = 600;
const IDLE_CYCLE: &str = r#""event":"poll.cycle","level":"debug""#;

pub(super) fn section(title: &str, text: &str) {
    let lines: Vec<String> = text
        .lines()
        .filter(|line| !line.trim().is_empty())
        .map(|line| line.chars().filter(|c| !c.is_control()).take(COLUMNS).collect())
        .collect();
    if !lines.is_empty() {
        eprintln!("--- {title}\n{}", lines[lines.len().saturating_sub(LINES)..].join("\n"));
    }
}

fn lines_where(text: &str, wanted: impl Fn(&&str) -> bool) -> String {
    text.split_inclusive('\n').filter(wanted).collect()
}

pub(super) fn files_in(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut files: Vec<PathBuf> = entries.map(|entry| entry.path()).collect();
    files.sort();
    files
}

impl World {
    pub(super) fn print_postmortem(&self) {
        let events = self.event_lines();
        section("events", &lines_where(&events, |line| !line.contains(IDLE_CYCLE)));
        for file in files_in(&self.root.join("logs")) {
            if file.extension().is_some_and(|extension| extension == "out") {
                section(&file.to_string_lossy(), &fs::read_to_string(&file).unwrap_or_default());
            }
        }
        let socket = self.tmux_socket();
        let tmux = |args: &[&str]| {
            self.quietly(&[&["tmux", "-N", "-S", &socket.to_string_lossy()], args].concat())
        };
        for name in tmux(&["list-sessions", "-F", "#S"]).lines() {
            section(
                &format!("pane {name}"),
                &tmux(&["capture-pane", "-p", "-t", &format!("={name}:")]),
            );
        }
        if sandbox::is_inside() {
            let journal = self.quietly(&["journalctl", "--user"]);
            section("journal", &lines_where(&journal, |line| line.contains("the-loop")));
        }
    }

    /// Into a file: tmux hands its output to the server, and a stopped one never closes a pipe.
    fn quietly(&self, words: &[&str]) -> String {
        let said = || {
            let output = tempfile::NamedTempFile::new()?;
            let mut command = self.command("timeout");
            command.args(["--signal=KILL", "3"]).args(words);
            command.stdin(Stdio::null()).stdout(output.reopen()?).stderr(Stdio::null()).status()?;
            fs::read(output.path())
        };
        String::from_utf8_lossy(&said().unwrap_or_default()).into()
    }
}

#[test]
fn a_stopped_tmux_server_does_not_hold_up_a_postmortem() {
    let world = World::new();
    let socket = world.tmux_socket();
    fs::create_dir_all(socket.parent().unwrap()).unwrap();
    let server = super::Process::spawn(world.command("tmux").args(["-D", "-S"]).arg(&socket));
    super::wait_for("the server", || world.tmux(&["list-sessions"]).code == 0);
    server.signal(rustix::process::Signal::STOP);
    let printing = std::thread::spawn(move || {
        world.print_postmortem();
        world
    });
    super::wait_for("the postmortem", || printing.is_finished());
    drop(server);
    printing.join().unwrap();
}
